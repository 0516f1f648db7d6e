package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

var describe = rdd.Define("describe", func(p *rdd.Plan, dir string) rdd.RDD[string] {
	return rdd.Union(
		rdd.Map(parquet.Read[payment](p, dir+"/payments"), func(row payment) string {
			return fmt.Sprintf("%d %s %s %v %v", row.ID, row.Paid.Format(time.DateOnly), row.Country, row.Amount, row.Fee != nil)
		}),
		rdd.Map(files.JSONL[files.Reject](p, dir+"/rejects"), func(r files.Reject) string {
			return fmt.Sprintf("line %d: %s", r.Line, r.Value)
		}))
})

func TestCleanUp(t *testing.T) {
	s, out := rddtest.Session(t), t.TempDir()
	if kept, rejected, err := run(t.Context(), s, job{"testdata/payments.csv", out}); kept != 3 || rejected != 1 || err != nil {
		t.Fatalf("kept %d, rejected %d, %v", kept, rejected, err)
	}
	got, err := describe.On(s, out).Collect(t.Context())
	slices.Sort(got)
	want := []string{"1 2026-02-03 NO 1250.5 true", "2 2026-02-14 DE 99 false", "4 2026-03-01 NO 12.25 true", "line 6: n/a"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
