package parquet

import (
	"bytes"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/wick/wick/internal/data/schema"
)

// filler stores one field for a whole batch. It gets a slot for each group of the batch that holds the field, and
// is not called if there is none. What pointers, lists and maps refer to is allocated at once for the batch, and never reused.
type filler func(to slots)

func (s *scanner) leafFiller(c *cursor) filler {
	var rowOf func(int) int
	refuse := func(i int, value string, cause error) {
		if rowOf == nil {
			rowOf = c.rowOf(c.top)
		}
		s.refuse(rowOf(i), fault{c.name, value, cause})
	}
	return func(to slots) {
		values, err := c.takeValues(len(to.at))
		if rowOf = nil; err != nil {
			s.fail(c, err)
		} else if c.from.Class != schema.OnlyNulls {
			c.converter.store(to, values, refuse)
		}
	}
}

// markingPresent makes a filler of values set their flags too, or fill pointers to them, if the field has either.
func markingPresent(t *schema.Type, fill filler) filler {
	if t.Flagged != nil {
		return func(to slots) {
			for _, at := range to.at {
				*t.Flag(to.address(at)) = true
			}
			fill(to)
		}
	} else if !t.Pointer {
		return fill
	}
	slice := reflect.SliceOf(t.Go)
	return func(to slots) {
		content := newSlots(slice, len(to.at))
		base, stride, first, size := to.base, to.stride, content.base, content.stride // in registers
		for i, at := range to.at {
			*(*unsafe.Pointer)(unsafe.Add(base, uintptr(at)*stride)) = unsafe.Add(first, uintptr(i)*size)
		}
		fill(content)
	}
}

// unlessNull leaves out the slots in which an optional column is null. c is the first cursor beneath that column,
// and outer has the levels of the group that holds it.
func (s *scanner) unlessNull(t *schema.Type, name string, c *cursor, outer levels, fill filler) filler {
	var buffer []int32
	return func(to slots) {
		if c.mayHave(outer.definition) {
			buffer = sized(buffer, len(to.at))
			present := keepPresent(buffer, to.at, c, outer)
			if len(present) < len(to.at) && !t.Nullable && !t.Optional {
				null, row := fault{column: name, cause: t.NullError()}, -1
				for e, repetition := range c.repetitions {
					if row += oneIf(repetition == 0); int(repetition) <= outer.repetition && int(c.definitions[e]) == outer.definition {
						s.refuse(row, null)
					}
				}
			}
			to.at = present
		}
		if len(to.at) > 0 {
			fill(to)
		}
	}
}

func keepPresent(kept, all []int32, c *cursor, outer levels) []int32 {
	n, null := 0, int32(outer.definition)
	if len(c.definitions) == len(all) { // each entry has a slot
		for i, definition := range c.definitions {
			kept[n] = all[i]
			n += oneIf(definition > null)
		}
		return kept[:n]
	}
	repetitions, deepest := c.repetitions[:len(c.definitions)], int32(outer.repetition)
	for e, i := 0, 0; i < len(all); e++ {
		definition, own := c.definitions[e], oneIf(repetitions[e] <= deepest)
		kept[n] = all[i]
		n, i = n+own&oneIf(definition > null), i+own&oneIf(definition >= null)
	}
	return kept[:n]
}

func (s *scanner) structFiller(fields []boundField, at levels) filler {
	return func(to slots) {
		for i := range fields {
			if f := &fields[i]; i == 0 || s.agree(fields[0].cursor, f.cursor, at) {
				f.fill(to.field(f.Offset))
			}
		}
	}
}

// agree fails the batch unless two columns tell alike where the group that holds them both is present.
func (s *scanner) agree(first, c *cursor, at levels) bool {
	if at.definition == 0 || first.full && c.full || sameLevels(first.repetitions, c.repetitions) && sameLevels(first.definitions, c.definitions) {
		return true
	}
	deepest, present, e := int32(at.repetition), int32(at.definition), 0
	repetitions, definitions := c.repetitions, c.definitions[:len(c.repetitions)]
	for i, repetition := range first.repetitions {
		if repetition > deepest {
			continue
		}
		if e == len(repetitions) || repetitions[e] != repetition || min(definitions[e], present) != min(first.definitions[i], present) {
			e = -1
			break
		}
		for e++; e < len(repetitions) && repetitions[e] > deepest; {
			e++
		}
	}
	if e != len(repetitions) {
		s.fail(c, errOutOfStep)
	}
	return e == len(repetitions)
}

// sameLevels compares bytes, for which there is vector code.
func sameLevels(a, b []int32) bool {
	return bytes.Equal(unsafecast.Slice[byte](a), unsafecast.Slice[byte](b))
}

// findElements returns how many elements come before each of n lists, and then how many there are. The lists are
// present at those levels, and c is the first cursor beneath them.
func findElements(buffer []int32, n int, c *cursor, at levels) []int32 {
	starts, lists, elements := sized(buffer, n+1), 0, 0
	definitions, depth, present := c.definitions[:len(c.repetitions)], int32(at.repetition), int32(at.definition)
	for e, repetition := range c.repetitions {
		starts[lists] = int32(elements)
		lists += oneIf(repetition <= depth) & oneIf(definitions[e] >= present)
		elements += oneIf(repetition <= depth+1) & oneIf(definitions[e] > present)
	}
	starts[n] = int32(elements)
	return starts
}

// sliceHeader is a slice of any type, as the collector sees it.
type sliceHeader struct {
	data             unsafe.Pointer
	length, capacity int
}

func listFiller(t *schema.Type, c *cursor, at levels, fill filler) filler {
	var starts []int32
	empty := reflect.MakeSlice(t.Go, 0, 0).UnsafePointer()
	return func(to slots) {
		starts = findElements(starts, len(to.at), c, at)
		var elements slots
		if n := int(starts[len(to.at)]); n > 0 {
			elements = newSlots(t.Go, n)
			fill(elements)
		}
		for i, at := range to.at {
			data, n := empty, int(starts[i+1]-starts[i])
			if n > 0 {
				data = elements.address(starts[i])
			}
			*(*sliceHeader)(to.address(at)) = sliceHeader{data, n, n}
		}
	}
}

// mapFiller decodes keys and values as two lists. Only reflection can put them in a map of any type.
func (s *scanner) mapFiller(t *schema.Type, name string, at levels, key, value boundField) filler {
	var starts []int32
	keyType, valueType := reflect.SliceOf(t.Go.Key()), reflect.SliceOf(t.Go.Elem())
	return func(to slots) {
		if !s.agree(key.cursor, value.cursor, at.inRepeated()) {
			return
		}
		starts = findElements(starts, len(to.at), key.cursor, at)
		n := int(starts[len(to.at)])
		keys, values := reflect.MakeSlice(keyType, n, n), reflect.MakeSlice(valueType, n, n)
		if n > 0 {
			key.fill(slots{keys.UnsafePointer(), t.Go.Key().Size(), counting(n)})
			value.fill(slots{values.UnsafePointer(), t.Go.Elem().Size(), counting(n)})
		}
		rowOf := key.cursor.rowOf(at)
		for i, at := range to.at {
			first, end := int(starts[i]), int(starts[i+1])
			m := reflect.MakeMapWithSize(t.Go, end-first)
			for e := first; e < end; e++ {
				if m.SetMapIndex(keys.Index(e), values.Index(e)); m.Len() == e-first {
					twice := fmt.Sprint(keys.Index(e))
					s.refuse(rowOf(i), fault{name, twice, fmt.Errorf("the map has the key %s twice; make field %s a slice of structs with Key and Value", twice, t.Where)})
					break
				}
			}
			*(*unsafe.Pointer)(to.address(at)) = m.UnsafePointer() // a map is a pointer
		}
	}
}
