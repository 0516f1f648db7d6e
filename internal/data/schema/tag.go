package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// tag is a field's "name,option,..." together with its [OptionsTag]. Where parquet-go has an option, the spelling
// is the same.
type tag struct {
	Options
	name string
	// column is what the tag asks for. Its class is Unknown if it asks for nothing.
	column Scalar
	// nullable says that zero is written as a null. Unlike Optional, it does not reach the elements of a slice or a map.
	dict, nullable bool
}

var (
	decimalOption   = regexp.MustCompile(`^decimal\((\d{1,2}):(\d{1,2})\)$`)
	timestampOption = regexp.MustCompile(`^timestamp(?:\((millisecond|microsecond|nanosecond)(?::(utc|local))?\))?$`)
	unitNames       = map[string]time.Duration{"millisecond": time.Millisecond, "microsecond": time.Microsecond, "nanosecond": time.Nanosecond}
	plainOptions    = map[string]Scalar{"date": {Class: Date, Unit: Day}, "uuid": {Class: UUID, Length: 16}, "json": {Class: Text, JSON: true}}
)

func (f Format) tagOf(field reflect.StructField) (tag, error) {
	t, err := f.parseTag(field.Tag.Get(f.Tag))
	options, optionsErr := OptionsOf(field)
	options.MissingOK = options.MissingOK || t.MissingOK
	if optionsErr == nil && options.MissingOK && options.Required {
		optionsErr = errMissingAndRequired
	}
	t.Options, t.nullable = options, t.nullable || f.Typed && options.Optional
	return t, cmp.Or(err, optionsErr)
}

func (f Format) parseTag(text string) (tag, error) {
	options := strings.Split(text, ",")
	t := tag{name: options[0]}
	for _, option := range options[1:] {
		switch {
		case option == "missingok":
			t.MissingOK = true
		case !f.Typed, option == "list": // parquet-go needs list to write a slice as one, which Wick always does
		case option == "dict":
			t.dict = true
		case option == "optional":
			t.nullable = true
		default:
			column, err := parseColumn(option)
			if err != nil {
				return t, err
			}
			if t.column.Class != Unknown {
				return t, fmt.Errorf("the tag asks for both %v and %v; keep one", t.column, column)
			}
			t.column = column
		}
	}
	return t, nil
}

func parseColumn(option string) (Scalar, error) {
	if m := decimalOption.FindStringSubmatch(option); m != nil {
		scale, _ := strconv.Atoi(m[1])
		precision, _ := strconv.Atoi(m[2])
		if precision < max(scale, 1) || precision > maxPrecision {
			return Scalar{}, fmt.Errorf("%s: give the scale first and then a precision of up to %d, as in decimal(2:18)", option, maxPrecision)
		}
		return Scalar{Class: Decimal, Scale: scale, Precision: precision}, nil
	}
	if m := timestampOption.FindStringSubmatch(option); m != nil {
		return Scalar{Class: Timestamp, Unit: cmp.Or(unitNames[m[1]], defaultUnit), Local: m[2] == "local"}, nil
	}
	if column, ok := plainOptions[option]; ok {
		return column, nil
	}
	return Scalar{}, fmt.Errorf("unknown tag option %q; there are decimal(SCALE:PRECISION), date, "+
		"timestamp(millisecond|microsecond|nanosecond[:local]), uuid, json, dict, optional and missingok", option)
}
