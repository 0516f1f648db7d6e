package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/wick/wick/libs/rdd"
)

func wordCount(read reader) rdd.RDD[string] {
	words := rdd.FlatMap(read("corpus.txt"), func(line string, emit func(string)) {
		for word := range strings.FieldsSeq(line) {
			emit(word)
		}
	})
	return rdd.Map(rdd.CountByValue(words), func(count rdd.Pair[string, int64]) string {
		return fmt.Sprintf("%s\t%d", count.Key, count.Value)
	})
}

func sortRecords(read reader) rdd.RDD[string] {
	records := rdd.Map(read("records.txt"), func(line string) rdd.Pair[string, string] {
		return rdd.KV(line[:10], line[10:])
	})
	return rdd.Map(rdd.SortByKey(records), func(r rdd.Pair[string, string]) string { return r.Key + r.Value })
}

func pageRank(read reader) rdd.RDD[string] {
	edges := rdd.TryMap(read("edges.txt"), func(line string) (rdd.Pair[int, int], error) {
		first, second, _ := strings.Cut(line, " ")
		from, fromErr := strconv.Atoi(first)
		to, toErr := strconv.Atoi(second)
		return rdd.KV(from, to), errors.Join(fromErr, toErr)
	})
	links := rdd.GroupByKey(edges).Cache()
	ranks := rdd.MapValues(links, func([]int) float64 { return 1 })
	for range 10 {
		pages := rdd.Values(rdd.Join(links, ranks))
		shares := rdd.FlatMap(pages, func(page rdd.Joined[[]int, float64], emit func(rdd.Pair[int, float64])) {
			share := page.Right / float64(len(page.Left))
			for _, target := range page.Left {
				emit(rdd.KV(target, share))
			}
		})
		incoming := rdd.ReduceByKey(shares, func(a, b float64) float64 { return a + b })
		ranks = rdd.MapValues(incoming, func(sum float64) float64 { return 0.15 + 0.85*sum })
	}
	return rdd.Map(ranks, func(r rdd.Pair[int, float64]) string { return fmt.Sprintf("%d\t%v", r.Key, r.Value) })
}

type order struct {
	ID, Customer int
	Day          string
	Year, Cents  int
}

func readOrders(read reader) rdd.RDD[order] {
	return rdd.TryMap(read("orders.csv"), func(line string) (order, error) {
		f := strings.Split(line, ",")
		id, idErr := strconv.Atoi(f[0])
		customer, customerErr := strconv.Atoi(f[1])
		year, yearErr := strconv.Atoi(f[2][:4])
		cents, centsErr := strconv.Atoi(f[3])
		return order{id, customer, f[2], year, cents}, errors.Join(idErr, customerErr, yearErr, centsErr)
	})
}

type sale struct{ Year, Cents int }

type total struct{ Orders, Cents int }

func (t total) plus(other total) total { return total{t.Orders + other.Orders, t.Cents + other.Cents} }

func join(read reader) rdd.RDD[string] {
	return salesByCountry(read, rdd.Map(readOrders(read), func(o order) rdd.Pair[int, sale] {
		return rdd.KV(o.Customer, sale{o.Year, o.Cents})
	}))
}

// salesByCountry joins sales to their customers, and totals them by country and year.
func salesByCountry(read reader, sales rdd.RDD[rdd.Pair[int, sale]]) rdd.RDD[string] {
	type group struct {
		Country string
		Year    int
	}
	countries := rdd.TryMap(read("customers.csv"), func(line string) (rdd.Pair[int, string], error) {
		f := strings.Split(line, ",")
		id, err := strconv.Atoi(f[0])
		return rdd.KV(id, f[2]), err
	})
	totals := rdd.Map(rdd.Values(rdd.Join(sales, countries)), func(j rdd.Joined[sale, string]) rdd.Pair[group, total] {
		return rdd.KV(group{j.Right, j.Left.Year}, total{1, j.Left.Cents})
	})
	return rdd.Map(rdd.ReduceByKey(totals, total.plus), func(t rdd.Pair[group, total]) string {
		return fmt.Sprintf("%s\t%d\t%d\t%d", t.Key.Country, t.Key.Year, t.Value.Orders, t.Value.Cents)
	})
}
