package rdd_test

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// tick is a value of a time series. Its ties fall to Price and then to Venue.
type tick struct {
	At    time.Time
	Price int64
	Venue string
}

type tickPair = rdd.Pair[int64, tick]

func tickTime(v tick) time.Time { return v.At }

func tickByTime(a, b tick) int { return a.At.Compare(b.At) }

func tickByAll(a, b tick) int {
	return cmp.Or(tickByTime(a, b), cmp.Compare(a.Price, b.Price), strings.Compare(a.Venue, b.Venue))
}

// randomTicks gives the key 0 half of the rows. Times tie, and some differ only in their nanoseconds.
func randomTicks(seed uint64, rows, keys int) (ticks []tickPair) {
	random := rand.New(rand.NewPCG(seed, 1))
	for i := range rows {
		at := time.Unix(int64(random.IntN(rows/8+1)-rows/16), random.Int64N(2)).UTC()
		ticks = append(ticks, rdd.KV(int64(i%2*random.IntN(keys)), tick{at, random.Int64N(5) - 2, strings.Repeat("v", random.IntN(12))}))
	}
	return ticks
}

// seriesCase is a way to bring a series to an operator.
type seriesCase struct {
	name       string
	session    *rdd.Session
	log        *eventLog
	rows       int
	partitions rdd.Option
	cramped    bool
}

// eachSeriesCase has groups that are sorted as they are, by a radix sort, and on disk.
func eachSeriesCase(t *testing.T, check func(t *testing.T, c seriesCase)) {
	for _, c := range []seriesCase{
		{name: "empty"},
		{name: "small", rows: 300},
		{name: "in memory", rows: 20_000, partitions: rdd.Partitions(3)},
		{name: "on disk", rows: 20_000, partitions: rdd.Partitions(1), cramped: true},
		{name: "on disk in 7", rows: 12_000, partitions: rdd.Partitions(7), cramped: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.cramped {
				c.session = crampedSession(t)
			} else {
				c.session = rddtest.Session(t)
			}
			c.log = recordEvents(t, c.session)
			check(t, c)
		})
	}
}

func (c seriesCase) ticks(seed uint64) []tickPair { return randomTicks(seed, c.rows, c.rows/5) }

// wantSpilled checks that what did not fit went to disk, and that tasks stayed near their budget.
func (c seriesCase) wantSpilled(t *testing.T) {
	t.Helper()
	if m := taskTotals(c.log); c.cramped != (m.SpillBytes > 0) || c.cramped && m.PeakMemoryBytes > 400<<10 {
		t.Errorf("it spilled %d bytes and held %d", m.SpillBytes, m.PeakMemoryBytes)
	}
}

// wantSeries compares records whatever their order. It is wantRecords without the cost of printing times.
func wantSeries(t *testing.T, c seriesCase, want []string, build func(p *rdd.Plan) rdd.RDD[string]) {
	t.Helper()
	got := mustCollect(t, datasetOf(c.session, build))
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want))-1 && got[i] == want[i] {
			i++
		}
		t.Fatalf("got %d records and want %d; they part at\n%q\n%q", len(got), len(want), got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
	}
}

func (v tick) String() string {
	return fmt.Sprint(v.At.Unix(), v.At.Nanosecond(), v.Price, len(v.Venue))
}

func TestSortedGroupsAgreeWithAPlainLoop(t *testing.T) {
	number := func(k int64, values iter.Seq[tick], emit func(string)) error {
		i := 0
		for v := range values {
			if i++; i == 1 {
				for first := range values { // a part of them, and inside another reading
					emit(fmt.Sprint(k, " starts with ", first))
					break
				}
			}
			emit(fmt.Sprint(k, i, v))
		}
		return nil
	}
	eachSeriesCase(t, func(t *testing.T, c seriesCase) {
		ticks := c.ticks(1)
		for _, direction := range []rdd.Option{{}, rdd.Descending()} {
			var want []string
			for k, values := range grouped(ticks) {
				if slices.SortFunc(values, tickByAll); direction != (rdd.Option{}) {
					slices.Reverse(values)
				}
				_ = number(k, slices.Values(values), func(line string) { want = append(want, line) })
			}
			wantSeries(t, c, want, func(p *rdd.Plan) rdd.RDD[string] {
				return rdd.MapSortedGroups(rdd.Parallelize(p, ticks), tickByTime, number, c.partitions, direction)
			})
			c.wantSpilled(t)
		}
	})
}

func TestTopByKeyAndDistinctByAgreeWithPlainLoops(t *testing.T) {
	byContent := func(a, b tick) int { // in which nanoseconds count last
		return cmp.Or(cmp.Compare(a.At.Unix(), b.At.Unix()), cmp.Compare(a.Price, b.Price), strings.Compare(a.Venue, b.Venue), tickByTime(a, b))
	}
	eachSeriesCase(t, func(t *testing.T, c seriesCase) {
		ticks := randomTicks(2, c.rows, c.rows*2) // so many keys that their accumulators spill
		groups := grouped(ticks)
		var least []string
		for k, values := range groups {
			slices.SortFunc(values, func(a, b tick) int { return tickByAll(b, a) })
			least = append(least, fmt.Sprint(rdd.KV(k, slices.MinFunc(values, byContent))))
		}
		wantSeries(t, c, least, func(p *rdd.Plan) rdd.RDD[string] {
			one := rdd.DistinctBy(rdd.Parallelize(p, ticks), func(v tickPair) int64 { return v.Key }, c.partitions)
			return rdd.Map(one, func(v tickPair) string { return fmt.Sprint(v) })
		})
		for _, n := range []int{0, 1, 2, 37} {
			var want []string
			for k, values := range groups {
				want = append(want, fmt.Sprint(rdd.KV(k, values[:min(n, len(values))])))
			}
			wantSeries(t, c, want, func(p *rdd.Plan) rdd.RDD[string] {
				top := rdd.TopByKey(rdd.Parallelize(p, ticks), n, tickByTime, c.partitions)
				return rdd.Map(top, func(v rdd.Pair[int64, []tick]) string { return fmt.Sprint(v) })
			})
		}
		if c.partitions == rdd.Partitions(1) {
			c.wantSpilled(t)
		}
	})
}

func TestTopByKeyAndDistinctByCombineBeforeTheShuffle(t *testing.T) {
	s := rddtest.Session(t)
	log := recordEvents(t, s)
	ticks := randomTicks(3, 3000, 10)
	wantCount(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, []tick]] {
		return rdd.TopByKey(rdd.Parallelize(p, ticks, rdd.Partitions(3)), 2, tickByTime)
	}), 10)
	if m := taskTotals(log); m.ShuffleWriteRecords != 30 || m.ShuffleWriteBytes > 30*100 {
		t.Errorf("TopByKey shuffled %d records of %d bytes", m.ShuffleWriteRecords, m.ShuffleWriteBytes)
	}
	wantCount(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[tickPair] {
		return rdd.DistinctBy(rdd.Parallelize(p, ticks, rdd.Partitions(3)), func(v tickPair) int64 { return v.Key })
	}), 10)
	wantEqual(t, taskTotals(log).ShuffleWriteRecords, 30)
}

// The values differ only within a map, and all tie.
func TestTiesFallTheSameWayWhateverTheOrderPartitionsAndRetries(t *testing.T) {
	type labels = map[string]int
	type pair = rdd.Pair[int64, labels]
	var pairs []pair
	for i := range 3000 {
		pairs = append(pairs, rdd.KV(int64(i%2*(i%5)), labels{"a": i % 7, "b": i, "c": i % 3}))
	}
	tie, sameTime := func(_, _ labels) int { return 0 }, func(labels) time.Time { return time.Time{} }
	run := func(s *rdd.Session, partitions int, failOnce bool) []string {
		rand.New(rand.NewPCG(uint64(partitions), 0)).Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
		return slices.Sorted(slices.Values(mustCollect(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[string] {
			in, opt := rdd.Parallelize(p, pairs, rdd.Partitions(partitions)), rdd.Partitions(partitions)
			all := rdd.Union(
				rdd.MapSortedGroups(in, tie, func(k int64, values iter.Seq[labels], emit func(string)) error {
					emit(fmt.Sprint(k, slices.Collect(values)))
					return nil
				}, opt),
				rdd.Map(rdd.TopByKey(in, 3, tie, opt), func(v rdd.Pair[int64, []labels]) string { return fmt.Sprint(v) }),
				rdd.Map(rdd.DistinctBy(in, func(v pair) int64 { return v.Key }, opt), func(v pair) string { return fmt.Sprint(v) }),
				rdd.AsOfJoin(in, in, sameTime, sameTime, func(k int64, _ labels, r rdd.Optional[labels]) string { return fmt.Sprint(k, r) }, opt))
			return rdd.MapPartitions(all, func(task *rdd.Task, lines iter.Seq[string], emit func(string)) error {
				for line := range lines {
					if emit(line); failOnce && task.Attempt() == 0 {
						return errors.New("once")
					}
				}
				return nil
			})
		}))))
	}
	want := run(rddtest.Session(t), 1, false)
	wantEqual(t, len(want), 3*5+len(pairs))
	wantEqual(t, run(crampedSession(t), 2, false), want)
	wantEqual(t, run(rddtest.SessionWith(t, rdd.Set("wick.master", "local[2,2]")), 5, true), want)
}

func TestSortedGroupsCanBePulledAndLeftEarly(t *testing.T) {
	ticks := randomTicks(4, 20_000, 1)
	d := datasetOf(crampedSession(t), func(p *rdd.Plan) rdd.RDD[int64] {
		return rdd.MapSortedGroups(rdd.Parallelize(p, ticks), tickByTime, func(_ int64, values iter.Seq[tick], emit func(int64)) error {
			next, stop := iter.Pull(values)
			defer stop()
			next()
			for v := range values {
				if lead, ok := next(); ok {
					emit(int64(tickByAll(v, lead)))
				}
			}
			return nil
		})
	})
	if all := mustCollect(t, d); len(all) != len(ticks)-1 || slices.Max(all) > 0 {
		t.Errorf("%d values had one after them, and the greatest comparison was %d", len(all), slices.Max(all))
	}
	if some, err := d.Take(t.Context(), 3); len(some) != 3 || err != nil {
		t.Errorf("took %v, %v", some, err)
	}
}

func TestOrderedOperatorsFailures(t *testing.T) {
	ticks := randomTicks(5, 20, 4)
	failure := func(compare func(a, b tick) int, f func(int64, iter.Seq[tick], func(string)) error) error {
		return failureOf(t, func(p *rdd.Plan) rdd.RDD[string] {
			return rdd.MapSortedGroups(rdd.Parallelize(p, ticks), compare, f, rdd.Partitions(1))
		})
	}
	var first iter.Seq[tick]
	wantMention(t, failure(tickByTime, func(_ int64, values iter.Seq[tick], _ func(string)) error {
		if first == nil {
			first = values
		}
		for range first {
		}
		return nil
	}), "MapSortedGroups", "after its call had returned")
	wantMention(t, failure(func(_, _ tick) int { panic("no order") }, func(_ int64, values iter.Seq[tick], _ func(string)) error {
		defer func() { _ = recover() }()
		for range values {
		}
		return nil
	}), "MapSortedGroups", "recovered a panic")
	wantMention(t, failureOf(t, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, []tick]] {
		return rdd.TopByKey(rdd.Parallelize(p, ticks), -1, tickByTime)
	}), "TopByKey", "-1 values")
	wantMention(t, failureOf(t, func(p *rdd.Plan) rdd.RDD[func()] {
		return rdd.DistinctBy(rdd.Empty[func()](p), func(func()) int64 { return 0 })
	}), "DistinctBy", "cannot be sent")
}

func BenchmarkOrdered(b *testing.B) {
	for _, keys := range []int64{keyedBenchKeys, 10_000, 500, 4} {
		ticks := func(p *rdd.Plan) rdd.RDD[tickPair] {
			return countUp(p, keyedBenchRows, func(i int64) (int64, tick) {
				return scatteredKey(i) % keys, tick{time.UnixMilli(int64(uint64(i) * 0xd6e8feb86659fd93 >> 36)).UTC(), i, "venue"}
			})
		}
		name := fmt.Sprint("/", keyedBenchRows/keys, " a key")
		benchmarkKeyed(b, "sorted groups"+name, func(p *rdd.Plan) rdd.RDD[int64] {
			return rdd.MapSortedGroups(ticks(p), tickByTime, func(_ int64, values iter.Seq[tick], emit func(int64)) error {
				for v := range values {
					emit(v.Price)
				}
				return nil
			})
		})
		benchmarkKeyed(b, "sorted slices"+name, func(p *rdd.Plan) rdd.RDD[int64] {
			return rdd.FlatMap(rdd.Values(rdd.GroupByKey(ticks(p))), func(values []tick, emit func(int64)) {
				slices.SortFunc(values, tickByTime)
				for _, v := range values {
					emit(v.Price)
				}
			})
		})
		benchmarkKeyed(b, "top"+name, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, []tick]] { return rdd.TopByKey(ticks(p), 3, tickByTime) })
		benchmarkKeyed(b, "as of"+name, func(p *rdd.Plan) rdd.RDD[string] {
			side := func(odd int64) rdd.RDD[tickPair] {
				return rdd.Filter(ticks(p), func(v tickPair) bool { return v.Value.Price%2 == odd })
			}
			return rdd.AsOfJoin(side(0), side(1), tickTime, tickTime, func(_ int64, _ tick, r rdd.Optional[tick]) string { return r.Value.Venue })
		})
	}
}
