package rdd

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/unkeyed"
)

// WithReplacement lets a sample pick a record more than once. The repeats share memory, so do not
// change them.
func WithReplacement() Option { return Option(unkeyed.WithReplacementOption.With(true)) }

// Sample yields each record with a chance of fraction, from 0 to 1, so its size is approximate. The same
// seed and the same partitions of input give the same sample. It keeps order and the partitioner.
//
// It takes [WithReplacement]. fraction is then how often a record is picked on average, and may exceed 1.
func Sample[T any](r RDD[T], fraction float64, seed uint64, opts ...Option) RDD[T] {
	n := declare("Sample", opts, nodeOf(r))
	return produceFlow[T](n, unkeyed.Sample(n, fraction, seed))
}

// SampleByKey is [Sample] with a fraction for each key.
func SampleByKey[K, V any](r RDD[Pair[K, V]], fraction func(K) float64, seed uint64, opts ...Option) RDD[Pair[K, V]] {
	n := declare("SampleByKey", opts, nodeOf(r))
	return produceFlow[Pair[K, V]](n, unkeyed.SampleByKey(n, func(key unsafe.Pointer) float64 { return fraction(*(*K)(key)) }, seed))
}

// RandomSplit deals r's records at random into one RDD for each weight, in proportion to it. No weight
// may be negative, and one must be positive. The parts keep order and the partitioner.
//
// Each part computes r, and holds a partition in memory or on disk while it deals. Every record is in exactly
// one part, even of another pipeline with the same weights and seed, so long as each partition of r has the
// same records each time. Their order does not matter, so your functions may range over maps.
func RandomSplit[T any](r RDD[T], weights []float64, seed uint64) []RDD[T] {
	parts := make([]RDD[T], len(weights))
	for i, n := range unkeyed.RandomSplit(nodeOf(r), weights, seed) {
		parts[i] = RDD[T](graph.Of[T](n))
	}
	return parts
}

// TakeSample yields exactly n of r's records, or all if there are fewer, in random order and in one
// partition. It reads r once, and a task holds up to 2n records.
//
// It takes [WithReplacement], with which it yields n unless r is empty.
func TakeSample[T any](r RDD[T], n int, seed uint64, opts ...Option) RDD[T] {
	first := declare("TakeSample", opts, nodeOf(r))
	replace, _ := unkeyed.WithReplacementOption.Of(first)
	// The records that draw the least lots are a fair sample, in random order.
	type lot = Pair[uint64, T]
	node, total := summarizeLeast(first, func(t *graph.Task, partition int, emit func(lot)) {
		random := unkeyed.RandomFor(first.Op, seed, partition)
		eachInOrder(r, t, partition, func(v T) { emit(lot{random.Uint64(), v}) })
	}, n, func(a, b lot) int { return cmp.Compare(a.Key, b.Key) })
	node.Detail = fmt.Sprint("seed ", seed)
	unkeyed.GoByOrder(node, node.Resolve)

	keep := copier[T](node)
	return produce(node, func(t *graph.Task, _ int, emit func(T)) {
		total(t, 0, func(l least[lot]) {
			if !replace || l.Of == 0 {
				for _, drawn := range l.Records {
					t.Check()
					emit(drawn.Value)
				}
				return
			}
			// A draw from all the records is either one that has been drawn already, or a fair new one.
			random, distinct := unkeyed.RandomFor(first.Op, seed, -1), int64(0)
			for range n {
				t.Check()
				i := min(random.Int64N(l.Of), distinct)
				distinct = max(distinct, i+1)
				emit(keep(l.Records[i].Value))
			}
		})
	})
}
