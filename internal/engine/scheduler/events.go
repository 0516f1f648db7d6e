package scheduler

import (
	"time"

	"github.com/wick/wick/bus/wire"
)

// JobID counts an application's jobs from 0. The driver gives them out.
type JobID int

// StageID counts an application's stages from 0.
type StageID int

// TaskID counts an application's task attempts from 0.
type TaskID int64

// Event is something that happened to the driver.
type Event interface{ event() }

// JobSubmitted asks for some partitions of a node.
type JobSubmitted struct {
	Job        JobID
	Final      *Node
	Partitions []int // distinct, and all exist
	// Maps, if set, is a shuffle of Final, all of whose Partitions are asked for. The job only runs its map stage, and
	// delivers the result of each map task that runs.
	Maps *Shuffle
	// Info has the job's name, call site, group, description and pool.
	Info wire.JobInfo
	// MaxResultBytes bounds the sum of its tasks' results and HeldResultBytes, which earlier jobs of
	// its action have brought. Zero is no bound.
	MaxResultBytes, HeldResultBytes int64
	// Follows has what the earlier jobs of its action saw. It fails rather than see another version.
	Follows []Reading
}

// JobCancelled fails a job with Cause, if it is still active.
type JobCancelled struct {
	Job   JobID
	Cause error
}

// Stopped fails every active job, and every later one, with Cause.
type Stopped struct{ Cause error }

// ExecutorReady offers an executor's slots: when its first worker is up, and again after each
// [WorkerLost].
type ExecutorReady struct {
	Executor wire.ExecutorID
	Node     wire.NodeID
	Rack     string
	Slots    int
	// OwnBlocks says that no node serves its files once it has gone.
	OwnBlocks bool
}

// WorkerLost ends an executor's tasks and forgets its cache. Its map outputs stay. After a crash,
// the tasks that had started count as failures; since a worker can die before it reports a start,
// those are taken to include its oldest unfinished tasks, one for each slot.
type WorkerLost struct {
	Executor wire.ExecutorID
	wire.WorkerLost
}

// ExecutorSilent stops offers to an executor. Its tasks wait for an [ExecutorLost] that gives the
// cause, or for the question to time out.
type ExecutorSilent struct{ Executor wire.ExecutorID }

// ExecutorLost removes an executor.
type ExecutorLost struct {
	wire.ExecutorExit
	// NodeLost says that its node no longer serves the map outputs there.
	NodeLost bool
}

// ExecutorLeaving decommissions an executor that has been ready. Its node goes on serving its map
// outputs and cached partitions.
type ExecutorLeaving struct {
	Executor wire.ExecutorID
	Reason   string
}

// ExecutorsPlanned says how many slots each executor will have, before any is ready.
type ExecutorsPlanned struct{ Slots int }

// ExecutorsAwaited gives the reason that a starvation warning quotes. Empty means none is known.
type ExecutorsAwaited struct{ Reason string }

// TaskRunning reports that a task has left its worker's queue and started.
type TaskRunning struct{ Task TaskID }

// TaskProgressed reports how many records a running task had read after some time. Zero
// records say only that it is running.
type TaskProgressed struct {
	Task    TaskID
	Records int64
	RunTime time.Duration
}

// TaskEnded reports the end of a task.
type TaskEnded struct {
	Task   TaskID
	Reason EndReason
	// Err says what went wrong, unless the task succeeded. A job's error wraps it.
	Err   error
	Stack string
	// Final says that no retry can help, so the task set aborts at once.
	Final bool
	// MayPass says that the cause may be gone in a while, so that retries back off.
	MayPass bool
	// Lacks is set by a task that ended as Killed at a node whose cap it did not hold.
	Lacks   Cap
	Fetch   FetchFailure // when the reason is FetchFailed
	Metrics wire.TaskMetrics
	// Result is opaque. If it is nil and Metrics.ResultBytes is not zero, the worker holds it: the
	// scheduler answers with FetchResult or DropResult, and after FetchResult a second TaskEnded
	// brings the result or says ResultLost. The slot is free from the first.
	Result []byte
	// ReducerBytes is a map task's output for each reducer, if there are fewer than 1000.
	ReducerBytes []int64
	// Digest, if a map task has one, is the same for the same records in the same order.
	Digest uint64
	// Counters is opaque, and comes back in CountUpdates if the task counts.
	Counters []byte
	// Stored and Evicted report changes to the executor's cache, however the task ended.
	Stored, Evicted []Block
	// Written has those of Stored that the task wrote itself.
	Written []BlockSize
	HotKey  *wire.HotKey
}

// EndReason says how a task ended. Its values appear in listener events.
type EndReason string

// The ways in which a task ends.
const (
	Success      EndReason = wire.ReasonSuccess
	Failed       EndReason = wire.ReasonFailed
	FetchFailed  EndReason = wire.ReasonFetchFailed
	Killed       EndReason = wire.ReasonKilled
	CommitDenied EndReason = wire.ReasonCommitDenied
	ResultLost   EndReason = wire.ReasonResultLost
	WorkerGone   EndReason = wire.ReasonExecutorLost // given by the scheduler, never by a worker
)

// FetchFailure names the map output that a task could not read.
type FetchFailure struct {
	Shuffle ShuffleID
	Map     int    // -1 when its location was unknown
	Task    TaskID // that wrote it
}

// CommitAsked is a task's request to publish its partition's output.
type CommitAsked struct{ Task TaskID }

// Released forgets map outputs and cached partitions. A later job recomputes them. Those that an
// active job needs are kept until it ends.
type Released struct {
	Shuffles []ShuffleID
	Cached   []NodeID
}

// Tick tells the scheduler that the time of [Scheduler.Deadline] has come.
type Tick struct{}

func (JobSubmitted) event()     {}
func (JobCancelled) event()     {}
func (Stopped) event()          {}
func (ExecutorReady) event()    {}
func (WorkerLost) event()       {}
func (ExecutorSilent) event()   {}
func (ExecutorLost) event()     {}
func (ExecutorsAwaited) event() {}
func (TaskRunning) event()      {}
func (ExecutorLeaving) event()  {}
func (ExecutorsPlanned) event() {}
func (TaskProgressed) event()   {}
func (TaskEnded) event()        {}
func (CommitAsked) event()      {}
func (Released) event()         {}
func (Tick) event()             {}
