package tpch

import (
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// smallQuantityRevenue gives the yearly sales of some parts in quantities under a fifth of the part's mean.
func smallQuantityRevenue(db DB) rdd.RDD[string] {
	type part struct {
		Key       int64  `parquet:"p_partkey"`
		Brand     string `parquet:"p_brand"`
		Container string `parquet:"p_container"`
	}
	type item struct {
		Part     int64 `parquet:"l_partkey"`
		Quantity dec2  `parquet:"l_quantity,decimal(2:15)"`
		Price    dec2  `parquet:"l_extendedprice,decimal(2:15)"`
	}
	const years = 7

	parts := read[part](db, "part", files.Equal("p_brand", "Brand#23"), files.Equal("p_container", "MED BOX"))
	items := rdd.KeyBy(read[item](db, "lineitem"), func(i item) int64 { return i.Part })
	chosen := rdd.SemiJoin(items, rdd.Map(parts, func(p part) member { return memberOf(p.Key) }))
	small := rdd.FlatMap(rdd.Values(rdd.GroupByKey(chosen)), func(items []item, emit func(dec2)) {
		var total dec2
		for _, i := range items {
			total += i.Quantity
		}
		for _, i := range items {
			if 5*i.Quantity*dec2(len(items)) < total {
				emit(i.Price)
			}
		}
	})
	return rdd.Map(rdd.Fold(small, 0, add), func(sales dec2) string { return quotient(sales, years*one) })
}
