package files_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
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

// runWith is rdd.Main for an example, with a folder that holds those files.
func runWith(inputs map[string]string, run func(ctx context.Context, s *rdd.Session, dir string) error) {
	test := new(exampleTest)
	dir, err := os.MkdirTemp("", "example")
	must(test, err)
	defer os.RemoveAll(dir)
	for name, content := range inputs {
		save(test, dir, name, content)
	}
	s := rddtest.Session(test)
	defer test.cleanUp()
	must(test, run(context.Background(), s, filepath.ToSlash(dir)))
}

// Clean up a spreadsheet's export, write it into a folder for each country, and list what was wrong with it.
func ExampleRejects() {
	type sale struct {
		Country string
		Day     time.Time `csv:"order date"`
		Amount  float64
		Coupon  *string `csv:"coupon,missingok"`
	}
	clean := rdd.Define("clean", func(p *rdd.Plan, dir string) rdd.RDD[files.Part] {
		sales := files.CSV[sale](p, dir+"/*.csv", files.DayFirst(), files.Rejects(dir+"/rejects"))
		return files.WriteCSV(sales, dir+"/sales", files.PartitionBy("Country"), files.Gzip())
	})
	rejects := rdd.Define("rejects", func(p *rdd.Plan, dir string) rdd.RDD[files.Reject] {
		return files.JSONL[files.Reject](p, dir+"/rejects")
	})

	const export = "Country;Order date;Amount\nNO;01.02.2024;12,50\nSE;02.02.2024;free\n"
	runWith(map[string]string{"export.csv": export}, func(ctx context.Context, s *rdd.Session, dir string) error {
		if err := clean.On(s, dir).Run(ctx); err != nil {
			return err
		}
		for r, err := range rejects.On(s, dir).All(ctx) {
			if err != nil {
				return err
			}
			fmt.Printf("%s:%d: %s\n", filepath.Base(r.Path), r.Line, r.Reason)
		}
		return nil
	})
	// Output: export.csv:3: "free" is not a number
}

// Count the lines of each file.
func ExampleWithPath() {
	lineCounts := rdd.Define("line counts", func(p *rdd.Plan, pattern string) rdd.RDD[rdd.Pair[string, int64]] {
		return rdd.SortByKey(rdd.CountByKey(files.WithPath(files.Text(p, pattern))))
	})

	runWith(map[string]string{"a.log": "one\ntwo\n", "old/b.log": "one\n"}, func(ctx context.Context, s *rdd.Session, dir string) error {
		counts, err := lineCounts.On(s, dir+"/**/*.log").Collect(ctx)
		for _, c := range counts {
			fmt.Println(filepath.Base(c.Key), c.Value)
		}
		return err
	})
	// Output:
	// a.log 2
	// b.log 1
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

	runWith(nil, func(ctx context.Context, s *rdd.Session, _ string) error {
		count, err := days.On(s, 2024).Count(ctx)
		fmt.Println(count)
		return err
	})
	// Output: 366
}
