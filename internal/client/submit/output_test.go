package submit

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/bus/bustest"
	"github.com/wick/wick/bus/wire"
)

func TestOutputThatIsNotKnownToBeWholeIsAnError(t *testing.T) {
	const app wire.AppID = "application_1_0001"
	conn, ctx := bustest.Connect(t, bustest.Start(t)), t.Context()
	for container, c := range map[wire.ContainerID]struct {
		end    *wire.LogSizes
		status wire.FinalStatus
		want   string
	}{
		"whole":      {&wire.LogSizes{Stdout: 6, Stderr: 3}, wire.StatusSucceeded, ""},
		"dropped":    {&wire.LogSizes{Stdout: 10, Stderr: 3}, wire.StatusSucceeded, "6 of the 10 bytes of stdout"},
		"cut":        {&wire.LogSizes{Stdout: 6, Stderr: 3, Dropped: "the disk is full"}, wire.StatusSucceeded, "the disk is full"},
		"unfinished": {nil, wire.StatusSucceeded, "node a was lost"},
		"killed":     {nil, wire.StatusKilled, ""},
	} {
		err := errors.Join(conn.AppendLog(ctx, bustest.Container(app, container), wire.Stdout, 0, []byte("answer")),
			conn.AppendLog(ctx, bustest.Container(app, container), wire.Stderr, 0, []byte("log")))
		if c.end != nil {
			err = errors.Join(err, conn.EndLog(ctx, bustest.Container(app, container), *c.end))
		}
		var stdout strings.Builder
		output, attempt := NewDriverOutput(conn, app, &stdout, io.Discard), wire.AttemptReport{Number: 1, Container: container, Node: "a"}
		if err := errors.Join(err, output.Copy(ctx, attempt, nil)); err != nil {
			t.Fatal(err)
		}
		_, err = output.Check(ctx, wire.AppReport{FinalStatus: c.status, Attempts: []wire.AttemptReport{attempt}})
		if stdout.String() != "answer" || (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: printed %q, and gave %v", container, &stdout, err)
		}
	}
}

func TestOutputThatIsStoredAfterTheOutcomeIsAwaited(t *testing.T) {
	const app wire.AppID = "application_1_0001"
	conn, ctx := bustest.Connect(t, bustest.Start(t)), t.Context()
	final := wire.AppReport{FinalStatus: wire.StatusSucceeded, Attempts: []wire.AttemptReport{{Number: 1, Container: "lost"}, {Number: 2, Container: "late"}}}
	stored := make(chan error, 1)
	time.AfterFunc(endRecheck, func() {
		stored <- errors.Join(conn.AppendLog(ctx, bustest.Container(app, "late"), wire.Stdout, 0, []byte("answer")), conn.EndLog(ctx, bustest.Container(app, "late"), wire.LogSizes{Stdout: 6}))
	})
	var stdout strings.Builder
	output := NewDriverOutput(conn, app, &stdout, io.Discard)
	copyErr := output.CopyAll(ctx, final)
	warnings, err := output.Check(ctx, final)
	if err := errors.Join(copyErr, err, <-stored); err != nil || stdout.String() != "answer" || len(warnings) != 1 {
		t.Errorf("printed %q, warned %q, and gave %v", &stdout, warnings, err)
	}
}
