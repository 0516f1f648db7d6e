package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"syscall"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// stop is a place in a stage at which a test can step in, before a task has read its input. If the
// gate PLACE.hold exists, partitions from first on open PLACE.held.PARTITION and wait for "resume".
// If PLACE.full exists, the worker has no more room in any file.
func stop[T any](place string, first int, r rdd.RDD[T]) rdd.RDD[T] {
	return rdd.MapPartitions(r, func(t *rdd.Task, in iter.Seq[T], emit func(T)) (err error) {
		if isOpen(place+".hold") && t.Partition() >= first {
			err = errors.Join(open(fmt.Sprint(place, ".held.", t.Partition())), await(t.Context(), "resume"))
		}
		if isOpen(place + ".full") {
			err = errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100, Max: 100}))
		}
		if err != nil {
			return err
		}
		for v := range in {
			emit(v)
		}
		return nil
	})
}

func isOpen(gate string) bool {
	_, err := os.Stat(gates + "/" + gate)
	return err == nil
}

// threeShuffles sums the numbers below 200,000 by their last four digits, deals the sums out, and writes
// their sums by the last two digits.
var threeShuffles = rdd.Define("three shuffles", func(p *rdd.Plan, dir string) rdd.RDD[files.Part] {
	add := func(a, b int64) int64 { return a + b }
	lines := p.Counter("lines")
	cells := rdd.MapPartitions(rdd.Range(p, 0, 200_000, rdd.Partitions(2)), func(t *rdd.Task, in iter.Seq[int64], emit func(cell)) error {
		for n := range in {
			emit(rdd.KV(n%10_000, n))
		}
		return meet(t, "spread", t.Partition()) // so that both nodes hold output
	})
	dealt := stop("middle", 2, rdd.Repartition(rdd.ReduceByKey(cells, add, rdd.Partitions(4)), 4))
	sums := rdd.ReduceByKey(rdd.Map(dealt, func(c cell) cell { return rdd.KV(c.Key%100, c.Value) }), add, rdd.Partitions(1))
	return files.WriteText(rdd.Map(stop("write", 0, sums), func(c cell) string {
		lines.Add(1)
		return fmt.Sprint(c.Key, " ", c.Value)
	}), dir)
})

func shuffleThrice(ctx context.Context, s *rdd.Session) error {
	d := threeShuffles.On(s, gates+"/out")
	parts, err := d.Collect(ctx)
	if err == nil && isOpen("committed.hold") {
		err = errors.Join(open("committed.held"), await(ctx, "resume"))
	}
	if err != nil {
		return err
	}
	counted, err := d.Counter("lines")
	return show(fmt.Sprintf("%d part, %d records, %d counted", len(parts), parts[0].Records, counted), err)
}
