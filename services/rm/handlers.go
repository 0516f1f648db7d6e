package rm

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/services/rm/scheduler"
)

const (
	// killWait is how long the answer to a kill waits to show the final state, which needs the
	// ApplicationMaster's exit. The kill stands either way.
	killWait = time.Second
	// The list of applications is one message. Asking about one application gives its whole diagnostics.
	listedDiagnosticsBytes = 500
)

type subscriber func() (*bus.Subscription, error)

// routes lists what the ResourceManager serves. Heartbeats come last, so that a registered node is a
// sign that everything else is served.
func (s *server) routes() []subscriber {
	return slices.Concat(
		serveTo(s, wire.Submitter, wire.NewAppRoute, s.newApp),
		stepFor(s, wire.Viewer, wire.AppRoute, func(_ time.Time, who wire.Person, ref wire.AppRef) (wire.AppReport, error) {
			report, err := s.sched.App(ref.ID)
			return s.shownTo(who, report), err
		}),
		stepFor(s, wire.Viewer, wire.AppsRoute, func(_ time.Time, who wire.Person, _ wire.Empty) ([]wire.AppReport, error) {
			reports := s.sched.Apps(listedDiagnosticsBytes)
			for i, report := range reports {
				reports[i] = s.shownTo(who, report)
			}
			return reports, nil
		}),
		serveTo(s, wire.Submitter, wire.KillRoute, s.kill),
		serveTo(s, wire.Operator, wire.DrainRoute, s.drain),
		serveTo(s, wire.Operator, wire.ReloadQueuesRoute, s.reloadQueues),
		stepFor(s, wire.Viewer, wire.QueuesRoute, func(time.Time, wire.Person, wire.Empty) (wire.QueuesReport, error) {
			return s.queuesReport(), nil
		}),
		stepFor(s, wire.Viewer, wire.ClusterRoute, func(time.Time, wire.Person, wire.Empty) (wire.ClusterReport, error) {
			report := s.sched.Overview()
			report.Version = startup.Version()
			return report, nil
		}),
		stepFor(s, wire.Viewer, wire.NodesRoute, func(time.Time, wire.Person, wire.Empty) ([]wire.NodeReport, error) {
			return s.sched.Nodes(), nil
		}),
		[]subscriber{
			serveStep(s, wire.RegisterMasterRoute(wire.AnyApp), s.sched.RegisterMaster),
			serveStep(s, wire.AllocateRoute(wire.AnyApp), s.sched.Allocate),
			serve(s, wire.UnregisterMasterRoute(wire.AnyApp), s.unregister),
			serveStep(s, wire.NodeHeartbeatRoute, s.heartbeat),
		},
	)
}

func serve[Req, Reply any](s *server, route wire.Route[Req, Reply], handle func(context.Context, Req) (Reply, error)) subscriber {
	return func() (*bus.Subscription, error) { return bus.Serve(s.conn, route, handle) }
}

// serveStep serves a request that is one step of the scheduler. The id is that of the subject, if any.
func serveStep[Req, Reply any](s *server, route wire.Route[Req, Reply], event func(time.Time, wire.AppID, Req) (Reply, error)) subscriber {
	return serve(s, route, func(ctx context.Context, req Req) (reply Reply, err error) {
		err = s.step(func(now time.Time) (err error) {
			reply, err = event(now, bus.AppOf(ctx), req)
			return err
		})
		return reply, err
	})
}

// submit returns, which acknowledges the event, once the application is stored.
func (s *server) submit(ctx context.Context, event bus.SubmissionEvent) error {
	ctx, span := s.tracer.Start(ctx, "accept application", trace.WithSpanKind(trace.SpanKindConsumer))
	defer span.End()
	secrets := takeSecrets(&event)
	ev := scheduler.SubmitEvent{Submission: event.Submission, Seq: event.Seq, Malformed: event.Err, TraceParent: telemetry.TraceParent(ctx)}
	if sc := span.SpanContext(); sc.IsSampled() {
		ev.TraceID = sc.TraceID().String()
	}
	var report wire.AppReport
	err := s.step(func(now time.Time) error {
		report, _ = s.sched.App(s.sched.Submit(now, ev)) // it has just been added
		if secrets != nil && !s.sched.Durable(report.ID) && !s.sched.Decided(report.ID) {
			s.stage(report.ID, secrets)
		}
		return nil
	})
	if err != nil {
		return err
	}
	span.SetAttributes(describeApp(report)...)
	slog.InfoContext(ctx, "application submitted", "id", report.ID, "event", event.Seq)
	// If this fails the event comes again, so no submission goes unrecorded, and none waits for its record.
	if err := s.awaitDurable(ctx, report.ID); err != nil {
		return err
	}
	return s.conn.Audit(ctx, string(report.ID), wire.AuditEntry{
		Time: report.Submitted, By: cmp.Or(event.By, wire.ClusterOperator), Action: wire.Submitted,
		Target: string(report.ID), User: report.User, Queue: report.Queue,
	})
}

func (s *server) unregister(ctx context.Context, req wire.UnregisterMaster) (_ wire.Empty, err error) {
	id := bus.AppOf(ctx)
	err = s.step(func(now time.Time) error { return s.sched.UnregisterMaster(now, id, req) })
	if err == nil {
		err = s.awaitDurable(ctx, id)
	}
	return wire.Empty{}, err
}

func (s *server) kill(ctx context.Context, who wire.Person, ref wire.AppRef) (report wire.AppReport, err error) {
	err = s.step(func(now time.Time) error {
		before, err := s.oversee(who, ref.ID)
		if err != nil || s.sched.Decided(ref.ID) {
			return err
		}
		s.audit(now, wire.AuditEntry{By: who, Action: wire.Killed, Target: string(ref.ID), User: before.User, Queue: before.Queue})
		return s.sched.Kill(now, ref.ID)
	})
	if err == nil {
		err = s.awaitDurable(ctx, ref.ID)
	}
	if err != nil {
		return report, err
	}
	ctx, cancel := context.WithTimeout(ctx, killWait)
	defer cancel()
	_ = s.await(ctx, func() bool { // after a time-out the last report is the answer
		report, err = s.sched.App(ref.ID)
		return err != nil || report.State.Ended()
	})
	return report, err
}

func (s *server) drain(ctx context.Context, who wire.Person, req wire.Drain) (report wire.NodeReport, err error) {
	err = s.step(func(now time.Time) (err error) {
		entry := wire.AuditEntry{By: who, Action: wire.Drained, Target: string(req.Node)}
		if req.Undo {
			entry.Action = wire.Undrained
		}
		if report, err = s.sched.Drain(now, req); err == nil {
			s.audit(now, entry)
		}
		return err
	})
	if err == nil {
		slog.Info("drain requested", "node", req.Node, "undo", req.Undo)
		err = s.awaitWrites(ctx)
	}
	return report, err
}
