package tpch

import (
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// orderPriorityChecking counts a quarter's orders that had an item arrive late, by priority.
func orderPriorityChecking(db DB) rdd.RDD[string] {
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Placed   time.Time `parquet:"o_orderdate"`
		Priority string    `parquet:"o_orderpriority"`
	}
	type item struct {
		Order    int64     `parquet:"l_orderkey"`
		Promised time.Time `parquet:"l_commitdate"`
		Received time.Time `parquet:"l_receiptdate"`
	}
	from := day(1993, time.July, 1)

	orders := read[order](db, "orders", files.AtLeast("o_orderdate", from), files.Below("o_orderdate", from.AddDate(0, 3, 0)))
	priorities := rdd.Map(orders, func(o order) keyed[string] { return rdd.KV(o.Key, o.Priority) })
	late := rdd.FlatMap(read[item](db, "lineitem"), func(i item, emit func(member)) {
		if i.Promised.Before(i.Received) {
			emit(memberOf(i.Order))
		}
	})
	counts := rdd.CountByValue(rdd.Values(rdd.SemiJoin(priorities, late)))
	return rdd.Map(rdd.SortByKey(counts), func(r rdd.Pair[string, int64]) string { return line(r.Key, r.Value) })
}
