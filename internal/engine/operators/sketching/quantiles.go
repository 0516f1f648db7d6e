package sketching

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/wick/wick/internal/engine/graph"
)

const leastQuantileError = 0.001

// spread is a DDSketch: it counts numbers in buckets whose widths are in proportion to them. The library's own has its
// stores behind interfaces, which cannot travel, and refuses infinities.
type spread struct {
	Negative, Positive *store.BufferedPaginatedStore // nil until they are needed
	Count              int64
	Min, Max           float64 // NaN after a NaN
}

// scale gives the buckets of magnitudes. Infinity has one of its own, past all others.
type scale struct {
	*mapping.LogarithmicMapping
	infinite int
}

func (m scale) count(in **store.BufferedPaginatedStore, magnitude float64) {
	if *in == nil {
		*in = store.NewBufferedPaginatedStore()
	}
	if math.IsInf(magnitude, 1) {
		(*in).Add(m.infinite)
	} else {
		(*in).Add(m.Index(magnitude))
	}
}

// at returns the magnitude that has rank others below it.
func (m scale) at(in *store.BufferedPaginatedStore, rank float64) float64 {
	if bucket := in.KeyAtRank(rank); bucket != m.infinite {
		return min(m.Value(bucket), math.MaxFloat64)
	}
	return math.Inf(1)
}

func (m scale) add(s *spread, x float64) {
	if s.Count, s.Min, s.Max = s.Count+1, min(s.Min, x), max(s.Max, x); x > m.MinIndexableValue() {
		m.count(&s.Positive, x)
	} else if x < -m.MinIndexableValue() {
		m.count(&s.Negative, -x)
	}
}

func (s *spread) merge(from *spread) {
	s.Count, s.Min, s.Max = s.Count+from.Count, min(s.Min, from.Min), max(s.Max, from.Max)
	s.Negative, s.Positive = merged(s.Negative, from.Negative), merged(s.Positive, from.Positive)
}

func merged(into, from *store.BufferedPaginatedStore) *store.BufferedPaginatedStore {
	if into == nil {
		return from
	}
	if from != nil {
		into.MergeWith(from)
	}
	return into
}

func total(in *store.BufferedPaginatedStore) float64 {
	if in == nil {
		return 0
	}
	return in.TotalCount()
}

// quantile estimates the least number that has that part of all at or below it.
func (m scale) quantile(s *spread, q float64) (x float64) {
	const slack = 1e-15 // or 0.07 of 100 would be rounded up to 8
	count := float64(s.Count)
	rank, negatives, unpositive := math.Ceil(q*count*(1-slack))-1, total(s.Negative), count-total(s.Positive)
	switch {
	case s.Count == 0 || math.IsNaN(s.Min):
		return math.NaN()
	case rank <= 0:
		return s.Min
	case rank >= count-1:
		return s.Max
	case rank < negatives:
		x = -m.at(s.Negative, negatives-1-rank)
	case rank >= unpositive:
		x = m.at(s.Positive, rank-unpositive)
	}
	return min(max(x, s.Min), s.Max)
}

func quantiles(n *graph.Node, qs []float64) kind[spread, float64, []float64] {
	if len(qs) == 0 {
		n.Refuse(errors.New("no quantile was asked for; give some, such as 0.5 for the median"))
	}
	for _, q := range qs {
		if within := 0 <= q && q <= 1; !within {
			n.Refuse(fmt.Errorf("the quantile %v was asked for; give one from 0 to 1, such as 0.99 for the 99th percentile", q))
		}
	}
	qs, n.Detail = slices.Clone(qs), fmt.Sprint(qs)
	buckets, _ := mapping.NewLogarithmicMapping(errorOf(n, leastQuantileError)) // which is in range
	m := scale{buckets, buckets.Index(math.MaxFloat64) + 1}
	return kind[spread, float64, []float64]{
		empty: func() *spread { return &spread{Min: math.Inf(1), Max: math.Inf(-1)} },
		add:   m.add,
		merge: (*spread).merge,
		estimate: func(s *spread) []float64 {
			estimates := make([]float64, len(qs))
			for i, q := range qs {
				estimates[i] = m.quantile(s, q)
			}
			return estimates
		},
	}
}

// Quantiles estimates those quantiles of first's input, whose records are float64. It returns the node that yields them.
func Quantiles(first *graph.Node, qs []float64) *graph.Node {
	return quantiles(first, qs).overall(first, graph.Restore[float64](first.Inputs[0].Each))
}

// QuantilesByKey has n yield each key of its input with those quantiles of its values.
func QuantilesByKey(n *graph.Node, qs []float64, record reflect.Type) *graph.Node {
	return quantiles(n, qs).byKey(n, record)
}
