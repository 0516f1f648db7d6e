package scheduler

import (
	"fmt"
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
	var next *taskSet // the first that is left wanting
	for _, set := range s.sets {
		if set.retired {
			continue
		}
		if set.outdated {
			set.refile(s.now)
		}
		launched := s.fill(set, 1)
		set.endRound(s.now, launched, len(s.candidates) > 0, s.fullOffer)
		if next == nil && set.wantsSlot() {
			next = set
		}
	}
	if len(s.candidates) > 0 {
		s.recallForIdleSlots()
	} else if next != nil {
		s.recallYoungerThan(next)
		if depth := s.queueDepth(next); depth > 1 {
			s.findRoom(depth, next)
			next.endRound(s.now, s.fill(next, depth), false, s.fullOffer)
		}
	}
	s.fullOffer = false
	s.warnOfStarvation()
}

// findRoom lists, in random order, the executors with fewer than depth tasks for each slot. If behind
// is set, it lists only those whose newest task is of that set: another's may be long.
func (s *taskScheduler) findRoom(depth int, behind *taskSet) {
	s.candidates = s.candidates[:0]
	for _, e := range s.present {
		if e.state == offering && e.load < e.slots*depth && (behind == nil || e.newest.set == behind) {
			s.candidates = append(s.candidates, e)
		}
	}
	s.shuffle(len(s.candidates), func(i, j int) { s.candidates[i], s.candidates[j] = s.candidates[j], s.candidates[i] })
}

// fill launches a set's tasks on the candidates, level by level and one on each in a pass, and
// leaves those that still have room. It returns the best level used, or localities if none was.
func (s *taskScheduler) fill(set *taskSet, depth int) locality {
	best := localities
	full := func(e *executor) bool { return e.load >= e.slots*depth }
	for level := processLocal; level < localities && len(s.candidates) > 0; level++ {
		if set.preferences == nil && level != noPreference {
			continue
		}
		set.lowerLevel(s.now, s.cfg.LocalityWait)
		for s.pass = append(s.pass[:0], s.candidates...); len(s.pass) > 0 && set.pending > 0; {
			s.pass = slices.DeleteFunc(s.pass, func(e *executor) bool {
				i, got, ok := set.take(e, level)
				if ok {
					s.launch(set, i, e, got)
					best = min(best, level)
				}
				return !ok || full(e)
			})
		}
		s.candidates = slices.DeleteFunc(s.candidates, full)
	}
	return best
}

func (s *taskScheduler) launch(set *taskSet, i int, e *executor, got locality) {
	p := &set.parts[i]
	t := &task{id: s.nextTask, set: set, part: p, place: i, executor: e, attempt: int(set.launches[p.index]), locality: got}
	s.nextTask++
	s.tasks[t.id] = t
	e.push(t)
	set.unqueue(i)
	set.launches[p.index]++
	set.inFlight++
	p.inFlight++
	s.do(Launch{
		Executor: e.id, Task: t.id, Set: set.id, Partition: p.partition,
		Attempt: t.attempt, Locality: localityNames[got], Epoch: s.epoch,
	})
}

// queueDepth says how many of a set's tasks each slot may hold, the running one included. It grows
// with the evidence that they are short, and shrinks towards the end so that all slots finish together.
func (s *taskScheduler) queueDepth(set *taskSet) int {
	if s.slots == 0 {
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
		if e.state == offering {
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

// recallYoungerThan takes back the queued tasks of later jobs, which would otherwise start first.
func (s *taskScheduler) recallYoungerThan(set *taskSet) {
	younger := func(t *task) bool { return t.set.id.Job > set.id.Job }
	for _, e := range s.present {
		if e.state == offering && e.queued() > 0 && younger(e.newest) {
			s.recall(e, e.load, "an older job needs the slot", younger)
		}
	}
}

// warnOfStarvation says, once for each job and interval, why a job has no task on any executor.
func (s *taskScheduler) warnOfStarvation() {
	if s.cfg.StarvationTimeout == 0 {
		return
	}
	for sets := s.sets; len(sets) > 0; {
		n, served := 0, false
		for ; n < len(sets) && sets[n].id.Job == sets[0].id.Job; n++ {
			served = served || sets[n].inFlight > 0
		}
		for _, set := range sets[:n] {
			was := set.starved
			if set.starved = !served && set.wantsSlot(); !set.starved {
				continue
			}
			served = true // one set speaks for its job
			if was && s.now.Before(set.warnAt) {
				continue
			}
			if was {
				s.do(Warn{fmt.Sprintf("%s is waiting to run %s: %s", set.jobName, set.label, s.whyStarved(set))})
			}
			set.warnAt = s.now.Add(s.cfg.StarvationTimeout)
		}
		sets = sets[n:]
	}
}

func (s *taskScheduler) whyStarved(set *taskSet) string {
	why := "every slot is busy with other jobs"
	switch {
	case set.declining:
		return "the executors near its data are busy (see wick.locality.wait)"
	case s.slots == 0:
		why = "no executor is ready"
	}
	if s.awaited != "" {
		why += "; " + s.awaited
	}
	return why
}

func (s *taskScheduler) deadlines(next *earliest) {
	for _, e := range s.present {
		if e.state == silent {
			next.consider(e.giveUpAt)
		}
	}
	for _, set := range s.sets {
		if set.starved {
			next.consider(set.warnAt)
		}
		if set.wantsSlot() && set.declining {
			next.consider(set.since.Add(set.wait(s.cfg.LocalityWait)))
		}
	}
}
