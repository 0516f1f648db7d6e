package tpch

import (
	"slices"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// discountedRevenue totals the revenue from three kinds of order that went by air and were delivered in person.
func discountedRevenue(db DB) rdd.RDD[string] {
	type part struct {
		Key       int64  `parquet:"p_partkey"`
		Brand     string `parquet:"p_brand"`
		Size      int    `parquet:"p_size"`
		Container string `parquet:"p_container"`
	}
	type item struct {
		sale
		Part         int64  `parquet:"l_partkey"`
		Quantity     dec2   `parquet:"l_quantity,decimal(2:15)"`
		Instructions string `parquet:"l_shipinstruct"`
		Mode         string `parquet:"l_shipmode"`
	}
	kinds := []struct {
		brand         string
		containers    []string
		maxSize       int
		leastQuantity dec2
	}{
		{"Brand#12", []string{"SM CASE", "SM BOX", "SM PACK", "SM PKG"}, 5, 1 * one},
		{"Brand#23", []string{"MED BAG", "MED BOX", "MED PKG", "MED PACK"}, 10, 10 * one},
		{"Brand#34", []string{"LG CASE", "LG BOX", "LG PACK", "LG PKG"}, 15, 20 * one},
	}

	leastQuantities := rdd.FlatMap(read[part](db, "part"), func(p part, emit func(keyed[dec2])) {
		for _, k := range kinds {
			if p.Brand == k.brand && slices.Contains(k.containers, p.Container) && 1 <= p.Size && p.Size <= k.maxSize {
				emit(rdd.KV(p.Key, k.leastQuantity))
			}
		}
	})
	items := read[item](db, "lineitem", files.Equal("l_shipmode", "AIR", "AIR REG"), files.Equal("l_shipinstruct", "DELIVER IN PERSON"))
	revenues := rdd.JoinWith(rdd.KeyBy(items, func(i item) int64 { return i.Part }), leastQuantities, func(_ int64, i item, least dec2) dec4 {
		if i.Quantity < least || i.Quantity > least+10*one {
			return 0
		}
		return i.revenue()
	})
	return rdd.Map(rdd.Fold(revenues, 0, add), dec4.String)
}
