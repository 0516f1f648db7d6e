package keyed

import (
	"fmt"
	"unsafe"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/codec"
)

// keyShape picks the way to pack a key. Integers and strings, which most keys are, skip the codec.
type keyShape uint8

const (
	anyShape keyShape = iota
	int64Shape
	int32Shape
	stringShape
)

// textBlock is the size of the blocks from which the strings of decoded keys are cut.
const textBlock = 4 << 10

// keyer converts between keys of type K and their packed form, on one goroutine.
type keyer[K comparable] struct {
	codec   *codec.Key[K]
	shape   keyShape
	scratch K      // the codec's argument escapes, so a local one would be allocated for each key
	packed  []byte // the bytes of the last key packed
	text    []byte // those of decoded keys; if they hold strings, it is never written twice
}

func newKeyer[K comparable](c *codec.Key[K]) keyer[K] {
	r := keyer[K]{codec: c, packed: make([]byte, 0, 64)}
	switch size := unsafe.Sizeof(r.scratch); {
	case c.Verbatim() && size == 8:
		r.shape = int64Shape
	case c.Verbatim() && size == 4:
		r.shape = int32Shape
	case c.IsString():
		r.shape = stringShape
	}
	return r
}

// pack returns k's packed form. long is valid until the next call.
func (r *keyer[K]) pack(k K) (packed key, long []byte) {
	switch r.shape {
	case int64Shape:
		return key{le.Uint64((*[8]byte)(unsafe.Pointer(&k))[:]), 8 << lengthShift}, nil
	case int32Shape:
		return key{uint64(le.Uint32((*[4]byte)(unsafe.Pointer(&k))[:])), 4 << lengthShift}, nil
	case stringShape:
		s := *(*string)(unsafe.Pointer(&k))
		text := unsafe.Slice(unsafe.StringData(s), len(s))
		if len(text) < maxShortKey {
			return packText(text), nil
		}
		r.packed = appendCounted(r.packed[:0], text)
		return pack(r.packed), r.packed
	}
	r.scratch = k
	r.packed = r.codec.Append(r.packed[:0], &r.scratch)
	return pack(r.packed), r.packed
}

// unpack returns a key that shares no memory with its arguments.
func (r *keyer[K]) unpack(k key, long []byte) K {
	if r.shape == int64Shape {
		le.PutUint64((*[8]byte)(unsafe.Pointer(&r.scratch))[:], k.lo)
		return r.scratch
	}
	if !r.codec.Borrows() {
		r.text = r.text[:0]
	} else if need := max(len(long), 16); cap(r.text)-len(r.text) < need {
		r.text = make([]byte, 0, max(need, textBlock))
	}
	start := len(r.text)
	r.text = k.appendBytes(r.text, long)
	r.codec.Decode(r.text[start:], &r.scratch)
	return r.scratch
}

// show returns a key's canonical bytes as text for people.
func (r *keyer[K]) show(keyBytes []byte) string {
	if r.shape == stringShape {
		return fmt.Sprintf("%q", any(r.unpack(pack(keyBytes), keyBytes)))
	}
	return fmt.Sprintf("%+v", r.unpack(pack(keyBytes), keyBytes))
}

// router is a keyer that knows which partition each key belongs in.
type router[K comparable] struct {
	keyer[K]
	task       *engine.Task
	node       *engine.Node
	partitions int
	custom     *customPartitioner[K] // nil for hashing
}

func (r *router[K]) route(k key, long []byte) int {
	if r.custom == nil {
		return k.bucket(partitionSeed, r.partitions)
	}
	// The function sees the canonical key, so it cannot part two values that are one key.
	partition, err := r.custom.place(r.unpack(k, long))
	if err != nil {
		r.task.Fail(engine.Final(err))
	}
	return partition
}

// packIn is pack for a key that was not shuffled because it is said to be in that partition already.
// A false promise would split a key's records and give a wrong answer, so every key is checked.
func (r *router[K]) packIn(partition int, k K) (packed key, long []byte) {
	packed, long = r.pack(k)
	if belongs := r.route(packed, long); belongs != partition {
		r.task.Fail(engine.Final(r.node.Wrap(fmt.Errorf("the key %v is in partition %d of its input but belongs in %d; "+
			"remove KeepsKeys from an operator that changes keys, and let a Partitioner depend on the key alone", k, partition, belongs))))
	}
	return packed, long
}

// writer returns a function that sends rows to the task's shuffle.
//
//go:noinline
func (r *router[K]) writer() rowFunc {
	var row []byte
	return func(k key, long, value []byte) {
		out, reducer := r.task.Output, r.route(k, long)
		if room := out.Room(reducer); cap(room) >= len(long)+len(value)+rowFraming {
			out.Took(reducer, len(appendRow(room, k, long, value)))
			return
		}
		row = appendRow(row[:0], k, long, value)
		r.task.Must(out.Write(reducer, row))
	}
}
