package schema

import (
	"reflect"
	"unsafe"
)

// offsetOf follows an index through embedded structs, none of which is behind a pointer.
func offsetOf(t reflect.Type, index []int) (offset uintptr) {
	for _, i := range index {
		field := t.Field(i)
		t, offset = field.Type, offset+field.Offset
	}
	return offset
}

// Size is what a value takes in a struct, a slice or a map.
func (s *Type) Size() uintptr {
	switch {
	case s.Pointer:
		return unsafe.Sizeof(unsafe.Pointer(nil))
	case s.Flagged != nil:
		return s.Flagged.Size()
	}
	return s.Go.Size()
}

// Flag returns the flag of the Flagged value at p. It is false for a null.
func (s *Type) Flag(p unsafe.Pointer) *bool { return (*bool)(unsafe.Add(p, s.flagAt)) }

// Elements returns where the elements of the slice at p start, whatever their type, and how many there are.
func Elements(p unsafe.Pointer) (first unsafe.Pointer, count int) {
	slice := *(*[]byte)(p)
	return unsafe.Pointer(unsafe.SliceData(slice)), len(slice)
}

// Marshaler returns a function that gives the text of the content of a leaf with OwnText. It calls the method on
// a copy, unless the leaf is a pointer, so that a method that changes its receiver does not change the record.
func (s *Type) Marshaler() func(content unsafe.Pointer) ([]byte, error) {
	variable := reflect.New(s.Go)
	return func(content unsafe.Pointer) ([]byte, error) {
		receiver := reflect.NewAt(s.Go, content)
		if !s.Pointer {
			variable.Elem().Set(receiver.Elem())
			receiver = variable
		}
		return receiver.Interface().(OwnText).MarshalText()
	}
}

// Entries returns a function that copies a map's keys and values, which have no address of their own, into two
// arrays. The next call overwrites those.
func (s *Type) Entries() func(content unsafe.Pointer) (keys, values unsafe.Pointer, count int) {
	variable := reflect.New(s.Go)
	m, at := variable.Elem(), (*unsafe.Pointer)(variable.UnsafePointer())
	keys, values := reflect.Zero(reflect.SliceOf(s.Go.Key())), reflect.Zero(reflect.SliceOf(s.Go.Elem()))
	var entry reflect.MapIter
	return func(content unsafe.Pointer) (_, _ unsafe.Pointer, count int) {
		*at = *(*unsafe.Pointer)(content) // a map is one pointer
		if size := m.Len(); size > keys.Len() {
			size += size / 4
			keys, values = reflect.MakeSlice(keys.Type(), size, size), reflect.MakeSlice(values.Type(), size, size)
		}
		for entry.Reset(m); entry.Next(); count++ {
			keys.Index(count).SetIterKey(&entry)
			values.Index(count).SetIterValue(&entry)
		}
		return keys.UnsafePointer(), values.UnsafePointer(), count
	}
}
