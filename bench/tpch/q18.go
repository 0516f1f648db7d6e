package tpch

import (
	"cmp"
	"time"

	"github.com/wick/wick/libs/rdd"
)

// largeVolumeCustomers finds the hundred dearest orders of over 300 units.
func largeVolumeCustomers(db DB) rdd.RDD[string] {
	type item struct {
		Order    int64 `parquet:"l_orderkey"`
		Quantity dec2  `parquet:"l_quantity,decimal(2:15)"`
	}
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Price    dec2      `parquet:"o_totalprice,decimal(2:15)"`
		Placed   time.Time `parquet:"o_orderdate"`
	}
	type customer struct {
		Key  int64  `parquet:"c_custkey"`
		Name string `parquet:"c_name"`
	}
	type bulk struct {
		order
		Quantity dec2
		Buyer    string
	}

	quantities := rdd.ReduceByKey(rdd.Map(read[item](db, "lineitem"), func(i item) keyed[dec2] { return rdd.KV(i.Order, i.Quantity) }), add)
	large := rdd.Filter(quantities, func(q keyed[dec2]) bool { return q.Value > 300*one })
	orders := rdd.KeyBy(read[order](db, "orders"), func(o order) int64 { return o.Key })
	byCustomer := rdd.JoinWith(orders, large, func(_ int64, o order, quantity dec2) keyed[bulk] {
		return rdd.KV(o.Customer, bulk{order: o, Quantity: quantity})
	})
	names := rdd.Map(read[customer](db, "customer"), func(c customer) keyed[string] { return rdd.KV(c.Key, c.Name) })
	named := rdd.JoinWith(byCustomer, names, func(_ int64, b bulk, name string) bulk {
		b.Buyer = name
		return b
	})
	first := rdd.TakeOrdered(named, 100, func(a, b bulk) int {
		return cmp.Or(cmp.Compare(b.Price, a.Price), a.Placed.Compare(b.Placed), cmp.Compare(a.Key, b.Key))
	})
	return rdd.Map(first, func(b bulk) string { return line(b.Buyer, b.Customer, b.Key, b.Placed, b.Price, b.Quantity) })
}
