package submit

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
)

func TestOutputThatIsNotKnownToBeWholeGetsAWarning(t *testing.T) {
	const app bus.AppID = "application_1_0001"
	conn, ctx := bustest.Connect(t, bustest.Start(t)), t.Context()
	for container, c := range map[bus.ContainerID]struct {
		end    *bus.LogSizes
		status bus.FinalStatus
		want   string
	}{
		"whole":      {&bus.LogSizes{Stdout: 6, Stderr: 3}, bus.StatusSucceeded, ""},
		"dropped":    {&bus.LogSizes{Stdout: 10, Stderr: 3}, bus.StatusSucceeded, "6 of the 10 bytes of stdout"},
		"unfinished": {nil, bus.StatusSucceeded, "node a was lost"},
		"killed":     {nil, bus.StatusKilled, ""},
	} {
		err := errors.Join(conn.AppendLog(ctx, app, container, bus.Stdout, 0, []byte("answer")),
			conn.AppendLog(ctx, app, container, bus.Stderr, 0, []byte("log")))
		if c.end != nil {
			err = errors.Join(err, conn.EndLog(ctx, app, container, *c.end))
		}
		var stdout strings.Builder
		output, attempt := NewDriverOutput(conn, app, &stdout, io.Discard), bus.AttemptReport{Number: 1, Container: container, Node: "a"}
		if err := errors.Join(err, output.Copy(ctx, attempt, nil)); err != nil {
			t.Fatal(err)
		}
		got := strings.Join(output.Warnings(ctx, bus.AppReport{FinalStatus: c.status, Attempts: []bus.AttemptReport{attempt}}), "\n")
		if stdout.String() != "answer" || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: printed %q, and warned %q", container, &stdout, got)
		}
	}
}
