package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type (
	link  = rdd.Pair[int64, int64]
	links = rdd.RDD[link]
)

// linksOf pairs each of that many numbers with its key.
func linksOf(p *rdd.Plan, count int64, key func(int64) int64, opts ...rdd.Option) links {
	return rdd.KeyBy(rdd.Range(p, 0, count, opts...), key)
}

func itself(i int64) int64 { return i }

func modulo(n int64) func(int64) int64 { return func(i int64) int64 { return i % n } }

// halfZero gives every other number the key 0, and the rest one of a thousand.
func halfZero(i int64) int64 { return i % 2 * (i % 2000) }

func valuesWhere(r links, keep func(int64) bool) links {
	return rdd.Filter(r, func(l link) bool { return keep(l.Value) })
}

func joinLinks(l, r links, opts ...rdd.Option) links {
	return rdd.MapValues(rdd.Join(l, r, opts...), mixJoined)
}

func leftJoinLinks(l, r links, opts ...rdd.Option) links {
	return rdd.MapValues(rdd.LeftJoin(l, r, opts...), func(j rdd.Joined[int64, rdd.Optional[int64]]) int64 { return j.Left*3 + j.Right.Value })
}

func rightJoinLinks(l, r links, opts ...rdd.Option) links {
	return rdd.MapValues(rdd.RightJoin(l, r, opts...), func(j rdd.Joined[rdd.Optional[int64], int64]) int64 { return j.Left.Value*3 + j.Right })
}

// digestOf is the same for the same links in any order.
func digestOf(all []link) (digest [2]uint64) {
	for _, l := range all {
		x := (uint64(l.Key)*0x9e3779b97f4a7c15 ^ uint64(l.Value)) * 0xbf58476d1ce4e5b9
		digest = [2]uint64{digest[0] + 1, digest[1] + (x ^ x>>29)}
	}
	return digest
}

// observed is what the events say of one action.
type observed struct {
	dataset   rdd.Dataset[link]
	records   []link
	shuffled  int64   // records
	shuffles  int     // map stages that ran
	lastReads []int64 // the shuffled records that each task of the last stage read
	decisions string
}

// observe collects a pipeline, and checks that it gives the same records as it does without adapting.
func observe(t *testing.T, build func(p *rdd.Plan) links, with ...rdd.Setting) (o observed) {
	t.Helper()
	s := rddtest.SessionWith(t, with...)
	var tasks []*wire.TaskInfo
	log := recordEvents(t, s)
	o.dataset = datasetOf(s, build)
	o.records = mustCollect(t, o.dataset)
	for _, e := range log.take(wire.StageSubmitted, wire.TaskEnd) {
		if e.Type == wire.TaskEnd {
			tasks, o.shuffled = append(tasks, e.Task), o.shuffled+e.Task.Metrics.ShuffleWriteRecords
			continue
		}
		if tasks = nil; e.Stage.Shuffle != 0 {
			o.shuffles++
		}
		for _, op := range e.Stage.Operators {
			o.decisions += op.Decision
		}
	}
	for _, task := range tasks {
		o.lastReads = append(o.lastReads, task.Metrics.ShuffleReadRecords)
	}
	fixed := rddtest.SessionWith(t, append(with, rdd.Set("wick.adaptive.enabled", "false"))...)
	wantEqual(t, digestOf(o.records), digestOf(mustCollect(t, datasetOf(fixed, build))))
	return o
}

func (o observed) mustSay(t *testing.T, parts ...string) {
	t.Helper()
	plan, err := o.dataset.Explain(t.Context())
	for _, part := range parts {
		if err != nil || !strings.Contains(o.decisions, part) || !strings.Contains(plan, part) {
			t.Fatalf("%q is missing from the events' %q, or from the plan (%v):\n%s", part, o.decisions, err, plan)
		}
	}
}

func TestASmallSideIsFoundAndTheLargeOneIsNotShuffled(t *testing.T) {
	const rows = 200_000
	for name, c := range map[string]struct {
		join func(large, small links) links
		says string
	}{
		"Join":                       {func(l, s links) links { return joinLinks(l, s) }, "right side is 100 records in 1.8 KiB, so each executor holds all"},
		"Join of the small":          {func(l, s links) links { return joinLinks(s, l) }, "the right side is not shuffled"},
		"LeftJoin":                   {func(l, s links) links { return leftJoinLinks(l, s) }, "the left side is not shuffled"},
		"RightJoin":                  {func(l, s links) links { return rightJoinLinks(s, l) }, "the right side is not shuffled"},
		"SubtractByKey":              {func(l, s links) links { return rdd.SubtractByKey(l, s) }, "the left side is not shuffled"},
		"SemiJoin":                   {func(l, s links) links { return rdd.SemiJoin(l, s) }, "the left side is not shuffled"},
		"SemiJoin of the small":      {func(l, s links) links { return rdd.SemiJoin(s, l) }, "of the right side's records out of the shuffle"},
		"LeftJoin of the small":      {func(l, s links) links { return leftJoinLinks(s, l) }, "of the right side's records out of the shuffle"},
		"SubtractByKey of the small": {func(l, s links) links { return rdd.SubtractByKey(s, l) }, "of the right side's records out of the shuffle"},
		"Join with a count":          {func(l, s links) links { return joinLinks(l, s, rdd.Partitions(3)) }, "of the left side's records out of the shuffle"},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			o := observe(t, func(p *rdd.Plan) links {
				seen := p.Counter("seen")
				side := func(keep func(int64) bool) links { // the two look alike
					return valuesWhere(linksOf(p, rows, modulo(20_000)), func(i int64) bool {
						calls.Add(1)
						seen.Add(1)
						return keep(i)
					})
				}
				return c.join(side(func(i int64) bool { return i%50 != 1 }), side(func(i int64) bool { return i < 100 }))
			})
			if o.mustSay(t, c.says); o.shuffled >= rows/20 {
				t.Errorf("%d records were shuffled", o.shuffled)
			}
			seen, err := o.dataset.Counter("seen")
			wantEqual(t, []any{calls.Load(), seen, err}, []any{int64(2 * 2 * rows), int64(2 * rows), nil}) // observe runs it twice
		})
	}
}

func TestOnlyTheKeysOfASubtractedSideAreShuffledAndFewOfThemTwice(t *testing.T) {
	for _, prefix := range []string{"", "a key that is too long to be packed"} {
		named := func(r links) rdd.RDD[rdd.Pair[string, link]] {
			return rdd.KeyBy(r, func(l link) string { return fmt.Sprint(prefix, l.Key) })
		}
		o := observe(t, func(p *rdd.Plan) links {
			return rdd.Values(rdd.SubtractByKey(named(linksOf(p, 100, itself)), named(linksOf(p, 200_000, modulo(20)))))
		})
		if len(o.records) != 80 || o.shuffled >= 10_000 {
			t.Errorf("%d records are left, and %d were shuffled", len(o.records), o.shuffled)
		}
	}
}

func TestASideThatOutgrowsItsRoomIsShuffled(t *testing.T) {
	o := observe(t, func(p *rdd.Plan) links {
		return joinLinks(linksOf(p, 300_000, itself), linksOf(p, 60_000, itself))
	}, rdd.Set("wick.executor.memory", "56m"))
	if o.mustSay(t, "there is room for", "A filter of its keys"); o.shuffled > 150_000 {
		t.Errorf("%d records were shuffled", o.shuffled)
	}
}

func TestASmallResultOfAReductionIsHeldThoughItIsPlaced(t *testing.T) {
	observe(t, func(p *rdd.Plan) links {
		return joinLinks(linksOf(p, 100_000, modulo(50)), rdd.ReduceByKey(linksOf(p, 100_000, modulo(40)), addInts))
	}).mustSay(t, "the left side is not shuffled")
}

func TestASmallSideInManyBlocksIsGathered(t *testing.T) {
	o := observe(t, func(p *rdd.Plan) links {
		return joinLinks(linksOf(p, 100_000, modulo(500)), linksOf(p, 300, itself, rdd.Partitions(40)))
	})
	o.mustSay(t, "the left side is not shuffled")
	wantEqual(t, o.lastReads, []int64{0, 0})
}

func TestALargeSideIsNotComputedTwiceForWantOfAShuffle(t *testing.T) {
	for name, after := range map[string]func(links) links{
		"sorted":     func(r links) links { return rdd.SortByKey(r) },
		"used twice": func(r links) links { return rdd.Union(r, r) },
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			observe(t, func(p *rdd.Plan) links {
				return after(joinLinks(linksOf(p, 50_000, func(i int64) int64 { return calls.Add(1)*0 + i%100 }), linksOf(p, 10, itself)))
			})
			wantEqual(t, calls.Load(), 2*50_000)
		})
	}
	t.Run("effects in a second action", func(t *testing.T) {
		var calls atomic.Int64
		o := observe(t, func(p *rdd.Plan) links {
			asked := rdd.MapConcurrent(linksOf(p, 2000, modulo(100)), 2, func(_ context.Context, l link) (link, error) {
				calls.Add(1)
				return l, nil
			})
			return joinLinks(asked, linksOf(p, 10, itself))
		})
		mustCollect(t, o.dataset)
		wantEqual(t, calls.Load(), 2*2000)
	})
	t.Run("a loop", func(t *testing.T) {
		var calls atomic.Int64
		round := rdd.Define("round", func(p *rdd.Plan, last rdd.Dataset[link]) links {
			if last.IsZero() {
				return linksOf(p, 1000, modulo(10))
			}
			return rdd.Map(joinLinks(last.In(p), linksOf(p, 10, itself)), func(l link) link { return rdd.KV(l.Key, calls.Add(1)) })
		})
		s, d := rddtest.Session(t), rdd.Dataset[link]{}
		for range 21 {
			d = round.On(s, d)
			wantEqual(t, len(mustCollect(t, d)), 1000)
		}
		if calls.Load() > 3*20*1000 {
			t.Errorf("20 rounds of 1000 records made %d calls", calls.Load())
		}
	})
}

func TestPartitionCountsFollowTrueSizes(t *testing.T) {
	t.Run("tiny ones are merged", func(t *testing.T) {
		o := observe(t, func(p *rdd.Plan) links {
			return rdd.ReduceByKey(linksOf(p, 10_000, modulo(100), rdd.Partitions(20)), addInts)
		},
			rdd.Set("wick.master", "local[3]"))
		o.mustSay(t, "so it has 3 partitions and not 20")
		wantEqual(t, len(o.lastReads), 3)
	})
	t.Run("huge ones are split, however well they compress", func(t *testing.T) {
		o := observe(t, func(p *rdd.Plan) links {
			wide := rdd.FlatMap(rdd.Range(p, 0, 2), func(half int64, emit func(rdd.Pair[int64, string])) {
				for i := range int64(5000) {
					emit(rdd.KV(2*i+half, strings.Repeat("x", 1000)))
				}
			})
			return rdd.MapValues(rdd.GroupByKey(wide), func(texts []string) int64 { return int64(len(texts[0])) })
		}, rdd.Set("wick.executor.memory", "56m"))
		o.mustSay(t, "so it has 16 partitions and not 2")
		wantEqual(t, len(o.lastReads), 16)
	})
	t.Run("what was asked for holds", func(t *testing.T) {
		many := func(p *rdd.Plan) links { return linksOf(p, 10_000, modulo(100), rdd.Partitions(20)) }
		for want, build := range map[int]func(p *rdd.Plan) links{
			7: func(p *rdd.Plan) links { return rdd.ReduceByKey(many(p), addInts, rdd.Partitions(7)) },
			6: func(p *rdd.Plan) links { return rdd.Coalesce(rdd.ReduceByKey(many(p), addInts), 6) },
			5: func(p *rdd.Plan) links { return joinLinks(many(p), linksOf(p, 10, itself), rdd.Partitions(5)) },
			4: func(p *rdd.Plan) links {
				return joinLinks(many(p), rdd.ReduceByKey(linksOf(p, 10, itself), addInts, rdd.Partitions(4)))
			},
		} {
			wantEqual(t, len(observe(t, build).lastReads), want)
		}
	})
}

func TestAHotKeyIsSpreadOverTheTasksThatWereAskedFor(t *testing.T) {
	sixteen := rdd.Partitions(16)
	for name, join := range map[string]func(hot, other links) links{
		"Join":              func(hot, other links) links { return joinLinks(hot, other, sixteen) },
		"Join, swapped":     func(hot, other links) links { return joinLinks(other, hot, sixteen) },
		"LeftJoin":          func(hot, other links) links { return leftJoinLinks(hot, other, sixteen) },
		"RightJoin":         func(hot, other links) links { return rightJoinLinks(other, hot, sixteen) },
		"SemiJoin":          func(hot, other links) links { return rdd.SemiJoin(hot, other, sixteen) },
		"LeftJoin, swapped": func(hot, other links) links { return leftJoinLinks(other, hot, sixteen) },
		"FullJoin": func(hot, other links) links {
			return rdd.FullJoinWith(hot, other, func(key int64, l, r rdd.Optional[int64]) link {
				return rdd.KV(key, l.Value*4+r.Value*2+map[bool]int64{true: 1}[l.Present])
			}, sixteen)
		},
		"SubtractByKey": func(hot, other links) links { return rdd.SubtractByKey(hot, other, sixteen) },
	} {
		for _, maps := range []int{1, 2, 40} {
			t.Run(fmt.Sprint(name, " from ", maps), func(t *testing.T) {
				o := observe(t, func(p *rdd.Plan) links {
					return join(linksOf(p, 100_000, halfZero, rdd.Partitions(maps)), linksOf(p, 1900, itself))
				})
				if o.mustSay(t, "the frequent keys are spread"); len(o.lastReads) != 16 || slices.Max(o.lastReads) > sumOf(o.lastReads)/8 {
					t.Errorf("the tasks read %v", o.lastReads)
				}
			})
		}
	}
}

func TestAnOuterJoinWithTooManyKeysToListIsNotSpread(t *testing.T) {
	observe(t, func(p *rdd.Plan) links {
		return rightJoinLinks(linksOf(p, 100_000, func(i int64) int64 { return i % 2 * i }), linksOf(p, 100_000, itself), rdd.Partitions(8))
	}, rdd.Set("wick.executor.memory", "4m")).mustSay(t, "too many keys")
}

func TestAJoinThatMultipliesRowsIsSpread(t *testing.T) {
	// The first 500 rows of each side have one key, which is too few to make their bucket stand out.
	sizes := resultOf(t, func(p *rdd.Plan) rdd.RDD[[]int64] {
		side := func() links { return linksOf(p, 20_000, func(i int64) int64 { return max(i, 499) }) }
		return rdd.Aggregate(joinLinks(side(), side(), rdd.Partitions(8)), []int64{0},
			func(made []int64, _ link) []int64 { return append(made[:0], made[0]+1) }, func(a, b []int64) []int64 { return append(a, b...) })
	})[0]
	if sumOf(sizes) != 500*500+19_500 || slices.Max(sizes) > sumOf(sizes)/4 {
		t.Errorf("the tasks made %v", sizes)
	}
}

func TestPlacementsThatAreReliedOnHold(t *testing.T) {
	sides := func(p *rdd.Plan) (hot, small links) { return linksOf(p, 60_000, halfZero), linksOf(p, 2000, itself) }
	partitionsOf := func(r links) links {
		return rdd.MapPartitions(r, func(task *rdd.Task, in iter.Seq[link], emit func(link)) error {
			seen := map[int64]bool{}
			for l := range in {
				if !seen[l.Key] {
					seen[l.Key] = true
					emit(rdd.KV(l.Key, int64(task.Partition())))
				}
			}
			return nil
		})
	}
	t.Run("a named partitioner", func(t *testing.T) {
		for _, l := range observe(t, func(p *rdd.Plan) links {
			hot, small := sides(p)
			return partitionsOf(joinLinks(hot, small, rdd.Partitioner(p, 5, func(k int64) int { return int(k % 5) })))
		}).records {
			wantEqual(t, l.Value, l.Key%5)
		}
	})
	t.Run("MapPartitions", func(t *testing.T) {
		wantEqual(t, len(observe(t, func(p *rdd.Plan) links { return partitionsOf(joinLinks(sides(p))) }).records), 1001)
	})
	t.Run("a later operator", func(t *testing.T) {
		grouped := observe(t, func(p *rdd.Plan) links { return rdd.MapValues(rdd.GroupByKey(joinLinks(sides(p))), sumOf) })
		reduced := observe(t, func(p *rdd.Plan) links {
			hot, small := sides(p)
			return rdd.ReduceByKey(joinLinks(hot, small, rdd.Partitions(16)), addInts)
		})
		wantEqual(t, []int{grouped.shuffles, reduced.shuffles}, []int{2, 2})
	})
	t.Run("a sample", func(t *testing.T) {
		wantEqual(t, observe(t, func(p *rdd.Plan) links { return rdd.Sample(joinLinks(sides(p)), 0.1, 7) }).decisions, "")
	})
}

func TestASortsPlacementIsReused(t *testing.T) {
	for _, order := range []rdd.Option{{}, rdd.Descending()} {
		sorted := func(p *rdd.Plan) links { return rdd.SortByKey(linksOf(p, 5000, modulo(300)), rdd.Partitions(4), order) }
		o := observe(t, func(p *rdd.Plan) links { return rdd.ReduceByKey(sorted(p), addInts) })
		o.mustSay(t, "A sort has put each key in one partition")
		wantEqual(t, []int{o.shuffles, len(o.records)}, []int{1, 300})

		o = observe(t, func(p *rdd.Plan) links { return rdd.KeyBy(rdd.Lookup(sorted(p), 150), itself) })
		wantEqual(t, []int{len(o.lastReads), len(o.records)}, []int{1, 17})
	}
	wantMention(t, failureOf(t, func(p *rdd.Plan) links {
		return rdd.ReduceByKey(rdd.MapPartitions(rdd.SortByKey(linksOf(p, 100, itself)), func(_ *rdd.Task, in iter.Seq[link], emit func(link)) error {
			for l := range in {
				emit(rdd.KV(int64(0), l.Value))
			}
			return nil
		}, rdd.KeepsKeys()), addInts)
	}), "remove KeepsKeys")
}

// loseMapOutputs removes the block files of the sessions that were started with that TMPDIR.
func loseMapOutputs(t *testing.T, tmp string) {
	t.Helper()
	lost, _ := filepath.Glob(filepath.Join(tmp, "*", "*", "shuffle_*"))
	for _, file := range lost {
		if err := os.RemoveAll(file); err != nil { // a release may have come first
			t.Fatal(err)
		}
	}
}

func TestDecisionsHoldWhenMapOutputsAreLost(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	// The hot side comes in another order on each pass.
	var passes atomic.Int64
	build := func(p *rdd.Plan) links {
		hot := rdd.FlatMap(rdd.Range(p, 0, 1, rdd.Partitions(1)), func(_ int64, emit func(link)) {
			shift := passes.Add(1) * 7001
			for i := range int64(40_000) {
				emit(rdd.KV(halfZero((i+shift)%40_000), (i+shift)%40_000))
			}
		})
		large, small := valuesWhere(linksOf(p, 60_000, modulo(300)), func(i int64) bool { return i%9 > 0 }), valuesWhere(linksOf(p, 60_000, itself), func(i int64) bool { return i < 50 })
		return rdd.Union(joinLinks(hot, linksOf(p, 2000, itself), rdd.Partitions(8)), joinLinks(large, small), leftJoinLinks(small, large))
	}
	o := observe(t, build, rdd.Set("wick.task.forceRetry", "true"))
	o.mustSay(t, "are spread", "is not shuffled", "A filter of its keys")
	before, _ := o.dataset.Explain(t.Context())

	loseMapOutputs(t, tmp)
	wantEqual(t, digestOf(mustCollect(t, o.dataset)), digestOf(o.records))
	after, _ := o.dataset.Explain(t.Context())
	wantEqual(t, after, before)

	// Some readers have had their part of one order, so the rest must not take theirs from another.
	var err error
	read := 0
	for _, err = range o.dataset.All(t.Context()) {
		if read++; read == 1 {
			loseMapOutputs(t, tmp)
		}
	}
	wantMention(t, err, "could put records in other partitions")
}

func TestExplainRunsNothingAndLaterShowsEveryDecision(t *testing.T) {
	s := rddtest.Session(t)
	log := recordEvents(t, s)
	d := datasetOf(s, func(p *rdd.Plan) links {
		return rdd.ReduceByKey(joinLinks(linksOf(p, 100_000, modulo(50)), linksOf(p, 10, itself)), addInts)
	})
	for _, want := range []string{"will be decided from the true sizes", "Decided for stages that have run:\n  Join at adaptive_test.go"} {
		if plan, err := d.Explain(t.Context()); err != nil || !strings.Contains(plan, want) || len(log.take(wire.JobStart)) > 0 {
			t.Fatalf("Explain ran a job, failed (%v) or lacks %q:\n%s", err, want, plan)
		}
		mustCollect(t, d)
		log.take()
	}
}

// Each branch waits inside its map stage for the other to have started.
func TestMeasuredBranchesRunSideBySide(t *testing.T) {
	var started sync.WaitGroup
	started.Add(2)
	wantEqual(t, len(resultOf(t, func(p *rdd.Plan) links {
		branch := func() links {
			return rdd.ReduceByKey(rdd.FlatMap(rdd.Range(p, 0, 1, rdd.Partitions(1)), func(i int64, emit func(link)) {
				started.Done()
				started.Wait()
				emit(rdd.KV(i, i))
			}), addInts)
		}
		return rdd.Union(branch(), branch())
	})), 2)
}

func TestTheBranchThatFailsGivesTheError(t *testing.T) {
	wantMention(t, failureOf(t, func(p *rdd.Plan) links {
		branch := func(f func(*rdd.Task) error) links {
			return rdd.ReduceByKey(rdd.MapPartitions(rdd.Range(p, 0, 1, rdd.Partitions(1)), func(task *rdd.Task, _ iter.Seq[int64], _ func(link)) error {
				return f(task)
			}), addInts)
		}
		return rdd.Union(branch(func(task *rdd.Task) error {
			<-task.Context().Done()
			return nil
		}), branch(func(*rdd.Task) error { return errors.New("out of ink") }))
	}), "Run at ", "out of ink")
}
