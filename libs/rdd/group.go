package rdd

import (
	"iter"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
)

// GroupByKey yields each key with all its values. Neither keys nor values come in a set order.
//
// It spills to disk when memory is short, but one key's values must fit. [MapGroups] has no such limit,
// and [ReduceByKey] shuffles far less. See [PartitionBy] for its options and for what may be a key.
func GroupByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...Option) RDD[Pair[K, []V]] {
	n := declare("GroupByKey", opts, nodeOf(r))
	return produceFlow[Pair[K, []V]](n, keyed.Group(n))
}

// MapGroups calls f once for each key, with its values in no set order, and yields what f emits. An error
// fails the task. A group that is larger than memory is streamed from disk.
//
// values can be read in part, or several times. Use it and emit only during the call, on its goroutine;
// they unwind as in [MapPartitions]. See [PartitionBy] for the options and for what may be a key.
func MapGroups[K comparable, V, U any](r RDD[Pair[K, V]], f func(key K, values iter.Seq[V], emit func(U)) error, opts ...Option) RDD[U] {
	n := declare("MapGroups", opts, nodeOf(r))
	return mapGroups(n, keyed.StreamGroups(n), f)
}

//go:noinline
func mapGroups[K, V, U any](n *graph.Node, groups keyed.Groups, f func(K, iter.Seq[V], func(U)) error) RDD[U] {
	return produceFlow[U](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		guard := &graph.Guard{Task: t, Node: n}
		guarded := graph.GuardEmit[U](guard, emit)
		groups(t, partition, func(key unsafe.Pointer, values iter.Seq[unsafe.Pointer]) {
			guard.Returned(f(*(*K)(key), seqOf[V](values), guarded))
		})
	})
}

// CoGroup yields each key that either side has, with its values on each side. A side that lacks the key
// has none. In all else it is like [GroupByKey].
func CoGroup[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[[]L, []R]]] {
	n := declare("CoGroup", opts, nodeOf(l), nodeOf(r))
	return produceFlow[Pair[K, Joined[[]L, []R]]](n, keyed.CoGroup(n))
}
