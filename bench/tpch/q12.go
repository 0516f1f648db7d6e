package tpch

import (
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// shippingModes counts a year's items that left in time by mail or ship but arrived late, by their order's priority.
func shippingModes(db DB) rdd.RDD[string] {
	type item struct {
		Order    int64     `parquet:"l_orderkey"`
		Shipped  time.Time `parquet:"l_shipdate"`
		Promised time.Time `parquet:"l_commitdate"`
		Received time.Time `parquet:"l_receiptdate"`
		Mode     string    `parquet:"l_shipmode"`
	}
	type order struct {
		Key      int64  `parquet:"o_orderkey"`
		Priority string `parquet:"o_orderpriority"`
	}
	type counts struct{ High, Low int64 }
	from := day(1994, time.January, 1)

	items := read[item](db, "lineitem", files.Equal("l_shipmode", "MAIL", "SHIP"),
		files.AtLeast("l_receiptdate", from), files.Below("l_receiptdate", from.AddDate(1, 0, 0)))
	delayed := rdd.FlatMap(items, func(i item, emit func(keyed[string])) {
		if i.Shipped.Before(i.Promised) && i.Promised.Before(i.Received) {
			emit(rdd.KV(i.Order, i.Mode))
		}
	})
	priorities := rdd.Map(read[order](db, "orders"), func(o order) keyed[string] { return rdd.KV(o.Key, o.Priority) })
	each := rdd.JoinWith(delayed, priorities, func(_ int64, mode, priority string) rdd.Pair[string, counts] {
		if priority == "1-URGENT" || priority == "2-HIGH" {
			return rdd.KV(mode, counts{High: 1})
		}
		return rdd.KV(mode, counts{Low: 1})
	})
	sums := rdd.ReduceByKey(each, func(a, b counts) counts { return counts{a.High + b.High, a.Low + b.Low} })
	return rdd.Map(rdd.SortByKey(sums), func(r rdd.Pair[string, counts]) string { return line(r.Key, r.Value.High, r.Value.Low) })
}
