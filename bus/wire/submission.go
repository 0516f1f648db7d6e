package wire

import "time"

// Submission is the submit event. Any NATS client may publish one; only Program is required.
type Submission struct {
	Version int `json:"version"` // absent means 1
	// ID comes from [NewAppRoute]. Without one the ResourceManager picks it.
	ID         AppID             `json:"id,omitempty"`
	Name       string            `json:"name,omitempty"`
	User       string            `json:"user,omitempty"`
	DeployMode DeployMode        `json:"deployMode,omitempty"` // absent means cluster
	Program    File              `json:"program"`
	Args       []string          `json:"args,omitempty"`
	Settings   map[string]string `json:"settings,omitempty"`
	Env        map[string]string `json:"env,omitempty"` // for the driver and the workers
	Files      []File            `json:"files,omitempty"`
	// WorkDir is the submitter's folder, against which the program resolves relative paths.
	WorkDir string `json:"workDir,omitempty"`
	// By is the person who submitted it. The ResourceManager sets it, and User with it, for all but
	// [ClusterOperator], who may submit in any name.
	By Person `json:"by,omitzero"`
}

// File is something that a node fetches before it starts a container. It has Object or Path.
type File struct {
	Object string `json:"object,omitempty"` // a name in the object store
	Path   string `json:"path,omitempty"`   // an absolute path that every node can read
	// SHA256, in hex, is checked when given. A node caches a program by it.
	SHA256  string `json:"sha256,omitempty"`
	Alias   string `json:"alias,omitempty"`   // its name in the container's working directory
	Archive bool   `json:"archive,omitempty"` // unpack it into a folder of that name
}

// NewApp is the ResourceManager's answer to a client that is about to submit.
type NewApp struct {
	ID    AppID        `json:"id"`
	Nodes []NodeReport `json:"nodes"`
}

// AppRef asks about one application.
type AppRef struct {
	ID AppID `json:"id"`
}

// AppReport is the ResourceManager's view of an application.
type AppReport struct {
	ID          AppID       `json:"id"`
	Name        string      `json:"name"`
	User        string      `json:"user"`
	Queue       string      `json:"queue"`
	Priority    int         `json:"priority,omitempty"`
	DeployMode  DeployMode  `json:"deployMode"`
	State       AppState    `json:"state"`
	FinalStatus FinalStatus `json:"finalStatus"`
	// Key and Timeout, in nanoseconds, are the settings wick.app.key and wick.app.timeout.
	Key     string        `json:"key,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Tags    string        `json:"tags,omitempty"` // a comma list, in lower case
	// AttachedTo is the application that held the Key. This submission then ran nothing, and is not listed.
	AttachedTo AppID `json:"attachedTo,omitempty"`
	// Diagnostics says why the application waits, or why it ended badly.
	Diagnostics string `json:"diagnostics,omitempty"`
	// Waiting is the line of Diagnostics that says why the application waits, if it does.
	Waiting    string          `json:"waiting,omitempty"`
	Submitted  time.Time       `json:"submitted"`
	Finished   time.Time       `json:"finished,omitzero"`
	Attempts   []AttemptReport `json:"attempts"`
	Used       Resources       `json:"used"`
	Containers int             `json:"containers"`
	Usage      Usage           `json:"usage,omitzero"` // until its outcome was decided
	TraceID    string          `json:"traceId,omitempty"`
	// LogsPending says that it has ended, but the driver's last output may not be stored yet. Only a
	// ResourceManager that has just taken over says so, until the driver's node has reported its exit or is lost.
	LogsPending bool `json:"logsPending,omitempty"`
	// TraceURL leads to the trace, if the ResourceManager has been told where traces are shown.
	TraceURL string `json:"traceUrl,omitempty"`
	// Restricted says that the asker may not read the application, so its diagnostics and its trace are left out.
	Restricted bool `json:"restricted,omitempty"`
}

// AttemptReport describes one run of an application's ApplicationMaster.
type AttemptReport struct {
	ID          string      `json:"id"`
	Number      int         `json:"number"` // from 1
	Container   ContainerID `json:"container,omitempty"`
	Node        NodeID      `json:"node,omitempty"`
	Diagnostics string      `json:"diagnostics,omitempty"`
	Started     time.Time   `json:"started,omitzero"` // when its container was granted
	// Status is how the container of a failed attempt ended.
	Status ExitStatus `json:"status,omitempty"`
}

// HiddenEnv names the variable that lists, with commas, the variables whose values are secret. A
// [Submission] has that list in its Env, and not those variables: see bus.Conn.PutSecrets.
const HiddenEnv = "WICK_HIDDEN_ENV"

// StagedRef asks for one of an application's staged messages.
type StagedRef struct {
	Name string `json:"name"`
}
