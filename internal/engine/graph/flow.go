package graph

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
)

// Flow pushes the records of one partition by address, so that code which moves or stores records need not know
// their type. Go compiles a generic body again for each type, in the user's package and after every edit. So only
// what calls a user's function is generic, and [Erase] and [Restore] join that to the rest. The operators
// that most records pass through work on addresses themselves, which saves a call and a copy on each side.
//
// The variable at an address is valid only during the call, and the receiver must not change it. What the variable
// points to is as for any emitted record.
type Flow func(t *Task, partition int, emit func(record unsafe.Pointer))

// Erase hides the type of compute's records.
//
//go:noinline
func Erase[T any](compute func(t *Task, partition int, emit func(T))) Flow {
	return func(t *Task, partition int, emit func(unsafe.Pointer)) {
		record := new(T)
		compute(t, partition, func(v T) {
			*record = v
			emit(unsafe.Pointer(record))
		})
	}
}

// Restore reverses [Erase]. Each of the flow's records must be a T, or start with one.
//
//go:noinline
func Restore[T any](flow Flow) func(t *Task, partition int, emit func(T)) {
	return func(t *Task, partition int, emit func(T)) {
		flow(t, partition, func(record unsafe.Pointer) { emit(*(*T)(record)) })
	}
}

// Yield is [Produce] for an operator that is not generic. It returns n.
func (n *Node) Yield(record reflect.Type, flow Flow) *Node {
	if n.record, n.flow = record, flow; len(n.Inputs) == 0 && n.source == 0 {
		n.flow = tapped(flow)
	}
	return n
}

// Record returns the type of the node's records, once it has been given them.
func (n *Node) Record() reflect.Type { return n.record }

// Each is the node's [Flow].
func (n *Node) Each(t *Task, partition int, emit func(record unsafe.Pointer)) {
	n.flow(t, partition, emit)
}

// EachInOrder is Each for an operator that relies on a partition having the same order whenever it is
// computed, whatever else its task holds in memory. So is it for one that keeps the records, since any later
// job may rely on their order.
func (n *Node) EachInOrder(t *Task, partition int, emit func(record unsafe.Pointer)) {
	t.Memory.Steady(func() { n.flow(t, partition, emit) })
}

// Count computes a partition, and returns the number of its records.
func (n *Node) Count(t *Task, partition int) (records int64) {
	n.flow(t, partition, func(unsafe.Pointer) { records++ })
	return records
}

// Codec returns the codec for values that the node stores or moves. If they cannot travel, it refuses the node
// and returns nil.
func (n *Node) Codec(t reflect.Type) *codec.Type {
	c, err := codec.Of(t)
	if err != nil {
		n.Refuse(err)
	}
	return c
}

// Decoding returns a function that emits the records of a chunk.
func Decoding(t *Task, c *codec.Type, emit func(record unsafe.Pointer)) func(chunk []byte) {
	record := c.New()
	return func(chunk []byte) {
		for len(chunk) > 0 {
			t.Check()
			chunk = c.Decode(chunk, record)
			emit(record)
		}
	}
}
