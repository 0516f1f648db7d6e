package rdd_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// datasetOf makes a Dataset from a pipeline that takes no arguments. Its closures may capture the test's
// variables, because a test's worker shares its process.
func datasetOf[T any](s *rdd.Session, build func(p *rdd.Plan) rdd.RDD[T]) rdd.Dataset[T] {
	return rdd.Define("test", func(p *rdd.Plan, _ struct{}) rdd.RDD[T] { return build(p) }).On(s, struct{}{})
}

func mustCollect[T any](t testing.TB, d rdd.Dataset[T]) []T {
	t.Helper()
	records, err := d.Collect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// resultOf runs a pipeline in a session of its own.
func resultOf[T any](t testing.TB, build func(p *rdd.Plan) rdd.RDD[T]) []T {
	t.Helper()
	return mustCollect(t, datasetOf(rddtest.Session(t), build))
}

// failureOf returns the error of a pipeline that must fail.
func failureOf[T any](t testing.TB, build func(p *rdd.Plan) rdd.RDD[T]) error {
	t.Helper()
	err := datasetOf(rddtest.Session(t), build).Run(t.Context())
	if err == nil {
		t.Fatal("the pipeline succeeded")
	}
	return err
}

// byPartition yields each partition as one record.
func byPartition[T any](r rdd.RDD[T]) rdd.RDD[[]T] {
	return rdd.MapPartitions(r, func(_ *rdd.Task, in iter.Seq[T], emit func([]T)) error {
		var all []T
		for v := range in {
			all = append(all, v)
		}
		emit(all)
		return nil
	})
}

func wantEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func wantMention(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error does not mention %q: %v", part, err)
		}
	}
}

// lineBelow returns the file and line that lie that many lines below the call.
func lineBelow(lines int) string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line+lines)
}

// eventLog records a session's events.
type eventLog struct {
	t       testing.TB
	session *rdd.Session
	mu      sync.Mutex
	events  []wire.Event
	marks   chan struct{}
}

func recordEvents(t testing.TB, s *rdd.Session) *eventLog {
	l := &eventLog{t: t, session: s, marks: make(chan struct{}, 1)}
	s.Listen(func(e rdd.Event) {
		var event wire.Event
		if err := json.Unmarshal(e.JSON, &event); err != nil {
			t.Error(err)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if event.Job == nil || event.Job.Name != "mark" {
			l.events = append(l.events, event)
		} else if event.Type == wire.JobEnd {
			l.marks <- struct{}{}
		}
	})
	return l
}

// take returns the events of those types since the last call, once the listener has caught up.
func (l *eventLog) take(kinds ...wire.EventType) []wire.Event {
	l.t.Helper()
	empty := datasetOf(l.session, rdd.Empty[int])
	if err := empty.Run(rdd.WithJob(l.t.Context(), rdd.Job{Name: "mark"})); err != nil {
		l.t.Fatal(err)
	}
	<-l.marks
	l.mu.Lock()
	defer l.mu.Unlock()
	var found []wire.Event
	for _, e := range l.events {
		if slices.Contains(kinds, e.Type) {
			found = append(found, e)
		}
	}
	l.events = nil
	return found
}
