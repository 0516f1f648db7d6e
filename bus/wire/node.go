package wire

// NodeHeartbeat is a NodeManager's whole state. It goes out every second and at once on any change.
// The first one of an Instance registers the node.
type NodeHeartbeat struct {
	Node NodeInfo `json:"node"`
	// Instance is new whenever the node has given up its containers. A NodeManager that adopts its
	// predecessor's keeps it, and goes on with a higher Seq.
	Instance string `json:"instance"`
	Seq      uint64 `json:"seq"`
	// Running lists the containers being fetched, running or being stopped.
	Running []RunningContainer `json:"running,omitempty"`
	// Exited repeats each exit until a [NodeOrders] acknowledges it. A container's logs are in
	// JetStream before its exit is listed.
	Exited []ContainerExit `json:"exited,omitempty"`
	// Apps lists the applications whose files the node holds.
	Apps     []AppID `json:"apps,omitempty"`
	Stopping bool    `json:"stopping,omitempty"` // the node's last heartbeat
	// Unhealthy says why the node should get no new container, if it should not.
	Unhealthy string `json:"unhealthy,omitempty"`
	// Stalled says why some of the Running have not started, if the cause is outside Wick.
	Stalled map[ContainerID]string `json:"stalled,omitempty"`
	// SealKey is the public key to which the credentials in its orders are sealed, since other nodes can see those.
	SealKey []byte `json:"sealKey,omitempty"`
}

// RunningContainer says enough of a live container for a restarted ResourceManager to adopt it.
type RunningContainer struct {
	ID        ContainerID `json:"id"`
	App       AppID       `json:"app"`
	Attempt   int         `json:"attempt"`
	Resources Resources   `json:"resources"`
}

// NodeOrders is all that the ResourceManager wants of a node and has not yet seen done. It answers
// each heartbeat, and is also published at once when there is something new.
type NodeOrders struct {
	Instance string `json:"instance"` // orders for another instance are ignored
	// Seq rises with each message, across restarts of the ResourceManager. Older orders are ignored.
	Seq uint64 `json:"seq"`
	// Afresh tells a node that was declared lost to kill its containers and take a new Instance.
	Afresh    bool            `json:"afresh,omitempty"`
	Start     []ContainerSpec `json:"start,omitempty"`
	Stop      []ContainerExit `json:"stop,omitempty"` // with the exit to report
	ExitsSeen []ContainerID   `json:"exitsSeen,omitempty"`
	EndedApps []AppID         `json:"endedApps,omitempty"` // their files can go
}

// ContainerRole says which daemon a container runs.
type ContainerRole string

// The roles of a container.
const (
	RoleMaster   ContainerRole = "am"       // wick-am
	RoleExecutor ContainerRole = "executor" // wick-executor
)

// ContainerSpec tells a node what to start.
type ContainerSpec struct {
	RunningContainer
	Role       ContainerRole `json:"role"`
	Executor   ExecutorID    `json:"executor,omitempty"`
	Submission Submission    `json:"submission"`
	// Credentials are the application's own. On the bus they are Sealed instead.
	Credentials Credentials `json:"credentials,omitzero"`
	Sealed      []byte      `json:"sealed,omitempty"`
	// TraceParent is the W3C context of the span that caused the launch.
	TraceParent string `json:"traceParent,omitempty"`
}

// ContainerFileEnv names the variable that holds the path of a container's [Container] file.
const ContainerFileEnv = "WICK_CONTAINER_FILE"

// Container is what a node tells the processes of a container, as a JSON file. wick-am and
// wick-executor read it, and so does a driver in cluster mode. Its TraceParent is the launch's span.
type Container struct {
	Version int `json:"version"`
	ContainerSpec
	Node    NodeInfo `json:"node"`
	NATSURL string   `json:"natsUrl"`
	// Program is the fetched binary. A client-mode ApplicationMaster has none.
	Program string `json:"program,omitempty"`
	// BlockDir is the application's folder of shuffle files, which the node serves at BlockAddress
	// and removes when the application ends.
	BlockDir     string `json:"blockDir"`
	BlockAddress string `json:"blockAddress"`
	// ScratchDir is for temporary files, and goes with the container.
	ScratchDir string `json:"scratchDir"`
	// DiagnosticsFile is where the container may write why it failed. The node then reports that, in
	// place of the end of its stderr.
	DiagnosticsFile string `json:"diagnosticsFile,omitempty"`
}

// LogSizes is the length of each of a container's outputs as they were stored, in bytes.
type LogSizes struct {
	Stdout int64 `json:"stdout"`
	Stderr int64 `json:"stderr"`
	// Dropped says what the container wrote that its node could not keep, and why.
	Dropped string `json:"dropped,omitempty"`
}
