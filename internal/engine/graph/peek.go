package graph

import "unsafe"

// Peeked is the start of a partition that has been computed already. Whoever holds what that yielded can [Peeked.Resume]
// the partition, so the user's functions see each record once. Only the source reads its first records again.
type Peeked struct {
	Records int64 // of the source
	Whole   bool
	Counts  []Count
}

// tap stands between a source and its consumer.
type tap func(source func(emit func(unsafe.Pointer)), emit func(unsafe.Pointer))

func tapped(source Flow) Flow {
	return func(t *Task, partition int, emit func(unsafe.Pointer)) {
		tap := t.tap
		if t.tap = nil; tap == nil {
			source(t, partition, emit)
			return
		}
		tap(func(emit func(unsafe.Pointer)) { source(t, partition, emit) }, emit)
	}
}

// Peek calls compute, which starts a partition of a node that [Estimate.Peeks]. It ends that between two of the source's
// records, once enough says so. It must be all that the task does, since it takes the task's counts.
func Peek(t *Task, n *Node, enough func(records int64) bool, compute func()) (p Peeked) {
	t.tap = func(source func(func(unsafe.Pointer)), emit func(unsafe.Pointer)) {
		p.Whole = true
		Until(t, source, func(record unsafe.Pointer) bool {
			if p.Records == 0 && len(t.guesses) > 0 { // to confirm that alone may take a pass over the file
				t.guesses, p.Whole = nil, false
				return false
			}
			emit(record)
			p.Records++
			p.Whole = !enough(p.Records)
			return p.Whole
		})
	}
	compute()
	p.Counts = n.plan.slot.Drain(nil)
	return p
}

// Resume calls compute, which starts the same partition, for the rest of it. The task counts what the start did.
func (p Peeked) Resume(t *Task, compute func()) {
	for _, count := range p.Counts {
		for _, c := range t.Worker.Plan(t, count.Counter.Dataset).counters {
			if c.id == count.Counter {
				c.Add(count.N)
			}
		}
	}
	if p.Whole {
		return
	}
	t.tap = func(source func(func(unsafe.Pointer)), emit func(unsafe.Pointer)) {
		skipped := p.Records
		source(func(record unsafe.Pointer) {
			if skipped > 0 {
				skipped--
			} else {
				emit(record)
			}
		})
	}
	compute()
}
