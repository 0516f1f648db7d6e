package submit

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/wick/wick/bus"
)

// DriverOutput passes on what an application's drivers wrote, and can then tell whether that was all.
// It is for one goroutine at a time.
type DriverOutput struct {
	conn           *bus.Conn
	app            bus.AppID
	stdout, stderr io.Writer
	copied         map[bus.ContainerID]bus.LogSizes
}

// NewDriverOutput returns one that has copied nothing.
func NewDriverOutput(conn *bus.Conn, app bus.AppID, stdout, stderr io.Writer) *DriverOutput {
	return &DriverOutput{conn: conn, app: app, stdout: stdout, stderr: stderr, copied: map[bus.ContainerID]bus.LogSizes{}}
}

// Copy writes one attempt's output. It takes until as [bus.Conn.ReadLogs] does.
func (o *DriverOutput) Copy(ctx context.Context, attempt bus.AttemptReport, until <-chan struct{}) error {
	var copied bus.LogSizes
	defer func() { o.copied[attempt.Container] = copied }()
	return o.conn.ReadLogs(ctx, bus.LogQuery{App: o.app, Container: attempt.Container}, until, func(chunk bus.LogChunk) error {
		to, count := o.stderr, &copied.Stderr
		if chunk.Output == bus.Stdout {
			to, count = o.stdout, &copied.Stdout
		}
		*count += int64(len(chunk.Data))
		_, err := to.Write(chunk.Data)
		return err
	})
}

// Warnings has one for each attempt whose output was not copied whole, if the application succeeded. Any
// other end is told anyway, and its driver may never have started.
func (o *DriverOutput) Warnings(ctx context.Context, final bus.AppReport) (warnings []string) {
	if final.FinalStatus != bus.StatusSucceeded || final.DeployMode == bus.ClientMode {
		return nil
	}
	for _, attempt := range final.Attempts {
		written, err := o.conn.LogEnd(ctx, o.app, attempt.Container)
		copied := o.copied[attempt.Container]
		if err == nil && copied == written {
			continue
		}
		var gap string
		switch {
		case errors.Is(err, bus.CodeNotFound):
			gap = fmt.Sprintf("may be incomplete: node %s was lost, or has not been able to store the end of it.\n"+
				"  A NodeManager keeps what it could not store for three hours, in live/logs/%s in its data folder.", attempt.Node, o.app)
		case err != nil:
			gap = fmt.Sprintf("may be incomplete: %v.", err)
		default:
			gap = fmt.Sprintf("is incomplete: JetStream gave %d of the %d bytes of stdout, and %d of the %d of stderr.",
				copied.Stdout, written.Stdout, copied.Stderr, written.Stderr)
		}
		warnings = append(warnings, fmt.Sprintf("the driver's output (attempt %d) %s\n  For all that is stored: natsctl logs %s --container %s",
			attempt.Number, gap, o.app, attempt.Container))
	}
	return warnings
}
