package graph

import (
	"context"
	"sync/atomic"

	"github.com/wick/wick/internal/engine/scheduler"
)

// Survey is an action's look at its whole graph, through every In, before it runs any job. It is where a
// node finds what would fail it later, or what it would do to the files of another.
type Survey struct {
	Ctx context.Context
	App *Application
	// Nodes is in the order of resolution, so the action's own is the last. It lacks what only a finished
	// write or checkpoint has read.
	Nodes []*Node
	// Found has what each pending node's Find returned.
	Found map[*Node][]byte
	// Replaced is a folder whose data a pending node would replace, if there is one.
	Replaced string
	// Resumes says that a pending node is a resumable write.
	Resumes bool

	driver  Driver
	steps   map[*Node]surveyed
	first   []*Node
	refused atomic.Bool // a debt could not be settled

	outlooks outlooks
	failure  atomic.Pointer[error] // the first of any node
	// calling is held by the node that is being resolved, unless it only measures. The others may call the user's functions,
	// such as a sort's order or a source's list, and no closure may run on two goroutines at once.
	calling chan struct{}
}

type surveyed struct {
	place   int
	inputs  []*Node
	pending bool
	owes    bool
}

// Pending reports whether the action has yet to resolve the node.
func (s *Survey) Pending(n *Node) bool { return s.steps[n].pending }

// Unfinished reports whether the action has yet to resolve the node, or to settle a debt that an earlier one left.
func (s *Survey) Unfinished(n *Node) bool { return s.steps[n].pending || s.steps[n].owes }

// Before reports whether a comes before b among the Nodes.
func (s *Survey) Before(a, b *Node) bool { return s.steps[a].place < s.steps[b].place }

// ResolveFirst has a source resolved ahead of its place, so that if it fails nothing has been committed.
func (s *Survey) ResolveFirst(n *Node) { s.first = append(s.first, n) }

// Feeders returns the nodes whose records reach n. Those that a write took in do not.
func (s *Survey) Feeders(n *Node) map[*Node]bool {
	return s.upstream(s.steps[n].inputs, func(m *Node) bool { return m.Output != nil && !m.Ephemeral })
}

// NeededAfter returns the nodes that the action may still compute once n is resolved.
func (s *Survey) NeededAfter(n *Node) map[*Node]bool {
	return s.upstream(s.Nodes[len(s.Nodes)-1:], func(m *Node) bool { return m.cutsLineage() && !s.Before(n, m) })
}

// upstream returns the nodes and their ancestors, short of those behind a node at which it is told to stop.
func (s *Survey) upstream(from []*Node, stop func(*Node) bool) map[*Node]bool {
	reached := map[*Node]bool{}
	scheduler.PostOrder(from, func(n *Node) []*Node {
		if stop(n) {
			return nil
		}
		return s.steps[n].inputs
	}, func(n *Node) { reached[n] = true })
	return reached
}

// cutsLineage says that the node reads its input while it is resolved, and never again, as a write or a checkpoint does.
// A cache does not, since it may be lost.
func (n *Node) cutsLineage() bool { return n.Output != nil || n.Ephemeral }

// survey runs the Find of each node that root has yet to resolve, and then the Check of each.
func survey(ctx context.Context, d Driver, root *Node) (*Survey, error) {
	s := &Survey{Ctx: ctx, App: d.Application(), driver: d, Found: map[*Node][]byte{}, steps: map[*Node]surveyed{}}
	if !needsSurvey(d, root, map[*Node]bool{}) {
		return s, nil
	}
	if err := s.add(d, root); err != nil {
		return nil, err
	}
	for _, n := range s.Nodes {
		if n.Find != nil && s.Pending(n) {
			found, err := n.Find(s)
			if err != nil {
				return nil, n.Wrap(err)
			}
			s.Found[n] = found
		}
	}
	for _, n := range s.Nodes {
		if n.Check != nil && s.Unfinished(n) {
			if err := n.Check(s); err != nil {
				return nil, n.Wrap(err)
			}
		}
	}
	return s, nil
}

// needsSurvey spares each round of a loop a walk over all the rounds before it.
func needsSurvey(d Driver, n *Node, seen map[*Node]bool) bool {
	if seen[n] || n.isDone() {
		return false
	}
	seen[n] = true
	inputs, err := inputsOf(d, n)
	needs := err != nil || n.owes() || n.Find != nil || n.Check != nil
	for _, in := range inputs {
		needs = needs || needsSurvey(d, in, seen)
	}
	return needs
}

func (s *Survey) add(d Driver, n *Node) error {
	if _, added := s.steps[n]; added {
		return nil
	}
	if err := n.recall(s.Ctx, d); err != nil {
		return err
	}
	step := surveyed{pending: n.Resolved() == nil, owes: n.owes()}
	if !n.isDone() || !n.cutsLineage() {
		inputs, err := inputsOf(d, n)
		if err != nil && step.pending { // a resolved node may have outlived a Dataset that it no longer reads
			return err
		}
		for _, in := range inputs {
			if !step.pending && in.Resolved() == nil { // a replay restores only what its task reads
				continue
			}
			if err := s.add(d, in); err != nil {
				return err
			}
			step.inputs = append(step.inputs, in)
		}
	}
	step.place = len(s.Nodes)
	s.steps[n], s.Nodes = step, append(s.Nodes, n)
	return nil
}

// inputsOf returns a node's inputs. That of an In is another Dataset's result.
func inputsOf(d Driver, n *Node) ([]*Node, error) {
	if n.source == 0 {
		return n.Inputs, nil
	}
	source, err := d.Plan(n.source)
	if err != nil {
		return nil, err
	}
	return source.result.Inputs, nil
}

// IfUntouched calls look, unless another action has got to the node, whose effects it would then see.
func (n *Node) IfUntouched(look func() error) error {
	select {
	case n.resolution.turn <- struct{}{}:
		defer func() { <-n.resolution.turn }()
		if n.Resolved() == nil || n.owes() {
			return look()
		}
	default:
	}
	return nil
}
