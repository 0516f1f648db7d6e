package rdd

import (
	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/keyed"
)

// Distinct yields each record once, in no set order. Records are compared as keys are: see
// [PartitionBy], whose options it takes.
func Distinct[T comparable](r RDD[T], opts ...Option) RDD[T] {
	n := r.declare("Distinct", opts)
	either := reducer(func(struct{}, struct{}) struct{} { return struct{}{} })
	records := keyed.Combine(keyed.NewExchange[T](n, keyed.Shape{}), either, asKeys(r, struct{}{}))
	return produce(n, func(t *engine.Task, partition int, emit func(T)) {
		records(t, partition, func(record T, _ struct{}) { emit(record) })
	})
}

// Intersection yields each record that both a and b have, once. In all else it is like [Distinct].
func Intersection[T comparable](a, b RDD[T], opts ...Option) RDD[T] {
	const inA, inB uint8 = 1, 2
	n := a.declare("Intersection", opts, b.raw().Node())
	union := reducer(func(x, y uint8) uint8 { return x | y })
	records := keyed.Combine(keyed.NewExchange[T](n, keyed.Shape{}), union, asKeys(a, inA), asKeys(b, inB))
	return produce(n, func(t *engine.Task, partition int, emit func(T)) {
		records(t, partition, func(record T, sides uint8) {
			if sides == inA|inB {
				emit(record)
			}
		})
	})
}

// Subtract yields the records of r that other lacks, as often as r has them. In all else it is like
// [Distinct].
func Subtract[T comparable](r, other RDD[T], opts ...Option) RDD[T] {
	n := r.declare("Subtract", opts, other.raw().Node())
	lone := keyed.Join(keyed.NewExchange[T](n, keyed.Shape{}), keyed.Keep{LoneLeft: true}, asKeys(r, struct{}{}), asKeys(other, struct{}{}))
	return produce(n, func(t *engine.Task, partition int, emit func(T)) {
		lone(t, partition, func(record T, _, _ *struct{}) { emit(record) })
	})
}

// SubtractByKey yields the pairs of r whose key other lacks, in no set order. See [PartitionBy] for its
// options and for what may be a key.
func SubtractByKey[K comparable, V, W any](r RDD[Pair[K, V]], other RDD[Pair[K, W]], opts ...Option) RDD[Pair[K, V]] {
	n := r.declare("SubtractByKey", opts, other.raw().Node())
	lone := keyed.Join(byKey[K](n), keyed.Keep{LoneLeft: true}, pairsOf(r), keysOf(other, struct{}{}))
	return produce(n, func(t *engine.Task, partition int, emit func(Pair[K, V])) {
		lone(t, partition, func(k K, v *V, _ *struct{}) { emit(Pair[K, V]{k, *v}) })
	})
}
