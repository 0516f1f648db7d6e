package launch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wick/wick/bus"
)

func TestConsoleSaysEachThingOnce(t *testing.T) {
	var out strings.Builder
	c := &console{w: &out}
	c.progress(bus.AppReport{ID: "app", State: bus.AppAccepted, Diagnostics: "no node has room"})
	c.progress(bus.AppReport{ID: "app", State: bus.AppRunning})
	c.progress(bus.AppReport{ID: "app", State: bus.AppRunning})
	fmt.Fprint(c, "error: disk full")
	c.conclude(bus.AppReport{ID: "app", State: bus.AppFailed, Diagnostics: "disk full\nthe driver crashed\nIts stderr ends:\nerror: disk full"})

	const want = "app: ACCEPTED: no node has room\napp: RUNNING\nerror: disk full\napp: FAILED: the driver crashed\n"
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
