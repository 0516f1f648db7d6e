// Package filter is the options by which a reader yields only some rows: files.Equal, files.AtLeast and files.Below.
//
// Each becomes a [Test] of one field of the decoded record, and that alone decides what is yielded. Skipping folders
// and parts of files only saves reading rows that a test would fail.
package filter

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

// Op is how a column is compared. It is also the key of the option, under the name that libs/files gives it.
type Op = graph.OptionKey[Operands]

// The comparisons.
const (
	Equal   Op = "Equal"
	AtLeast Op = "AtLeast"
	Below   Op = "Below"
)

var ops = []Op{Equal, AtLeast, Below}

// Test is a filter on one field of a record. Any goroutine may use it.
type Test struct {
	Op    Op
	Field schema.Field
	// Values is a slice of the field's type without its pointer or its flag. Only Equal has other than one.
	Values reflect.Value

	text  string
	holds func(content unsafe.Pointer) bool
}

// Set is tests of which all must hold.
type Set []Test

// Of reads the filters of a reader, whose records have those columns or none, and marks their fields as Filtered.
func Of(n *graph.Node, columns []schema.Field) (set Set) {
	for _, op := range ops {
		for _, operands := range op.All(n) {
			text := fmt.Sprintf("%s(%v)", op, operands)
			test, err := newTest(op, operands, columns)
			if err != nil {
				n.Refuse(fmt.Errorf("%s: %w", text, err))
				continue
			}
			test.text = text
			set = append(set, test)
			columns[slices.IndexFunc(columns, func(f schema.Field) bool { return f.Type == test.Field.Type })].Filtered = true
		}
	}
	return set
}

func newTest(op Op, operands Operands, columns []schema.Field) (Test, error) {
	if len(columns) == 0 {
		return Test{}, errors.New("its records have no columns; read a struct with files.CSV, files.JSONL or parquet.Read, or use Filter")
	}
	picked, err := (&schema.Type{Fields: columns}).Pick([]string{operands.Column})
	if err != nil {
		return Test{}, err
	}
	f, values := picked[0], operands.Values
	switch given := values.Type().Elem(); {
	case f.Form != schema.Leaf || f.Go.Kind() == reflect.Slice && !f.OwnText:
		return Test{}, fmt.Errorf("field %s is a %v, not one value that can be compared; use Filter", f.Where, f.Go)
	case op != Equal && !isOrdered(f.Go):
		return Test{}, fmt.Errorf("field %s is a %v, which has no order; use files.Equal or Filter", f.Where, f.Go)
	case f.Pointer && given == reflect.PointerTo(f.Go):
		if values, err = targetsOf(values); err != nil {
			return Test{}, err
		}
	case given == f.Flagged:
		if values, err = valuesOf(values); err != nil {
			return Test{}, err
		}
	case given != f.Go && f.Holds == schema.Timestamp && schema.WrapsTime(given):
		values = reflect.SliceAt(f.Go, values.UnsafePointer(), values.Len())
	case given != f.Go:
		return Test{}, fmt.Errorf("its value is of type %v, and field %s holds %v; write files.%s[%[3]v](%[5]q, …) with a value of that type",
			given, f.Where, f.Go, op, operands.Column)
	}
	return Test{Op: op, Field: f, Values: values, holds: compile(op, values)}, nil
}

func isOrdered(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return zero.CanInt() || zero.CanUint() || zero.CanFloat() || t.Kind() == reflect.String || schema.WrapsTime(t)
}

const nullAdvice = "and a null fails every filter; to find nulls, use Filter"

// valuesOf takes a slice of a [schema.Flagged] type.
func valuesOf(flagged reflect.Value) (reflect.Value, error) {
	values := reflect.Zero(reflect.SliceOf(flagged.Type().Elem().Field(0).Type))
	for _, v := range flagged.Seq2() {
		if !v.Field(1).Bool() {
			return values, fmt.Errorf("a value is null, %s", nullAdvice)
		}
		values = reflect.Append(values, v.Field(0))
	}
	return values, nil
}

func targetsOf(pointers reflect.Value) (reflect.Value, error) {
	targets := reflect.Zero(reflect.SliceOf(pointers.Type().Elem().Elem()))
	for _, p := range pointers.Seq2() {
		if p.IsNil() {
			return targets, fmt.Errorf("a value is nil, %s", nullAdvice)
		}
		targets = reflect.Append(targets, p.Elem())
	}
	return targets, nil
}

// content returns where the field's value is in a record, or nil for a null.
func (t *Test) content(record unsafe.Pointer) unsafe.Pointer {
	p := unsafe.Add(record, t.Field.Offset)
	switch {
	case t.Field.Pointer:
		return *(*unsafe.Pointer)(p)
	case t.Field.Flagged != nil && !*t.Field.Flag(p):
		return nil
	}
	return p
}

// Passes reports whether the test holds for a record. It cannot see a null that was read as zero.
func (t *Test) Passes(record unsafe.Pointer) bool {
	content := t.content(record)
	return content != nil && t.holds(content)
}

// Holds is Passes for a value that is not null, and not yet in a record.
func (t *Test) Holds(value unsafe.Pointer) bool { return t.holds(value) }

// Differing returns a function that gives the field of a record, as text, if that is neither null nor as in model.
func (t *Test) Differing(model unsafe.Pointer) func(record unsafe.Pointer) (text string, differs bool) {
	values := reflect.Zero(t.Values.Type())
	if content := t.content(model); content != nil {
		values = reflect.Append(values, reflect.NewAt(t.Field.Go, content).Elem())
	}
	same := compile(Equal, values)
	return func(record unsafe.Pointer) (string, bool) {
		if content := t.content(record); content != nil && !same(content) {
			return spell(reflect.NewAt(t.Field.Go, content).Elem()), true
		}
		return "", false
	}
}

// Passes reports whether every test holds. A decoder gives a nil record for a row with a null in a Filtered field.
func (s Set) Passes(record unsafe.Pointer) bool {
	if record == nil {
		return false
	}
	for i := range s {
		if !s[i].Passes(record) {
			return false
		}
	}
	return true
}

// String gives the calls that made the tests, by column.
func (s Set) String() string {
	var texts []string
	for _, t := range slices.SortedStableFunc(slices.Values(s), func(a, b Test) int { return cmp.Compare(a.Field.Offset, b.Field.Offset) }) {
		texts = append(texts, t.text)
	}
	return strings.Join(texts, " and ")
}
