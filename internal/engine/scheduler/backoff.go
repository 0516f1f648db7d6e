package scheduler

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"
)

// maxRetryWait is where the wait between tries stops doubling.
const maxRetryWait = time.Minute

// rest is a part's wait for its next try.
type rest struct {
	place int
	until time.Time
}

// backOff delays the next try of a part that has failed more than once, if time may mend the cause. The
// part holds no slot meanwhile.
func (s *taskScheduler) backOff(t *task, ev *TaskEnded) {
	set, p, wait := t.set, t.part, s.cfg.RetryWait
	if !ev.MayPass || p.failures < 2 || p.resting || wait == 0 {
		return
	}
	for n := int32(2); n < p.failures && wait < maxRetryWait; n++ {
		wait = min(2*wait, maxRetryWait)
	}
	p.resting = true
	until := s.now.Add(wait)
	at := sort.Search(len(set.rests), func(i int) bool { return set.rests[i].until.After(until) })
	set.rests = slices.Insert(set.rests, at, rest{t.place, until})

	if wait > set.longestRest { // an outage fails every task, and one speaks for all
		set.longestRest = wait
		cause, _, _ := strings.Cut(ev.Err.Error(), "\n")
		s.do(Warn{fmt.Sprintf("partition %d of %s has failed %d times, and is tried again in %v: %.300s",
			p.partition, set.label, p.failures, wait, cause)})
	}
}

func (s *taskScheduler) wakeRested() {
	for _, set := range s.sets {
		for len(set.rests) > 0 && !s.now.Before(set.rests[0].until) {
			place := set.rests[0].place
			set.rests, set.parts[place].resting = set.rests[1:], false
			set.requeue(place)
		}
	}
}
