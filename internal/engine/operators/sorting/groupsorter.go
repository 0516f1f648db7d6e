package sorting

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

const (
	// maxDecodedGroup bounds the bytes of a group that is sorted as it is, however large the budget.
	maxDecodedGroup = 64 << 20
	// heldBytes is what such a group needs beside each value: two positions, and an entry with its room.
	heldBytes = 8 + entryBytes
	// leastByLead is the number of values from which digests cost less than comparisons.
	leastByLead = 8
	// maxGuesses bounds what is wasted on an order that follows no column.
	maxGuesses = 16
)

// groupSorter sorts one group after another. Most are small, and are held decoded. The first is sorted by the order's
// function, and shows which column leads. Later ones are radix sorted by that, and the function only checks their
// neighbours. A group that is too large to hold is handed to a sorter.
type groupSorter struct {
	task *graph.Task
	// add takes a value whose memory is the sorter's to keep, and returns true.
	add func(v unsafe.Pointer) bool

	small        *batch
	bytes, limit int64        // of small
	share        memory.Share // for the largest so far, whose room is kept
	radix        radix
	entries      []entry
	lead         []column // one, or none
	guesses      int

	large  *sorter
	framer *framer
}

// newGroupSorter returns an empty sorter. Defer its close.
func newGroupSorter(t *graph.Task, o *order) *groupSorter {
	s := &groupSorter{
		task: t, small: newBatch(o), share: t.Memory.NewShare(), radix: radix{task: t},
		framer: newFramer(o.keys, codec.MustOf(reflect.TypeFor[struct{}]()), 0),
	}
	s.limit = min(s.share.Floor()/2, maxDecodedGroup)
	s.add = func(v unsafe.Pointer) bool {
		if s.large != nil {
			s.large.add(s.framer.frame(v))
		} else {
			s.hold(v)
		}
		return true
	}
	return s
}

func (s *groupSorter) hold(v unsafe.Pointer) {
	b := s.small
	b.positions = append(b.positions, int32(len(b.positions)))
	b.keys.Assign(b.decoded.Extend(1), v)
	if s.bytes += int64(b.keys.Size()) + heldBytes; !b.keys.PointerFree() {
		s.bytes += b.keys.HeapSize(v)
	}
	if s.bytes > s.share.Held() {
		s.share.Force(s.bytes)
	}
	if s.bytes > s.limit {
		s.large = newSorter(s.task, b.order)
		for i := range b.positions {
			s.large.add(s.framer.frame(b.decoded.At(i)))
		}
		s.emptySmall()
	}
}

// drain passes on the values in order, until yield returns false.
func (s *groupSorter) drain(yield func(v unsafe.Pointer) bool) {
	if s.large != nil {
		graph.Until(s.task, s.large.drain, func(r *record) bool { return yield(r.key) })
		return
	}
	b := s.small
	if len(b.positions) < leastByLead {
		b.sorted(s.task)
	} else if len(s.lead) == 0 || !s.sortByLead() {
		b.sorted(s.task)
		s.guessLead()
	}
	for i := range b.positions {
		if s.task.Check(); !yield(s.at(i)) {
			return
		}
	}
}

func (s *groupSorter) at(position int) unsafe.Pointer {
	return s.small.decoded.At(int(s.small.positions[position]))
}

// guessLead follows a sort by the function.
func (s *groupSorter) guessLead() {
	if s.lead, s.guesses = nil, s.guesses+1; s.guesses > maxGuesses {
		return
	}
	var steps []step
	values := len(s.small.positions)
	for gap, i := 1+values/guessSample, 0; i+gap < values; i += gap {
		steps = append(steps, step{s.at(i), s.at(i + gap)})
	}
	columns := explain(steps, s.small.columns)
	s.lead = columns[:min(len(columns), 1)]
}

// sortByLead reports whether the positions are now in order.
func (s *groupSorter) sortByLead() bool {
	b, values := s.small, len(s.small.positions)
	s.entries = slices.Grow(s.entries[:0], 2*values)
	entries, spare := s.entries[:values], s.entries[values:2*values]
	for i := range entries {
		entries[i] = entry{digest: s.lead[0].digest(b.decoded.At(i)), offset: uint32(i)}
	}
	s.radix.sortByDigest(entries, spare)
	for i, e := range entries {
		b.positions[i] = int32(e.offset)
	}
	b.merged = append(b.merged[:0], b.positions...)
	for start, end := 0, 0; start < values; start = end {
		for end < values && entries[end].digest == entries[start].digest {
			end++
		}
		b.mergeSort(s.task, b.positions[start:end], b.merged[start:end])
		if start > 0 && b.compare(s.at(start-1), s.at(start)) > 0 {
			return false
		}
	}
	return true
}

func (s *groupSorter) emptySmall() {
	if !s.small.keys.PointerFree() {
		s.small.decoded.Clear() // or their strings would keep whole tables alive
	}
	s.small.reset()
	s.bytes = 0
}

// reset makes it ready for the next group.
func (s *groupSorter) reset() {
	s.emptySmall()
	if s.large != nil {
		s.large.close()
		s.large = nil
	}
}

// close gives back the memory and the disk.
func (s *groupSorter) close() {
	s.reset()
	s.share.Release()
}
