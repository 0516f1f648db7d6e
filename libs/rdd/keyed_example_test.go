package rdd_test

import (
	"fmt"
	"iter"
	"slices"

	"github.com/wick/wick/libs/rdd"
)

func ExampleReduceByKey() {
	printRecords(func(p *rdd.Plan) rdd.RDD[rdd.Pair[string, int]] {
		sales := rdd.Parallelize(p, []rdd.Pair[string, int]{{"tea", 3}, {"jam", 5}, {"tea", 4}})
		return rdd.SortByKey(rdd.ReduceByKey(sales, func(a, b int) int { return a + b }))
	})
	// Output:
	// {jam 5}
	// {tea 7}
}

func ExampleAggregateByKey() {
	type mean struct{ Sum, Count int }
	printRecords(func(p *rdd.Plan) rdd.RDD[rdd.Pair[string, int]] {
		sales := rdd.Parallelize(p, []rdd.Pair[string, int]{{"tea", 3}, {"jam", 5}, {"tea", 9}})
		means := rdd.AggregateByKey(sales, mean{},
			func(m mean, price int) mean { return mean{m.Sum + price, m.Count + 1} },
			func(a, b mean) mean { return mean{a.Sum + b.Sum, a.Count + b.Count} })
		return rdd.SortByKey(rdd.MapValues(means, func(m mean) int { return m.Sum / m.Count }))
	})
	// Output:
	// {jam 5}
	// {tea 6}
}

// A group can be read twice, and need not fit in memory.
func ExampleMapGroups() {
	printRecords(func(p *rdd.Plan) rdd.RDD[rdd.Pair[string, int]] {
		sales := rdd.Parallelize(p, []rdd.Pair[string, int]{{"tea", 1}, {"tea", 2}, {"tea", 9}})
		return rdd.MapGroups(sales, func(item string, prices iter.Seq[int], emit func(rdd.Pair[string, int])) error {
			total := 0
			for price := range prices {
				total += price
			}
			for price := range prices {
				if price > total/2 {
					emit(rdd.KV(item, price))
				}
			}
			return nil
		})
	})
	// Output: {tea 9}
}

func ExampleLeftJoin() {
	printRecords(func(p *rdd.Plan) rdd.RDD[rdd.Pair[string, string]] {
		wanted := rdd.Parallelize(p, []rdd.Pair[string, int]{{"tea", 2}, {"jam", 1}})
		stock := rdd.Parallelize(p, []rdd.Pair[string, int]{{"tea", 0}})
		return rdd.SortByKey(rdd.MapValues(rdd.LeftJoin(wanted, stock), func(j rdd.Joined[int, rdd.Optional[int]]) string {
			if !j.Right.Present {
				return "not sold here"
			}
			return fmt.Sprint(j.Left, " wanted, ", j.Right.Value, " in stock")
		}))
	})
	// Output:
	// {jam not sold here}
	// {tea 2 wanted, 0 in stock}
}

func ExamplePartitioner() {
	printRecords(func(p *rdd.Plan) rdd.RDD[[]string] {
		byInitial := rdd.Partitioner(p, 2, func(item string) int {
			if item < "n" {
				return 0
			}
			return 1
		})
		sales := rdd.Parallelize(p, []rdd.Pair[string, int]{{"tea", 3}, {"jam", 5}, {"egg", 1}})
		items := rdd.Keys(rdd.PartitionBy(sales, byInitial))
		return rdd.MapPartitions(items, func(_ *rdd.Task, in iter.Seq[string], emit func([]string)) error {
			emit(slices.Sorted(in))
			return nil
		})
	})
	// Output:
	// [egg jam]
	// [tea]
}
