package column

import (
	"reflect"
	"time"

	"github.com/wick/wick/internal/data/schema"
)

// Kind is what a format needs to know of a column's type.
type Kind uint8

// The kinds of column.
const (
	Other  Kind = iota
	Text        // may hold any characters, or none
	Number      // an integer or a float
	Time
	Nested // a list, a map or a struct
)

// form is how the values of one type are read from text.
type form struct {
	Kind   Kind
	parser parser
}

var leafKinds = map[schema.Class]Kind{schema.Timestamp: Time, schema.Text: Text, schema.Signed: Number, schema.Unsigned: Number, schema.Float: Number}

func formOf(t *schema.Type) form {
	f := form{Kind: leafKinds[t.Holds], parser: parserOf(t)}
	if t.Form != schema.Leaf {
		f.Kind = Nested
	} else if t.Go == reflect.TypeFor[time.Duration]() {
		f.Kind = Other
	}
	return f
}
