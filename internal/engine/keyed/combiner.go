package keyed

import (
	"bytes"
	"unsafe"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/memory"
)

// accumulators is a table of live values of type A, one for each key.
type accumulators[A any] struct {
	*table[A]
	codec *codec.Codec[A]
	share memory.Share
	// reference is where an accumulator's first pointer is, if it refers to anything.
	reference uintptr
	refers    bool

	// What the accumulators point to is too costly to measure after each change. It is measured whenever
	// the values taken in amount to a quarter of the table, and extrapolated from them in between.
	measured int64   // at the last measurement, plus the accumulators created since
	takenIn  int64   // bytes of values since then
	growth   float64 // for each byte taken in
}

func newAccumulators[A any](t *engine.Task, c *codec.Codec[A]) *accumulators[A] {
	a := &accumulators[A]{table: newTable[A](), codec: c, share: t.Memory.NewShare(), growth: 1}
	a.reference, a.refers = c.FirstReference()
	return a
}

// fit counts the table against the budget, and reports whether it may stay. One key always may, since
// to spill it would divide nothing.
func (a *accumulators[A]) fit() bool {
	size := a.bytes()
	if !a.codec.PointerFree() {
		if a.takenIn > (size+a.measured)/4 {
			a.measure()
		}
		size += a.measured + int64(a.growth*float64(a.takenIn))
	}
	if a.len <= 1 {
		a.share.Force(size)
		return true
	}
	return a.len < maxEntries && a.share.Resize(size)
}

func (a *accumulators[A]) measure() {
	var heap int64
	for id := range a.len {
		heap += a.codec.HeapSize(a.at(id))
	}
	a.growth = max(float64(heap-a.measured)/float64(a.takenIn), 0)
	a.measured, a.takenIn = heap, 0
}

// lookAhead prefetches for a pass over the accumulators that has reached id.
func (a *accumulators[A]) lookAhead(id int) {
	if a.refers && id%stride == 0 {
		var ahead [stride]*key
		entries := ahead[:0]
		for next := id + stride; next < min(id+2*stride, a.len); next++ {
			entries = append(entries, a.keyAt(uint32(next)))
		}
		a.prefetchReferents(entries, a.reference)
	}
}

// drain empties the table into write.
func (a *accumulators[A]) drain(t *engine.Task, write rowFunc) {
	var value []byte
	for id := range a.len {
		t.Check()
		a.lookAhead(id)
		k, long := a.keyOf(id)
		value = a.codec.Append(value[:0], a.at(id))
		write(k, long, value)
	}
	a.release()
}

func (a *accumulators[A]) release() {
	a.reset()
	a.share.Release()
	a.measured, a.takenIn = 0, 0
}

// combiner folds values of type V into accumulators, a batch at a time.
type combiner[V, A any] struct {
	into    *accumulators[A]
	create  func(V) A
	add     func(A, V) A
	codec   *codec.Codec[V]
	flat    bool // a V holds no pointer
	batch   batch
	values  []V
	scratch []byte
	// flushed is called after each batch, with the number of its values, and deals with a table that has
	// outgrown its share.
	flushed func(values int)
}

func newCombiner[V, A any](into *accumulators[A], c *codec.Codec[V], create func(V) A, add func(A, V) A, flushed func(int)) *combiner[V, A] {
	return &combiner[V, A]{into: into, create: create, add: add, codec: c, flat: c.PointerFree(), values: batchOf[V](), flushed: flushed}
}

// put takes a value that is still its sender's. The user's function may keep it or change it, so it gets
// a copy.
func (c *combiner[V, A]) put(k key, long []byte, v V) {
	i := c.batch.add(k, long)
	c.values[i] = v
	if !c.flat {
		c.codec.Detach(&c.values[i], &c.scratch)
		c.batch.weight += len(c.scratch)
	}
	if i+1 == len(c.values) || c.batch.full() {
		c.flush()
	} else if c.batch.due() {
		c.into.advance(&c.batch)
	}
}

func (c *combiner[V, A]) putRow(k key, long, value []byte) {
	i := c.batch.add(k, long)
	if c.codec.Borrows() {
		value = bytes.Clone(value) // or a string that is kept would hold on to its whole chunk, uncounted
	}
	c.codec.Decode(value, &c.values[i])
	c.batch.weight += len(value)
	if i+1 == len(c.values) || c.batch.full() {
		c.flush()
	} else if c.batch.due() {
		c.into.advance(&c.batch)
	}
}

func (c *combiner[V, A]) flush() {
	a, t, b := c.into, c.into.table, &c.batch
	values := c.values[:b.len]
	before := t.len
	t.probe(b, true)
	next := uint32(before)
	for i := range values {
		if a.refers && i%stride == 0 {
			t.prefetchReferents(b.entries[i:min(i+2*stride, b.len)], a.reference)
		}
		if total := t.beside(b.entries[i]); b.ids[i] != next {
			*total = c.add(*total, values[i])
		} else {
			*total = c.create(values[i])
			next++
		}
	}
	if !a.codec.PointerFree() {
		for id := before; id < t.len; id++ {
			a.measured += a.codec.HeapSize(t.at(id))
		}
		if added := b.len - (t.len - before); added > 0 {
			a.takenIn += int64(added) * int64(b.weight/b.len+int(unsafe.Sizeof(values[0]))+8)
		}
	}
	clear(values)
	b.reset()
	c.flushed(len(values))
}
