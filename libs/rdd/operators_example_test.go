package rdd_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// exampleTest stands in for the test that an example does not have.
type exampleTest struct {
	testing.TB
	cleanUp func()
}

func (*exampleTest) Helper()                           {}
func (*exampleTest) Name() string                      { return "example" }
func (*exampleTest) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (e *exampleTest) Cleanup(f func())                { e.cleanUp = f }

// printRecords runs a pipeline and prints its records, as a program would inside rdd.Main.
func printRecords[T any](build func(p *rdd.Plan) rdd.RDD[T]) {
	var test exampleTest
	s := rddtest.Session(&test)
	defer test.cleanUp()
	records, err := datasetOf(s, build).Collect(context.Background())
	if err != nil {
		fmt.Println(err)
	}
	for _, record := range records {
		fmt.Println(record)
	}
}

func ExampleSortByKey() {
	printRecords(func(p *rdd.Plan) rdd.RDD[rdd.Pair[int, string]] {
		words := rdd.Parallelize(p, []string{"pear", "fig", "banana"})
		return rdd.SortByKey(rdd.KeyBy(words, func(w string) int { return len(w) }), rdd.Descending())
	})
	// Output:
	// {6 banana}
	// {4 pear}
	// {3 fig}
}

func ExampleSortFunc() {
	type score struct {
		Player string
		Points int
	}
	printRecords(func(p *rdd.Plan) rdd.RDD[score] {
		scores := rdd.Parallelize(p, []score{{"cy", 7}, {"bo", 9}, {"al", 7}})
		return rdd.SortFunc(scores, func(a, b score) int {
			return cmp.Or(cmp.Compare(b.Points, a.Points), strings.Compare(a.Player, b.Player))
		})
	})
	// Output:
	// {bo 9}
	// {al 7}
	// {cy 7}
}

// One shuffle brings each user's clicks to one partition, where they are put in the order of time.
func ExampleWithinPartitions() {
	type click = rdd.Pair[int, string] // a user and a time
	printRecords(func(p *rdd.Plan) rdd.RDD[[]click] {
		clicks := rdd.Parallelize(p, []click{{1, "09:30"}, {2, "08:15"}, {1, "07:45"}, {2, "06:00"}})
		placed := rdd.PartitionBy(clicks, rdd.Partitioner(p, 2, func(user int) int { return user % 2 }))
		return rdd.Glom(rdd.SortFunc(placed, func(a, b click) int {
			return cmp.Or(cmp.Compare(a.Key, b.Key), strings.Compare(a.Value, b.Value))
		}, rdd.WithinPartitions()))
	})
	// Output:
	// [{2 06:00} {2 08:15}]
	// [{1 07:45} {1 09:30}]
}

func ExampleCoalesce() {
	printRecords(func(p *rdd.Plan) rdd.RDD[[]int64] {
		return rdd.Glom(rdd.Coalesce(rdd.Range(p, 0, 6, rdd.Partitions(6)), 2))
	})
	// Output:
	// [0 1 2]
	// [3 4 5]
}

func ExampleZipWithIndex() {
	printRecords(func(p *rdd.Plan) rdd.RDD[rdd.Pair[string, int64]] {
		return rdd.ZipWithIndex(rdd.Parallelize(p, []string{"gold", "silver", "bronze"}))
	})
	// Output:
	// {gold 0}
	// {silver 1}
	// {bronze 2}
}

func ExampleAggregate() {
	type tally struct{ Words, Letters int }
	printRecords(func(p *rdd.Plan) rdd.RDD[tally] {
		return rdd.Aggregate(rdd.Parallelize(p, []string{"pear", "fig", "banana"}), tally{},
			func(t tally, word string) tally { return tally{t.Words + 1, t.Letters + len(word)} },
			func(a, b tally) tally { return tally{a.Words + b.Words, a.Letters + b.Letters} })
	})
	// Output: {3 13}
}

func ExampleTop() {
	printRecords(func(p *rdd.Plan) rdd.RDD[int64] { return rdd.Top(rdd.Range(p, 0, 1000), 2, cmp.Compare) })
	// Output:
	// 999
	// 998
}

func ExampleHistogram() {
	printRecords(func(p *rdd.Plan) rdd.RDD[[]int64] {
		millis := rdd.Parallelize(p, []float64{3, 8, 10, 250, 1000})
		return rdd.Histogram(millis, []float64{0, 10, 100, 1000})
	})
	// Output: [2 1 2]
}

// Every record is in exactly one of the parts.
func ExampleRandomSplit() {
	printRecords(func(p *rdd.Plan) rdd.RDD[int64] {
		parts := rdd.RandomSplit(rdd.Range(p, 1, 101), []float64{80, 20}, 42)
		train, test := parts[0], parts[1]
		return rdd.Reduce(rdd.Union(train, test), func(a, b int64) int64 { return a + b })
	})
	// Output: 5050
}
