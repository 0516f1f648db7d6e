package scheduler

import (
	"math"
	"slices"
	"time"
)

const (
	// A short task takes less time than the message that asks for the next. So a slot's queue holds
	// about queuedWork of tasks, but never more than maxQueueDepth.
	queuedWork    = 4 * time.Millisecond
	maxQueueDepth = 256
)

// offer is one round of scheduling. Free slots are filled first. If some stay idle, queued tasks are
// taken back for them; otherwise the first set in line may queue more.
func (s *taskScheduler) offer(epoch int) {
	s.epoch = epoch
	s.findRoom(1, nil)
	s.fillFreeSlots()
	var next *taskSet // the first that is left wanting
	for _, set := range s.sets {
		if set.wantsSlot() && (next == nil || inTurn(set, next) < 0) {
			next = set
		}
	}
	if len(s.candidates) > 0 {
		s.recallForIdleSlots()
	} else if next != nil {
		s.recallAheadOf(next)
		// A queue would give a set slots that are owed to another.
		if depth := s.queueDepth(next); depth > 1 && !s.contested(next) {
			s.findRoom(depth, next)
			s.fill(next, depth, math.MaxInt)
			next.endRound(s.now, false, s.fullOffer)
		}
	}
	s.fullOffer = false
	s.warnOfStarvation()
}

// fillFreeSlots serves the sets in turn. A set takes all that it can, or one slot at a time if that may
// change whose turn it is.
func (s *taskScheduler) fillFreeSlots() {
	s.line = s.line[:0]
	for _, set := range s.sets {
		if !set.retired {
			s.line = append(s.line, set)
			if set.outdated {
				set.refile(s.now)
			}
		}
	}
	for line := s.line; len(line) > 0; {
		limit := math.MaxInt
		if s.cfg.Fair && len(s.candidates) > 0 {
			slices.SortFunc(line, inTurn)
			if s.contested(line[0]) {
				limit = 1
			}
		}
		set := line[0]
		if s.fill(set, 1, limit) == limit {
			continue
		}
		line = line[1:]
		if b := set.blocked; b != nil && !b.abortAt.IsZero() && set.launched < localities {
			b.abortAt = s.now.Add(s.cfg.Exclusion.BlockedTimeout)
		}
		s.launchCopies(set)
		set.endRound(s.now, set.room() > 0 && slices.ContainsFunc(s.candidates, set.couldUse), s.fullOffer)
	}
	clear(s.line)
}

// findRoom lists, in random order, the executors with fewer than depth tasks for each slot. If behind
// is set, it lists only those whose newest task is of that set: another's may be long.
func (s *taskScheduler) findRoom(depth int, behind *taskSet) {
	s.candidates = s.candidates[:0]
	for _, e := range s.present {
		if e.offers && e.load < e.slots*depth && (behind == nil || e.newest.set == behind) {
			s.candidates = append(s.candidates, e)
		}
	}
	s.shuffle(len(s.candidates), func(i, j int) { s.candidates[i], s.candidates[j] = s.candidates[j], s.candidates[i] })
}

// fill launches up to limit of a set's tasks on the candidates, level by level and one on each in a
// pass, and leaves those that still have room. It returns how many it launched.
func (s *taskScheduler) fill(set *taskSet, depth, limit int) (launched int) {
	full := func(e *executor) bool { return e.load >= e.slots*depth }
	var last *executor
	for level := processLocal; level < localities && len(s.candidates) > 0 && launched < limit; level++ {
		if set.preferences == nil && level != noPreference {
			continue
		}
		set.lowerLevel(s.now, s.cfg.LocalityWait)
		for s.pass = append(s.pass[:0], s.candidates...); len(s.pass) > 0 && set.pending > 0; {
			s.pass = slices.DeleteFunc(s.pass, func(e *executor) bool {
				if launched == limit || set.room() == 0 || set.faults.barSet(e) {
					return true
				}
				i, got, ok := set.take(e, level)
				if ok {
					s.launch(set, i, e, got)
					set.launched, launched, last = min(set.launched, level), launched+1, e
				}
				return !ok || full(e)
			})
		}
		s.candidates = slices.DeleteFunc(s.candidates, full)
	}
	if launched == limit && !full(last) { // the next turn goes on with the pass
		s.candidates = append(without(s.candidates, last), last)
	}
	return launched
}

func (s *taskScheduler) launch(set *taskSet, i int, e *executor, got locality) *task {
	p := &set.parts[i]
	t := &task{id: s.nextTask, set: set, part: p, place: i, executor: e, attempt: int(set.launches[p.index]), locality: got, caps: set.caps}
	s.nextTask++
	s.tasks[t.id] = t
	e.push(t)
	set.unqueue(i)
	set.launches[p.index]++
	s.capUse.add(t.caps, 1)
	set.pool.inFlight++
	set.inFlight++
	p.inFlight++
	if set.race != nil {
		set.race.runners[i] = append(set.race.runners[i], &runner{task: t})
	}
	s.do(Launch{
		Executor: e.id, Task: t.id, Set: set.id, Partition: p.partition,
		Attempt: t.attempt, Locality: localityNames[got], Epoch: s.epoch, Caps: t.caps,
	})
	return t
}

// queueDepth says how many of a set's tasks each slot may hold, the running one included. It grows
// with the evidence that they are short, and shrinks towards the end so that all slots finish together.
func (s *taskScheduler) queueDepth(set *taskSet) int {
	if s.slots == 0 || len(set.caps) > 0 { // a queued task would hold its cap and do nothing
		return 1
	}
	return min(maxQueueDepth, int(queuedWork/max(set.runTime, 1)), 1+4*set.measured, 1+set.pending/s.slots)
}

// queued says how many of an executor's tasks wait behind others and have not been asked back.
func (e *executor) queued() int { return e.load - e.slots - e.recalled }

// recall asks for up to limit of an executor's queued tasks back, newest first.
func (s *taskScheduler) recall(e *executor, limit int, reason string, pick func(*task) bool) {
	for t, behind := e.newest, e.load-e.slots; behind > 0 && limit > 0; t, behind = t.older, behind-1 {
		if !t.started && !t.recalled && !t.killed && pick(t) {
			t.recalled = true
			e.recalled++
			limit--
			s.do(Kill{Executor: e.id, Task: t.id, Reason: reason, IfQueued: true})
		}
	}
}

// recallForIdleSlots takes back half of the longest queue, unless enough is on its way back.
func (s *taskScheduler) recallForIdleSlots() {
	idle := 0
	var longest *executor
	for _, e := range s.present {
		if e.offers {
			idle += max(e.slots-e.load, 0) - e.recalled
			if longest == nil || e.queued() > longest.queued() {
				longest = e
			}
		}
	}
	if idle > 0 && longest.queued() > 0 {
		// A set that still has pending tasks has just declined those slots.
		s.recall(longest, max(idle, longest.queued()/2), "another slot is idle", func(t *task) bool { return !t.set.wantsSlot() })
	}
}

// recallAheadOf takes back the queued tasks that would otherwise start out of turn, before a set's.
func (s *taskScheduler) recallAheadOf(set *taskSet) {
	later := func(t *task) bool { return t.set.id.Job > set.id.Job || t.set.sharesWith(set) }
	for _, e := range s.present {
		if e.offers && e.queued() > 0 && later(e.newest) {
			s.recall(e, e.load, "another job is owed the slot", later)
		}
	}
}

func (s *taskScheduler) deadlines(next *earliest) {
	for _, e := range s.present {
		if e.state == silent {
			next.consider(e.giveUpAt)
		}
	}
	for _, set := range s.sets {
		if len(set.rests) > 0 {
			next.consider(set.rests[0].until)
		}
		if set.starved {
			next.consider(set.warnAt)
		}
		if set.wantsSlot() && set.declining {
			next.consider(set.since.Add(set.wait(s.cfg.LocalityWait)))
		}
		if byMedian, byThreshold := s.watched(set); byMedian || byThreshold {
			next.consider(s.speculateAt)
		}
	}
	if s.cfg.Exclusion != nil {
		s.exclusionDeadlines(next)
	}
	if s.cfg.Elasticity != nil {
		s.elasticityDeadlines(next)
	}
}
