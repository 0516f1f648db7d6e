package driver

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/sizing"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
)

// executor is the loop's end of a pipe to a worker.
type executor struct {
	info wire.RegisterExecutor
	pipe *bus.Pipe
	open bool // its pipe is being read
	// leaving says why it is being decommissioned, if it is.
	leaving string

	// Of its current worker:
	generation uint32
	ready      bool
	has        map[protocol.Key]bool // the items that it was sent and has not been told to forget
	arrival    arrival
}

// send ignores an executor that has been removed, about which the scheduler is yet to be told.
func (e *executor) send(kind wire.FrameKind, body []byte) {
	if e != nil {
		e.pipe.Send(wire.Frame{Kind: kind, Generation: e.generation, Body: body})
	}
}

func (e *executor) order(o protocol.ToWorker) { e.send(wire.FrameToWorker, protocol.Orders.Encode(o)) }

func (e *executor) stop() { e.send(wire.FrameStopExecutor, nil) }

func (l *loop) describe(e *executor, exit wire.ExecutorExit) *wire.ExecutorInfo {
	shares := sizing.Divide(e.info.Resources, l.session.app.Settings)
	return &wire.ExecutorInfo{
		ID: e.info.Executor, Node: e.info.Node, Container: e.info.Container, Resources: e.info.Resources,
		Slots: shares.Slots, TaskMemoryBytes: shares.Task, Reason: exit.Reason, Status: exit.Status,
	}
}

// maxQueuedFrame is the size of the largest frame that the reader of a pipe does not wait to see handled.
const maxQueuedFrame = 16 << 10

// addExecutor starts reading an executor's pipe. It has no slots until its worker says so.
func (l *loop) addExecutor(info wire.RegisterExecutor, pipe *bus.Pipe) {
	e := &executor{info: info, pipe: pipe, open: true}
	l.executors[info.Executor] = e
	l.addresses[info.Node] = info.BlockAddress
	l.session.post(wire.Event{Type: wire.ExecutorAdded, Executor: l.describe(e, wire.ExecutorExit{})})
	if l.stopping != nil {
		e.stop()
	}
	l.readers.Go(func() {
		for {
			frames, err := pipe.Receive()
			if err != nil {
				l.post(func() { l.pipeEnded(e, err) })
				return
			}
			// Results wait in the worker, and not in the inbox. All but the first frame share one small buffer.
			if receive := func() { l.receive(e, frames) }; len(frames[0].Body) > maxQueuedFrame {
				l.call(receive)
			} else {
				l.post(receive)
			}
		}
	})
}

func (l *loop) receive(e *executor, frames []wire.Frame) {
	for _, f := range frames {
		if !e.open {
			return
		}
		if err := l.receiveFrame(e, f); err != nil {
			l.pipeEnded(e, fmt.Errorf("it sent a malformed message: %w", err))
		}
	}
}

func (l *loop) receiveFrame(e *executor, f wire.Frame) error {
	id := e.info.Executor
	switch f.Kind {
	case wire.FrameLaunchedExecutor:
		e.generation, e.ready, e.has = f.Generation, true, map[protocol.Key]bool{}
		slots := sizing.Divide(e.info.Resources, l.session.app.Settings).Slots
		l.tell(scheduler.ExecutorReady{Executor: id, Node: e.info.Node, Rack: e.info.Rack, Slots: slots, OwnBlocks: e.info.OwnBlocks})
		if e.leaving != "" { // it was reclaimed before the scheduler knew of it
			l.tell(scheduler.ExecutorLeaving{Executor: id, Reason: e.leaving})
		}
	case wire.FrameStatusUpdate:
		status, _, err := protocol.Statuses.Decode(f.Body)
		if err != nil {
			return err
		}
		l.receiveStatus(status)
	case wire.FrameHeartbeat:
		progress, _, err := protocol.Beats.Decode(f.Body)
		for _, running := range progress.Running {
			m := running.Metrics
			l.tell(scheduler.TaskProgressed{Task: running.Task, Records: m.InputRecords + m.ShuffleReadRecords, RunTime: m.RunTime})
		}
		return err
	case wire.FrameToDriver:
		request, data, err := protocol.Asks.Decode(f.Body)
		if err != nil {
			return err
		}
		if request.Piece != nil {
			return l.receivePiece(e, request.Piece, data)
		}
		if request.Listener != nil {
			return l.hear(e, request, data)
		}
		l.answer(e, request.Ask)
	case wire.FrameWorkerLost:
		var lost wire.WorkerLost
		if err := json.Unmarshal(f.Body, &lost); err != nil {
			return err
		}
		e.ready, e.has = false, nil
		l.tell(scheduler.WorkerLost{Executor: id, WorkerLost: lost})
		l.step() // while the frames that it causes still go to the old generation
		if lost.Crashed {
			l.tellMaster(func(s *wire.DriverState) { s.WorkerCrashes, s.LastCrash = s.WorkerCrashes+1, lost.Reason })
		}
	case wire.FrameStuckTask: // only where no executor stands in between to restart the worker
		warn(string(f.Body))
	}
	return nil
}

func (l *loop) receiveStatus(status protocol.Status) {
	end := status.End
	if end == nil {
		l.tell(scheduler.TaskRunning{Task: status.Task})
		return
	}
	for _, counts := range end.Fills {
		if j := l.jobs[counts.Job]; j != nil {
			j.action.count(counts, true)
		}
	}
	l.shuffleBytes.Add(end.Metrics.ShuffleWriteBytes)
	ended := scheduler.TaskEnded{
		Task: status.Task, Reason: end.Reason, Fetch: end.Fetch, Lacks: end.Lacks, Metrics: end.Metrics, Result: end.Result,
		ReducerBytes: end.ReducerBytes, Digest: end.Digest, Counters: end.Counters, Stored: end.Stored, Evicted: end.Evicted,
		Written: end.Written, HotKey: end.HotKey,
	}
	if f := end.Failure; f != nil {
		ended.Err, ended.Stack, ended.Final, ended.MayPass = f, f.Stack, f.Final, f.MayPass
	}
	l.tell(ended)
}

// pipeEnded stops offers to an executor. Its tasks wait for the ApplicationMaster to say why it went.
func (l *loop) pipeEnded(e *executor, cause error) {
	if !e.open {
		return
	}
	e.open, e.ready = false, false
	e.pipe.Close()
	l.tell(scheduler.ExecutorSilent{Executor: e.info.Executor})
	if l.stopping == nil && !errors.Is(cause, io.EOF) { // one that said goodbye is exiting anyway
		warn(fmt.Sprintf("executor %d on %s is being replaced: %v", e.info.Executor, e.info.Node, cause))
		l.writeOff(e.info.Executor)
	}
	l.noteIfStopped()
}

// writeOff has the ApplicationMaster stop and replace an executor, without counting a failure.
func (l *loop) writeOff(id wire.ExecutorID) {
	l.tellMaster(func(s *wire.DriverState) {
		if !slices.Contains(s.Silent, id) {
			s.Silent = append(s.Silent, id)
		}
	})
}

func (l *loop) decommission(id wire.ExecutorID, reason string) {
	if e := l.executors[id]; e != nil {
		e.leaving = reason
		e.send(wire.FrameDecommissionExecutor, []byte(reason))
		l.tellMaster(func(s *wire.DriverState) { s.Leaving = append(s.Leaving, id) })
	}
}

func (l *loop) removeExecutor(exit wire.ExecutorExit, nodeLost bool) {
	e := l.executors[exit.Executor]
	if e == nil {
		return
	}
	delete(l.executors, exit.Executor)
	if e.leaving != "" && exit.Status == 0 {
		exit.Reason = "decommissioned: " + e.leaving
	}
	e.open = false
	e.pipe.Close()
	l.tell(scheduler.ExecutorLost{ExecutorExit: exit, NodeLost: nodeLost})
	l.step() // its tasks end before it does
	if l.stopping == nil {
		l.postCache()
	}
	l.session.post(wire.Event{Type: wire.ExecutorRemoved, Executor: l.describe(e, exit)})
	l.noteIfStopped()
}

func (l *loop) noteIfStopped() {
	for _, e := range l.executors {
		if e.open {
			return
		}
	}
	if l.stopping != nil {
		close(l.stopping)
		l.stopping = make(chan struct{})
	}
}
