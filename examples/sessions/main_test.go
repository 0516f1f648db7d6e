package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

var describe = rdd.Define("describe", func(p *rdd.Plan, dir string) rdd.RDD[string] {
	return rdd.Map(files.CSV[session](p, dir), func(s session) string {
		return fmt.Sprintf("%s %s %s %d %v", s.Day, s.User, s.Landing, s.Views, s.End.Sub(s.Start))
	})
})

func TestSessions(t *testing.T) {
	s, out := rddtest.Session(t), filepath.Join(t.TempDir(), "out")
	if err := sessionize.On(s, job{"testdata/views.jsonl", out, 30 * time.Minute}).Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	got, err := describe.On(s, out).Collect(t.Context())
	slices.Sort(got)
	want := []string{"2026-03-01 ann / 2 20m0s", "2026-03-01 bob /docs 2 20m0s", "2026-03-02 ann /login 1 0s"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
