package host

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/node/output"
)

const (
	// logPatience is how long an exit waits for logs that JetStream is not taking. An election takes up to 9 s.
	logPatience = 10 * time.Second
	// driverPatience is the same for a driver's, which may be the job's answer. Others wait as long for NATS.
	driverPatience = 15 * time.Minute
)

// Logs ships both outputs of a container.
type Logs struct {
	conn           *bus.Conn
	container      wire.ContainerSpec
	path           func(wire.Output) string
	stdout, stderr *output.Shipper
}

// ShipLogs makes the files at path if need be, and ships them from where the notes in folder say that an
// earlier process stopped.
func ShipLogs(conn *bus.Conn, c wire.ContainerSpec, folder string, path func(wire.Output) string) (_ *Logs, err error) {
	ship := func(out wire.Output) (*output.Shipper, error) {
		return output.Ship(output.Config{
			Path: path(out), ProgressPath: filepath.Join(folder, string(out)+".shipped"), Patience: logPatience,
			Store: func(ctx context.Context, offset int64, data []byte) error {
				return conn.AppendLog(ctx, c, out, offset, data)
			},
		})
	}
	l := &Logs{conn: conn, container: c, path: path}
	if l.stdout, err = ship(wire.Stdout); err != nil {
		return nil, err
	}
	if l.stderr, err = ship(wire.Stderr); err != nil {
		now, giveUp := context.WithCancel(context.Background())
		giveUp()
		_ = l.stdout.Close(now) // the other error is the one to tell
		return nil, err
	}
	return l, nil
}

// Wake says that either file may have grown.
func (l *Logs) Wake() {
	l.stdout.Wake()
	l.stderr.Wake()
}

// Close returns a line for each way in which an output is incomplete in JetStream, and whether a file has more than
// that. rest says where to find it. A driver's outputs wait out an absent JetStream, until ctx ends.
func (l *Logs) Close(ctx context.Context, daemon string, stdout, stderr output.Summary, rest func(path string) string) (problems []string, unshipped bool) {
	runsDriver := l.container.Role == wire.RoleMaster && l.container.Submission.DeployMode != wire.ClientMode
	hope, giveUp := context.WithTimeout(ctx, driverPatience)
	defer giveUp()
	if !runsDriver {
		giveUp()
	}
	tell := func(out wire.Output, cause string) string {
		problem := fmt.Sprintf("The container's %s is incomplete: %s", out, cause)
		slog.Warn(problem, "container", l.container.ID)
		problems = append(problems, problem)
		return daemon + ": " + problem
	}
	// Problems also go to stderr, since the diagnostics of a container that succeeds are seldom read.
	if stdout.Loss != "" {
		l.stderr.Note(tell(wire.Stdout, stdout.Loss))
	}
	if stderr.Loss != "" {
		l.stderr.Note(tell(wire.Stderr, stderr.Loss))
	}
	dropped := strings.Join(problems, "; ")
	outErr := l.stdout.Close(hope)
	if outErr != nil {
		l.stderr.Note(tell(wire.Stdout, fmt.Sprintf("%v; %s", outErr, rest(l.path(wire.Stdout)))))
	}
	errErr := l.stderr.Close(hope)
	if errErr != nil {
		tell(wire.Stderr, fmt.Sprintf("%v; %s", errErr, rest(l.path(wire.Stderr))))
	}
	unshipped = outErr != nil || errErr != nil
	if runsDriver && !unshipped {
		l.markEnd(hope, dropped)
	}
	return problems, unshipped
}

// markEnd lets whoever relays a driver's output check that it has had all of it.
func (l *Logs) markEnd(hope context.Context, dropped string) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(hope, func() { time.AfterFunc(logPatience, cancel) })()
	sizes := wire.LogSizes{Stdout: l.stdout.Shipped(), Stderr: l.stderr.Shipped(), Dropped: dropped}
	if err := l.conn.EndLog(ctx, l.container, sizes); err != nil {
		slog.Warn("cannot record that the driver's output is complete", "container", l.container.ID, "error", err)
	}
}
