package keyed

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// source is an input seen as keys and values. A record starts with its key, so the two have one address.
type source struct {
	each        graph.Flow
	key, value  reflect.Type
	pairs       bool // the key is not the whole record
	valueOffset uintptr
	constant    unsafe.Pointer // the value of every record, unless it is nil
}

// pairsOf is a node whose records are structs of a key and a value.
func pairsOf(in *graph.Node) source {
	value := in.Record().Field(1)
	return source{each: in.Each, key: in.Record().Field(0).Type, value: value.Type, pairs: true, valueOffset: value.Offset}
}

// wholeKeys is a node whose records are themselves keys, each with that value.
func wholeKeys(in *graph.Node, constant any) source {
	return source{each: in.Each, key: in.Record()}.withValue(constant)
}

// withValue gives each key that value in place of its own.
func (s source) withValue(constant any) source {
	variable := reflect.New(reflect.TypeOf(constant))
	variable.Elem().Set(reflect.ValueOf(constant))
	s.value, s.constant = variable.Type().Elem(), variable.UnsafePointer()
	return s
}

func (s *source) valueOf(record unsafe.Pointer) unsafe.Pointer {
	if s.constant != nil {
		return s.constant
	}
	return unsafe.Add(record, s.valueOffset)
}

// pairOf returns a type that is laid out as any struct of those two fields is.
func pairOf(first, second reflect.Type) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "First", Type: first}, {Name: "Second", Type: second}})
}

// input is a source whose pairs are moved one by one, uncombined.
type input struct {
	source
	exchange *exchange
	index    int
	values   *codec.Type
	tag      []byte // goes before each value
}

func (x *exchange) addInput(from source, tag ...byte) (in *input) {
	return x.newInput(from, tag, func(r *router, partition int) { in.write(r, partition) })
}

func (x *exchange) newInput(from source, tag []byte, write func(r *router, partition int)) *input {
	return &input{source: from, exchange: x, values: x.node.Codec(from.value), tag: tag, index: x.addWriter(write)}
}

// write is the map side.
func (in *input) write(r *router, partition int) {
	values := newEncoder(in.values, in.tag)
	in.each(r.task, partition, func(record unsafe.Pointer) {
		packed, long := r.pack(record)
		r.write(packed, long, values.encode(in.valueOf(record)))
	})
}

func (in *input) open(r *router, partition int) stream {
	s := stream{values: in.values, tag: in.tag, rows: in.exchange.shuffled(r.task, in.index, partition, r.show)}
	if s.rows == nil {
		s.fresh = in.exchange.node.Inputs[in.index].Fresh
		s.pairs = func(yield pairFunc) {
			in.each(r.task, partition, func(record unsafe.Pointer) {
				packed, long := r.packIn(partition, record)
				yield(record, packed, long, in.valueOf(record))
			})
		}
	}
	return s
}

// pairFunc receives a key, both as it is and packed, and a value. All are valid only during the call.
type pairFunc func(k unsafe.Pointer, packed key, long []byte, value unsafe.Pointer)

// stream is one partition of an input: rows, or else pairs that this task computes.
type stream struct {
	rows   chunks
	pairs  func(yield pairFunc)
	fresh  bool // what the pairs point to is the receiver's to keep
	values *codec.Type
	tag    []byte
}

func (s stream) eachRow(yield rowFunc) {
	if s.rows != nil {
		s.rows.eachRow(yield)
		return
	}
	values := newEncoder(s.values, s.tag)
	s.pairs(func(_ unsafe.Pointer, packed key, long []byte, v unsafe.Pointer) {
		yield(packed, long, values.encode(v))
	})
}

// encoder encodes one value at a time after a tag, with no allocation.
type encoder struct {
	codec   *codec.Type
	buf     []byte
	tagSize int
}

func newEncoder(c *codec.Type, tag []byte) *encoder {
	return &encoder{codec: c, buf: append([]byte(nil), tag...), tagSize: len(tag)}
}

// encode returns bytes that are valid until the next call, and while *v is.
func (e *encoder) encode(v unsafe.Pointer) []byte {
	if e.tagSize == 0 && e.codec.Verbatim() {
		return unsafe.Slice((*byte)(v), e.codec.Size())
	}
	e.buf = e.codec.Append(e.buf[:e.tagSize], v)
	return e.buf
}
