package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

var sample = job{"testdata/clicks.jsonl", 30 * time.Minute, []string{"/", "/pricing", "/signup"}}

var describe = rdd.Define("describe", func(p *rdd.Plan, dir string) rdd.RDD[string] {
	return rdd.Map(files.CSV[session](p, dir), func(s session) string {
		return fmt.Sprintf("%s %s from %q to %s: %d clicks in %v, %d steps", s.Day, s.User, s.Source, s.Landing, s.Clicks, s.End.Sub(s.Start), s.Steps)
	})
})

func TestSessionsAndFunnel(t *testing.T) {
	s, out := rddtest.Session(t), filepath.Join(t.TempDir(), "out")
	var funnel strings.Builder
	if err := analyse(t.Context(), s, sample, out, &funnel); err != nil {
		t.Fatal(err)
	}
	got, err := describe.On(s, out).Collect(t.Context())
	slices.Sort(got)
	want := []string{
		`2026-03-01 ann from "search" to /: 3 clicks in 45m0s, 3 steps`,            // one was sent twice
		`2026-03-01 bob from "newsletter" to /pricing: 2 clicks in 20m0s, 1 steps`, // in the wrong order, and past midnight
		`2026-03-02 ann from "" to /login: 1 clicks in 0s, 0 steps`,
		`2026-03-02 cy from "" to /: 3 clicks in 31m0s, 2 steps`,
		`2026-03-02 cy from "" to /signup: 1 clicks in 0s, 0 steps`, // a second too late
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if want := "sessions\t5\t100%\n/\t3\t60%\n/pricing\t2\t40%\n/signup\t1\t20%\n"; funnel.String() != want {
		t.Errorf("the funnel is\n%s", &funnel)
	}
}
