package graph

import (
	"slices"
	"sync"

	"github.com/wick/wick/internal/engine/scheduler"
)

// Need is what the operators after a node need of its partitions. It bounds how far the node may adapt its plan to the
// sizes that it finds. An action works it out for each node before it resolves any.
//
// A node without [Node.Needs] passes on what is needed of itself, less the [Placement] if it has no Resolve. Unless it is
// PerRecord it adds Together, since it may rely on that.
type Need uint8

// The needs.
const (
	// Reused says that a keyed operator will spare itself a shuffle if the keys are placed.
	Reused Need = 1 << iota
	// Kept says that this shuffle would cost more than the node's own: it is of all the node's records.
	Kept
	// Matched says that the placement must be that of another node, so its number of partitions must be as planned.
	Matched
	// Returned says that the placement is that of a Dataset, on which a later one may build.
	Returned
	// Together says that the user's code sees whole partitions, and may count on finding all of a key in one.
	Together
	// Numbered says that the number of partitions decides a number that the user asked for.
	Numbered
	// Repeated says that the records are computed more than once.
	Repeated
	// Exact says that the answer depends on each record's partition and position, so nothing before it may adapt.
	Exact

	// Placement has the needs that end where the partitioner is dropped.
	Placement = Reused | Kept | Matched | Returned
)

// Needing returns the [Node.Needs] of a node whose own partitions do not follow those of its inputs.
func Needing(need Need) func(int, Need) Need {
	return func(_ int, own Need) Need { return need | own&Exact }
}

// RecordNeeds is the [Node.Needs] of a node that handles each record by itself, and drops the partitioner.
func RecordNeeds(_ int, own Need) Need { return own &^ Placement }

func (n *Node) needs(input int, own Need) Need {
	if n.Needs != nil {
		return n.Needs(input, own)
	}
	if n.Resolve == nil {
		own &^= Placement
	}
	if !n.PerRecord {
		own |= Together
	}
	return own
}

// outlook is an unresolved node's place in one action.
type outlook struct {
	inputs []*Node
	fresh  []bool // for each input: this action is to resolve it
	need   Need
	read   bool  // by a node that has passed on its need
	write  *Node // the nearest after it, if there is one
	// escapes says that the job which needs it is one that [Job.Escapes].
	escapes bool
	// measures and effects say that to resolve the node and its ancestors may be to run map stages, and to act on the world.
	measures, effects bool

	once sync.Once
}

type outlooks map[*Node]*outlook

func outlooksOf(d Driver, root *Node) outlooks {
	all := outlooks{}
	var order []*Node
	scheduler.PostOrder([]*Node{root}, func(n *Node) []*Node {
		if n.Resolved() != nil {
			return nil
		}
		inputs, _ := inputsOf(d, n) // resolving it reports the error
		all[n] = &outlook{inputs: inputs, measures: n.Measures, effects: n.Escapes || n.cutsLineage()}
		return inputs
	}, func(n *Node) {
		if o := all[n]; o != nil {
			for _, in := range o.inputs {
				input := all.of(in)
				o.measures, o.effects = o.measures || input.measures, o.effects || input.effects
				o.fresh = append(o.fresh, all[in] != nil)
			}
			order = append(order, n)
		}
	})

	last := all.of(root)
	last.need, last.escapes = Returned, d.Escapes()
	for _, n := range slices.Backward(order) {
		o := all[n]
		if n.Output != nil && len(o.inputs) > 0 {
			o.write, o.escapes = n, false
		}
		for i, in := range o.inputs {
			input := all.of(in)
			if input.need |= n.needs(i, o.need); input.read {
				input.need |= Repeated
			}
			input.escapes = input.escapes || o.escapes || n.Escapes
			if input.read = true; o.write != nil {
				input.write = o.write
			}
		}
	}
	return all
}

// of takes a resolved node too.
func (all outlooks) of(n *Node) *outlook {
	if o := all[n]; o != nil {
		return o
	}
	done := n.Resolved()
	return &outlook{effects: done != nil && done.Escapes}
}

// sideBySide returns the inputs that will run map stages, or none if their order matters.
func (all outlooks) sideBySide(inputs []*Node) (measuring []*Node) {
	for _, in := range inputs {
		switch o := all.of(in); {
		case o.effects:
			return nil
		case o.measures:
			measuring = append(measuring, in)
		}
	}
	return measuring
}

// Need returns what is needed of the node.
func (r *Resolver) Need() Need {
	need := r.outlook.need
	// A Dataset that reads another may be a round of a loop, whose next round joins this result with what this one did.
	if need&Returned != 0 && slices.ContainsFunc(r.node.plan.nodes, func(n *Node) bool { return n.source != 0 }) {
		need |= Matched
	}
	return need
}
