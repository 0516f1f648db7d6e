package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
)

// An ApplicationMaster holds its memory until its executors have done the work, so admitting too many
// would leave them all waiting for each other. Three rules prevent that. A leaf's masters together stay
// within a share of its memory. They leave room for an executor below each queue's maximum. And a
// master goes only where it takes no slot that an admitted application needs, and leaves one for its
// own: a slot is room for an executor beside the masters alone, which comes free whenever other
// executors end. Should a lost node or a size set in the program defeat all three,
// [Scheduler.breakDeadlock] sends the last master back to the line.

// masterCandidates bounds the nodes that are weighed for one ApplicationMaster.
const masterCandidates = 64

// shape is one size of executor that admitted applications use.
type shape struct {
	slots  int         // in the whole cluster
	wanted map[int]int // how many applications want each number of executors
}

// holdup is the rule that keeps an ApplicationMaster from starting.
type holdup int

const (
	notItsTurn holdup = iota
	tooLarge
	overShare
	overMaximum
	fillsQueue
	noRoom
	wouldBlock
)

func (s *Scheduler) enqueue(a *app) {
	a.queued, a.holdup = s.now, notItsTurn
	if s.keyWait(a) != "" {
		s.keyWaiters = append(s.keyWaiters, a)
		return
	}
	a.queue.waiting.add(a)
	s.reschedule = true
}

func (s *Scheduler) masterShareMiB(leaf *queue) int64 {
	return int64(float64(s.limit(leaf).MemoryMiB) * leaf.MasterPercent / 100)
}

// filledByMasters returns the queue, if any, in which another master would leave some application no
// room for an executor.
func (s *Scheduler) filledByMasters(a *app) *queue {
	for q := a.queue; q.capped(); q = q.parent {
		executorMiB := a.plan.Resources.MemoryMiB
		for _, other := range q.admittedBelow() {
			executorMiB = max(executorMiB, other.plan.Resources.MemoryMiB)
		}
		if q.masterMiB > 0 && q.masterMiB+a.masterSize.MemoryMiB+executorMiB > s.limit(q).MemoryMiB {
			return q
		}
	}
	return nil
}

// placeMaster returns the node where an ApplicationMaster costs its own executors the least, or else
// the reason why it must wait.
func (s *Scheduler) placeMaster(a *app) (*node, holdup) {
	if s.fit(a) != nil || !a.sized { // or no node in its scope is running
		return nil, tooLarge
	}
	q, mib := a.queue, a.masterSize.MemoryMiB
	firstInQueue, alone := len(q.admitted) == 0, len(s.admitted) == 0
	switch {
	case !firstInQueue && q.masterMiB+mib > s.masterShareMiB(q):
		return nil, overShare
	case s.atMaximum(q, a.masterSize) != nil:
		return nil, overMaximum
	case s.filledByMasters(a) != nil:
		return nil, fillsQueue
	}
	var best *node
	why, weighed, ownSlots, leastLost, contested := noRoom, 0, -1, 0, false
	for n := range s.nodes.anywhere.withRoom(a.masterSize) {
		if !a.mayUse(n) {
			continue
		}
		if weighed++; weighed > masterCandidates {
			break
		}
		if ownSlots < 0 {
			why = wouldBlock
			ownSlots, contested = s.securedSlots(a)
		}
		lost, slots := slotsLost(n, a.plan.Resources, mib), ownSlots
		if contested && !n.securedFor(a.User) { // the master would secure it
			slots += slotsBeside(n, a.plan.Resources, n.masterMiB)
		}
		if !alone && lost >= slots || !firstInQueue && s.takesWantedSlot(n, mib) || spoilsReservation(n, mib) {
			continue
		}
		if best == nil || lost < leastLost || lost == leastLost && n.free().MemoryMiB > best.free().MemoryMiB {
			best, leastLost = n, lost
		}
	}
	return best, why
}

// spoilsReservation reports whether a new master would take the room that a node is draining for. A
// reserved executor needs only its slot, but a reserved master needs the very memory that comes free.
func spoilsReservation(n *node, mib int64) bool {
	if n.reserved.Cores == 0 {
		return n.reserved.MemoryMiB+mib > n.free().MemoryMiB
	}
	return slotsBeside(n, n.reserved, n.masterMiB+mib) == 0
}

func (s *Scheduler) grantMaster(a *app, n *node) {
	number := len(a.Attempts) + 1
	id := s.containerID(a.ID, number, 1)
	a.Attempts = append(a.Attempts, AttemptRecord{Container: id, Node: n.ID, MemoryMiB: a.masterSize.MemoryMiB, Started: s.now.UTC()})
	s.store(a)
	s.beginAttempt(a, number, n, id)
	a.attempt.startsAt = a.revision
	s.trace(a.attempt.master, a.queued)
}

// slotsBeside counts the executors that fit a node on which masters hold masterMiB.
func slotsBeside(n *node, size wire.Resources, masterMiB int64) int {
	return int(max(0, min((n.Capacity.MemoryMiB-masterMiB)/size.MemoryMiB, int64(n.Capacity.Cores/size.Cores))))
}

func slotsLost(n *node, size wire.Resources, newMasterMiB int64) int {
	return slotsBeside(n, size, n.masterMiB) - slotsBeside(n, size, n.masterMiB+newMasterMiB)
}

// slotsFor counts the cluster's slots of one size. It visits the nodes only for a size not in use.
func (s *Scheduler) slotsFor(size wire.Resources) int {
	if known := s.shapes[size]; known != nil {
		return known.slots
	}
	slots := 0
	for _, n := range s.nodes.byID {
		if n.schedulable() {
			slots += slotsBeside(n, size, n.masterMiB)
		}
	}
	return slots
}

func (s *Scheduler) takesWantedSlot(n *node, masterMiB int64) bool {
	for size, sh := range s.shapes {
		lost := slotsLost(n, size, masterMiB)
		for executors := range sh.wanted {
			if lost > 0 && sh.slots-lost < executors {
				return true
			}
		}
	}
	return false
}

// countSlots adds a schedulable node's slots to the totals, or with a sign of -1 takes them off.
func (s *Scheduler) countSlots(n *node, sign int) {
	if !n.schedulable() {
		return
	}
	for size, sh := range s.shapes {
		sh.slots += sign * slotsBeside(n, size, n.masterMiB)
	}
}

func (s *Scheduler) chargeMaster(q *queue, n *node, mib int64) {
	s.countSlots(n, -1)
	n.masterMiB += mib
	q.charge(load{masterMiB: mib})
	s.countSlots(n, +1)
}

func (s *Scheduler) admit(a *app, masterNode *node) {
	a.queue.waiting.remove(a)
	a.queue.admitted.add(a)
	s.admitted.add(a)
	s.chargeMaster(a.queue, masterNode, a.masterSize.MemoryMiB)
	s.wantSlots(a.plan, +1)
}

func (s *Scheduler) dismiss(a *app, masterNode *node) {
	a.queue.admitted.remove(a)
	s.admitted.remove(a)
	s.chargeMaster(a.queue, masterNode, -a.masterSize.MemoryMiB)
	s.wantSlots(a.plan, -1)
	s.reschedule = true
}

// wantSlots adds an admitted application's plan to those that new masters must respect, or takes it off.
func (s *Scheduler) wantSlots(plan wire.ExecutorPlan, sign int) {
	if plan.Count == 0 { // recovered, and not known until it asks
		return
	}
	sh := s.shapes[plan.Resources]
	if sh == nil {
		sh = &shape{slots: s.slotsFor(plan.Resources), wanted: map[int]int{}}
		s.shapes[plan.Resources] = sh
	}
	if sh.wanted[plan.Count] += sign; sh.wanted[plan.Count] == 0 {
		delete(sh.wanted, plan.Count)
	}
	if len(sh.wanted) == 0 {
		delete(s.shapes, plan.Resources)
	}
}

// learnPlan corrects the guess at an application's executors, since its program may set their size.
func (s *Scheduler) learnPlan(at *attempt, asks []wire.Ask) {
	if len(asks) == 0 {
		return
	}
	plan := wire.ExecutorPlan{Resources: asks[0].Resources}
	for _, ask := range asks {
		plan.Count += ask.Count
	}
	a := at.app
	if a.planAsked && plan.Resources == a.plan.Resources {
		plan.Count = max(plan.Count, a.plan.Count) // later calls ask only for what is missing
	}
	s.wantSlots(plan, +1)
	s.wantSlots(a.plan, -1)
	a.plan, a.planAsked = plan, true
}

// breakDeadlock preempts the last ApplicationMaster in line when all those under the root, or under a
// queue with a maximum, have long been without an executor, and for one of them the others are the cause.
func (s *Scheduler) breakDeadlock(q *queue) {
	if q != s.root && !q.capped() {
		return
	}
	apps := q.admittedBelow()
	deadlocked := len(apps) > 1 && !s.recovering() &&
		!slices.ContainsFunc(apps, func(a *app) bool { return !s.blocked(a, q) }) &&
		slices.ContainsFunc(apps, func(a *app) bool { return s.fitsAlone(a, q) })
	switch {
	case !deadlocked:
		q.blockedSince = time.Time{}
	case q.blockedSince.IsZero():
		q.blockedSince = s.now
	case s.now.Sub(q.blockedSince) >= s.cfg.DeadlockWait:
		s.condemn(slices.MaxFunc(apps, byTurn).attempt, wire.ExitPreempted, false, fmt.Sprintf(
			"preempted: %d ApplicationMasters held %d MiB and left no room for any of their executors", len(apps), q.masterMiB))
	}
}

// blocked reports whether an application has no executor, and masters leave it none on the nodes or,
// for a queue with a maximum, in that queue.
func (s *Scheduler) blocked(a *app, q *queue) bool {
	switch {
	case len(a.attempt.tiers) == 0 || len(a.attempt.executors) > 0:
		return false
	case q.capped():
		return q.masterMiB+a.plan.Resources.MemoryMiB > s.limit(q).MemoryMiB
	}
	return s.slotsFor(a.plan.Resources) == 0 || a.queue.capped() && s.blocked(a, a.queue)
}

// fitsAlone reports whether an application would have room for an executor if the other masters were gone.
func (s *Scheduler) fitsAlone(a *app, q *queue) bool {
	if q.capped() {
		return fits(plus(a.masterSize, a.plan.Resources), s.limit(a.queue))
	}
	for _, other := range s.admitted {
		n, own := other.attempt.master.node, int64(0)
		if n == a.attempt.master.node {
			own = a.masterSize.MemoryMiB
		}
		if n.schedulable() && slotsBeside(n, a.plan.Resources, own) > 0 {
			return s.slotsFor(a.plan.Resources) == 0
		}
	}
	return false
}
