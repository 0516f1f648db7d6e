// Package rm is the ResourceManager daemon. It feeds the bus's messages and the clock to the
// scheduler, and carries out what that decides.
//
// One mutex guards the scheduler, and nothing slow happens under it: messages go into the
// connection's buffer, and writes to a goroutine. A request whose answer promises that something is
// stored waits for that without the mutex, so heartbeats never wait for the disk.
package rm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/services/rm/scheduler"
)

const (
	// pauseThreshold is the gap between ticks which shows that this process was not running.
	pauseThreshold = 2 * time.Second
	// drainTimeout bounds the writes that are finished after a request to stop.
	drainTimeout = 2 * time.Second
)

var errLeaseLost = errors.New("lost the leader's lease: NATS was unreachable or this process was paused for several seconds; start wick-rm again")

type server struct {
	conn   *bus.Conn
	tracer trace.Tracer
	state  *bus.State
	// writes keeps the records in step with the scheduler. cleanups is apart so as not to delay it.
	writes, cleanups *backlog

	mu    sync.Mutex
	sched *scheduler.Scheduler
	// progress is closed, and replaced, whenever a record has been stored or a report has changed.
	progress chan struct{}
}

// Run is the cluster's ResourceManager until ctx ends, when it returns nil and gives up the lease. It
// first waits for the lease, so a second one stands by. The scheduler's Trace is set here.
func Run(ctx context.Context, conn *bus.Conn, tracer trace.Tracer, cfg scheduler.Config) error {
	s := &server{conn: conn, tracer: tracer, writes: newBacklog(), cleanups: newBacklog(), progress: make(chan struct{})}
	cfg.Trace = s.traceGrant
	err := s.run(ctx, cfg)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

func (s *server) run(ctx context.Context, cfg scheduler.Config) error {
	if err := s.conn.Provision(ctx); err != nil {
		return fmt.Errorf("set up JetStream: %w", err)
	}
	host, _ := os.Hostname() // the holder's name is only for people to read
	standby := time.AfterFunc(time.Second, func() { slog.Info("standing by: another ResourceManager holds the lease") })
	lease, err := s.conn.AcquireLease(ctx, fmt.Sprintf("wick-rm on %s, process %d", host, os.Getpid()))
	standby.Stop()
	if err != nil {
		return err
	}
	defer lease.Release()

	// Writing goes on for a moment after a request to stop, but not after the loss of the lease.
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriting()
	if err := s.recover(ctx, cfg); err != nil {
		return err
	}
	group, serving := errgroup.WithContext(ctx)
	group.Go(func() error { return s.writes.run(writing) })
	group.Go(func() error { return s.cleanups.run(writing) })
	group.Go(func() error { return s.conn.ConsumeSubmissions(serving, s.submit) })
	group.Go(func() error {
		defer stopWriting()
		if err := s.serve(serving, lease.Lost()); err != nil {
			return err
		}
		draining, cancel := context.WithTimeout(writing, drainTimeout)
		defer cancel()
		s.writes.drain(draining)
		s.cleanups.drain(draining)
		return nil
	})
	return group.Wait()
}

// recover builds the scheduler from the stored records, and records this start.
func (s *server) recover(ctx context.Context, cfg scheduler.Config) (err error) {
	if s.state, err = s.conn.OpenState(ctx); err != nil {
		return err
	}
	records, err := s.state.All(ctx)
	if err != nil {
		return fmt.Errorf("read the stored state: %w", err)
	}
	snapshot, err := decodeSnapshot(records)
	if err != nil {
		return err
	}
	s.sched = scheduler.New(cfg, time.Now(), snapshot)
	slog.Info("leading the cluster", "restarts", s.sched.Cluster().Restarts, "applications", len(snapshot.Apps), "nodes", len(snapshot.Nodes))
	return put(ctx, s.state, clusterKey, s.sched.Cluster())
}

// serve answers requests and keeps time until ctx ends or the lease is lost.
func (s *server) serve(ctx context.Context, leaseLost <-chan struct{}) error {
	for _, subscribe := range s.routes() {
		sub, err := subscribe()
		if err != nil {
			return err
		}
		defer sub.Close()
	}
	ticker := time.NewTicker(scheduler.TickInterval)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-leaseLost:
			return errLeaseLost
		case <-ticker.C:
			s.step(func(now time.Time) {
				if now.Sub(last) > pauseThreshold {
					s.sched.Resume(now)
				}
				last = now
				s.sched.Tick(now)
			})
		}
	}
}

// step gives the scheduler one event, and carries out the actions that follow.
func (s *server) step(event func(now time.Time)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	event(time.Now())
	for _, action := range s.sched.Actions() {
		if err := s.perform(action); err != nil {
			slog.Warn("cannot send a message", "error", err) // heartbeats and queries repair the loss
		}
	}
}

func (s *server) perform(action scheduler.Action) error {
	ctx := context.Background()
	switch a := action.(type) {
	case scheduler.PublishReport:
		s.signalProgress()
		if r := a.Report; r.State.Ended() {
			slog.Info("application ended", "id", r.ID, "name", r.Name, "state", r.State, "status", r.FinalStatus)
		}
		return a.Report.ID.ReportTopic().Publish(ctx, s.conn, a.Report)
	case scheduler.WakeMaster:
		return a.App.WakeTopic().Publish(ctx, s.conn, bus.Empty{})
	case scheduler.SendOrders:
		return a.Node.OrdersTopic().Publish(ctx, s.conn, a.Orders)
	case scheduler.StoreApp:
		s.storeApp(a)
	case scheduler.ForgetApp:
		s.forget(appKeyPrefix + string(a.App))
	case scheduler.StoreNode:
		node := a.Record.Node
		slog.Info("node registered", "id", node.ID, "memoryMiB", node.Capacity.MemoryMiB, "cores", node.Capacity.Cores)
		key := nodeKeyPrefix + string(node.ID)
		s.writes.add(key, func(ctx context.Context) error { return put(ctx, s.state, key, a.Record) })
	case scheduler.ForgetNode:
		slog.Info("node left", "id", a.Node)
		s.forget(nodeKeyPrefix + string(a.Node))
	case scheduler.RemoveStaged:
		s.cleanups.add(string(a.App), func(ctx context.Context) error {
			if err := s.conn.RemoveStaged(ctx, a.App); err != nil {
				slog.Warn("cannot remove an application's staged files, which will expire instead", "id", a.App, "error", err)
			}
			return nil
		})
	}
	return nil
}

func (s *server) storeApp(a scheduler.StoreApp) {
	key := appKeyPrefix + string(a.Record.ID)
	s.writes.add(key, func(ctx context.Context) error {
		if err := put(ctx, s.state, key, a.Record); err != nil {
			return err
		}
		s.step(func(now time.Time) {
			s.sched.Stored(now, a.Record.ID, a.Revision)
			s.signalProgress()
		})
		return nil
	})
}

func (s *server) forget(key string) {
	s.writes.add(key, func(ctx context.Context) error { return s.state.Delete(ctx, key) })
}

func (s *server) signalProgress() {
	close(s.progress)
	s.progress = make(chan struct{})
}

// await blocks until a condition on the scheduler holds.
func (s *server) await(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		done, progress := holds(), s.progress
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return fmt.Errorf("the ResourceManager is stopping: %w", ctx.Err())
		}
	}
}

func (s *server) awaitDurable(ctx context.Context, id bus.AppID) error {
	return s.await(ctx, func() bool { return s.sched.Durable(id) })
}
