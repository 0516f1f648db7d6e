package sorting

import (
	"iter"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
	"github.com/wick/wick/internal/engine/operators/keyed"
)

// Groups is [keyed.StreamGroups] with each key's values in order, and ties [ByContent]. They are sorted each time
// that they are read.
func Groups(n *graph.Node, compare Compare) keyed.Groups {
	groups, value := keyed.StreamGroups(n), n.Inputs[0].Record().Field(1).Type
	descending, _ := DescendingOption.Of(n)
	values := n.Codec(value)
	o := customOrder(value, values, thenByContent(value, values, compare), descending)
	return func(t *graph.Task, partition int, yield func(unsafe.Pointer, iter.Seq[unsafe.Pointer])) {
		guard := &graph.Guard{Task: t, Node: n}
		var idle *groupSorter
		groups(t, partition, func(key unsafe.Pointer, unsorted iter.Seq[unsafe.Pointer]) {
			yield(key, func(yield func(unsafe.Pointer) bool) {
				s := idle
				if idle = nil; s == nil { // one reading may be inside another
					s = newGroupSorter(t, o)
				}
				defer s.reset()
				guard.Enter()
				unsorted(s.add)
				s.drain(func(v unsafe.Pointer) bool {
					guard.Leave()
					more := yield(v)
					guard.Enter()
					return more
				})
				guard.Leave()
				idle = s
			})
			guard.Check()
		})
	}
}

// maxDecodedGroup bounds the bytes of a group that is sorted as it is.
const maxDecodedGroup = 4 << 20

// groupSorter sorts one group after another. Most are small, and are held decoded, so that they cost only their
// comparisons. One that is large enough for a radix sort, or too large to hold, is handed to a sorter.
type groupSorter struct {
	task         *graph.Task
	small        *batch
	bytes, limit int64 // of small
	share        memory.Share
	large        *sorter
	framer       *framer
	// add takes a value whose memory is the sorter's to keep, and returns true.
	add func(v unsafe.Pointer) bool
}

func newGroupSorter(t *graph.Task, o *order) *groupSorter {
	s := &groupSorter{task: t, small: newBatch(o), share: t.Memory.NewShare(), framer: newFramer(o.keys, codec.MustOf(reflect.TypeFor[struct{}]()), 0)}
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
	const positionBytes = 8
	b := s.small
	b.positions = append(b.positions, int32(len(b.positions)))
	b.keys.Assign(b.decoded.Extend(1), v)
	if s.bytes += int64(b.keys.Size()) + positionBytes; !b.keys.PointerFree() {
		s.bytes += b.keys.HeapSize(v)
	}
	if s.bytes > s.limit || len(b.positions) == leastGuessed && b.keys.Immutable() {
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
	s.share.Force(s.bytes)
	for _, i := range s.small.sorted(s.task) {
		if s.task.Check(); !yield(s.small.decoded.At(int(i))) {
			return
		}
	}
}

func (s *groupSorter) emptySmall() {
	if !s.small.keys.PointerFree() {
		s.small.decoded.Clear() // or their strings would keep whole tables alive
	}
	s.small.reset()
	s.bytes = 0
}

// reset gives back the memory and the disk, and makes it ready for the next group.
func (s *groupSorter) reset() {
	s.emptySmall()
	s.share.Release()
	if s.large != nil {
		s.large.close()
		s.large = nil
	}
}
