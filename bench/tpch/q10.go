package tpch

import (
	"cmp"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// returnedItems finds the twenty customers who returned the most of what they ordered in a quarter.
func returnedItems(db DB) rdd.RDD[string] {
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Placed   time.Time `parquet:"o_orderdate"`
	}
	type item struct {
		sale
		Order      int64  `parquet:"l_orderkey"`
		ReturnFlag string `parquet:"l_returnflag"`
	}
	type customer struct {
		Key     int64  `parquet:"c_custkey"`
		Name    string `parquet:"c_name"`
		Address string `parquet:"c_address"`
		Nation  int64  `parquet:"c_nationkey"`
		Phone   string `parquet:"c_phone"`
		Balance dec2   `parquet:"c_acctbal,decimal(2:15)"`
		Comment string `parquet:"c_comment"`
	}
	type loss struct {
		customer
		NationName string
		Revenue    dec4
	}
	from := day(1993, time.October, 1)

	orders := read[order](db, "orders", files.AtLeast("o_orderdate", from), files.Below("o_orderdate", from.AddDate(0, 3, 0)))
	buyers := rdd.Map(orders, func(o order) keyed[int64] { return rdd.KV(o.Key, o.Customer) })
	returned := rdd.Map(read[item](db, "lineitem", files.Equal("l_returnflag", "R")), func(i item) keyed[dec4] { return rdd.KV(i.Order, i.revenue()) })
	each := rdd.JoinWith(returned, buyers, func(_ int64, revenue dec4, customer int64) keyed[dec4] { return rdd.KV(customer, revenue) })
	customers := rdd.KeyBy(read[customer](db, "customer"), func(c customer) int64 { return c.Key })
	byNation := rdd.JoinWith(customers, rdd.ReduceByKey(each, add), func(_ int64, c customer, revenue dec4) keyed[loss] {
		return rdd.KV(c.Nation, loss{customer: c, Revenue: revenue})
	})
	losses := rdd.JoinWith(byNation, allNations(db), func(_ int64, l loss, nation string) loss {
		l.NationName = nation
		return l
	})
	first := rdd.TakeOrdered(losses, 20, func(a, b loss) int { return cmp.Or(cmp.Compare(b.Revenue, a.Revenue), cmp.Compare(a.Key, b.Key)) })
	return rdd.Map(first, func(l loss) string {
		return line(l.Key, l.Name, l.Revenue, l.Balance, l.NationName, l.Address, l.Phone, l.Comment)
	})
}
