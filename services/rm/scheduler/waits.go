package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
)

// slowStart is how long an ApplicationMaster may take to register before that is called a wait.
const slowStart = 3 * time.Second

// masterWait says why an application has no ApplicationMaster.
func (s *Scheduler) masterWait(a *app) string {
	const prefix = "waiting to start: "
	switch {
	case s.recovering():
		return prefix + s.recoveryWait()
	case s.keyWait(a) != "":
		return prefix + s.keyWait(a)
	case s.nodes.running == 0:
		return prefix + s.noNodes()
	case a.scope.Confined() && !a.sized:
		return prefix + fmt.Sprintf("no running wick-k8s offers %v; see `natsctl nodes`", a.scope)
	case a.holdup == tooLarge && a.unfit != nil:
		return prefix + fmt.Sprintf("it does not fit the %s now running: %v", count(s.nodes.running, "node"), a.unfit)
	}
	line := a.queue.waiting
	ahead, _ := slices.BinarySearchFunc(line, a, byTurn)
	first := slices.IndexFunc(line[:ahead], func(other *app) bool { return other.holdup != tooLarge })
	if first < 0 {
		return prefix + s.holdupOf(a)
	}
	return prefix + fmt.Sprintf("it is behind %s in queue %s, and for the first: %s",
		count(ahead-first, "waiting application"), a.Queue, s.holdupOf(line[first]))
}

// holdupOf explains the rule that held back the first application in a line.
func (s *Scheduler) holdupOf(a *app) string {
	q, mib := a.queue, a.masterSize.MemoryMiB
	full, taken := s.atMaximum(q, a.masterSize), s.tenancyWait(a, a.masterSize)
	switch {
	case full != nil:
		return s.maximumWait(full, a.masterSize)
	case a.holdup == overShare:
		return fmt.Sprintf("its ApplicationMaster needs %d MiB, and those of %s hold %d of the %d MiB (%v%% of queue %s) that they may share",
			mib, count(len(q.admitted), "running application"), q.masterMiB, s.masterShareMiB(q), q.MasterPercent, q.Name)
	case a.holdup == fillsQueue:
		return fmt.Sprintf("its ApplicationMaster's %d MiB would leave no room for executors in queue %s, whose maximum is %s",
			mib, q.Name, describe(s.limit(q)))
	case a.holdup == wouldBlock:
		return strings.TrimSuffix(fmt.Sprintf("its ApplicationMaster's %d MiB would take the room that its own executors (%s each) or those of %s need; %s; %s",
			mib, describe(a.plan.Resources), count(len(s.admitted), "running application"), s.usage(), taken), "; ")
	case taken != "":
		return taken
	default:
		if a.scope.Confined() {
			return fmt.Sprintf("it must run in %v, which lacks the %d MiB that its ApplicationMaster needs%s", a.scope, mib, s.prospect(a))
		}
		return fmt.Sprintf("no node has the %d MiB free that its ApplicationMaster needs; %s%s", mib, s.usage(), s.prospect(a))
	}
}

// registerWait says what an attempt that is slow to register, or that has failed, waits for.
func (s *Scheduler) registerWait(at *attempt) string {
	if why := at.master.stalled(); why != "" && !at.closed {
		return "waiting to start: " + why
	}
	if at.closed || s.now.Sub(at.lastHeard) < slowStart {
		return ""
	}
	return fmt.Sprintf("waiting to start: node %s is fetching or starting its ApplicationMaster, which has %v to register",
		at.master.node.ID, s.registerLimit(at.app))
}

// executorsWait says why an attempt's executors do not start, or its first open ask is not granted.
func (s *Scheduler) executorsWait(at *attempt) string {
	if why := at.stalledWait(); why != "" || len(at.tiers) == 0 {
		return why
	}
	a, t := at.app, at.tiers[0]
	ask := t.asks[0]
	prefix := fmt.Sprintf("waiting for %s of %s: ", count(t.open(), "executor"), describe(ask.Resources))
	largest, possible := s.nodes.largest(ask.Resources, false)
	full := s.atMaximum(a.queue, ask.Resources)
	switch {
	case s.recovering():
		return prefix + s.recoveryWait()
	case s.nodes.running == 0:
		return prefix + s.noNodes()
	case !possible:
		return prefix + fmt.Sprintf("no running node is that large; the largest has %s", describe(largest))
	case full != nil:
		return prefix + s.maximumWait(full, ask.Resources)
	case !s.nodes.anywhere.hasRoom(ask.Resources):
		return prefix + fmt.Sprintf("no node has that much free; %s, of which this application holds %s%s", s.usage(), describe(a.used), s.prospect(a))
	}
	for _, n := range s.reserved {
		if n.reservedFor != a && a.accepts(ask, n) && fits(ask.Resources, n.free()) && !n.offers(ask.Resources) {
			return prefix + fmt.Sprintf("the room on node %s is reserved for %s, which is ahead in line and needs %s",
				n.ID, n.reservedFor.ID, describe(n.reserved))
		}
	}
	switch taken := s.tenancyWait(a, ask.Resources); {
	case s.nodes.anywhere.first(ask.Resources, a) == nil && taken != "":
		return prefix + taken
	case s.nodes.anywhere.first(ask.Resources, a) == nil && a.scope.Confined():
		return prefix + fmt.Sprintf("it must run in %v, which has no room; it holds %s", a.scope, describe(a.used))
	case s.nodes.anywhere.first(ask.Resources, a) == nil:
		return prefix + fmt.Sprintf("the application has excluded %s, and no other has room", count(len(at.excluded), "node"))
	case ask.Strict:
		return prefix + fmt.Sprintf("there is no room on the %s and %s that it insists on", count(len(ask.Nodes), "node"), count(len(ask.Racks), "rack"))
	default:
		return prefix + fmt.Sprintf("there is no room on the %s and %s that it prefers, and it takes another node within %v",
			count(len(ask.Nodes), "node"), count(len(ask.Racks), "rack"), 2*TickInterval)
	}
}

// maximumWait names the resource in which more would take a queue past its maximum.
func (s *Scheduler) maximumWait(q *queue, more wire.Resources) string {
	limit := s.limit(q)
	if more.Cores > spare(limit, q.used).Cores {
		return fmt.Sprintf("queue %s is at its maximum: %d of %s", q.Name, q.used.Cores, count(limit.Cores, "core"))
	}
	return fmt.Sprintf("queue %s is at its maximum: %d of %d MiB, and %d more are needed", q.Name, q.used.MemoryMiB, limit.MemoryMiB, more.MemoryMiB)
}

// prospect says what is being done to make room for an application.
func (s *Scheduler) prospect(a *app) string {
	switch {
	case len(a.claimed) > 0:
		return fmt.Sprintf("; queue %s is below its guarantee of %.4g%%, so others must give up room within %v",
			a.Queue, a.queue.guarantee*100, s.cfg.PreemptionWait)
	case a.chosen != nil && a.chosen.reservedFor == a:
		return fmt.Sprintf("; node %s is reserved for it", a.chosen.ID)
	}
	return ""
}

func (s *Scheduler) recoveryWait() string {
	return fmt.Sprintf("the ResourceManager has restarted, and gives %s up to %v to register again", count(s.nodes.awaited, "node"), s.cfg.NodeTimeout)
}

// noNodes says why nothing at all can be granted.
func (s *Scheduler) noNodes() string {
	const named = 3
	var others []string
	for _, r := range s.nodes.reports() {
		if len(others) < named && !s.nodes.byID[r.ID].gone {
			others = append(others, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", r.ID, r.State, r.Diagnostics), ": "))
		}
	}
	if len(others) == 0 {
		return "the cluster has 0 running nodes; start one with `natsctl up` or wick-nm"
	}
	return fmt.Sprintf("the cluster has 0 running nodes (%s); see `natsctl nodes`", strings.Join(others, "; "))
}

func (s *Scheduler) usage() string {
	used, capacity := s.nodes.used, s.nodes.capacity
	return fmt.Sprintf("%d of %d MiB and %d of %s are in use on %s",
		used.MemoryMiB, capacity.MemoryMiB, used.Cores, count(capacity.Cores, "core"), count(s.nodes.running, "node"))
}
