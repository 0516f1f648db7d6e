package driver

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
)

var errOtherProgram = errors.New("this program is not the one that saved the task; build it from the same source and the same version of Wick")

// Replay runs a saved task in a session that has run nothing else. The stages that feed it run first,
// since their output has gone with their application.
func (s *Session) Replay(ctx context.Context, saved []byte) error {
	var task savedTask
	if graph.Catch(func() error { task = graph.Decode[savedTask](saved); return nil }) != nil {
		return errOtherProgram
	}
	for _, frame := range task.Definitions {
		if err := s.datasets.restore(frame); err != nil {
			return err
		}
	}
	what := fmt.Sprintf("partition %d of %s at %s", task.Partition, task.Name, task.Site)
	announce("wick: replaying " + what)

	a := newAction(&Dataset{session: s}, task.Name, task.Site)
	root, err := a.restoreGraph(ctx, &task)
	if err != nil {
		return err
	}
	j := a.newJob(ctx, root, graph.Job{Name: "Replay of " + task.Name, Site: task.Site, Routine: task.Routine, Arg: task.Arg, Partitions: []int{task.Partition}})
	if j.limit = 0; task.Reducers > 0 {
		j.writes = &scheduler.Shuffle{ID: a.NewShuffle(task.Routine.Node, graph.Call{}), Reducers: task.Reducers}
	}
	if err := a.await(j); err != nil {
		return err
	}
	announce("wick: " + what + " ran to its end, and its output was dropped")
	return nil
}

// restore builds a saved Dataset. Its operators may have moved, as they do when a fix is being tried.
func (ds *datasets) restore(frame []byte) error {
	order, rest, err := protocol.Orders.Decode(frame)
	if err != nil {
		return errOtherProgram
	}
	def, args, err := protocol.Datasets.Decode(rest)
	if err != nil {
		return errOtherProgram
	}
	if err := def.Flags.Replay(flag.CommandLine); err != nil {
		return err
	}
	pipeline, err := graph.Lookup(def.Pipeline)
	if err != nil {
		return fmt.Errorf("%w: it has no pipeline %q", errOtherProgram, def.Pipeline)
	}
	l := &lineage{id: order.Provide.A}
	if err := l.define(pipeline, args); err != nil {
		return err
	}
	unplaced := func(line string) string { return line[:max(0, strings.LastIndex(line, ") at "))] }
	if !slices.EqualFunc(def.Fingerprint, l.plan.Fingerprint(), func(a, b string) bool { return unplaced(a) == unplaced(b) }) {
		return fmt.Errorf("%w: pipeline %q declares other operators, types or options", errOtherProgram, def.Pipeline)
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.byID[l.id] = l
	return nil
}

// restoreGraph gives the nodes what they were resolved to, and returns the one that the task reads.
func (a *Action) restoreGraph(ctx context.Context, task *savedTask) (*scheduler.Node, error) {
	ds := a.dataset.session.datasets
	ds.mu.Lock()
	nodes := map[graph.NodeID]*graph.Node{}
	for _, saved := range task.Nodes {
		nodes[saved.ID] = ds.node(saved.ID)
		ds.lastShuffle = max(ds.lastShuffle, saved.Layout.Store)
		for _, dep := range saved.Shuffles {
			ds.writers[dep.ID], ds.lastShuffle = dep.Write, max(ds.lastShuffle, dep.ID)
		}
	}
	ds.mu.Unlock()

	graphOf := func(id graph.NodeID) *scheduler.Node { return nodes[id].Resolved().Graph }
	for _, saved := range task.Nodes {
		if saved.Ephemeral {
			if _, err := graph.Resolve(ctx, a, nodes[saved.ID]); err != nil {
				return nil, err
			}
			continue
		}
		g := &scheduler.Node{
			Op: nodes[saved.ID].Op, Site: nodes[saved.ID].Site,
			ID: saved.ID, Partitions: saved.Layout.Partitions, Store: saved.Layout.Store,
			Cached: saved.Cached, OrderSensitive: saved.OrderSensitive, MaxTasks: saved.MaxTasks,
		}
		for _, parent := range saved.Narrow {
			// Which partitions it reads matters only for placement, and there is one executor.
			g.Narrow = append(g.Narrow, scheduler.Narrow{Parent: graphOf(parent), Partitions: func(int) []int { return nil }})
		}
		for _, dep := range saved.Shuffles {
			g.Shuffles = append(g.Shuffles, &scheduler.Shuffle{ID: dep.ID, Name: dep.Name, Parent: graphOf(dep.Parent), Reducers: dep.Reducers})
		}
		nodes[saved.ID].Restore(&graph.Resolved{Layout: saved.Layout, Graph: g})
	}
	if task.Inputless > 0 {
		return &scheduler.Node{ID: task.Root, Partitions: task.Inputless}, nil
	}
	return graphOf(task.Root), nil
}
