package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/wick/wick/libs/rdd"
)

// longKeys totals the orders by an address of about 80 bytes, of which the first 44 never differ.
func longKeys(read reader) rdd.RDD[string] {
	visits := rdd.Map(readOrders(read), func(o order) rdd.Pair[string, int] {
		address := "https://shop.example.com/accounts/customers/" + strconv.Itoa(o.Customer) + "/orders/history?view=summary"
		return rdd.KV(address, o.Cents)
	})
	sums := rdd.ReduceByKey(visits, func(a, b int) int { return a + b })
	return rdd.Map(sums, func(s rdd.Pair[string, int]) string { return fmt.Sprintf("%s\t%d", s.Key, s.Value) })
}

// structKeys totals the orders by a key of two numbers and a string.
func structKeys(read reader) rdd.RDD[string] {
	type period struct {
		Branch, Year int
		Month        string
	}
	totals := rdd.Map(readOrders(read), func(o order) rdd.Pair[period, total] {
		return rdd.KV(period{o.Customer / 100, o.Year, o.Day[5:7]}, total{1, o.Cents})
	})
	return rdd.Map(rdd.ReduceByKey(totals, total.plus), func(t rdd.Pair[period, total]) string {
		return fmt.Sprintf("%d\t%d\t%s\t%d\t%d", t.Key.Branch, t.Key.Year, t.Key.Month, t.Value.Orders, t.Value.Cents)
	})
}

// sliceValues counts each customer's orders, and keeps the four largest amounts.
func sliceValues(read reader) rdd.RDD[string] {
	type history struct {
		Orders  int
		Largest []int
	}
	histories := rdd.Map(readOrders(read), func(o order) rdd.Pair[int, history] {
		return rdd.KV(o.Customer, history{1, []int{o.Cents}})
	})
	merged := rdd.ReduceByKey(histories, func(a, b history) history {
		all := append(a.Largest, b.Largest...)
		slices.Sort(all)
		return history{a.Orders + b.Orders, all[max(0, len(all)-4):]}
	})
	return rdd.Map(merged, func(h rdd.Pair[int, history]) string {
		return fmt.Sprintf("%d\t%d\t%v", h.Key, h.Value.Orders, h.Value.Largest)
	})
}

// customOrder sorts the orders of the last four years: the latest day first, then the smallest amount.
func customOrder(read reader) rdd.RDD[string] {
	recent := rdd.Filter(readOrders(read), func(o order) bool { return o.Year >= 2021 })
	sorted := rdd.SortFunc(recent, func(a, b order) int {
		return cmp.Or(cmp.Compare(b.Day, a.Day), cmp.Compare(a.Cents, b.Cents), cmp.Compare(a.ID, b.ID))
	})
	return rdd.Map(sorted, func(o order) string { return fmt.Sprintf("%s\t%d\t%d\t%d", o.Day, o.Cents, o.ID, o.Customer) })
}

// skewedJoin is join with every other order given to customer 0.
func skewedJoin(read reader) rdd.RDD[string] {
	return salesByCountry(read, rdd.Map(readOrders(read), func(o order) rdd.Pair[int, sale] {
		if o.ID%2 == 0 {
			o.Customer = 0
		}
		return rdd.KV(o.Customer, sale{o.Year, o.Cents})
	}))
}

// groupThenSort gathers each customer's orders, and sorts those whole groups with the longest first.
func groupThenSort(read reader) rdd.RDD[string] {
	groups := rdd.GroupByKey(rdd.KeyBy(readOrders(read), func(o order) int { return o.Customer }))
	sorted := rdd.SortFunc(groups, func(a, b rdd.Pair[int, []order]) int {
		return cmp.Or(cmp.Compare(len(b.Value), len(a.Value)), cmp.Compare(a.Key, b.Key))
	})
	return rdd.Map(sorted, func(g rdd.Pair[int, []order]) string {
		cents := 0
		for _, o := range g.Value {
			cents += o.Cents
		}
		return fmt.Sprintf("%d\t%d\t%d", g.Key, len(g.Value), cents)
	})
}
