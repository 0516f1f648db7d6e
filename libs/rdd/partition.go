package rdd

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
)

// Partitioner declares a rule that puts each key in one of that many partitions, numbered from 0, and
// returns it as an option for [PartitionBy] and the other keyed operators. f must depend on the key
// alone; a partition out of range fails the job.
//
// Wick cannot compare functions, so each call declares a different partitioner. Declare it once and
// give it to every operator that should share it: then they need no shuffle between them.
func Partitioner[K comparable](p *Plan, partitions int, f func(K) int) Option {
	n := graph.Declare(p.raw(), "Partitioner", nil)
	return Option(keyed.DeclarePartitioner(n, partitions, reflect.TypeFor[K](), func(key unsafe.Pointer) int { return f(*(*K)(key)) }))
}

// PartitionBy moves each pair to its key's partition, so that keyed operators after it need no shuffle.
//
// Like every keyed operator it takes [Partitions], which places keys by their hash, or a [Partitioner].
// With neither, it keeps an input's partitioner if there is one, and otherwise hashes into as many
// partitions as the cores and the size of the input call for. An input that is already placed as wanted
// is not shuffled.
//
// Keys are compared by value, and may hold no pointer, channel or interface. 0.0 and -0.0 are one key,
// and so are all NaNs. A time.Time is its instant: a Partitioner sees it in UTC, and the operators that
// combine, group or join yield it in UTC.
func PartitionBy[K comparable, V any](r RDD[Pair[K, V]], opts ...Option) RDD[Pair[K, V]] {
	n := declare("PartitionBy", opts, nodeOf(r))
	return produceFlow[Pair[K, V]](n, keyed.Move(n))
}

// Lookup yields the values of one key. If r is partitioned by hash, by a [Partitioner] or by [SortByKey], it
// reads only the key's partition, in one task. Otherwise it reads them all.
func Lookup[K comparable, V any](r RDD[Pair[K, V]], key K) RDD[V] {
	n := declare("Lookup", nil, nodeOf(r))
	n.Holds([]K{key})
	return produceFlow[V](n, keyed.Lookup(n, unsafe.Pointer(&key)))
}
