package keyed

import (
	"errors"
	"iter"
	"slices"
	"unsafe"

	"github.com/wick/wick/internal/engine"
)

// group is the encoded values of one key: in memory, or else the heavy part of a spill.
type group struct {
	key     key
	long    []byte
	count   int
	values  []byte
	spilled *spill
}

// each passes on runs of whole values until yield returns false.
func (g group) each(yield func(values []byte) bool) {
	if g.spilled == nil {
		yield(g.values)
		return
	}
	for _, e := range g.spilled.parts[heavyPart].extents {
		for chunk := g.spilled.chunk(e); len(chunk) > 0; {
			var value []byte
			if _, value, chunk = cutRow(chunk); !yield(value) {
				return
			}
		}
	}
}

// heapSize estimates the group as a slice of values of that size.
func (g group) heapSize(valueSize uintptr, pointerFree bool) int64 {
	size := int64(g.count) * int64(valueSize)
	if g.spilled != nil && !pointerFree {
		size += g.spilled.parts[heavyPart].bytes
	}
	return size
}

// eachGroup yields each key of the rows once. A group is valid only during the call.
func eachGroup(t *engine.Task, level int, eachRow func(rowFunc), yield func(group)) {
	m := newMultimap(t.Memory)
	defer m.release()
	spilled := m.load(t, level, eachRow)
	if spilled == nil {
		m.each(func(g group) {
			t.Check()
			yield(g)
		})
		return
	}
	defer spilled.close()
	yield(group{key: spilled.heavy, long: spilled.heavyLong, count: spilled.parts[heavyPart].rows, spilled: spilled})
	for part := range hashedParts {
		if spilled.parts[part].rows > 0 {
			eachGroup(t, level+1, spilled.read(part).eachRow, yield)
		}
	}
}

// Group gives each key's values as a slice, which is counted against the budget but cannot spill.
func Group[K comparable, V any](x *Exchange[K], source Source[K, V]) Source[K, []V] {
	in := addInput(x, source)
	return func(t *engine.Task, partition int, yield func(K, []V)) {
		r := x.router(t)
		slice := t.Memory.NewShare()
		defer slice.Release()
		eachGroup(t, 1, in.open(r, partition).eachRow, func(g group) {
			slice.Force(g.heapSize(unsafe.Sizeof(*new(V)), in.values.PointerFree()))
			values := make([]V, 0, g.count)
			g.each(func(encoded []byte) bool {
				values = in.values.DecodeAll(values, encoded)
				return true
			})
			yield(r.unpack(g.key, g.long), values)
			slice.Release()
		})
	}
}

// StreamGroups gives each key's values as a sequence, which need not fit in memory. It can be read any
// number of times, but only during the call.
func StreamGroups[K comparable, V any](x *Exchange[K], source Source[K, V]) Source[K, iter.Seq[V]] {
	in := addInput(x, source)
	return func(t *engine.Task, partition int, yield func(K, iter.Seq[V])) {
		r := x.router(t)
		guard := &engine.Guard{Task: t, Node: x.node}
		var value V
		finished := 0 // groups
		eachGroup(t, 1, in.open(r, partition).eachRow, func(g group) {
			number := finished
			yield(r.unpack(g.key, g.long), func(yield func(V) bool) {
				if number != finished {
					t.Fail(engine.Final(x.node.Wrap(errors.New("a key's values were read after its call had returned; " +
						"collect them during the call, or use GroupByKey"))))
				}
				g.each(func(encoded []byte) bool {
					for len(encoded) > 0 {
						t.Check()
						guard.Enter()
						encoded = in.values.Decode(encoded, &value)
						guard.Leave()
						if !yield(value) {
							return false
						}
					}
					return true
				})
			})
			finished++
			guard.Check()
			t.Check()
		})
	}
}

// The tags that tell a cogroup's values apart.
const (
	leftTag = iota
	rightTag
)

// CoGroup gives each key that either side has, with its values on each. A side that lacks it gives nil.
func CoGroup[K comparable, L, R any](x *Exchange[K], left Source[K, L], right Source[K, R]) func(*engine.Task, int, func(K, []L, []R)) {
	l, r := addInput(x, left, leftTag), addInput(x, right, rightTag)
	return func(t *engine.Task, partition int, yield func(K, []L, []R)) {
		keys := x.router(t)
		both := func(yield rowFunc) {
			l.open(keys, partition).eachRow(yield)
			r.open(keys, partition).eachRow(yield)
		}
		slice := t.Memory.NewShare()
		defer slice.Release()
		valueSize := max(unsafe.Sizeof(*new(L)), unsafe.Sizeof(*new(R)))
		eachGroup(t, 1, both, func(g group) {
			slice.Force(g.heapSize(valueSize, l.values.PointerFree() && r.values.PointerFree()))
			var lefts []L
			var rights []R
			g.each(func(encoded []byte) bool {
				for len(encoded) > 0 {
					if encoded[0] == leftTag {
						lefts = append(lefts, *new(L))
						encoded = l.values.Decode(encoded[1:], &lefts[len(lefts)-1])
						continue
					}
					if rights == nil { // all the left's values came first
						rights = slices.Grow(rights, g.count-len(lefts))
					}
					rights = append(rights, *new(R))
					encoded = r.values.Decode(encoded[1:], &rights[len(rights)-1])
				}
				return true
			})
			yield(keys.unpack(g.key, g.long), lefts, rights)
			slice.Release()
		})
	}
}
