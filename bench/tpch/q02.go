package tpch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// minimumCostSupplier finds the cheapest European suppliers of each brass part of size 15.
func minimumCostSupplier(db DB) rdd.RDD[string] {
	type part struct {
		Key   int64  `parquet:"p_partkey"`
		Maker string `parquet:"p_mfgr"`
		Type  string `parquet:"p_type"`
		Size  int    `parquet:"p_size"`
	}
	type stock struct {
		Part     int64 `parquet:"ps_partkey"`
		Supplier int64 `parquet:"ps_suppkey"`
		Cost     dec2  `parquet:"ps_supplycost,decimal(2:15)"`
	}
	type supplier struct {
		Key     int64  `parquet:"s_suppkey"`
		Name    string `parquet:"s_name"`
		Address string `parquet:"s_address"`
		Nation  int64  `parquet:"s_nationkey"`
		Phone   string `parquet:"s_phone"`
		Balance dec2   `parquet:"s_acctbal,decimal(2:15)"`
		Comment string `parquet:"s_comment"`
	}
	type seller struct {
		supplier
		NationName string
	}
	type offer struct {
		Part   int64
		Maker  string
		Cost   dec2
		Seller seller
	}

	parts := rdd.FlatMap(read[part](db, "part", files.Equal("p_size", 15)), func(p part, emit func(keyed[string])) {
		if strings.HasSuffix(p.Type, "BRASS") {
			emit(rdd.KV(p.Key, p.Maker))
		}
	})
	stocks := rdd.KeyBy(read[stock](db, "partsupp"), func(s stock) int64 { return s.Part })
	offers := rdd.JoinWith(stocks, parts, func(part int64, s stock, maker string) keyed[offer] {
		return rdd.KV(s.Supplier, offer{Part: part, Maker: maker, Cost: s.Cost})
	})
	suppliers := rdd.KeyBy(read[supplier](db, "supplier"), func(s supplier) int64 { return s.Nation })
	sellers := rdd.JoinWith(suppliers, nationsOf(db, "EUROPE"), func(_ int64, s supplier, nation string) keyed[seller] {
		return rdd.KV(s.Key, seller{s, nation})
	})
	european := rdd.JoinWith(offers, sellers, func(_ int64, o offer, s seller) keyed[offer] {
		o.Seller = s
		return rdd.KV(o.Part, o)
	})
	cheapest := rdd.FlatMap(rdd.GroupByKey(european), func(part keyed[[]offer], emit func(offer)) {
		least := slices.MinFunc(part.Value, func(a, b offer) int { return cmp.Compare(a.Cost, b.Cost) })
		for _, o := range part.Value {
			if o.Cost == least.Cost {
				emit(o)
			}
		}
	})
	first := rdd.TakeOrdered(cheapest, 100, func(a, b offer) int {
		s, t := a.Seller, b.Seller
		return cmp.Or(cmp.Compare(t.Balance, s.Balance), cmp.Compare(s.NationName, t.NationName), cmp.Compare(s.Name, t.Name), cmp.Compare(a.Part, b.Part))
	})
	return rdd.Map(first, func(o offer) string {
		s := o.Seller
		return line(s.Balance, s.Name, s.NationName, o.Part, o.Maker, s.Address, s.Phone, s.Comment)
	})
}
