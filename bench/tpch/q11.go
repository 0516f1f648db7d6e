package tpch

import (
	"cmp"

	"github.com/wick/wick/libs/rdd"
)

// importantStock finds the parts that are over a ten-thousandth of the value of all the stock in Germany.
func importantStock(db DB) rdd.RDD[string] {
	type stock struct {
		Part      int64 `parquet:"ps_partkey"`
		Supplier  int64 `parquet:"ps_suppkey"`
		Available int64 `parquet:"ps_availqty"`
		Cost      dec2  `parquet:"ps_supplycost,decimal(2:15)"`
	}

	stocks := rdd.Map(read[stock](db, "partsupp"), func(s stock) keyed[keyed[dec2]] {
		return rdd.KV(s.Supplier, rdd.KV(s.Part, s.Cost*dec2(s.Available)))
	})
	german := rdd.Values(rdd.SemiJoin(stocks, suppliersIn(db, nationsNamed(db, "GERMANY"))))
	values := rdd.ReduceByKey(german, add)
	total := rdd.Fold(rdd.Values(values), 0, add)
	important := rdd.Keys(rdd.Filter(rdd.Cartesian(values, total), func(p rdd.Pair[keyed[dec2], dec2]) bool {
		part, total := p.Key, p.Value
		return part.Value*10_000 > total
	}))
	sorted := rdd.SortFunc(important, func(a, b keyed[dec2]) int { return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key)) })
	return rdd.Map(sorted, func(r keyed[dec2]) string { return line(r.Key, r.Value) })
}
