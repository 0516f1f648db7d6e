package tpch

import (
	"cmp"
	"strings"
	"time"

	"github.com/wick/wick/libs/rdd"
)

// productTypeProfit totals the profit on green parts, by the supplier's nation and the order's year.
func productTypeProfit(db DB) rdd.RDD[string] {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Name string `parquet:"p_name"`
	}
	type stock struct {
		Part     int64 `parquet:"ps_partkey"`
		Supplier int64 `parquet:"ps_suppkey"`
		Cost     dec2  `parquet:"ps_supplycost,decimal(2:15)"`
	}
	type item struct {
		sale
		Order    int64 `parquet:"l_orderkey"`
		Part     int64 `parquet:"l_partkey"`
		Supplier int64 `parquet:"l_suppkey"`
		Quantity dec2  `parquet:"l_quantity,decimal(2:15)"`
	}
	type order struct {
		Key    int64     `parquet:"o_orderkey"`
		Placed time.Time `parquet:"o_orderdate"`
	}
	type source struct {
		Nation string
		Cost   dec2
	}
	type period struct {
		Nation string
		Year   int
	}
	type profit = rdd.Pair[period, dec4]

	green := rdd.FlatMap(read[part](db, "part"), func(p part, emit func(member)) {
		if strings.Contains(p.Name, "green") {
			emit(memberOf(p.Key))
		}
	})
	stocks := rdd.KeyBy(read[stock](db, "partsupp"), func(s stock) int64 { return s.Part })
	bySupplier := rdd.KeyBy(rdd.Values(rdd.SemiJoin(stocks, green)), func(s stock) int64 { return s.Supplier })
	sources := rdd.JoinWith(bySupplier, suppliersIn(db, allNations(db)), func(_ int64, s stock, nation string) rdd.Pair[supply, source] {
		return rdd.KV(supply{s.Part, s.Supplier}, source{nation, s.Cost})
	})
	items := rdd.KeyBy(read[item](db, "lineitem"), func(i item) supply { return supply{i.Part, i.Supplier} })
	undated := rdd.JoinWith(items, sources, func(_ supply, i item, s source) keyed[profit] {
		return rdd.KV(i.Order, rdd.KV(period{Nation: s.Nation}, i.revenue()-s.Cost.times(i.Quantity)))
	})
	years := rdd.Map(read[order](db, "orders"), func(o order) keyed[int] { return rdd.KV(o.Key, o.Placed.Year()) })
	profits := rdd.JoinWith(undated, years, func(_ int64, p profit, year int) profit {
		p.Key.Year = year
		return p
	})
	sorted := rdd.SortFunc(rdd.ReduceByKey(profits, add), func(a, b profit) int {
		return cmp.Or(cmp.Compare(a.Key.Nation, b.Key.Nation), cmp.Compare(b.Key.Year, a.Key.Year))
	})
	return rdd.Map(sorted, func(p profit) string { return line(p.Key.Nation, p.Key.Year, p.Value) })
}
