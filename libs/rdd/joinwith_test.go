package rdd_test

import (
	"fmt"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func showJoined[L, R any](k int64, l L, r R) string { return fmt.Sprint(k, " ", l, " ", r) }

func TestJoinsPassTheKeyAndBothSidesToTheirFunction(t *testing.T) {
	type side = rdd.RDD[rdd.Pair[int64, string]]
	c := seriesCase{session: rddtest.Session(t)}
	check := func(join func(l, r side) rdd.RDD[string], want ...string) {
		t.Helper()
		wantSeries(t, c, want, func(p *rdd.Plan) rdd.RDD[string] {
			return join(rdd.Parallelize(p, []rdd.Pair[int64, string]{{1, "a"}, {2, "b"}}), rdd.Parallelize(p, []rdd.Pair[int64, string]{{2, "x"}, {2, "y"}, {3, "z"}}))
		})
	}
	check(func(l, r side) rdd.RDD[string] { return rdd.JoinWith(l, r, showJoined) }, "2 b x", "2 b y")
	check(func(l, r side) rdd.RDD[string] { return rdd.LeftJoinWith(l, r, showJoined) }, "1 a { false}", "2 b {x true}", "2 b {y true}")
	check(func(l, r side) rdd.RDD[string] { return rdd.RightJoinWith(l, r, showJoined) }, "2 {b true} x", "2 {b true} y", "3 { false} z")
	check(func(l, r side) rdd.RDD[string] { return rdd.FullJoinWith(l, r, showJoined) },
		"1 {a true} { false}", "2 {b true} {x true}", "2 {b true} {y true}", "3 { false} {z true}")
}

func TestAJoinsFunctionMayChangeKeysUnlessItPromisesNotTo(t *testing.T) {
	s := rddtest.Session(t)
	log := recordEvents(t, s)
	regrouped := func(keys int64, promise rdd.Option) rdd.Dataset[rdd.Pair[int64, int64]] {
		return datasetOf(s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, int64]] {
			side := rdd.PartitionBy(countUp(p, 100, func(i int64) (int64, int64) { return i, i }), rdd.Partitions(4))
			return rdd.ReduceByKey(rdd.JoinWith(side, side, func(k, l, r int64) rdd.Pair[int64, int64] { return rdd.KV(k%keys, l+r) }, promise), addInt64)
		})
	}
	wantCount(t, regrouped(100, rdd.KeepsKeys()), 100)
	wantEqual(t, taskTotals(log).ShuffleWriteRecords, 100)
	wantCount(t, regrouped(3, rdd.Option{}), 3)
	wantMention(t, regrouped(3, rdd.KeepsKeys()).Run(t.Context()), "remove KeepsKeys")
}

// Either side may be the small one, and both have a key with half of their rows.
func TestSemiJoinAgreesWithAPlainLoop(t *testing.T) {
	eachSeriesCase(t, func(t *testing.T, c seriesCase) {
		for _, rows := range [][2]int{{c.rows, c.rows / 100}, {c.rows / 100, c.rows}, {c.rows, 3 * c.rows}} {
			left, right := randomTicks(6, rows[0], c.rows), randomTicks(7, rows[1], c.rows)
			var want []string
			rights := grouped(right)
			for _, v := range left {
				if rights[v.Key] != nil {
					want = append(want, fmt.Sprint(v))
				}
			}
			wantSeries(t, c, want, func(p *rdd.Plan) rdd.RDD[string] {
				semi := rdd.SemiJoin(rdd.Parallelize(p, left, rdd.Partitions(3)), rdd.Parallelize(p, right, rdd.Partitions(4)), c.partitions)
				return rdd.Map(semi, func(v tickPair) string { return fmt.Sprint(v) })
			})
		}
		c.wantSpilled(t)
	})
}

// asOf looks for one left value's match among right values that are in order.
func asOf(l tick, rights []tick, forward bool, tolerance time.Duration) (match rdd.Optional[tick]) {
	lastAt := func(at time.Time) int {
		return sort.Search(len(rights), func(i int) bool { return rights[i].At.After(at) }) - 1
	}
	i := lastAt(l.At)
	if forward && (i < 0 || rights[i].At.Before(l.At)) {
		if i+1 == len(rights) {
			return match
		}
		i = lastAt(rights[i+1].At)
	}
	if i < 0 || l.At.Sub(rights[i].At).Abs() > tolerance {
		return match
	}
	return rdd.Optional[tick]{Value: rights[i], Present: true}
}

func TestAsOfJoinAgreesWithAPlainLoop(t *testing.T) {
	const forever = 1000 * time.Hour
	east := time.FixedZone("east", 3600)
	eachSeriesCase(t, func(t *testing.T, c seriesCase) {
		left, right := c.ticks(8), c.ticks(9)
		rights := grouped(right)
		for _, values := range rights {
			slices.SortFunc(values, tickByAll)
		}
		for i, way := range []struct {
			forward   bool
			tolerance time.Duration
			opts      []rdd.Option
		}{
			{false, forever, nil},
			{false, 0, []rdd.Option{rdd.Tolerance(0)}},
			{true, 100 * time.Second, []rdd.Option{rdd.Forward(), rdd.Tolerance(100 * time.Second)}},
		} {
			var want []string
			for _, l := range left {
				want = append(want, showJoined(l.Key, l.Value, asOf(l.Value, rights[l.Key], way.forward, way.tolerance)))
			}
			wantSeries(t, c, want, func(p *rdd.Plan) rdd.RDD[string] {
				l, r := rdd.Parallelize(p, left), rdd.Parallelize(p, right)
				if i == 1 {
					l = rdd.PartitionBy(l, c.partitions)
				}
				return rdd.AsOfJoin(l, r, tickTime, func(v tick) time.Time { return v.At.In(east) }, showJoined, append(way.opts, c.partitions)...)
			})
			c.wantSpilled(t)
		}
	})
}

func TestAsOfJoinRefusesANegativeTolerance(t *testing.T) {
	wantMention(t, failureOf(t, func(p *rdd.Plan) rdd.RDD[string] {
		return rdd.AsOfJoin(rdd.Empty[tickPair](p), rdd.Empty[tickPair](p), tickTime, tickTime, showJoined, rdd.Tolerance(-time.Second))
	}), "AsOfJoin", "Tolerance is -1s", "Forward")
}
