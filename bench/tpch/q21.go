package tpch

import (
	"cmp"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// suppliersWhoKeptOrdersWaiting counts, for each Saudi supplier, its late items in finished orders that had other
// suppliers, all of which were on time.
func suppliersWhoKeptOrdersWaiting(db DB) rdd.RDD[string] {
	type item struct {
		Order    int64     `parquet:"l_orderkey"`
		Supplier int64     `parquet:"l_suppkey"`
		Promised time.Time `parquet:"l_commitdate"`
		Received time.Time `parquet:"l_receiptdate"`
	}
	type order struct {
		Key    int64  `parquet:"o_orderkey"`
		Status string `parquet:"o_orderstatus"`
	}
	type supplier struct {
		Key    int64  `parquet:"s_suppkey"`
		Name   string `parquet:"s_name"`
		Nation int64  `parquet:"s_nationkey"`
	}
	type progress struct{ All, Late senders }

	each := rdd.Map(read[item](db, "lineitem"), func(i item) keyed[progress] {
		p := progress{All: senders{First: i.Supplier, Items: 1}}
		if i.Received.After(i.Promised) {
			p.Late = p.All
		}
		return rdd.KV(i.Order, p)
	})
	orders := rdd.ReduceByKey(each, func(a, b progress) progress { return progress{a.All.plus(b.All), a.Late.plus(b.Late)} })
	heldUp := rdd.Filter(orders, func(o keyed[progress]) bool {
		return o.Value.All.Several && o.Value.Late.Items > 0 && !o.Value.Late.Several
	})
	finished := rdd.Map(read[order](db, "orders", files.Equal("o_orderstatus", "F")), func(o order) member { return memberOf(o.Key) })
	blame := rdd.Map(rdd.Values(rdd.SemiJoin(heldUp, finished)), func(p progress) keyed[int64] { return rdd.KV(p.Late.First, int64(p.Late.Items)) })
	suppliers := rdd.KeyBy(read[supplier](db, "supplier"), func(s supplier) int64 { return s.Nation })
	saudi := rdd.Map(rdd.Values(rdd.SemiJoin(suppliers, nationsNamed(db, "SAUDI ARABIA"))), func(s supplier) keyed[string] { return rdd.KV(s.Key, s.Name) })
	waits := rdd.JoinWith(blame, saudi, func(_, items int64, name string) rdd.Pair[string, int64] { return rdd.KV(name, items) })
	first := rdd.TakeOrdered(rdd.ReduceByKey(waits, add), 100, func(a, b rdd.Pair[string, int64]) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key))
	})
	return rdd.Map(first, func(r rdd.Pair[string, int64]) string { return line(r.Key, r.Value) })
}

// senders says who supplied some items: one of the suppliers, and whether there were others.
type senders struct {
	First   int64
	Items   int32
	Several bool
}

func (s senders) plus(t senders) senders {
	switch {
	case s.Items == 0:
		return t
	case t.Items == 0:
		return s
	}
	return senders{s.First, s.Items + t.Items, s.Several || t.Several || s.First != t.First}
}
