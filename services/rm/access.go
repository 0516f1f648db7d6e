package rm

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
)

// accessRoutes serve what an application needs and may not take for itself.
func (s *server) accessRoutes() []subscriber {
	return []subscriber{
		serveStep(s, wire.CredentialsRoute(wire.AnyApp), func(_ time.Time, id wire.AppID, _ wire.Empty) (wire.Credentials, error) {
			report, err := s.sched.App(id)
			if err == nil && report.State.Ended() {
				err = wire.Errorf(wire.CodeRefused, "%s has ended, and its credentials are not renewed", id)
			}
			if err != nil {
				return wire.Credentials{}, err
			}
			return s.issuer.Issue(id)
		}),
		serve(s, wire.StagedRoute(wire.AnyApp), func(ctx context.Context, ref wire.StagedRef) ([]byte, error) {
			return s.conn.Staged(ctx, bus.AppOf(ctx), ref)
		}),
		serve(s, wire.SpansRoute(wire.AnyApp), func(ctx context.Context, spans []byte) (wire.Empty, error) {
			return wire.Empty{}, s.spans.Forward(string(bus.AppOf(ctx)), spans)
		}),
		serve(s, wire.LastEventRoute(wire.AnyApp), func(ctx context.Context, _ wire.Empty) (uint64, error) {
			return s.conn.LastEvent(ctx, bus.AppOf(ctx))
		}),
	}
}

// withCredentials gives each container to be started fresh ones. The scheduler and its records have none.
func (s *server) withCredentials(orders wire.NodeOrders) wire.NodeOrders {
	orders.Start = slices.Clone(orders.Start)
	for i := range orders.Start {
		spec := &orders.Start[i]
		var err error
		if spec.Credentials, err = s.issuer.Issue(spec.App); err != nil {
			slog.Error("cannot issue credentials, so the container will be refused", "container", spec.ID, "error", err)
		}
	}
	return orders
}
