package main

import (
	"fmt"
	"os"

	"github.com/wick/wick/libs/rdd"
)

// adapts has a join of each plan, and fails on the number that it is given.
var adapts = rdd.Define("adapts", func(p *rdd.Plan, poison int64) rdd.RDD[int64] {
	side := func(keep func(int64) bool, key func(int64) int64) rdd.RDD[rdd.Pair[int64, int64]] {
		return rdd.KeyBy(rdd.Filter(rdd.Range(p, 0, 100_000), keep), key)
	}
	small := side(func(i int64) bool { return i < 100 }, func(i int64) int64 { return i })
	large := side(func(i int64) bool { return i%10 != 1 }, func(i int64) int64 { return i % 1000 })
	hot := side(func(int64) bool { return true }, func(i int64) int64 { return i % 2 * i })
	one := func(_, left, _ int64) int64 {
		if left == poison && os.Getenv("CURED") == "" {
			panic(fmt.Sprint("poisoned by ", left))
		}
		return 1
	}
	return rdd.Fold(rdd.Union(rdd.JoinWith(large, small, one), rdd.JoinWith(hot, small, one, rdd.Partitions(4))), 0, func(a, b int64) int64 { return a + b })
})
