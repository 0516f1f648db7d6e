package rdd_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/libs/rdd"
)

// Small integer keys are combined in an array that grows, and all others in a table, some keys in both.
func TestSmallIntegerKeysCountAsAnyOthers(t *testing.T) {
	roomyAndTight(t, func(t *testing.T, s *rdd.Session, _ bool) {
		countsAgree[int64](t, s)
		countsAgree[int32](t, s)
	})
}

func countsAgree[K int32 | int64](t *testing.T, s *rdd.Session) {
	random := rand.New(rand.NewPCG(1, 2))
	keys, want := []K{0, 63, 64, 1023, 1024, -1, math.MinInt32, math.MaxInt32}, map[K]int64{}
	for range 100_000 {
		keys = append(keys, K(random.IntN(1<<random.IntN(24))-5))
	}
	for _, k := range keys {
		want[k]++
	}
	counts := mustCollect(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, int64]] { return rdd.CountByValue(rdd.Parallelize(p, keys)) }))
	wantEqual(t, len(counts), len(want))
	for _, c := range counts {
		if c.Value != want[c.Key] {
			t.Fatalf("the key %d was counted %d times, not %d", c.Key, c.Value, want[c.Key])
		}
	}
}
