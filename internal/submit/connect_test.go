package submit

import (
	"context"
	"testing"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
)

func TestALostRequestIsSentAgain(t *testing.T) {
	conn := bustest.Connect(t, bustest.Start(t))
	lost := false
	sub, err := bus.AppRoute.Serve(conn, func(_ context.Context, app bus.AppRef) (bus.AppReport, error) {
		if !lost {
			lost = true
			return bus.AppReport{}, bus.ErrWithheld
		}
		return bus.AppReport{ID: app.ID}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	defer sub.Close()
	const app = "application_1_0001"
	report, err := askWithin(t.Context(), conn, bus.AppRoute, bus.AppRef{ID: app}, 200*time.Millisecond, time.Minute)
	if err != nil || report.ID != app {
		t.Errorf("got %+v, %v", report, err)
	}
}
