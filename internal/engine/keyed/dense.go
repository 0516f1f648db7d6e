package keyed

import (
	"math/bits"
	"unsafe"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/memory"
	"github.com/wick/wick/internal/engine/prefetch"
)

const (
	maxDenseBytes = 64 << 20
	denseBatch    = 4 * stride
	// The array may have densePlaces for each value seen, so that clearing it costs little beside them.
	densePlaces = 8
	minDense    = 1 << 10
	// Past maxDenseValue bytes a probe costs little beside the copy, and the shortest array is large.
	maxDenseValue = batchBytes / denseBatch
)

// dense holds the accumulators for keys that are small integers, as ids and codes often are, in
// an array. That takes one access and no hash, where a table's probe takes two.
//
// Other keys go to the table, as does any key until the array has grown to reach it. So a key may be in both.
// The map side then writes it twice, and the reduce side moves it to the array at the end.
type dense[V, A any] struct {
	Aggregator[V, A]
	totals  []A
	present []uint64 // a bit for each
	seen    uint64
	limit   uint64 // on its length; 0 if the keys or accumulators are of no use to it
	hi      uint64 // of every packed key
	share   memory.Share

	// A ring of the values that wait for their accumulators to be fetched.
	places        [denseBatch]uint32
	values        []V
	done, waiting uint64
}

// newDense takes flat to say that neither values nor accumulators hold pointers, so none needs a copy.
func newDense[V, A any](f Aggregator[V, A], budget *memory.Budget, shape keyShape, flat bool) *dense[V, A] {
	d := &dense[V, A]{Aggregator: f, share: budget.NewShare(), hi: 8 << lengthShift}
	if shape == int32Shape {
		d.hi = 4 << lengthShift
	}
	small := max(unsafe.Sizeof(*new(V)), unsafe.Sizeof(*new(A))) <= maxDenseValue
	if flat && small && (shape == int64Shape || shape == int32Shape) {
		d.values = make([]V, denseBatch)
		d.limit = uint64(min(maxDenseBytes, budget.Limit()/8)) / uint64(max(unsafe.Sizeof(*new(A)), 1))
	}
	return d
}

// put reports whether it took the value. If not, the table must.
func (d *dense[V, A]) put(i uint64, v V) bool {
	d.seen++
	if i >= uint64(len(d.totals)) && (i >= d.limit || !d.reach(i)) {
		return false
	}
	n := d.waiting % denseBatch
	d.places[n], d.values[n] = uint32(i), v
	if d.waiting++; d.waiting%stride == 0 {
		d.advance()
	}
	return true
}

// advance prefetches for the latest values, and takes in the oldest if the ring is full.
func (d *dense[V, A]) advance() {
	var wanted [stride]uintptr
	for n, i := range d.places[(d.waiting-stride)%denseBatch:][:stride] {
		wanted[n] = prefetch.Address(&d.totals[i])
	}
	prefetch.All(wanted[:])
	if d.waiting-d.done > denseBatch-stride {
		d.takeIn(d.done + stride)
	}
}

func (d *dense[V, A]) takeIn(until uint64) {
	for n := d.done; n < until; n++ {
		i, v := d.places[n%denseBatch], d.values[n%denseBatch]
		if word, bit := &d.present[i/64], uint64(1)<<(i%64); *word&bit != 0 {
			d.totals[i] = d.Add(d.totals[i], v)
		} else {
			d.totals[i] = d.Create(v)
			*word |= bit
		}
	}
	d.done = until
}

func (d *dense[V, A]) reach(i uint64) bool {
	length := min(max(uint64(1)<<bits.Len64(i), minDense), d.limit)
	if length > max(d.seen*densePlaces, minDense) {
		return false
	}
	d.share.Force(int64(length) * int64(unsafe.Sizeof(*new(A)))) // within the floor of any share
	totals, present := make([]A, length), make([]uint64, (length+63)/64)
	copy(totals, d.totals)
	copy(present, d.present)
	d.totals, d.present = totals, present
	return true
}

// covers reports whether the array has a place for a key.
func (d *dense[V, A]) covers(k key) bool { return k.lo < uint64(len(d.totals)) }

// each passes on the accumulators in the order of their keys.
func (d *dense[V, A]) each(t *engine.Task, yield func(key, *A)) {
	d.takeIn(d.waiting)
	for w, word := range d.present {
		for ; word != 0; word &= word - 1 {
			t.Check()
			i := w*64 + bits.TrailingZeros64(word)
			yield(key{uint64(i), d.hi}, &d.totals[i])
		}
	}
}

func (d *dense[V, A]) drain(t *engine.Task, c *codec.Codec[A], write rowFunc) {
	var value []byte
	d.each(t, func(k key, total *A) {
		value = c.Append(value[:0], total)
		write(k, nil, value)
	})
	d.release()
}

func (d *dense[V, A]) release() {
	d.totals, d.present = nil, nil
	d.share.Release()
}
