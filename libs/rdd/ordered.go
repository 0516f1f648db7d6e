package rdd

import (
	"iter"

	"github.com/wick/wick/internal/engine/operators/keyed"
	"github.com/wick/wick/internal/engine/operators/sorting"
)

// MapSortedGroups is [MapGroups] with each key's values in the order of cmp, which is as for [SortFunc]. It serves where
// SQL has window functions: for sessions, running totals, ranks, and the value before or after.
//
// Values that cmp ties come in an order that depends on their contents alone, and not on their order in the input. So it
// is the same for any partitions, memory or retries.
//
// A group that is larger than memory is sorted on disk. Each reading of values sorts them again. It takes [Descending]
// as well as the options of [PartitionBy].
func MapSortedGroups[K comparable, V, U any](r RDD[Pair[K, V]], cmp func(a, b V) int, f func(key K, values iter.Seq[V], emit func(U)) error, opts ...Option) RDD[U] {
	n := declare("MapSortedGroups", opts, nodeOf(r))
	return mapGroups(n, sorting.Groups(n, sorting.CompareBy(cmp)), f)
}

// TopByKey yields each key with its n greatest values by cmp, greatest first, or with all if it has fewer. For the
// least, reverse cmp. Ties are broken as in [MapSortedGroups], so the same values are kept in every run.
//
// It combines as [ReduceByKey] does, and takes the same options. Only n values of a key need fit in memory.
func TopByKey[K comparable, V any](r RDD[Pair[K, V]], n int, cmp func(a, b V) int, opts ...Option) RDD[Pair[K, []V]] {
	node := declare("TopByKey", opts, nodeOf(r))
	return produceFlow[Pair[K, []V]](node, sorting.TopByKey(node, n, cmp))
}

// DistinctBy yields one record for each key that f gives, in no set order. Which one depends on the records' contents
// alone, so it is the same in every run, but need not be the first. To choose it, use [TopByKey] with an n of 1.
//
// It combines as [ReduceByKey] does, and takes the same options.
func DistinctBy[K comparable, T any](r RDD[T], f func(T) K, opts ...Option) RDD[T] {
	n := declare("DistinctBy", opts, nodeOf(KeyBy(r, f)))
	return Values(produceFlow[Pair[K, T]](n, keyed.CombinePairs(n, keyed.ReducerOf(sorting.Least[T](n)))))
}
