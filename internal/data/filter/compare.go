package filter

import (
	"cmp"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
)

// maxScanned is the most values that are compared one by one. A map is quicker for more.
const maxScanned = 8

type predicate = func(content unsafe.Pointer) bool

var byKind = map[reflect.Kind]func(Op, reflect.Value) predicate{
	reflect.Bool: ordered[uint8], reflect.String: ordered[string], reflect.Float32: ordered[float32], reflect.Float64: ordered[float64],
	reflect.Int: ordered[int], reflect.Int8: ordered[int8], reflect.Int16: ordered[int16], reflect.Int32: ordered[int32], reflect.Int64: ordered[int64],
	reflect.Uint: ordered[uint], reflect.Uint8: ordered[uint8], reflect.Uint16: ordered[uint16], reflect.Uint32: ordered[uint32], reflect.Uint64: ordered[uint64],
	reflect.Uintptr: ordered[uintptr],
}

// compile returns the comparison with a slice of values, for the address of another of their type.
func compile(op Op, values reflect.Value) predicate {
	typ := values.Type().Elem()
	switch {
	case byKind[typ.Kind()] != nil:
		return byKind[typ.Kind()](op, values)
	case schema.WrapsTime(typ):
		return instants(op, unsafe.Slice((*time.Time)(values.UnsafePointer()), values.Len()))
	case isByteArray(typ):
		size := typ.Len()
		return keyed(values, func(p unsafe.Pointer) (string, bool) { return unsafe.String((*byte)(p), size), true })
	}
	// A type with its own text, such as a decimal, may hold pointers, whose addresses == would compare.
	return keyed(values, func(p unsafe.Pointer) (string, bool) { return ownText(reflect.NewAt(typ, p).Elem()) })
}

// ordered uses Go's operators, by which NaN fails each comparison and the two zeros are equal.
func ordered[K cmp.Ordered](op Op, slice reflect.Value) predicate {
	values := unsafe.Slice((*K)(slice.UnsafePointer()), slice.Len())
	switch {
	case op == AtLeast:
		low := values[0]
		return func(p unsafe.Pointer) bool { return *(*K)(p) >= low }
	case op == Below:
		high := values[0]
		return func(p unsafe.Pointer) bool { return *(*K)(p) < high }
	case len(values) <= maxScanned:
		return func(p unsafe.Pointer) bool { return slices.Contains(values, *(*K)(p)) }
	}
	set := make(map[K]bool, len(values))
	for _, v := range values {
		set[v] = true
	}
	return func(p unsafe.Pointer) bool { return set[*(*K)(p)] }
}

func instants(op Op, values []time.Time) predicate {
	switch {
	case op == AtLeast:
		return func(p unsafe.Pointer) bool { return !(*time.Time)(p).Before(values[0]) }
	case op == Below:
		return func(p unsafe.Pointer) bool { return (*time.Time)(p).Before(values[0]) }
	case len(values) <= maxScanned:
		return func(p unsafe.Pointer) bool { return slices.ContainsFunc(values, (*time.Time)(p).Equal) }
	}
	return keyed(reflect.ValueOf(values), func(p unsafe.Pointer) ([2]int64, bool) {
		t := (*time.Time)(p)
		return [2]int64{t.Unix(), int64(t.Nanosecond())}, true
	})
}

// keyed is Equal for values that are equal if their keys are. One that has no key equals none.
func keyed[K comparable](values reflect.Value, keyOf func(unsafe.Pointer) (K, bool)) predicate {
	set := make(map[K]bool, values.Len())
	for _, v := range values.Seq2() {
		if key, ok := keyOf(v.Addr().UnsafePointer()); ok {
			set[key] = true
		}
	}
	return func(p unsafe.Pointer) bool {
		key, ok := keyOf(p)
		return ok && set[key]
	}
}
