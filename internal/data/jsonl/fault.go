package jsonl

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/wick/wick/internal/data/text"
)

// fault is the first value of a record that did not fit its type.
type fault struct {
	err error
	// misspelled is the value, if err is from package column and so ends a sentence that starts with it.
	misspelled literal
	// path has the fields that hold the value, innermost first. key and value are where the member of the outermost starts.
	path       []string
	key, value int
}

// nullError ends a sentence that starts with a null.
type nullError struct{ typ reflect.Type }

func (e nullError) Error() string {
	return fmt.Sprintf("does not fit %v; make that a *%[1]v, or read nulls as zero with the tag `wick:\"optional\"`", e.typ)
}

// objectError ends a sentence that starts with an object.
type objectError struct{ error }

func (e objectError) Unwrap() error { return e.error }

func (d *decoder) fail(f fault) int {
	d.fault = f
	return stopped
}

// failIn notes that the fault, if there is one, is within a field.
func (d *decoder) failIn(f *field, key, value int) int {
	if d.fault.err != nil {
		d.fault.path, d.fault.key, d.fault.value = append(d.fault.path, f.path), key, value
	}
	return stopped
}

// explain says why s was not decoded. If the record has columns, it names the one at fault.
func (d *decoder) explain(s string, hasColumns bool) (row text.BadRow) {
	switch {
	case strings.IndexByte(s, 0) >= 0:
		return text.BadRow{Err: errors.New(`has zero bytes, as UTF-16 does; for that give files.Encoding("utf-16le") or "utf-16be"`)}
	case skipValue(s, 0, 0) != len(s):
		return text.BadRow{Err: fmt.Errorf("is not one whole JSON value: %w", syntaxError(s))}
	}
	f, subject := &d.fault, 0
	if hasColumns && len(f.path) > 0 {
		subject = f.value
		row.Column, _ = d.strings.read(s, f.key)
		row.Value = s[f.value:skipValue(s, f.value, 0)]
	}
	slices.Reverse(f.path)
	wrong, wrongType := errors.AsType[*json.UnmarshalTypeError](f.err)
	if wrongType && wrong.Field != "" {
		f.path = append(f.path, wrong.Field)
	}
	path := strings.Join(f.path, ".")
	switch nested := strings.Contains(path, "."); {
	case f.misspelled.raw != "" && f.misspelled.start == subject:
		if row.Err = f.err; row.Value != "" {
			row.Value = f.misspelled.text
		}
	case f.misspelled.raw != "" && nested:
		row.Err = fmt.Errorf("has %.40s at %s, which %w", f.misspelled.raw, path, f.err)
	case f.misspelled.raw != "":
		row.Err = fmt.Errorf("has %.40s, which %w", f.misspelled.raw, f.err)
	case errors.As(f.err, new(objectError)) && nested:
		row.Err = fmt.Errorf("has an object at %s that %w", path, f.err)
	case errors.As(f.err, new(objectError)):
		row.Err = f.err
	case wrongType && nested:
		row.Err = fmt.Errorf("has a JSON %s at %s, which does not fit %v", wrong.Value, path, wrong.Type)
	case wrongType:
		row.Err = fmt.Errorf("has a JSON %s that does not fit %v", wrong.Value, wrong.Type)
	default:
		row.Err = fmt.Errorf("does not fit: %w", f.err)
	}
	return row
}

var withoutNonFinite = strings.NewReplacer("NaN", "0", "Infinity", "0")

// syntaxError asks encoding/json, which has words for each way to go wrong.
func syntaxError(s string) error {
	return cmp.Or(json.Unmarshal([]byte(withoutNonFinite.Replace(s)), new(json.RawMessage)), errors.New("NaN or Infinity is part of a number"))
}

// describe names the type of a value other than null.
func describe(raw string) string {
	switch raw[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "bool"
	}
	if skipNonFinite(raw, 0) != stopped {
		return raw
	}
	return "number"
}
