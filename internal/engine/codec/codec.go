// Package codec turns records, keys and arguments into bytes and back.
//
// A type is compiled once into a list of steps over its memory, so a flat record costs no reflection
// and no allocation. The bytes hold no type information and use the machine's own byte order: only the
// program that wrote them can read them. Codecs are safe for concurrent use.
//
// A value that cannot be encoded, and bytes that cannot be decoded, panic with an [*Error], which fails
// the task. [Marshal] and [Unmarshal] return it instead.
package codec

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// Error says why a type or a value cannot travel, or that bytes are corrupt.
type Error struct {
	Where string // the type, and the field within it
	Err   error
}

func (e *Error) Error() string { return e.Where + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Handle is what a Dataset holds. In arguments it travels as its ID alone; in a record it is refused.
type Handle struct {
	ID    int
	Owner unsafe.Pointer
}

// Codec encodes and decodes values of type T.
type Codec[T any] struct{ program *program }

// For returns the codec for records of type T. The error names the field that cannot travel.
func For[T any]() (*Codec[T], error) { return codecFor[T](forRecords) }

// ArgsFor is [For] for a pipeline's arguments, which may hold a [Handle].
func ArgsFor[T any]() (*Codec[T], error) { return codecFor[T](forArguments) }

func codecFor[T any](use purpose) (*Codec[T], error) {
	p, err := compile(reflect.TypeFor[T](), use)
	if err != nil {
		return nil, err
	}
	return &Codec[T]{p}, nil
}

// Append appends at least one byte: the encoding of *v, which it does not change. v escapes, so a loop
// should copy each record into one scratch variable.
func (c *Codec[T]) Append(buf []byte, v *T) []byte {
	if c.program.verbatim {
		return append(buf, c.InPlace(v)...)
	}
	return c.program.encode(buf, unsafe.Pointer(v), descent{})
}

// Canonical returns bytes that are the same for equal values, whatever the order of their maps. They are
// not for decoding.
func (c *Codec[T]) Canonical(v *T) []byte {
	return c.program.encode(nil, unsafe.Pointer(v), descent{canonical: true})
}

// InPlace returns the memory of *v if that is its encoding, as it is for numbers, and otherwise nil.
func (c *Codec[T]) InPlace(v *T) []byte {
	if !c.program.verbatim {
		return nil
	}
	return memory(unsafe.Pointer(v), int(unsafe.Sizeof(*v)))
}

// Decode overwrites *v with the first value in buf, reusing none of its old memory. Strings may point
// into buf, which must then never change.
func (c *Codec[T]) Decode(buf []byte, v *T) (rest []byte) {
	// The compiler knows this size, and so copies with a few moves.
	if size := int(unsafe.Sizeof(*v)); c.program.verbatim && len(buf) >= size {
		copy(memory(unsafe.Pointer(v), size), buf[:size])
		return buf[size:]
	}
	return c.program.decode(buf, unsafe.Pointer(v), 0)
}

// DecodeAll appends every value in buf to values, as [Codec.Decode] would give them.
func (c *Codec[T]) DecodeAll(values []T, buf []byte) []T {
	if size := int(c.program.size); c.program.verbatim && len(buf) >= size {
		n, count := len(values), len(buf)/size
		values = slices.Grow(values, count)[:n+count]
		buf = buf[copy(memory(unsafe.Pointer(&values[n]), count*size), buf):]
	}
	for len(buf) > 0 {
		values = append(values, *new(T))
		buf = c.Decode(buf, &values[len(values)-1])
	}
	return values
}

// Immutable reports whether nothing that a T points to can change, so that assignment is a safe copy.
func (c *Codec[T]) Immutable() bool { return !c.program.mutable }

// PointerFree reports whether a T holds no pointer, so that assignment copies all of it.
func (c *Codec[T]) PointerFree() bool { return c.program.pointerFree }

// Borrows reports whether a decoded value may point into the bytes that it came from.
func (c *Codec[T]) Borrows() bool { return c.program.borrows }

// Detach replaces *v by a deep copy, which shares no memory with the original. scratch is a buffer that
// the caller keeps between calls.
func (c *Codec[T]) Detach(v *T, scratch *[]byte) {
	if c.program.pointerFree {
		return
	}
	*scratch = c.Append((*scratch)[:0], v)
	data := *scratch
	if c.program.borrows {
		data = append([]byte(nil), data...)
	}
	c.Decode(data, v)
}

// FirstReference returns the offset in a T of its first pointer, or false if it has none at its top level.
func (c *Codec[T]) FirstReference() (offset uintptr, ok bool) {
	for _, s := range c.program.steps {
		if s.kind == stepSlice || s.kind == stepMap || s.kind == stepPointer || s.kind == stepString {
			return s.offset, true
		}
	}
	return 0, false
}

// HeapSize estimates the bytes that *v points to. It takes time in proportion to the number of pointers.
func (c *Codec[T]) HeapSize(v *T) int64 {
	var s survey
	s.visit(c.program, unsafe.Pointer(v), descent{})
	return s.heap
}

// Handles returns every non-zero [Handle] in *v, which must have been encoded without error.
func (c *Codec[T]) Handles(v *T) []Handle {
	if !c.program.handles {
		return nil
	}
	var s survey
	s.visit(c.program, unsafe.Pointer(v), descent{})
	return s.handles
}

// Marshal encodes one value.
func Marshal[T any](v T) (data []byte, err error) {
	c, err := For[T]()
	if err != nil {
		return nil, err
	}
	defer catch(&err)
	return c.Append(nil, &v), nil
}

// Unmarshal decodes what [Marshal] returned. Strings may point into data.
func Unmarshal[T any](data []byte) (v T, err error) {
	c, err := For[T]()
	if err != nil {
		return v, err
	}
	defer catch(&err)
	var decoded T
	if rest := c.Decode(data, &decoded); len(rest) > 0 {
		return v, &Error{reflect.TypeFor[T]().String(), fmt.Errorf("%w: %d bytes follow the value", errCorrupt, len(rest))}
	}
	return decoded, nil
}

func catch(err *error) {
	switch value := recover().(type) {
	case nil:
	case *Error:
		*err = value
	default:
		panic(value)
	}
}
