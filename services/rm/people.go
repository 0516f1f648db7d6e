package rm

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/services/rm/scheduler"
)

// maxCredentials keeps their record within one message. The oldest revoked one makes room for a new one.
const maxCredentials = 3000

// peopleRecord is what is stored of those who may use the cluster. It holds none of their keys.
type peopleRecord struct {
	Version int `json:"version"`
	// TokenKey signs tokens.
	TokenKey    []byte                  `json:"tokenKey"`
	Credentials []wire.CredentialReport `json:"credentials,omitempty"` // oldest first; never changed in place
}

func newPeopleRecord() peopleRecord {
	return peopleRecord{Version: scheduler.RecordVersion, TokenKey: []byte(rand.Text())}
}

func (p peopleRecord) live(matches func(wire.Person) bool) int {
	return slices.IndexFunc(p.Credentials, func(c wire.CredentialReport) bool { return c.Revoked.IsZero() && matches(c.Person) })
}

// holder returns the person with that credential, unless it is revoked.
func (p peopleRecord) holder(id wire.CredentialID) (wire.Person, error) {
	if id == "" {
		return wire.ClusterOperator, nil
	}
	if i := p.live(func(who wire.Person) bool { return who.Credential == id }); i >= 0 {
		return p.Credentials[i].Person, nil
	}
	return wire.Person{}, wire.Errorf(wire.CodeUnauthorized, "this credential was revoked; an operator issues a new one with `natsctl credentials issue`")
}

func (p peopleRecord) isRevoked(id wire.CredentialID) bool {
	_, err := p.holder(id)
	return err != nil
}

func (p *peopleRecord) add(c wire.CredentialReport) error {
	if c.Name == wire.ClusterOperator.Name {
		return wire.Errorf(wire.CodeInvalid, "the name %s stands for operator.creds; choose another", c.Name)
	}
	if i := p.live(func(who wire.Person) bool { return strings.EqualFold(who.Name, c.Name) }); i >= 0 {
		return wire.Errorf(wire.CodeRefused, "%s has a credential already; to replace it, first run `natsctl credentials revoke %[1]s`", p.Credentials[i].Name)
	}
	all := slices.Clone(p.Credentials)
	if len(all) >= maxCredentials {
		oldest := slices.IndexFunc(all, func(c wire.CredentialReport) bool { return !c.Revoked.IsZero() })
		if oldest < 0 {
			return wire.Errorf(wire.CodeRefused, "the cluster has %d credentials, which is its limit; revoke one first", maxCredentials)
		}
		all = slices.Delete(all, oldest, oldest+1)
	}
	p.Credentials = append(all, c)
	return nil
}

func (p *peopleRecord) revoke(now time.Time, name string) (wire.CredentialReport, error) {
	i := p.live(func(who wire.Person) bool { return who.Name == name })
	if i < 0 {
		return wire.CredentialReport{}, wire.Errorf(wire.CodeNotFound, "%.80q has no credential; `natsctl credentials list` shows who has", name)
	}
	p.Credentials = slices.Clone(p.Credentials)
	p.Credentials[i].Revoked = now
	return p.Credentials[i], nil
}

func (s *server) peopleRoutes() []subscriber {
	return slices.Concat(
		serveTo(s, wire.Operator, wire.IssueRoute, s.issue),
		serveTo(s, wire.Operator, wire.RevokeRoute, s.revoke),
		stepFor(s, wire.Operator, wire.PeopleRoute, func(time.Time, wire.Person, wire.Empty) ([]wire.CredentialReport, error) {
			return s.people.Credentials, nil
		}),
		stepFor(s, wire.Viewer, wire.TokenRoute, func(now time.Time, who wire.Person, req wire.TokenRequest) (wire.Token, error) {
			return s.people.token(now, who, req.Lifetime)
		}),
		stepFor(s, wire.Operator, wire.IdentifyRoute, func(now time.Time, _ wire.Person, token wire.Token) (wire.Person, error) {
			bearer, err := s.people.bearer(now, token.Text)
			return bearer.Person, err
		}),
		stepFor(s, wire.Operator, wire.SignInRoute, func(now time.Time, _ wire.Person, token wire.Token) (bearer wire.Issued, err error) {
			if bearer, err = s.people.bearer(now, token.Text); err == nil {
				bearer.Credentials, err = s.issuer.IssueTo(bearer.Person, bearer.Expires)
			}
			return bearer, err
		}),
	)
}

func (s *server) issue(ctx context.Context, who, to wire.Person) (issued wire.Issued, err error) {
	to.Credential = wire.CredentialID(strings.ToLower(rand.Text()[:16]))
	err = s.changePeople(ctx, who, wire.IssuedTo, func(now time.Time) (wire.CredentialReport, error) {
		c := wire.CredentialReport{Person: to, Issued: now, IssuedBy: who.Name}
		if s.issuer == nil {
			return c, wire.Errorf(wire.CodeRefused, "this cluster lets in anyone; make its credentials with `natsctl credentials FOLDER` first")
		}
		for _, err := range []error{wire.ValidateUserName(to.Name), to.Role.Validate()} {
			if err != nil {
				return c, err
			}
		}
		return c, s.people.add(c)
	})
	if issued.Person = to; err == nil {
		issued.Credentials, err = s.issuer.IssueTo(to, time.Time{})
	}
	return issued, err
}

func (s *server) revoke(ctx context.Context, who, from wire.Person) (revoked wire.CredentialReport, err error) {
	err = s.changePeople(ctx, who, wire.RevokedFrom, func(now time.Time) (_ wire.CredentialReport, err error) {
		revoked, err = s.people.revoke(now, from.Name)
		return revoked, err
	})
	return revoked, err
}

// changePeople returns once the change is stored and NATS has heard of it.
func (s *server) changePeople(ctx context.Context, who wire.Person, action wire.Action, change func(time.Time) (wire.CredentialReport, error)) error {
	err := s.step(func(now time.Time) error {
		c, err := change(now)
		if err == nil {
			s.audit(now, wire.AuditEntry{By: who, Action: action, Target: string(c.Credential), User: c.Name, Role: c.Role})
			s.storePeople()
			s.writes.add("account of "+string(c.Credential), func(ctx context.Context) error { return s.issuer.AdmitPerson(ctx, c) })
			s.sched.KillClientsOf(now, s.people.isRevoked)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.awaitWrites(ctx)
}

// storePeople needs the mutex.
func (s *server) storePeople() {
	record := s.people
	s.writes.add(peopleKey, func(ctx context.Context) error { return put(ctx, s.state, peopleKey, record) })
}
