package rm

import (
	"context"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
)

// newApp stores whom a person's id was given to, so that their submission outlasts a change of leader.
func (s *server) newApp(ctx context.Context, who wire.Person, _ wire.Empty) (app wire.NewApp, err error) {
	err = s.step(func(time.Time) error {
		app = wire.NewApp{ID: s.sched.NewAppID(), Nodes: s.sched.Nodes()}
		return nil
	})
	if err == nil && who.Credential != "" {
		err = s.conn.Reserve(ctx, app.ID, who.Credential)
	}
	return app, err
}

// checkReserved keeps a person from submitting under another's id, and so from becoming the owner of its logs.
func (s *server) checkReserved(ctx context.Context, who wire.Person, id wire.AppID) error {
	holder, err := s.conn.ReservedFor(ctx, id)
	if err != nil {
		return err
	}
	return s.step(func(time.Time) error {
		if _, err := s.sched.App(id); err == nil { // it has been submitted, so its own record decides
			holder = s.sched.Tenant(id).By
		}
		if holder != who.Credential {
			return wire.Errorf(wire.CodeForbidden, "the id %.80q was not given to %s; leave it out, or ask %s for one", id, who.Name, wire.NewAppRoute)
		}
		return nil
	})
}

// gatewayRoutes do for a person what the cluster's operator does directly.
func (s *server) gatewayRoutes() []subscriber {
	return []subscriber{
		servePeople(s, wire.Submitter, wire.SubmitRoute, s.submitFor),
		servePeople(s, wire.Submitter, wire.SecretsRoute, func(ctx context.Context, who wire.Person, req wire.Secrets) (none wire.Empty, _ error) {
			if err := s.checkReserved(ctx, who, req.App); err != nil {
				return none, err
			}
			return none, s.conn.PutSecrets(ctx, req.App, req.Env)
		}),
		servePeople(s, wire.Submitter, wire.ObjectRoute, func(ctx context.Context, who wire.Person, req wire.ObjectRequest) (wire.File, error) {
			if req.App != "" {
				if err := s.checkReserved(ctx, who, req.App); err != nil {
					return wire.File{}, err
				}
			}
			return s.conn.PutFor(ctx, who.Credential, req)
		}),
		servePeople(s, wire.Submitter, wire.DriverRoute, s.credentialsForDriver),
		servePeople(s, wire.Viewer, wire.MayReadRoute, func(ctx context.Context, who wire.Person, ref wire.AppRef) (wire.Empty, error) {
			return wire.Empty{}, s.mayRead(ctx, who, ref.ID)
		}),
		servePeople(s, wire.Viewer, wire.WorkerRoute, func(ctx context.Context, who wire.Person, p wire.ExecutorProfile) (piece wire.ProfilePiece, err error) {
			if err = s.mayRead(ctx, who, p.App); err == nil {
				piece, err = s.conn.ProfilePiece(ctx, p)
			}
			return piece, err
		}),
		func() (*bus.Subscription, error) { return s.conn.ServeReads(s.checkRead) },
		func() (*bus.Subscription, error) {
			return s.conn.ServeChunks(func(from wire.CredentialID) error {
				_, err := s.authenticate(from, wire.Submitter)
				return err
			})
		},
		func() (*bus.Subscription, error) {
			return bus.Subscribe(s.conn, wire.ProgressTopic(wire.AnyApp), s.passOnProgress)
		},
	}
}

func (s *server) checkRead(ctx context.Context, from wire.CredentialID, app wire.AppID) error {
	if app == "" {
		_, err := s.authenticate(from, wire.Operator)
		return err
	}
	who, err := s.authenticate(from, wire.Viewer)
	if err != nil {
		return err
	}
	return s.mayRead(ctx, who, app)
}

// submitFor stores a person's submit event, in that person's name.
func (s *server) submitFor(ctx context.Context, who wire.Person, sub wire.Submission) (ref wire.AppRef, err error) {
	if sub.Version < 0 || sub.Version > wire.Version {
		return ref, wire.Errorf(wire.CodeInvalid, "the submit event has version %d, and this cluster reads version %d", sub.Version, wire.Version)
	}
	normal, _, err := settings.Normalize(sub.Settings)
	if err != nil {
		return ref, wire.Errorf(wire.CodeInvalid, "%v", err)
	}
	named := sub.ID != ""
	err = s.step(func(time.Time) error {
		if !named {
			sub.ID = s.sched.NewAppID()
		}
		return s.sched.MaySubmit(who, settings.Queue.Get(normal))
	})
	if err == nil && named {
		err = s.checkReserved(ctx, who, sub.ID)
	}
	if err != nil {
		return ref, err
	}
	if err := bus.CheckObjects(sub); err != nil {
		return ref, err
	}
	sub.User, sub.By = who.Name, who
	return wire.AppRef{ID: sub.ID}, s.conn.Submit(ctx, sub)
}

// credentialsForDriver lets a client-mode driver be its application. It fails with [wire.CodeNotFound] until the
// submit event has been read.
func (s *server) credentialsForDriver(_ context.Context, who wire.Person, ref wire.AppRef) (creds wire.Credentials, err error) {
	err = s.step(func(time.Time) (err error) {
		report, err := s.sched.App(ref.ID)
		switch t := s.sched.Tenant(ref.ID); {
		case err != nil:
		case t.By != who.Credential || t.DeployMode != wire.ClientMode:
			err = wire.Errorf(wire.CodeForbidden, "%s is not a client-mode application that %s submitted", ref.ID, who.Name)
		case report.State.Ended():
			err = wire.Errorf(wire.CodeRefused, "%s is %s: %s", ref.ID, report.State, report.Diagnostics)
		case report.State == wire.AppNewSaving || t.Account == 0:
			err = wire.Errorf(wire.CodeNotFound, "%s has no account yet", ref.ID)
		default:
			creds, err = s.issuer.Issue(tenancy(ref.ID, t))
		}
		return err
	})
	return creds, err
}

func (s *server) passOnProgress(ctx context.Context, p wire.Progress) {
	app := bus.AppOf(ctx)
	s.mu.Lock()
	owner := s.sched.Tenant(app).By
	s.mu.Unlock()
	if owner != "" {
		_ = bus.PublishFor(ctx, s.conn, owner, wire.ProgressTopic(app), p) // the next one repairs a loss
	}
}
