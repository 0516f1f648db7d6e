package rdd

import (
	"time"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
	"github.com/wick/wick/internal/engine/operators/sorting"
)

// JoinWith is [Join] that yields f of the key and the two values, so that their pair's type need not be spelled.
//
// It also takes [KeepsKeys], if f returns a pair with the key that it was given. Then a keyed operator after it needs
// no shuffle.
func JoinWith[K comparable, L, R, U any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], f func(key K, left L, right R) U, opts ...Option) RDD[U] {
	n := declare("JoinWith", opts, nodeOf(l), nodeOf(r))
	return mapJoined(n, keyed.Join(n, keyed.Keep{Matches: true}), f)
}

// LeftJoinWith is [JoinWith] for a [LeftJoin].
func LeftJoinWith[K comparable, L, R, U any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], f func(key K, left L, right Optional[R]) U, opts ...Option) RDD[U] {
	n := declare("LeftJoinWith", opts, nodeOf(l), nodeOf(r))
	return mapJoined(n, keyed.Join(n, keyed.Keep{Matches: true, LoneLeft: true}), f)
}

// RightJoinWith is [JoinWith] for a [RightJoin].
func RightJoinWith[K comparable, L, R, U any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], f func(key K, left Optional[L], right R) U, opts ...Option) RDD[U] {
	n := declare("RightJoinWith", opts, nodeOf(l), nodeOf(r))
	return mapJoined(n, keyed.Join(n, keyed.Keep{Matches: true, LoneRight: true}), f)
}

// FullJoinWith is [JoinWith] for a [FullJoin].
func FullJoinWith[K comparable, L, R, U any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], f func(key K, left Optional[L], right Optional[R]) U, opts ...Option) RDD[U] {
	n := declare("FullJoinWith", opts, nodeOf(l), nodeOf(r))
	return mapJoined(n, keyed.Join(n, keyed.Keep{Matches: true, LoneLeft: true, LoneRight: true}), f)
}

// SemiJoin yields the pairs of l whose key r has, in no set order. Each comes once, however often r has its key, and
// r's values are never shuffled. [SubtractByKey] yields the rest of l. In all else it is like [Join].
func SemiJoin[K comparable, L, R any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], opts ...Option) RDD[Pair[K, L]] {
	n := declare("SemiJoin", opts, nodeOf(l), nodeOf(r))
	return produceFlow[Pair[K, L]](n, keyed.SemiJoin(n))
}

// Forward makes [AsOfJoin] take the earliest right value that is not before the left one.
func Forward() Option { return Option(sorting.ForwardOption.With(true)) }

// Tolerance makes [AsOfJoin] match only values that are at most d apart.
func Tolerance(d time.Duration) Option { return Option(sorting.ToleranceOption.With(d)) }

// AsOfJoin joins time series. It yields f of each left value, in no set order, and of the latest right value of the same
// key that is not after it: the price at the time of a trade, or the release that was live at an error. If there is none,
// right is not Present. Of right values with the same time it takes the one that [MapSortedGroups] would put last.
//
// Times are compared as instants, to the nanosecond. To leave out a right value at the very same time, have rightTime
// add a nanosecond, or subtract one with [Forward]. For a series that counts in numbers, return time.Unix(0, n).
//
// No key has too many values for it. It takes [Forward], [Tolerance] and the options of [JoinWith].
func AsOfJoin[K comparable, L, R, U any](l RDD[Pair[K, L]], r RDD[Pair[K, R]], leftTime func(L) time.Time, rightTime func(R) time.Time,
	f func(key K, left L, right Optional[R]) U, opts ...Option,
) RDD[U] {
	n := declare("AsOfJoin", opts, nodeOf(l), nodeOf(r))
	return mapJoined(n, sorting.AsOfJoin(n, sorting.ClockOf(leftTime), sorting.ClockOf(rightTime)), f)
}

// mapJoined gives a join its pairs, and adds a node that yields f of each.
//
//go:noinline
func mapJoined[K, L, R, U any](join *graph.Node, pairs graph.Flow, f func(K, L, R) U) RDD[U] {
	produceFlow[Pair[K, Joined[L, R]]](join, pairs)
	return produceFlow[U](declareMapAfter(join), func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		out := new(U)
		join.Each(t, partition, func(record unsafe.Pointer) {
			p := (*Pair[K, Joined[L, R]])(record)
			*out = f(p.Key, p.Value.Left, p.Value.Right)
			emit(unsafe.Pointer(out))
		})
	})
}

//go:noinline
func declareMapAfter(join *graph.Node) *graph.Node {
	n := declarePerRecord("Map", join)
	if keeps, _ := keepsKeysOption.Of(join); keeps {
		n.Resolve = graph.KeepPartitioner
	}
	return n
}
