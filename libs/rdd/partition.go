package rdd

import (
	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/keyed"
)

// Partitioner declares a rule that puts each key in one of that many partitions, numbered from 0, and
// returns it as an option for [PartitionBy] and the other keyed operators. f must depend on the key
// alone; a partition out of range fails the job.
//
// Wick cannot compare functions, so each call declares a different partitioner. Declare it once and
// give it to every operator that should share it: then they need no shuffle between them.
func Partitioner[K comparable](p *Plan, partitions int, f func(K) int) Option {
	return Option(keyed.DeclarePartitioner(engine.Declare(p.raw(), "Partitioner", nil), partitions, f))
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
	x := byKey[K](r.declare("PartitionBy", opts))
	return producePairs(x.Node(), keyed.Move(x, pairsOf(r)))
}

// Lookup yields the values of one key. If r is partitioned by hash or by a [Partitioner], it reads only
// the key's partition, in one task. Otherwise it reads them all.
func Lookup[K comparable, V any](r RDD[Pair[K, V]], key K) RDD[V] {
	n := r.declare("Lookup", nil)
	found := keyed.Lookup(n, pairsOf(r), key)
	return produce(n, func(t *engine.Task, partition int, emit func(V)) {
		found(t, partition, func(_ K, v V) { emit(v) })
	})
}

// byKey is the exchange of an operator from pairs to pairs with the same keys.
func byKey[K comparable](n *engine.Node) *keyed.Exchange[K] {
	return keyed.NewExchange[K](n, keyed.Shape{PairsIn: true, PairsOut: true})
}

func pairsOf[K comparable, V any](r RDD[Pair[K, V]]) keyed.Source[K, V] {
	return func(t *engine.Task, partition int, yield func(K, V)) {
		r.raw().Each(t, partition, func(p Pair[K, V]) { yield(p.Key, p.Value) })
	}
}

// asKeys makes each record a key, with that value.
func asKeys[T comparable, V any](r RDD[T], value V) keyed.Source[T, V] {
	return func(t *engine.Task, partition int, yield func(T, V)) {
		r.raw().Each(t, partition, func(record T) { yield(record, value) })
	}
}

func producePairs[K comparable, V any](n *engine.Node, source keyed.Source[K, V]) RDD[Pair[K, V]] {
	return produce(n, func(t *engine.Task, partition int, emit func(Pair[K, V])) {
		source(t, partition, func(k K, v V) { emit(Pair[K, V]{k, v}) })
	})
}

// keysOf gives each pair that value in place of its own.
func keysOf[K comparable, V, W any](r RDD[Pair[K, V]], value W) keyed.Source[K, W] {
	return func(t *engine.Task, partition int, yield func(K, W)) {
		r.raw().Each(t, partition, func(p Pair[K, V]) { yield(p.Key, value) })
	}
}
