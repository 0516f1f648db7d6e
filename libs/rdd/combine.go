package rdd

import (
	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/keyed"
)

// ReduceByKey yields one pair for each key, in no set order: its values merged by f, which must be
// associative and commutative. f may change its first argument and keep its second.
//
// It combines before the shuffle as well as after, and spills to disk when memory is short. See
// [PartitionBy] for its options and for what may be a key.
func ReduceByKey[K comparable, V any](r RDD[Pair[K, V]], f func(V, V) V, opts ...Option) RDD[Pair[K, V]] {
	return combineByKey(r.declare("ReduceByKey", opts), r, reducer(f))
}

// CombineByKey is [ReduceByKey] for a result of another type. create makes an accumulator of a value,
// add puts another value in it, and merge joins two accumulators of one key. Each may change its first
// argument and keep its last. A key may get any number of accumulators before they are merged.
func CombineByKey[K comparable, V, A any](r RDD[Pair[K, V]], create func(V) A, add func(A, V) A, merge func(A, A) A, opts ...Option) RDD[Pair[K, A]] {
	return combineByKey(r.declare("CombineByKey", opts), r, keyed.Aggregator[V, A]{Create: create, Add: add, Merge: merge})
}

// AggregateByKey is [CombineByKey] in which each accumulator starts as a deep copy of zero. Since a key
// may get several, merging zero into an accumulator must not change it.
func AggregateByKey[K comparable, V, A any](r RDD[Pair[K, V]], zero A, add func(A, V) A, merge func(A, A) A, opts ...Option) RDD[Pair[K, A]] {
	return aggregateByKey(r.declare("AggregateByKey", opts), r, zero, add, merge)
}

// FoldByKey is [AggregateByKey] with one function for both steps.
func FoldByKey[K comparable, V any](r RDD[Pair[K, V]], zero V, f func(V, V) V, opts ...Option) RDD[Pair[K, V]] {
	return aggregateByKey(r.declare("FoldByKey", opts), r, zero, f, f)
}

// CountByValue yields each distinct record with the number of times that it occurs, in no set order.
// Records are compared as keys are: see [PartitionBy], whose options it takes.
func CountByValue[T comparable](r RDD[T], opts ...Option) RDD[Pair[T, int64]] {
	x := keyed.NewExchange[T](r.declare("CountByValue", opts), keyed.Shape{PairsOut: true})
	return producePairs(x.Node(), keyed.Combine(x, reducer(addCounts), asKeys(r, int64(1))))
}

// CountByKey yields each key with the number of its pairs, as [ReduceByKey] would.
func CountByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...Option) RDD[Pair[K, int64]] {
	x := byKey[K](r.declare("CountByKey", opts))
	return producePairs(x.Node(), keyed.Combine(x, reducer(addCounts), keysOf(r, int64(1))))
}

func addCounts(a, b int64) int64 { return a + b }

func reducer[V any](f func(V, V) V) keyed.Aggregator[V, V] {
	return keyed.Aggregator[V, V]{Create: func(v V) V { return v }, Add: f, Merge: f}
}

func combineByKey[K comparable, V, A any](n *engine.Node, r RDD[Pair[K, V]], f keyed.Aggregator[V, A]) RDD[Pair[K, A]] {
	return producePairs(n, keyed.Combine(byKey[K](n), f, pairsOf(r)))
}

func aggregateByKey[K comparable, V, A any](n *engine.Node, r RDD[Pair[K, V]], zero A, add func(A, V) A, merge func(A, A) A) RDD[Pair[K, A]] {
	accumulators := engine.CodecOf[A](n)
	var fresh A
	var scratch []byte
	create := func(v V) A {
		if fresh = zero; !accumulators.Immutable() {
			accumulators.Detach(&fresh, &scratch)
		}
		return add(fresh, v)
	}
	return combineByKey(n, r, keyed.Aggregator[V, A]{Create: create, Add: add, Merge: merge})
}
