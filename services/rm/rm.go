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
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/services/rm/scheduler"
)

// deafAfter is the gap, between ticks or between renewals of the lease, which shows that this process
// was not running or could not reach NATS.
const deafAfter = 2 * time.Second

// refreshEvery keeps the record of people from expiring under a leader of long standing.
const refreshEvery = 24 * time.Hour

// errNotLeading leaves a request to the next leader.
var errNotLeading = fmt.Errorf("this ResourceManager no longer leads: %w", bus.ErrWithheld)

// server is one term as the leader.
type server struct {
	conn      *bus.Conn
	tracer    trace.Tracer
	spans     *telemetry.Forwarder
	monitor   *monitor
	queueFile string
	issuer    *authority.Issuer
	lease     *bus.Lease
	state     *bus.State
	// writes keeps the records in step with the scheduler. cleanups is apart so as not to delay it.
	writes, cleanups *backlog

	mu           sync.Mutex
	sched        *scheduler.Scheduler
	resigned     bool
	queueRefusal string
	people       peopleRecord
	sealKeys     map[wire.NodeID][]byte
	// progress is closed, and replaced, whenever a record has been stored or a report has changed.
	progress chan struct{}
}

// serve answers requests and keeps time until ctx ends or the lease is lost.
func (s *server) serve(ctx context.Context) error {
	for _, subscribe := range slices.Concat(s.accessRoutes(), s.peopleRoutes(), s.gatewayRoutes(), s.routes()) {
		sub, err := subscribe()
		if err != nil {
			return err
		}
		defer sub.Close()
	}
	s.monitor.leader.Store(s)
	defer s.monitor.leader.Store(nil)
	ticker := time.NewTicker(scheduler.TickInterval)
	defer ticker.Stop()
	for last, refreshed := time.Now(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-s.lease.Lost():
			return errLeaseLost
		case <-ticker.C:
			err := s.step(func(now time.Time) error {
				if now.Sub(last) > deafAfter || now.Sub(s.lease.Renewed()) > deafAfter {
					s.sched.Resume(now)
				}
				if last = now; now.Sub(refreshed) > refreshEvery {
					refreshed = now
					s.storePeople()
				}
				s.sched.Tick(now)
				return nil
			})
			if err != nil {
				return errLeaseLost
			}
		}
	}
}

// step gives the scheduler one event, and carries out the actions that follow. Nothing comes of an
// event unless the lease is held both before and after it, since the process may freeze at any point.
func (s *server) step(event func(now time.Time) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	leading := func() bool {
		s.resigned = s.resigned || !s.lease.Held()
		return !s.resigned
	}
	if !leading() {
		return errNotLeading
	}
	err := event(time.Now())
	if !leading() {
		return errNotLeading
	}
	for _, action := range s.sched.Actions() {
		if err := s.perform(action); err != nil {
			slog.Warn("cannot send a message", "error", err) // heartbeats and queries repair the loss
		}
	}
	return err
}

func (s *server) perform(action scheduler.Action) error {
	ctx := context.Background()
	switch a := action.(type) {
	case scheduler.PublishReport:
		s.signalProgress()
		if owner := s.sched.Tenant(a.Report.ID).By; owner != "" {
			_ = bus.PublishFor(ctx, s.conn, owner, wire.ReportTopic(a.Report.ID), a.Report) // it fails as the next does
		}
		return bus.Publish(ctx, s.conn, wire.ReportTopic(a.Report.ID), a.Report)
	case scheduler.WakeMaster:
		return bus.Publish(ctx, s.conn, wire.WakeTopic(a.App), wire.Empty{})
	case scheduler.SendOrders:
		orders, err := s.withCredentials(a.Node, a.Orders)
		if err != nil {
			return err
		}
		return bus.Publish(ctx, s.conn, wire.OrdersTopic(a.Node), orders)
	case scheduler.StoreApp:
		s.storeApp(a)
	case scheduler.StoreCluster:
		s.writes.add(clusterKey, func(ctx context.Context) error { return put(ctx, s.state, clusterKey, a.Record) })
	case scheduler.ForgetApp:
		s.forget(appKeyPrefix + string(a.App))
	case scheduler.StoreNode:
		node := a.Record.Node
		slog.Info("node registered", "id", node.ID, "memoryMiB", node.Capacity.MemoryMiB, "cores", node.Capacity.Cores)
		key := nodeKeyPrefix + string(node.ID)
		s.writes.add(key, func(ctx context.Context) error { return put(ctx, s.state, key, a.Record) })
	case scheduler.ForgetNode:
		slog.Info("node left", "id", a.Node)
		delete(s.sealKeys, a.Node)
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
		var admitted errgroup.Group
		if a.Record.End == nil && len(a.Record.Attempts) <= 1 { // its first container waits for this write
			admitted.Go(func() error { return s.issuer.Admit(ctx, tenancy(a.Record.ID, a.Record.Tenant())) })
		}
		if err := errors.Join(put(ctx, s.state, key, a.Record), admitted.Wait()); err != nil {
			return err
		}
		return s.step(func(now time.Time) error {
			s.sched.Stored(now, a.Record.ID, a.Revision)
			s.signalProgress()
			return nil
		})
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
			return errNotLeading
		}
	}
}

func (s *server) awaitDurable(ctx context.Context, id wire.AppID) error {
	return s.await(ctx, func() bool { return s.sched.Durable(id) })
}

// awaitWrites returns once all that has been decided so far is stored.
func (s *server) awaitWrites(ctx context.Context) error {
	if s.writes.flush(ctx) != nil {
		return errNotLeading
	}
	return nil
}
