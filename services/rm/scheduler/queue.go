package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bus"
)

const (
	defaultQueue = "default"
	// masterCandidates bounds the nodes that are weighed for one ApplicationMaster.
	masterCandidates = 64
)

// queue serves its applications in order of arrival.
//
// An ApplicationMaster holds its memory until its executors have done the work, so admitting too many
// would leave them all waiting for each other. Two rules prevent that. Masters together stay within a
// share of the memory. And a master goes only where it takes no slot that an admitted application
// needs, and leaves one for its own: a slot is room for an executor beside the masters alone, which
// comes free whenever other executors end. Should a lost node or a size set in the program defeat
// both, [Scheduler.breakDeadlock] sends the newest master back to the line.
type queue struct {
	name     string
	waiting  appList // for an ApplicationMaster's container
	admitted appList // those that have one
	hungry   appList // those with open asks
	choosy   []*tier // the priorities that turned a node down in the last pass

	masterMiB    int64
	shapes       map[bus.Resources]*shape
	blockedSince time.Time // since when no admitted application has had room for an executor
}

// shape is one size of executor that admitted applications use.
type shape struct {
	slots  int         // in the whole cluster
	wanted map[int]int // how many applications want each number of executors
}

// appList is a set of applications in order of arrival.
type appList []*app

func (l *appList) add(a *app) {
	if i, found := slices.BinarySearchFunc(*l, a, byArrival); !found {
		*l = slices.Insert(*l, i, a)
	}
}

func (l *appList) remove(a *app) {
	if i, found := slices.BinarySearchFunc(*l, a, byArrival); found {
		*l = slices.Delete(*l, i, i+1)
	}
}

// holdup is the rule that keeps an ApplicationMaster from starting.
type holdup int

const (
	notItsTurn holdup = iota
	tooLarge
	overShare
	noRoom
	wouldBlock
)

func (s *Scheduler) enqueue(a *app) {
	a.queued, a.holdup = s.now, notItsTurn
	s.queue.waiting.add(a)
	s.reschedule = true
}

// schedule hands out whatever room there is: to the executors of admitted applications first, since
// they are what frees it again, and then to new ApplicationMasters.
func (s *Scheduler) schedule() {
	if !s.reschedule || s.recovering() {
		return
	}
	s.reschedule = false
	q := &s.queue
	q.choosy = q.choosy[:0]
	for i := 0; i < len(q.hungry) && s.nodes.anywhere.first(roundExecutor(bus.Resources{}), nil) != nil; {
		at := q.hungry[i].attempt
		if s.grantExecutors(at); len(at.tiers) == 0 {
			q.hungry.remove(at.app)
		} else {
			i++
		}
	}
	for i := 0; i < len(q.waiting) && s.nodes.running > 0; {
		a := q.waiting[i]
		n, why := s.placeMaster(a)
		if n != nil {
			s.grantMaster(a, n)
			continue
		}
		if a.holdup != why {
			a.holdup = why
			s.touch(a)
		}
		if why != tooLarge { // one that cannot run on these nodes at all holds up nobody
			return
		}
		i++
	}
}

func (s *Scheduler) masterShareMiB() int64 {
	return s.nodes.capacity.MemoryMiB * s.cfg.MasterPercent / 100
}

// placeMaster returns the node where an ApplicationMaster costs its own executors the least, or else
// the reason why it must wait.
func (s *Scheduler) placeMaster(a *app) (*node, holdup) {
	q := &s.queue
	if s.fit(a) != nil {
		return nil, tooLarge
	}
	alone, mib := len(q.admitted) == 0, a.masterSize.MemoryMiB
	if !alone && q.masterMiB+mib > s.masterShareMiB() {
		return nil, overShare
	}
	var best *node
	why, weighed, ownSlots, leastLost := noRoom, 0, -1, 0
	for n := range s.nodes.anywhere.withRoom(a.masterSize) {
		if weighed++; weighed > masterCandidates {
			break
		}
		if ownSlots < 0 {
			why, ownSlots = wouldBlock, s.slotsFor(a.plan.Resources)
		}
		lost := slotsLost(n, a.plan.Resources, mib)
		if !alone && (lost >= ownSlots || q.takesWantedSlot(n, mib)) {
			continue
		}
		if best == nil || lost < leastLost || lost == leastLost && n.free().MemoryMiB > best.free().MemoryMiB {
			best, leastLost = n, lost
		}
	}
	return best, why
}

func (s *Scheduler) grantMaster(a *app, n *node) {
	number := len(a.Attempts) + 1
	id := s.containerID(a.ID, number, 1)
	a.Attempts = append(a.Attempts, AttemptRecord{Container: id, Node: n.ID, MemoryMiB: a.masterSize.MemoryMiB})
	s.store(a)
	s.beginAttempt(a, number, n, id)
	a.attempt.startsAt = a.revision
	s.trace(a.attempt.master, a.queued)
}

// slotsBeside counts the executors that fit a node on which masters hold masterMiB.
func slotsBeside(n *node, size bus.Resources, masterMiB int64) int {
	return int(max(0, min((n.Capacity.MemoryMiB-masterMiB)/size.MemoryMiB, int64(n.Capacity.Cores/size.Cores))))
}

func slotsLost(n *node, size bus.Resources, newMasterMiB int64) int {
	return slotsBeside(n, size, n.masterMiB) - slotsBeside(n, size, n.masterMiB+newMasterMiB)
}

// slotsFor counts the cluster's slots of one size. It visits the nodes only for a size not in use.
func (s *Scheduler) slotsFor(size bus.Resources) int {
	if known := s.queue.shapes[size]; known != nil {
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

func (q *queue) takesWantedSlot(n *node, masterMiB int64) bool {
	for size, sh := range q.shapes {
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
func (q *queue) countSlots(n *node, sign int) {
	if !n.schedulable() {
		return
	}
	for size, sh := range q.shapes {
		sh.slots += sign * slotsBeside(n, size, n.masterMiB)
	}
}

func (q *queue) chargeMaster(n *node, mib int64) {
	q.countSlots(n, -1)
	n.masterMiB += mib
	q.masterMiB += mib
	q.countSlots(n, +1)
}

func (s *Scheduler) admit(a *app, masterNode *node) {
	s.queue.waiting.remove(a)
	s.queue.admitted.add(a)
	s.queue.chargeMaster(masterNode, a.masterSize.MemoryMiB)
	s.wantSlots(a.plan, +1)
}

func (s *Scheduler) dismiss(a *app, masterNode *node) {
	s.queue.admitted.remove(a)
	s.queue.chargeMaster(masterNode, -a.masterSize.MemoryMiB)
	s.wantSlots(a.plan, -1)
	s.reschedule = true
}

// wantSlots adds an admitted application's plan to those that new masters must respect, or takes it off.
func (s *Scheduler) wantSlots(plan bus.ExecutorPlan, sign int) {
	if plan.Count == 0 { // recovered, and not known until it asks
		return
	}
	sh := s.queue.shapes[plan.Resources]
	if sh == nil {
		sh = &shape{slots: s.slotsFor(plan.Resources), wanted: map[int]int{}}
		s.queue.shapes[plan.Resources] = sh
	}
	if sh.wanted[plan.Count] += sign; sh.wanted[plan.Count] == 0 {
		delete(sh.wanted, plan.Count)
	}
	if len(sh.wanted) == 0 {
		delete(s.queue.shapes, plan.Resources)
	}
}

// learnPlan corrects the guess at an application's executors, since its program may set their size.
func (s *Scheduler) learnPlan(at *attempt, asks []bus.Ask) {
	if len(asks) == 0 {
		return
	}
	plan := bus.ExecutorPlan{Resources: asks[0].Resources}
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

// breakDeadlock preempts the newest ApplicationMaster when every admitted application has long been
// without an executor, and for one of them the other masters are the cause.
func (s *Scheduler) breakDeadlock() {
	q := &s.queue
	deadlocked := len(q.admitted) > 1 && !s.recovering() &&
		!slices.ContainsFunc(q.admitted, func(a *app) bool { return !s.blocked(a) }) &&
		slices.ContainsFunc(q.admitted, s.fitsAlone)
	switch {
	case !deadlocked:
		q.blockedSince = time.Time{}
	case q.blockedSince.IsZero():
		q.blockedSince = s.now
	case s.now.Sub(q.blockedSince) >= s.cfg.DeadlockWait:
		s.condemn(q.admitted[len(q.admitted)-1].attempt, bus.ExitPreempted, false, fmt.Sprintf(
			"preempted: %d ApplicationMasters held %d MiB and left no room for any of their executors", len(q.admitted), q.masterMiB))
	}
}

func (s *Scheduler) blocked(a *app) bool {
	return len(a.attempt.tiers) > 0 && len(a.attempt.executors) == 0 && s.slotsFor(a.plan.Resources) == 0
}

// fitsAlone reports whether an application would have a slot if the other masters were gone.
func (s *Scheduler) fitsAlone(a *app) bool {
	for _, other := range s.queue.admitted {
		n, own := other.attempt.master.node, int64(0)
		if n == a.attempt.master.node {
			own = a.masterSize.MemoryMiB
		}
		if slotsBeside(n, a.plan.Resources, own) > 0 {
			return true
		}
	}
	return false
}
