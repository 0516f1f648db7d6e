package filter

import (
	"crypto/sha256"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/internal/data/schema"
)

// maxShownRunes bounds the values in a filter's description, which events and manifests carry.
const maxShownRunes = 200

// Operands is what a filter was given.
type Operands struct {
	Column string
	// Values is a slice that nothing changes.
	Values reflect.Value
}

// String is the same in every process for the same values, in whatever order, and differs for any others.
func (o Operands) String() string {
	texts := make([]string, o.Values.Len())
	for i := range texts {
		texts[i] = spell(o.Values.Index(i))
	}
	slices.Sort(texts)
	all := strings.Join(slices.Insert(texts, 0, strconv.Quote(o.Column)), ", ")
	if shown := fmt.Sprintf("%.*s", maxShownRunes, all); shown != all {
		return fmt.Sprintf("%s… of %d in all, whose checksum is %.8x", shown, o.Values.Len(), sha256.Sum256([]byte(all)))
	}
	return all
}

// spell goes by the value, since a String method may give two values one text. It takes an addressable one.
func spell(v reflect.Value) string {
	switch _, _, flagged := schema.Flagged(v.Type()); {
	case flagged && v.Field(1).Bool():
		return spell(v.Field(0))
	case flagged:
		return "null"
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return spell(v.Elem())
	case v.Kind() == reflect.Pointer:
		return "nil"
	case v.Kind() == reflect.String:
		return strconv.Quote(v.String())
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool())
	case schema.WrapsTime(v.Type()):
		return (*time.Time)(v.Addr().UnsafePointer()).UTC().Format(time.RFC3339Nano)
	case v.Type() == reflect.TypeFor[time.Duration]():
		return time.Duration(v.Int()).String()
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
	case isByteArray(v.Type()):
		return fmt.Sprintf("0x%x", v.Bytes())
	}
	if text, ok := ownText(v); ok {
		return strconv.Quote(text)
	}
	return "…" // which no column can be compared with
}

func isByteArray(t reflect.Type) bool {
	return t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8
}

// ownText takes an addressable value.
func ownText(v reflect.Value) (string, bool) {
	m, ok := v.Addr().Interface().(encoding.TextMarshaler)
	if !ok {
		return "", false
	}
	text, err := m.MarshalText()
	return string(text), err == nil
}
