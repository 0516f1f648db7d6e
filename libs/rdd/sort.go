package rdd

import (
	"cmp"

	"github.com/wick/wick/internal/engine/operators/sorting"
)

// Descending makes a sort, or [MapSortedGroups], put the greatest first.
func Descending() Option { return Option(sorting.DescendingOption.With(true)) }

// WithinPartitions makes a sort order each partition where it is, with no sample and no shuffle. The
// partitioner is kept, so a [PartitionBy] and such a sort after it take one shuffle in all.
func WithinPartitions() Option { return Option(sorting.WithinPartitionsOption.With(true)) }

// SortByKey orders pairs by key, as [cmp.Compare] does: NaNs first, and -0.0 equal to 0.0. Reading the
// partitions in order gives the whole order. Equal keys share a partition, and are in no set order.
// What does not fit in memory is sorted on disk.
//
// Unless there is to be one partition, it first runs a job that samples r, so r is computed twice: cache
// it if it is costly. Of large text files that are only mapped and filtered, the sample reads a small part.
// There may be fewer partitions than were asked for, if there are few distinct keys.
// By default there is one for about every 32 MiB, or less if memory is short, and at least one for each core.
//
// It takes [Descending], and either [Partitions] or [WithinPartitions].
func SortByKey[K cmp.Ordered, V any](r RDD[Pair[K, V]], opts ...Option) RDD[Pair[K, V]] {
	n := declare("SortByKey", opts, nodeOf(r))
	return produceFlow[Pair[K, V]](n, sorting.ByKey(n, sorting.Natural[K]))
}

// SortFunc is [SortByKey] for any order. cmp is as for slices.SortFunc, and must not change its arguments;
// it runs on the driver too. It is fastest where cmp compares fields of T, and T holds no slice, map or pointer.
func SortFunc[T any](r RDD[T], cmp func(a, b T) int, opts ...Option) RDD[T] {
	n := declare("SortFunc", opts, nodeOf(r))
	return produceFlow[T](n, sorting.ByFunc(n, sorting.CompareBy(cmp)))
}
