package rm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/daemon/monitoring"
	"github.com/wick/wick/services/rm/scheduler"
)

const (
	// drainTimeout bounds the writes that are finished after a request to stop.
	drainTimeout = 2 * time.Second
	termPause    = 250 * time.Millisecond
	// safeguardPause separates tries at giving the streams their replicas.
	safeguardPause = 30 * time.Second
)

var errLeaseLost = errors.New("lost the leader's lease: NATS was unreachable, or this process was paused, for several seconds")

// needsOperator marks an error that another try would only repeat.
type needsOperator struct{ error }

func (e needsOperator) Unwrap() error { return e.error }

// Config describes a ResourceManager.
type Config struct {
	Scheduler scheduler.Config  // its functions are set here
	QueueFile string            // empty for the one default queue
	Issuer    *authority.Issuer // nil in a cluster without credentials
	TraceURL  TraceURL
	Spans     *telemetry.Forwarder // for containers that may not reach the collector; nil if there is none
	Admin     *monitoring.Server   // where readiness and metrics are served, if anywhere
}

// Run is a ResourceManager until ctx ends, when it returns nil and gives up the lease. It leads while
// it holds the lease and stands by otherwise. A leader that loses the lease forgets all that it knew,
// and if it gets the lease again recovers as a new process would.
func Run(ctx context.Context, conn *bus.Conn, tracer trace.Tracer, cfg Config) error {
	monitor := newMonitor(conn, cfg.Admin)
	err := conn.Provision(ctx)
	for ; errors.Is(err, bus.ErrNoAnswer) && ctx.Err() == nil; err = conn.Provision(ctx) {
		slog.Warn("waiting for JetStream, whose cluster needs three servers to start", "error", err)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("set up JetStream: %w", err)
	}
	for {
		s := &server{
			conn: conn, tracer: tracer, spans: cfg.Spans, monitor: monitor, queueFile: cfg.QueueFile, issuer: cfg.Issuer,
			writes: newBacklog(), cleanups: newBacklog(), progress: make(chan struct{}),
			sealKeys: map[wire.NodeID][]byte{},
		}
		cfg.Scheduler.Trace, cfg.Scheduler.Ended, cfg.Scheduler.Link = s.granted, s.ended, cfg.TraceURL.of
		err := s.lead(ctx, cfg.Scheduler)
		if _, fatal := errors.AsType[needsOperator](err); fatal {
			return err
		}
		for ; ctx.Err() == nil && err != nil; err = conn.Provision(ctx) {
			slog.Warn("not leading, and will try again; containers run on", "error", err)
			contexts.Delay(ctx, termPause)
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

// lead waits for the lease, and serves one term.
func (s *server) lead(ctx context.Context, cfg scheduler.Config) (err error) {
	host, _ := os.Hostname() // the holder's name is only for people to read
	standby := time.AfterFunc(time.Second, func() {
		s.monitor.standingBy.Store(true)
		slog.Info("standing by: another ResourceManager holds the lease")
	})
	s.lease, err = s.conn.AcquireLease(ctx, fmt.Sprintf("wick-rm on %s, process %d", host, os.Getpid()))
	standby.Stop()
	defer s.monitor.standingBy.Store(false)
	if err != nil {
		return err
	}
	defer s.lease.Release()

	// Writing goes on for a moment after a request to stop, but not after the loss of the lease.
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriting()
	if err := s.recover(ctx, cfg); err != nil {
		return err
	}
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error {
		s.safeguardStreams(serving)
		return nil
	})
	group.Go(func() error { return s.writes.run(writing) })
	group.Go(func() error { return s.cleanups.run(writing) })
	group.Go(func() error { return s.conn.ConsumeSubmissions(serving, s.submit) })
	group.Go(func() error {
		defer stopWriting()
		if err := s.serve(serving); err != nil || ctx.Err() == nil {
			return err
		}
		draining, cancel := context.WithTimeout(writing, drainTimeout)
		defer cancel()
		return errors.Join(s.writes.flush(draining), s.cleanups.flush(draining))
	})
	defer s.resign()
	return group.Wait()
}

// safeguardStreams keeps trying, while the cluster is served, until it succeeds or ctx ends.
func (s *server) safeguardStreams(ctx context.Context) {
	for err := s.conn.SafeguardStreams(ctx); err != nil && ctx.Err() == nil; err = s.conn.SafeguardStreams(ctx) {
		slog.Warn("a stream could still lose data with one server; will try again", "error", err)
		contexts.Delay(ctx, safeguardPause)
	}
}

// recover builds the scheduler from the stored records, and records this start. That write shuts out
// earlier leaders, and fails if one of them has written since the state was opened.
func (s *server) recover(ctx context.Context, cfg scheduler.Config) (err error) {
	if s.state, err = s.conn.OpenState(ctx); err != nil {
		return err
	}
	records, err := s.state.All(ctx)
	if err != nil {
		return fmt.Errorf("read the stored state: %w", err)
	}
	snapshot, err := decodeSnapshot(records)
	if err == nil {
		s.people, err = decodePeople(records)
	}
	if err != nil {
		return needsOperator{err}
	}
	s.sched = scheduler.New(cfg, time.Now(), snapshot)
	switch plan, err := s.readQueues(); {
	case err == nil:
		s.sched.SetQueues(time.Now(), plan)
	case snapshot.Cluster == nil:
		return needsOperator{err}
	}
	if !s.lease.Held() { // the state may then have been opened after a newer leader's write
		return errLeaseLost
	}
	if err := put(ctx, s.state, clusterKey, s.sched.Cluster()); err != nil {
		return err
	}
	if err := put(ctx, s.state, peopleKey, s.people); err != nil { // before a token is signed with its key
		return err
	}
	s.restoreAccounts()
	s.sched.Resume(time.Now())
	s.sched.KillClientsOf(time.Now(), s.people.isRevoked) // the last leader may have stored only the revocation
	slog.Info("leading the cluster", "restarts", s.sched.Cluster().Restarts, "applications", len(snapshot.Apps), "nodes", len(snapshot.Nodes))
	return nil
}

// resign makes sure that a handler which is still running does nothing more.
func (s *server) resign() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resigned = true
}
