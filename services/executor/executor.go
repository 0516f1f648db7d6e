// Package executor joins a driver to the worker process that runs its tasks.
//
// The worker is the user's program, and may crash, hang or ignore a kill. The executor runs none of
// that code, so it outlives them: it keeps the registration, tells the driver what happened, and
// starts the next generation of the worker. It relays frames without reading their bodies.
package executor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/daemon/startup"
)

const (
	// exitDriverSilent is the exit code of an executor that cannot reach its driver, as in Spark.
	exitDriverSilent = 56
	// drainTimeout bounds the wait for the driver to acknowledge the worker's last frames.
	drainTimeout = 200 * time.Millisecond
)

// errStopRequested is the cause of an expected end.
var errStopRequested = errors.New("the driver stopped this executor")

type executor struct {
	container wire.Container
	settings  settings.Settings
	// silenceLimit is how long the driver or a running worker may be silent, and startLimit how long
	// a worker may take to start.
	heartbeat, silenceLimit, startLimit time.Duration

	conn   *bus.Conn
	driver *bus.Pipe
	// renewing keeps a worker from being configured with credentials that have just been replaced.
	renewing sync.Mutex
	// stopPacing has the driver's last frames read, even if the worker takes none.
	stopPacing context.CancelFunc
	// worker is the newest generation. It is replaced before the driver hears of a loss, so a frame
	// is never addressed to a generation that does not exist yet.
	worker atomic.Pointer[worker]
	// leaving says that it is being decommissioned, so that another worker would get no task.
	leaving atomic.Bool

	profiles profiles
}

// Run serves the container's driver. It returns nil when the driver stops it or ctx ends, and by
// then the worker has gone. A silent driver is a [startup.ExitError] with code 56.
func Run(ctx context.Context, c wire.Container, tel *telemetry.Provider) error {
	e := &executor{container: c}
	err := e.run(telemetry.WithTraceParent(ctx, c.TraceParent), tel)
	switch {
	case ctx.Err() != nil, errors.Is(err, errStopRequested):
		return nil
	case errors.Is(err, bus.ErrPeerSilent), errors.Is(err, bus.ErrNoAnswer):
		return startup.ExitError{Code: exitDriverSilent, Err: fmt.Errorf("the driver has been silent for %v (%s): %w",
			e.silenceLimit, settings.NetworkTimeout.Name(), err)}
	}
	return err
}

func (e *executor) run(ctx context.Context, tel *telemetry.Provider) error {
	c := e.container
	if c.Program == "" || c.ScratchDir == "" {
		return fmt.Errorf("the file of %s names no program or no scratch folder, so it is not an executor's", c.ID)
	}
	if err := e.adopt(c.Submission.Settings); err != nil {
		return err
	}

	// The program loads and initialises while the executor registers.
	first, err := newWorker(c, 1)
	if err != nil {
		return err
	}
	e.worker.Store(first)
	defer func() { e.worker.Load().discard() }()
	if err := first.start(); err != nil {
		return err
	}

	conn, err := bus.Connect(ctx, c.NATSURL, "wick-executor "+string(c.ID), c.Credentials)
	if err != nil {
		return err
	}
	defer conn.Close()
	e.conn = conn
	link := bus.LinkConfig{Instance: rand.Uint64(), KeepAlive: e.heartbeat, Timeout: e.silenceLimit}
	link.Receive, link.Send = c.App.ExecutorLink(c.Executor)
	stream, err := conn.OpenLink(ctx, link)
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	defer background.Wait()
	e.driver = bus.NewPipe(stream)
	defer e.driver.Close()

	accepted, err := register(ctx, conn, tel.Tracer(), c, link.Instance, link.Timeout)
	if errors.Is(err, bus.ErrNoAnswer) && c.Submission.DeployMode == wire.ClientMode {
		return fmt.Errorf("%w; if the driver says that it refused a request, rebuild the program with this release of Wick", err)
	}
	if err != nil {
		return err
	}
	background.Go(func() { tel.Flush(ctx) }) // a container may be killed with no time to export
	if err := e.adopt(accepted.Settings); err != nil {
		return err
	}
	if err := stream.SetTiming(e.heartbeat, e.silenceLimit); err != nil {
		return err
	}
	conn.Renew(accepted.Credentials)
	if err := e.configure(first); err != nil {
		return err
	}
	slog.Info("registered with the driver", "app", c.App, "executor", c.Executor)

	serving, end := context.WithCancelCause(ctx)
	defer end(nil)
	pacing, stopPacing := context.WithCancel(serving)
	e.stopPacing = stopPacing
	background.Go(func() { end(e.relayToWorkers(pacing)) })
	background.Go(func() { e.serveProfiles(serving, conn) })
	err = e.supervise(serving)

	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = e.driver.Drain(draining) // the driver may have gone already
	return err
}

// adopt takes on settings: the submission's at first, then the driver's, which include those that
// the program sets.
func (e *executor) adopt(raw map[string]string) error {
	// Keys that only a newer program knows must reach its worker, so they are not filtered.
	e.settings = settings.Settings{}
	for key, value := range raw {
		if canonical, ok := settings.Canonical(key); ok {
			key = canonical
		}
		e.settings[key] = value
	}
	e.heartbeat, e.silenceLimit = settings.HeartbeatInterval.Get(e.settings), settings.NetworkTimeout.Get(e.settings)
	e.startLimit = max(e.silenceLimit, settings.MasterWaitTime.Get(e.settings))
	if e.heartbeat >= e.silenceLimit {
		return fmt.Errorf("%s (%v) must be below %s (%v)",
			settings.HeartbeatInterval.Name(), e.heartbeat, settings.NetworkTimeout.Name(), e.silenceLimit)
	}
	if cpus, cores := settings.TaskCPUs.Get(e.settings), e.container.Resources.Cores; cpus > cores {
		return fmt.Errorf("no task fits: each takes %d cores (%s), and this executor has %d (%s)",
			cpus, settings.TaskCPUs.Name(), cores, settings.ExecutorCores.Name())
	}
	return nil
}
