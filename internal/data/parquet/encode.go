package parquet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
)

// encoder turns the content at p into a word for dst, and appends its bytes there if it has any.
type encoder func(dst *plainValues, p unsafe.Pointer) (word uint64, err error)

var (
	signedOps   = map[uintptr]shredOp{1: opInt8, 2: opInt16, 4: opInt32, 8: opWord}
	unsignedOps = map[uintptr]shredOp{1: opUint8, 2: opUint16, 4: opUint32, 8: opWord}
)

// newStep settles all that does not depend on the other columns.
func newStep(s *schema.Type, at place) step {
	st := step{nullable: s.Nullable, pointer: s.Pointer, definition: byte(at.definition), depth: byte(at.repetition), offset: at.offset, name: at.name}
	if kind := s.Go.Kind(); s.Flagged != nil {
		st.isZero = func(p unsafe.Pointer) bool { return !*s.Flag(p) }
	} else if s.Nullable && !s.Pointer && kind != reflect.Slice && kind != reflect.Map {
		st.isZero = zeroTest(s)
	}
	switch s.Form {
	case schema.Struct:
		st.op = opStruct
	case schema.List:
		st.op, st.sizes[0] = opList, s.Elem.Size()
	case schema.Map:
		st.op, st.sizes, st.entries = opMap, [2]uintptr{s.Key.Size(), s.Elem.Size()}, sortedEntries(s)
	case schema.Leaf:
		st.column = columnOf(s)
		st.chooseOp(s)
	}
	return st
}

func (st *step) chooseOp(s *schema.Type) {
	switch c := st.column; {
	case c.Class == schema.Decimal && s.Holds == schema.Signed && c.storedAsInteger():
		st.op, st.limit = signedOps[s.Go.Size()], int64(math.Pow10(c.Precision))
	case c.Class == schema.Decimal:
		st.op, st.convert = opConvert, decimalEncoder(s, c)
	case s.OwnText || c.JSON:
		st.op, st.convert = opConvert, textEncoder(s, c)
	case s.Holds == schema.Text:
		st.op = opString
	case s.Holds == schema.Timestamp:
		st.op, c.truncates = opTime, !s.Chosen
	case s.Holds == schema.Binary && c.Length > 0:
		st.op = opArray
	case s.Holds == schema.Binary:
		st.op = opBytes
	case c.Class == schema.Date || c.Class == schema.Timestamp:
		st.op, st.limit = signedOps[s.Go.Size()], c.maxTicks()
	case s.Holds == schema.Signed:
		st.op = signedOps[s.Go.Size()]
	default:
		st.op = unsignedOps[s.Go.Size()]
	}
}

// beyondLimit is the error for an integer that a step's limit refuses.
func (c *columnType) beyondLimit(n int64) error {
	if c.Class == schema.Decimal {
		return c.tooManyDigits(placePoint(strconv.FormatInt(n, 10), c.Scale))
	}
	return fmt.Errorf("%d is outside the range of %v; check the field's unit", n, c)
}

func isZero[V comparable](p unsafe.Pointer) bool {
	var zero V
	return *(*V)(p) == zero
}

// zeroTest agrees with [reflect.Value.IsZero], which it needs only for arrays and structs.
func zeroTest(s *schema.Type) func(unsafe.Pointer) bool {
	switch kind := s.Go.Kind(); {
	case s.Holds == schema.Timestamp:
		return isZero[time.Time]
	case kind == reflect.Struct || kind == reflect.Array:
		return func(p unsafe.Pointer) bool { return reflect.NewAt(s.Go, p).Elem().IsZero() }
	case kind == reflect.String:
		return isZero[string]
	case kind == reflect.Float32:
		return isZero[float32]
	case kind == reflect.Float64:
		return isZero[float64]
	}
	size := s.Go.Size()
	return func(p unsafe.Pointer) bool { return loadInt(p, size) == 0 }
}

// loadInt reads a signed integer of that many bytes.
func loadInt(p unsafe.Pointer, size uintptr) int64 {
	switch size {
	case 1:
		return int64(*(*int8)(p))
	case 2:
		return int64(*(*int16)(p))
	case 4:
		return int64(*(*int32)(p))
	}
	return *(*int64)(p)
}

// sortedEntries orders strings and integers, so that equal maps are equal in the file too.
func sortedEntries(s *schema.Type) func(unsafe.Pointer) (keys, values unsafe.Pointer, order []uintptr) {
	entries, size := s.Entries(), s.Key.Size()
	var keys unsafe.Pointer
	key := func(i uintptr) unsafe.Pointer { return unsafe.Add(keys, i*size) }
	compare := func(uintptr, uintptr) int { return 0 }
	switch {
	case s.Key.Go.Kind() == reflect.String:
		compare = func(a, b uintptr) int { return cmp.Compare(*(*string)(key(a)), *(*string)(key(b))) }
	case s.Key.Holds == schema.Signed:
		compare = func(a, b uintptr) int { return cmp.Compare(loadInt(key(a), size), loadInt(key(b), size)) }
	case s.Key.Holds == schema.Unsigned || s.Key.Holds == schema.Bool: // a sign that is extended keeps this order
		compare = func(a, b uintptr) int {
			return cmp.Compare(uint64(loadInt(key(a), size)), uint64(loadInt(key(b), size)))
		}
	}
	var order []uintptr
	return func(m unsafe.Pointer) (_, values unsafe.Pointer, _ []uintptr) {
		var count int
		keys, values, count = entries(m)
		order = order[:0]
		for i := range uintptr(count) {
			order = append(order, i)
		}
		slices.SortFunc(order, compare)
		return keys, values, order
	}
}

// textOf returns a function that gives the text of a leaf. That is valid only until the next call.
func textOf(s *schema.Type) func(unsafe.Pointer) (string, error) {
	if !s.OwnText {
		return func(p unsafe.Pointer) (string, error) { return *(*string)(p), nil }
	}
	marshal := s.Marshaler()
	return func(p unsafe.Pointer) (string, error) {
		text, err := marshal(p)
		return borrowed(text), err
	}
}

// borrowed returns a string that must not be kept.
func borrowed(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func notUTF8(text string) error {
	return fmt.Errorf("%.60q is not UTF-8, which a Parquet string must be; use strings.ToValidUTF8, or make the field a []byte", text)
}

// textEncoder refuses what would make other programs reject the whole file.
func textEncoder(s *schema.Type, c *columnType) encoder {
	textAt := textOf(s)
	return func(dst *plainValues, p unsafe.Pointer) (uint64, error) {
		text, err := textAt(p)
		if err != nil {
			return 0, err
		}
		word, valid := dst.appendText(text)
		if !valid {
			return 0, notUTF8(text)
		}
		if c.JSON && !json.Valid(dst.bytes[len(dst.bytes)-len(text):]) {
			return 0, fmt.Errorf("%.60q is not JSON; mend it, or drop the tag option json", text)
		}
		return word, nil
	}
}

func decimalEncoder(s *schema.Type, c *columnType) encoder {
	var unscaled func(unsafe.Pointer) (int128, error)
	switch s.Holds {
	case schema.Signed: // the column is wide, so every integer fits
		size := s.Go.Size()
		unscaled = func(p unsafe.Pointer) (int128, error) { return widen(loadInt(p, size)), nil }
	case schema.Float:
		unscaled = c.floatUnscaler(s.Go.Bits())
	default:
		textAt := textOf(s)
		unscaled = func(p unsafe.Pointer) (int128, error) {
			number, err := textAt(p)
			if err != nil {
				return int128{}, err
			}
			return c.unscaled(number)
		}
	}
	return func(dst *plainValues, p unsafe.Pointer) (uint64, error) {
		n, err := unscaled(p)
		if c.storedAsInteger() {
			return n.low, err
		}
		wide := n.bytes()
		return dst.appendFixed(wide[:]), err
	}
}

// floatUnscaler takes a float as the fewest digits that read back equal.
func (c *columnType) floatUnscaler(width int) func(unsafe.Pointer) (int128, error) {
	// No two numbers of 15 digits are the same float64, so one that reads back equal is the shortest.
	scale, limit := math.Pow10(c.Scale), math.Pow10(min(c.Precision, 15))
	const maxExactScale = 22
	var number []byte
	return func(p unsafe.Pointer) (int128, error) {
		if width == 32 {
			number = strconv.AppendFloat(number[:0], float64(*(*float32)(p)), 'f', -1, width)
			return c.unscaled(borrowed(number))
		}
		f := *(*float64)(p)
		if n := math.RoundToEven(f * scale); math.Abs(n) < limit && n/scale == f && c.Scale <= maxExactScale {
			return widen(int64(n)), nil
		}
		number = strconv.AppendFloat(number[:0], f, 'f', -1, width)
		return c.unscaled(borrowed(number))
	}
}
