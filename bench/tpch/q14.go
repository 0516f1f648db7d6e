package tpch

import (
	"strings"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// promotionEffect gives the percentage of a month's revenue that came from promoted parts.
func promotionEffect(db DB) rdd.RDD[string] {
	type item struct {
		sale
		Part    int64     `parquet:"l_partkey"`
		Shipped time.Time `parquet:"l_shipdate"`
	}
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Type string `parquet:"p_type"`
	}
	from := day(1995, time.September, 1)

	items := read[item](db, "lineitem", files.AtLeast("l_shipdate", from), files.Below("l_shipdate", from.AddDate(0, 1, 0)))
	revenues := rdd.Map(items, func(i item) keyed[dec4] { return rdd.KV(i.Part, i.revenue()) })
	promoted := rdd.Map(read[part](db, "part"), func(p part) keyed[bool] { return rdd.KV(p.Key, strings.HasPrefix(p.Type, "PROMO")) })
	shares := rdd.JoinWith(revenues, promoted, func(_ int64, revenue dec4, promoted bool) share { return shareOf(revenue, promoted) })
	return rdd.Map(rdd.Fold(shares, share{}, share.plus), func(s share) string { return quotient(100*s.Part, s.Whole) })
}
