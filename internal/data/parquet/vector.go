package parquet

import (
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

const (
	// stepValues is the most values that are decoded at a time.
	stepValues = 4096
	// textBlockSize is about the most memory that a short string keeps alive.
	textBlockSize = 16 << 10
)

// vector is values that have been converted for a field. Only one of its three kinds is in use.
type vector struct {
	// words has booleans and numbers, each of which is the field's bits at its low end.
	words   []int64
	strings []string
	times   []time.Time
	// misfits has, in order, the values that do not fit the field. Their places hold anything.
	misfits []misfit
}

type misfit struct {
	at    int
	value pq.Value
}

func (v *vector) len() int { return len(v.words) + len(v.strings) + len(v.times) }

// address is that of a value as its field holds it, which for a word is so on a little-endian machine.
func (v *vector) address(i int32) unsafe.Pointer {
	switch {
	case len(v.words) > 0:
		return unsafe.Pointer(&v.words[i])
	case len(v.strings) > 0:
		return unsafe.Pointer(&v.strings[i])
	}
	return unsafe.Pointer(&v.times[i])
}

func (v *vector) reset() {
	v.words, v.strings, v.times, v.misfits = v.words[:0], v.strings[:0], v.times[:0], v.misfits[:0]
}

func (v *vector) bytes() int64 {
	return 8*int64(cap(v.words)) + 16*int64(cap(v.strings)) + 24*int64(cap(v.times)) + 32*int64(cap(v.misfits))
}

// picks are values that are chosen from a table, such as a dictionary.
type picks struct {
	table   *vector
	indexes []int32
	// misfits has the places in indexes of those that do not fit.
	misfits []misfit
}

// all picks each value in turn.
func (v *vector) all() picks { return picks{v, counting(v.len()), v.misfits} }

func (v *vector) add(p picks) {
	for _, m := range p.misfits {
		v.misfits = append(v.misfits, misfit{v.len() + m.at, m.value})
	}
	v.words, v.strings, v.times = gather(v.words, p.table.words, p.indexes), gather(v.strings, p.table.strings, p.indexes), gather(v.times, p.table.times, p.indexes)
}

func gather[E any](dst, table []E, indexes []int32) []E {
	if len(table) == 0 {
		return dst
	}
	dst = slices.Grow(dst, len(indexes))
	added := dst[len(dst):][:len(indexes)]
	for i, index := range indexes {
		added[i] = table[index]
	}
	return dst[:len(dst)+len(indexes)]
}

// zeros and numbers are never written to.
var (
	zeros   [stepValues]int32
	numbers = countTo(2 * stepValues)
)

// counting returns 0, 1, 2 and so on, to be read only.
func counting(n int) []int32 {
	if n <= len(numbers) {
		return numbers[:n]
	}
	return countTo(n)
}

func countTo(n int) []int32 {
	all := make([]int32, n)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

// slots are the places of one field in some of the elements of an array. They are zero until they are filled.
type slots struct {
	base   unsafe.Pointer
	stride uintptr
	at     []int32 // ascending
}

// newSlots allocates an array of n, which is not 0, given the type of a slice of them.
func newSlots(slice reflect.Type, n int) slots {
	return slots{reflect.MakeSlice(slice, n, n).UnsafePointer(), slice.Elem().Size(), counting(n)}
}

func (s slots) address(at int32) unsafe.Pointer { return unsafe.Add(s.base, uintptr(at)*s.stride) }

// field returns the slots that lie so far into each of these.
func (s slots) field(offset uintptr) slots { return slots{unsafe.Add(s.base, offset), s.stride, s.at} }

// placer stores a value in each slot. If it finds that the ith does not fit, it calls refuse.
type placer func(to slots, table *vector, indexes []int32, refuse func(i int, value string, cause error))

// areFirst says that the slots are the first of their array, with none left out. A loop over those can count its way
// from one to the next, which is several times as quick as to load each one's place before it stores.
func (s slots) areFirst() bool { return len(s.at) == 0 || int(s.at[len(s.at)-1]) == len(s.at)-1 }

func scatter[E any](to slots, table []E, indexes []int32) {
	base, stride, indexes := to.base, to.stride, indexes[:len(to.at)]
	if to.areFirst() {
		for i, index := range indexes {
			*(*E)(unsafe.Add(base, uintptr(i)*stride)) = table[index]
		}
		return
	}
	for i, at := range to.at {
		*(*E)(unsafe.Add(base, uintptr(at)*stride)) = table[indexes[i]]
	}
}

func placeWords[E int8 | int16 | int32 | int64](to slots, table *vector, indexes []int32, _ func(int, string, error)) {
	base, stride, words, indexes := to.base, to.stride, table.words, indexes[:len(to.at)]
	if to.areFirst() {
		for i, index := range indexes {
			*(*E)(unsafe.Add(base, uintptr(i)*stride)) = E(words[index])
		}
		return
	}
	for i, at := range to.at {
		*(*E)(unsafe.Add(base, uintptr(at)*stride)) = E(words[indexes[i]])
	}
}

var wordPlacers = map[uintptr]placer{1: placeWords[int8], 2: placeWords[int16], 4: placeWords[int32], 8: placeWords[int64]}

func placerOf(leaf *schema.Type) placer {
	switch {
	case leaf.Holds == schema.Timestamp:
		return func(to slots, table *vector, indexes []int32, _ func(int, string, error)) {
			scatter(to, table.times, indexes)
		}
	case leaf.OwnText:
		return ownTextPlacer(leaf)
	case leaf.Holds == schema.Text:
		return func(to slots, table *vector, indexes []int32, _ func(int, string, error)) {
			scatter(to, table.strings, indexes)
		}
	case leaf.Holds == schema.Binary && leaf.Go.Kind() == reflect.Slice:
		return placeBytes
	case leaf.Holds == schema.Binary:
		length := leaf.Go.Len()
		return func(to slots, table *vector, indexes []int32, _ func(int, string, error)) {
			for i, at := range to.at {
				copy(unsafe.Slice((*byte)(to.address(at)), length), table.strings[indexes[i]])
			}
		}
	}
	return wordPlacers[leaf.Go.Size()]
}

// byteCopier gives out copies that share blocks of memory, and have no room to grow into one another.
type byteCopier struct {
	block []byte
	// left is what all the copies still to be made will take.
	left int
}

func copierFor(table []string, indexes []int32) (c byteCopier) {
	for _, index := range indexes {
		c.left += len(table[index])
	}
	return c
}

func (c *byteCopier) copy(text string) []byte {
	n := len(text)
	if n > len(c.block) || c.block == nil {
		c.block = make([]byte, max(n, min(c.left, textBlockSize)))
	}
	own := c.block[:n:n]
	c.block, c.left = c.block[copy(own, text):], c.left-n
	return own
}

func placeBytes(to slots, table *vector, indexes []int32, _ func(int, string, error)) {
	copier := copierFor(table.strings, indexes)
	for i, at := range to.at {
		*(*[]byte)(to.address(at)) = copier.copy(table.strings[indexes[i]])
	}
}

// ownTextPlacer parses even a dictionary's value for each record, since such a type may point to what a record can change.
func ownTextPlacer(leaf *schema.Type) placer {
	return func(to slots, table *vector, indexes []int32, refuse func(int, string, error)) {
		copier := copierFor(table.strings, indexes)
		for i, at := range to.at {
			text := table.strings[indexes[i]]
			if err := reflect.NewAt(leaf.Go, to.address(at)).Interface().(schema.OwnText).UnmarshalText(copier.copy(text)); err != nil {
				refuse(i, text, fmt.Errorf("%.60q is not a %v: %w; make the field a string to see every value", text, leaf.Go, err))
			}
		}
	}
}

// addText adds each span of data as a string. Neighbours are copied at once, with what lies between them, unless
// the strings are borrowed: then they are good only for as long as data is.
func (v *vector) addText(data []byte, spans []span, borrow bool) {
	first := len(v.strings)
	v.strings = slices.Grow(v.strings, len(spans))[:first+len(spans)]
	for out := v.strings[first:]; len(spans) > 0; {
		start, n := spans[0].start, 1
		for n < len(spans) && spans[n].end-start <= textBlockSize {
			n++
		}
		block := unsafe.String(unsafe.SliceData(data[start:]), spans[n-1].end-start)
		if !borrow {
			block = string(data[start:spans[n-1].end])
		}
		for i, s := range spans[:n] {
			out[i] = block[s.start-start : s.end-start]
		}
		out, spans = out[n:], spans[n:]
	}
}
