package tpch

import (
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// nationalMarketShare gives Brazil's share of America's purchases of one type of part, in 1995 and 1996.
func nationalMarketShare(db DB) rdd.RDD[string] {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Type string `parquet:"p_type"`
	}
	type item struct {
		sale
		Order    int64 `parquet:"l_orderkey"`
		Part     int64 `parquet:"l_partkey"`
		Supplier int64 `parquet:"l_suppkey"`
	}
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Placed   time.Time `parquet:"o_orderdate"`
	}
	type purchase struct {
		Supplier int64
		Year     int
		Revenue  dec4
	}

	parts := rdd.Map(read[part](db, "part", files.Equal("p_type", "ECONOMY ANODIZED STEEL")), func(p part) member { return memberOf(p.Key) })
	items := rdd.KeyBy(read[item](db, "lineitem"), func(i item) int64 { return i.Part })
	steel := rdd.KeyBy(rdd.Values(rdd.SemiJoin(items, parts)), func(i item) int64 { return i.Order })
	orders := read[order](db, "orders", files.AtLeast("o_orderdate", day(1995, time.January, 1)), files.Below("o_orderdate", day(1997, time.January, 1)))
	purchases := rdd.JoinWith(rdd.KeyBy(orders, func(o order) int64 { return o.Key }), steel, func(_ int64, o order, i item) keyed[purchase] {
		return rdd.KV(o.Customer, purchase{i.Supplier, o.Placed.Year(), i.revenue()})
	})
	american := rdd.Values(rdd.SemiJoin(purchases, customersIn(db, nationsOf(db, "AMERICA"))))
	bySupplier := rdd.KeyBy(american, func(p purchase) int64 { return p.Supplier })
	shares := rdd.JoinWith(bySupplier, suppliersIn(db, allNations(db)), func(_ int64, p purchase, nation string) rdd.Pair[int, share] {
		return rdd.KV(p.Year, shareOf(p.Revenue, nation == "BRAZIL"))
	})
	return rdd.Map(rdd.SortByKey(rdd.ReduceByKey(shares, share.plus)), func(r rdd.Pair[int, share]) string {
		return line(r.Key, quotient(r.Value.Part, r.Value.Whole))
	})
}
