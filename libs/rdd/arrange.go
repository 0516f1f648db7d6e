package rdd

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/unkeyed"
)

// Union yields the records of all its inputs, of which there must be one or more, and keeps duplicates.
// Its partitions are theirs, in order. But if they share a partitioner it is kept, and each partition
// holds the same partition of every input.
func Union[T any](rs ...RDD[T]) RDD[T] {
	if len(rs) == 0 {
		panic("Union was given no RDD; give it at least one, which may be Empty")
	}
	inputs := make([]*graph.Node, len(rs))
	for i, r := range rs {
		inputs[i] = nodeOf(r)
	}
	return RDD[T](graph.Of[T](unkeyed.Union(inputs)))
}

// Coalesce merges neighbouring partitions, in order, so that there are at most n. It does not shuffle, so
// the operators before it run in that few tasks as well; [Repartition] keeps them as they were.
func Coalesce[T any](r RDD[T], n int) RDD[T] {
	return RDD[T](graph.Of[T](unkeyed.Coalesce(nodeOf(r), n)))
}

// Repartition shuffles the records into exactly n partitions of about equal size, dealing them in turn.
func Repartition[T any](r RDD[T], n int) RDD[T] {
	return RDD[T](graph.Of[T](unkeyed.Repartition(nodeOf(r), n)))
}

// Glom yields each partition as one slice, which must fit in memory. An empty partition gives nil.
func Glom[T any](r RDD[T]) RDD[[]T] {
	n := declare("Glom", nil, nodeOf(r))
	unkeyed.GoByOrder(n, graph.DropPartitioner)
	n.Needs = graph.Needing(graph.Exact | graph.Together)
	keep := copier[T](n)
	return produce(n, func(t *graph.Task, partition int, emit func([]T)) {
		var all []T
		eachInOrder(r, t, partition, func(v T) { all = append(all, keep(v)) })
		emit(all)
	})
}

// eachInOrder is [graph.Node.EachInOrder] for typed records.
func eachInOrder[T any](r RDD[T], t *graph.Task, partition int, emit func(T)) {
	t.Memory.Steady(func() { each(r, t, partition, emit) })
}

// copier returns a function that makes a value safe to keep or to change, whatever its giver does next.
//
//go:noinline
func copier[T any](n *graph.Node) func(T) T {
	c := n.Codec(reflect.TypeFor[T]())
	if c == nil || c.Immutable() {
		return func(v T) T { return v }
	}
	var (
		scratch T
		buf     []byte
	)
	return func(v T) T {
		scratch = v
		c.Clone(unsafe.Pointer(&scratch), unsafe.Pointer(&scratch), &buf)
		v, scratch = scratch, *new(T)
		return v
	}
}
