package wire

// QueuesReport describes how the cluster is shared.
type QueuesReport struct {
	// Queues lists the tree depth first, without its root.
	Queues     []QueueReport `json:"queues"`
	Preemption bool          `json:"preemption"`
	File       string        `json:"file,omitempty"` // on the ResourceManager's machine
	// Refusal says why the file was refused when it was last read, so that older queues are in force.
	Refusal string `json:"refusal,omitempty"`
}

// QueueState says whether a queue takes applications.
type QueueState string

// The states of a queue. Each finishes the applications that it has.
const (
	QueueRunning QueueState = "RUNNING"
	QueueStopped QueueState = "STOPPED"
	QueueRemoved QueueState = "REMOVED" // no longer in the file; it is listed until it is empty
)

// QueueReport describes one queue, with all those beneath it.
type QueueReport struct {
	Name  string     `json:"name"`
	Path  string     `json:"path"` // such as root.batch.etl
	Leaf  bool       `json:"leaf"`
	State QueueState `json:"state"`
	// Capacity and MaximumCapacity are percentages of the whole cluster.
	Capacity        float64   `json:"capacity"`
	MaximumCapacity float64   `json:"maximumCapacity"`
	Maximum         Resources `json:"maximum"`
	Used            Resources `json:"used"`
	Pending         Resources `json:"pending"` // asked for, and not yet granted
	Running         int       `json:"running"` // applications that have an ApplicationMaster
	Waiting         int       `json:"waiting"` // and those that wait for one
	// MaxApplications bounds those two together. Zero leaves only the cluster's limit.
	MaxApplications int `json:"maxApplications,omitempty"`
	// Submitters and Administrators are users' names, with those that the queue inherits. "*" is everyone.
	Submitters     []string `json:"submitters,omitempty"`
	Administrators []string `json:"administrators,omitempty"`
}

// Drain asks for a node to be emptied and given no more containers, or with Undo to be used again.
type Drain struct {
	Node NodeID `json:"node"`
	// TimeoutMillis is how long its containers may run on. Absent means an hour.
	TimeoutMillis *int64 `json:"timeoutMillis,omitempty"`
	Undo          bool   `json:"undo,omitempty"`
}
