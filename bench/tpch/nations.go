package tpch

import (
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

type nation struct {
	Key    int64  `parquet:"n_nationkey"`
	Name   string `parquet:"n_name"`
	Region int64  `parquet:"n_regionkey"`
}

func (n nation) byKey() keyed[string] { return rdd.KV(n.Key, n.Name) }

// allNations yields each nation's name under its key. So do nationsNamed and nationsOf, for some of them.
func allNations(db DB) rdd.RDD[keyed[string]] {
	return rdd.Map(read[nation](db, "nation"), nation.byKey)
}

func nationsNamed(db DB, names ...string) rdd.RDD[keyed[string]] {
	return rdd.Map(read[nation](db, "nation", files.Equal("n_name", names...)), nation.byKey)
}

func nationsOf(db DB, regionName string) rdd.RDD[keyed[string]] {
	type region struct {
		Key  int64  `parquet:"r_regionkey"`
		Name string `parquet:"r_name"`
	}
	regions := rdd.Map(read[region](db, "region", files.Equal("r_name", regionName)), func(r region) member { return memberOf(r.Key) })
	nations := rdd.KeyBy(read[nation](db, "nation"), func(n nation) int64 { return n.Region })
	return rdd.Map(rdd.Values(rdd.SemiJoin(nations, regions)), nation.byKey)
}

// suppliersIn yields the key of each supplier in those nations, with its nation's name.
func suppliersIn(db DB, nations rdd.RDD[keyed[string]]) rdd.RDD[keyed[string]] {
	type supplier struct {
		Key    int64 `parquet:"s_suppkey"`
		Nation int64 `parquet:"s_nationkey"`
	}
	return withNation(rdd.Map(read[supplier](db, "supplier"), func(s supplier) keyed[int64] { return rdd.KV(s.Nation, s.Key) }), nations)
}

// customersIn is suppliersIn for customers.
func customersIn(db DB, nations rdd.RDD[keyed[string]]) rdd.RDD[keyed[string]] {
	type customer struct {
		Key    int64 `parquet:"c_custkey"`
		Nation int64 `parquet:"c_nationkey"`
	}
	return withNation(rdd.Map(read[customer](db, "customer"), func(c customer) keyed[int64] { return rdd.KV(c.Nation, c.Key) }), nations)
}

func withNation(residents rdd.RDD[keyed[int64]], nations rdd.RDD[keyed[string]]) rdd.RDD[keyed[string]] {
	return rdd.JoinWith(residents, nations, func(_, resident int64, nation string) keyed[string] { return rdd.KV(resident, nation) })
}
