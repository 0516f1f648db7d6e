package wire

// IsolationKind names what keeps a node's containers from each other and from its daemons.
type IsolationKind string

// The kinds of isolation.
const (
	IsolationNone       IsolationKind = "none"
	IsolationLandlock   IsolationKind = "landlock"
	IsolationNamespaces IsolationKind = "namespaces"
	// IsolationUsers is namespaces, and a Unix user for each of the cluster's users.
	IsolationUsers IsolationKind = "namespaces+users"
	IsolationPods  IsolationKind = "pods"
)

// MaxIsolationLacks is the most bytes in [Isolation.Lacks].
const MaxIsolationLacks = 500

// Isolation is what a node has. A node of an earlier release has the zero value, which stands for none.
type Isolation struct {
	Kind IsolationKind `json:"kind"`
	// Shared lets the node hold several users' applications at once.
	Shared bool `json:"shared"`
	// Lacks says what the node cannot do, and why.
	Lacks string `json:"lacks,omitempty"`
}

// String is the kind, and whether the node takes one user at a time.
func (i Isolation) String() string {
	if i.Kind == "" {
		i.Kind = IsolationNone
	}
	if i.Shared {
		return string(i.Kind)
	}
	return string(i.Kind) + ", one user"
}
