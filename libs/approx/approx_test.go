package approx_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/approx"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func collect[T any](t *testing.T, s *rdd.Session, build func(p *rdd.Plan) rdd.RDD[T]) ([]T, error) {
	return rdd.Define("test", func(p *rdd.Plan, _ struct{}) rdd.RDD[T] { return build(p) }).On(s, struct{}{}).Collect(t.Context())
}

func only[T any](t *testing.T, s *rdd.Session, build func(p *rdd.Plan) rdd.RDD[T]) T {
	t.Helper()
	records, err := collect(t, s, build)
	if err != nil || len(records) != 1 {
		t.Fatalf("got %v, %v", records, err)
	}
	return records[0]
}

func byKey[V any](t *testing.T, s *rdd.Session, build func(p *rdd.Plan) rdd.RDD[rdd.Pair[int16, V]]) map[int16]V {
	t.Helper()
	pairs, err := collect(t, s, build)
	values := map[int16]V{}
	for _, p := range pairs {
		values[p.Key] = p.Value
	}
	if err != nil || len(values) != len(pairs) {
		t.Fatalf("got %d pairs of %d keys, %v", len(pairs), len(values), err)
	}
	return values
}

// eachDivision runs check with the pairs in several orders and partitions, the last time with so little memory that they spill.
func eachDivision[V any](t *testing.T, pairs []rdd.Pair[int16, V], check func(s *rdd.Session, partitions rdd.Option)) {
	var spilled, peak atomic.Int64
	t.Run("divided", func(t *testing.T) {
		roomy, cramped := rddtest.Session(t), rddtest.SessionWith(t, rdd.Set("wick.executor.memory", "1m"))
		cramped.Listen(func(e rdd.Event) {
			if event := new(wire.Event); json.Unmarshal(e.JSON, event) == nil && event.Type == wire.TaskEnd {
				spilled.Add(event.Task.Metrics.SpillBytes)
				peak.Store(max(peak.Load(), event.Task.Metrics.PeakMemoryBytes))
			}
		})
		for i, s := range []*rdd.Session{roomy, roomy, cramped} {
			rand.New(rand.NewPCG(uint64(i), 0)).Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
			check(s, rdd.Partitions([]int{1, 13, 2}[i]))
		}
	})
	if spilled.Load() == 0 || peak.Load() > 400<<10 {
		t.Errorf("with little memory it spilled %d bytes and held %d", spilled.Load(), peak.Load())
	}
}

func TestDistinctCountsAreCloseAndDoNotDependOnPartitions(t *testing.T) {
	// The first keys lie on both sides of the size at which a sketch turns from a list into registers.
	exact := map[int16]int64{0: 100_000, 1: 20_000, 2: 1000}
	for k := range int16(3000) {
		if k < 12 {
			exact[3+k] = 7000 + 150*int64(k)
		} else {
			exact[3+k] = 1 + int64(k%3)
		}
	}
	var pairs []rdd.Pair[int16, string]
	for k, count := range exact {
		for i := range count + count/4 + 1 {
			pairs = append(pairs, rdd.KV(k, "user"+strconv.FormatInt(i%count, 10)))
		}
	}
	var first map[int16]int64
	eachDivision(t, pairs, func(s *rdd.Session, partitions rdd.Option) {
		got := byKey(t, s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int16, int64]] {
			return approx.CountDistinctByKey(rdd.Parallelize(p, pairs, partitions), partitions)
		})
		if first == nil {
			first = got
		}
		all := only(t, s, func(p *rdd.Plan) rdd.RDD[int64] {
			return approx.CountDistinct(rdd.Values(rdd.Parallelize(p, pairs, partitions)))
		})
		if !maps.Equal(got, first) || all != first[0] { // whose values are all that there are
			t.Errorf("the estimates have changed; in all it is %d, and was %d", all, first[0])
		}
	})
	for k, want := range exact {
		if got := first[k]; math.Abs(float64(got-want)) > 0.021*float64(want) || want <= 1000 && got != want {
			t.Errorf("key %d has %d values, estimated as %d", k, want, got)
		}
	}
}

func TestDistinctCountsHaveTheStatedError(t *testing.T) {
	const keys, each = 50, 40_000
	s := rddtest.Session(t)
	for asked, stated := range map[float64]float64{0.1: 0.092, 0.01: 0.0081} {
		squares := 0.0
		for _, got := range byKey(t, s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int16, int64]] {
			return approx.CountDistinctByKey(rdd.KeyBy(rdd.Range(p, 0, keys*each), func(i int64) int16 { return int16(i / each) }), approx.RelativeError(asked))
		}) {
			squares += math.Pow(float64(got)/each-1, 2)
		}
		if seen := math.Sqrt(squares / keys); seen > 1.25*stated || seen < stated/2 {
			t.Errorf("asked for %v, the standard error is %.4f", asked, seen)
		}
	}
	finest := only(t, s, func(p *rdd.Plan) rdd.RDD[int64] {
		return approx.CountDistinct(rdd.Range(p, 0, 1_000_000), approx.RelativeError(0.0021))
	})
	if math.Abs(float64(finest)/1_000_000-1) > 3*0.0021 {
		t.Errorf("with the least error, a million were counted as %d", finest)
	}
}

func TestDistinctValuesAreComparedAsKeysAre(t *testing.T) {
	s, now := rddtest.Session(t), time.Now()
	if got := only(t, s, func(p *rdd.Plan) rdd.RDD[int64] {
		return approx.CountDistinct(rdd.Parallelize(p, []time.Time{now, now.UTC(), now.In(time.FixedZone("east", 3600)), now.Add(1)}))
	}); got != 2 {
		t.Errorf("two instants were counted as %d", got)
	}
	if got := only(t, s, func(p *rdd.Plan) rdd.RDD[int64] { return approx.CountDistinct(rdd.Empty[string](p)) }); got != 0 {
		t.Errorf("nothing was counted as %d", got)
	}
}

func TestQuantilesAreWithinTheirBoundAndDoNotDependOnPartitions(t *testing.T) {
	percents := []int{0, 1, 7, 25, 50, 90, 99, 100}
	var qs []float64
	for _, percent := range percents {
		qs = append(qs, float64(percent)/100)
	}
	random := rand.New(rand.NewPCG(1, 2))
	values := map[int16][]float64{0: {math.Inf(-1), math.Inf(-1), -math.MaxFloat64, 0, 1e-300, math.MaxFloat64, math.Inf(1), math.Inf(1)}}
	for i := range 30_000 {
		values[1] = append(values[1], math.Exp(3*random.NormFloat64()))
		values[2] = append(values[2], math.Round(5*random.NormFloat64()))
		values[3] = append(values[3], 42)
		k := int16(5 + i%3000)
		values[k] = append(values[k], 100*random.NormFloat64())
	}
	for i := range 100 {
		values[4] = append(values[4], float64(i))
	}
	var pairs []rdd.Pair[int16, float64]
	for k, all := range values {
		for _, x := range all {
			pairs = append(pairs, rdd.KV(k, x))
		}
		slices.Sort(all)
	}
	for bound, asked := range map[float64]rdd.Option{0.01: {}, 0.001: approx.RelativeError(0.001)} {
		var first map[int16][]float64
		eachDivision(t, pairs, func(s *rdd.Session, partitions rdd.Option) {
			got := byKey(t, s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int16, []float64]] {
				return approx.QuantilesByKey(rdd.Parallelize(p, pairs, partitions), qs, partitions, asked)
			})
			if first == nil {
				first = got
			}
			overall := only(t, s, func(p *rdd.Plan) rdd.RDD[[]float64] {
				return approx.Quantiles(rdd.Lookup(rdd.Parallelize(p, pairs, partitions), 1), qs, asked)
			})
			if !maps.EqualFunc(got, first, slices.Equal) || !slices.Equal(overall, first[1]) {
				t.Errorf("the estimates have changed; those of key 1 are %v, and were %v", overall, first[1])
			}
		})
		for k, all := range values {
			for i, percent := range percents {
				got, want := first[k][i], all[max((percent*len(all)+99)/100-1, 0)]
				if near := percent%100 != 0 && k != 3 && math.Abs(got/want-1) <= bound*(1+1e-9); got != want && !near {
					t.Fatalf("percentile %d of key %d is %v, estimated as %v", percent, k, want, got)
				}
			}
		}
	}
}

func TestQuantilesOfNothingOrOfANaNAreNaN(t *testing.T) {
	for _, numbers := range [][]float64{nil, {1, math.NaN(), 3}} {
		got := only(t, rddtest.Session(t), func(p *rdd.Plan) rdd.RDD[[]float64] {
			return approx.Quantiles(rdd.Parallelize(p, numbers), []float64{0, 0.5})
		})
		if fmt.Sprint(got) != "[NaN NaN]" {
			t.Errorf("%v gave %v", numbers, got)
		}
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	s := rddtest.Session(t)
	want := func(err error, text string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), text) || !strings.Contains(err.Error(), "approx_test.go:") {
			t.Errorf("the error does not say where, and %q: %v", text, err)
		}
	}
	quantiles := func(opt rdd.Option, qs ...float64) error {
		_, err := collect(t, s, func(p *rdd.Plan) rdd.RDD[[]float64] { return approx.Quantiles(rdd.Empty[float64](p), qs, opt) })
		return err
	}
	want(quantiles(rdd.Option{}), "Quantiles: no quantile")
	want(quantiles(rdd.Option{}, 99), "the quantile 99")
	want(quantiles(rdd.Option{}, math.NaN()), "the quantile NaN")
	want(quantiles(approx.RelativeError(0), 0.5), "from 0.001 to 0.1")
	want(quantiles(rdd.Partitions(2), 0.5), "Partitions")
	_, err := collect(t, s, func(p *rdd.Plan) rdd.RDD[int64] { return approx.CountDistinct(rdd.Empty[*string](p)) })
	want(err, "pointer")
}
