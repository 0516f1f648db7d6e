package bus

import "time"

// EventType says what a listener [Event] reports.
type EventType string

// The listener events, and the fields of [Event] that each one sets.
const (
	ApplicationStart EventType = "ApplicationStart" // Application
	ApplicationEnd   EventType = "ApplicationEnd"   // Application
	ExecutorAdded    EventType = "ExecutorAdded"    // Executor
	ExecutorRemoved  EventType = "ExecutorRemoved"  // Executor
	JobStart         EventType = "JobStart"         // Job
	JobEnd           EventType = "JobEnd"           // Job
	StageSubmitted   EventType = "StageSubmitted"   // Stage
	StageCompleted   EventType = "StageCompleted"   // Stage
	TaskStart        EventType = "TaskStart"        // Task
	TaskEnd          EventType = "TaskEnd"          // Task
)

// Event is one listener event, and one line of JSON.
type Event struct {
	Version int       `json:"version"`
	Seq     uint64    `json:"seq"` // from 1 in each application, with no gap
	Type    EventType `json:"type"`
	Time    time.Time `json:"time"`

	Application *ApplicationInfo `json:"application,omitempty"`
	Executor    *ExecutorInfo    `json:"executor,omitempty"`
	Job         *JobInfo         `json:"job,omitempty"`
	Stage       *StageInfo       `json:"stage,omitempty"`
	Task        *TaskInfo        `json:"task,omitempty"`
}

// ApplicationInfo describes one run of a driver.
type ApplicationInfo struct {
	ID       AppID             `json:"id"`
	Name     string            `json:"name"`
	User     string            `json:"user,omitempty"`
	Attempt  int               `json:"attempt,omitempty"`
	Settings map[string]string `json:"settings,omitempty"` // secrets hidden
	TraceID  string            `json:"traceId,omitempty"`
	Outcome  *Outcome          `json:"outcome,omitempty"`
}

// ExecutorInfo describes an executor.
type ExecutorInfo struct {
	ID        ExecutorID  `json:"id"`
	Node      NodeID      `json:"node"`
	Container ContainerID `json:"container,omitempty"`
	Resources Resources   `json:"resources"`
	Reason    string      `json:"reason,omitempty"` // why it was removed
}

// JobInfo describes a job.
type JobInfo struct {
	ID          int    `json:"id"`
	Name        string `json:"name"`
	CallSite    string `json:"callSite"`
	Group       string `json:"group,omitempty"`
	Description string `json:"description,omitempty"`
	Pool        string `json:"pool,omitempty"`
	// Stages, at the start, lists every stage, including those that will be skipped.
	Stages []StageInfo `json:"stages,omitempty"`
	// Skipped, at the end, lists the stages whose output was there already.
	Skipped []int       `json:"skipped,omitempty"`
	Status  FinalStatus `json:"status,omitempty"`
	Error   string      `json:"error,omitempty"`
}

// StageInfo describes one attempt at a stage.
type StageInfo struct {
	ID      int    `json:"id"`
	Attempt int    `json:"attempt"`
	Job     int    `json:"job"`
	Name    string `json:"name"`
	// Shuffle is the shuffle that a map stage writes, or 0 for a result stage.
	Shuffle int    `json:"shuffle,omitempty"`
	Tasks   int    `json:"tasks"`
	Parents []int  `json:"parents,omitempty"`
	Error   string `json:"error,omitempty"`
}

// TaskInfo describes one attempt at one partition.
type TaskInfo struct {
	ID           int64      `json:"id"`
	Stage        int        `json:"stage"`
	StageAttempt int        `json:"stageAttempt"`
	Partition    int        `json:"partition"`
	Attempt      int        `json:"attempt"`
	Executor     ExecutorID `json:"executor"`
	Node         NodeID     `json:"node"`
	Locality     string     `json:"locality"`
	Speculative  bool       `json:"speculative,omitempty"`
	// Reason says how it ended: Success, ExceptionFailure, FetchFailed, TaskKilled,
	// TaskCommitDenied, TaskResultLost or ExecutorLostFailure.
	Reason  string       `json:"reason,omitempty"`
	Error   string       `json:"error,omitempty"`
	Stack   string       `json:"stack,omitempty"`
	Metrics *TaskMetrics `json:"metrics,omitempty"`
}

// TaskMetrics is what a task did. Durations are in nanoseconds, and a zero is left out.
type TaskMetrics struct {
	RunTime               time.Duration `json:"runTime"`
	ResultBytes           int64         `json:"resultBytes,omitempty"`
	InputBytes            int64         `json:"inputBytes,omitempty"`
	InputRecords          int64         `json:"inputRecords,omitempty"`
	OutputBytes           int64         `json:"outputBytes,omitempty"`
	OutputRecords         int64         `json:"outputRecords,omitempty"`
	ShuffleWriteBytes     int64         `json:"shuffleWriteBytes,omitempty"`
	ShuffleWriteRecords   int64         `json:"shuffleWriteRecords,omitempty"`
	ShuffleReadLocalBytes int64         `json:"shuffleReadLocalBytes,omitempty"`
	ShuffleReadPeerBytes  int64         `json:"shuffleReadPeerBytes,omitempty"`
	ShuffleReadRecords    int64         `json:"shuffleReadRecords,omitempty"`
	FetchWait             time.Duration `json:"fetchWait,omitempty"`
	SpillBytes            int64         `json:"spillBytes,omitempty"`
	PeakMemoryBytes       int64         `json:"peakMemoryBytes,omitempty"`
}
