package graph

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/scheduler"
)

// Layout is what the driver has resolved about a node. It never changes.
type Layout struct {
	Partitions  int
	Partitioner Partitioner
	// Bytes estimates the size of all the records, from the size of the files that they came from.
	Bytes int64
	// Shuffles has, for each input, the shuffle that brings it, or 0. [Resolver.Shuffle] fills it in.
	Shuffles []scheduler.ShuffleID
	// Store names the files of a cached node's blocks. [Resolver.Cache] fills it in.
	Store scheduler.ShuffleID
	// Data is the operator's own: splits, bounds, committed parts. See [Encode] and [Data].
	Data []byte
}

// Consecutive lists the partitions from from up to, and not including, to.
func Consecutive(from, to int) []int {
	numbers := make([]int, to-from)
	for i := range numbers {
		numbers[i] = from + i
	}
	return numbers
}

// Partitioner says how the keys of a node's pairs are placed. Two nodes with equal partitioners and
// equal numbers of partitions have each key in the same partition. The zero value promises nothing.
type Partitioner struct {
	Kind PartitionerKind
	// Owner is the node that holds a range partitioner's bounds, or a custom one's function.
	Owner NodeID
	// Key names the type of the keys that a hash or custom partitioner placed. Equal numbers of two
	// types hash apart, so the partitioner says nothing about keys of another type.
	Key string
}

// PartitionerKind is the rule that a [Partitioner] follows.
type PartitionerKind uint8

// The kinds of partitioner.
const (
	Unpartitioned PartitionerKind = iota
	ByHash
	ByRange
	ByFunc
	// Scattered places nothing. It marks the pairs of a join that would have been ByHash, had it not adapted.
	Scattered
)

// Encode is for Resolve and routines, whose own types are known to travel.
func Encode[D any](d D) []byte {
	return codec.MustOf(reflect.TypeFor[D]()).Append(nil, unsafe.Pointer(&d))
}

// Decode reverses [Encode]. Strings may point into data.
func Decode[D any](data []byte) (d D) {
	codec.MustOf(reflect.TypeFor[D]()).DecodeOnly(data, unsafe.Pointer(&d))
	return d
}

// Data returns the node's Layout.Data, decoded once for the whole worker. It is read-only.
func Data[D any](t *Task, n *Node) D { return Derive(t, n, Decode[D]) }

// Derive returns something built from the node's Layout.Data once for the whole worker, such as the
// table of a join's small side. Every slot reads it at once, so it must hold no user closure. A node
// derives one thing only.
func Derive[D any](t *Task, n *Node, build func(data []byte) D) D {
	layout := t.Layout(n)
	return t.Worker.Once(n.ID, func() any { return build(layout.Data) }).(D)
}
