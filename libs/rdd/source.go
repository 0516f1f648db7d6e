package rdd

import (
	"cmp"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/unkeyed"
)

// Range yields the integers from start up to, and not including, end.
//
// It takes [Partitions].
func Range(p *Plan, start, end int64, opts ...Option) RDD[int64] {
	n := graph.Declare(p.raw(), "Range", rawOptions(opts))
	var length uint64
	if end > start {
		length = uint64(end) - uint64(start)
	}
	n.Detail = fmt.Sprint(start, " to ", end)
	resolveSlices(n, length, 8)
	return produceFlow[int64](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		out := new(int64)
		from, to := unkeyed.EvenSlice(length, t.Layout(n).Partitions, partition)
		for i := from; i < to; i++ {
			t.Check()
			*out = start + int64(i)
			emit(unsafe.Pointer(out))
		}
	})
}

// Parallelize yields the items, cut into even runs. They normally come from the pipeline's arguments,
// and are read-only.
//
// It takes [Partitions].
func Parallelize[T any](p *Plan, items []T, opts ...Option) RDD[T] {
	n := graph.Declare(p.raw(), "Parallelize", rawOptions(opts))
	n.Detail = fmt.Sprint(len(items), " items")
	n.Holds(items)
	resolveSlices(n, uint64(len(items)), uint64(reflect.TypeFor[T]().Size()))
	return produce(n, func(t *graph.Task, partition int, emit func(T)) {
		from, to := unkeyed.EvenSlice(uint64(len(items)), t.Layout(n).Partitions, partition)
		for _, item := range items[from:to] {
			t.Check()
			emit(item)
		}
	})
}

// Empty has no records and no partitions.
func Empty[T any](p *Plan) RDD[T] {
	n := graph.Declare(p.raw(), "Empty", nil)
	n.Resolve = func(*graph.Resolver) (graph.Layout, error) { return graph.Layout{}, nil }
	return produce(n, func(*graph.Task, int, func(T)) {})
}

// resolveSlices makes n a source of length records of the given size.
func resolveSlices(n *graph.Node, length, recordBytes uint64) {
	asked := n.Partitions()
	n.Peeks = true
	// Only an estimate, and capped so that sums of estimates do not overflow.
	bytes := int64(min(float64(length)*float64(recordBytes), 1<<50))
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		return graph.Layout{Partitions: cmp.Or(asked, r.App.Parallelism), Bytes: bytes}, nil
	}
}
