package wire

import "time"

// AppID names an application: application_<RM start ms>_0001.
type AppID string

// NodeID names a node. It is one subject token, and it is the "host" that locality speaks of.
type NodeID string

// ContainerID names a container: container_<RM start ms>_0001_01_000001.
type ContainerID string

// Resources is the size of a node or a container.
type Resources struct {
	MemoryMiB int64 `json:"memoryMiB"`
	Cores     int   `json:"cores"`
}

// ClusterReport is what the ResourceManager says of itself, and of containers that it has yet to grant.
type ClusterReport struct {
	Started time.Time `json:"started"` // when it began to lead, as in the ids that it gives out
	Version string    `json:"version"` // of its binary
	// MaxLiveApps bounds the applications that have not ended.
	MaxLiveApps       int `json:"maxLiveApps"`
	PendingContainers int `json:"pendingContainers"`
	// Reserved is the room that nodes keep for ReservedContainers of those.
	Reserved           Resources `json:"reserved"`
	ReservedContainers int       `json:"reservedContainers"`
}

// Usage is the size of containers times how long they were held.
type Usage struct {
	MiBSeconds  float64 `json:"mibSeconds"`
	CoreSeconds float64 `json:"coreSeconds"`
}

// NodeInfo is what a NodeManager declares about itself.
type NodeInfo struct {
	ID       NodeID    `json:"id"`
	Rack     string    `json:"rack"`
	Platform string    `json:"platform"` // GOOS/GOARCH
	Capacity Resources `json:"capacity"`
	Pool     Pool      `json:"pool,omitzero"`

	Isolation Isolation `json:"isolation,omitzero"`
}

// Pool describes a node that is a Kubernetes namespace. Each of its containers is a pod, which shares
// no disk with the others and outlives the daemon. A NodeManager's is the zero value.
type Pool struct {
	Namespace string `json:"namespace"`
	// PodCores is the most cores that an executor gets unless its application names a number.
	PodCores int `json:"podCores"`
}

// IsPool reports whether the node's containers are pods.
func (n NodeInfo) IsPool() bool { return n.Pool.Namespace != "" }

// NodeState says whether a node takes containers.
type NodeState string

// The states of a node. Only a running one gets new containers.
const (
	NodeRunning NodeState = "RUNNING"
	// NodeUnhealthy has a full or broken disk. Its containers run on.
	NodeUnhealthy NodeState = "UNHEALTHY"
	// NodeDecommissioning is being drained. Its containers run on, and it serves its shuffle files.
	NodeDecommissioning NodeState = "DECOMMISSIONING"
	// NodeDecommissioned has been drained, and may be switched off.
	NodeDecommissioned NodeState = "DECOMMISSIONED"
	NodeLost           NodeState = "LOST"
	NodeShutdown       NodeState = "SHUTDOWN"
)

// NodeReport is the ResourceManager's view of a node.
type NodeReport struct {
	NodeInfo
	State         NodeState `json:"state"`
	Used          Resources `json:"used"`
	Containers    int       `json:"containers"`
	LastHeartbeat time.Time `json:"lastHeartbeat"`
	// Diagnostics says why the node is unhealthy, or what its drain waits for.
	Diagnostics string `json:"diagnostics,omitempty"`
}

// AppState is where an application is in its life.
type AppState string

// The states of an application. The last three never change again.
const (
	AppNew       AppState = "NEW"
	AppNewSaving AppState = "NEW_SAVING"
	AppSubmitted AppState = "SUBMITTED"
	AppAccepted  AppState = "ACCEPTED"
	AppRunning   AppState = "RUNNING"
	AppFinished  AppState = "FINISHED"
	AppFailed    AppState = "FAILED"
	AppKilled    AppState = "KILLED"
)

// Ended reports whether the state is final.
func (s AppState) Ended() bool { return s == AppFinished || s == AppFailed || s == AppKilled }

// FinalStatus is how an application's work turned out.
type FinalStatus string

// The final statuses. A live application's is undefined.
const (
	StatusUndefined FinalStatus = "UNDEFINED"
	StatusSucceeded FinalStatus = "SUCCEEDED"
	StatusFailed    FinalStatus = "FAILED"
	StatusKilled    FinalStatus = "KILLED"
)

// Outcome is the end of an application, as its driver or its ApplicationMaster reports it.
type Outcome struct {
	Status      FinalStatus `json:"status"`
	Diagnostics string      `json:"diagnostics,omitempty"`
}

// DeployMode says where the driver runs.
type DeployMode string

// The deploy modes.
const (
	ClusterMode DeployMode = "cluster" // under the ApplicationMaster
	ClientMode  DeployMode = "client"  // where it was submitted
)

// ExitStatus is how a container ended: 0, the process's own code (128 + the signal's number if it
// was signalled), or one of the negative constants.
type ExitStatus int

// The exit statuses that do not come from the process.
const (
	ExitAborted      ExitStatus = -100 // released, expired, or its node was lost
	ExitDisksFailed  ExitStatus = -101
	ExitPreempted    ExitStatus = -102
	ExitOverMemory   ExitStatus = -104
	ExitStoppedByAM  ExitStatus = -105
	ExitStoppedByRM  ExitStatus = -106
	ExitAppEnded     ExitStatus = -107
	ExitUnknownCause ExitStatus = -1000 // also a container that could not be started
)

// ContainerExit reports a container that has ended.
type ContainerExit struct {
	ID          ContainerID `json:"id"`
	Status      ExitStatus  `json:"status"`
	Diagnostics string      `json:"diagnostics,omitempty"`
}
