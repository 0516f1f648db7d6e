package column

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
)

// Formatter spells the values of one field. It has buffers of its own, so it serves one goroutine.
type Formatter struct {
	// Alphabet, if it is not empty, has every byte that a value may be spelled with, and none is spelled with nothing.
	Alphabet string
	offset   uintptr
	nullable bool
	flagged  *schema.Type // nil unless it has a flag
	format   Format
}

// Format appends the value at p.
type Format func(buf []byte, p unsafe.Pointer) ([]byte, error)

// NewFormatter is for a field that has no Err.
func NewFormatter(f schema.Field, style *Style) *Formatter {
	format, alphabet := contentFormat(f.Type, style)
	formatter := &Formatter{Alphabet: alphabet, offset: f.Offset, nullable: f.Nullable, format: format}
	if f.Pointer {
		formatter.format = func(buf []byte, p unsafe.Pointer) ([]byte, error) { return format(buf, *(*unsafe.Pointer)(p)) }
	} else if f.Flagged != nil {
		if formatter.nullable, formatter.flagged = false, f.Type; alphabet == "" {
			formatter.format = flaggedFormat(f.Type, format)
		}
	}
	return formatter
}

// Append appends the field's value in record, or reports that it is nil.
func (f *Formatter) Append(buf []byte, record unsafe.Pointer) (text []byte, null bool, err error) {
	p := unsafe.Add(record, f.offset)
	if f.nullable && *(*unsafe.Pointer)(p) == nil || f.flagged != nil && !*f.flagged.Flag(p) { // a slice and a map start with a pointer too
		return buf, true, nil
	}
	text, err = f.format(buf, p)
	return text, false, err
}

const integerAlphabet = "0123456789-"

// IntegerFormats has the format of each kind of integer.
var IntegerFormats = map[reflect.Kind]Format{
	reflect.Int: formatInt[int], reflect.Int8: formatInt[int8], reflect.Int16: formatInt[int16], reflect.Int32: formatInt[int32], reflect.Int64: formatInt[int64],
	reflect.Uint: formatUint[uint], reflect.Uint8: formatUint[uint8], reflect.Uint16: formatUint[uint16], reflect.Uint32: formatUint[uint32],
	reflect.Uint64: formatUint[uint64], reflect.Uintptr: formatUint[uintptr],
}

func contentFormat(t *schema.Type, style *Style) (format Format, alphabet string) {
	switch {
	case t.OwnText:
		marshal := t.Marshaler()
		return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
			text, err := marshal(p)
			return append(buf, text...), err
		}, ""
	case t.Go == reflect.TypeFor[time.Duration]():
		return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
			return append(buf, (*(*time.Duration)(p)).String()...), nil
		}, ""
	case t.Form == schema.List:
		return listFormat(t), ""
	case t.Form == schema.Map:
		return mapFormat(t), ""
	case t.Form == schema.Struct:
		return structFormat(t), ""
	case t.Holds == schema.Text:
		return func(buf []byte, p unsafe.Pointer) ([]byte, error) { return append(buf, *(*string)(p)...), nil }, ""
	case t.Holds == schema.Bool:
		return func(buf []byte, p unsafe.Pointer) ([]byte, error) { return strconv.AppendBool(buf, *(*bool)(p)), nil }, "truefalse"
	case t.Holds == schema.Float:
		return style.marked(floatFormat(t.Go.Bits())), integerAlphabet + "+eInfNa" + string(rune(cmp.Or(style.Decimal, '.')))
	case t.Epoch != 0:
		return style.marked(EpochFormat(t.Epoch)), integerAlphabet + string(rune(cmp.Or(style.Decimal, '.')))
	case t.Holds == schema.Timestamp && style.Layout != "":
		return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
			return (*time.Time)(p).AppendFormat(buf, style.Layout), nil
		}, ""
	case t.Holds == schema.Timestamp:
		return FormatTime, integerAlphabet + "T:.Z+"
	}
	return IntegerFormats[t.Go.Kind()], integerAlphabet
}

// Lists, structs and maps are written as DuckDB writes them in a cell:
//
//	['a', 'it\'s', NULL]    {'name': 'a', 'size': 1.5}    {'a'=1, 'b'=2}
//
// A reader needs quotes only where the text does, and takes JSON and the notations of Python and Postgres too.

// nestedStyle is fixed, since the notation uses commas itself.
var nestedStyle = Style{Decimal: '.'}

// itemFormat spells a value inside a list, a struct or a map. Its function takes the address that f's Offset counts from.
func itemFormat(f schema.Field) Format {
	formatter, quoted := NewFormatter(f, &nestedStyle), f.Holds == schema.Text || f.Holds == schema.Timestamp && f.Epoch == 0
	if quoted && f.Flagged != nil { // in quotes, no value passes for the literal form
		formatter.format, _ = contentFormat(f.Type, &nestedStyle)
	}
	var plain []byte
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
		text, null, err := formatter.Append(buf, p)
		switch {
		case err != nil:
			return nil, err
		case null:
			return append(buf, "NULL"...), nil
		case quoted:
			plain = append(plain[:0], text[len(buf):]...)
			return appendQuoted(text[:len(buf)], plain), nil
		}
		return text, nil
	}
}

func listFormat(t *schema.Type) Format {
	item, size := itemFormat(schema.Field{Type: t.Elem}), t.Elem.Size()
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		first, count := schema.Elements(p)
		buf = append(buf, '[')
		for i := 0; i < count && err == nil; i++ {
			buf, err = item(appendComma(buf, i), unsafe.Add(first, uintptr(i)*size))
		}
		return append(buf, ']'), err
	}
}

func structFormat(t *schema.Type) Format {
	labels, items := make([][]byte, len(t.Fields)), make([]Format, len(t.Fields))
	for i, f := range t.Fields {
		labels[i], items[i] = append(appendQuoted(appendComma(nil, i), []byte(f.Name)), ": "...), itemFormat(f)
	}
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		buf = append(buf, '{')
		for i := 0; i < len(items) && err == nil; i++ {
			buf, err = items[i](append(buf, labels[i]...), p)
		}
		return append(buf, '}'), err
	}
}

// mapFormat sorts the members, so that equal maps have equal text.
func mapFormat(t *schema.Type) Format {
	entries, key, value := t.Entries(), itemFormat(schema.Field{Type: t.Key}), itemFormat(schema.Field{Type: t.Elem})
	keySize, valueSize := t.Key.Size(), t.Elem.Size()
	var text []byte
	var members [][]byte
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		keys, values, count := entries(p)
		text, members = text[:0], members[:0]
		for i := range uintptr(count) {
			start := len(text)
			if text, err = key(text, unsafe.Add(keys, i*keySize)); err != nil {
				return nil, err
			}
			if text, err = value(append(text, '='), unsafe.Add(values, i*valueSize)); err != nil {
				return nil, err
			}
			members = append(members, text[start:])
		}
		slices.SortFunc(members, bytes.Compare)
		buf = append(buf, '{')
		for i, member := range members {
			buf = append(appendComma(buf, i), member...)
		}
		return append(buf, '}'), nil
	}
}

func appendComma(buf []byte, i int) []byte {
	if i == 0 {
		return buf
	}
	return append(buf, ", "...)
}

func appendQuoted(buf, text []byte) []byte {
	buf = append(buf, '\'')
	for _, c := range text {
		if c == '\'' || c == '\\' {
			buf = append(buf, '\\')
		}
		buf = append(buf, c)
	}
	return append(buf, '\'')
}
