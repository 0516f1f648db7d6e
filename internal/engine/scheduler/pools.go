package scheduler

import (
	"cmp"
	"fmt"
)

// defaultPool takes the jobs that name no pool, and all jobs unless [Config.Fair] is set.
const defaultPool = "default"

// Pool says what share of the slots its jobs get.
type Pool struct {
	// MinShare is the number of slots that it gets before any pool gets more than its own.
	MinShare int
	Weight   int
	// Fair shares its slots among its jobs. Otherwise the oldest comes first.
	Fair bool
}

type pool struct {
	Pool
	name     string
	inFlight int
}

func (s *taskScheduler) poolNamed(name string) *pool {
	if !s.cfg.Fair || name == "" {
		name = defaultPool
	}
	p := s.pools[name]
	if p == nil {
		rules, known := s.cfg.Pools[name]
		if !known || !s.cfg.Fair {
			rules = Pool{Weight: 1}
		}
		if !known && name != defaultPool {
			s.do(Warn{fmt.Sprintf("pool %q is not in wick.scheduler.allocation.file, so it has weight 1 and no minimum share", name)})
		}
		p = &pool{Pool: rules, name: name}
		s.pools[name] = p
	}
	return p
}

// neediestFirst is the order in which pools get the next slot.
func neediestFirst(a, b *pool) int {
	switch needyA, needyB := a.inFlight < a.MinShare, b.inFlight < b.MinShare; {
	case needyA && needyB:
		return cmp.Or(cmp.Compare(a.inFlight*b.MinShare, b.inFlight*a.MinShare), cmp.Compare(a.name, b.name))
	case needyA:
		return -1
	case needyB:
		return 1
	}
	return cmp.Or(cmp.Compare(a.inFlight*b.Weight, b.inFlight*a.Weight), cmp.Compare(a.name, b.name))
}

// inTurn is the order in which sets get the next slot.
func inTurn(a, b *taskSet) int {
	switch {
	case a.pool != b.pool:
		return neediestFirst(a.pool, b.pool)
	case a.pool.Fair && a.inFlight != b.inFlight:
		return cmp.Compare(a.inFlight, b.inFlight)
	}
	return firstInFirstOut(a, b)
}

func firstInFirstOut(a, b *taskSet) int {
	return cmp.Or(cmp.Compare(a.id.Job, b.id.Job), cmp.Compare(a.id.Stage, b.id.Stage),
		cmp.Compare(a.id.Attempt, b.id.Attempt))
}

// sharesWith reports whether the order of two sets depends on how many slots each has.
func (set *taskSet) sharesWith(other *taskSet) bool {
	return set != other && (set.pool != other.pool || set.pool.Fair)
}

// contested reports whether another set may be owed the slot after a set's next one.
func (s *taskScheduler) contested(set *taskSet) bool {
	if s.cfg.Fair {
		for _, other := range s.sets {
			if other.wantsSlot() && set.sharesWith(other) {
				return true
			}
		}
	}
	return false
}
