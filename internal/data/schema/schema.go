// Package schema sees a struct as named columns. Every format takes from it which fields are columns, what
// their tags say, how names match, and why a type is refused.
package schema

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/internal/base/embedding"
)

// Format is what the mapping needs to know of a format.
type Format struct {
	// Tag is the key of the struct tag that names columns.
	Tag string
	// Typed is set if columns have types, and tags have options to choose them. Otherwise every value is
	// text, and options that are meant for other libraries, such as omitempty, are passed over.
	Typed bool
}

// Form is how a type is made of others.
type Form uint8

// The forms of a type.
const (
	Leaf Form = iota
	List
	Map
	Struct
)

// Type is a Go type as a format sees it.
type Type struct {
	Form Form
	// Go is the type without its pointer or its flag, if it has one. It never has both.
	Go      reflect.Type
	Pointer bool
	// Flagged is the rdd.Optional or sql.Null type that holds the value, or nil. The rest of the Type describes that
	// value, which starts where the holder does. [Type.Flag] finds the flag, which alone says whether it is null.
	Flagged reflect.Type
	flagAt  uintptr
	// Nullable says that the zero value stands for a null, in reading and in writing. It is so for a pointer, a slice,
	// a map and a Flagged type, and in a typed format for a field that is tagged optional.
	Nullable bool
	// Optional says that a null reads as the zero value, even if the type is not Nullable. The tag option sets it
	// on the field's type, and on the elements of its slices and maps.
	Optional bool
	// Literal is a Flagged type or a time's wrapper as its Go declaration has it: a Struct of its fields, or a leaf
	// with OwnText. It occupies the same memory, and is for reading files that hold it so. It is nil for other types.
	Literal *Type
	// Where names the field in errors: "Order.Items.Price".
	Where string
	// Err says why the format cannot hold the type, or a part of it. Only the Fields of a record may then be used.
	Err error

	// Holds is what the Go type of a leaf holds, and Column is what it is stored as. A Timestamp's memory is a
	// time.Time, though Go may be a type that [WrapsTime].
	Holds  Class
	Column Scalar
	// Chosen says that the tag asks for that Column, which is otherwise the Go type's default.
	Chosen, Dict bool
	// OwnText says that a leaf of Text is reached through [OwnText], and not as a string.
	OwnText bool
	// Epoch, if not zero, is the unit of a Timestamp that is a number counted from 1970.
	Epoch time.Duration

	Key, Elem *Type
	Fields    []Field
	// Witness, if a reader has set it on a struct, is told the names that the input has for it.
	Witness func(name string)
}

// Note tells the struct's Witness, if it has one.
func (s *Type) Note(name string) {
	if s.Witness != nil {
		s.Witness(name)
	}
}

// Field is an exported field of a struct, or of a struct embedded in it.
type Field struct {
	*Type
	Name  string
	Index []int
	// Offset is where the field starts in the struct that has it among its Fields.
	Offset uintptr
	// MissingOK lets a file lack the column. Required lets no file or record lack it, even if it is Nullable.
	MissingOK, Required bool
	// Filtered says that a reader has a filter on the column, which a null fails even where it reads as zero.
	Filtered bool
}

// Of maps the type of a record. It fails only if that has no columns; see [Type.Err] too.
func (f Format) Of(t reflect.Type) (*Type, error) {
	if t.Kind() != reflect.Struct || t == timeType {
		return nil, fmt.Errorf("the record is a %v; use a struct with an exported field for each column", t)
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	record := &Type{Go: t, Where: cmp.Or(name, "struct")}
	if f.fillStruct(record, []reflect.Type{t}); len(record.Fields) == 0 {
		return nil, record.Err
	}
	return record, nil
}

// typeOf takes the types that enclose t, to notice one that holds itself.
func (f Format) typeOf(t reflect.Type, tg tag, where string, outer []reflect.Type) *Type {
	if value, _, ok := Flagged(t); ok && !canBeNull(value.Type) {
		return f.flaggedType(t, tg, where, outer)
	}
	target := embedding.Target(t)
	if target == timeType || !WrapsTime(target) || !f.Typed && tg.Epoch == 0 && f.hasOwnText(target) && declaresText(target) {
		return f.holding(f.classOf(target), t, tg, where, outer)
	}
	s := f.holding(Timestamp, t, tg, where, outer)
	if literal := f.holding(f.classOf(target), t, tag{nullable: tg.nullable}, where, outer); literal.Err == nil {
		s.Literal = literal
	}
	return s
}

// holding maps a type whose class has been settled.
func (f Format) holding(class Class, t reflect.Type, tg tag, where string, outer []reflect.Type) *Type {
	s := &Type{Go: embedding.Target(t), Pointer: t.Kind() == reflect.Pointer, Where: where, Holds: class, Dict: tg.dict, Optional: tg.Optional}
	if t = s.Go; class == Timestamp {
		s.Epoch = tg.Epoch
	}
	canBeNil := s.Holds != Text && (t.Kind() == reflect.Slice || t.Kind() == reflect.Map)
	s.Nullable = s.Pointer || canBeNil || tg.nullable
	inner, within := tag{column: tg.column, dict: tg.dict, Options: tg.Options}, append(slices.Clip(outer), t)
	switch {
	case s.Holds == Unknown && slices.Contains(outer, t):
		s.Err = s.errorf("%v holds itself, and columns cannot", t)
	case !f.Typed && s.Pointer && canBeNil:
		s.Err = s.errorf("*%v can be nil in two ways, and text has only one; drop the pointer", t)
	case s.Holds != Unknown && (f.Typed || s.Holds != Binary):
		s.OwnText = s.Holds == Text && f.hasOwnText(t)
		s.Chosen = tg.column.Class != Unknown
		s.Column, s.Err = s.storedAs(tg.column)
	case t.Kind() == reflect.Slice && s.Holds != Binary:
		s.Form, s.Elem = List, f.typeOf(t.Elem(), inner, where, within)
		s.Err = s.Elem.Err
	case t.Kind() == reflect.Map && f.Typed && f.classOf(t.Key()) == Unknown && !WrapsTime(t.Key()):
		s.Err = s.errorf("the keys of a map cannot be of type %v; use a slice of structs", t.Key())
	case t.Kind() == reflect.Map:
		s.Form, s.Key, s.Elem = Map, f.typeOf(t.Key(), tag{}, where, within), f.typeOf(t.Elem(), inner, where, within)
		s.Err = cmp.Or(s.Key.Err, s.Elem.Err)
	case t.Kind() == reflect.Struct && (tg.dict || tg.column != Scalar{}):
		s.Err = s.errorf("the tag describes one column, but %v is a struct; tag its fields", t)
	case t.Kind() == reflect.Struct:
		f.fillStruct(s, within)
	default:
		s.Err = s.errorf("no column can hold a %v; use a string, or a struct with MarshalText and UnmarshalText, or tag it `%s:\"-\"`", t, f.Tag)
	}
	return s
}

func (f Format) fillStruct(s *Type, outer []reflect.Type) {
	s.Form = Struct
	if f.addFields(s, s.Go, nil, outer); len(s.Fields) == 0 {
		s.Err = s.errorf("%v has no exported field; start the name of each column's field with a capital", s.Go)
	}
}

// addFields adds those of t, which is s or is embedded in it at index.
func (f Format) addFields(s *Type, t reflect.Type, index []int, outer []reflect.Type) {
	for field := range t.Fields() {
		if s.Err != nil && len(outer) > 1 {
			return // types that hold one another have too many paths to follow them all
		}
		text, at := field.Tag.Get(f.Tag), slices.Concat(index, field.Index)
		tg, err := f.tagOf(field)
		tagged, name := tg.name != "" || f.Typed && text != "", cmp.Or(tg.name, field.Name)
		switch same := slices.IndexFunc(s.Fields, func(other Field) bool { return other.Name == name }); {
		case text == "-", !f.Typed && tg.name == "-":
			continue
		case !tagged && f.addsItsFields(field):
			f.addFields(s, field.Type, at, outer)
			continue
		case field.IsExported() && same >= 0:
			err = fmt.Errorf("it and %s are both the column %q; rename one in its %s tag", s.Fields[same].Where, name, f.Tag)
		case field.IsExported():
		case f.Typed && (tagged || field.Anonymous), embedding.HoldsData(field, f.Tag):
			err = fmt.Errorf("it is not exported, so it cannot be a column; export it, or tag it `%s:\"-\"`", f.Tag)
		default:
			continue
		}
		typ := f.typeOf(field.Type, tg, s.Where+"."+field.Name, outer)
		if err != nil {
			typ.Err = typ.errorf("%w", err)
		}
		s.Err = errors.Join(s.Err, typ.Err)
		s.Fields = append(s.Fields, Field{Type: typ, Name: name, Index: at, Offset: offsetOf(s.Go, at), MissingOK: tg.MissingOK, Required: tg.Required})
	}
}

// addsItsFields reports whether a field is an embedded struct that is not one value. The methods of an
// unexported one cannot be called, but those of a field that it has them from can.
func (f Format) addsItsFields(field reflect.StructField) bool {
	if !field.Anonymous || field.Type.Kind() != reflect.Struct || embedding.IsOpaque(field.Type) {
		return false
	}
	_, promoted := embedding.MarshalText.Source(field.Type)
	return f.classOf(field.Type) == Unknown || promoted && !field.IsExported()
}

func (s *Type) errorf(format string, args ...any) error {
	return fmt.Errorf("field %s: %w", s.Where, fmt.Errorf(format, args...))
}

// NullError is for a null in a typed format's column, whose field is not Nullable.
func (s *Type) NullError() error {
	return fmt.Errorf("it is null, which field %s, a %v, cannot be; make that a *%[2]v, or read nulls as zero with the tag `wick:\"optional\"`", s.Where, s.Go)
}
