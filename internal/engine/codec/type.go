package codec

import (
	"bytes"
	"reflect"
	"unsafe"
)

// Type encodes, decodes and copies values of one Go type, which it is given by address.
//
// It has no type parameter because Go would compile its methods, and all code that holds one, again for
// each type in every user's program. An address must be that of a variable of the type.
type Type struct {
	program
	typ      reflect.Type
	word     bool   // a value is eight bytes, and no pointer
	pointers []bool // which words are, if any is
}

// Of returns the codec for records of type t. The error names the field that cannot travel.
func Of(t reflect.Type) (*Type, error) { return compile(t, forRecords) }

// OfArguments is [Of] for a pipeline's arguments, which may hold a [Handle].
func OfArguments(t reflect.Type) (*Type, error) { return compile(t, forArguments) }

// OfKeys gives keys their canonical bytes: two keys are the same exactly when their bytes are. 0.0 and -0.0
// are one key, and so are all NaNs. A time is its instant, and decodes in UTC. No key's bytes begin with
// another's. It refuses a type that compares by identity.
func OfKeys(t reflect.Type) (*Type, error) { return compile(t, forKeys) }

func newType(t reflect.Type, p *program) *Type {
	c := &Type{program: *p, typ: t, word: p.pointerFree && p.size == 8}
	if !p.pointerFree {
		c.pointers = make([]bool, p.size/wordSize)
		markPointers(c.pointers, t)
	}
	return c
}

// Reflect returns the Go type.
func (c *Type) Reflect() reflect.Type { return c.typ }

// Size returns the size of a value in memory.
func (c *Type) Size() uintptr { return c.size }

// New returns the address of a new zero value.
func (c *Type) New() unsafe.Pointer { return reflect.New(c.typ).UnsafePointer() }

// Append appends at least one byte: the encoding of *v, which it does not change.
func (c *Type) Append(buf []byte, v unsafe.Pointer) []byte { return c.encode(buf, v, descent{}) }

// Bytes returns the encoding of *v. That is its own memory, as for a number, or else *scratch, a buffer that the
// caller keeps between calls.
func (c *Type) Bytes(v unsafe.Pointer, scratch *[]byte) []byte {
	if c.verbatim {
		return memory(v, int(c.size))
	}
	*scratch = c.Append((*scratch)[:0], v)
	return *scratch
}

// Canonical returns bytes that are the same for equal values, whatever the order of their maps. They are
// not for decoding.
func (c *Type) Canonical(v unsafe.Pointer) []byte { return c.AppendCanonical(nil, v) }

// AppendCanonical appends [Type.Canonical].
func (c *Type) AppendCanonical(buf []byte, v unsafe.Pointer) []byte {
	return c.encode(buf, v, descent{canonical: true})
}

// Digest is the [Hash] of [Type.Canonical], made in a buffer that the caller keeps between calls.
func (c *Type) Digest(v unsafe.Pointer, scratch *[]byte) uint64 {
	*scratch = c.AppendCanonical((*scratch)[:0], v)
	return Hash(*scratch)
}

// Decode overwrites *v with the first value in buf, reusing none of its old memory. Strings may point
// into buf, which must then never change.
func (c *Type) Decode(buf []byte, v unsafe.Pointer) (rest []byte) {
	if !c.verbatim || len(buf) < int(c.size) {
		return c.decode(buf, v, 0)
	}
	switch c.size { // one or two numbers, which cost less to move than to call for
	case 8:
		*(*[8]byte)(v) = [8]byte(buf)
	case 16:
		*(*[16]byte)(v) = [16]byte(buf)
	default:
		copy(memory(v, int(c.size)), buf)
	}
	return buf[c.size:]
}

// DecodeAll appends every value in buf to values, as [Type.Decode] would give them.
func (c *Type) DecodeAll(values Slice, buf []byte) {
	if size := int(c.size); c.verbatim && len(buf) >= size {
		count := len(buf) / size
		buf = buf[copy(memory(values.Extend(count), count*size), buf):]
	}
	for len(buf) > 0 {
		buf = c.Decode(buf, values.Extend(1))
	}
}

// Clone sets *to to a deep copy of *from, which may be the same variable. scratch is as for [Type.Bytes], and is
// left with the encoding unless the type is free of pointers.
func (c *Type) Clone(to, from unsafe.Pointer, scratch *[]byte) {
	if c.pointerFree {
		c.Assign(to, from)
		return
	}
	*scratch = c.Append((*scratch)[:0], from)
	data := *scratch
	if c.borrows {
		data = bytes.Clone(data)
	}
	c.decode(data, to, 0)
}

// Immutable reports whether nothing that a value points to can change, so that assignment is a safe copy.
func (c *Type) Immutable() bool { return !c.mutable }

// PointerFree reports whether a value holds no pointer, so that assignment copies all of it.
func (c *Type) PointerFree() bool { return c.pointerFree }

// Borrows reports whether a decoded value may point into the bytes that it came from.
func (c *Type) Borrows() bool { return c.borrows }

// Normalises reports whether a decoded key may differ from the one encoded, as 0.0 does from -0.0.
func (c *Type) Normalises() bool { return c.normalises }

// Verbatim reports whether a value's bytes are just its memory, as an integer's are.
func (c *Type) Verbatim() bool { return c.verbatim }

// IsString reports whether a value is a string in memory, and its bytes a uvarint length and then the text.
func (c *Type) IsString() bool {
	return len(c.steps) == 1 && c.steps[0].kind == stepString && c.size == unsafe.Sizeof("")
}

// Field is a string within a value, or else a number of that Size: 1, 2, 4 or 8 bytes.
type Field struct{ Offset, Size uintptr }

// Fields returns what a value's bytes are made of, in order, if that is only strings and its own memory, and if
// some value takes at most that many bytes. Otherwise it returns nil.
func (c *Type) Fields(most int) (fields []Field) {
	if c.least > most {
		return nil
	}
	for _, s := range c.steps {
		switch s.kind {
		case stepString:
			fields = append(fields, Field{Offset: s.offset})
		case stepWord, stepRaw:
			for at, end, size := s.offset, s.offset+uintptr(s.count), uintptr(8); size > 0; size /= 2 {
				for ; end-at >= size; at += size {
					fields = append(fields, Field{at, size})
				}
			}
		default:
			return nil
		}
	}
	return fields
}

// FirstReference returns the offset in a value of its first pointer, or false if it has none at its top level.
func (c *Type) FirstReference() (offset uintptr, ok bool) {
	for _, s := range c.steps {
		if s.kind == stepSlice || s.kind == stepMap || s.kind == stepPointer || s.kind == stepString {
			return s.offset, true
		}
	}
	return 0, false
}

// HeapSize estimates the bytes that *v points to. It takes time in proportion to the number of pointers.
func (c *Type) HeapSize(v unsafe.Pointer) int64 {
	var s survey
	s.visit(&c.program, v, descent{})
	return s.heap
}

// Handles returns every non-zero [Handle] in *v, which must have been encoded without error.
func (c *Type) Handles(v unsafe.Pointer) []Handle {
	if !c.handles {
		return nil
	}
	var s survey
	s.visit(&c.program, v, descent{})
	return s.handles
}
