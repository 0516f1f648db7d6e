package rm

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
)

// serveTo serves a route to the cluster's operator, and to people with at least that role.
func serveTo[Req, Reply any](s *server, least wire.Role, route wire.Route[Req, Reply], handle func(context.Context, wire.Person, Req) (Reply, error)) []subscriber {
	return []subscriber{
		serve(s, route, func(ctx context.Context, req Req) (Reply, error) { return handle(ctx, wire.ClusterOperator, req) }),
		servePeople(s, least, route, handle),
	}
}

// stepFor is [serveTo] for a request that is one step of the scheduler.
func stepFor[Req, Reply any](s *server, least wire.Role, route wire.Route[Req, Reply], event func(time.Time, wire.Person, Req) (Reply, error)) []subscriber {
	return serveTo(s, least, route, func(_ context.Context, who wire.Person, req Req) (reply Reply, err error) {
		err = s.step(func(now time.Time) (err error) {
			reply, err = event(now, who, req)
			return err
		})
		return reply, err
	})
}

func servePeople[Req, Reply any](s *server, least wire.Role, route wire.Route[Req, Reply], handle func(context.Context, wire.Person, Req) (Reply, error)) subscriber {
	return func() (*bus.Subscription, error) {
		return bus.ServePeople(s.conn, route, func(ctx context.Context, from wire.CredentialID, req Req) (none Reply, _ error) {
			who, err := s.authenticate(from, least)
			if err != nil {
				return none, err
			}
			reply, err := handle(ctx, who, req)
			if errors.Is(err, bus.ErrNoAnswer) || err != nil && ctx.Err() != nil { // they ask again, as they would ask JetStream
				err = bus.ErrWithheld
			}
			return reply, err
		})
	}
}

func (s *server) authenticate(from wire.CredentialID, least wire.Role) (who wire.Person, err error) {
	err = s.step(func(time.Time) (err error) {
		if who, err = s.people.holder(from); err == nil && !who.Role.AtLeast(least) {
			err = wire.Errorf(wire.CodeForbidden, "that takes the role %s, and %s is a %s", least, who.Name, who.Role)
		}
		return err
	})
	return who, err
}

// oversee returns an application's report if the person may read it. It needs the mutex.
func (s *server) oversee(who wire.Person, id wire.AppID) (wire.AppReport, error) {
	report, err := s.sched.App(id)
	if err == nil && !s.sched.Oversees(who, report.User, report.Queue) {
		return wire.AppReport{}, notTheirs(who, id, report.User, report.Queue)
	}
	return report, err
}

func notTheirs(who wire.Person, id wire.AppID, user, queue string) error {
	return wire.Errorf(wire.CodeForbidden, "%s belongs to %q, and %s is neither that user nor an administrator of queue %s", id, user, who.Name, queue)
}

// mayRead goes by the audit stream for an application that has been forgotten, since its logs and events last longer.
func (s *server) mayRead(ctx context.Context, who wire.Person, id wire.AppID) error {
	if err := id.Validate(); err != nil || who.Role == wire.Operator {
		return err
	}
	err := s.step(func(time.Time) error {
		_, err := s.oversee(who, id)
		return err
	})
	if !errors.Is(err, wire.CodeNotFound) {
		return err
	}
	past, err := s.conn.SubmissionOf(ctx, id)
	if err != nil {
		return err
	}
	return s.step(func(time.Time) error {
		switch {
		case past.Action == "":
			return wire.Errorf(wire.CodeForbidden, "the cluster has no record of whose %s is, so only an operator may read it", id)
		case !s.sched.Oversees(who, past.User, past.Queue):
			return notTheirs(who, id, past.User, past.Queue)
		}
		return nil
	})
}

// shownTo leaves out of a report what may tell of the application's data. It needs the mutex.
func (s *server) shownTo(who wire.Person, r wire.AppReport) wire.AppReport {
	if !s.sched.Oversees(who, r.User, r.Queue) {
		r.Restricted, r.Diagnostics, r.TraceID, r.TraceURL = true, r.Waiting, "", ""
		for i := range r.Attempts {
			r.Attempts[i].Diagnostics = ""
		}
	}
	return r
}

// audit queues an entry. Queued before the records that the action changes, it is stored before them.
func (s *server) audit(now time.Time, entry wire.AuditEntry) {
	id := rand.Text()
	entry.Time = now
	s.writes.add(id, func(ctx context.Context) error { return s.conn.Audit(ctx, id, entry) })
}
