package rddtest_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func TestMapConcurrentKeepsCallsInFlightAndRecordsInOrder(t *testing.T) {
	const calls, records = 4, 1000
	var (
		inFlight gauge
		together sync.WaitGroup
	)
	together.Add(calls)
	overtaken := make(chan struct{})
	d := dataset(rddtest.Session(t), func(p *rdd.Plan) numbers {
		counter := p.Counter("calls")
		in := rdd.Map(rdd.Range(p, 0, records, rdd.Partitions(1)), func(v int64) int64 { counter.Add(1); return v })
		return rdd.MapConcurrent(in, calls, func(_ context.Context, v int64) (int64, error) {
			defer inFlight.enter()()
			counter.Add(1)
			if v < calls {
				together.Done()
				together.Wait()
			}
			switch v {
			case 0: // a slow call holds up none behind it
				<-overtaken
			case 10 * calls:
				close(overtaken)
			}
			return v, nil
		})
	})
	wantRecords(t, d, upTo(records))
	wantCount(t, d, "calls", 2*records)
	if peak := inFlight.peak.Load(); peak != calls {
		t.Fatalf("%d calls were in flight", peak)
	}
}

func TestMapConcurrentEndsItsCallsWithItsTask(t *testing.T) {
	errDown := errors.New("the service is down")
	for name, c := range map[string]struct {
		end  func(cancel func()) error
		want []string
	}{
		"error":  {func(func()) error { return errDown }, []string{"MapConcurrent: the service is down"}},
		"panic":  {func(func()) error { panic("boom") }, []string{"panic at concurrent_test.go:", "boom"}},
		"goexit": {func(func()) error { runtime.Goexit(); return nil }, []string{"Goexit"}},
		"kill":   {func(cancel func()) error { cancel(); return nil }, []string{"cancelled"}},
	} {
		var inFlight gauge
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := dataset(rddtest.Session(t), func(p *rdd.Plan) numbers {
				return rdd.MapConcurrent(rdd.Range(p, 0, 100, rdd.Partitions(1)), 4, func(ctx context.Context, v int64) (int64, error) {
					defer inFlight.enter()()
					if v == 3 {
						return 0, c.end(cancel)
					}
					return 0, untilCancelled(ctx)
				})
			}).Run(ctx)
			wantError(t, err, c.want...)
		})
		if left := inFlight.now.Load(); left != 0 {
			t.Errorf("%s: %d calls outlived the session", name, left)
		}
	}
}

func TestTakeCancelsTheCallsThatItDoesNotNeed(t *testing.T) {
	var inFlight gauge
	got, err := dataset(rddtest.Session(t), func(p *rdd.Plan) numbers {
		return rdd.MapConcurrent(rdd.Range(p, 0, 100, rdd.Partitions(1)), 4, func(ctx context.Context, v int64) (int64, error) {
			defer inFlight.enter()()
			if v >= 2 {
				return 0, untilCancelled(ctx)
			}
			return v, nil
		})
	}).Take(t.Context(), 2)
	if err != nil || !slices.Equal(got, upTo(2)) || inFlight.now.Load() != 0 {
		t.Fatalf("got %v, %v, with %d calls left", got, err, inFlight.now.Load())
	}
}

func TestMapConcurrentCopiesARecordThatItsGiverReuses(t *testing.T) {
	overwritten := make(chan struct{})
	wantRecords(t, dataset(rddtest.Session(t), func(p *rdd.Plan) numbers {
		scratch := new(int64)
		in := rdd.Map(rdd.Range(p, 0, 3, rdd.Partitions(1)), func(v int64) *int64 {
			if *scratch = v; v == 2 {
				close(overwritten)
			}
			return scratch
		})
		return rdd.MapConcurrent(in, 3, func(_ context.Context, v *int64) (int64, error) { <-overwritten; return *v, nil })
	}), upTo(3))
}

func TestMaxTasksHoldsAcrossJobsAndRetries(t *testing.T) {
	var (
		running gauge
		tasks   atomic.Int64
		jobs    sync.WaitGroup
	)
	d := dataset(rddtest.SessionWith(t, rdd.Set("wick.master", "local[8,2]")), func(p *rdd.Plan) numbers {
		return eachPartition(p, 200, func(task *rdd.Task) error {
			defer running.enter()()
			tasks.Add(1)
			runtime.Gosched()
			if task.Attempt() == 0 {
				return errors.New("try again")
			}
			return nil
		}, rdd.MaxTasks(2))
	})
	for range 3 {
		jobs.Go(func() {
			if err := d.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	if running.peak.Load() > 2 || tasks.Load() != 3*2*200 {
		t.Fatalf("%d tasks ran, %d at once", tasks.Load(), running.peak.Load())
	}
}

func TestMaxTasksHoldsWhenACacheIsLostUnderAStage(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	var running gauge
	var turnedBack atomic.Int64
	t.Run("session", func(t *testing.T) {
		s := rddtest.SessionWith(t, rdd.Set("wick.master", "local[4,2]"), rdd.Set("wick.executor.memory", "1m"))
		s.Listen(func(e rdd.Event) {
			if strings.Contains(string(e.JSON), "wait its turn") {
				turnedBack.Add(1)
			}
		})
		const records = 80_000 // too many for the cache's memory
		d := dataset(s, func(p *rdd.Plan) numbers {
			return rdd.MapPartitions(rdd.Range(p, 0, records, rdd.Partitions(4)), func(_ *rdd.Task, in iter.Seq[int64], emit func(int64)) error {
				defer running.enter()()
				for v := range in {
					emit(v)
				}
				return nil
			}, rdd.MaxTasks(1)).Cache()
		})
		wantRecords(t, d, upTo(records))
		err := filepath.WalkDir(tmp, func(path string, e os.DirEntry, err error) error {
			if err != nil || e.IsDir() {
				return err
			}
			return os.Truncate(path, 0)
		})
		if err != nil {
			t.Fatal(err)
		}
		wantRecords(t, d, upTo(records))
	})
	if running.peak.Load() != 1 || turnedBack.Load() == 0 {
		t.Fatalf("%d tasks ran at once, and %d were turned back", running.peak.Load(), turnedBack.Load())
	}
}

func TestLimitsThatCannotWorkAreRefused(t *testing.T) {
	s := rddtest.Session(t)
	same := func(_ context.Context, v int64) (int64, error) { return v, nil }
	for want, build := range map[string]func(*rdd.Plan) numbers{
		"0 calls in flight":       func(p *rdd.Plan) numbers { return rdd.MapConcurrent(rdd.Range(p, 0, 1), 0, same) },
		"MaxTasks is 0":           func(p *rdd.Plan) numbers { return rdd.MapConcurrent(rdd.Range(p, 0, 1), 1, same, rdd.MaxTasks(0)) },
		"MaxTasks does not apply": func(p *rdd.Plan) numbers { return rdd.Range(p, 0, 1, rdd.MaxTasks(1)) },
	} {
		wantError(t, dataset(s, build).Run(t.Context()), "concurrent_test.go:", want)
	}
}

func TestAnActionInsideATaskFailsAndDoesNotWaitForItsOwnSlot(t *testing.T) {
	s := rddtest.Session(t)
	one := func(p *rdd.Plan) numbers { return rdd.Range(p, 0, 1) }
	inner := dataset(s, one)
	for name, call := range map[string]func(*rdd.Task) error{
		"Run": func(task *rdd.Task) error { return inner.Run(task.Context()) },
		"On":  func(*rdd.Task) error { dataset(s, one); return nil },
	} {
		outer := dataset(s, func(p *rdd.Plan) numbers { return eachPartition(p, 2, call) })
		wantError(t, outer.Run(t.Context()), name+" was called inside an operator's function")
	}
}
