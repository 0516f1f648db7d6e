package parquet

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/parquet-go/bitpack"
)

// pagePadding is the capacity that a page has after its end, since bitpack reads a little beyond what it needs.
const pagePadding = 64

var errFewValues = errors.New("a page holds fewer values than its header says")

// runs decodes, a few at a time, small integers in Parquet's hybrid encoding: levels, indexes into a dictionary, and
// booleans. Each run is one value repeated, or groups of eight that are packed.
type runs struct {
	data  []byte
	width uint

	// repeats or packed is what is left of the run in hand.
	repeats, packed int
	value           int32
	// group has the values from next to end of a group that was unpacked for the sake of its first few.
	group     [8]int32
	next, end int
}

// start takes the runs of a page that has so many values.
func (r *runs) start(data []byte, width, values int) error {
	if width > 32 {
		return fmt.Errorf("a page has indexes of %d bits", width)
	}
	if *r = (runs{data: data, width: uint(width)}); width == 0 {
		r.repeats = values
	}
	return checkRuns(data, width, values)
}

// passes reports whether the next n values are all v by one run, and if so passes over them.
func (r *runs) passes(n int, v int32) bool {
	if r.next < r.end || r.repeats == 0 && r.packed == 0 && !r.nextRun() || r.repeats < n || r.value != v {
		return false
	}
	r.repeats -= n
	return true
}

func (r *runs) read(dst []int32) error {
	for len(dst) > 0 {
		var n int
		switch {
		case r.next < r.end:
			n = copy(dst, r.group[r.next:r.end])
			r.next += n
		case r.repeats > 0:
			n = min(r.repeats, len(dst))
			fillWith(dst[:n], r.value)
			r.repeats -= n
		case min(r.packed, len(dst)) >= 8:
			n = min(r.packed, len(dst)) &^ 7
			r.unpack(dst[:n])
		case r.packed > 0:
			r.next, r.end = 0, min(r.packed, 8)
			r.unpack(r.group[:])
		case !r.nextRun():
			return errFewValues
		}
		dst = dst[n:]
	}
	return nil
}

func (r *runs) unpack(groups []int32) {
	bitpack.Unpack(groups, r.data, r.width)
	_, r.data = cut(r.data, uint64(len(groups)/8)*uint64(r.width))
	r.packed = max(r.packed-len(groups), 0)
}

func (r *runs) nextRun() bool {
	var header uint64
	if header, r.data = cutUvarint(r.data); len(r.data) == 0 || r.width == 0 {
		return false
	}
	count, size := min(header>>1, math.MaxInt32), int(r.width+7)/8
	switch {
	case header&1 != 0 || count == 0:
		r.packed = int(min(8*count, 8*uint64(len(r.data))/uint64(r.width)))
	case size > len(r.data):
		return false
	default:
		r.repeats, r.value = int(count), 0
		for i, b := range r.data[:size] {
			r.value |= int32(b) << (8 * i)
		}
		r.data = r.data[size:]
	}
	return true
}

func fillWith(dst []int32, v int32) {
	const byHand = 32
	for i := range dst[:min(len(dst), byHand)] {
		dst[i] = v
	}
	for n := byHand; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}

// allBelow reports whether each value is from 0 up to, but not including, limit.
func allBelow(values []int32, limit int) bool {
	// Either a value or its sum with the bias has its sign set, if it is out of range. Only such a value carries into
	// its neighbour, so two are looked at in each word.
	const eachHalf = 1<<32 | 1
	bias := uint64(1<<31 - min(limit, 1<<31))
	var signs uint64
	for biases := bias * eachHalf; len(values) >= 8; values = values[8:] {
		w := (*[4]uint64)(unsafe.Pointer(&values[0]))
		signs |= w[0] | w[1] | w[2] | w[3] | (w[0] + biases) | (w[1] + biases) | (w[2] + biases) | (w[3] + biases)
	}
	for _, v := range values {
		signs |= uint64(uint32(v) | (uint32(v) + uint32(bias)))
	}
	return signs&(eachHalf<<31) == 0
}

// oneIf lets a loop count without a branch, which data with no pattern would make slow.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
