package tpch

import (
	"cmp"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// volumeShipping totals the trade between France and Germany in 1995 and 1996, by direction and year.
func volumeShipping(db DB) rdd.RDD[string] {
	type item struct {
		sale
		Order    int64     `parquet:"l_orderkey"`
		Supplier int64     `parquet:"l_suppkey"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	type order struct {
		Key      int64 `parquet:"o_orderkey"`
		Customer int64 `parquet:"o_custkey"`
	}
	type flow struct {
		From, To string
		Year     int
	}
	type volume = rdd.Pair[flow, dec4]
	nations := nationsNamed(db, "FRANCE", "GERMANY")

	items := read[item](db, "lineitem", files.AtLeast("l_shipdate", day(1995, time.January, 1)), files.Below("l_shipdate", day(1997, time.January, 1)))
	bySupplier := rdd.KeyBy(items, func(i item) int64 { return i.Supplier })
	sent := rdd.JoinWith(bySupplier, suppliersIn(db, nations), func(_ int64, i item, nation string) keyed[volume] {
		return rdd.KV(i.Order, rdd.KV(flow{From: nation, Year: i.Shipped.Year()}, i.revenue()))
	})
	orders := rdd.Map(read[order](db, "orders"), func(o order) keyed[int64] { return rdd.KV(o.Customer, o.Key) })
	destinations := rdd.JoinWith(orders, customersIn(db, nations), func(_, order int64, nation string) keyed[string] { return rdd.KV(order, nation) })
	delivered := rdd.JoinWith(sent, destinations, func(_ int64, v volume, nation string) volume {
		v.Key.To = nation
		return v
	})
	abroad := rdd.Filter(delivered, func(v volume) bool { return v.Key.From != v.Key.To })
	sorted := rdd.SortFunc(rdd.ReduceByKey(abroad, add), func(a, b volume) int {
		return cmp.Or(cmp.Compare(a.Key.From, b.Key.From), cmp.Compare(a.Key.To, b.Key.To), cmp.Compare(a.Key.Year, b.Key.Year))
	})
	return rdd.Map(sorted, func(v volume) string { return line(v.Key.From, v.Key.To, v.Key.Year, v.Value) })
}
