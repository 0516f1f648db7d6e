package rdd_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wick/wick/libs/rdd"
)

// randomSide describes one side of a join.
type randomSide struct {
	Rows, Keys, HotRows, Kept int64 // one in Kept passes its filter
	Partitions                int
	Placed                    bool
}

type textLinks = rdd.RDD[rdd.Pair[string, []int64]]

func (s randomSide) declare(p *rdd.Plan, prefix string) textLinks {
	kept := rdd.Filter(rdd.Range(p, 0, s.Rows, rdd.Partitions(s.Partitions)), func(i int64) bool { return i%s.Kept == 0 })
	pairs := rdd.Map(kept, func(i int64) rdd.Pair[string, []int64] {
		key := i * 7 % s.Keys
		if i < s.HotRows {
			key = 3
		}
		return rdd.KV(fmt.Sprint(prefix, key), []int64{i + 1})
	})
	if s.Placed {
		return rdd.PartitionBy(pairs)
	}
	return pairs
}

func joinOfKind(kind int, l, r textLinks, opt rdd.Option) links {
	type optional = rdd.Optional[[]int64]
	both := func(key string, l, r []int64) link { return rdd.KV(sumOf(l)*int64(len(key)), sumOf(r)) }
	own := func(p rdd.Pair[string, []int64]) link { return both(p.Key, p.Value, nil) }
	switch kind {
	case 0:
		return rdd.JoinWith(l, r, both, opt)
	case 1:
		return rdd.LeftJoinWith(l, r, func(key string, l []int64, r optional) link { return both(key, l, r.Value) }, opt)
	case 2:
		return rdd.RightJoinWith(l, r, func(key string, l optional, r []int64) link { return both(key, l.Value, r) }, opt)
	case 3:
		return rdd.FullJoinWith(l, r, func(key string, l, r optional) link { return both(key, l.Value, r.Value) }, opt)
	case 4:
		return rdd.Map(rdd.SemiJoin(l, r, opt), own)
	}
	return rdd.Map(rdd.SubtractByKey(l, r, opt), own)
}

// Whatever a join decides, it gives the records that it gives without adapting: after retries, and from what is left of lost outputs.
func TestRandomJoinsGiveTheSameRecordsAdaptedOrNot(t *testing.T) {
	var decisions strings.Builder
	for seed := range uint64(48) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, tmp := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
			t.Setenv("TMPDIR", tmp)
			pick := func(from ...int64) int64 { return from[random.IntN(len(from))] }
			var sides [2]randomSide
			hot := [][2]int64{{0, 0}, {25_000, 4}, {4, 25_000}, {300, 300}}[random.IntN(4)]
			for i := range sides {
				rows := max(pick(0, 500, 36_000, 36_000), hot[i])
				sides[i] = randomSide{rows, 1 + rows/pick(1, 3), hot[i], pick(1, 1, 1, 40), int(pick(1, 2, 2, 5)), random.IntN(8) == 0}
			}
			prefix, opt := []string{"", "a key that is too long to be packed"}[random.IntN(2)], []rdd.Option{{}, rdd.Partitions(6)}[random.IntN(2)]
			memory := fmt.Sprint(pick(3, 60, 1024), "m")
			t.Logf("%+v in %s", sides, memory)

			o := observe(t, func(p *rdd.Plan) links {
				return joinOfKind(int(seed%6), sides[0].declare(p, prefix), sides[1].declare(p, prefix), opt)
			}, rdd.Set("wick.executor.memory", memory), rdd.Set("wick.task.forceRetry", fmt.Sprint(seed%5 == 0)))
			if decisions.WriteString(o.decisions); seed%7 == 0 {
				loseMapOutputs(t, tmp)
				wantEqual(t, digestOf(mustCollect(t, o.dataset)), digestOf(o.records))
			}
		})
	}
	for _, decision := range []string{"is not shuffled", "A filter of its keys", "are spread", "partitions and not"} {
		if !strings.Contains(decisions.String(), decision) {
			t.Errorf("no seed has led to %q", decision)
		}
	}
}
