package jsonl

import (
	"bytes"
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/wick/wick/internal/base/embedding"
	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/schema"
)

// speller makes formats that give the bytes that encoding/json does, except for flagged types, wrappers of times and
// times with a unit. Those can be anywhere, so it goes through every container itself. It writes the usual single
// values too, which is several times quicker, and hands the library all the others, so its rarer rules are not repeated.
type speller struct {
	encoder *json.Encoder
	encoded bytes.Buffer
	// fields checks the types that only the values of interfaces show.
	fields *fieldCheck
	// known has nil for a format that is being made.
	known map[place]column.Format
	// depth counts the values under way that could hold themselves.
	depth int
}

// place is a type, with what else decides how it is written.
type place struct {
	typ   reflect.Type
	epoch time.Duration
	// addressable says that encoding/json would call methods on a pointer to it. It does not in a map or an interface.
	addressable bool
	// nullable says that a pointer holds it, so that a null is taken.
	nullable bool
}

func (at place) elem(addressable bool) place {
	return place{typ: at.typ.Elem(), epoch: at.epoch, addressable: addressable}
}

func (at place) implements(methods reflect.Type) bool {
	// The methods of a pointer are left to its target.
	return at.typ.Kind() != reflect.Pointer && at.typ.Implements(methods) || at.addressable && reflect.PointerTo(at.typ).Implements(methods)
}

func newSpeller(fields *fieldCheck) *speller {
	s := &speller{fields: fields, known: map[place]column.Format{}}
	s.encoder = json.NewEncoder(&s.encoded)
	s.encoder.SetEscapeHTML(false)
	return s
}

func (s *speller) byLibrary(at place) column.Format {
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
		v := reflect.NewAt(at.typ, p)
		if s.encoded.Reset(); !at.addressable {
			v = v.Elem()
		}
		err := s.encoder.Encode(v.Interface())
		return append(buf, bytes.TrimSuffix(s.encoded.Bytes(), []byte("\n"))...), err
	}
}

func (s *speller) formatOf(at place) column.Format {
	format, met := s.known[at]
	if !met {
		s.known[at] = nil
		format = s.newFormat(at)
		s.known[at] = format
	} else if format == nil {
		return s.guarded(at, func(buf []byte, p unsafe.Pointer) ([]byte, error) {
			if format == nil {
				format = s.known[at]
			}
			return format(buf, p)
		})
	}
	return format
}

// guarded is for a value that could hold itself. Once that seems likely, it has the library look.
func (s *speller) guarded(at place, format column.Format) column.Format {
	const suspect = 1000
	library := s.byLibrary(at)
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		if s.depth++; s.depth == suspect {
			_, err = library(nil, p)
		}
		if err == nil {
			buf, err = format(buf, p)
		}
		s.depth--
		return buf, err
	}
}

func (s *speller) newFormat(at place) column.Format {
	t, library := at.typ, s.byLibrary(at)
	layout, isFlagged := flaggedOf(t)
	switch kind := t.Kind(); {
	case at.epoch != 0 && schema.WrapsTime(t):
		return column.EpochFormat(at.epoch)
	case isTime(t, 0, embedding.MarshalJSON, embedding.MarshalText):
		return timeFormat(s.byLibrary(place{typ: reflect.TypeFor[time.Time](), addressable: at.addressable}))
	case isFlagged:
		return s.flaggedFormat(at, layout)
	case at.implements(reflect.TypeFor[json.Marshaler]()), at.implements(reflect.TypeFor[encoding.TextMarshaler]()), t == reflect.TypeFor[json.Number]():
	case column.IntegerFormats[kind] != nil:
		return column.IntegerFormats[kind]
	case kind == reflect.Bool:
		return func(buf []byte, p unsafe.Pointer) ([]byte, error) { return strconv.AppendBool(buf, *(*bool)(p)), nil }
	case kind == reflect.Float32:
		return floatFormat[float32](library)
	case kind == reflect.Float64:
		return floatFormat[float64](library)
	case kind == reflect.String:
		return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
			if text := *(*string)(p); needsNoEscape(text) {
				return append(append(append(buf, '"'), text...), '"'), nil
			}
			return library(buf, p)
		}
	case kind == reflect.Pointer:
		content := s.formatOf(place{typ: t.Elem(), epoch: at.epoch, addressable: true, nullable: true})
		return nullOr(func(buf []byte, p unsafe.Pointer) ([]byte, error) { return content(buf, *(*unsafe.Pointer)(p)) })
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return nullOr(listFormat(s.formatOf(at.elem(true)), t.Elem().Size(), schema.Elements))
	case kind == reflect.Array:
		return listFormat(s.formatOf(at.elem(at.addressable)), t.Elem().Size(), func(p unsafe.Pointer) (unsafe.Pointer, int) { return p, t.Len() })
	case kind == reflect.Map && keyTextOf(t.Key()) != nil:
		return nullOr(s.mapFormat(at))
	case kind == reflect.Interface:
		return s.guarded(at, s.interfaceFormat(t))
	case kind == reflect.Struct:
		return s.objectFormat(at)
	}
	return library
}

// flaggedFormat writes the literal form only where the value alone would read back as something else. As in other
// formats, that is always so for a type that can be null in two ways.
func (s *speller) flaggedFormat(at place, f flagged) column.Format {
	_, holdsFlagged := flaggedOf(f.value)
	kind := f.value.Kind()
	literal := at.nullable || holdsFlagged || kind == reflect.Pointer
	value := s.formatOf(place{typ: f.value, epoch: at.epoch, addressable: at.addressable})
	var empty unsafe.Pointer // what stands for a nil slice or map that is present
	if kind == reflect.Slice || kind == reflect.Map {
		empty = emptyOf(f.value)
	}
	return func(buf []byte, p unsafe.Pointer) (_ []byte, err error) {
		start, present, content := len(buf), *f.flag(p), p
		switch {
		case literal:
		case !present:
			return append(buf, "null"...), nil
		case empty != nil && *(*unsafe.Pointer)(p) == nil && !has[json.Marshaler](f.value):
			content = empty
		}
		if buf, err = value(buf, content); err != nil {
			return nil, err
		}
		if text := unsafe.String(&buf[start], len(buf)-start); !literal && text != "null" && !f.isLiteral(text) {
			return buf, nil
		}
		if buf = slices.Insert(buf, start, []byte(f.opening)...); present {
			return append(buf, f.present...), nil
		}
		return append(buf, f.absent...), nil
	}
}

// emptyOf returns the address of a slice or a map that is empty and not nil.
func emptyOf(t reflect.Type) unsafe.Pointer {
	v := reflect.New(t)
	if t.Kind() == reflect.Map {
		v.Elem().Set(reflect.MakeMap(t))
	} else {
		v.Elem().Set(reflect.MakeSlice(t, 0, 0))
	}
	return v.UnsafePointer()
}

func timeFormat(library column.Format) column.Format {
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
		if _, offset := (*time.Time)(p).Zone(); offset%60 == 0 {
			if text, err := column.FormatTime(append(buf, '"'), p); err == nil {
				return append(text, '"'), nil
			}
		}
		return library(buf, p)
	}
}

func floatFormat[F float32 | float64](library column.Format) column.Format {
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
		f := *(*F)(p)
		if size := math.Abs(float64(f)); size == 0 || 1e-6 <= size && size < 1e16 {
			return bytes.TrimSuffix(column.AppendFloat(buf, float64(f), 8*int(unsafe.Sizeof(f))), []byte(".0")), nil
		}
		return library(buf, p)
	}
}

// isEscaped marks the bytes that JSON escapes, and those that are not ASCII.
var isEscaped = func() (marks [256]byte) {
	for c := range marks {
		if c < ' ' || c == '"' || c == '\\' {
			marks[c] = 1
		}
		marks[c] |= byte(c) & utf8.RuneSelf
	}
	return marks
}()

func needsNoEscape(text string) bool {
	var found byte
	for i := range len(text) {
		found |= isEscaped[text[i]]
	}
	return found == 0 || found == utf8.RuneSelf && utf8.ValidString(text) && !strings.Contains(text, "\u2028") && !strings.Contains(text, "\u2029")
}

// nullOr is for a pointer, or a slice or a map, which start with one.
func nullOr(content column.Format) column.Format {
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
		if *(*unsafe.Pointer)(p) == nil {
			return append(buf, "null"...), nil
		}
		return content(buf, p)
	}
}
