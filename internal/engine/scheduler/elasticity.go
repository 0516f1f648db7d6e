package scheduler

import (
	"fmt"
	"time"
)

// Elasticity is dynamic allocation: executors are asked for while tasks wait, and given back when idle.
type Elasticity struct {
	Min, Initial, Max int
	// Backlog is how long tasks wait before each rise of the target.
	Backlog time.Duration
	// Idle is how long an executor is kept with no task, and CachedIdle one that holds cached blocks,
	// or map outputs that would end with it. A zero CachedIdle is for ever.
	Idle, CachedIdle time.Duration
}

// demand is the number of executors that the application wants.
type demand struct {
	target    int
	slotsEach int
	// begun says that a job has come or an executor has idled out. Until then the initial target stands.
	begun  bool
	growth int       // of the next rise
	growAt time.Time // zero unless tasks are waiting
}

func newDemand(rules *Elasticity) demand {
	if rules == nil {
		return demand{}
	}
	return demand{target: rules.Initial, growth: 1}
}

// resize moves the target towards what the tasks need, and lets idle executors go.
func (s *taskScheduler) resize(holdsData func(*executor) bool) {
	rules, d := s.cfg.Elasticity, &s.demand
	var expired []*executor
	staying := 0
	for _, e := range s.present {
		if !e.staying() {
			continue
		}
		staying++
		switch {
		case e.busy():
			e.idleSince, e.releaseAt = time.Time{}, time.Time{}
		case e.idleSince.IsZero():
			e.idleSince, e.releaseAt = s.now, s.now.Add(rules.Idle)
		case s.now.Sub(e.idleSince) < rules.Idle:
		case !holdsData(e):
			expired = append(expired, e)
		case rules.CachedIdle > 0:
			if e.releaseAt = e.idleSince.Add(rules.CachedIdle); !s.now.Before(e.releaseAt) {
				expired = append(expired, e)
			}
		}
	}
	if d.begun = d.begun || len(s.sets)+len(expired) > 0; !d.begun {
		return
	}

	need, waiting := s.need(staying)
	need = min(max(need, rules.Min), rules.Max)
	target := min(d.target, need)
	switch {
	case !waiting || target == need:
		d.growth, d.growAt = 1, time.Time{}
	case d.growAt.IsZero():
		d.growAt = s.now.Add(rules.Backlog)
	case !s.now.Before(d.growAt):
		target = min(max(target, staying)+d.growth, need)
		d.growth, d.growAt = 2*d.growth, s.now.Add(rules.Backlog)
	}
	if target != d.target {
		d.target = target
		s.do(WantExecutors{target}) // before any release, which would otherwise be replaced
	}
	for _, e := range expired[:min(len(expired), max(staying-target, 0))] {
		s.decommission(e, fmt.Sprintf("it was idle for %v", s.now.Sub(e.idleSince).Round(time.Millisecond)))
	}
}

// need counts the executors that would run every task at once, and says whether any task waits.
func (s *taskScheduler) need(staying int) (executors int, waiting bool) {
	tasks, blocked := 0, false
	for _, set := range s.sets {
		tasks += set.inFlight
		if set.retired {
			continue
		}
		unplaced := set.pending
		if set.race != nil {
			unplaced += len(set.race.slow)
		}
		unplaced = min(unplaced, set.room())
		tasks, waiting = tasks+unplaced, waiting || unplaced > 0
		blocked = blocked || set.blocked != nil
	}
	slots := max(s.demand.slotsEach, 1)
	executors = (tasks + slots - 1) / slots
	if waiting {
		for _, e := range s.present {
			if e.staying() && s.bans.cover(e) {
				executors++ // it counts towards the target, and runs nothing
			}
		}
	}
	if blocked {
		executors = max(executors, staying+1)
	}
	return executors, waiting
}

func (s *taskScheduler) elasticityDeadlines(next *earliest) {
	if !s.demand.growAt.IsZero() {
		next.consider(s.demand.growAt)
	}
	for _, e := range s.present {
		// One that is overdue is kept for the target's sake, which only an event can lower.
		if e.staying() && e.releaseAt.After(s.now) {
			next.consider(e.releaseAt)
		}
	}
}
