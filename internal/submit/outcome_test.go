package submit

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
)

func TestKillWaitsForTheSubmissionToBeRead(t *testing.T) {
	const submitted, holder bus.AppID = "application_1_0002", "application_1_0001"
	for name, c := range map[string]struct {
		attachedTo bus.AppID
		orHolder   bool
		want       bus.AppID
	}{
		"its own":            {want: submitted},
		"the holder":         {attachedTo: holder, orHolder: true, want: holder},
		"sparing the holder": {attachedTo: holder},
	} {
		t.Run(name, func(t *testing.T) {
			conn := bustest.Connect(t, bustest.Start(t))
			var read atomic.Bool
			reports, err := bus.AppRoute.Serve(conn, func(ctx context.Context, _ bus.AppRef) (bus.AppReport, error) {
				report := bus.AppReport{ID: submitted, State: bus.AppAccepted}
				if c.attachedTo != "" {
					report.State, report.AttachedTo = bus.AppKilled, c.attachedTo
				}
				read.Store(true)
				if err := bus.ReportTopic(submitted).Publish(ctx, conn, report); err != nil {
					t.Error(err)
				}
				return bus.AppReport{}, bus.Errorf(bus.CodeNotFound, "not read yet")
			})
			if err != nil {
				t.Fatal(err)
			}
			defer reports.Close()
			var killed atomic.Value
			killed.Store(bus.AppID(""))
			kills, err := bus.KillRoute.Serve(conn, func(_ context.Context, ref bus.AppRef) (bus.AppReport, error) {
				if !read.Load() {
					t.Error("the kill came before the submission was read")
				}
				killed.Store(ref.ID)
				return bus.AppReport{ID: ref.ID, State: bus.AppKilled}, nil
			})
			if err != nil {
				t.Fatal(err)
			}
			defer kills.Close()

			signalled, cancel := context.WithCancel(t.Context())
			cancel()
			if _, err := Kill(signalled, conn, submitted, c.orHolder); err != nil || killed.Load() != c.want {
				t.Errorf("killed %q, want %q: %v", killed.Load(), c.want, err)
			}
		})
	}
}
