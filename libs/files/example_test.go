package files_test

import (
	"context"
	"fmt"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// Clean up a spreadsheet's export, write it into a folder for each country, and list what was wrong with it.
func ExampleRejects() {
	type sale struct {
		Country string
		Day     time.Time `csv:"order date"`
		Amount  float64
		Coupon  *string `csv:"coupon,missingok"`
	}
	clean := rdd.Define("clean", func(p *rdd.Plan, pattern string) rdd.RDD[files.Part] {
		sales := files.CSV[sale](p, pattern, files.DayFirst(), files.Rejects("rejects"))
		return files.WriteCSV(sales, "sales", files.PartitionBy("Country"), files.Gzip())
	})
	rejects := rdd.Define("rejects", func(p *rdd.Plan, dir string) rdd.RDD[files.Reject] {
		return files.JSONL[files.Reject](p, dir)
	})

	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		if err := clean.On(s, "exports/*.csv").Run(ctx); err != nil {
			return err
		}
		for r, err := range rejects.On(s, "rejects").All(ctx) {
			if err != nil {
				return err
			}
			fmt.Printf("%s:%d: %s\n", r.Path, r.Line, r.Reason)
		}
		return nil
	})
}

// Count the lines of each file.
func ExampleWithPath() {
	lineCounts := rdd.Define("line counts", func(p *rdd.Plan, pattern string) rdd.RDD[rdd.Pair[string, int64]] {
		return rdd.CountByValue(rdd.Keys(files.WithPath(files.Text(p, pattern))))
	})

	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		counts, err := lineCounts.On(s, "logs/**/*.gz").Collect(ctx)
		fmt.Println(counts)
		return err
	})
}

// Make a partition of each month, with a record for each of its days.
func ExampleSource() {
	days := rdd.Define("days", func(p *rdd.Plan, year int) rdd.RDD[time.Time] {
		list := func(context.Context) (months []time.Time, _ error) {
			for m := time.January; m <= time.December; m++ {
				months = append(months, time.Date(year, m, 1, 0, 0, 0, 0, time.UTC))
			}
			return months, nil
		}
		return files.Source(p, list, func(_ context.Context, month time.Time, emit func(time.Time)) error {
			for day := month; day.Month() == month.Month(); day = day.AddDate(0, 0, 1) {
				emit(day)
			}
			return nil
		})
	})

	rdd.Main(func(ctx context.Context, s *rdd.Session) error {
		count, err := days.On(s, 2024).Count(ctx)
		fmt.Println(count)
		return err
	})
}
