package driver

import (
	"slices"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/engine/shuffle"
)

// What is sent ahead of a set's first launch is bounded, since a task that finds its partition cached
// needs none of what lies behind it. A worker asks for the rest.
const (
	maxAheadNodes = 64
	maxAheadBytes = 64 << 10 // for each item
)

// taskSet is a stage attempt that has launched a task.
type taskSet struct {
	key   protocol.Key
	stage []byte         // the frame that describes it
	needs []protocol.Key // the Datasets and layouts that its tasks will probably ask for
}

func (l *loop) launch(a scheduler.Launch) {
	e := l.executors[a.Executor]
	if e == nil || !e.ready {
		return // the scheduler is about to hear of it
	}
	set := l.sets[a.Set]
	if set == nil {
		set = l.startSet(a.Set)
	}
	if !e.has[set.key] {
		e.provide(set.key, set.stage)
		for _, key := range set.needs {
			if !e.has[key] {
				if body := l.lasting(key, maxAheadBytes); body != nil {
					e.provide(key, body)
				}
			}
		}
	}
	e.send(wire.FrameLaunchTask, protocol.Launches.Encode(protocol.Launch{
		Task: a.Task, Stage: set.key.A, Partition: a.Partition, Attempt: a.Attempt, Epoch: a.Epoch, Locality: a.Locality, Caps: a.Caps,
	}))
}

func (e *executor) provide(key protocol.Key, body []byte) {
	e.has[key] = true
	e.send(wire.FrameToWorker, body)
}

func (l *loop) startSet(attempt *scheduler.StageAttempt) *taskSet {
	stage := &protocol.Stage{Job: attempt.Job, ID: attempt.Stage, Attempt: attempt.Attempt, TraceParent: l.stageTraceParent(attempt)}
	stage.Escapes = l.jobs[attempt.Job] == nil || l.jobs[attempt.Job].Escapes // a shared stage may outlive its first job
	var root *scheduler.Node
	if s := attempt.Shuffle; s != nil {
		write := l.session.datasets.writer(s.ID)
		root, stage.Routine, stage.Arg, stage.Shuffle, stage.Reducers = s.Parent, write.Routine, write.Arg, s.ID, s.Reducers
	} else {
		j := l.jobs[attempt.Job]
		root, stage.Routine, stage.Arg, stage.MaxResultBytes = j.root, j.Routine, j.Arg, j.limit
		if j.writes != nil {
			stage.Shuffle, stage.Reducers = j.writes.ID, j.writes.Reducers
		}
	}
	l.nextSet++
	set := &taskSet{key: protocol.StageKey(l.nextSet)}
	set.stage = protocol.Provide(set.key, graph.Encode(stage))
	need := func(n graph.NodeID) {
		set.needs = append(set.needs, protocol.DatasetKey(n.Dataset), protocol.LayoutKey(n))
	}
	need(stage.Routine.Node)
	for nodes, i := []*scheduler.Node{root}, 0; i < min(len(nodes), maxAheadNodes); i++ {
		need(nodes[i].ID)
		if !l.scheduler.Stored(nodes[i]) {
			for _, dep := range nodes[i].Narrow {
				nodes = append(nodes, dep.Parent)
			}
		}
	}
	l.sets[attempt] = set
	return set
}

func (l *loop) endSet(attempt *scheduler.StageAttempt) {
	if set := l.sets[attempt]; set != nil {
		delete(l.sets, attempt)
		l.forget(set.key)
	}
}

// forget tells the workers that have any of the items to let them go.
func (l *loop) forget(keys ...protocol.Key) {
	for _, e := range l.executors {
		var held []protocol.Key
		for _, key := range keys {
			if e.has[key] {
				delete(e.has, key)
				held = append(held, key)
			}
		}
		if held != nil {
			e.order(protocol.ToWorker{Forget: held})
		}
	}
}

// lasting returns the frame of a Dataset or a layout, or nil if there is none or it is over maxBytes.
func (l *loop) lasting(key protocol.Key, maxBytes int) []byte {
	if key.Kind != protocol.DatasetItem && key.Kind != protocol.LayoutItem {
		return nil
	}
	d := l.session.datasets.forWorker(key.A)
	if d == nil {
		return nil
	}
	if key.Kind == protocol.DatasetItem {
		if len(d.definition) > maxBytes {
			return nil
		}
		return d.definition
	}
	if nodes := d.plan.Nodes(); key.B >= 0 && key.B < len(nodes) {
		if resolved := nodes[key.B].Resolved(); resolved != nil && len(resolved.Layout.Data) <= maxBytes {
			return protocol.Provide(key, graph.Encode(&resolved.Layout))
		}
	}
	return nil
}

// hear passes a task's message to a node's listener.
func (l *loop) hear(e *executor, request protocol.ToDriver, message []byte) (err error) {
	ds := l.session.datasets
	ds.mu.Lock()
	n := ds.node(request.Listener.Node)
	ds.mu.Unlock()
	var answer []byte
	if n != nil {
		answer, err = n.Hear(*request.Listener, message)
	}
	switch {
	case request.Ask == protocol.Key{} || err != nil:
	case n == nil:
		e.order(protocol.ToWorker{Provide: request.Ask, Gone: true})
	default:
		e.send(wire.FrameToWorker, protocol.Provide(request.Ask, answer))
	}
	return err
}

// answer gives a worker the item that it asks for.
func (l *loop) answer(e *executor, key protocol.Key) {
	var sources protocol.Sources
	switch key.Kind {
	case protocol.CommitItem:
		l.tell(scheduler.CommitAsked{Task: scheduler.TaskID(key.A)})
		return
	case protocol.OutputsItem:
		for _, o := range l.scheduler.MapOutputs(scheduler.ShuffleID(key.A)) {
			sources = append(sources, shuffle.Source{Task: int64(o.Task), Node: o.Node, Address: l.addresses[o.Node]})
		}
	case protocol.HoldersItem:
		for _, id := range l.scheduler.CacheLocations(scheduler.Block{Node: key.Node(), Partition: key.C}) {
			if node := l.scheduler.NodeOf(id); id != e.info.Executor {
				sources = append(sources, shuffle.Source{Task: protocol.CacheFile(id, key.C), Node: node, Address: l.addresses[node]})
			}
		}
		slices.Reverse(sources) // the newest copy is the likeliest to be on a node that is still there
	default:
		if body := l.lasting(key, bus.MaxFrameBody); body != nil && e.ready {
			e.provide(key, body)
		} else {
			e.order(protocol.ToWorker{Provide: key, Gone: true})
		}
		return
	}
	e.send(wire.FrameToWorker, protocol.Provide(key, graph.Encode(sources)))
}
