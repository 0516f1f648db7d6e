package graph

import (
	"slices"

	"github.com/wick/wick/internal/engine/scheduler"
)

// Estimate is what the driver can tell of a node's records before they are computed. It decides only what is measured
// first, and which plans are safe.
type Estimate struct {
	// Share is the part of Layout.Bytes that is likely to be left, after filters.
	Share float64
	// Expanded says that there may be far more than Layout.Bytes.
	Expanded bool
	// Unsettled says that computing the node again may give other records.
	Unsettled bool

	// The rest is about what a task computes in order to yield a partition.

	// Escapes says that it computes a node that [Node.Escapes], or that has a cap, as one that calls a service does.
	Escapes bool
	// Cached says that it reads a cache or a checkpoint.
	Cached bool
	// Asked says that the user chose the placement.
	Asked bool
	// Peeks says that the node is a chain of PerRecord nodes from a source that [Node.Peeks].
	Peeks bool
	// Tables is the memory that the tables of joins take meanwhile.
	Tables int64
	// Inherited says that an earlier action planned one of those joins.
	Inherited bool

	unordered bool
}

// thinnedShare is a guess at what a filter leaves.
const thinnedShare = 0.25

// Estimate returns that of an input.
func (r *Resolver) Estimate(input int) Estimate {
	e := r.inputs[input].estimate
	e.Inherited = e.Inherited || e.Tables > 0 && !r.outlook.fresh[input]
	return e
}

// Revise lets the node correct the estimate that follows from those of its inputs.
func (r *Resolver) Revise(revise func(*Estimate)) { r.revise = revise }

func (r *Resolver) estimate(layout *Layout) Estimate {
	n, g := r.node, r.graph
	e := Estimate{Share: 1, Expanded: n.Expands, Escapes: n.Escapes || n.maxTasks > 0, Peeks: n.Peeks, unordered: len(g.Shuffles) > 0}
	var bytes, likely float64
	for i, input := range r.inputs {
		in := r.Estimate(i)
		bytes, likely = bytes+float64(input.Layout.Bytes), likely+float64(input.Layout.Bytes)*in.Share
		e.Expanded, e.Asked = e.Expanded || in.Expanded, e.Asked || in.Asked && input.Layout.Partitioner == layout.Partitioner
		narrow := slices.ContainsFunc(g.Narrow, func(dep scheduler.Narrow) bool { return dep.Parent == input.Graph })
		if !narrow && r.shuffles[i] == 0 {
			continue
		}
		byOrder := g.OrderSensitive || slices.ContainsFunc(g.Shuffles, func(s *scheduler.Shuffle) bool { return s.OrderSensitive })
		e.unordered, e.Unsettled = e.unordered || in.unordered, e.Unsettled || in.Unsettled || in.unordered && byOrder
		if narrow {
			e.Escapes, e.Cached, e.Inherited = e.Escapes || in.Escapes && !g.Cached, e.Cached || in.Cached, e.Inherited || in.Inherited
			e.Tables, e.Peeks = e.Tables+in.Tables, in.Peeks && n.PerRecord && !n.Escapes
		}
	}
	if e.Cached = e.Cached || g.Cached || n.Ephemeral; bytes > 0 {
		e.Share = likely / bytes
	}
	if n.Thins {
		e.Share *= thinnedShare
	}
	if r.revise != nil {
		r.revise(&e)
	}
	return e
}
