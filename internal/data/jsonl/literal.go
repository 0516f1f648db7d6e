package jsonl

import (
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
)

// literal is a valid value that has been cut out of its line, for a type that takes it whole.
type literal struct {
	raw string
	// text is what a string holds. For other values it is raw.
	text       string
	start, end int
}

// cut sets v to the value at i, and reports whether that is valid.
func (d *decoder) cut(v *literal, s string, i int) bool {
	if v.start = i; at(s, i) == '"' {
		if v.text, v.end = d.strings.read(s, i); v.end != stopped {
			v.raw = s[i:v.end]
		}
	} else if v.end = skipValue(s, i, d.depth); v.end != stopped {
		v.raw, v.text = s[i:v.end], s[i:v.end]
	}
	return v.end != stopped
}

func (v *literal) isString() bool { return v.raw[0] == '"' }
func (v *literal) isScalar() bool { return v.raw[0] != '{' && v.raw[0] != '[' }

func startsNumber(c byte) bool { return c == '-' || isDigit(c) }

// other stores a value that is not simply read into its type, or says why it does not fit. If dst is the target of
// a pointer, that is given too.
func (d *decoder) other(n *node, v *literal, dst unsafe.Pointer, pointer *unsafe.Pointer) int {
	var err error
	switch {
	case n.kind == timeKind && (n.epoch != 0 && v.isString() || startsNumber(v.raw[0])):
		return d.spell(n, v, dst, pointer)
	case n.kind == timeKind && v.isString():
		// A refusal by package time costs many times what a parse does, so it sees only what it is likely to take.
		if !mayBeRFC3339(v.raw) || (*time.Time)(dst).UnmarshalJSON(unsafe.Slice(unsafe.StringData(v.raw), len(v.raw))) != nil {
			return d.spell(n, v, dst, pointer)
		}
	case n.kind == timeKind && v.raw == "{}" && !has[json.Marshaler](n.typ):
		// That is all that encoding/json writes of a type that is defined from time.Time.
	case n.kind == stringKind && skipNumber(v.raw, 0) != stopped:
		*(*string)(dst) = v.raw
	case n.kind == ownJSONKind:
		err = reflect.NewAt(n.typ, dst).Interface().(json.Unmarshaler).UnmarshalJSON(d.lend(v.raw))
	case n.kind == ownTextKind && v.isString():
		err = reflect.NewAt(n.typ, dst).Interface().(encoding.TextUnmarshaler).UnmarshalText(d.lend(v.text))
	case n.spelled && v.isScalar():
		return d.spell(n, v, dst, pointer)
	case n.kind == numberKind && skipNumber(v.text, 0) == len(v.text):
		*(*string)(dst) = v.text
	case n.kind == numberKind && v.isString():
		err = fmt.Errorf("json: invalid number literal, trying to unmarshal %q into Number", v.raw)
	case n.kind == sliceKind && n.elem.goKind == reflect.Uint8 && v.isString():
		*(*[]byte)(dst), err = base64.StdEncoding.AppendDecode([]byte{}, d.lend(v.text))
	default:
		err = &json.UnmarshalTypeError{Value: describe(v.raw), Type: n.typ}
	}
	return d.verdict(err, n, v, dst, pointer)
}

// verdict gives a value whose type was refused a chance as another spelling. What a type's own method refuses
// for any other reason stays refused.
func (d *decoder) verdict(err error, n *node, v *literal, dst unsafe.Pointer, pointer *unsafe.Pointer) int {
	if err == nil {
		return v.end
	}
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType && n.spelled && v.isScalar() {
		return d.spell(n, v, dst, pointer)
	}
	return d.fail(fault{err: err})
}

// lend returns a copy that a method may change, and that lasts until the next call.
func (d *decoder) lend(text string) []byte {
	d.scratch = append(d.scratch[:0], text...)
	return d.scratch
}

func mayBeRFC3339(quoted string) bool {
	end := len(quoted) - 1
	return end > len(`"2006-01-02T`) && quoted[len(`"2006-01-02`)] == 'T' &&
		(quoted[end-1] == 'Z' || quoted[end-len("+07:00")] == '+' || quoted[end-len("-07:00")] == '-')
}

// spell stores a number, a time or a boolean that is spelled as in a cell of a CSV file.
func (d *decoder) spell(n *node, v *literal, dst unsafe.Pointer, pointer *unsafe.Pointer) int {
	text, style := strings.TrimSpace(v.text), &d.bareStyle
	if v.isString() {
		style = d.style
	}
	var err error
	switch {
	case pointer != nil && column.IsNull(text):
		*pointer, d.nullAt = nil, v.start
	case n.optional && column.IsNull(text):
		n.at(dst).SetZero()
		d.nullAt = v.start
	case text == "":
		err = column.ErrMissing
	default:
		err = n.leaf.Parse(dst, text, style)
	}
	if err != nil {
		return d.fail(fault{err: err, misspelled: *v})
	}
	return v.end
}

// quoted stores a field that has the tag option string. Its quotes hold JSON, or else any spelling that the field
// would take without the option. It leaves strings and types with methods to encoding/json.
func (d *decoder) quoted(n *node, s string, i int, dst unsafe.Pointer) int {
	var v literal
	if !d.cut(&v, s, i) {
		return stopped
	}
	leaf, content, pointer := n.elem, dst, (*unsafe.Pointer)(nil)
	if leaf.kind == pointerKind {
		leaf, pointer = leaf.elem, (*unsafe.Pointer)(dst)
		content = d.target(leaf, pointer)
	}
	switch isNumber := leaf.kind == signedKind || leaf.kind == unsignedKind || leaf.kind == floatKind; {
	case isNumber && startsNumber(at(v.text, 0)) && leaf.parseNumber(v.text, content):
		return v.end
	case isNumber || leaf.kind == boolKind || !v.isString() && leaf.kind == stringKind:
		return d.value(n.elem, s, i, dst)
	}
	d.scratch = fmt.Appendf(d.scratch[:0], `{"V":%s}`, v.raw)
	err := json.Unmarshal(d.scratch, reflect.NewAt(n.typ, dst).Interface())
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		wrong.Field = ""
	}
	return d.verdict(err, leaf, &v, content, pointer)
}
