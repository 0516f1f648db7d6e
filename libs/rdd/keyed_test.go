package rdd_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// crampedSession gives each task so little memory that a few thousand keys spill.
func crampedSession(t testing.TB) *rdd.Session {
	return rddtest.SessionWith(t, rdd.Set("wick.executor.memory", "1m"))
}

// printed makes records comparable whatever their order.
func printed[T any](records []T) []string {
	lines := make([]string, len(records))
	for i, r := range records {
		lines[i] = fmt.Sprint(r)
	}
	slices.Sort(lines)
	return lines
}

func wantRecords[T any](t *testing.T, s *rdd.Session, name string, want []T, build func(p *rdd.Plan) rdd.RDD[T]) {
	t.Helper()
	if got, want := printed(mustCollect(t, datasetOf(s, build))), printed(want); !slices.Equal(got, want) {
		t.Logf("%s gave %d records, and should give %d", name, len(got), len(want))
		wantEqual(t, got, want)
	}
}

func grouped[K comparable, V any](pairs []rdd.Pair[K, V]) map[K][]V {
	groups := map[K][]V{}
	for _, p := range pairs {
		groups[p.Key] = append(groups[p.Key], p.Value)
	}
	return groups
}

func perGroup[K comparable, V, W any](groups map[K][]V, f func([]V) W) (pairs []rdd.Pair[K, W]) {
	for k, values := range groups {
		pairs = append(pairs, rdd.KV(k, f(values)))
	}
	return pairs
}

func ascending(values []int) []int { return slices.Sorted(slices.Values(values)) }

func totalOf(values []int) (total int) {
	for _, v := range values {
		total += v
	}
	return total
}

// keyedCase is two inputs, and the way in which they reach an operator.
type keyedCase[K comparable] struct {
	t       *testing.T
	session *rdd.Session
	left    []rdd.Pair[K, int]
	right   []rdd.Pair[K, string]
	slices  int
	opt     rdd.Option
	placed  [2]bool // whether each side is partitioned beforehand
}

func keyedInput[K comparable, V any](c keyedCase[K], p *rdd.Plan, side int, pairs []rdd.Pair[K, V]) rdd.RDD[rdd.Pair[K, V]] {
	r := rdd.Parallelize(p, pairs, rdd.Partitions(c.slices+side))
	if c.placed[side] {
		return rdd.PartitionBy(r, c.opt)
	}
	return r
}

func (c keyedCase[K]) l(p *rdd.Plan) rdd.RDD[rdd.Pair[K, int]] { return keyedInput(c, p, 0, c.left) }
func (c keyedCase[K]) r(p *rdd.Plan) rdd.RDD[rdd.Pair[K, string]] {
	return keyedInput(c, p, 1, c.right)
}

func (c keyedCase[K]) checkCombining() {
	t, s, groups := c.t, c.session, grouped(c.left)
	add := func(a, b int) int { return a + b }
	wantRecords(t, s, "ReduceByKey", perGroup(groups, totalOf), func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, int]] {
		return rdd.ReduceByKey(c.l(p), add, c.opt)
	})
	wantRecords(t, s, "AggregateByKey", perGroup(groups, ascending), func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, []int]] {
		lists := rdd.AggregateByKey(c.l(p), make([]int, 0, 4),
			func(a []int, v int) []int { return append(a, v) }, func(a, b []int) []int { return append(a, b...) }, c.opt)
		return rdd.MapValues(lists, ascending)
	})
	wantRecords(t, s, "ReduceByKey of strings", perGroup(grouped(c.right), slices.Max), func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, string]] {
		return rdd.ReduceByKey(c.r(p), func(a, b string) string { return max(a, b) }, c.opt)
	})
	counts := perGroup(groups, func(values []int) int64 { return int64(len(values)) })
	wantRecords(t, s, "CountByValue", counts, func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, int64]] { return rdd.CountByValue(rdd.Keys(c.l(p)), c.opt) })
}

func (c keyedCase[K]) checkGrouping() {
	t, s, lefts, rights := c.t, c.session, grouped(c.left), grouped(c.right)
	wantRecords(t, s, "GroupByKey", perGroup(lefts, ascending), func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, []int]] {
		return rdd.MapValues(rdd.GroupByKey(c.l(p), c.opt), ascending)
	})
	wantRecords(t, s, "MapGroups", perGroup(lefts, totalOf), func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, int]] {
		return rdd.MapGroups(c.l(p), func(k K, values iter.Seq[int], emit func(rdd.Pair[K, int])) error {
			for range values {
				break // a part, and then the whole
			}
			emit(rdd.KV(k, totalOf(slices.Collect(values))))
			return nil
		}, c.opt)
	})

	type both = rdd.Joined[[]int, []string]
	inOrder := func(b both) both { return both{Left: ascending(b.Left), Right: slices.Sorted(slices.Values(b.Right))} }
	var want []rdd.Pair[K, both]
	for k := range c.allKeys() {
		want = append(want, rdd.KV(k, inOrder(both{Left: lefts[k], Right: rights[k]})))
	}
	wantRecords(t, s, "CoGroup", want, func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, both]] {
		return rdd.MapValues(rdd.CoGroup(c.l(p), c.r(p), c.opt), inOrder)
	})
}

func (c keyedCase[K]) allKeys() map[K]bool {
	keys := map[K]bool{}
	for _, p := range c.left {
		keys[p.Key] = true
	}
	for _, p := range c.right {
		keys[p.Key] = true
	}
	return keys
}

func orMissing[V any](values []V) []rdd.Optional[V] {
	all := make([]rdd.Optional[V], max(len(values), 1))
	for i, v := range values {
		all[i] = rdd.Optional[V]{Value: v, Present: true}
	}
	return all
}

func joinedPair[K, L, R any](k K, l L, r R) rdd.Pair[K, rdd.Joined[L, R]] {
	return rdd.KV(k, rdd.Joined[L, R]{Left: l, Right: r})
}

func (c keyedCase[K]) checkJoins() {
	type (
		innerPair = rdd.Pair[K, rdd.Joined[int, string]]
		leftPair  = rdd.Pair[K, rdd.Joined[int, rdd.Optional[string]]]
		rightPair = rdd.Pair[K, rdd.Joined[rdd.Optional[int], string]]
		fullPair  = rdd.Pair[K, rdd.Joined[rdd.Optional[int], rdd.Optional[string]]]
	)
	var (
		inner []innerPair
		left  []leftPair
		right []rightPair
		full  []fullPair
	)
	t, s, lefts, rights := c.t, c.session, grouped(c.left), grouped(c.right)
	for k := range c.allKeys() {
		for _, l := range orMissing(lefts[k]) {
			for _, r := range orMissing(rights[k]) {
				full = append(full, joinedPair(k, l, r))
				if l.Present {
					left = append(left, joinedPair(k, l.Value, r))
				}
				if r.Present {
					right = append(right, joinedPair(k, l, r.Value))
				}
				if l.Present && r.Present {
					inner = append(inner, joinedPair(k, l.Value, r.Value))
				}
			}
		}
	}
	wantRecords(t, s, "Join", inner, func(p *rdd.Plan) rdd.RDD[innerPair] { return rdd.Join(c.l(p), c.r(p), c.opt) })
	wantRecords(t, s, "LeftJoin", left, func(p *rdd.Plan) rdd.RDD[leftPair] { return rdd.LeftJoin(c.l(p), c.r(p), c.opt) })
	wantRecords(t, s, "RightJoin", right, func(p *rdd.Plan) rdd.RDD[rightPair] { return rdd.RightJoin(c.l(p), c.r(p), c.opt) })
	wantRecords(t, s, "FullJoin", full, func(p *rdd.Plan) rdd.RDD[fullPair] { return rdd.FullJoin(c.l(p), c.r(p), c.opt) })

	roomy := rddtest.Session(t)
	wantRecords(t, roomy, "BroadcastJoin", inner, func(p *rdd.Plan) rdd.RDD[innerPair] { return rdd.BroadcastJoin(c.l(p), c.r(p)) })
	wantRecords(t, roomy, "BroadcastLeftJoin", left, func(p *rdd.Plan) rdd.RDD[leftPair] { return rdd.BroadcastLeftJoin(c.l(p), c.r(p)) })
}

func (c keyedCase[K]) checkSets() {
	t, s, rights := c.t, c.session, grouped(c.right)
	distinct := slices.Collect(maps.Keys(grouped(c.left)))
	shared := slices.DeleteFunc(slices.Clone(distinct), func(k K) bool { return rights[k] == nil })
	lone := slices.DeleteFunc(slices.Clone(c.left), func(p rdd.Pair[K, int]) bool { return rights[p.Key] != nil })
	var loneKeys []K
	for _, p := range lone {
		loneKeys = append(loneKeys, p.Key)
	}
	wantRecords(t, s, "Distinct", distinct, func(p *rdd.Plan) rdd.RDD[K] { return rdd.Distinct(rdd.Keys(c.l(p)), c.opt) })
	wantRecords(t, s, "Intersection", shared, func(p *rdd.Plan) rdd.RDD[K] { return rdd.Intersection(rdd.Keys(c.l(p)), rdd.Keys(c.r(p)), c.opt) })
	wantRecords(t, s, "Subtract", loneKeys, func(p *rdd.Plan) rdd.RDD[K] { return rdd.Subtract(rdd.Keys(c.l(p)), rdd.Keys(c.r(p)), c.opt) })
	matched := slices.DeleteFunc(slices.Clone(c.left), func(p rdd.Pair[K, int]) bool { return rights[p.Key] == nil })
	wantRecords(t, s, "SemiJoin", matched, func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, int]] { return rdd.SemiJoin(c.l(p), c.r(p), c.opt) })
	wantRecords(t, s, "SubtractByKey", lone, func(p *rdd.Plan) rdd.RDD[rdd.Pair[K, int]] { return rdd.SubtractByKey(c.l(p), c.r(p), c.opt) })
}

// checkKeyed runs every operator on rows pairs a side. One key has half of the left's.
func checkKeyed[K comparable](t *testing.T, session func(testing.TB) *rdd.Session, rows int, seed uint64, keyOf func(int) K) {
	t.Run(fmt.Sprintf("%T/%d rows/seed %d", *new(K), rows, seed), func(t *testing.T) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := keyedCase[K]{t: t, session: session(t), slices: 1 + random.IntN(3), placed: [2]bool{seed&1 != 0, seed&2 != 0}}
		if count := []int{1, 0, 2, 1, 17}[seed%5]; count > 0 {
			c.opt = rdd.Partitions(count)
		}
		for i := range rows {
			c.left = append(c.left, rdd.KV(keyOf(i%2*random.IntN(rows)), random.IntN(3)))
			c.right = append(c.right, rdd.KV(keyOf(random.IntN(rows)), strings.Repeat("v", random.IntN(3))))
		}
		c.checkCombining()
		c.checkGrouping()
		c.checkJoins()
		c.checkSets()
	})
}

type compositeKey struct {
	Name string
	Rank int8
	Rate float64
}

// Each operator agrees with a plain loop, for each way of packing a key,
// whether its inputs are shuffled or in place, and whether or not it spills.
func TestKeyedOperatorsAgreeWithPlainLoops(t *testing.T) {
	text := func(i int) string { return strings.Repeat("k", i%19*(i%7)) + fmt.Sprint(i) }
	number := func(i int) int64 { return int64(i) << 31 }
	for seed, rows := range []int{0, 1, 300, 300, 40} {
		checkKeyed(t, rddtest.Session, rows, uint64(seed), text)
	}
	checkKeyed(t, rddtest.Session, 2000, 5, number)
	checkKeyed(t, rddtest.Session, 2000, 6, func(i int) int64 { return int64(i) - 100 })
	checkKeyed(t, crampedSession, 3000, 0, text)
	checkKeyed(t, crampedSession, 3000, 1, number)
	checkKeyed(t, crampedSession, 3000, 3, func(i int) compositeKey { return compositeKey{text(i / 4), int8(i % 2), float64(i % 4)} })
}

func countUp[K, V any](p *rdd.Plan, rows int64, pair func(i int64) (K, V), opts ...rdd.Option) rdd.RDD[rdd.Pair[K, V]] {
	return rdd.Map(rdd.Range(p, 0, rows, opts...), func(i int64) rdd.Pair[K, V] { return rdd.KV(pair(i)) })
}

func addInt64(a, b int64) int64 { return a + b }

// taskTotals adds up the metrics of the tasks since the last call. Its peak memory is the highest.
func taskTotals(log *eventLog) (total wire.TaskMetrics) {
	for _, e := range log.take(wire.TaskEnd) {
		m := e.Task.Metrics
		total.SpillBytes += m.SpillBytes
		total.ShuffleWriteRecords += m.ShuffleWriteRecords
		total.ShuffleWriteBytes += m.ShuffleWriteBytes
		total.PeakMemoryBytes = max(total.PeakMemoryBytes, m.PeakMemoryBytes)
	}
	return total
}

func wantCount[T any](t *testing.T, d rdd.Dataset[T], want int64) {
	t.Helper()
	if got, err := d.Count(t.Context()); got != want || err != nil {
		t.Fatalf("counted %d, %v; want %d", got, err, want)
	}
}

// What does not fit goes to disk, through more than one level, and the task stays near its budget.
func TestKeyedOperatorsSpillAndStaySmall(t *testing.T) {
	const rows = 100_000
	s := crampedSession(t)
	log := recordEvents(t, s)
	one := rdd.Partitions(1)
	distinct := func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, int64]] {
		return countUp(p, rows, func(i int64) (int64, int64) { return i, 1 }, one)
	}
	oneKey := func(p *rdd.Plan, rows int64) rdd.RDD[rdd.Pair[int64, string]] {
		return countUp(p, rows, func(int64) (int64, string) { return 7, strings.Repeat("v", 300) })
	}
	for name, build := range map[string]func(p *rdd.Plan) rdd.RDD[int64]{
		"combine": func(p *rdd.Plan) rdd.RDD[int64] { return rdd.Keys(rdd.ReduceByKey(distinct(p), addInt64, one)) },
		"chain of operators in one task": func(p *rdd.Plan) rdd.RDD[int64] {
			sums := rdd.ReduceByKey(distinct(p), addInt64, one)
			return rdd.Keys(rdd.CountByKey(rdd.Join(rdd.GroupByKey(sums), sums)))
		},
		"growing accumulators": func(p *rdd.Plan) rdd.RDD[int64] {
			placed := rdd.PartitionBy(countUp(p, rows, func(i int64) (int64, int64) { return i % 200, i }), one)
			lists := rdd.AggregateByKey(placed, nil, func(a []int64, v int64) []int64 { return append(a, v) },
				func(a, b []int64) []int64 { return append(a, b...) })
			return rdd.Values(rdd.FlatMapValues(lists, func(list []int64, emit func(int64)) {
				for _, v := range list {
					emit(v)
				}
			}))
		},
		"one large group": func(p *rdd.Plan) rdd.RDD[int64] {
			return rdd.MapGroups(countUp(p, rows, func(i int64) (bool, int64) { return true, i }), func(_ bool, values iter.Seq[int64], emit func(int64)) error {
				for v := range values {
					emit(v)
				}
				return nil
			})
		},
		"one large key on both sides": func(p *rdd.Plan) rdd.RDD[int64] { return rdd.Keys(rdd.Join(oneKey(p, 400), oneKey(p, rows/400))) },
	} {
		wantCount(t, datasetOf(s, build), rows)
		if m := taskTotals(log); m.SpillBytes == 0 || m.SpillBytes > rows*300 || m.PeakMemoryBytes > 400<<10 {
			t.Errorf("%s spilled %d bytes and held %d", name, m.SpillBytes, m.PeakMemoryBytes)
		}
	}
}

// Combining operators shuffle one record for each key and map task, and grouping shuffles them all.
func TestCombiningHappensBeforeTheShuffle(t *testing.T) {
	s := rddtest.Session(t)
	log := recordEvents(t, s)
	tens := func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, int64]] {
		return countUp(p, 1000, func(i int64) (int64, int64) { return i % 10, i }, rdd.Partitions(3))
	}
	wantCount(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[int64] { return rdd.Keys(rdd.FoldByKey(tens(p), 0, addInt64)) }), 10)
	wantEqual(t, taskTotals(log).ShuffleWriteRecords, 30)
	wantCount(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[int64] { return rdd.Keys(rdd.GroupByKey(tens(p))) }), 10)
	wantEqual(t, taskTotals(log).ShuffleWriteRecords, 1000)
}

func TestFutileCombiningStopsAndIsTriedAgain(t *testing.T) {
	const unique, rows = 5000, 200_000
	s := crampedSession(t)
	log := recordEvents(t, s)
	wantCount(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, int64]] {
		return rdd.ReduceByKey(countUp(p, rows, func(i int64) (int64, int64) { return min(i, unique), 1 }, rdd.Partitions(1)), addInt64)
	}), unique+1)
	if written := taskTotals(log).ShuffleWriteRecords; written <= unique+1 || written > rows/4 {
		t.Errorf("%d records were shuffled; some repeats should pass uncombined, and most should not", written)
	}
}

// A producer may reuse its buffer once emit returns, and a combiner may change its first argument and
// keep its second.
func TestKeyedOperatorsCopyWhatTheyKeep(t *testing.T) {
	const keys = 6000
	type pair = rdd.Pair[int64, []int64]
	reusing := func(p *rdd.Plan) rdd.RDD[pair] {
		buffer := []int64{0}
		placed := rdd.PartitionBy(countUp(p, 2*keys, func(i int64) (int64, int64) { return i / 2, i / 2 }), rdd.Partitions(1))
		return rdd.FlatMapValues(placed, func(v int64, emit func([]int64)) {
			buffer[0] = v
			emit(buffer)
			if buffer[0] != v {
				panic("the producer's buffer was changed")
			}
			buffer[0] = -1
		})
	}
	left := func(j rdd.Joined[[]int64, int64]) []int64 { return j.Left }
	meddle := func(a, b []int64) []int64 { a[0] = -2; return b }
	for name, build := range map[string]func(r rdd.RDD[pair]) rdd.RDD[pair]{
		"reduce in place": func(r rdd.RDD[pair]) rdd.RDD[pair] { return rdd.ReduceByKey(r, meddle) },
		"reduce":          func(r rdd.RDD[pair]) rdd.RDD[pair] { return rdd.ReduceByKey(r, meddle, rdd.Partitions(3)) },
		"group": func(r rdd.RDD[pair]) rdd.RDD[pair] {
			return rdd.MapValues(rdd.GroupByKey(r), func(all [][]int64) []int64 { return all[0] })
		},
		"join": func(r rdd.RDD[pair]) rdd.RDD[pair] { return rdd.MapValues(rdd.Join(r, rdd.CountByKey(r)), left) },
		"broadcast": func(r rdd.RDD[pair]) rdd.RDD[pair] {
			return rdd.MapValues(rdd.BroadcastJoin(r, rdd.CountByKey(r)), left)
		},
	} {
		got := resultOf(t, func(p *rdd.Plan) rdd.RDD[pair] { return build(reusing(p)) })
		if wrong := slices.IndexFunc(got, func(p pair) bool { return p.Value[0] != p.Key }); wrong >= 0 || len(got) < keys {
			t.Errorf("%s gave %d records, of which number %d is wrong", name, len(got), wrong)
		}
	}
}

// No two keys share a zero value or an accumulator, even one that holds a map.
func TestEachKeyGetsAFreshZero(t *testing.T) {
	type set = map[int64]bool
	want := []rdd.Pair[int64, set]{rdd.KV[int64](0, set{0: true, 2: true, 4: true}), rdd.KV[int64](1, set{1: true, 3: true, 5: true})}
	wantRecords(t, rddtest.Session(t), "AggregateByKey", want, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, set]] {
		return rdd.AggregateByKey(countUp(p, 6, func(i int64) (int64, int64) { return i % 2, i }), set{},
			func(s set, v int64) set { s[v] = true; return s }, func(a, b set) set { maps.Copy(a, b); return a })
	})
	wantRecords(t, rddtest.Session(t), "CombineByKey", want, func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, set]] {
		pairs := countUp(p, 6, func(i int64) (int64, int64) { return i % 2, i }, rdd.Partitions(2))
		return rdd.CombineByKey(pairs, func(v int64) set { return set{v: true} },
			func(s set, v int64) set { s[v] = true; return s }, func(a, b set) set { maps.Copy(a, b); return a })
	})
}

func wantOneKey[K comparable](t *testing.T, spellings ...K) {
	t.Helper()
	counts := resultOf(t, func(p *rdd.Plan) rdd.RDD[int64] {
		return rdd.Values(rdd.CountByValue(rdd.Parallelize(p, spellings, rdd.Partitions(len(spellings))), rdd.Partitions(16)))
	})
	wantEqual(t, counts, []int64{int64(len(spellings))})
}

// Keys are compared by value, and those that compare by address are refused.
func TestKeysAreComparedByValue(t *testing.T) {
	now := time.Now()
	wantOneKey(t, 0, math.Copysign(0, -1))
	wantOneKey(t, math.NaN(), math.Float64frombits(0xfff8_0000_0000_0123))
	wantOneKey(t, now, now.UTC(), now.In(time.FixedZone("east", 3600)))
	wantOneKey(t, netip.MustParseAddr("::1"), netip.IPv6Loopback())
	wantOneKey(t, struct{}{}, struct{}{})

	type owned struct{ Owner *string }
	site := lineBelow(1)
	err := failureOf(t, func(p *rdd.Plan) rdd.RDD[owned] { return rdd.Distinct(rdd.Parallelize(p, []owned{{}})) })
	wantMention(t, err, site, "Distinct", "field Owner", "pointer")
}

func TestMapGroupsFailures(t *testing.T) {
	failure := func(f func(int64, iter.Seq[int64], func(int64)) error) error {
		return failureOf(t, func(p *rdd.Plan) rdd.RDD[int64] {
			groups := rdd.MapGroups(countUp(p, 4, func(i int64) (int64, int64) { return i, i }), f, rdd.Partitions(1))
			return rdd.Map(groups, func(int64) int64 { panic("downstream") })
		})
	}
	own := errors.New("no good")
	if err := failure(func(int64, iter.Seq[int64], func(int64)) error { return own }); !errors.Is(err, own) {
		t.Errorf("the function's error became %v", err)
	}
	var first iter.Seq[int64]
	wantMention(t, failure(func(_ int64, values iter.Seq[int64], _ func(int64)) error {
		if first == nil {
			first = values
		}
		for range first {
		}
		return nil
	}), "after its call had returned")
	wantMention(t, failure(func(_ int64, _ iter.Seq[int64], emit func(int64)) error {
		defer func() { _ = recover() }()
		emit(1)
		return nil
	}), "recovered a panic")
}

func TestBroadcastJoinShufflesNothingAndRefusesALargeSide(t *testing.T) {
	s := crampedSession(t)
	log := recordEvents(t, s)
	against := func(rows int64, partitions int) rdd.Dataset[int64] {
		return datasetOf(s, func(p *rdd.Plan) rdd.RDD[int64] {
			same := func(i int64) (int64, int64) { return i, i }
			return rdd.Keys(rdd.BroadcastJoin(countUp(p, 1000, same), countUp(p, rows, same, rdd.Partitions(partitions))))
		})
	}
	wantEqual(t, mustCollect(t, against(6, 9)), []int64{0, 1, 2, 3, 4, 5})
	wantEqual(t, taskTotals(log).ShuffleWriteBytes, 0)
	for _, partitions := range []int{1, 100} { // too large for one task, and only in all
		wantMention(t, against(10_000, partitions).Run(t.Context()), "BroadcastJoin", "small side needs over", "--executor-memory")
	}
}
