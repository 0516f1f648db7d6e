package sorting

import (
	"iter"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
)

// Groups is [keyed.StreamGroups] with each key's values in order, and ties [ByContent]. They are sorted each time
// that they are read.
func Groups(n *graph.Node, compare Compare) keyed.Groups {
	groups, value := keyed.StreamGroups(n), n.Inputs[0].Record().Field(1).Type
	descending, _ := DescendingOption.Of(n)
	values := n.Codec(value)
	o := customOrder(value, values, thenByContent(value, values, compare), descending)
	return func(t *graph.Task, partition int, yield func(unsafe.Pointer, iter.Seq[unsafe.Pointer])) {
		guard := &graph.Guard{Task: t, Node: n}
		first, busy := newGroupSorter(t, o), false
		defer first.close()
		groups(t, partition, func(key unsafe.Pointer, unsorted iter.Seq[unsafe.Pointer]) {
			yield(key, func(yield func(unsafe.Pointer) bool) {
				s := first
				if busy { // this reading is inside another
					s = newGroupSorter(t, o)
					defer s.close()
				} else {
					busy = true
					defer func() { busy = false }()
					defer s.reset()
				}
				guard.Enter()
				unsorted(s.add)
				s.drain(func(v unsafe.Pointer) bool {
					guard.Leave()
					more := yield(v)
					guard.Enter()
					return more
				})
				guard.Leave()
			})
			guard.Check()
		})
	}
}
