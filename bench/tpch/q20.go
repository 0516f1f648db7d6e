package tpch

import (
	"strings"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// potentialPartPromotion finds the Canadian suppliers that hold over half as much of a forest part as they shipped in 1994.
func potentialPartPromotion(db DB) rdd.RDD[string] {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Name string `parquet:"p_name"`
	}
	type stock struct {
		Part      int64 `parquet:"ps_partkey"`
		Supplier  int64 `parquet:"ps_suppkey"`
		Available dec2  `parquet:"ps_availqty,decimal(2:15)"`
	}
	type item struct {
		Part     int64     `parquet:"l_partkey"`
		Supplier int64     `parquet:"l_suppkey"`
		Quantity dec2      `parquet:"l_quantity,decimal(2:15)"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	type supplier struct {
		Key     int64  `parquet:"s_suppkey"`
		Name    string `parquet:"s_name"`
		Address string `parquet:"s_address"`
		Nation  int64  `parquet:"s_nationkey"`
	}
	from := day(1994, time.January, 1)

	forest := rdd.FlatMap(read[part](db, "part"), func(p part, emit func(member)) {
		if strings.HasPrefix(p.Name, "forest") {
			emit(memberOf(p.Key))
		}
	})
	items := read[item](db, "lineitem", files.AtLeast("l_shipdate", from), files.Below("l_shipdate", from.AddDate(1, 0, 0)))
	each := rdd.JoinWith(rdd.KeyBy(items, func(i item) int64 { return i.Part }), forest, func(_ int64, i item, _ struct{}) rdd.Pair[supply, dec2] {
		return rdd.KV(supply{i.Part, i.Supplier}, i.Quantity)
	})
	stocks := rdd.Map(read[stock](db, "partsupp"), func(s stock) rdd.Pair[supply, dec2] { return rdd.KV(supply{s.Part, s.Supplier}, s.Available) })
	hasExcess := rdd.JoinWith(stocks, rdd.ReduceByKey(each, add), func(s supply, available, shipped dec2) keyed[bool] {
		return rdd.KV(s.Supplier, 2*available > shipped)
	})
	overstocked := rdd.Filter(hasExcess, func(s keyed[bool]) bool { return s.Value })
	suppliers := rdd.KeyBy(read[supplier](db, "supplier"), func(s supplier) int64 { return s.Nation })
	canadian := rdd.KeyBy(rdd.Values(rdd.SemiJoin(suppliers, nationsNamed(db, "CANADA"))), func(s supplier) int64 { return s.Key })
	addresses := rdd.Map(rdd.Values(rdd.SemiJoin(canadian, overstocked)), func(s supplier) rdd.Pair[string, string] { return rdd.KV(s.Name, s.Address) })
	return rdd.Map(rdd.SortByKey(addresses), func(r rdd.Pair[string, string]) string { return line(r.Key, r.Value) })
}
