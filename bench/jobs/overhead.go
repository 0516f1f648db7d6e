package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/libs/rdd"
)

var oneElementTasks = rdd.Define("tasks", func(p *rdd.Plan, items []int) rdd.RDD[int] {
	return rdd.Parallelize(p, items, rdd.Partitions(len(items)))
})

// thirdRound reports a job's third run in one application, as is done for Spark.
func thirdRound(run job) job {
	return func(ctx context.Context, s *rdd.Session, at folders) (string, error) {
		for range 2 {
			if _, err := run(ctx, s, at); err != nil {
				return "", err
			}
		}
		return run(ctx, s, at)
	}
}

// tasks is one job of n tasks that each count a single element.
func tasks(n int) job {
	return func(ctx context.Context, s *rdd.Session, _ folders) (string, error) {
		start := time.Now()
		seen, err := oneElementTasks.On(s, make([]int, n)).Count(ctx)
		return fmt.Sprintf("seconds=%f answer=%d", time.Since(start).Seconds(), seen), err
	}
}

// latency runs 200 one-task jobs, one after another, and reports the median.
func latency(ctx context.Context, s *rdd.Session, _ folders) (string, error) {
	one := oneElementTasks.On(s, []int{0})
	times := make([]time.Duration, 200)
	var seen int64
	for i := range times {
		start := time.Now()
		n, err := one.Count(ctx)
		if err != nil {
			return "", err
		}
		times[i] = time.Since(start)
		seen += n
	}
	slices.Sort(times)
	return fmt.Sprintf("seconds=%f answer=%d", times[99].Seconds(), seen), nil
}

// trivial adds 1 and 2, from two tasks. It is timed from outside.
func trivial(ctx context.Context, s *rdd.Session, _ folders) (string, error) {
	terms, err := oneElementTasks.On(s, []int{1, 2}).Collect(ctx)
	sum := 0
	for _, term := range terms {
		sum += term
	}
	return fmt.Sprintf("answer=%d", sum), err
}
