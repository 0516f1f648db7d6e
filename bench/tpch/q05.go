package tpch

import (
	"cmp"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// localSupplierVolume totals a year's revenue from suppliers in their customer's own nation, for each nation of Asia.
func localSupplierVolume(db DB) rdd.RDD[string] {
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Placed   time.Time `parquet:"o_orderdate"`
	}
	type item struct {
		sale
		Order    int64 `parquet:"l_orderkey"`
		Supplier int64 `parquet:"l_suppkey"`
	}
	type delivery struct {
		To      string
		Revenue dec4
	}
	from, asia := day(1994, time.January, 1), nationsOf(db, "ASIA")

	orders := read[order](db, "orders", files.AtLeast("o_orderdate", from), files.Below("o_orderdate", from.AddDate(1, 0, 0)))
	byCustomer := rdd.Map(orders, func(o order) keyed[int64] { return rdd.KV(o.Customer, o.Key) })
	destinations := rdd.JoinWith(byCustomer, customersIn(db, asia), func(_, order int64, nation string) keyed[string] { return rdd.KV(order, nation) })
	items := rdd.KeyBy(read[item](db, "lineitem"), func(i item) int64 { return i.Order })
	deliveries := rdd.JoinWith(items, destinations, func(_ int64, i item, nation string) keyed[delivery] {
		return rdd.KV(i.Supplier, delivery{nation, i.revenue()})
	})
	local := rdd.FlatMap(rdd.Values(rdd.Join(deliveries, suppliersIn(db, asia))), func(j rdd.Joined[delivery, string], emit func(rdd.Pair[string, dec4])) {
		if j.Left.To == j.Right {
			emit(rdd.KV(j.Right, j.Left.Revenue))
		}
	})
	sorted := rdd.SortFunc(rdd.ReduceByKey(local, add), func(a, b rdd.Pair[string, dec4]) int { return cmp.Compare(b.Value, a.Value) })
	return rdd.Map(sorted, func(r rdd.Pair[string, dec4]) string { return line(r.Key, r.Value) })
}
