package graph

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

// debt is what a source has put off until its input has been read, so as not to read it twice: to judge what
// its tasks have told it (see [Listener]), and to store its bad rows.
//
// An action settles the debts of all its sources before a write or a checkpoint commits, before a job whose
// effects escape, and before it returns. So nothing that lasts is made from input that is then refused.
type debt struct {
	settle func(*Resolver) error
	paid   atomic.Bool
	hollow error // is set before paid
	// undecided says that nothing which has been read so far is owed for; see [Resolver.Undecided].
	undecided atomic.Bool
}

// Defer gives the node a debt. settle must read for itself what no task has read yet. It runs again, in a later
// action, only if it failed or is undecided. An error that is [Final] is a verdict on the input.
func (r *Resolver) Defer(settle func(*Resolver) error) { r.debt = &debt{settle: settle} }

func (d *debt) isOwed() bool { return d != nil && !d.paid.Load() }

// owes reports whether the node is resolved, and has a debt to settle.
func (n *Node) owes() bool { return n.Resolved() != nil && n.Resolved().debt.isOwed() }

// debts lists those of the node and its ancestors that are still owed, or have shown a source to be hollow.
func (r *Resolver) debts() (all []*debt) {
	add := func(debts ...*debt) {
		for _, d := range debts {
			if d != nil && (d.isOwed() || d.hollow != nil) && !slices.Contains(all, d) {
				all = append(all, d)
			}
		}
	}
	add(r.debt)
	for _, in := range r.inputs {
		add(in.debts...)
	}
	if r.node.cutsLineage() { // nothing more is read through it
		return slices.DeleteFunc(all, func(d *debt) bool { return d.undecided.Load() })
	}
	return all
}

// isDone reports whether the node is resolved, and neither it nor an ancestor has a debt to settle.
func (n *Node) isDone() bool {
	return n.Resolved() != nil && !slices.ContainsFunc(n.Resolved().debts, (*debt).isOwed)
}

// Hollow returns the [Resolver.Hollow] of a source that has settled its debt, after that source's name. It is the
// node itself or an ancestor, which a survey need not reach.
func (n *Node) Hollow() error {
	if done := n.Resolved(); done != nil {
		for _, d := range done.debts {
			if !d.isOwed() && d.hollow != nil {
				return d.hollow
			}
		}
	}
	return nil
}

// Settle settles the debts of the action's sources that have been resolved. A preview has no survey, and no debts.
func (s *Survey) Settle() error {
	for i := 0; s != nil && i < len(s.Nodes); i++ {
		if n := s.Nodes[i]; n.owes() {
			if err := s.settle(n); err != nil {
				s.refused.Store(true)
				return err
			}
		}
	}
	return nil
}

func (s *Survey) settle(n *Node) error {
	select {
	case n.resolution.turn <- struct{}{}:
		defer func() { <-n.resolution.turn }()
	case <-s.Ctx.Done():
		return n.Wrap(fmt.Errorf("cancelled while another action was running it: %w", Cancellation(s.Ctx)))
	}
	d := n.Resolved().debt
	if !d.isOwed() {
		return nil
	}
	r := &Resolver{Ctx: s.Ctx, App: s.App, Survey: s, driver: s.driver, node: n}
	if err := Catch(func() error { return d.settle(r) }); err != nil {
		return err
	}
	if r.Hollow != nil {
		d.hollow = fmt.Errorf("%s %w", n, r.Hollow)
	}
	d.undecided.Store(r.Undecided)
	d.paid.Store(!r.Undecided)
	return nil
}

// End settles what the action still owes, and returns its outcome. One that has failed settles too, unless it was
// cancelled: its bad rows may explain the failure, and a verdict on them is then the better error.
func (s *Survey) End(failure error) error {
	if failure == nil {
		return s.Settle()
	}
	if s == nil || s.refused.Load() || s.Ctx.Err() != nil || errors.As(failure, new(cancelled)) {
		return failure
	}
	if verdict := s.Settle(); IsFinal(verdict) {
		return verdict
	}
	return failure
}
