package rdd_test

import (
	"cmp"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// following makes a Dataset that reads another.
func following(s *rdd.Session, d rdd.Dataset[link], build func(p *rdd.Plan, in links) links) rdd.Dataset[link] {
	return rdd.Define("following", func(p *rdd.Plan, d rdd.Dataset[link]) links { return build(p, d.In(p)) }).On(s, d)
}

func emitTotals(in iter.Seq[link], emit func(link)) {
	totals := map[int64]int64{}
	for l := range in {
		totals[l.Key] += l.Value
	}
	for key, total := range totals {
		emit(rdd.KV(key, total))
	}
}

// totalsInPlace is right only if each key is in one partition.
func totalsInPlace(_ *rdd.Plan, r links) links {
	return rdd.MapPartitions(r, func(_ *rdd.Task, in iter.Seq[link], emit func(link)) error {
		emitTotals(in, emit)
		return nil
	})
}

func partitionCount(r links) links {
	return rdd.MapPartitions(r, func(_ *rdd.Task, _ iter.Seq[link], emit func(link)) error {
		emit(link{})
		return nil
	})
}

func TestALaterActionFindsAJoinsKeysTogether(t *testing.T) {
	spread := func(p *rdd.Plan) links {
		return joinLinks(linksOf(p, 60_000, halfZero), linksOf(p, 2000, itself), rdd.Partitions(8))
	}
	for name, join := range map[string]func(p *rdd.Plan) links{
		"is not shuffled": func(p *rdd.Plan) links { return joinLinks(linksOf(p, 60_000, halfZero), linksOf(p, 2000, itself)) },
		"are spread":      spread,
		"are spread over": func(p *rdd.Plan) links {
			return rdd.Union(spread(p), rdd.PartitionBy(linksOf(p, 100, itself), rdd.Partitions(8)))
		},
	} {
		for use, later := range map[string]func(*rdd.Plan, links) links{
			"MapPartitions": totalsInPlace,
			"after a sample": func(p *rdd.Plan, r links) links {
				return totalsInPlace(p, rdd.Sample(r, 1, 1))
			},
			"Glom": func(_ *rdd.Plan, r links) links {
				return rdd.FlatMap(rdd.Glom(r), func(all []link, emit func(link)) { emitTotals(slices.Values(all), emit) })
			},
			"ZipPartitions": func(_ *rdd.Plan, r links) links {
				return rdd.ZipPartitions(r, r, func(_ *rdd.Task, in, _ iter.Seq[link], emit func(link)) error {
					emitTotals(in, emit)
					return nil
				})
			},
		} {
			t.Run(name+", "+use, func(t *testing.T) {
				tmp := t.TempDir()
				t.Setenv("TMPDIR", tmp)
				s := rddtest.Session(t)
				joined := datasetOf(s, join)
				var want []link
				emitTotals(slices.Values(mustCollect(t, joined)), func(l link) { want = append(want, l) })
				if plan, err := joined.Explain(t.Context()); err != nil || !strings.Contains(plan, name) {
					t.Fatalf("%v, in the plan\n%s", err, plan)
				}
				totals := following(s, joined, later)
				wantEqual(t, digestOf(mustCollect(t, totals)), digestOf(want))
				loseMapOutputs(t, tmp)
				wantEqual(t, digestOf(mustCollect(t, totals)), digestOf(want))
			})
		}
	}
}

func TestNumbersOfPartitionsThatWereAskedForOutlastAdapting(t *testing.T) {
	spread := func(p *rdd.Plan) links {
		return joinLinks(linksOf(p, 60_000, halfZero), linksOf(p, 2000, itself), rdd.Partitions(8))
	}
	for name, c := range map[string]struct {
		first func(*rdd.Plan) links
		later func(links) links
	}{
		"a union":       {func(p *rdd.Plan) links { return rdd.Union(spread(p), spread(p)) }, func(r links) links { return r }},
		"a later reuse": {spread, func(r links) links { return rdd.ReduceByKey(r, addInts) }},
		"after a sort": {func(p *rdd.Plan) links {
			sorted := rdd.SortByKey(linksOf(p, 1000, modulo(1)))
			return rdd.Coalesce(rdd.ReduceByKey(sorted, addInts), 2)
		}, func(r links) links { return r }},
	} {
		t.Run(name, func(t *testing.T) {
			var counts []int
			for _, adaptive := range []string{"true", "false"} {
				s := rddtest.SessionWith(t, rdd.Set("wick.adaptive.enabled", adaptive))
				d := datasetOf(s, c.first)
				mustCollect(t, d)
				counts = append(counts, len(mustCollect(t, following(s, d, func(_ *rdd.Plan, r links) links { return partitionCount(c.later(r)) }))))
			}
			wantEqual(t, counts[0], counts[1])
		})
	}
}

func TestAUnionOfLikePlacementsKeepsKeysTogetherWhateverTheirSizes(t *testing.T) {
	o := observe(t, func(p *rdd.Plan) links {
		side := func(copies int64) links {
			return rdd.PartitionBy(rdd.FlatMap(rdd.Range(p, 0, 100), func(key int64, emit func(link)) {
				for i := range copies {
					emit(rdd.KV(key, i))
				}
			}))
		}
		return totalsInPlace(p, rdd.Union(side(1), side(3000)))
	}, rdd.Set("wick.executor.memory", "56m"))
	wantEqual(t, len(o.records), 100)
}

func TestALargeSideWithFewerPartitionsThanCoresIsFiltered(t *testing.T) {
	o := observe(t, func(p *rdd.Plan) links {
		side := func() links { return linksOf(p, 200_000, itself, rdd.Partitions(1)) }
		return joinLinks(side(), valuesWhere(side(), func(i int64) bool { return i < 100 }))
	})
	if o.mustSay(t, "A filter of its keys"); o.shuffled >= 10_000 {
		t.Errorf("%d records were shuffled", o.shuffled)
	}
}

func TestBranchesDoNotCallOneClosureAtOnce(t *testing.T) {
	var overlaps atomic.Int64
	resultOf(t, func(p *rdd.Plan) links {
		var busy atomic.Bool
		order := func(a, b link) int {
			if busy.Swap(true) {
				overlaps.Add(1)
			}
			runtime.Gosched()
			busy.Store(false)
			return cmp.Compare(a.Value, b.Value)
		}
		branches := make([]links, 8)
		for i := range branches {
			branches[i] = rdd.ReduceByKey(rdd.SortFunc(linksOf(p, 500, itself), order), addInts)
		}
		return rdd.Union(branches...)
	})
	wantEqual(t, overlaps.Load(), 0)
}

func TestConcurrentActionsShareAJoinsDecisions(t *testing.T) {
	s := rddtest.Session(t)
	joined := datasetOf(s, func(p *rdd.Plan) links {
		branch := func() links { return joinLinks(linksOf(p, 40_000, modulo(500)), linksOf(p, 100, itself)) }
		return joinLinks(rdd.Union(branch(), branch()), rdd.ReduceByKey(linksOf(p, 40_000, modulo(50)), addInts))
	})
	var actions sync.WaitGroup
	for i := range 6 {
		d, want := joined, int64(2*50*80)
		if i%2 == 1 {
			d, want = following(s, joined, totalsInPlace), 50
		}
		actions.Go(func() {
			if got, err := d.Count(t.Context()); got != want || err != nil {
				t.Errorf("got %d, %v; want %d", got, err, want)
			}
		})
	}
	actions.Wait()
}

// joinSpellings joins keys that can be spelled in several ways. Its small side has other spellings than its large one.
func joinSpellings[K comparable](t *testing.T, spell func(key int64, small bool) K) string {
	return observe(t, func(p *rdd.Plan) links {
		side := func(small bool, keep func(int64) bool) rdd.RDD[rdd.Pair[K, int64]] {
			return rdd.KeyBy(rdd.Filter(rdd.Range(p, 0, 40_000), keep), func(i int64) K { return spell(i%4000, small) })
		}
		large, small := side(false, func(i int64) bool { return i%4000 != 5 }), side(true, func(i int64) bool { return i < 20 })
		left := func(_ K, l int64, r rdd.Optional[int64]) link { return rdd.KV(l, r.Value) }
		own := func(p rdd.Pair[K, int64]) link { return rdd.KV(p.Value, int64(-1)) }
		return rdd.Union(rdd.LeftJoinWith(small, large, left), rdd.LeftJoinWith(large, small, left),
			rdd.Map(rdd.SemiJoin(large, small), own), rdd.Map(rdd.SubtractByKey(small, large), own))
	}).decisions
}

func TestFiltersAndHeldSidesMatchEverySpellingOfAKey(t *testing.T) {
	floats := func(key int64, small bool) float64 {
		switch {
		case key == 0 && small:
			return math.Copysign(0, -1)
		case key == 1:
			return math.Float64frombits(math.Float64bits(math.NaN()) + map[bool]uint64{true: 2}[small])
		}
		return float64(key)
	}
	zones := map[bool]*time.Location{false: time.FixedZone("east", 3600), true: time.FixedZone("west", -7200)}
	times := func(key int64, small bool) time.Time { return time.Unix(key, 0).In(zones[small]) }
	for _, decisions := range []string{joinSpellings(t, floats), joinSpellings(t, times)} {
		if !strings.Contains(decisions, "is not shuffled") || !strings.Contains(decisions, "A filter of its keys") {
			t.Errorf("it decided only: %s", decisions)
		}
	}
}

func TestExplainShowsDecisionsBehindACheckpoint(t *testing.T) {
	observe(t, func(p *rdd.Plan) links {
		return rdd.Map(joinLinks(linksOf(p, 20_000, modulo(50)), linksOf(p, 10, itself)), func(l link) link { return l }).LocalCheckpoint()
	}).mustSay(t, "the left side is not shuffled")
}
