package parquet_test

import (
	"context"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
)

// This copies the large orders into a folder for each day.
func Example() {
	type order struct {
		ID     int64     `parquet:"id"`
		Day    time.Time `parquet:"day,date"`
		Cents  int64     `parquet:"total,decimal(2:18)"`
		Coupon *string   `parquet:"coupon"`
	}
	large := rdd.Define("large", func(p *rdd.Plan, out string) rdd.RDD[files.Part] {
		orders := rdd.Filter(parquet.Read[order](p, "orders/*.parquet"), func(o order) bool { return o.Cents >= 100_00 })
		return parquet.Write(orders, out, files.PartitionBy("day"), files.Zstd())
	})
	rdd.Main(func(ctx context.Context, s *rdd.Session) error { return large.On(s, "large-orders").Run(ctx) })
}
