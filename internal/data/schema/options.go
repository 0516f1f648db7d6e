package schema

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// OptionsTag is the key of the struct tag whose options suit every format.
const OptionsTag = "wick"

// Options is what a field's [OptionsTag] says.
type Options struct {
	// Optional reads a null as the zero value.
	Optional bool
	// MissingOK lets the input lack the name, and Required lets no file or record lack it.
	MissingOK, Required bool
	// Epoch, if not zero, is the unit of times that are numbers counted from 1970.
	Epoch time.Duration
}

var epochUnits = map[string]time.Duration{"unix": time.Second, "unixmilli": time.Millisecond, "unixmicro": time.Microsecond, "unixnano": time.Nanosecond}

var errMissingAndRequired = errors.New("it is both missingok and required; keep one")

// OptionsOf reads a field's tag. Its error does not name the field.
func OptionsOf(field reflect.StructField) (o Options, err error) {
	for option := range strings.SplitSeq(field.Tag.Get(OptionsTag), ",") {
		switch option = strings.TrimSpace(option); {
		case option == "":
		case option == "optional":
			o.Optional = true
		case option == "missingok":
			o.MissingOK = true
		case option == "required":
			o.Required = true
		case epochUnits[option] == 0:
			return o, fmt.Errorf("unknown option %q in the %s tag, which takes no name; there are optional, missingok, required, unix, unixmilli, unixmicro and unixnano", option, OptionsTag)
		case o.Epoch != 0:
			return o, fmt.Errorf("the %s tag gives two units; keep one", OptionsTag)
		case !holdsTimes(field.Type):
			return o, fmt.Errorf("%s is for times, and a %v holds none; use a time.Time", option, field.Type)
		default:
			o.Epoch = epochUnits[option]
		}
	}
	if o.MissingOK && o.Required {
		return o, errMissingAndRequired
	}
	return o, nil
}

// holdsTimes looks through a bounded number of wrappers, since a slice type may be its own element.
func holdsTimes(t reflect.Type) bool {
	for range 16 {
		if value, _, flagged := Flagged(t); flagged {
			t = value.Type
			continue
		}
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			t = t.Elem()
		default:
			return WrapsTime(t)
		}
	}
	return false
}
