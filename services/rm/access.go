package rm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/node/seal"
	"github.com/wick/wick/services/rm/scheduler"
)

// accessRoutes serve what an application needs and may not take for itself.
func (s *server) accessRoutes() []subscriber {
	return []subscriber{
		serveStep(s, wire.CredentialsRoute(wire.AnyApp), func(_ time.Time, id wire.AppID, _ wire.Empty) (wire.Credentials, error) {
			report, err := s.sched.App(id)
			if err == nil && (report.State.Ended() || s.sched.Tenant(id).Account == 0) {
				err = wire.Errorf(wire.CodeRefused, "%s has ended, and its credentials are not renewed", id)
			}
			if err != nil {
				return wire.Credentials{}, err
			}
			return s.issuer.Issue(tenancy(id, s.sched.Tenant(id)))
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

func tenancy(id wire.AppID, t scheduler.Tenant) authority.Tenancy {
	return authority.Tenancy{App: id, Account: t.Account, DriverOutside: t.DeployMode == wire.ClientMode && t.By == ""}
}

// restoreAccounts queues a check of each account that is in use, since NATS does not sync them to its disk.
func (s *server) restoreAccounts() {
	for id, t := range s.sched.Tenants() {
		s.writes.add("account of "+string(id), func(ctx context.Context) error { return s.issuer.Admit(ctx, tenancy(id, t)) })
	}
	for _, c := range s.people.Credentials {
		s.writes.add("account of "+string(c.Credential), func(ctx context.Context) error { return s.issuer.AdmitPerson(ctx, c) })
	}
}

// withCredentials gives each container to be started fresh ones, which only its node can read. The scheduler and its
// records have none.
func (s *server) withCredentials(node wire.NodeID, orders wire.NodeOrders) (_ wire.NodeOrders, err error) {
	orders.Start = slices.Clone(orders.Start)
	for i := range orders.Start {
		spec := &orders.Start[i]
		if spec.Credentials, err = s.issuer.Issue(tenancy(spec.App, s.sched.Tenant(spec.App))); err == nil {
			err = seal.Credentials(spec, s.sealKeys[node])
		}
		if err != nil {
			return wire.NodeOrders{}, fmt.Errorf("issue the credentials of %s: %w", spec.ID, err)
		}
	}
	return orders, nil
}

func (s *server) heartbeat(now time.Time, _ wire.AppID, hb wire.NodeHeartbeat) (wire.NodeOrders, error) {
	if s.issuer != nil && hb.SealKey == nil {
		return wire.NodeOrders{}, wire.Errorf(wire.CodeInvalid, "this node is of an earlier release, and cannot keep secrets from other nodes; upgrade it")
	}
	orders, err := s.sched.NodeHeartbeat(now, hb)
	if err != nil {
		return orders, err
	}
	s.sealKeys[hb.Node.ID] = hb.SealKey
	return s.withCredentials(hb.Node.ID, orders)
}
