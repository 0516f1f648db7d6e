package wire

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
	// CacheUpdated follows a stage, a release or a loss that has changed what is cached.
	CacheUpdated EventType = "CacheUpdated" // Cache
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
	// Cache lists every RDD that has a cached partition.
	Cache []CacheInfo `json:"cache,omitempty"`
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
	// Slots is how many tasks it runs at once, and TaskMemoryBytes what each may hold before it spills.
	Slots           int   `json:"slots,omitempty"`
	TaskMemoryBytes int64 `json:"taskMemoryBytes,omitempty"`
	// Reason says why it was removed, and Status how its container ended.
	Reason string     `json:"reason,omitempty"`
	Status ExitStatus `json:"status,omitempty"`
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
	// Counters, at the end, is what the job added to the program's counters.
	Counters map[string]int64 `json:"counters,omitempty"`
	// Counts is the same for those that Wick itself keeps.
	Counts Counts `json:"counts,omitempty"`
}

// Counts is what Wick did to the data and the user should know of, by names that are shown as they are,
// such as "rejected rows".
type Counts map[string]int64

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
	// Skipped, at a job's start, says that its output is there already.
	Skipped bool `json:"skipped,omitempty"`
	// Operators, at a job's start and when it is submitted, is what its tasks compute: inputs first, and
	// only the last [MaxOperators].
	Operators []OperatorInfo `json:"operators,omitempty"`
}

// MaxOperators bounds the operators that are listed for a stage.
const MaxOperators = 64

// RDDID names an RDD: its Dataset, and its place among the declarations of that Dataset's pipeline.
type RDDID struct {
	Dataset int `json:"dataset"`
	Ordinal int `json:"ordinal"`
}

// OperatorInfo describes an RDD, by the call that declared it.
type OperatorInfo struct {
	RDD        RDDID  `json:"rdd"`
	Name       string `json:"name"`
	CallSite   string `json:"callSite"`
	Partitions int    `json:"partitions"`
	Cached     bool   `json:"cached,omitempty"`
	// Filters are those of a reader, as they were called, and SkippedFolders counts the key=value folders that fail them.
	Filters        string `json:"filters,omitempty"`
	SkippedFolders int    `json:"skippedFolders,omitempty"`
	// Decision says how the operator's plan was adapted to the true sizes of its inputs, and why.
	Decision string `json:"decision,omitempty"`
}

// CacheInfo says how much of an RDD is cached. A partition counts once, however many executors have it.
type CacheInfo struct {
	OperatorInfo
	CachedPartitions int   `json:"cachedPartitions"`
	Bytes            int64 `json:"bytes"`
}

// The ways in which a task ends, under Spark's names.
const (
	ReasonSuccess      = "Success"
	ReasonFailed       = "ExceptionFailure"
	ReasonFetchFailed  = "FetchFailed"
	ReasonKilled       = "TaskKilled"
	ReasonCommitDenied = "TaskCommitDenied"
	ReasonResultLost   = "TaskResultLost"
	ReasonExecutorLost = "ExecutorLostFailure"
)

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
	// Reason says how it ended, as [ReasonSuccess] and the like do.
	Reason  string       `json:"reason,omitempty"`
	Error   string       `json:"error,omitempty"`
	Stack   string       `json:"stack,omitempty"`
	Metrics *TaskMetrics `json:"metrics,omitempty"`
	HotKey  *HotKey      `json:"hotKey,omitempty"`
	// Counted says that it ended in a way that counts towards its limit on failures.
	Counted bool `json:"counted,omitempty"`
	// Fetch is set if the reason is FetchFailed.
	Fetch *FetchInfo `json:"fetch,omitempty"`
}

// FetchInfo names the map output that a task could not read.
type FetchInfo struct {
	Shuffle   int   `json:"shuffle"`
	Partition int   `json:"partition"` // -1 if its location was unknown
	Task      int64 `json:"task"`      // that wrote it
}

// HotKey is a key that has a large part of the records which a task read from a shuffle.
type HotKey struct {
	Key    string `json:"key,omitempty"` // as fmt prints it, cut short; empty if Hidden
	Hidden bool   `json:"hidden,omitempty"`
	// Percent is its part of those records, estimated from a sample.
	Percent int `json:"percent"`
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
	// FilteredRecords are those of InputRecords that failed a reader's filter. SkippedRecords were not decoded at all,
	// since they are in SkippedRowGroups or in pages that cannot pass.
	FilteredRecords  int64 `json:"filteredRecords,omitempty"`
	SkippedRecords   int64 `json:"skippedRecords,omitempty"`
	SkippedRowGroups int64 `json:"skippedRowGroups,omitempty"`
}
