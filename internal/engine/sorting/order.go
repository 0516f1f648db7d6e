// Package sorting orders more records than fit in memory, and cuts an order into even ranges.
//
// A record is a key and a value, held as a frame of bytes so that the collector has nothing to scan and
// memory is easy to count. An [Order] has two ways to sort the frames that are in memory. Numbers and
// strings in their natural order are radix sorted by 8-byte digests of their keys. Under any other order,
// each block of frames is decoded once and sorted while it is in the processor's cache, and the blocks are
// merged. What does not fit the task's budget goes to disk in sorted runs, which are merged in the same way.
package sorting

import (
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
)

// Order is a way to sort keys of type K. It holds no state, but its function may be a user's closure.
type Order[K any] struct {
	keys    *codec.Codec[K]
	compare func(a, b K) int
	// digest is nil for a custom order. Otherwise keys with unequal digests are in the order of their
	// digests, and numbers with equal digests are equal.
	digest func(K) uint64
	isText bool
	flip   uint64 // all ones in a descending order, where digests are inverted
}

// Custom orders keys by a function, as slices.SortFunc does.
func Custom[K any](keys *codec.Codec[K], compare func(a, b K) int, descending bool) *Order[K] {
	if descending {
		return &Order[K]{keys: keys, compare: func(a, b K) int { return compare(b, a) }, flip: math.MaxUint64}
	}
	return &Order[K]{keys: keys, compare: compare}
}

// Natural orders keys as [cmp.Compare] does.
func Natural[K cmp.Ordered](keys *codec.Codec[K], descending bool) *Order[K] {
	o := Custom(keys, cmp.Compare[K], descending)
	flip := o.flip
	switch t := reflect.TypeFor[K](); {
	case t.Kind() == reflect.String:
		o.isText = true
		o.digest = func(k K) uint64 { return textDigest(as[string](k)) ^ flip }
	case t.Kind() == reflect.Float64:
		o.digest = func(k K) uint64 { return floatDigest(as[float64](k)) ^ flip }
	case t.Kind() == reflect.Float32:
		o.digest = func(k K) uint64 { return floatDigest(float64(as[float32](k))) ^ flip }
	default:
		if reflect.Zero(t).CanInt() {
			flip ^= 1 << (t.Bits() - 1) // puts the negative numbers first
		}
		o.digest = integerDigest[K](t.Bits(), flip)
	}
	return o
}

// as views k as its underlying type, which no conversion can do for all of cmp.Ordered.
func as[U, K any](k K) U { return *(*U)(unsafe.Pointer(&k)) }

func integerDigest[K any](bits int, flip uint64) func(K) uint64 {
	switch bits {
	case 8:
		return func(k K) uint64 { return uint64(as[uint8](k)) ^ flip }
	case 16:
		return func(k K) uint64 { return uint64(as[uint16](k)) ^ flip }
	case 32:
		return func(k K) uint64 { return uint64(as[uint32](k)) ^ flip }
	}
	return func(k K) uint64 { return as[uint64](k) ^ flip }
}

// floatDigest puts every NaN first, and makes the two zeros one.
func floatDigest(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f == 0:
		return 1 << 63
	}
	bits := math.Float64bits(f)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

// digestBytes is how much of a string its digest holds.
const digestBytes = 7

// textDigest holds the first bytes of s, padded with zeros, and then a byte with its length, or with
// digestBytes+1 if there is more. The length tells "a" from "a\x00".
func textDigest(s string) uint64 {
	if len(s) > digestBytes {
		return binary.BigEndian.Uint64([]byte(s[:8]))&^0xff | (digestBytes + 1)
	}
	digest := uint64(len(s))
	for i := range len(s) {
		digest |= uint64(s[i]) << (56 - 8*i)
	}
	return digest
}

// partial reports whether strings that share this digest may still differ.
func (o *Order[K]) partial(digest uint64) bool { return uint8(digest^o.flip) > digestBytes }
