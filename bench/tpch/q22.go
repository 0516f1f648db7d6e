package tpch

import (
	"slices"

	"github.com/wick/wick/libs/rdd"
)

// globalSalesOpportunity counts, in seven countries, the customers who have no orders and more than the mean credit.
func globalSalesOpportunity(db DB) rdd.RDD[string] {
	type customer struct {
		Key     int64  `parquet:"c_custkey"`
		Phone   string `parquet:"c_phone"`
		Balance dec2   `parquet:"c_acctbal,decimal(2:15)"`
	}
	type order struct {
		Customer int64 `parquet:"o_custkey"`
	}
	codes := []string{"13", "31", "23", "29", "30", "18", "17"}
	country := func(c customer) string { return c.Phone[:min(2, len(c.Phone))] }

	inCredit := rdd.Filter(read[customer](db, "customer"), func(c customer) bool { return c.Balance > 0 && slices.Contains(codes, country(c)) })
	total := rdd.Fold(rdd.Map(inCredit, func(c customer) balances { return balances{1, c.Balance} }), balances{}, balances.plus)
	rich := rdd.FlatMap(rdd.Cartesian(inCredit, total), func(p rdd.Pair[customer, balances], emit func(keyed[customer])) {
		if c, total := p.Key, p.Value; c.Balance*dec2(total.Count) > total.Sum {
			emit(rdd.KV(c.Key, c))
		}
	})
	buyers := rdd.Map(read[order](db, "orders"), func(o order) member { return memberOf(o.Customer) })
	each := rdd.Map(rdd.Values(rdd.SubtractByKey(rich, buyers)), func(c customer) rdd.Pair[string, balances] {
		return rdd.KV(country(c), balances{1, c.Balance})
	})
	return rdd.Map(rdd.SortByKey(rdd.ReduceByKey(each, balances.plus)), func(r rdd.Pair[string, balances]) string {
		return line(r.Key, r.Value.Count, r.Value.Sum)
	})
}

// balances is a count of accounts, and their sum.
type balances struct {
	Count int64
	Sum   dec2
}

func (b balances) plus(c balances) balances { return balances{b.Count + c.Count, b.Sum + c.Sum} }
