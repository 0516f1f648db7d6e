// Command join totals orders by their customer's country.
//
//	join ORDERS CUSTOMERS
//
// Both are CSV with headers: customer and cents, and id and country.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

type order struct{ Customer, Cents int64 }

type customer struct {
	ID      int64
	Country string
}

type total struct{ Orders, Cents int64 }

type inputs struct{ Orders, Customers string }

var revenue = rdd.Define("revenue", func(p *rdd.Plan, in inputs) rdd.RDD[rdd.Pair[string, total]] {
	cents := rdd.Map(files.CSV[order](p, in.Orders), func(o order) rdd.Pair[int64, int64] {
		return rdd.KV(o.Customer, o.Cents)
	})
	countries := rdd.Map(files.CSV[customer](p, in.Customers), func(c customer) rdd.Pair[int64, string] {
		return rdd.KV(c.ID, c.Country)
	})
	// A left join keeps the orders of customers who are not listed. If the customers are sure to fit in
	// memory, BroadcastLeftJoin does the same with no shuffle.
	joined := rdd.Values(rdd.LeftJoin(cents, countries))
	byCountry := rdd.Map(joined, func(j rdd.Joined[int64, rdd.Optional[string]]) rdd.Pair[string, total] {
		if !j.Right.Present {
			return rdd.KV("unknown", total{1, j.Left})
		}
		return rdd.KV(j.Right.Value, total{1, j.Left})
	})
	totals := rdd.ReduceByKey(byCountry, func(a, b total) total { return total{a.Orders + b.Orders, a.Cents + b.Cents} })
	return rdd.SortByKey(totals)
})

func main() {
	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if len(os.Args) != 3 {
			return errors.New("usage: join ORDERS CUSTOMERS")
		}
		totals, err := revenue.On(s, inputs{os.Args[1], os.Args[2]}).Collect(ctx)
		for _, t := range totals {
			fmt.Printf("%s\t%d\t%d\n", t.Key, t.Value.Orders, t.Value.Cents)
		}
		return err
	})
}
