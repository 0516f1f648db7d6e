package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/libs/rdd"
)

var failsThrice = rdd.Define("fails thrice", func(p *rdd.Plan, _ struct{}) rdd.RDD[int] {
	return tasks(p, 1, func(t *rdd.Task) (int, error) {
		if t.Attempt() < 3 {
			return 0, errors.New("this machine is no good")
		}
		return t.Attempt(), nil
	})
})

func failThreeTimes(ctx context.Context, s *rdd.Session) error {
	return show(failsThrice.On(s, struct{}{}).Collect(ctx))
}

// straggler's first attempt at partition 0 never ends by itself.
var straggler = rdd.Define("straggler", func(p *rdd.Plan, _ struct{}) rdd.RDD[int] {
	return tasks(p, 2, func(t *rdd.Task) (int, error) {
		if t.Partition() == 0 && t.Attempt() == 0 {
			return 0, await(t.Context(), "never")
		}
		return t.Attempt(), nil
	})
})

func outrunStraggler(ctx context.Context, s *rdd.Session) error {
	return show(straggler.On(s, struct{}{}).Collect(ctx))
}

// hog takes both slots until another job has been submitted, and then keeps any that it gets until that
// job has ended.
var hog = rdd.Define("hog", func(p *rdd.Plan, _ struct{}) rdd.RDD[bool] {
	return tasks(p, 4, func(t *rdd.Task) (bool, error) {
		if t.Partition() > 1 {
			return true, await(t.Context(), "served")
		}
		return true, errors.Join(meet(t, "hog", t.Partition()), open("hogging"), await(t.Context(), "submitted"))
	})
})

// sharePools ends only if the later job gets both slots.
func sharePools(ctx context.Context, s *rdd.Session) error {
	s.Listen(func(e rdd.Event) {
		if e.Type == "JobStart" && strings.Contains(string(e.JSON), `"pool":"web"`) {
			_ = open("submitted") // or else the test times out
		}
	})
	var both errgroup.Group
	both.Go(func() error { return show(hog.On(s, struct{}{}).Count(rdd.WithJob(ctx, rdd.Job{Pool: "batch"}))) })
	both.Go(func() error {
		return errors.Join(await(ctx, "hogging"), awaitBothExecutors(rdd.WithJob(ctx, rdd.Job{Pool: "web"}), s), open("served"))
	})
	return both.Wait()
}

// computedOnce fails a task that computes a record for the second time.
func computedOnce(step string, r rdd.RDD[int64]) rdd.RDD[int64] {
	return rdd.TryMap(r, func(n int64) (int64, error) { return n, os.Mkdir(fmt.Sprint(gates, "/", step, n), 0o700) })
}

var (
	cachedOnce = rdd.Define("cached once", func(p *rdd.Plan, _ struct{}) rdd.RDD[int64] {
		return computedOnce("cached", rdd.Range(p, 0, 6, rdd.Partitions(3))).Cache()
	})
	shuffledOnce = rdd.Define("shuffled once", func(p *rdd.Plan, _ struct{}) rdd.RDD[int64] {
		return rdd.Repartition(computedOnce("shuffled", rdd.Range(p, 0, 8, rdd.Partitions(2))), 2)
	})
	kept []rdd.Dataset[int64]
)

// keep leaves cached blocks and map outputs on the executors, for reread.
func keep(ctx context.Context, s *rdd.Session) error {
	kept = append(kept, cachedOnce.On(s, struct{}{}), shuffledOnce.On(s, struct{}{}))
	return reread(ctx, s)
}

func reread(ctx context.Context, _ *rdd.Session) error {
	return errors.Join(show(kept[0].Count(ctx)), show(kept[1].Count(ctx)))
}

var held = rdd.Define("held", func(p *rdd.Plan, _ struct{}) rdd.RDD[int] {
	return tasks(p, 1, func(t *rdd.Task) (int, error) {
		return t.Attempt(), errors.Join(open("running"), await(t.Context(), "let-go"))
	})
})

func hold(ctx context.Context, s *rdd.Session) error {
	return show(held.On(s, struct{}{}).Collect(ctx))
}

var dealt = rdd.Define("dealt", func(p *rdd.Plan, _ struct{}) rdd.RDD[int64] {
	return rdd.Repartition(rdd.Distinct(numbers(p, 100)), 2)
})

// spanRollback loses a repartition's output between two jobs of one action.
func spanRollback(ctx context.Context, s *rdd.Session) error {
	d := dealt.On(s, struct{}{})
	for _, err := range d.All(ctx) {
		if err != nil {
			return err
		}
		d.Release()
	}
	return nil
}
