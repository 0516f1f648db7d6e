package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
)

const (
	// repairInterval is how long Watch hears nothing before it asks, in case a report was lost.
	repairInterval = time.Second
	// unknownPatience is how long the ResourceManager may take to read a stored submit event.
	unknownPatience = 30 * time.Second
	// absentPatience is how long an application may outlive its ResourceManager.
	absentPatience = 15 * time.Minute
	reportBacklog  = 64
)

// Watch follows an application until it has ended and its driver's output is stored, and returns its last report. It calls changed, on the
// calling goroutine, whenever the state, the attempts or the diagnostics change, the end included.
// It leaves out NEW_SAVING, which lasts for one write.
// It waits out a ResourceManager's restart. Cancelling ctx leaves the application running.
func Watch(ctx context.Context, conn *bus.Conn, app wire.AppID, changed func(wire.AppReport)) (wire.AppReport, error) {
	var last wire.AppReport
	if err := app.Validate(); err != nil {
		return last, err
	}
	pushed := make(chan wire.AppReport, reportBacklog)
	sub, err := bus.Subscribe(conn, wire.ReportTopic(app), func(_ context.Context, r wire.AppReport) {
		select {
		case pushed <- r:
		default: // repaired like any other loss
		}
	})
	if err != nil {
		return last, err
	}
	defer sub.Close()

	repair := time.NewTimer(0)
	defer repair.Stop()
	heard, answered := time.Now(), time.Now()
	for !last.State.Ended() || last.LogsPending {
		var report wire.AppReport
		var err error
		select {
		case <-ctx.Done():
			return last, context.Cause(ctx)
		case report = <-pushed:
		case <-repair.C:
			report, err = bus.Call(ctx, conn, wire.AppRoute, wire.AppRef{ID: app})
		}
		repair.Reset(repairInterval)
		switch {
		case err == nil:
			heard, answered = time.Now(), time.Now()
		case errors.Is(err, wire.CodeUnauthorized):
			return last, err
		case errors.Is(err, wire.CodeNotFound):
			if answered = time.Now(); time.Since(heard) > unknownPatience {
				return last, err
			}
			continue
		default:
			if heard = time.Now(); time.Since(answered) > absentPatience {
				return last, fmt.Errorf("lost sight of %s: the ResourceManager has been away for %v: %w", app, absentPatience, err)
			}
			continue
		}
		if report.ID != app || report.State == wire.AppNewSaving || olderThan(report, last) {
			continue
		}
		if report.State != last.State || report.Diagnostics != last.Diagnostics || !slices.Equal(report.Attempts, last.Attempts) {
			changed(report)
		}
		last = report
	}
	return last, nil
}

var liveStates = []wire.AppState{wire.AppNew, wire.AppNewSaving, wire.AppSubmitted, wire.AppAccepted, wire.AppRunning}

// olderThan recognises a pushed report that an answer has overtaken. Within an attempt, the state
// only moves forward until the attempt fails, when the application waits for the next.
func olderThan(a, b wire.AppReport) bool {
	stage := func(r wire.AppReport) int {
		if n := len(r.Attempts); n > 0 && r.Attempts[n-1].Diagnostics != "" {
			return len(liveStates)
		}
		return slices.Index(liveStates, r.State)
	}
	return !a.State.Ended() && (b.State.Ended() || cmp.Or(cmp.Compare(len(a.Attempts), len(b.Attempts)), cmp.Compare(stage(a), stage(b))) < 0)
}
