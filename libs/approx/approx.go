// Package approx estimates distinct counts and quantiles in one pass, with little memory and a small shuffle.
//
// An estimate depends only on the values. It is the same in every run, whatever their order, the partitions, the memory
// and the retries. It may change, within its error, with a release of Wick.
package approx

import (
	"reflect"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/sketching"
	"github.com/wick/wick/libs/rdd"
)

// RelativeError sets the error of an estimate, as a part of the true value. The default is 0.01. It may be up to 0.1, and
// down to 0.0021 for a count and 0.001 for a quantile. To halve it makes a count's sketch four times as large, and a
// quantile's twice.
func RelativeError(part float64) rdd.Option { return rdd.Option(sketching.ErrorOption.With(part)) }

// CountDistinct yields one record: about how many distinct records r has. They are compared as the keys of
// [rdd.PartitionBy] are.
//
// It uses HyperLogLog, whose [RelativeError] is a standard error and no bound. By default that is 0.81%, from a sketch of
// 16 KiB, and 99 estimates in 100 are within 2.1%. Counts of up to a few thousand are exact, or very nearly.
func CountDistinct[T comparable](r rdd.RDD[T], opts ...rdd.Option) rdd.RDD[int64] {
	return rddOf[int64](sketching.CountDistinct(declare("CountDistinct", opts, nodeOf(r))))
}

// CountDistinctByKey yields each key with the [CountDistinct] of its values. It combines and spills as [rdd.ReduceByKey]
// does, and takes its options too. The sketch of a key with few values is small.
func CountDistinctByKey[K, V comparable](r rdd.RDD[rdd.Pair[K, V]], opts ...rdd.Option) rdd.RDD[rdd.Pair[K, int64]] {
	const op = "CountDistinctByKey"
	hashes := sketching.HashValues(declare(op, nil, nodeOf(r)), reflect.TypeFor[rdd.Pair[K, uint64]]())
	return rddOf[rdd.Pair[K, int64]](sketching.CountDistinctByKey(declare(op, opts, hashes), reflect.TypeFor[rdd.Pair[K, int64]]()))
}

// Quantiles yields one record, with an estimate for each of qs, which are from 0 to 1. The quantile 0.99 is the least of
// r's numbers that has 99% of them at or below it.
//
// It uses DDSketch, whose [RelativeError] is a bound: by default each estimate is within 1% of that number. So it suits
// latencies and sizes, and not numbers that are close together and far from zero, such as timestamps; subtract a base from
// those. The quantiles 0 and 1 are exact. With no numbers, or a NaN among them, all are NaN.
func Quantiles(r rdd.RDD[float64], qs []float64, opts ...rdd.Option) rdd.RDD[[]float64] {
	return rddOf[[]float64](sketching.Quantiles(declare("Quantiles", opts, nodeOf(r)), qs))
}

// QuantilesByKey yields each key with the [Quantiles] of its values. It combines and spills as [rdd.ReduceByKey] does,
// and takes its options too.
func QuantilesByKey[K comparable](r rdd.RDD[rdd.Pair[K, float64]], qs []float64, opts ...rdd.Option) rdd.RDD[rdd.Pair[K, []float64]] {
	n := declare("QuantilesByKey", opts, nodeOf(r))
	return rddOf[rdd.Pair[K, []float64]](sketching.QuantilesByKey(n, qs, reflect.TypeFor[rdd.Pair[K, []float64]]()))
}

func nodeOf[T any](r rdd.RDD[T]) *graph.Node { return graph.NodeOf(graph.RDD[T](r)) }

func rddOf[T any](n *graph.Node) rdd.RDD[T] { return rdd.RDD[T](graph.Of[T](n)) }

//go:noinline
func declare(op string, opts []rdd.Option, in *graph.Node) *graph.Node {
	raw := make([]graph.Option, len(opts))
	for i, o := range opts {
		raw[i] = graph.Option(o)
	}
	return graph.Declare(in.Plan(), op, raw, in)
}
