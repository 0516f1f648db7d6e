package tpch

import (
	"cmp"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// topSupplier finds the suppliers that had the most revenue in a quarter.
func topSupplier(db DB) rdd.RDD[string] {
	type item struct {
		sale
		Supplier int64     `parquet:"l_suppkey"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	type supplier struct {
		Key     int64  `parquet:"s_suppkey"`
		Name    string `parquet:"s_name"`
		Address string `parquet:"s_address"`
		Phone   string `parquet:"s_phone"`
	}
	from := day(1996, time.January, 1)

	items := read[item](db, "lineitem", files.AtLeast("l_shipdate", from), files.Below("l_shipdate", from.AddDate(0, 3, 0)))
	revenues := rdd.ReduceByKey(rdd.Map(items, func(i item) keyed[dec4] { return rdd.KV(i.Supplier, i.revenue()) }), add)
	most := rdd.Top(rdd.Values(revenues), 1, cmp.Compare)
	best := rdd.Keys(rdd.Filter(rdd.Cartesian(revenues, most), func(p rdd.Pair[keyed[dec4], dec4]) bool {
		supplier, most := p.Key, p.Value
		return supplier.Value == most
	}))
	suppliers := rdd.KeyBy(read[supplier](db, "supplier"), func(s supplier) int64 { return s.Key })
	lines := rdd.JoinWith(suppliers, best, func(key int64, s supplier, revenue dec4) keyed[string] {
		return rdd.KV(key, line(key, s.Name, s.Address, s.Phone, revenue))
	})
	return rdd.Values(rdd.SortByKey(lines))
}
