package schema

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/internal/base/embedding"
)

// Class is what the values of a column mean.
type Class uint8

// The classes. A Go type holds one of those up to Timestamp; the rest come of tags and of files.
const (
	Unknown Class = iota
	Bool
	Signed
	Unsigned
	Float
	Text
	Binary
	Timestamp
	Date
	UUID
	Decimal
	TimeOfDay
	Duration
	OnlyNulls
)

// Scalar is the type of a column of single values, in no format's own terms.
type Scalar struct {
	Class  Class
	Bits   int // of an integer or a float
	Length int // of a fixed-length array

	Scale, Precision int
	Unit             time.Duration // of a date, a timestamp, a time of day or a duration
	Local            bool          // a timestamp with no zone
	JSON             bool
}

const (
	// Day is the unit of a date.
	Day = 24 * time.Hour
	// Microseconds reach every year that people use, and Spark reads nothing finer.
	defaultUnit = time.Microsecond
	// MaxInt64Precision is the most digits of a decimal that an int64 holds.
	MaxInt64Precision = 18
	maxPrecision      = 38
)

var timeType = reflect.TypeFor[time.Time]()

// OwnText is a pointer to a value that is stored as the text that it gives.
type OwnText interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// hasOwnText reports whether t is stored through [OwnText].
//
// A struct that only has the text of one of its fields is not. A typed format has better columns for all but
// a struct with no exported field, such as a netip.Addr or a big.Int.
func (f Format) hasOwnText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[OwnText]()) && !embedding.HidesText(t, f.Tag) &&
		(!f.Typed || t.Kind() == reflect.Struct && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported))
}

// classOf returns what a Go type holds when no tag says otherwise, or Unknown if it is not one value.
func (f Format) classOf(t reflect.Type) Class {
	switch zero := reflect.Zero(t); {
	case t == timeType:
		return Timestamp
	case t.Kind() == reflect.String, f.hasOwnText(t):
		return Text
	case t.Kind() == reflect.Bool:
		return Bool
	case zero.CanInt():
		return Signed
	case zero.CanUint():
		return Unsigned
	case zero.CanFloat():
		return Float
	case (t.Kind() == reflect.Slice || t.Kind() == reflect.Array && t.Len() > 0) && t.Elem().Kind() == reflect.Uint8:
		return Binary
	}
	return Unknown
}

// storedAs returns the column of a leaf, given what its tag asks for.
func (s *Type) storedAs(asked Scalar) (Scalar, error) {
	own := Scalar{Class: s.Holds}
	switch {
	case s.Holds == Timestamp:
		own.Unit = defaultUnit
	case s.Holds == Signed || s.Holds == Unsigned || s.Holds == Float:
		own.Bits = s.Go.Bits()
	case s.Holds == Binary && s.Go.Kind() == reflect.Array:
		own.Length = s.Go.Len()
	}
	if asked.Class == Unknown {
		return own, nil
	}
	if !slices.Contains(holders[asked.Class], s.Holds) || asked.Length != own.Length {
		return asked, s.errorf("a %v cannot hold %v; use %s", s.Go, asked, asked.GoTypes())
	}
	return asked, nil
}

// holders has the Go types to which a tag may give each class.
var holders = map[Class][]Class{Decimal: {Signed, Float, Text}, Date: {Signed, Timestamp}, Timestamp: {Signed, Timestamp}, UUID: {Binary}, Text: {Text}}

// String uses the words of tags and of Go.
func (c Scalar) String() string {
	switch c.Class {
	case Bool:
		return "bool"
	case Signed:
		return fmt.Sprintf("int%d", c.Bits)
	case Unsigned:
		return fmt.Sprintf("uint%d", c.Bits)
	case Float:
		return fmt.Sprintf("float%d", c.Bits)
	case Text:
		return "string"
	case UUID:
		return "uuid"
	case Decimal:
		return fmt.Sprintf("decimal(%d:%d)", c.Scale, c.Precision)
	case Date:
		return "date"
	case Timestamp:
		for name, unit := range unitNames {
			if unit == c.Unit {
				return "timestamp(" + name + ")"
			}
		}
	case TimeOfDay:
		return "time of day"
	case Duration:
		return "duration"
	case OnlyNulls:
		return "null"
	}
	if c.Length > 0 {
		return fmt.Sprintf("[%d]byte", c.Length)
	}
	return "[]byte"
}

// GoTypes says which fields can hold every value of the column.
func (c Scalar) GoTypes() string {
	switch c.Class {
	case UUID:
		return "a [16]byte"
	case Decimal:
		if c.Precision > MaxInt64Precision {
			return "a string"
		}
		return fmt.Sprintf("a string, or an int64 with the tag option %v", c)
	case Date, Timestamp:
		return fmt.Sprintf("a time.Time, or an int64 with the tag option %v", c)
	case TimeOfDay, Duration:
		return "a time.Duration"
	}
	if name := c.String(); strings.HasPrefix(name, "int") {
		return "an " + name
	}
	return "a " + c.String()
}
