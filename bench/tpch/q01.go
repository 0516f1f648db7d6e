package tpch

import (
	"cmp"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// pricingSummary totals what had been shipped 90 days before 1998-12-01, by status.
func pricingSummary(db DB) rdd.RDD[string] {
	type item struct {
		sale
		Quantity   dec2      `parquet:"l_quantity,decimal(2:15)"`
		Tax        dec2      `parquet:"l_tax,decimal(2:15)"`
		ReturnFlag string    `parquet:"l_returnflag"`
		LineStatus string    `parquet:"l_linestatus"`
		Shipped    time.Time `parquet:"l_shipdate"`
	}
	type status struct{ Return, Line string }
	type totals struct {
		Quantity, Price, Discount dec2
		Revenue                   dec4
		Charge                    dec6
		Items                     int64
	}
	last := day(1998, time.December, 1).AddDate(0, 0, -90)

	items := read[item](db, "lineitem", files.Below("l_shipdate", last.AddDate(0, 0, 1)))
	each := rdd.Map(items, func(i item) rdd.Pair[status, totals] {
		return rdd.KV(status{i.ReturnFlag, i.LineStatus}, totals{i.Quantity, i.Price, i.Discount, i.revenue(), i.revenue().times(one + i.Tax), 1})
	})
	sums := rdd.ReduceByKey(each, func(a, b totals) totals {
		return totals{a.Quantity + b.Quantity, a.Price + b.Price, a.Discount + b.Discount, a.Revenue + b.Revenue, a.Charge + b.Charge, a.Items + b.Items}
	})
	sorted := rdd.SortFunc(sums, func(a, b rdd.Pair[status, totals]) int {
		return cmp.Or(cmp.Compare(a.Key.Return, b.Key.Return), cmp.Compare(a.Key.Line, b.Key.Line))
	})
	return rdd.Map(sorted, func(r rdd.Pair[status, totals]) string {
		t := r.Value
		mean := func(sum dec2) string { return quotient(sum, dec2(t.Items)*one) }
		return line(r.Key.Return, r.Key.Line, t.Quantity, t.Price, t.Revenue, t.Charge, mean(t.Quantity), mean(t.Price), mean(t.Discount), t.Items)
	})
}
