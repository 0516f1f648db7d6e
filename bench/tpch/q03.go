package tpch

import (
	"cmp"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// shippingPriority finds the ten orders of one segment that had the most revenue still to ship on 1995-03-15.
func shippingPriority(db DB) rdd.RDD[string] {
	type customer struct {
		Key     int64  `parquet:"c_custkey"`
		Segment string `parquet:"c_mktsegment"`
	}
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Placed   time.Time `parquet:"o_orderdate"`
		Priority int       `parquet:"o_shippriority"`
	}
	type item struct {
		sale
		Order   int64     `parquet:"l_orderkey"`
		Shipped time.Time `parquet:"l_shipdate"`
	}
	today := day(1995, time.March, 15)

	builders := rdd.Map(read[customer](db, "customer", files.Equal("c_mktsegment", "BUILDING")), func(c customer) member { return memberOf(c.Key) })
	placed := rdd.KeyBy(read[order](db, "orders", files.Below("o_orderdate", today)), func(o order) int64 { return o.Customer })
	theirs := rdd.Map(rdd.SemiJoin(placed, builders), func(o keyed[order]) keyed[order] { return rdd.KV(o.Value.Key, o.Value) })
	due := rdd.Map(read[item](db, "lineitem", files.AtLeast("l_shipdate", today.AddDate(0, 0, 1))), func(i item) keyed[dec4] {
		return rdd.KV(i.Order, i.revenue())
	})
	each := rdd.JoinWith(due, theirs, func(_ int64, revenue dec4, o order) rdd.Pair[order, dec4] { return rdd.KV(o, revenue) })
	first := rdd.TakeOrdered(rdd.ReduceByKey(each, add), 10, func(a, b rdd.Pair[order, dec4]) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), a.Key.Placed.Compare(b.Key.Placed), cmp.Compare(a.Key.Key, b.Key.Key))
	})
	return rdd.Map(first, func(r rdd.Pair[order, dec4]) string { return line(r.Key.Key, r.Value, r.Key.Placed, r.Key.Priority) })
}
