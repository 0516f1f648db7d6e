package rdd_test

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/wick/wick/libs/rdd"
)

type payment struct{ Day, Amount int }

func byDay(a, b payment) int { return cmp.Compare(a.Day, b.Day) }

func payments(p *rdd.Plan) rdd.RDD[rdd.Pair[string, payment]] {
	return rdd.Parallelize(p, []rdd.Pair[string, payment]{{"ann", payment{9, 30}}, {"bob", payment{4, 5}}, {"ann", payment{1, 10}}, {"ann", payment{2, 20}}})
}

// A pause of over three days starts a new session.
func ExampleMapSortedGroups_sessions() {
	printRecords(func(p *rdd.Plan) rdd.RDD[string] {
		sessions := rdd.MapSortedGroups(payments(p), byDay, func(user string, in iter.Seq[payment], emit func(string)) error {
			start, end, open := 0, 0, false
			for v := range in {
				if open && v.Day-end > 3 {
					emit(fmt.Sprint(user, " from day ", start, " to ", end))
					open = false
				}
				if !open {
					start, open = v.Day, true
				}
				end = v.Day
			}
			emit(fmt.Sprint(user, " from day ", start, " to ", end))
			return nil
		})
		return rdd.SortFunc(sessions, cmp.Compare)
	})
	// Output:
	// ann from day 1 to 2
	// ann from day 9 to 9
	// bob from day 4 to 4
}

func ExampleMapSortedGroups_runningTotal() {
	printRecords(func(p *rdd.Plan) rdd.RDD[string] {
		totals := rdd.MapSortedGroups(payments(p), byDay, func(user string, in iter.Seq[payment], emit func(string)) error {
			total := 0
			for v := range in {
				total += v.Amount
				emit(fmt.Sprint(user, " by day ", v.Day, ": ", total))
			}
			return nil
		})
		return rdd.SortFunc(totals, cmp.Compare)
	})
	// Output:
	// ann by day 1: 10
	// ann by day 2: 30
	// ann by day 9: 60
	// bob by day 4: 5
}

// A value is emitted one turn late, when the one after it is known.
func ExampleMapSortedGroups_lagAndLead() {
	printRecords(func(p *rdd.Plan) rdd.RDD[string] {
		rows := rdd.MapSortedGroups(payments(p), byDay, func(user string, in iter.Seq[payment], emit func(string)) error {
			var lag, current *payment
			for lead := range in {
				if current != nil {
					emit(fmt.Sprint(user, " ", *current, " after ", lag, " before ", &lead))
				}
				lag, current = current, &lead
			}
			emit(fmt.Sprint(user, " ", *current, " after ", lag, " and last"))
			return nil
		})
		return rdd.SortFunc(rows, cmp.Compare)
	})
	// Output:
	// ann {1 10} after <nil> before &{2 20}
	// ann {2 20} after &{1 10} before &{9 30}
	// ann {9 30} after &{2 20} and last
	// bob {4 5} after <nil> and last
}

// If the latest value is all that is wanted, TopByKey with an n of 1 shuffles less.
func ExampleMapSortedGroups_latest() {
	printRecords(func(p *rdd.Plan) rdd.RDD[string] {
		latest := rdd.MapSortedGroups(payments(p), byDay, func(user string, in iter.Seq[payment], emit func(string)) error {
			for v := range in {
				emit(fmt.Sprint(user, " last paid ", v.Amount))
				break
			}
			return nil
		}, rdd.Descending())
		return rdd.SortFunc(latest, cmp.Compare)
	})
	// Output:
	// ann last paid 30
	// bob last paid 5
}

func ExampleTopByKey() {
	printRecords(func(p *rdd.Plan) rdd.RDD[rdd.Pair[string, []payment]] {
		return rdd.SortByKey(rdd.TopByKey(payments(p), 2, func(a, b payment) int { return cmp.Compare(a.Amount, b.Amount) }))
	})
	// Output:
	// {ann [{9 30} {2 20}]}
	// {bob [{4 5}]}
}

func ExampleLeftJoinWith() {
	printRecords(func(p *rdd.Plan) rdd.RDD[string] {
		countries := rdd.Parallelize(p, []rdd.Pair[string, string]{{"ann", "Norway"}})
		lines := rdd.LeftJoinWith(payments(p), countries, func(_ string, v payment, country rdd.Optional[string]) string {
			return fmt.Sprint(v.Amount, " from ", cmp.Or(country.Value, "somewhere"))
		})
		return rdd.SortFunc(lines, cmp.Compare)
	})
	// Output:
	// 10 from Norway
	// 20 from Norway
	// 30 from Norway
	// 5 from somewhere
}

// Each alert is matched with its service's last release, if that was within the hour.
func ExampleAsOfJoin() {
	type event struct {
		At   time.Time
		Name string
	}
	at := func(hour, minute int) time.Time { return time.Date(2026, 3, 1, hour, minute, 0, 0, time.UTC) }
	timeOf := func(e event) time.Time { return e.At }
	printRecords(func(p *rdd.Plan) rdd.RDD[string] {
		alerts := rdd.Parallelize(p, []rdd.Pair[string, event]{{"api", event{at(9, 40), "errors"}}, {"api", event{at(14, 0), "latency"}}})
		releases := rdd.Parallelize(p, []rdd.Pair[string, event]{{"api", event{at(9, 0), "v1"}}, {"api", event{at(9, 30), "v2"}}})
		blamed := rdd.AsOfJoin(alerts, releases, timeOf, timeOf, func(service string, alert event, release rdd.Optional[event]) string {
			if !release.Present {
				return fmt.Sprint(service, " ", alert.Name, ": no recent release")
			}
			return fmt.Sprint(service, " ", alert.Name, ": ", alert.At.Sub(release.Value.At), " after ", release.Value.Name)
		}, rdd.Tolerance(time.Hour))
		return rdd.SortFunc(blamed, cmp.Compare)
	})
	// Output:
	// api errors: 10m0s after v2
	// api latency: no recent release
}
