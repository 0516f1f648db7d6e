package graph

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/wick/wick/internal/engine/scheduler"
)

// StateOf returns the application's one value of type S, which starts as the zero value.
func StateOf[S any](app *Application) *S {
	state, _ := app.states.LoadOrStore(reflect.TypeFor[S](), new(S))
	return state.(*S)
}

// signatures has the signature of each Dataset that an action has used. It is taken at once, since a
// checkpoint may outlive the Datasets that it read.
type signatures struct{ byDataset sync.Map }

// signature is the same in two attempts of an application if the Dataset and all that it reads were made by the
// same pipelines, from the same arguments. It is empty where there can be no later attempt.
func signature(d Driver, dataset int) string {
	app := d.Application()
	if app.Notes == nil {
		return ""
	}
	known := &StateOf[signatures](app).byDataset
	if s, ok := known.Load(dataset); ok {
		return s.(string)
	}
	p, err := d.Plan(dataset)
	if err != nil { // which the action reports
		return ""
	}
	parts := append(p.Fingerprint(), p.pipeline, digest(p.arguments()))
	for _, n := range p.nodes {
		if n.source != 0 {
			parts = append(parts, signature(d, n.source))
		}
	}
	s := digest(fmt.Appendf(nil, "%q", parts))
	known.Store(dataset, s)
	return s
}

// Signature is the [signature] of the node's Dataset.
func (r *Resolver) Signature() string { return signature(r.driver, r.node.ID.Dataset) }

// Recall, as a node's Shared, runs before the [Survey] in a later attempt of the application. If it returns a
// layout, an earlier attempt has done the node's work for good, and its inputs are left alone.
type Recall func(*Resolver) (*Layout, error)

// Recalls reports whether the node has a [Recall].
func (n *Node) Recalls() bool {
	_, has := n.Shared.(Recall)
	return has
}

// recall resolves the node as an earlier attempt did, if its Recall says so.
func (n *Node) recall(ctx context.Context, d Driver) error {
	app := d.Application()
	if !n.Recalls() || app.Attempt < 2 || n.Resolved() != nil {
		return nil
	}
	select {
	case n.resolution.turn <- struct{}{}:
		defer func() { <-n.resolution.turn }()
	case <-ctx.Done():
		return n.Wrap(Cancellation(ctx))
	}
	if n.Resolved() != nil {
		return nil
	}
	layout, err := n.Shared.(Recall)(&Resolver{Ctx: ctx, App: app, driver: d, node: n})
	if err != nil {
		return n.Wrap(err)
	} else if layout != nil {
		n.Restore(&Resolved{Layout: *layout, Graph: &scheduler.Node{ID: n.ID, Op: n.Op, Site: n.Site, Partitions: layout.Partitions}})
	}
	return nil
}

// Lineage returns the nodes behind this one, short of what fed a write that is done.
func (r *Resolver) Lineage() (nodes []*Node) {
	scheduler.PostOrder([]*Node{r.node}, func(n *Node) (inputs []*Node) {
		if !n.Recalls() || n.Resolved() == nil {
			inputs, _ = inputsOf(r.driver, n) // a checkpoint may have outlived a Dataset
		}
		return inputs
	}, func(n *Node) { nodes = append(nodes, n) })
	slices.Reverse(nodes) // nearest first
	return nodes[1:]
}

// IsOrigin reports whether a [Resolver.Lineage] goes no further back than the node.
func (n *Node) IsOrigin() bool {
	return len(n.Inputs) == 0 && n.source == 0 || n.Recalls() && n.Resolved() != nil
}

// GoesByOrder reports whether a resolved node's records, or their partitions, depend on the order of its input.
func (n *Node) GoesByOrder() bool {
	done := n.Resolved()
	return done != nil && (done.Graph.OrderSensitive || slices.ContainsFunc(done.Graph.Shuffles, func(s *scheduler.Shuffle) bool { return s.OrderSensitive }))
}

// Counts returns what the action has counted so far.
func (r *Resolver) Counts() []Count { return r.driver.Counts() }

// RestoreCounts sets the action's counters to what they were at this point of an earlier attempt.
func (r *Resolver) RestoreCounts(counts []Count) { r.driver.RestoreCounts(counts) }
