package worker

import (
	"errors"
	"fmt"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/secret"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/engine/shuffle"
)

// maxTrackedReducers is the count from which the driver is not told each reducer's bytes.
const maxTrackedReducers = 1000

// slot runs one task at a time, with its own build of each graph.
type slot struct {
	*worker
	graph.Slot
	// reportProgress, returnPart and idleSlots, bound once and not for each task:
	polled   func()
	returned func([]byte) bool
	idle     func() int

	// Of the running task:
	attempt *attempt
	stage   *protocol.Stage
	end     protocol.End
	large   *largeResult // nil while its result is small
	read    shuffle.ReadStats
	counts  []graph.Count
}

func (w *worker) startSlot() {
	w.slots.Go((&slot{worker: w, Slot: graph.Slot{Resources: &w.resources}}).serve)
}

func (s *slot) serve() {
	s.polled, s.returned, s.idle = s.reportProgress, s.returnPart, s.idleSlots
	for a := s.queue.take(); a != nil; a = s.queue.take() {
		if s.run(a); a.abandoned {
			return
		}
	}
}

func (w *worker) idleSlots() int { return max(w.shares.Slots-w.queue.size(), 0) }

var errGoexit = errors.New("the task's goroutine exited: runtime.Goexit was called, perhaps by a test's Fatal or FailNow")

var errForcedRetry = errors.New(settings.TaskForceRetry.Name() + " discards each task's first attempt")

func (s *slot) run(a *attempt) {
	s.report(a.Task, nil)
	s.attempt, s.stage, s.end, s.read, s.counts = a, nil, protocol.End{}, shuffle.ReadStats{}, nil
	t := &a.task
	t.Ctx, t.ID, t.Partition, t.Attempt, t.Host = a.ctx, a.Task, a.Partition, a.Attempt, s.cfg.Node
	t.Memory, t.Worker, t.Polled = memory.NewBudget(s.shares.Task, s.cfg.ScratchDir), s, s.polled

	t.Caps, t.Return, t.IdleSlots, s.Task = a.Caps, s.returned, s.idle, t
	if s.timeout > 0 {
		defer s.watch(a).Stop()
	}

	var span taskSpan
	err := errGoexit
	defer func() {
		s.finish(err, span)
		if errors.Is(err, errGoexit) && !a.abandoned {
			s.slots.Go(s.serve)
		}
	}()
	err = t.Run(func() {
		s.stage = fetch(t, s.items, protocol.StageKey(a.Stage), graph.Decode[*protocol.Stage])
		span, t.Certain = s.startSpan(), s.stage.Escapes || a.Attempt > 0
		if s.stage.Shuffle != 0 {
			t.Output = s.newWriter(t, s.stage.Shuffle, int64(a.Task), s.stage.Reducers, s.compress)
		}
		s.endResult(t.Call(s.stage.Routine, s.stage.Arg))
		t.Confirm()
		if s.forceRetry && a.Attempt == 0 {
			t.Fail(errForcedRetry)
		}
		if t.Output != nil {
			s.commitOutput(t)
		}
	})
	if err != nil {
		err = inspectable(err)
	}
}

// inspectable replaces an error whose chain panics when it is walked, which would end the whole worker.
func inspectable(err error) error {
	walk := func() error {
		_ = protocol.NewFailure(err)
		return nil
	}
	if graph.Catch(walk) == nil {
		return err
	}
	return fmt.Errorf("%s (the error's methods panic: was a nil pointer returned as an error?)", fmt.Sprint(err))
}

// reportProgress runs on the task's goroutine, which owns its metrics.
func (s *slot) reportProgress() {
	a := s.attempt
	m := a.task.Metrics
	m.RunTime, m.ShuffleReadRecords = time.Since(a.started), s.read.Records
	s.send(wire.FrameHeartbeat, protocol.Beats.Encode(protocol.Progress{Running: []protocol.RunningTask{{Task: a.Task, Metrics: m}}}))
}

func (s *slot) newWriter(t *graph.Task, id scheduler.ShuffleID, file int64, reducers int, compress bool) *shuffle.Writer {
	return shuffle.NewWriter(shuffle.WriterConfig{
		Dir: s.cfg.BlockDir, Shuffle: int(id), Task: file, Reducers: reducers, Compress: compress, Nearby: s.nearby, Memory: t.Memory,
	})
}

func (s *slot) commitOutput(t *graph.Task) {
	t.Check()
	written, err := t.Output.Commit()
	t.Must(err)
	t.Metrics.ShuffleWriteBytes, t.Metrics.ShuffleWriteRecords = written.Bytes, written.Records
	if s.end.Digest = written.Digest; len(written.ReducerBytes) < maxTrackedReducers {
		s.end.ReducerBytes = written.ReducerBytes
	}
}

// finish cleans up after the task and reports its end.
func (s *slot) finish(err error, span taskSpan) {
	a, end := s.attempt, &s.end
	t := &a.task
	if t.Output != nil {
		t.Output.Abort()
	}
	t.Memory.Close()
	counts := s.Drain(s.counts)

	end.Reason = scheduler.Success
	killed := s.queue.finish(a)
	if err != nil {
		end.Result = nil
		s.explain(err, killed)
	} else if len(counts) > 0 || len(end.Fills) > 0 {
		own := protocol.Counts{Work: protocol.Work{Routine: s.stage.Routine, Partition: a.Partition}, Counts: counts}
		end.Counters = graph.Encode(append([]protocol.Counts{own}, end.Fills...))
	}

	m := &t.Metrics
	m.RunTime, m.ResultBytes = time.Since(a.started), int64(len(end.Result))
	if s.large != nil && err == nil {
		m.ResultBytes = s.large.size
	}
	m.ShuffleReadLocalBytes, m.ShuffleReadPeerBytes = s.read.LocalBytes, s.read.RemoteBytes
	m.ShuffleReadRecords, m.FetchWait = s.read.Records, s.read.FetchWait
	m.SpillBytes, m.PeakMemoryBytes = t.Memory.Spilled, t.Memory.Peak()
	end.Metrics, end.HotKey = *m, s.describe(t.HotKey)
	s.endSpan(span)

	// A result that is over the limit may have been cut short, so it must never be sent.
	if s.large != nil && err == nil && !a.abandoned && !s.resultIsOverLimit() {
		s.results.hold(a.Task, s.large)
	} else {
		s.large.remove()
	}
	if a.abandoned {
		return
	}
	s.results.pace(end.Result)
	s.report(a.Task, end)
	s.attempt, s.large, s.end = nil, nil, protocol.End{}
}

// describe is where a hidden key stops: it never leaves the worker.
func (s *slot) describe(hot graph.HotKey) *wire.HotKey {
	const maxRunes = 100
	if hot.Records == 0 {
		return nil
	}
	key := &wire.HotKey{Hidden: settings.HideKeys.Get(s.cfg.Settings), Percent: int(min(100, hot.Records*100/max(1, s.read.Records)))}
	if !key.Hidden {
		key.Key = fmt.Sprintf("%.*s", maxRunes, secret.Hide(hot.Text()))
	}
	return key
}

// explain sets the reason for a task's failure. A kill outranks whatever error it surfaced as.
func (s *slot) explain(err, killed error) {
	fetch, unfetched := errors.AsType[*shuffle.FetchError](err)
	overdue, timedOut := errors.AsType[*timeoutError](killed)
	lacked, uncapped := errors.AsType[graph.CapError](err)
	switch {
	case timedOut:
		s.end.Reason, s.end.Failure = scheduler.Failed, overdue.failure()
		return
	case killed != nil:
		s.end.Reason, err = scheduler.Killed, killed
	case uncapped, errors.Is(err, errForcedRetry), errors.Is(err, graph.ErrWrongGuess):
		s.end.Reason, s.end.Lacks = scheduler.Killed, lacked.Cap
	case unfetched:
		s.end.Reason = scheduler.FetchFailed
		s.end.Fetch = scheduler.FetchFailure{Shuffle: scheduler.ShuffleID(fetch.Shuffle), Map: fetch.Map, Task: scheduler.TaskID(fetch.Source.Task)}
	case errors.Is(err, errCommitDenied):
		s.end.Reason = scheduler.CommitDenied
	default:
		s.end.Reason = scheduler.Failed
	}
	s.end.Failure = protocol.NewFailure(err)
}
