package column

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
)

func columnsOf(t testing.TB, record reflect.Type) []Column {
	s, err := schema.Format{Tag: "csv"}.Of(record)
	if err != nil {
		t.Fatal(err)
	}
	return Of(s)
}

// parsed returns what a text reads as in a column of type V: the value, "ambiguous", "unfit" or "bad".
func parsed[V any](t *testing.T, text string, style Style) string {
	var record struct{ Value V }
	columns := columnsOf(t, reflect.TypeOf(record))
	switch err := columns[0].Parse(unsafe.Pointer(&record), text, false, &style, new(Slab)); {
	case errors.As(err, new(Ambiguous)):
		return "ambiguous"
	case errors.As(err, new(Unfit)):
		return "unfit"
	case err != nil:
		return "bad"
	}
	if at, ok := any(record.Value).(time.Time); ok {
		return at.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(record.Value)
}

// check takes, for each outcome, the texts that must have it.
func check[V any](t *testing.T, style Style, outcomes map[string][]string) {
	t.Helper()
	for want, texts := range outcomes {
		for _, text := range texts {
			if got := parsed[V](t, text, style); got != want {
				t.Errorf("%q as %v reads as %s, not %s", text, reflect.TypeFor[V](), got, want)
			}
		}
	}
}

func TestFloats(t *testing.T) {
	check[float64](t, Style{}, map[string][]string{
		"1234.5":       {"1234.5", " +1234.50 ", "1,234.5", "1.234,5", "1234,5", "1 234,5", "1\u00a0234.5", "1'234.5", "1.2345E3", "1234,500"},
		"1.234567e+06": {"1,234,567", "1.234.567", "12,34,567", "1 234 567"},
		"-0.125":       {"-.125", "\u22120,125", "(0.125)", "0.125-"},
		"1.234":        {"1.234"},
		"-Inf":         {"-inf", "-Infinity"},
		"ambiguous":    {"1,234", "-123,456", "(1,234)", "5%"},
		"bad":          {"", "-", "()", "--1", "1,2,3", "1.2.3", "12,34.5", "1,234.5,6", "1 2", "0x10", "1_000", "1e999", "NULL"},
	})
	check[float64](t, Style{Decimal: '.'}, map[string][]string{"1234": {"1,234"}, "1.234": {"1.234"}, "bad": {"1,5", "1.234,5"}})
	check[float64](t, Style{Decimal: ','}, map[string][]string{"1234": {"1.234"}, "1.234": {"1,234"}, "bad": {"1.5", "1,234.5"}})
	check[float64](t, Style{DoubtsPoint: func() bool { return true }}, map[string][]string{"ambiguous": {"1.234"}, "0.234": {"0.234"}})
}

func TestIntegers(t *testing.T) {
	check[int64](t, Style{}, map[string][]string{
		"12":               {"12", "012", "+12", "12.0", "12,00"},
		"9007199254740993": {"9,007,199,254,740,993", "9007199254740993.0"},
		"ambiguous":        {"1,234", "12.000"},
		"bad":              {"1.5", "1.234", "1.2E+11", "1e3", "9223372036854775808", "twelve"},
	})
	check[int8](t, Style{}, map[string][]string{"-128": {"-128", "(128)"}, "bad": {"128"}})
	check[uint16](t, Style{Decimal: ','}, map[string][]string{"12000": {"12.000", "+12000"}, "bad": {"-1", "65536"}})
}

func TestOtherValues(t *testing.T) {
	check[bool](t, Style{}, map[string][]string{"true": {"TRUE", "t", "Yes", "on", "1"}, "false": {"False", "N", "off", "0"}, "bad": {"", "2", "maybe"}})
	check[*int](t, Style{}, map[string][]string{"<nil>": {"", " ", "NULL", "NA", "#N/A", `\N`}, "bad": {"#DIV/0!"}})
	check[string](t, Style{}, map[string][]string{" NULL ": {" NULL "}})
	check[time.Duration](t, Style{}, map[string][]string{"1h30m0.5s": {"90m0.5s", "01:30:00.5"}, "unfit": {"90", "1:30"}})
	check[[]string](t, Style{}, map[string][]string{"[a é,b]": {`["a","\u00e9,b"]`, `[ a , 'é,b' ]`}, "bad": {"a", "[a", "['a]", "[NULL]", "['a'b]", "[a]]"}})
	check[struct{ A, B int }](t, Style{}, map[string][]string{"{1 2}": {`{"b":2,"a":1,"c":[{}]}`}, "bad": {"{a: 1}", "{a}"}})
}

func TestTimes(t *testing.T) {
	check[time.Time](t, Style{}, map[string][]string{
		"2024-01-31T00:00:00Z": {
			"2024-01-31", "2024/1/31", "2024.01.31", "20240131", "31/01/2024", "1/31/2024", "31.1.2024", "Jan 31, 24", "31st Jan 24", "31 January 2024",
			"Jan. 31st, 2024", "Wednesday, January 31, 2024", "2024-Jan-31", "1/31/2024 12:00 AM",
		},
		"2024-02-02T00:00:00Z":        {"02/02/2024"},
		"2024-01-31T15:04:00Z":        {"2024-01-31 15:04", "2024-01-31T15:04:00", "Jan 31, 2024 at 3:04\u202fpm", "Wed, 31 Jan 2024 15:04:00 GMT", "2024-01-31 15:04:00+00"},
		"2024-01-31T15:04:05.5-05:30": {"2024-01-31T15:04:05.5-05:30", "2024-01-31 15:04:05,500 -0530", "2024-01-31 15:04:05.5 -0530 XYZ"},
		"ambiguous":                   {"01/02/2024", "1.2.2024 10:00", "13/02/24", "24-Jan-31", "31-Jan-24 10:00"},
		"1880-01-01T00:00:00Z":        {"1879-12-31 19:03:58-04:56:02"},
		"1999-01-03T00:00:00Z":        {"03-Jan-99"},
		"2024-01-03T00:00:00Z":        {"3-Jan-24"},
		"bad": {
			"2023-02-29", "13/13/2024", "0/5/2024", "Jan 2024", "Jan Feb 1 2024", "1.2.3", "15:04", "2024-01-31 25:00",
			"2024-01-31 13:00 PM", "2024-01-31 15:04 EST",
		},
	})
	check[time.Time](t, Style{Order: DayFirst}, map[string][]string{"2024-02-01T00:00:00Z": {"01/02/2024", "1.2.24", "01-Feb-24", "2024-02-01"}, "bad": {"1/31/2024"}})
	check[time.Time](t, Style{Order: MonthFirst}, map[string][]string{"1999-01-02T00:00:00Z": {"1/2/99"}, "bad": {"31/1/2024"}})
	check[time.Time](t, Style{Layout: "2006 MST"}, map[string][]string{"2024-01-01T00:00:00Z": {"2024 UTC"}, "bad": {"2024 EST", "2024-01-01"}})
}
