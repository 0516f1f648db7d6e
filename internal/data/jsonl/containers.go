package jsonl

import (
	"bytes"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
)

// The formats here write lists, maps, interfaces and structs for a [speller].

func listFormat(element column.Format, size uintptr, elements func(unsafe.Pointer) (unsafe.Pointer, int)) column.Format {
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		first, count := elements(p)
		buf = append(buf, '[')
		for i := 0; i < count && err == nil; i++ {
			if i > 0 {
				buf = append(buf, ',')
			}
			buf, err = element(buf, unsafe.Add(first, uintptr(i)*size))
		}
		return append(buf, ']'), err
	}
}

// keyTextOf returns nil for a type that cannot be the key of an object.
func keyTextOf(t reflect.Type) func(reflect.Value) (string, error) {
	switch kind := scalarKind(t); {
	case kind == stringKind:
		return func(key reflect.Value) (string, error) { return key.String(), nil }
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return func(key reflect.Value) (string, error) {
			marshaler, ok := reflect.TypeAssert[encoding.TextMarshaler](key)
			if !ok || key.Kind() == reflect.Pointer && key.IsNil() {
				return "", nil
			}
			text, err := marshaler.MarshalText()
			return string(text), err
		}
	case kind == signedKind:
		return func(key reflect.Value) (string, error) { return strconv.FormatInt(key.Int(), 10), nil }
	case kind == unsignedKind:
		return func(key reflect.Value) (string, error) { return strconv.FormatUint(key.Uint(), 10), nil }
	}
	return nil
}

// mapFormat sorts the members by the text of their keys.
func (s *speller) mapFormat(at place) column.Format {
	t, list := at.typ, reflect.SliceOf(at.typ.Elem())
	keyText, name, value := keyTextOf(t.Key()), s.formatOf(place{typ: reflect.TypeFor[string]()}), s.formatOf(at.elem(false))
	type entry struct {
		key   string
		value unsafe.Pointer
	}
	key := reflect.New(t.Key()).Elem()
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		m := reflect.NewAt(t, p).Elem()
		entries, values := make([]entry, m.Len()), reflect.MakeSlice(list, m.Len(), m.Len())
		for i, next := 0, m.MapRange(); next.Next(); i++ {
			key.SetIterKey(next)
			values.Index(i).SetIterValue(next)
			entries[i].value = unsafe.Add(values.UnsafePointer(), uintptr(i)*t.Elem().Size())
			if entries[i].key, err = keyText(key); err != nil {
				return nil, fmt.Errorf("a key of %v: %w", t, err)
			}
		}
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
		buf = append(buf, '{')
		for i := 0; i < len(entries) && err == nil; i++ {
			if i > 0 {
				buf = append(buf, ',')
			}
			if buf, err = name(buf, unsafe.Pointer(&entries[i].key)); err == nil {
				buf, err = value(append(buf, ':'), entries[i].value)
			}
		}
		return append(buf, '}'), err
	}
}

func (s *speller) interfaceFormat(t reflect.Type) column.Format {
	// held is a type that an interface has held. Its values have no address, so they are copied to spare.
	type held struct {
		format column.Format
		spare  reflect.Value
		busy   bool
	}
	types := map[reflect.Type]*held{}
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		v := reflect.NewAt(t, p).Elem().Elem()
		if !v.IsValid() {
			return append(buf, "null"...), nil
		}
		h := types[v.Type()]
		if h == nil {
			if err := s.fields.ofType(v.Type()); err != nil {
				return nil, err
			}
			h = &held{format: s.formatOf(place{typ: v.Type()}), spare: reflect.New(v.Type()).Elem()}
			types[v.Type()] = h
		}
		copied, wasBusy := h.spare, h.busy
		if h.busy = true; wasBusy {
			copied = reflect.New(v.Type()).Elem()
		}
		copied.Set(v)
		buf, err = h.format(buf, unsafe.Pointer(copied.UnsafeAddr()))
		h.busy = wasBusy
		return buf, err
	}
}

// spelledMember is a field of a struct that is written.
type spelledMember struct {
	// label is a comma, the key and a colon.
	label string
	// through has the offsets of the embedded pointers that lead to it, and offset is from the target of the last.
	through   []uintptr
	offset    uintptr
	format    column.Format
	isOmitted func(unsafe.Pointer) bool // nil if it is always written
}

func (s *speller) memberOf(within place, m member) spelledMember {
	spelled := spelledMember{label: `,"` + m.name + `":`, isOmitted: omissionOf(m)}
	t, at := within.typ, place{typ: m.typ, epoch: m.Epoch, addressable: within.addressable}
	for _, i := range m.index {
		if t.Kind() == reflect.Pointer {
			t, at.addressable = t.Elem(), true
			spelled.through, spelled.offset = append(spelled.through, spelled.offset), 0
		}
		t, spelled.offset = t.Field(i).Type, spelled.offset+t.Field(i).Offset
	}
	if spelled.format = s.formatOf(at); m.quoted {
		at.typ = inQuotes(m.typ)
		library := s.byLibrary(at)
		spelled.format = func(buf []byte, p unsafe.Pointer) ([]byte, error) {
			object, err := library(buf, p)
			return append(buf, bytes.TrimSuffix(bytes.TrimPrefix(object[len(buf):], []byte(`{"V":`)), []byte("}"))...), err
		}
	}
	return spelled
}

func omissionOf(m member) func(unsafe.Pointer) bool {
	var isEmpty func(unsafe.Pointer) bool
	switch t, kind := m.typ, m.typ.Kind(); {
	case !m.omitEmpty:
	case kind == reflect.String || kind == reflect.Slice: // a slice starts as a string does
		isEmpty = func(p unsafe.Pointer) bool { return *(*string)(p) == "" }
	case kind == reflect.Map || kind == reflect.Array:
		isEmpty = func(p unsafe.Pointer) bool { return reflect.NewAt(t, p).Elem().Len() == 0 }
	case kind <= reflect.Float64 || kind == reflect.Pointer || kind == reflect.Interface:
		isEmpty = func(p unsafe.Pointer) bool { return reflect.NewAt(t, p).Elem().IsZero() }
	}
	if !m.omitZero {
		return isEmpty
	}
	return func(p unsafe.Pointer) bool {
		return isEmpty != nil && isEmpty(p) || isZero(reflect.NewAt(m.typ, p).Elem())
	}
}

// isZero is the test of the tag option omitzero, for an addressable value.
func isZero(v reflect.Value) bool {
	type zeroer interface{ IsZero() bool }
	if own, ok := reflect.TypeAssert[zeroer](v.Addr()); ok {
		return own.IsZero()
	}
	if !v.Type().Implements(reflect.TypeFor[zeroer]()) {
		return v.IsZero()
	}
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() || v.Interface().(zeroer).IsZero()
}

func (s *speller) objectFormat(at place) column.Format {
	// A type whose methods are out of reach has not had its fields checked.
	if err := s.fields.ofStruct(at.typ); err != nil {
		return func([]byte, unsafe.Pointer) ([]byte, error) { return nil, err }
	}
	fields, _ := membersOf(at.typ, member{}, nil)
	members := make([]spelledMember, len(fields))
	for i, m := range fields {
		members[i] = s.memberOf(at, m)
	}
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		start := len(buf)
		for i := range members {
			m, base := &members[i], p
			for j := 0; j < len(m.through) && base != nil; j++ {
				base = *(*unsafe.Pointer)(unsafe.Add(base, m.through[j]))
			}
			if base == nil {
				continue
			}
			if at := unsafe.Add(base, m.offset); m.isOmitted == nil || !m.isOmitted(at) {
				if buf, err = m.format(append(buf, m.label...), at); err != nil {
					return nil, err
				}
			}
		}
		if len(buf) == start {
			return append(buf, "{}"...), nil
		}
		buf[start] = '{'
		return append(buf, '}'), nil
	}
}
