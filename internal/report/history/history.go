// Package history folds an application's listener events into what the web pages and the diagnosis read.
//
// An [App] does no locking. Only [App.Add] changes it, so any number may read while nobody adds. In JSON,
// durations are in nanoseconds.
package history

import (
	"context"
	"fmt"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
)

// What is kept of one application. Beyond a bound the oldest that have ended go first, and tallies still
// count them.
const (
	// MaxTasks take 30 MB. Whole stages lose theirs, and keep their spreads. A stage that has more by itself
	// keeps its first.
	MaxTasks = 250_000
	// MaxAttempts is of drivers, and the next five are for each of them.
	MaxAttempts  = 4
	MaxJobs      = 1000
	MaxStages    = 2000
	MaxExecutors = 2000
	MaxCached    = 256
	MaxCounters  = 1000
	// MaxFailures is for each stage, which keeps its first. All stages together keep MaxFailureBytes of text.
	MaxFailures     = 20
	MaxFailureBytes = 4 << 20
	// MaxText is in bytes, for each error and stack.
	MaxText = 8 << 10
)

// App is what the events so far say of an application. The zero value is ready for them.
type App struct {
	// Attempts has each run of the driver, oldest first. Each numbers its jobs, stages and tasks from 0.
	Attempts []*Attempt `json:"attempts"`
	// Seq is that of the last event, and Missing counts the earlier ones that never came.
	Seq     uint64 `json:"seq"`
	Missing uint64 `json:"missing,omitempty"`
	// TaskLimit, if set before the first event, takes the place of MaxTasks.
	TaskLimit int `json:"-"`

	keptTasks int
}

// Store is where events are kept.
type Store interface {
	VisitEvents(ctx context.Context, app wire.AppID, until <-chan struct{}, visit func(wire.Event) error) error
}

// Load reads the events that are stored now.
func Load(ctx context.Context, store Store, id wire.AppID) (*App, error) {
	app := new(App)
	return app, store.VisitEvents(ctx, id, nil, func(e wire.Event) error {
		app.Add(&e)
		return nil
	})
}

// Latest returns the last attempt, or an empty one if no driver has started.
func (a *App) Latest() *Attempt {
	if len(a.Attempts) == 0 {
		return new(Attempt)
	}
	return a.Attempts[len(a.Attempts)-1]
}

// KeptTasks counts the tasks that are held, which take most of the memory.
func (a *App) KeptTasks() int { return a.keptTasks }

// Add folds in the next event. It ignores one that it has seen or that makes no sense, and does without
// those that are missing. An event with no Seq is taken to be the next.
func (a *App) Add(e *wire.Event) {
	if e.Seq != 0 {
		if e.Seq <= a.Seq {
			return
		}
		a.Missing, a.Seq = a.Missing+e.Seq-a.Seq-1, e.Seq
	}
	if e.Type == wire.ApplicationStart || len(a.Attempts) == 0 {
		a.startAttempt(e.Time)
	}
	at := a.Latest()
	at.LastEvent = e.Time
	switch {
	case e.Task != nil && e.Type == wire.TaskStart:
		at.startTask(e.Time, e.Task)
	case e.Task != nil && e.Type == wire.TaskEnd:
		at.endTask(e.Time, e.Task)
	case e.Stage != nil && e.Type == wire.StageSubmitted:
		at.submitStage(e.Time, e.Stage)
	case e.Stage != nil && e.Type == wire.StageCompleted:
		at.completeStage(e.Time, e.Stage)
	case e.Job != nil && e.Type == wire.JobStart:
		at.startJob(e.Time, e.Job)
	case e.Job != nil && e.Type == wire.JobEnd:
		at.endJob(e.Time, e.Job)
	case e.Executor != nil && e.Type == wire.ExecutorAdded:
		at.addExecutor(e.Time, e.Executor)
	case e.Executor != nil && e.Type == wire.ExecutorRemoved:
		at.removeExecutor(e.Time, e.Executor)
	case e.Type == wire.CacheUpdated:
		at.updateCache(e.Cache)
	case e.Application != nil && e.Type == wire.ApplicationStart:
		at.ApplicationInfo = *e.Application
		at.Settings = settings.Settings(at.Settings).Redacted()
	case e.Application != nil && e.Type == wire.ApplicationEnd:
		at.Outcome = e.Application.Outcome
		at.close(e.Time)
	}
}

// Close ends whatever still runs. A driver that is killed says nothing, so call it once the
// ResourceManager reports the application's end and every event has been added.
func (a *App) Close() {
	at := a.Latest()
	at.close(at.LastEvent)
}

func (a *App) startAttempt(now time.Time) {
	a.Close()
	if len(a.Attempts) == MaxAttempts {
		for _, st := range a.Attempts[0].Stages {
			a.dropTasks(st)
		}
		a.Attempts = append([]*Attempt{}, a.Attempts[1:]...)
	}
	a.Attempts = append(a.Attempts, &Attempt{app: a, Start: now, running: map[int64]runningTask{}})
}

// Status is where a job, a stage or an attempt at one stands.
type Status string

// The statuses. Only a stage is ever pending or skipped.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Killed    Status = "killed"
	Skipped   Status = "skipped" // no job has needed it to run
)

func cut(text string) string {
	if len(text) <= MaxText {
		return text
	}
	return fmt.Sprintf("%s [cut]", text[:MaxText])
}
