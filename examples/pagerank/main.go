// Command pagerank prints the best-ranked pages of a graph.
//
//	pagerank [-rounds 10] [-top 10] PATTERN
//
// Each line of input is a link: two names with a space between.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

type rank = rdd.Pair[string, float64]

type job struct {
	Links       string
	Rounds, Top int
}

var pageRank = rdd.Define("pagerank", func(p *rdd.Plan, j job) rdd.RDD[rank] {
	edges := rdd.TryMap(files.Text(p, j.Links), func(line string) (rdd.Pair[string, string], error) {
		from, to, ok := strings.Cut(line, " ")
		if !ok {
			return rdd.Pair[string, string]{}, fmt.Errorf("%q is not two names with a space between", line)
		}
		return rdd.KV(from, to), nil
	})
	// Links and ranks are partitioned alike, so each round's join needs no shuffle.
	links := rdd.GroupByKey(edges).Cache()
	ranks := rdd.MapValues(links, func([]string) float64 { return 1 })
	for range j.Rounds {
		shares := rdd.FlatMap(rdd.Join(links, ranks), func(page rdd.Pair[string, rdd.Joined[[]string, float64]], emit func(rank)) {
			emit(rdd.KV(page.Key, 0.0)) // so that a page which nothing links to keeps a rank
			for _, to := range page.Value.Left {
				emit(rdd.KV(to, page.Value.Right/float64(len(page.Value.Left))))
			}
		})
		sums := rdd.ReduceByKey(shares, func(a, b float64) float64 { return a + b })
		ranks = rdd.MapValues(sums, func(sum float64) float64 { return 0.15 + 0.85*sum })
	}
	return rdd.Top(ranks, j.Top, func(a, b rank) int { return cmp.Compare(a.Value, b.Value) })
})

func main() {
	rounds := flag.Int("rounds", 10, "how many rounds to run")
	top := flag.Int("top", 10, "how many pages to print")
	flag.Parse()

	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if flag.NArg() != 1 {
			return errors.New("usage: pagerank [-rounds 10] [-top 10] PATTERN")
		}
		best, err := pageRank.On(s, job{flag.Arg(0), *rounds, *top}).Collect(ctx)
		for _, r := range best {
			fmt.Printf("%s\t%.4f\n", r.Key, r.Value)
		}
		return err
	})
}
