package tpch

import (
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// forecastRevenueChange totals a year's discounts of 5 to 7% on small quantities.
func forecastRevenueChange(db DB) rdd.RDD[string] {
	type item struct {
		sale
		Quantity dec2      `parquet:"l_quantity,decimal(2:15)"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	from := day(1994, time.January, 1)

	items := read[item](db, "lineitem",
		files.AtLeast("l_shipdate", from), files.Below("l_shipdate", from.AddDate(1, 0, 0)),
		files.AtLeast[dec2]("l_discount", 5), files.Below[dec2]("l_discount", 8),
		files.Below("l_quantity", 24*one))
	discounts := rdd.Map(items, func(i item) dec4 { return i.Price.times(i.Discount) })
	return rdd.Map(rdd.Fold(discounts, 0, add), dec4.String)
}
