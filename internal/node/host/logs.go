package host

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/node/output"
)

// logPatience is how long an exit waits for logs that JetStream is not taking. An election takes up to 9 s.
const logPatience = 10 * time.Second

// Logs ships both outputs of a container.
type Logs struct {
	conn           *bus.Conn
	container      bus.ContainerSpec
	path           func(bus.Output) string
	stdout, stderr *output.Shipper
}

// ShipLogs makes the files at path if need be, and ships them from where the notes in folder say that an
// earlier process stopped.
func ShipLogs(conn *bus.Conn, c bus.ContainerSpec, folder string, path func(bus.Output) string) (_ *Logs, err error) {
	ship := func(out bus.Output) (*output.Shipper, error) {
		return output.Ship(output.Config{
			Path: path(out), ProgressPath: filepath.Join(folder, string(out)+".shipped"), Patience: logPatience,
			Store: func(ctx context.Context, offset int64, data []byte) error {
				return conn.AppendLog(ctx, c.App, c.ID, out, offset, data)
			},
		})
	}
	l := &Logs{conn: conn, container: c, path: path}
	if l.stdout, err = ship(bus.Stdout); err != nil {
		return nil, err
	}
	if l.stderr, err = ship(bus.Stderr); err != nil {
		_ = l.stdout.Close() // the other error is the one to tell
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
// that. rest says where to find it.
func (l *Logs) Close(daemon string, stdout, stderr output.Summary, rest func(path string) string) (problems []string, unshipped bool) {
	tell := func(out bus.Output, cause string) string {
		problem := fmt.Sprintf("The container's %s is incomplete: %s", out, cause)
		slog.Warn(problem, "container", l.container.ID)
		problems = append(problems, problem)
		return daemon + ": " + problem
	}
	// Problems also go to stderr, since the diagnostics of a container that succeeds are seldom read.
	if stdout.Loss != "" {
		l.stderr.Note(tell(bus.Stdout, stdout.Loss))
	}
	if stderr.Loss != "" {
		l.stderr.Note(tell(bus.Stderr, stderr.Loss))
	}
	outErr := l.stdout.Close()
	if outErr != nil {
		l.stderr.Note(tell(bus.Stdout, fmt.Sprintf("%v; %s", outErr, rest(l.path(bus.Stdout)))))
	}
	errErr := l.stderr.Close()
	if errErr != nil {
		tell(bus.Stderr, fmt.Sprintf("%v; %s", errErr, rest(l.path(bus.Stderr))))
	}
	unshipped = outErr != nil || errErr != nil
	if runsDriver := l.container.Role == bus.RoleMaster && l.container.Submission.DeployMode != bus.ClientMode; runsDriver && !unshipped {
		l.markEnd()
	}
	return problems, unshipped
}

// markEnd lets whoever relays a driver's output check that it has had all of it.
func (l *Logs) markEnd() {
	ctx, cancel := context.WithTimeout(context.Background(), logPatience)
	defer cancel()
	sizes := bus.LogSizes{Stdout: l.stdout.Shipped(), Stderr: l.stderr.Shipped()}
	if err := l.conn.EndLog(ctx, l.container.App, l.container.ID, sizes); err != nil {
		slog.Warn("cannot record that the driver's output is complete", "container", l.container.ID, "error", err)
	}
}
