package rdd_test

import (
	"iter"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type numberPair = rdd.Pair[int64, int64]

// hundredPairs is ten pairs for each key from 0 to 9.
func hundredPairs(p *rdd.Plan, partitions int) rdd.RDD[numberPair] {
	return countUp(p, 100, func(i int64) (int64, int64) { return i % 10, i }, rdd.Partitions(partitions))
}

func hashedPairs(p *rdd.Plan, partitions int) rdd.RDD[numberPair] {
	return rdd.PartitionBy(hundredPairs(p, 2), rdd.Partitions(partitions))
}

func byRemainder(p *rdd.Plan, n int64) rdd.Option {
	return rdd.Partitioner(p, int(n), func(k int64) int { return int(k % n) })
}

// jobShape is what it took to compute a Dataset.
type jobShape struct{ Partitions, Shuffles, Records int }

func jobShapeOf[T any](t *testing.T, s *rdd.Session, build func(p *rdd.Plan) rdd.RDD[T]) (shape jobShape) {
	t.Helper()
	log := recordEvents(t, s)
	for _, records := range mustCollect(t, datasetOf(s, func(p *rdd.Plan) rdd.RDD[[]T] { return byPartition(build(p)) })) {
		shape.Partitions++
		shape.Records += len(records)
	}
	for _, e := range log.take(wire.StageCompleted) {
		if e.Stage.Shuffle != 0 {
			shape.Shuffles++
		}
	}
	return shape
}

// Which partitioner a join plans before it has seen any size, and which inputs it leaves where they are.
func TestJoinsReusePartitioners(t *testing.T) {
	type side = rdd.RDD[numberPair]
	for name, c := range map[string]struct {
		sides                func(p *rdd.Plan) (side, side)
		partitions, shuffles int
	}{
		"no partitioner":   {func(p *rdd.Plan) (side, side) { return hundredPairs(p, 3), hundredPairs(p, 5) }, 5, 2},
		"fewer than cores": {func(p *rdd.Plan) (side, side) { return hundredPairs(p, 1), hundredPairs(p, 1) }, 2, 2},
		"equal hashes":     {func(p *rdd.Plan) (side, side) { return hashedPairs(p, 3), hashedPairs(p, 3) }, 3, 2},
		"unequal hashes":   {func(p *rdd.Plan) (side, side) { return hashedPairs(p, 3), hashedPairs(p, 4) }, 4, 3},
		"over a tenth":     {func(p *rdd.Plan) (side, side) { return hashedPairs(p, 2), hundredPairs(p, 19) }, 2, 2},
		"a tenth":          {func(p *rdd.Plan) (side, side) { return hashedPairs(p, 2), hundredPairs(p, 20) }, 20, 3},
		"custom and hashed": {func(p *rdd.Plan) (side, side) {
			return rdd.PartitionBy(hundredPairs(p, 2), byRemainder(p, 3)), hashedPairs(p, 3)
		}, 3, 3},
		"one custom": {func(p *rdd.Plan) (side, side) {
			shared := byRemainder(p, 3)
			return rdd.PartitionBy(hundredPairs(p, 2), shared), rdd.PartitionBy(hundredPairs(p, 2), shared)
		}, 3, 2},
		"two customs": {func(p *rdd.Plan) (side, side) {
			reversed := rdd.Partitioner(p, 3, func(k int64) int { return 2 - int(k%3) })
			return rdd.PartitionBy(hundredPairs(p, 2), byRemainder(p, 3)), rdd.PartitionBy(hundredPairs(p, 2), reversed)
		}, 3, 3},
		"kept and dropped": {func(p *rdd.Plan) (side, side) {
			r := hashedPairs(p, 3)
			kept := rdd.MapValues(rdd.Filter(r, func(numberPair) bool { return true }), func(v int64) int64 { return v })
			return kept, rdd.Map(r, func(p numberPair) numberPair { return rdd.KV(9-p.Key, p.Value) })
		}, 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			join := func(p *rdd.Plan) rdd.RDD[int64] { return rdd.Keys(rdd.Join(c.sides(p))) }
			fixed := rddtest.SessionWith(t, rdd.Set("wick.adaptive.enabled", "false"))
			wantEqual(t, jobShapeOf(t, fixed, join), jobShape{c.partitions, c.shuffles, 1000})
			wantEqual(t, jobShapeOf(t, rddtest.Session(t), join).Shuffles, c.shuffles)
		})
	}
}

func TestAPartitionerIsNotAssumedForOtherKeys(t *testing.T) {
	// The input is placed by its pairs' keys, and these operators place whole pairs.
	wantEqual(t, jobShapeOf(t, rddtest.Session(t), func(p *rdd.Plan) rdd.RDD[rdd.Pair[int64, int64]] {
		return rdd.CountByKey(rdd.Distinct(hashedPairs(p, 3), rdd.Partitions(3)))
	}), jobShape{2, 3, 10})

	rekeyed := func(p *rdd.Plan) rdd.RDD[rdd.Pair[int32, int64]] {
		return rdd.MapPartitions(hashedPairs(p, 3), func(_ *rdd.Task, in iter.Seq[numberPair], emit func(rdd.Pair[int32, int64])) error {
			for p := range in {
				emit(rdd.KV(int32(p.Key), p.Value))
			}
			return nil
		}, rdd.KeepsKeys())
	}
	wantEqual(t, jobShapeOf(t, rddtest.Session(t), func(p *rdd.Plan) rdd.RDD[rdd.Pair[int32, int64]] {
		return rdd.CountByKey(rekeyed(p))
	}), jobShape{2, 2, 10})
}

func TestAFalsePromiseAboutKeysIsAnError(t *testing.T) {
	wantMention(t, failureOf(t, func(p *rdd.Plan) rdd.RDD[numberPair] {
		return rdd.CountByKey(rdd.MapPartitions(hashedPairs(p, 3), func(_ *rdd.Task, _ iter.Seq[numberPair], emit func(numberPair)) error {
			emit(numberPair{Key: 42})
			return nil
		}, rdd.KeepsKeys()))
	}), "CountByKey", "the key 42", "KeepsKeys")
}

func TestACustomPartitionerServesLaterDatasets(t *testing.T) {
	s := rddtest.Session(t)
	placed := datasetOf(s, func(p *rdd.Plan) rdd.RDD[numberPair] { return rdd.CountByKey(hundredPairs(p, 2), byRemainder(p, 4)) })
	joined := rdd.Define("later", func(p *rdd.Plan, d rdd.Dataset[numberPair]) rdd.RDD[[]int64] {
		return byPartition(rdd.Keys(rdd.Join(d.In(p), rdd.Parallelize(p, []numberPair{{Key: 7}, {Key: 4}, {Key: 11}}))))
	})
	wantEqual(t, mustCollect(t, joined.On(s, placed)), [][]int64{{4}, {}, {}, {7}})
	found := rdd.Define("lookup", func(p *rdd.Plan, d rdd.Dataset[numberPair]) rdd.RDD[int64] { return rdd.Lookup(d.In(p), 7) })
	wantEqual(t, mustCollect(t, found.On(s, placed)), []int64{10})
}

func TestBadPartitionersAreClearErrors(t *testing.T) {
	site := lineBelow(2)
	wantMention(t, failureOf(t, func(p *rdd.Plan) rdd.RDD[numberPair] {
		return rdd.PartitionBy(hundredPairs(p, 1), rdd.Partitioner(p, 9, func(k int64) int { return int(k) }))
	}), site, "gave 9 for the key 9", "from 0 to 8")
	wantMention(t, failureOf(t, func(p *rdd.Plan) rdd.RDD[numberPair] {
		return rdd.PartitionBy(hundredPairs(p, 1), rdd.Partitioner(p, 2, func(string) int { return 0 }))
	}), "keys are of type int64", "takes string")
	wantMention(t, failureOf(t, func(p *rdd.Plan) rdd.RDD[numberPair] {
		return rdd.PartitionBy(hundredPairs(p, 1), byRemainder(p, 2), rdd.Partitions(3))
	}), "both Partitions and a Partitioner")
	wantMention(t, failureOf(t, func(p *rdd.Plan) rdd.RDD[numberPair] {
		return rdd.PartitionBy(hundredPairs(p, 1), byRemainder(p, 0))
	}), "0 partitions")
}

// PartitionBy moves records and changes none, not even the zone of a key.
func TestPartitionByOnlyMovesRecords(t *testing.T) {
	type dated = rdd.Pair[time.Time, string]
	noon := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	records := []dated{{noon, "a"}, {noon.In(time.FixedZone("east", 3600)), "b"}, {noon, "a"}}
	got := resultOf(t, func(p *rdd.Plan) rdd.RDD[[]dated] {
		return byPartition(rdd.PartitionBy(rdd.Parallelize(p, records), rdd.Partitioner(p, 24, time.Time.Hour)))
	})
	wantEqual(t, printed(got[12]), printed(records))
}

// A lookup reads one partition if it can tell which, and otherwise all.
func TestLookupReadsOnePartitionIfItCan(t *testing.T) {
	for name, c := range map[string]struct {
		input func(p *rdd.Plan) rdd.RDD[numberPair]
		want  jobShape
	}{
		"unpartitioned": {func(p *rdd.Plan) rdd.RDD[numberPair] { return hundredPairs(p, 5) }, jobShape{5, 0, 10}},
		"hashed":        {func(p *rdd.Plan) rdd.RDD[numberPair] { return hashedPairs(p, 5) }, jobShape{1, 1, 10}},
		"custom":        {func(p *rdd.Plan) rdd.RDD[numberPair] { return rdd.PartitionBy(hundredPairs(p, 2), byRemainder(p, 5)) }, jobShape{1, 1, 10}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, key := range []int64{0, 3, 9} {
				wantEqual(t, jobShapeOf(t, rddtest.Session(t), func(p *rdd.Plan) rdd.RDD[int64] { return rdd.Lookup(c.input(p), key) }), c.want)
			}
			wantEqual(t, resultOf(t, func(p *rdd.Plan) rdd.RDD[int64] { return rdd.Lookup(c.input(p), 10) }), nil)
		})
	}
}
