package files_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type pageView struct{ ID, Page int64 }

// pagesOfTheFirst joins most views with the first ten, which only their filters tell apart.
func pagesOfTheFirst(views func() rdd.RDD[pageView], seen func()) rdd.RDD[int64] {
	side := func(keep func(pageView) bool) rdd.RDD[rdd.Pair[int64, pageView]] {
		return rdd.KeyBy(rdd.Filter(views(), func(v pageView) bool { seen(); return keep(v) }), func(v pageView) int64 { return v.Page })
	}
	first, most := side(func(v pageView) bool { return v.ID < 10 }), side(func(v pageView) bool { return v.ID != 5 })
	return rdd.JoinWith(first, most, func(_ int64, _, v pageView) int64 { return v.ID })
}

func TestAJoinOfLikeSidesReadsLittleTwiceAndComputesNothingTwice(t *testing.T) {
	const rows = 300_000
	for name, format := range map[string][2]string{"in.csv": {"ID,Page\n", "%d,%d\n"}, "in.jsonl": {"", `{"ID":%d,"Page":%d}` + "\n"}} {
		var content strings.Builder
		content.WriteString(format[0])
		for i := range rows {
			fmt.Fprintf(&content, format[1], i, i%1000)
		}
		path, read := save(t, t.TempDir(), name, content.String()), files.CSV[pageView]
		if name == "in.jsonl" {
			read = files.JSONL[pageView]
		}
		var calls atomic.Int64
		got := bytesRead(t, func(s *rdd.Session) error {
			d := datasetOf(s, func(p *rdd.Plan) rdd.RDD[int64] {
				return pagesOfTheFirst(func() rdd.RDD[pageView] { return read(p, path, rdd.Partitions(3)) }, func() { calls.Add(1) })
			})
			count, err := d.Count(t.Context())
			wantEqual(t, count, 10*rows/1000-1)
			if plan, _ := d.Explain(t.Context()); !strings.Contains(plan, "the right side is not shuffled") {
				t.Errorf("%s has the plan\n%s", name, plan)
			}
			return err
		})
		wantEqual(t, calls.Load(), 2*rows)
		if size := 2 * int64(content.Len()); got > size+size/3 {
			t.Errorf("%d bytes of %s were read, where %d would do", got, name, size)
		}
	}
}

func TestAWriteResumesBehindAJoinWhetherThatHasAdaptedOrNot(t *testing.T) {
	for _, countFirst := range []bool{false, true} {
		out := t.TempDir() + "/out"
		var want []string
		for range 2 {
			s := rddtest.Session(t)
			joined := datasetOf(s, func(p *rdd.Plan) rdd.RDD[int64] {
				return pagesOfTheFirst(func() rdd.RDD[pageView] {
					return rdd.Map(rdd.Range(p, 0, 50_000), func(i int64) pageView { return pageView{i, i % 1000} })
				}, func() {})
			})
			if countFirst {
				_, err := joined.Count(t.Context())
				must(t, err)
			}
			must(t, rdd.Define("write", func(p *rdd.Plan, joined rdd.Dataset[int64]) rdd.RDD[files.Part] {
				return files.WriteText(rdd.Map(joined.In(p), func(id int64) string { return fmt.Sprint(id) }), out, files.Resumable())
			}).On(s, joined).Run(t.Context()))
			plan, err := joined.Explain(t.Context())
			wantEqual(t, []any{strings.Contains(plan, "is not shuffled"), err}, []any{countFirst, nil})

			got := slices.Sorted(slices.Values(mustRead(t, s, files.Text, out)))
			if wantEqual(t, len(got), 499); want != nil {
				wantEqual(t, got, want)
			}
			want = got
			must(t, os.Remove(out+"/part-00001"))
		}
	}
}
