package schema

import (
	"reflect"
	"strings"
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

// WrapsTime reports whether t is a [time.Time] and nothing more: that type, one defined from it, or a struct
// that only embeds such a type. A pointer to it may be used as a *time.Time.
func WrapsTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct &&
		(t.ConvertibleTo(timeType) || t.NumField() == 1 && t.Field(0).Anonymous && WrapsTime(t.Field(0).Type))
}
