package scheduler

import (
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/queues"
)

// accountRest is how long an ended application keeps its account, for a client-mode driver's last events.
const accountRest = 10 * time.Second

// MaySubmit refuses a person whom a queue does not take. It leaves an unknown queue for [Scheduler.Submit] to explain.
func (s *Scheduler) MaySubmit(who wire.Person, queue string) error {
	q, err := s.openQueue(queue)
	if err != nil || who.Role == wire.Operator || lists(q.Submitters, who) || lists(q.Administrators, who) {
		return nil //nolint:nilerr // as above
	}
	return wire.Errorf(wire.CodeForbidden, "%s may not submit to queue %s; `natsctl queues` shows who may, and --queue names another", who.Name, q.Name)
}

// Oversees reports whether a person may read, and if their role allows it kill, an application of that user in that queue.
func (s *Scheduler) Oversees(who wire.Person, user, queue string) bool {
	q := s.leaves[queue]
	if q == nil || q.removed {
		q = s.root
	}
	return who.Role == wire.Operator || who.Name == user || lists(q.Administrators, who)
}

func lists(names []string, who wire.Person) bool {
	return slices.Contains(names, who.Name) || slices.Contains(names, queues.Everyone)
}

// KillClientsOf ends the client-mode applications of credentials that are no longer valid. Such a driver is on its
// submitter's machine, and has its application's credentials, so nothing else would stop it.
func (s *Scheduler) KillClientsOf(now time.Time, revoked func(wire.CredentialID) bool) {
	s.now = now
	for _, a := range sortedApps(s.live) {
		if a.End == nil && a.DeployMode == wire.ClientMode && revoked(a.Credential) {
			s.kill(a, "the application was killed because the credential of its driver's user was revoked")
		}
	}
	s.schedule()
}

// Tenant is how an application is on the bus.
type Tenant struct {
	Account    int // from 1, or 0 for one that never ran
	By         wire.CredentialID
	DeployMode wire.DeployMode
}

// Tenant returns that part of the record.
func (r AppRecord) Tenant() Tenant { return Tenant{r.Account, r.Credential, r.DeployMode} }

// Tenant returns the zero value for an unknown application.
func (s *Scheduler) Tenant(id wire.AppID) Tenant {
	if a := s.apps[id]; a != nil {
		return a.Tenant()
	}
	return Tenant{}
}

// Tenants returns those of the applications that have not ended.
func (s *Scheduler) Tenants() map[wire.AppID]Tenant {
	tenants := map[wire.AppID]Tenant{}
	for id, a := range s.live {
		if a.End == nil {
			tenants[id] = a.Tenant()
		}
	}
	return tenants
}

// takeAccount picks the lowest that is free, so that there are only as many as were ever needed at once.
func (s *Scheduler) takeAccount(a *app) {
	free := slices.IndexFunc(s.accounts, func(last *app) bool {
		return last == nil || last.shown && last.containers == 0 && s.now.Sub(last.End.Time) >= accountRest
	})
	if a.Account = free + 1; free < 0 {
		a.Account = len(s.accounts) + 1
	}
	s.holdAccount(a)
}

func (s *Scheduler) holdAccount(a *app) {
	for len(s.accounts) < a.Account {
		s.accounts = append(s.accounts, nil)
	}
	if a.Account > 0 && (s.accounts[a.Account-1] == nil || s.accounts[a.Account-1].End != nil) {
		s.accounts[a.Account-1] = a
	}
}
