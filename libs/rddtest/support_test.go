package rddtest_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/wick/wick/libs/rdd"
)

// Each instantiation of an operator is slow to compile, so these tests keep to records of int64.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type numbers = rdd.RDD[int64]

func dataset(s *rdd.Session, build func(*rdd.Plan) numbers) rdd.Dataset[int64] {
	return rdd.Define("test", func(p *rdd.Plan, _ int) numbers { return build(p) }).On(s, 0)
}

// eachPartition calls f in each of count tasks, which yield nothing.
func eachPartition(p *rdd.Plan, count int, f func(*rdd.Task) error, opts ...rdd.Option) numbers {
	return rdd.MapPartitions(rdd.Range(p, 0, 0, rdd.Partitions(count)), func(t *rdd.Task, _ iter.Seq[int64], _ func(int64)) error { return f(t) }, opts...)
}

func wantRecords(t *testing.T, d rdd.Dataset[int64], want []int64) {
	t.Helper()
	if got, err := d.Collect(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func wantCount(t *testing.T, d rdd.Dataset[int64], counter string, want int64) {
	t.Helper()
	if got, err := d.Counter(counter); err != nil || got != want {
		t.Fatalf("the counter %s is %d, %v; want %d", counter, got, err, want)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("the error lacks %q: %v", phrase, err)
		}
	}
}

func upTo(n int64) (all []int64) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

// gauge counts the calls that are under way.
type gauge struct{ now, peak atomic.Int64 }

func (g *gauge) enter() (leave func()) {
	now := g.now.Add(1)
	for peak := g.peak.Load(); now > peak && !g.peak.CompareAndSwap(peak, now); {
		peak = g.peak.Load()
	}
	return func() { g.now.Add(-1) }
}

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}
