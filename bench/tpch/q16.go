package tpch

import (
	"cmp"
	"strings"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// partsSupplierRelationship counts the suppliers without complaints that have each brand, type and size of part.
func partsSupplierRelationship(db DB) rdd.RDD[string] {
	type kind struct {
		Brand string `parquet:"p_brand"`
		Type  string `parquet:"p_type"`
		Size  int    `parquet:"p_size"`
	}
	type part struct {
		kind
		Key int64 `parquet:"p_partkey"`
	}
	type stock struct {
		Part     int64 `parquet:"ps_partkey"`
		Supplier int64 `parquet:"ps_suppkey"`
	}
	type supplier struct {
		Key     int64  `parquet:"s_suppkey"`
		Comment string `parquet:"s_comment"`
	}

	kinds := rdd.FlatMap(read[part](db, "part", files.Equal("p_size", 49, 14, 23, 45, 19, 3, 36, 9)), func(p part, emit func(keyed[kind])) {
		if p.Brand != "Brand#45" && !strings.HasPrefix(p.Type, "MEDIUM POLISHED") {
			emit(rdd.KV(p.Key, p.kind))
		}
	})
	stocks := rdd.Map(read[stock](db, "partsupp"), func(s stock) keyed[int64] { return rdd.KV(s.Part, s.Supplier) })
	offers := rdd.JoinWith(stocks, kinds, func(_, supplier int64, k kind) keyed[kind] { return rdd.KV(supplier, k) })
	blamed := rdd.FlatMap(read[supplier](db, "supplier"), func(s supplier, emit func(member)) {
		if mentions(s.Comment, "Customer", "Complaints") {
			emit(memberOf(s.Key))
		}
	})
	counts := rdd.CountByValue(rdd.Values(rdd.Distinct(rdd.SubtractByKey(offers, blamed))))
	sorted := rdd.SortFunc(counts, func(a, b rdd.Pair[kind, int64]) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key.Brand, b.Key.Brand), cmp.Compare(a.Key.Type, b.Key.Type), cmp.Compare(a.Key.Size, b.Key.Size))
	})
	return rdd.Map(sorted, func(r rdd.Pair[kind, int64]) string { return line(r.Key.Brand, r.Key.Type, r.Key.Size, r.Value) })
}
