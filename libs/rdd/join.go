package rdd

import "github.com/wick/wick/internal/engine/operators/keyed"

// Joined holds what the two sides of a join have for one key.
type Joined[L, R any] struct {
	Left  L
	Right R
}

// Optional is a side of an outer join. If that side lacks the key, Present is false and Value is zero.
type Optional[T any] struct {
	Value   T
	Present bool
}

// Join yields every pairing of a left and a right value that have the same key, in no set order. Results
// may share a value, so its slices, maps and pointers are read-only.
//
// It finds out which side is smaller. If that fits in memory, each executor holds it and the other side is not
// shuffled. Otherwise it shuffles both, spreads frequent keys over tasks, and spills what does not fit; no key has
// too many values for it. Sides that are already partitioned alike are not shuffled. See [PartitionBy] for its
// options and for what may be a key.
func Join[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[L, R]]] {
	n := declare("Join", opts, nodeOf(l), nodeOf(r))
	return produceFlow[Pair[K, Joined[L, R]]](n, keyed.Join(n, keyed.Keep{Matches: true}))
}

// LeftJoin is [Join] that also yields the left values whose key the right side lacks.
func LeftJoin[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[L, Optional[R]]]] {
	n := declare("LeftJoin", opts, nodeOf(l), nodeOf(r))
	return produceFlow[Pair[K, Joined[L, Optional[R]]]](n, keyed.Join(n, keyed.Keep{Matches: true, LoneLeft: true}))
}

// RightJoin is [Join] that also yields the right values whose key the left side lacks.
func RightJoin[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[Optional[L], R]]] {
	n := declare("RightJoin", opts, nodeOf(l), nodeOf(r))
	return produceFlow[Pair[K, Joined[Optional[L], R]]](n, keyed.Join(n, keyed.Keep{Matches: true, LoneRight: true}))
}

// FullJoin is [Join] that also yields the values of either side whose key the other lacks.
func FullJoin[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[Optional[L], Optional[R]]]] {
	n := declare("FullJoin", opts, nodeOf(l), nodeOf(r))
	return produceFlow[Pair[K, Joined[Optional[L], Optional[R]]]](n, keyed.Join(n, keyed.Keep{Matches: true, LoneLeft: true, LoneRight: true}))
}

// BroadcastJoin is [Join] that never shuffles, whatever the sizes. The first action gathers small, and each
// executor holds all of it. The result has the partitions, the order and the partitioner of large.
//
// If small needs more than two thirds of a task's memory, the action fails and says so.
func BroadcastJoin[K comparable, L, R any](large RDD[Pair[K, L]], small RDD[Pair[K, R]]) RDD[Pair[K, Joined[L, R]]] {
	n := declare("BroadcastJoin", nil, nodeOf(large), nodeOf(small))
	return produceFlow[Pair[K, Joined[L, R]]](n, keyed.BroadcastJoin(n, keyed.Keep{Matches: true}))
}

// BroadcastLeftJoin is [BroadcastJoin] that also yields the values of large whose key small lacks.
func BroadcastLeftJoin[K comparable, L, R any](large RDD[Pair[K, L]], small RDD[Pair[K, R]]) RDD[Pair[K, Joined[L, Optional[R]]]] {
	n := declare("BroadcastLeftJoin", nil, nodeOf(large), nodeOf(small))
	return produceFlow[Pair[K, Joined[L, Optional[R]]]](n, keyed.BroadcastJoin(n, keyed.Keep{Matches: true, LoneLeft: true}))
}
