package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/replay"
	"github.com/wick/wick/internal/engine/scheduler"
)

const (
	// maxReplays bounds the tasks that one session saves, since a program may go on after its jobs fail.
	maxReplays     = 5
	maxReplayBytes = 32 << 20
	saveTimeout    = 10 * time.Second
)

// savedTask is one task, and the part of the resolved graph that its input comes from.
type savedTask struct {
	Name, Site string
	Partition  int
	Routine    graph.RoutineID
	Arg        []byte
	Reducers   int // of the shuffle that it writes, or 0
	Root       graph.NodeID
	// Inputless, unless it is zero, is the size of a job that reads no node.
	Inputless int

	Definitions [][]byte    // each Dataset's frame
	Nodes       []savedNode // inputs first
}

type savedNode struct {
	ID     graph.NodeID
	Layout graph.Layout
	// Ephemeral says that it must be resolved again.
	Ephemeral              bool
	Cached, OrderSensitive bool
	MaxTasks               int
	Narrow                 []graph.NodeID
	Shuffles               []savedShuffle
}

type savedShuffle struct {
	ID       scheduler.ShuffleID
	Name     string
	Parent   graph.NodeID
	Reducers int
	Write    graph.Call
}

// withReplay adds to the error of a job that a task has failed the command which runs that task again.
func (s *Session) withReplay(j *job, err error) error {
	failed, byTask := errors.AsType[*scheduler.TaskError](err)
	if !byTask || s.origin == nil || s.replays.Add(1) > maxReplays {
		return err
	}
	advice, unsaved := s.save(j, failed)
	if unsaved != nil {
		return fmt.Errorf("%w\nThe task was not saved for a replay: %s", err, unsaved.Error())
	}
	return fmt.Errorf("%w\n%s", err, advice)
}

func (s *Session) save(j *job, failed *scheduler.TaskError) (advice string, err error) {
	task, err := s.datasets.capture(j, failed)
	if err != nil {
		return "", err
	}
	data, err := s.origin.Encode(replay.Saved{WorkDir: s.app.WorkDir, Settings: s.app.Settings, Resources: s.executorSize, Task: graph.Encode(*task)})
	if err != nil {
		return "", err
	}
	var where string
	if b, ok := s.backend.(*cluster); ok && s.app.Attempt > 0 { // the submitter cannot read this node's disk
		ctx, cancel := context.WithTimeout(s.ctx, saveTimeout)
		defer cancel()
		where, err = b.conn.PutReplay(ctx, s.app.ID, data)
	} else {
		where, err = replay.WriteFile(data)
	}
	return s.origin.Advice(where), err
}

func (ds *datasets) capture(j *job, failed *scheduler.TaskError) (*savedTask, error) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	task, root := &savedTask{Name: j.Name, Site: j.Site, Partition: failed.Partition, Routine: j.Routine, Arg: j.Arg}, j.root
	if s := failed.Set.Shuffle; s != nil {
		write := ds.writers[s.ID]
		root, task.Name, task.Routine, task.Arg, task.Reducers = s.Parent, "the map side of "+s.Name+", for "+j.Name, write.Routine, write.Arg, s.Reducers
	}
	task.Root = root.ID
	var todo []graph.NodeID
	if n := ds.node(root.ID); n != nil && (n.Resolved() == nil || n.Resolved().Graph != root) {
		task.Inputless = root.Partitions
	} else {
		todo = append(todo, root.ID)
	}

	// A task may ask for any layout of a Dataset that it builds, but computes only what the graph leads to.
	built, computed := map[int]bool{task.Routine.Node.Dataset: true}, map[graph.NodeID]savedNode{}
	for len(todo) > 0 {
		id := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if _, seen := computed[id]; seen {
			continue
		}
		n := ds.node(id)
		if n == nil {
			return nil, errors.New("it reads a checkpoint, which goes with the application, and whose lineage has been dropped")
		}
		computed[id], todo = ds.describe(n, todo)
		built[id.Dataset], built[computed[id].Layout.Partitioner.Owner.Dataset] = true, true
	}
	size := len(task.Arg)
	for _, id := range slices.Sorted(maps.Keys(built)) {
		l := ds.byID[id]
		if l == nil {
			continue // a partitioner with no owner
		}
		task.Definitions, size = append(task.Definitions, l.definition), size+len(l.definition)
		for _, n := range l.plan.Nodes() {
			if resolved := n.Resolved(); resolved != nil {
				saved, reached := computed[n.ID]
				if !reached {
					saved = savedNode{ID: n.ID, Layout: resolved.Layout}
				}
				task.Nodes, size = append(task.Nodes, saved), size+len(saved.Layout.Data)
				for _, dep := range saved.Shuffles {
					size += len(dep.Write.Arg)
				}
			}
		}
	}
	if size > maxReplayBytes {
		return nil, fmt.Errorf("its arguments and broadcast tables take %s, and the limit is %s", humanize.IBytes(uint64(size)), humanize.IBytes(maxReplayBytes))
	}
	return task, nil
}

// node returns nil for one of a Dataset that has been dropped. The caller holds mu.
func (ds *datasets) node(id graph.NodeID) *graph.Node {
	if l := ds.byID[id.Dataset]; l != nil && l.plan != nil && id.Ordinal < len(l.plan.Nodes()) {
		return l.plan.Nodes()[id.Ordinal]
	}
	return nil
}

// describe also appends what the node is computed from to parents.
func (ds *datasets) describe(n *graph.Node, parents []graph.NodeID) (savedNode, []graph.NodeID) {
	g := n.Resolved().Graph
	saved := savedNode{ID: n.ID, Layout: n.Resolved().Layout, Ephemeral: n.Ephemeral, Cached: g.Cached, OrderSensitive: g.OrderSensitive, MaxTasks: g.MaxTasks}
	if n.Ephemeral {
		parents = append(parents, n.Inputs[0].ID)
	}
	for _, dep := range g.Narrow {
		saved.Narrow, parents = append(saved.Narrow, dep.Parent.ID), append(parents, dep.Parent.ID)
	}
	for _, dep := range g.Shuffles {
		saved.Shuffles = append(saved.Shuffles, savedShuffle{dep.ID, dep.Name, dep.Parent.ID, dep.Reducers, ds.writers[dep.ID]})
		parents = append(parents, dep.Parent.ID)
	}
	return saved, parents
}
