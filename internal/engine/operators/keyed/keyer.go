package keyed

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/shuffle"
)

// keyShape picks the way to pack a key. Integers, strings and short structs of those, which most keys are, skip the codec.
type keyShape uint8

const (
	anyShape keyShape = iota
	int64Shape
	int32Shape
	stringShape
	structShape
	longShape // its memory is its canonical bytes, and too long to pack
)

// textBlock is the size of the blocks from which the strings of decoded keys are cut.
const textBlock = 4 << 10

// keyer converts between keys and their packed form, on one goroutine.
type keyer struct {
	codec  *codec.Type
	shape  keyShape
	fields []codec.Field // of a structShape
	packed []byte        // the bytes of the last key packed
	text   []byte        // those of decoded keys; if they hold strings, it is never written twice
}

// keysOf returns the codec for n's keys. If that type cannot be a key, it refuses n and returns nil.
func keysOf(n *graph.Node, t reflect.Type) *codec.Type {
	c, err := codec.OfKeys(t)
	if err != nil {
		n.Refuse(err)
	}
	return c
}

func newKeyer(c *codec.Type) keyer {
	r := keyer{codec: c, fields: c.Fields(maxShortKey), packed: make([]byte, 0, 64)}
	switch {
	case c.Verbatim() && c.Size() == 8:
		r.shape = int64Shape
	case c.Verbatim() && c.Size() == 4:
		r.shape = int32Shape
	case c.IsString():
		r.shape = stringShape
	case c.Verbatim() && c.Size() > maxShortKey:
		r.shape = longShape
	case r.fields != nil:
		r.shape = structShape
	}
	return r
}

// pack returns *k's packed form. long is valid until the next call, and while *k is.
func (r *keyer) pack(k unsafe.Pointer) (packed key, long []byte) {
	switch r.shape {
	case int64Shape, int32Shape:
		return r.packInteger(k), nil
	case stringShape:
		text := bytesOf(*(*string)(k))
		if len(text) < maxShortKey {
			return packText(text), nil
		}
		r.packed = appendCounted(r.packed[:0], text)
		return pack(r.packed), r.packed
	case structShape:
		if packed, short := packFields(r.fields, k); short {
			return packed, nil
		}
	case longShape:
		long = unsafe.Slice((*byte)(k), r.codec.Size())
		return pack(long), long
	}
	r.packed = r.codec.Append(r.packed[:0], k)
	return pack(r.packed), r.packed
}

// packInteger is pack for the two shapes of integer, and is short enough to be inlined.
func (r *keyer) packInteger(k unsafe.Pointer) key {
	if r.shape == int32Shape {
		return key{uint64(le.Uint32((*[4]byte)(k)[:])), 4 << lengthShift}
	}
	return key{le.Uint64((*[8]byte)(k)[:]), 8 << lengthShift}
}

// unpack sets *to to a key that shares no memory with the other arguments.
func (r *keyer) unpack(to unsafe.Pointer, k key, long []byte) {
	if r.shape == int64Shape {
		le.PutUint64((*[8]byte)(to)[:], k.lo)
		return
	}
	if !r.codec.Borrows() {
		r.text = r.text[:0]
	} else if need := max(len(long), 16); cap(r.text)-len(r.text) < need {
		r.text = make([]byte, 0, max(need, textBlock))
	}
	start := len(r.text)
	r.text = k.appendBytes(r.text, long)
	r.codec.Decode(r.text[start:], to)
}

// boxed returns *v for a message.
func boxed(t reflect.Type, v unsafe.Pointer) any { return reflect.NewAt(t, v).Elem().Interface() }

// show returns a key's canonical bytes as text for people.
func (r *keyer) show(keyBytes []byte) string {
	k := r.codec.New()
	if r.unpack(k, pack(keyBytes), keyBytes); r.shape == stringShape {
		return fmt.Sprintf("%q", boxed(r.codec.Reflect(), k))
	}
	return fmt.Sprintf("%+v", boxed(r.codec.Reflect(), k))
}

// router is a keyer that knows which partition each key belongs in.
type router struct {
	keyer
	task       *graph.Task
	node       *graph.Node
	partitions int
	custom     *customPartitioner // nil for hashing
	canonical  unsafe.Pointer     // a key, for custom
	row        []byte
	measured   *measuring // nil unless it writes a shuffle that is measured
}

func (r *router) route(k key, long []byte) int {
	if r.custom == nil {
		return k.bucket(partitionSeed, r.partitions)
	}
	// The function sees the canonical key, so it cannot part two values that are one key.
	r.unpack(r.canonical, k, long)
	partition, err := r.custom.place(r.canonical)
	if err != nil {
		r.task.Fail(graph.Final(err))
	}
	return partition
}

// packIn is pack for a key that was not shuffled because it is said to be in that partition already.
// A false promise would split a key's records and give a wrong answer, so every key is checked.
func (r *router) packIn(partition int, k unsafe.Pointer) (packed key, long []byte) {
	packed, long = r.pack(k)
	if belongs := r.route(packed, long); belongs != partition {
		r.task.Fail(graph.Final(r.node.Wrap(fmt.Errorf("the key %v is in partition %d of its input but belongs in %d; "+
			"remove KeepsKeys from an operator that changes keys, and let a Partitioner depend on the key alone",
			boxed(r.codec.Reflect(), k), partition, belongs))))
	}
	return packed, long
}

// output makes this package import the writer's, without which Go would not inline its methods here.
func (r *router) output() *shuffle.Writer { return r.task.Output }

// write sends a row to the task's shuffle.
func (r *router) write(k key, long, value []byte) { r.writeTo(r.route(k, long), k, long, value) }

func (r *router) writeTo(reducer int, k key, long, value []byte) {
	out := r.output()
	if room := out.Room(reducer); cap(room) >= len(long)+len(value)+rowFraming {
		out.Took(reducer, len(appendRow(room, k, long, value)))
		return
	}
	r.row = appendRow(r.row[:0], k, long, value)
	r.task.Must(out.Write(reducer, r.row))
}
