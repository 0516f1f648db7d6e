package tpch

import (
	"cmp"

	"github.com/wick/wick/libs/rdd"
)

// customerDistribution counts the customers by how many orders they have placed without special requests.
func customerDistribution(db DB) rdd.RDD[string] {
	type customer struct {
		Key int64 `parquet:"c_custkey"`
	}
	type order struct {
		Customer int64  `parquet:"o_custkey"`
		Comment  string `parquet:"o_comment"`
	}

	buyers := rdd.FlatMap(read[order](db, "orders"), func(o order, emit func(int64)) {
		if !mentions(o.Comment, "special", "requests") {
			emit(o.Customer)
		}
	})
	customers := rdd.Map(read[customer](db, "customer"), func(c customer) member { return memberOf(c.Key) })
	orderCounts := rdd.LeftJoinWith(customers, rdd.CountByValue(buyers), func(_ int64, _ struct{}, orders rdd.Optional[int64]) int64 {
		return orders.Value
	})
	sorted := rdd.SortFunc(rdd.CountByValue(orderCounts), func(a, b rdd.Pair[int64, int64]) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(b.Key, a.Key))
	})
	return rdd.Map(sorted, func(r rdd.Pair[int64, int64]) string { return line(r.Key, r.Value) })
}
