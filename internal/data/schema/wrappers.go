package schema

import (
	"reflect"
	"strings"

	"github.com/wick/wick/internal/base/embedding"
)

// Flagged returns the two fields of a struct that stands for a value or a null: an rdd.Optional, or one of the
// Null types of database/sql. They are known by name, so that no program links that package for it.
func Flagged(t reflect.Type) (value, flag reflect.StructField, ok bool) {
	ok = t.Kind() == reflect.Struct && t.NumField() == 2 &&
		(t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null") ||
			t.PkgPath() == rddPath && strings.HasPrefix(t.Name(), "Optional["))
	if !ok {
		return value, flag, false
	}
	return t.Field(0), t.Field(1), true
}

var rddPath = strings.TrimSuffix(reflect.TypeFor[Type]().PkgPath(), "internal/data/schema") + "libs/rdd"

// canBeNull reports whether a flag on t would be a second kind of null. Columns have only one, so such a flagged
// type, like one behind a pointer, stays a struct. A nil slice or map beside a flag that is set is just empty.
func canBeNull(t reflect.Type) bool {
	_, _, flagged := Flagged(t)
	return flagged || t.Kind() == reflect.Pointer
}

func (f Format) flaggedType(t reflect.Type, tg tag, where string, outer []reflect.Type) *Type {
	value, flag, _ := Flagged(t)
	tg.nullable = false
	bare := f.typeOf(value.Type, tg, where, outer)
	s := *bare
	s.Flagged, s.flagAt, s.Nullable = t, flag.Offset, true
	s.Literal = &Type{Form: Struct, Go: t, Nullable: true, Where: where, Err: bare.Err, Fields: []Field{
		{Type: bare, Name: value.Name, Index: value.Index},
		{Type: f.typeOf(flag.Type, tag{}, where+"."+flag.Name, outer), Name: flag.Name, Index: flag.Index, Offset: flag.Offset},
	}}
	return &s
}

// declaresText reports whether a time's wrapper has a text method other than those of time.Time.
func declaresText(wrapper reflect.Type) bool {
	return embedding.MarshalText.Owner(wrapper) != timeType || embedding.UnmarshalText.Owner(wrapper) != timeType
}

// WrapsTime reports whether t is a [time.Time] and nothing more: that type, one defined from it, or a struct
// that only embeds such a type. A pointer to it may be used as a *time.Time.
func WrapsTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct &&
		(t.ConvertibleTo(timeType) || t.NumField() == 1 && t.Field(0).Anonymous && WrapsTime(t.Field(0).Type))
}
