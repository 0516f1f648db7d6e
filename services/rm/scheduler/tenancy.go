package scheduler

import (
	"fmt"
	"slices"

	"github.com/wick/wick/bus/wire"
)

// A node that is not shared, for want of isolation, belongs to one user for as long as it has a container
// or a file of theirs.

// unknownUser owns what is left of a forgotten application. It is nobody's name.
const unknownUser = "\x00"

func (s *Scheduler) userOf(id wire.AppID) string {
	if a := s.apps[id]; a != nil {
		return a.User
	}
	return unknownUser
}

// hold counts something of a user's on the node, or with a sign of -1 takes it off.
func (n *node) hold(user string, sign int) {
	if n.users[user] += sign; n.users[user] == 0 {
		delete(n.users, user)
	}
}

// admits reports whether the node may take a container of a user's now.
func (n *node) admits(user string) bool {
	return n.Isolation.Shared || len(n.users) == 0 || len(n.users) == 1 && n.users[user] > 0
}

// noteFiles takes the applications whose files a node holds.
func (s *Scheduler) noteFiles(n *node, apps []wire.AppID) {
	if slices.Equal(n.apps, apps) {
		return
	}
	for _, user := range n.fileUsers {
		n.hold(user, -1)
	}
	n.apps, n.fileUsers = apps, n.fileUsers[:0]
	for _, id := range apps {
		n.fileUsers = append(n.fileUsers, s.userOf(id))
		n.hold(s.userOf(id), +1)
	}
	s.reschedule = s.reschedule || !n.Isolation.Shared
}

// securedFor reports whether no other user can take the node from a user.
func (n *node) securedFor(user string) bool {
	return n.Isolation.Shared || len(n.users) > 0 && n.admits(user)
}

// securedSlots counts the slots that a new application can rely on. If two users' masters each held a node
// and counted on the other's for executors, they would wait for ever. So while another user has an
// application, free nodes do not count, and contested is true.
func (s *Scheduler) securedSlots(a *app) (slots int, contested bool) {
	if s.nodes.unshared == 0 || !slices.ContainsFunc(s.admitted, func(other *app) bool { return other.User != a.User }) {
		return s.slotsFor(a.plan.Resources), false
	}
	for _, n := range s.nodes.anywhere {
		if n.securedFor(a.User) {
			slots += slotsBeside(n, a.plan.Resources, n.masterMiB)
		}
	}
	return slots, true
}

// tenancyWait names a node that has room for an application, but belongs to another user. It is empty if there is none.
func (s *Scheduler) tenancyWait(a *app, size wire.Resources) string {
	for n := range s.nodes.anywhere.withRoom(size) {
		if a.scope.Has(n.NodeInfo) && !n.admits(a.User) {
			return fmt.Sprintf("node %s has room, but cannot isolate applications, and another user has some there; see `natsctl nodes`", n.ID)
		}
	}
	return ""
}
