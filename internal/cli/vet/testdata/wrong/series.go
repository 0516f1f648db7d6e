package main

import (
	"context"
	"iter"
	"time"

	"github.com/wick/wick/libs/rdd"
)

var sign, pause, weight, bucket, fee, leftLag, rightLag, fallback int64

var series = rdd.Define("series", func(p *rdd.Plan, _ int64) rdd.RDD[int64] {
	keyed := func(r rdd.RDD[int64]) rdd.RDD[rdd.Pair[int64, int64]] {
		return rdd.KeyBy(r, func(n int64) int64 { return n })
	}
	r := rdd.DistinctBy(rdd.Range(p, 0, 9), func(n int64) int64 { return n / bucket }) // bucket
	r = rdd.MapSortedGroups(keyed(r),
		func(a, b int64) int { return int(sign * (a - b)) }, // sign
		func(_ int64, _ iter.Seq[int64], emit func(int64)) error {
			emit(pause) // pause
			return nil
		})
	top := rdd.TopByKey(keyed(r), 1, func(a, b int64) int { return int(weight*a - b) })         // weight
	r = rdd.JoinWith(keyed(r), top, func(_, left int64, _ []int64) int64 { return left + fee }) // fee
	return rdd.AsOfJoin(keyed(r), keyed(r),
		func(n int64) time.Time { return time.Unix(n+leftLag, 0) },        // leftLag
		func(n int64) time.Time { return time.Unix(n+rightLag, 0) },       // rightLag
		func(_, _ int64, _ rdd.Optional[int64]) int64 { return fallback }) // fallback
})

func tune(ctx context.Context, s *rdd.Session) error {
	sign = 1     // want `sets sign after` sign
	pause = 1    // want `sets pause after` pause
	weight = 1   // want `sets weight after` weight
	bucket = 1   // want `sets bucket after` bucket
	fee = 1      // want `sets fee after` fee
	leftLag = 1  // want `sets leftLag after` leftLag
	rightLag = 1 // want `sets rightLag after` rightLag
	fallback = 1 // want `sets fallback after` fallback
	return series.On(s, 0).Run(ctx)
}
