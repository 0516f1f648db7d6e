package rdd_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// Values for many accumulators that hold pointers wait in bins on both sides of the shuffle: to the end if
// there is room, and otherwise until they go to the table, which may spill. Strings outlive their bins.
func TestValuesThatWaitInBinsAreAllCombined(t *testing.T) {
	const keys, each = 200_000, 3
	textOf := func(i int64) string {
		if i%100_000 == 99_999 {
			return strings.Repeat("x", 40<<10) // larger than a bin's chunk
		}
		return strconv.FormatInt(i, 10)
	}
	scatter := func(i int64) int64 { return i/5*4%keys + i%5%4 } // some repeat at once, so combining is not futile
	longer := func(a, b string) string {
		if len(a) > len(b) || len(a) == len(b) && a > b {
			return a
		}
		return b
	}
	type tally = rdd.Pair[int64, string]
	merge := func(a, b tally) tally { return tally{Key: a.Key + b.Key, Value: longer(a.Value, b.Value)} }
	want := map[int64]tally{}
	for i := range int64(keys * each) {
		want[scatter(i)] = merge(want[scatter(i)], tally{Key: 1, Value: textOf(i)})
	}
	for _, memory := range []string{"1g", "160m", "32m"} {
		s := rddtest.SessionWith(t, rdd.Set("wick.executor.memory", memory))
		got := mustCollect(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, tally]] {
			one := rdd.Partitions(1)
			return rdd.ReduceByKey(countUp(p, keys*each, func(i int64) (int64, tally) { return scatter(i), tally{Key: 1, Value: textOf(i)} }, one), merge, one)
		}))
		wantEqual(t, len(got), len(want))
		for _, p := range got {
			if p.Value != want[p.Key] {
				t.Fatalf("with %s, the key %d has %.40v, not %.40v", memory, p.Key, p.Value, want[p.Key])
			}
		}
	}
}
