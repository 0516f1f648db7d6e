package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/report/display"
)

// goodbyeTimeout bounds each wait for the cluster to take note that the application has ended.
const goodbyeTimeout = 5 * time.Second

// cluster gets executors from an ApplicationMaster, over NATS.
type cluster struct {
	session *Session
	conn    *bus.Conn
	master  *masterLink
	// openLink leads to an executor that has registered.
	openLink    func(context.Context, bus.LinkConfig) (io.ReadWriteCloser, error)
	endProgress func()
	// closers run after the goodbye, the last first.
	closers []func()
	// credentials are the newest that this driver has asked for. They are the loop's.
	credentials wire.Credentials
	// instances has each executor that ever registered. It is the loop's.
	instances map[wire.ExecutorID]uint64
	// ended, in client mode, is closed when the ResourceManager shows the application as ended.
	ended chan struct{}
}

func newCluster(conn *bus.Conn) *cluster {
	b := &cluster{conn: conn, closers: []func(){conn.Close}}
	b.openLink = func(ctx context.Context, cfg bus.LinkConfig) (io.ReadWriteCloser, error) {
		return b.conn.OpenLink(ctx, cfg)
	}
	return b
}

// StartUnderMaster starts a cluster-mode driver. It returns once the ApplicationMaster has asked for
// executors.
func StartUnderMaster(ctx context.Context, cfg Config, c wire.Container) (*Session, error) {
	rules, err := clusterRules(cfg)
	if err != nil {
		return nil, err
	}
	conn, err := bus.Connect(ctx, c.NATSURL, "wick-driver", c.Credentials)
	if err != nil {
		return nil, err
	}
	ctx, span := cfg.Telemetry.Tracer().Start(telemetry.WithTraceParent(ctx, c.TraceParent), "start driver")
	b := newCluster(conn)
	err = b.attach(ctx, cfg, rules, c.App, c.Attempt)
	if err == nil {
		err = b.awaitAllocator(ctx)
	}
	return b.started(span, err)
}

// StartAsClient submits the running program, and starts its driver here. It returns once the
// ApplicationMaster has asked for executors.
func StartAsClient(ctx context.Context, cfg Config, masterURL string, req submit.Request) (*Session, error) {
	rules, err := clusterRules(cfg)
	if err != nil {
		return nil, err
	}
	conn, err := submit.Connect(ctx, masterURL)
	if err != nil {
		return nil, err
	}
	ctx, span := cfg.Telemetry.Tracer().Start(ctx, "start driver")
	b := newCluster(conn)
	id, err := submitAsClient(ctx, conn, masterURL, req)
	if err == nil {
		announce(string(id))
		var own *bus.Conn
		if own, err = submit.AsDriver(ctx, conn, id); own != nil {
			b.conn, b.closers = own, append(b.closers, own.Close)
		}
	}
	if err == nil {
		err = b.attach(ctx, cfg, rules, id, 0)
	}
	if err == nil {
		b.watch(conn, masterURL, id)
		err = b.awaitAllocator(ctx)
	}
	if err != nil && id != "" && ctx.Err() != nil {
		// Its ApplicationMaster may never start, so it is no use saying goodbye to that.
		if _, err := submit.Kill(ctx, conn, id, contexts.Terminated(ctx)); err != nil {
			warn(err.Error())
		}
	}
	return b.started(span, err)
}

// started ends the start-up, and undoes it if it failed.
func (b *cluster) started(span trace.Span, err error) (*Session, error) {
	telemetry.End(span, err)
	switch {
	case err == nil:
		return b.session, nil
	case b.session != nil:
		b.session.Close(nil, 0)
	default:
		b.release()
	}
	return nil, err
}

func (b *cluster) attach(ctx context.Context, cfg Config, rules scheduler.Config, id wire.AppID, driver int) error {
	trace.SpanFromContext(ctx).SetAttributes(telemetry.AppID.String(string(id)))
	var lastEvent uint64
	var err error
	if driver > 1 { // only then has another driver gone before
		if lastEvent, err = b.conn.LastEvent(ctx, id); err != nil {
			return err
		}
	}
	events, err := b.conn.OpenEventLog(ctx, id, lastEvent)
	if err != nil {
		return err
	}
	traced := context.WithoutCancel(ctx)
	b.back(newSession(ctx, cfg, id, driver, events, rules), func(state wire.DriverState) {
		_ = bus.Publish(traced, b.conn, wire.DriverStateTopic(id), state)
	})
	b.endProgress, b.closers = b.publishProgress(ctx), append(b.closers, b.keepCredentials(ctx, id))
	if driver > 0 {
		b.session.app.Notes = b.conn.Notes(id)
	}
	registrations, err := bus.Serve(b.conn, wire.RegisterExecutorRoute(id, driver), b.register)
	if err != nil {
		return err
	}
	b.closers = append(b.closers, registrations.Close)
	states, err := bus.Subscribe(b.conn, wire.MasterStateTopic(id), b.master.hear)
	if err != nil {
		return err
	}
	b.closers = append(b.closers, states.Close, b.master.start())
	return nil
}

// back makes b the session's backend. publish tells the ApplicationMaster the driver's state.
func (b *cluster) back(s *Session, publish func(wire.DriverState)) {
	b.session, s.backend = s, b
	b.master, b.instances = newMasterLink(s, publish), map[wire.ExecutorID]uint64{}
}

// awaitAllocator is where the program is paused until its executors have been asked for.
func (b *cluster) awaitAllocator(ctx context.Context) error {
	select {
	case plan := <-b.master.planned:
		b.session.begin(plan, 2)
		return nil
	case <-b.session.ctx.Done():
		return context.Cause(b.session.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (b *cluster) register(ctx context.Context, req wire.RegisterExecutor) (wire.RegisteredExecutor, error) {
	s := b.session
	if req.Executor < 1 || req.Node.Validate() != nil || req.Resources.Cores < 1 || req.Resources.MemoryMiB < 1 {
		return wire.RegisteredExecutor{}, wire.Errorf(wire.CodeInvalid, "an executor must give its id, its node and its size")
	}
	var err error = wire.Errorf(wire.CodeRefused, "the application has ended")
	accepted := wire.RegisteredExecutor{Settings: s.app.Settings}
	s.loop.call(func() { accepted.Credentials, err = b.credentials, b.admit(ctx, req) })
	return accepted, err
}

// admit runs on the loop.
func (b *cluster) admit(ctx context.Context, req wire.RegisterExecutor) error {
	s := b.session
	if instance, known := b.instances[req.Executor]; known {
		if instance == req.Instance && s.loop.executors[req.Executor] != nil {
			return nil // the first answer was lost
		}
		return wire.Errorf(wire.CodeRefused, "executor %d has registered before", req.Executor)
	}
	if s.loop.quit || b.master.exited[req.Executor] {
		return wire.Errorf(wire.CodeRefused, "executor %d has been written off", req.Executor)
	}
	if s.loop.scheduler.Excluded(req.Node) {
		s.loop.writeOff(req.Executor)
		return wire.Errorf(wire.CodeRefused, "node %s is excluded, because tasks have failed there", req.Node)
	}
	toExecutor, toDriver := s.app.ID.ExecutorLink(req.Executor)
	link, err := b.openLink(ctx, bus.LinkConfig{
		Send: toExecutor, Receive: toDriver, Instance: req.Instance,
		KeepAlive: settings.HeartbeatInterval.Get(s.app.Settings), Timeout: settings.NetworkTimeout.Get(s.app.Settings),
	})
	if err != nil {
		return err
	}
	b.instances[req.Executor] = req.Instance
	b.master.heardOf(req.Executor)
	s.loop.addExecutor(req, bus.NewPipe(link))
	b.master.decommissionReclaimed()
	return nil
}

// watch ends the session if the application ends under it, as when it is killed.
func (b *cluster) watch(submitter *bus.Conn, masterURL string, id wire.AppID) {
	b.ended = make(chan struct{})
	b.closers = append(b.closers, contexts.Go(context.Background(), func(ctx context.Context) {
		defer close(b.ended)
		ctx, release := submit.WhileClusterRuns(ctx, masterURL)
		defer release()
		linked := settings.Quiet.Get(b.session.app.Settings)
		report, err := submit.Watch(ctx, submitter, id, func(r wire.AppReport) {
			if !linked && r.TraceURL != "" {
				linked = true
				announce(display.TraceLink(r))
			}
			if reason, _, _ := strings.Cut(r.Diagnostics, "\n"); r.State == wire.AppAccepted && reason != "" {
				announce(fmt.Sprintf("%s: %s: %s", id, r.State, strings.TrimSuffix(reason, ":")))
			}
		})
		if err == nil {
			err = fmt.Errorf("%s is %s", id, report.State)
			if report.Diagnostics != "" {
				err = fmt.Errorf("%w: %s", err, report.Diagnostics)
			}
		} else if errors.Is(err, context.Canceled) {
			err = context.Cause(ctx)
		}
		b.session.Abort(err)
	}))
}

func (b *cluster) stopping() { b.master.update(func(s *wire.DriverState) { s.Stopping = true }) }

func (b *cluster) close(outcome *wire.Outcome) {
	b.endProgress()
	if outcome != nil {
		b.master.update(func(s *wire.DriverState) { s.Outcome = outcome })
		// A client waits for the end to show, so that whatever it runs next sees the final state.
		heard := b.master.over
		if b.ended != nil {
			heard = b.ended
		}
		select {
		case <-heard:
		case <-time.After(goodbyeTimeout):
			warn("the cluster has not confirmed that the application ended")
		}
	}
	b.release()
}

func (b *cluster) release() {
	for _, closeIt := range slices.Backward(b.closers) {
		closeIt()
	}
}
