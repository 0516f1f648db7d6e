package rm

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/wick/wick/bus"
)

// accessRoutes serve what an application needs and may not take for itself.
func (s *server) accessRoutes() []subscriber {
	return []subscriber{
		serveStep(s, bus.CredentialsRoute(bus.AnyApp), func(_ time.Time, id bus.AppID, _ bus.Empty) (bus.Credentials, error) {
			report, err := s.sched.App(id)
			if err == nil && report.State.Ended() {
				err = bus.Errorf(bus.CodeRefused, "%s has ended, and its credentials are not renewed", id)
			}
			if err != nil {
				return bus.Credentials{}, err
			}
			return s.issuer.Issue(id)
		}),
		serve(s, bus.StagedRoute(bus.AnyApp), func(ctx context.Context, ref bus.StagedRef) ([]byte, error) {
			return s.conn.Staged(ctx, bus.AppOf(ctx), ref)
		}),
		serve(s, bus.LastEventRoute(bus.AnyApp), func(ctx context.Context, _ bus.Empty) (uint64, error) {
			return s.conn.LastEvent(ctx, bus.AppOf(ctx))
		}),
	}
}

// withCredentials gives each container to be started fresh ones. The scheduler and its records have none.
func (s *server) withCredentials(orders bus.NodeOrders) bus.NodeOrders {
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
