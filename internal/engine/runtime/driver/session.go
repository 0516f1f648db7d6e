// Package driver is the part of a program that plans its jobs and follows them: it keeps the Datasets,
// feeds the schedulers and carries out what they decide.
//
// Actions run on their callers' goroutines, resolving nodes and waiting for jobs. All else happens on
// one goroutine, the loop, which never blocks on anything but the event log. Executors are pipes of
// frames to it, whether they lead through NATS or to a worker in this process.
package driver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/config/sizing"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/replay"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/report/progress"
)

// Session is a running driver. It is safe for concurrent use.
type Session struct {
	app      graph.Application
	tel      *telemetry.Provider
	trace    trace.SpanContext // the parent of a job whose context has no span
	events   *bus.EventLog
	tracker  *progress.Tracker
	past     past
	room     resultRoom
	datasets *datasets
	groups   groups
	loop     *loop
	backend  backend
	info     wire.ApplicationInfo

	origin       *replay.Origin
	replays      atomic.Int32 // tasks saved
	executorSize wire.Resources
	endSparkLog  func()

	// ctx ends when the session can run no more jobs.
	ctx  context.Context
	stop context.CancelCauseFunc
}

// backend is where executors come from.
type backend interface {
	// stopping comes before the executors are stopped.
	stopping()
	// close comes last, when all events and spans are out. A nil outcome leaves it to others to judge.
	close(outcome *wire.Outcome)
}

// Config is what every kind of session is started with.
type Config struct {
	Settings  settings.Settings
	WorkDir   string
	Telemetry *telemetry.Provider
	// ContainerMiB is the size of the driver's container, or 0 if it has none.
	ContainerMiB int64
	// PoolsFile is a copy to read in place of the file of pools that the settings name.
	PoolsFile string
	// Origin, if set, has a task that fails its job saved for a replay.
	Origin *replay.Origin
	// Workers, if set, lead to worker processes on this machine, which share a local session's slots.
	Workers []net.Conn
}

// Setting is a key and a value that the program itself sets.
type Setting struct{ key, value string }

// NewSetting makes a Setting.
func NewSetting(key, value string) Setting { return Setting{key, value} }

// Configure puts the program's own settings over those that it was given, and checks them all.
func Configure(given map[string]string, own []Setting) (settings.Settings, error) {
	mine := map[string]string{}
	for _, s := range own {
		key, ok := settings.Canonical(s.key)
		if !ok {
			key = s.key
		}
		mine[key] = s.value
	}
	// Warnings about what was given were the submitter's to print.
	_, warnings, _ := settings.Normalize(mine)
	for _, w := range warnings {
		warn(w)
	}
	for key, value := range given {
		if _, set := mine[key]; !set {
			mine[key] = value
		}
	}
	s, _, err := settings.Normalize(mine)
	return s, err
}

func announce(message string) { fmt.Fprintln(os.Stderr, message) }

func warn(message string) { announce("wick: warning: " + message) }

// newSession starts the loop. Until begin has been called the session takes executors, but no jobs.
func newSession(ctx context.Context, cfg Config, id wire.AppID, attempt int, events *bus.EventLog, rules scheduler.Config) *Session {
	s := &Session{
		app:      graph.Application{ID: id, Attempt: attempt, Settings: cfg.Settings, WorkDir: cfg.WorkDir},
		tel:      cfg.Telemetry,
		trace:    trace.SpanContextFromContext(ctx),
		events:   events,
		tracker:  progress.NewTracker(time.Now()),
		datasets: newDatasets(),
		origin:   cfg.Origin,
		info:     wire.ApplicationInfo{ID: id, Name: settings.AppName.Get(cfg.Settings), User: submit.UserName(), Attempt: attempt},
	}
	if s.trace.IsValid() {
		s.info.TraceID = s.trace.TraceID().String()
	}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	s.room.init(cfg)
	s.past.app.TaskLimit = pastTasks
	s.endSparkLog = s.startSparkLog()
	start := s.info
	start.Settings = cfg.Settings.Redacted()
	s.post(wire.Event{Type: wire.ApplicationStart, Application: &start})

	s.loop = startLoop(s, rules)
	return s
}

// begin fixes the defaults that follow from the executors asked for.
func (s *Session) begin(plan wire.ExecutorPlan, leastParallelism int) {
	shares := sizing.Divide(plan.Resources, s.app.Settings)
	s.app.TaskMemory, s.app.Slots, s.executorSize = shares.Task, shares.Slots, plan.Resources
	s.app.Parallelism = max(plan.Count*shares.Slots, leastParallelism)
	if n, set := settings.DefaultParallelism.Lookup(s.app.Settings); set {
		s.app.Parallelism = n
	}
}

// Context ends, with the cause, when the session can run no more jobs.
func (s *Session) Context() context.Context { return s.ctx }

// Trace returns the span under which the session's jobs go.
func (s *Session) Trace() trace.SpanContext { return s.trace }

// ID returns the application's id.
func (s *Session) ID() wire.AppID { return s.app.ID }

// WorkDir returns the submitter's folder.
func (s *Session) WorkDir() string { return s.app.WorkDir }

// Listen calls listener with each later event, in order, on a goroutine of the session's.
func (s *Session) Listen(listener func(wire.Event)) { s.events.Listen(listener) }

// Abort fails every job, now and later, with cause.
func (s *Session) Abort(cause error) {
	s.stop(cause)
	s.loop.post(func() { s.loop.abort(cause) })
}

var errClosed = errors.New("the session has ended")

// flushTimeout bounds the wait for the last listener events.
const flushTimeout = 30 * time.Second

// Close ends the application. It waits up to patience for its executors to stop. Without an outcome, as
// when the driver is being stopped or has crashed, the cluster decides whether to try again.
func (s *Session) Close(outcome *wire.Outcome, patience time.Duration) {
	s.Abort(errClosed)
	s.backend.stopping()
	s.loop.close(patience)
	s.datasets.cleanUpAll()

	end := s.info
	end.Outcome = outcome
	s.post(wire.Event{Type: wire.ApplicationEnd, Application: &end})
	s.tel.Flush(context.Background())
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := s.events.Close(ctx); err != nil {
		warn(err.Error())
	}
	s.endSparkLog()
	s.backend.close(outcome)
}
