package rdd

import (
	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/keyed"
)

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

func optional[T any](v *T) Optional[T] {
	if v == nil {
		return Optional[T]{}
	}
	return Optional[T]{*v, true}
}

// Join yields every pairing of a left and a right value that have the same key, in no set order. Results
// may share a value, so its slices, maps and pointers are read-only.
//
// It holds the smaller side in memory and spills both if that does not fit; no key has too many values
// for it. Sides that are already partitioned alike are not shuffled. See [PartitionBy] for its options
// and for what may be a key, and [BroadcastJoin] for when one side is small.
func Join[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[L, R]]] {
	return produceInner(shuffleJoin("Join", keyed.Keep{Matches: true}, l, r, opts))
}

// LeftJoin is [Join] that also yields the left values whose key the right side lacks.
func LeftJoin[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[L, Optional[R]]]] {
	return produceLeft(shuffleJoin("LeftJoin", keyed.Keep{Matches: true, LoneLeft: true}, l, r, opts))
}

// RightJoin is [Join] that also yields the right values whose key the left side lacks.
func RightJoin[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[Optional[L], R]]] {
	n, joined := shuffleJoin("RightJoin", keyed.Keep{Matches: true, LoneRight: true}, l, r, opts)
	return produce(n, func(t *engine.Task, partition int, emit func(Pair[K, Joined[Optional[L], R]])) {
		joined(t, partition, func(k K, l *L, r *R) { emit(KV(k, Joined[Optional[L], R]{optional(l), *r})) })
	})
}

// FullJoin is [Join] that also yields the values of either side whose key the other lacks.
func FullJoin[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, Joined[Optional[L], Optional[R]]]] {
	n, joined := shuffleJoin("FullJoin", keyed.Keep{Matches: true, LoneLeft: true, LoneRight: true}, l, r, opts)
	return produce(n, func(t *engine.Task, partition int, emit func(Pair[K, Joined[Optional[L], Optional[R]]])) {
		joined(t, partition, func(k K, l *L, r *R) { emit(KV(k, Joined[Optional[L], Optional[R]]{optional(l), optional(r)})) })
	})
}

// BroadcastJoin is [Join] with no shuffle. The first action gathers small, and each executor holds all
// of it. The result has the partitions, the order and the partitioner of large.
//
// If small needs more than two thirds of a task's memory, the action fails and says so.
func BroadcastJoin[K comparable, L, R any](large RDD[Pair[K, L]], small RDD[Pair[K, R]]) RDD[Pair[K, Joined[L, R]]] {
	n := large.declare("BroadcastJoin", nil, small.raw().Node())
	return produceInner(n, keyed.BroadcastJoin(n, false, pairsOf(large), pairsOf(small)))
}

// BroadcastLeftJoin is [BroadcastJoin] that also yields the values of large whose key small lacks.
func BroadcastLeftJoin[K comparable, L, R any](large RDD[Pair[K, L]], small RDD[Pair[K, R]]) RDD[Pair[K, Joined[L, Optional[R]]]] {
	n := large.declare("BroadcastLeftJoin", nil, small.raw().Node())
	return produceLeft(n, keyed.BroadcastJoin(n, true, pairsOf(large), pairsOf(small)))
}

func shuffleJoin[K comparable, L, R any](op string, keep keyed.Keep, l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts []Option) (*engine.Node, keyed.Joined[K, L, R]) {
	n := l.declare(op, opts, r.raw().Node())
	return n, keyed.Join(byKey[K](n), keep, pairsOf(l), pairsOf(r))
}

func produceInner[K comparable, L, R any](n *engine.Node, joined keyed.Joined[K, L, R]) RDD[Pair[K, Joined[L, R]]] {
	return produce(n, func(t *engine.Task, partition int, emit func(Pair[K, Joined[L, R]])) {
		joined(t, partition, func(k K, l *L, r *R) { emit(KV(k, Joined[L, R]{*l, *r})) })
	})
}

func produceLeft[K comparable, L, R any](n *engine.Node, joined keyed.Joined[K, L, R]) RDD[Pair[K, Joined[L, Optional[R]]]] {
	return produce(n, func(t *engine.Task, partition int, emit func(Pair[K, Joined[L, Optional[R]]])) {
		joined(t, partition, func(k K, l *L, r *R) { emit(KV(k, Joined[L, Optional[R]]{*l, optional(r)})) })
	})
}
