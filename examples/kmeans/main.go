// Command kmeans finds the centres of clusters of points.
//
//	kmeans [-k 2] PATTERN
//
// The input is CSV with the columns x and y.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

type point struct{ X, Y float64 }

func distance(a, b point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

// The points are parsed once, and every round reads them from the cache.
var load = rdd.Define("load", func(p *rdd.Plan, pattern string) rdd.RDD[point] {
	return files.CSV[point](p, pattern).Cache()
})

type start struct {
	Points rdd.Dataset[point]
	K      int
}

var pickCentres = rdd.Define("pick centres", func(p *rdd.Plan, s start) rdd.RDD[point] {
	return rdd.TakeSample(s.Points.In(p), s.K, 1)
})

type round struct {
	Points  rdd.Dataset[point]
	Centres []point // arguments reach each executor once
}

type sum struct{ X, Y, N float64 }

var sumByCentre = rdd.Define("sum by centre", func(p *rdd.Plan, r round) rdd.RDD[rdd.Pair[int, sum]] {
	assigned := rdd.Map(r.Points.In(p), func(at point) rdd.Pair[int, sum] {
		nearest := 0
		for i, centre := range r.Centres {
			if distance(at, centre) < distance(at, r.Centres[nearest]) {
				nearest = i
			}
		}
		return rdd.KV(nearest, sum{at.X, at.Y, 1})
	})
	return rdd.ReduceByKey(assigned, func(a, b sum) sum { return sum{a.X + b.X, a.Y + b.Y, a.N + b.N} })
})

const (
	maxRounds = 100
	tolerance = 1e-6
)

func cluster(ctx context.Context, s *rdd.Session, pattern string, k int) ([]point, error) {
	points := load.On(s, pattern)
	centres, err := pickCentres.On(s, start{points, k}).Collect(ctx)
	if err != nil {
		return nil, err
	}
	for range maxRounds {
		sums, err := sumByCentre.On(s, round{points, centres}).Collect(ctx)
		if err != nil {
			return nil, err
		}
		var moved float64
		for _, c := range sums {
			mean := point{c.Value.X / c.Value.N, c.Value.Y / c.Value.N}
			moved = max(moved, distance(mean, centres[c.Key]))
			centres[c.Key] = mean
		}
		if moved < tolerance {
			break
		}
	}
	return centres, nil
}

func main() {
	k := flag.Int("k", 2, "how many clusters to find")
	flag.Parse()

	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if flag.NArg() != 1 || *k < 1 {
			return errors.New("usage: kmeans [-k 2] PATTERN")
		}
		centres, err := cluster(ctx, s, flag.Arg(0), *k)
		for _, c := range centres {
			fmt.Printf("%g\t%g\n", c.X, c.Y)
		}
		return err
	})
}
