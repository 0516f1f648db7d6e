package driver

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
)

// inboxSize bounds the work that waits for the loop. Whoever finds it full waits, which holds back an
// executor's pipe.
const inboxSize = 256

// loop owns the scheduler and all that it acts on. Its fields are used on its goroutine alone, unless
// they say otherwise.
type loop struct {
	session   *Session
	scheduler *scheduler.Scheduler
	inbox     chan func()
	ended     chan struct{}
	readers   sync.WaitGroup // one for each executor's pipe
	quit      bool

	pending []scheduler.Event // for the next step
	jobs    map[scheduler.JobID]*job
	nextJob scheduler.JobID
	sets    map[*scheduler.StageAttempt]*taskSet
	nextSet int
	cached  []wire.CacheInfo // as last posted
	stages  map[stageAttempt]*stageSpan
	// running has the start of each task, while spans are exported.
	running map[int64]time.Time

	executors map[wire.ExecutorID]*executor
	addresses map[wire.NodeID]string // of the nodes' block servers
	// stopping is set once executors are being stopped, and closed when the last pipe has ended.
	stopping chan struct{}
	// tellMaster changes what the ApplicationMaster is told, if there is one.
	tellMaster func(change func(*wire.DriverState))

	shuffleBytes atomic.Int64 // written since the last sweep; any goroutine may use it
}

// job is a job that has been submitted. The action reads its results once done has a value.
type job struct {
	graph.Job
	id      scheduler.JobID
	action  *Action
	root    *scheduler.Node
	ctx     context.Context
	info    wire.JobInfo
	limit   int64
	span    *telemetry.Long
	results [][]byte // nil for those that are onDisk, which only records can be
	onDisk  map[int]storedResult
	store   resultStore
	done    chan error
	// writes is where the output goes, when the job replays a map task.
	writes *scheduler.Shuffle

	// Of the earlier jobs of its action:
	follows   []scheduler.Reading
	heldBytes int64
	// Once it has succeeded:
	version int
	doubted []*reliance
}

func (j *job) reading() scheduler.Reading { return scheduler.Reading{Over: j.root, Version: j.version} }

func startLoop(s *Session, rules scheduler.Config) *loop {
	l := &loop{
		session:    s,
		scheduler:  scheduler.New(rules),
		inbox:      make(chan func(), inboxSize),
		ended:      make(chan struct{}),
		jobs:       map[scheduler.JobID]*job{},
		sets:       map[*scheduler.StageAttempt]*taskSet{},
		stages:     map[stageAttempt]*stageSpan{},
		running:    map[int64]time.Time{},
		executors:  map[wire.ExecutorID]*executor{},
		addresses:  map[wire.NodeID]string{},
		tellMaster: func(func(*wire.DriverState)) {},
	}
	go l.run()
	return l
}

// post has f run on the loop, unless that has ended. The loop itself must not call it.
func (l *loop) post(f func()) {
	select {
	case l.inbox <- f:
	case <-l.ended:
	}
}

// call is post, and waits for f.
func (l *loop) call(f func()) {
	done := make(chan struct{})
	l.post(func() {
		f()
		close(done)
	})
	select {
	case <-done:
	case <-l.ended:
	}
}

// tell queues an event for the scheduler's next step.
func (l *loop) tell(e scheduler.Event) { l.pending = append(l.pending, e) }

func (l *loop) run() {
	defer close(l.ended)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var armed time.Time
	for !l.quit {
		select {
		case f := <-l.inbox:
			f()
			for range len(l.inbox) { // one step for all that has arrived
				(<-l.inbox)()
			}
		case <-timer.C:
			armed = time.Time{}
			l.tell(scheduler.Tick{})
		}
		l.step()
		if at, ok := l.scheduler.Deadline(); ok && (armed.IsZero() || at.Before(armed)) {
			armed = at
			timer.Reset(time.Until(at))
		}
	}
}

// step gives the scheduler the pending events, and does what it says.
func (l *loop) step() {
	if len(l.pending) == 0 {
		return
	}
	actions := l.scheduler.Step(time.Now(), l.pending...)
	clear(l.pending)
	l.pending = l.pending[:0]
	for _, a := range actions {
		l.act(a)
	}
}

func (l *loop) act(action scheduler.Action) {
	switch a := action.(type) {
	case scheduler.Launch:
		l.launch(a)
	case scheduler.Kill:
		l.executors[a.Executor].send(wire.FrameKillTask, protocol.Kills.Encode(protocol.Kill{Task: a.Task, Reason: a.Reason, IfQueued: a.IfQueued}))
	case scheduler.FetchResult:
		l.executors[a.Executor].order(protocol.ToWorker{SendResult: []scheduler.TaskID{a.Task}})
	case scheduler.DropResult:
		l.executors[a.Executor].order(protocol.ToWorker{DropResult: []scheduler.TaskID{a.Task}})
	case scheduler.AnswerCommit:
		l.executors[a.Executor].send(wire.FrameToWorker, protocol.Provide(protocol.CommitKey(a.Task), graph.Encode(a.Allowed)))
	case scheduler.Deliver:
		l.deliver(a)
	case scheduler.CountUpdates:
		if j := l.jobs[a.Job]; len(a.Counters) > 0 {
			for _, counts := range graph.Decode[[]protocol.Counts](a.Counters) {
				j.action.count(counts, a.Map || j.Counted)
			}
		}
	case scheduler.JobEnded:
		j := l.jobs[a.Job]
		delete(l.jobs, a.Job)
		j.span.End(a.Err)
		if j.version = a.Version; a.Err == nil {
			j.doubted = l.doubted(j)
		}
		j.done <- a.Err
	case scheduler.SetEnded:
		l.endSet(a.Set)
	case scheduler.Free:
		l.free(a)
		l.postCache()
	case scheduler.Decommission:
		l.decommission(a.Executor, a.Reason)
	case scheduler.Dismiss:
		l.executors[a.Executor].stop()
	case scheduler.WantExecutors:
		l.tellMaster(func(s *wire.DriverState) { s.Target = &a.Count })
	case scheduler.AvoidNodes:
		l.tellMaster(func(s *wire.DriverState) { s.ExcludedNodes = a.Nodes })
	case scheduler.Emit:
		l.emit(a.Event)
	case scheduler.Warn:
		warn(a.Message)
	}
}

// emit posts an event of the scheduler's, with what only the driver knows.
func (l *loop) emit(e wire.Event) {
	if e.Type == wire.JobEnd {
		e.Job.Counters, e.Job.Counts = l.jobs[scheduler.JobID(e.Job.ID)].action.takeNews()
	}
	l.traceEvent(e)
	l.session.post(e)
	if e.Type == wire.StageCompleted {
		l.postCache()
	}
}

func (l *loop) postCache() {
	if cached := l.scheduler.Cached(); !slices.Equal(cached, l.cached) {
		l.cached = cached
		l.session.post(wire.Event{Type: wire.CacheUpdated, Cache: cached})
	}
}

func (l *loop) submit(j *job) {
	j.id = l.nextJob
	l.nextJob++
	j.info.ID = int(j.id)
	l.jobs[j.id] = j
	l.traceJob(j)
	l.tell(scheduler.JobSubmitted{
		Job: j.id, Final: j.root, Partitions: j.Partitions, Maps: j.Maps, Info: j.info,
		MaxResultBytes: j.limit, HeldResultBytes: j.heldBytes, Follows: j.follows,
	})
}

// abort ends the session's context and fails its jobs. The first cause stands.
func (l *loop) abort(cause error) {
	l.session.stop(cause)
	l.tell(scheduler.Stopped{Cause: context.Cause(l.session.ctx)})
}

// free has one executor on each node remove that node's files, and all drop cached blocks.
func (l *loop) free(a scheduler.Free) {
	byNode := map[wire.NodeID]map[scheduler.ShuffleID][]int64{}
	remove := func(node wire.NodeID, id scheduler.ShuffleID, file int64) {
		if byNode[node] == nil {
			byNode[node] = map[scheduler.ShuffleID][]int64{}
		}
		byNode[node][id] = append(byNode[node][id], file)
	}
	for id, outputs := range a.Outputs {
		for _, o := range outputs {
			remove(o.Node, id, int64(o.Task))
		}
	}
	for _, o := range a.Orphans {
		remove(o.Node, o.Store, protocol.CacheFile(o.Executor, o.Partition))
	}
	for _, e := range l.executors {
		if outputs := byNode[e.info.Node]; e.ready && (outputs != nil || len(a.Cached) > 0) {
			e.order(protocol.ToWorker{RemoveOutputs: outputs, DropCached: a.Cached})
			if e.leaving == "" { // or else it may be stopping, and another should try too
				delete(byNode, e.info.Node)
			}
		}
	}
}

// close stops the executors, waits up to patience for their last statuses, and ends the loop.
func (l *loop) close(patience time.Duration) {
	stopped := make(chan struct{})
	l.post(func() {
		l.step() // so that kills go ahead of the stop
		l.stopping = stopped
		for _, e := range l.executors {
			e.stop()
		}
		l.noteIfStopped()
	})
	select {
	case <-stopped:
	case <-time.After(patience):
	}
	l.post(func() {
		for id := range l.executors {
			l.removeExecutor(wire.ExecutorExit{Executor: id, Reason: "the application has ended"}, false)
		}
		l.quit = true
	})
	<-l.ended
	l.readers.Wait()
}
