package rdd_test

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// Random pipelines are built from steps that keep one record type, so that any step can follow any other.
// Each step says what it does twice: as operators, and as plain loops.
type (
	entry   = rdd.Pair[string, int64]
	entries = rdd.RDD[entry]
)

type randomStep struct {
	name string
	// other is an earlier result, and opts may name a partition count or a partitioner.
	wick  func(r, other entries, opts ...rdd.Option) entries
	plain func(r, other []entry) []entry
}

func addInts(a, b int64) int64 { return a + b }

func byEntry(a, b entry) int {
	return cmp.Or(strings.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
}

func sumOf(values []int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func plainGroups(r []entry) map[string][]int64 {
	groups := map[string][]int64{}
	for _, e := range r {
		groups[e.Key] = append(groups[e.Key], e.Value)
	}
	return groups
}

func plainSums(r, _ []entry) (out []entry) {
	for key, values := range plainGroups(r) {
		out = append(out, rdd.KV(key, sumOf(values)))
	}
	return out
}

func plainMap(f func(entry) entry) func(r, _ []entry) []entry {
	return func(r, _ []entry) (out []entry) {
		for _, e := range r {
			out = append(out, f(e))
		}
		return out
	}
}

func unchanged(r, _ []entry) []entry { return r }

// plainJoin joins with the sums of other, which keeps results from growing.
func plainJoin(keepUnmatched bool) func(r, other []entry) []entry {
	return func(r, other []entry) (out []entry) {
		right := plainGroups(other)
		for _, e := range r {
			if values, ok := right[e.Key]; ok || keepUnmatched {
				out = append(out, rdd.KV(e.Key, e.Value*3+sumOf(values)))
			}
		}
		return out
	}
}

func rekey(e entry) entry {
	n := uint64(e.Value) % 997
	return rdd.KV(strings.Repeat("k", int(n%23))+strconv.FormatUint(n, 10), e.Value) // short keys and long ones
}

func mixJoined(j rdd.Joined[int64, int64]) int64 { return j.Left*3 + j.Right }

func unplacedSums(r entries) entries {
	return rdd.Map(rdd.ReduceByKey(r, addInts), func(e entry) entry { return e })
}

var randomSteps = []randomStep{
	{"rekey", func(r, _ entries, _ ...rdd.Option) entries { return rdd.Map(r, rekey) }, plainMap(rekey)},
	{"mapValues", func(r, _ entries, _ ...rdd.Option) entries {
		return rdd.MapValues(r, func(v int64) int64 { return v*7 + 1 })
	}, plainMap(func(e entry) entry { return rdd.KV(e.Key, e.Value*7+1) })},
	{"filter", func(r, _ entries, _ ...rdd.Option) entries {
		return rdd.Filter(r, func(e entry) bool { return e.Value%5 != 0 })
	}, func(r, _ []entry) []entry {
		return slices.DeleteFunc(slices.Clone(r), func(e entry) bool { return e.Value%5 == 0 })
	}},
	{"cache", func(r, _ entries, _ ...rdd.Option) entries { return r.Cache() }, unchanged},
	{"checkpoint", func(r, _ entries, _ ...rdd.Option) entries { return r.Checkpoint() }, unchanged},
	{"coalesce", func(r, _ entries, _ ...rdd.Option) entries { return rdd.Coalesce(r, 2) }, unchanged},
	{"repartition", func(r, _ entries, _ ...rdd.Option) entries { return rdd.Repartition(r, 3) }, unchanged},
	{"partitionBy", func(r, _ entries, opts ...rdd.Option) entries { return rdd.PartitionBy(r, opts...) }, unchanged},
	{"sortByKey", func(r, _ entries, _ ...rdd.Option) entries { return rdd.SortByKey(r) }, unchanged},
	{"sortWithin", func(r, _ entries, _ ...rdd.Option) entries {
		return rdd.SortFunc(r, byEntry, rdd.WithinPartitions())
	}, unchanged},
	{"zipWithIndex", func(r, _ entries, _ ...rdd.Option) entries { return rdd.Keys(rdd.ZipWithIndex(r)) }, unchanged},
	{"union", func(r, other entries, _ ...rdd.Option) entries { return rdd.Union(r, other) },
		func(r, other []entry) []entry { return slices.Concat(r, other) }},
	{"reduceByKey", func(r, _ entries, opts ...rdd.Option) entries { return rdd.ReduceByKey(r, addInts, opts...) }, plainSums},
	{"groupByKey", func(r, _ entries, opts ...rdd.Option) entries {
		return rdd.MapValues(rdd.GroupByKey(r, opts...), sumOf)
	}, plainSums},
	{"mapGroups", func(r, _ entries, opts ...rdd.Option) entries {
		return rdd.MapGroups(r, func(key string, values iter.Seq[int64], emit func(entry)) error {
			emit(rdd.KV(key, sumOf(slices.Collect(values))))
			return nil
		}, opts...)
	}, plainSums},
	{"coGroup", func(r, other entries, opts ...rdd.Option) entries {
		return rdd.MapValues(rdd.CoGroup(r, other, opts...), func(j rdd.Joined[[]int64, []int64]) int64 {
			return sumOf(j.Left) + sumOf(j.Right)
		})
	}, func(r, other []entry) []entry { return plainSums(slices.Concat(r, other), nil) }},
	{"distinct", func(r, _ entries, _ ...rdd.Option) entries { return rdd.Distinct(r) },
		func(r, _ []entry) []entry { return slices.Compact(slices.SortedFunc(slices.Values(r), byEntry)) }},
	{"join", func(r, other entries, opts ...rdd.Option) entries {
		return rdd.MapValues(rdd.Join(r, rdd.ReduceByKey(other, addInts), opts...), mixJoined)
	}, plainJoin(false)},
	{"leftJoin", func(r, other entries, opts ...rdd.Option) entries {
		return rdd.MapValues(rdd.LeftJoin(r, rdd.ReduceByKey(other, addInts), opts...), func(j rdd.Joined[int64, rdd.Optional[int64]]) int64 {
			return j.Left*3 + j.Right.Value
		})
	}, plainJoin(true)},
	// In these other is not placed, and the side with the hot key is on either hand.
	{"joinFew", func(r, other entries, opts ...rdd.Option) entries {
		return rdd.MapValues(rdd.Join(r, unplacedSums(other), opts...), mixJoined)
	}, plainJoin(false)},
	{"rightJoin", func(r, other entries, opts ...rdd.Option) entries {
		return rdd.MapValues(rdd.RightJoin(unplacedSums(other), r, opts...), func(j rdd.Joined[rdd.Optional[int64], int64]) int64 {
			return j.Right*3 + j.Left.Value
		})
	}, plainJoin(true)},
	{"fullJoin", func(r, other entries, opts ...rdd.Option) entries {
		return rdd.MapValues(rdd.FullJoin(r, unplacedSums(other), opts...), func(j rdd.Joined[rdd.Optional[int64], rdd.Optional[int64]]) int64 {
			return j.Left.Value*3 + j.Right.Value
		})
	}, func(r, other []entry) []entry {
		left := plainGroups(r)
		return append(plainJoin(true)(r, other), slices.DeleteFunc(plainSums(other, nil), func(e entry) bool { return left[e.Key] != nil })...)
	}},
	{"subtractByKey", func(r, other entries, opts ...rdd.Option) entries {
		return rdd.SubtractByKey(r, rdd.Filter(other, func(e entry) bool { return e.Value%7 == 0 }), opts...)
	}, func(r, other []entry) []entry {
		gone := map[string]bool{}
		for _, e := range other {
			gone[e.Key] = gone[e.Key] || e.Value%7 == 0
		}
		return slices.DeleteFunc(slices.Clone(r), func(e entry) bool { return gone[e.Key] })
	}},
}

// randomLink is one step of a random pipeline, in a form that can travel as an argument.
type randomLink struct {
	Step, Other int // Other indexes the earlier results
	Partitions  int // 0 for the default, and negative for a custom partitioner
}

type randomArgs struct {
	Records    []entry
	Partitions int
	Earlier    rdd.Dataset[entry] // replaces Records
	Links      []randomLink
}

var randomPipeline = rdd.Define("random", func(p *rdd.Plan, a randomArgs) entries {
	var results []entries
	if a.Earlier.IsZero() {
		results = append(results, rdd.Parallelize(p, a.Records, rdd.Partitions(a.Partitions)))
	} else {
		results = append(results, a.Earlier.In(p))
	}
	byLength := rdd.Partitioner(p, 3, func(key string) int { return len(key) % 3 })
	for _, link := range a.Links {
		var opt rdd.Option
		if link.Partitions > 0 {
			opt = rdd.Partitions(link.Partitions)
		} else if link.Partitions < 0 {
			opt = byLength
		}
		results = append(results, randomSteps[link.Step].wick(results[len(results)-1], results[link.Other], opt))
	}
	return results[len(results)-1]
})

var sortEntries = rdd.Define("sort entries", func(p *rdd.Plan, d rdd.Dataset[entry]) entries { return rdd.SortFunc(d.In(p), byEntry) })

// Any chain of operators, over two Datasets, gives what plain loops give, whatever the partition counts and
// however little memory there is, whether plans adapt or not, and through retries and lost map outputs.
func TestRandomPipelinesMatchPlainLoops(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			memory := []string{"1m", "3m", "1g"}[random.IntN(3)]
			tmp := t.TempDir()
			t.Setenv("TMPDIR", tmp)
			s := rddtest.SessionWith(t, rdd.Set("wick.executor.memory", memory), rdd.Set("wick.checkpoint.dir", t.TempDir()),
				rdd.Set("wick.adaptive.enabled", fmt.Sprint(seed%4 != 0)), rdd.Set("wick.task.forceRetry", fmt.Sprint(seed%7 == 0)))

			want := make([]entry, []int{0, 1, 50, 2000, 12_000, 30_000}[random.IntN(6)])
			keys := 1 + random.IntN(len(want)+1)
			for i := range want {
				want[i] = rdd.KV(strconv.Itoa(random.IntN(keys)*random.IntN(2)), random.Int64N(1000)) // one key has half
			}
			args := randomArgs{Records: want, Partitions: 1 + random.IntN(9)}
			t.Logf("%d records in %d partitions and %s", len(want), args.Partitions, memory)
			for range 2 {
				results := [][]entry{want}
				for range 1 + random.IntN(4) {
					link := randomLink{random.IntN(len(randomSteps)), random.IntN(len(results)), []int{0, 0, -1, 1, 3, 7}[random.IntN(6)]}
					args.Links = append(args.Links, link)
					want = randomSteps[link.Step].plain(want, results[link.Other])
					results = append(results, want)
					t.Logf("%s(with #%d, into %d)", randomSteps[link.Step].name, link.Other, link.Partitions)
				}
				args = randomArgs{Earlier: randomPipeline.On(s, args)}
				t.Log("and in another Dataset:")
			}

			want = slices.SortedFunc(slices.Values(want), byEntry)
			for range 2 { // the second time from what the first left behind, less what is released
				if got := mustCollect(t, sortEntries.On(s, args.Earlier)); !slices.Equal(got, want) {
					t.Fatalf("got %d records, which are not the %d expected", len(got), len(want))
				}
				if args.Earlier.Release(); seed%16 == 1 {
					loseMapOutputs(t, tmp)
				}
			}
		})
	}
}
