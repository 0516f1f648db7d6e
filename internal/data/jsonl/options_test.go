package jsonl

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
)

// nested holds a T in every way.
type nested[T any] struct {
	Plain   T
	Pointer *T
	List    []T
	ByName  map[string]T
	Maybe   sql.Null[T]
}

// wantRead decodes a line as a record, and within each kind of container, with decoders that are new and that know its keys.
func wantRead[T any](t *testing.T, line string, want T) {
	t.Helper()
	top, within := decoderOf(reflect.TypeFor[T]()), decoderOf(reflect.TypeFor[nested[T]]())
	deep := fmt.Sprintf(`{"plain":%s,"pointer":%[1]s,"list":[%[1]s],"by_name":{"k":%[1]s},"maybe":%[1]s}`, line)
	for range 2 {
		var got T
		var all nested[T]
		if !top.decode(line, unsafe.Pointer(&got)) {
			t.Fatalf("%s: %v", line, top.explain(line, true))
		} else if !within.decode(deep, unsafe.Pointer(&all)) {
			t.Fatalf("%s: %v", deep, within.explain(deep, true))
		}
		for _, got := range []T{got, all.Plain, *all.Pointer, all.List[0], all.ByName["k"], all.Maybe.V} {
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s:\n got %#v\nwant %#v", line, got, want)
			}
		}
	}
}

func wantBad[T any](t *testing.T, line, mention string) (ambiguous bool) {
	t.Helper()
	d := decoderOf(reflect.TypeFor[T]())
	if d.decode(line, unsafe.Pointer(new(T))) {
		t.Fatalf("%s was read", line)
	}
	row := d.explain(line, true)
	if row.Text = line; !strings.Contains(row.Fault(), mention) {
		t.Errorf("%s: got %s, want %s", line, row.Fault(), mention)
	}
	return errors.As(row.Err, new(column.Ambiguous))
}

func TestKeysMatchInAnySpellingAndTheClosestWins(t *testing.T) {
	type perf struct {
		LatencyMS int
		ID        int `json:"id"`
		Tags      map[string]int
	}
	for line, want := range map[string]perf{
		`{"latency_ms":12}`:                         {LatencyMS: 12},
		`{"Latency-MS":12,"_id":3}`:                 {LatencyMS: 12, ID: 3},
		`{"latency ms":1,"latency ms":2}`:           {LatencyMS: 2},
		`{"id":1,"ID":2,"_id":3}`:                   {ID: 1},
		`{"_id":3,"ID":2,"id":1}`:                   {ID: 1},
		`{"_id":{"$oid":"a"},"Id":2}`:               {ID: 2},
		`{"Id":2,"_id":null}`:                       {ID: 2},
		`{"_id":3,"i-d":4,"id":1}`:                  {ID: 1},
		`{"latency_ms":5,"latency-ms":5}`:           {LatencyMS: 5},
		`{"tags":{"a":1},"Tags":{"b":2},"_id":"7"}`: {ID: 7, Tags: map[string]int{"b": 2}},
	} {
		wantRead(t, line, want)
	}
	for _, line := range []string{`{"latency_ms":1,"latency-ms":2}`, `{"latency_ms":"x","latency-ms":2}`} {
		if !wantBad[perf](t, line, `has the keys "latency_ms" and "latency-ms", and either could be field LatencyMS`) {
			t.Errorf("%s is not ambiguous", line)
		}
	}
	wantBad[nested[perf]](t, `{"list":[{"ID":1,"Id":2}]}`, `column "list"`)
	wantBad[perf](t, `{"_id":1,"id":"x"}`, `column "id": "x" is not a whole number`)

	type alike struct{ OrderID, Order_ID int } //nolint:revive // two names that fold alike
	wantRead(t, `{"orderid":1,"order_id":2,"order-id":3}`, alike{1, 2})
}

func TestEachFieldOfAWideStructHasItsOwnKey(t *testing.T) {
	fields, members := make([]reflect.StructField, 300), make([]string, 300)
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: reflect.TypeFor[int](), Tag: `wick:"required"`}
		members[i] = fmt.Sprintf(`"F%d":%[1]d,"f_%[1]d":-1`, i)
	}
	d, v := decoderOf(reflect.StructOf(fields)), reflect.New(reflect.StructOf(fields))
	if !d.decode("{"+strings.Join(members, ",")+"}", v.UnsafePointer()) || v.Elem().Field(299).Int() != 299 {
		t.Errorf("got %v", v.Elem())
	}
	if d.decode("{"+strings.Join(members[:299], ",")+"}", v.UnsafePointer()) {
		t.Error("the last field is not required")
	}
}

func TestANullIsNoNumberBooleanOrTime(t *testing.T) {
	type strict struct {
		N      int
		F      float64
		B      bool
		At     time.Time
		Wait   time.Duration
		Quoted int `json:",string"`
		List   []int
		Text   string
		Inner  Base
	}
	for _, key := range []string{"N", "F", "B", "At", "Wait", "Quoted"} {
		wantBad[strict](t, `{"`+key+`":null}`, "or read nulls as zero with the tag `wick:\"optional\"`")
	}
	wantBad[strict](t, `{"list":[1,null]}`, "has null, which does not fit int; make that a *int")
	wantBad[strict](t, `{"inner":{"id":null}}`, "has null at Inner.ID")
	wantRead(t, `{"list":null,"text":null,"inner":null}`, strict{})

	type loose struct {
		N      int            `wick:"optional"`
		At     time.Time      `wick:"optional"`
		Quoted int            `json:",string" wick:"optional"`
		List   []int          `wick:"optional"`
		ByName map[string]int `wick:"optional"`
		Own    verbatim       `wick:"optional"`
	}
	wantRead(t, `{"n":null,"at":"","quoted":"N/A","list":[1,null,"NA"],"byname":{"a":null},"own":null}`, loose{List: []int{1, 0, 0}, ByName: map[string]int{"a": 0}})

	d := decoderOf(reflect.TypeFor[loose]())
	for line, want := range map[string]bool{`{"n":0}`: true, `{"n":null}`: false, `{"n":"N/A"}`: false, `{"_n":1,"n":null}`: false, `{"n":0,"_n":null}`: true} {
		if !d.decode(line, unsafe.Pointer(new(loose))) || d.filled(d.plan.fieldAt([]int{0})) != want {
			t.Errorf("%s: filled is not %v", line, want)
		}
	}
}

func TestARequiredKeyMustBeInEachObject(t *testing.T) {
	type item struct {
		Qty  *int `wick:"required"`
		Note string
	}
	wantRead(t, `{"qty":null}`, item{})
	wantBad[item](t, `{"note":"a"}`, `lacks the key "Qty", which is required`)
	wantBad[nested[item]](t, `{"list":[{"qty":1},{}]}`, `column "list": "[{\"qty\":1},{}]" lacks the key "Qty"`)
	wantRead(t, `{}`, struct{ Item item }{})

	type misspelt struct {
		N int `wick:"requird"`
	}
	wantFault(t, misspelt{}, checkForReading().ofType(reflect.TypeFor[[]misspelt]()), `field N: unknown option "requird"`)
}

func TestAnAnyNeverRoundsAnInteger(t *testing.T) {
	for line, want := range map[string]any{
		"12":                    12.0,
		"9007199254740992":      9007199254740992.0,
		"9007199254740993":      int64(9007199254740993),
		"-9007199254740993":     int64(-9007199254740993),
		"1000000000000000000":   1e18,
		"1152921504606846976":   int64(1 << 60),
		"9223372036854775807":   int64(math.MaxInt64),
		"18446744073709551615":  json.Number("18446744073709551615"),
		"100000000000000000000": 1e20,
		"1e300":                 1e300,
		"-Infinity":             math.Inf(-1),
	} {
		wantRead(t, line, want)
		if text, err := json.Marshal(want); err == nil && string(text) != line && line != "1e300" {
			t.Errorf("%s is written as %s", line, text)
		}
	}
	long := strings.Repeat("7", 400)
	wantRead(t, `{"props":[`+long+`]}`, map[string]any{"props": []any{json.Number(long)}})
}

func TestOtherProgramsSpellingsReadAtAnyDepth(t *testing.T) {
	type record struct {
		*Base
		Zip    string
		Code   *string `json:",string"`
		Qty    int64   `json:",string"`
		On     *bool   `json:",string"`
		Up     float32
		Down   float64
		Counts [2]int8
	}
	wantRead(t, `{"id":"1","name":-1.50e+3,"zip":12345678901234567890123,"code":7,"qty":12.0,"on":"yes","up":Infinity,"down":-Infinity,"counts":["2",3.0],"other":[NaN]}`,
		record{&Base{1, "-1.50e+3"}, "12345678901234567890123", new("7"), 12, new(true), float32(math.Inf(1)), math.Inf(-1), [2]int8{2, 3}})
	var got struct{ Amount float64 }
	if !decoderOf(reflect.TypeOf(got)).decode(`{"amount": NaN}`, unsafe.Pointer(&got)) || !math.IsNaN(got.Amount) {
		t.Errorf("got %v", got)
	}
	wantBad[record](t, `{"zip":NaN}`, "has a JSON NaN that does not fit string")
	wantBad[record](t, `{"qty":NaN}`, "is not a whole number")
	wantBad[record](t, `{"up":NaN,"down":Inf}`, "invalid character 'I'")
}

type (
	embeddedTime struct{ time.Time }
	definedTime  time.Time
	yearTime     struct{ time.Time }
)

func (y yearTime) MarshalJSON() ([]byte, error) { return y.AppendFormat(nil, "2006"), nil }

func (y *yearTime) UnmarshalJSON(text []byte) (err error) {
	y.Time, err = time.Parse("2006", string(text))
	return err
}

// wantWritten also reads the line back.
func wantWritten[T any](t *testing.T, v T, line string) {
	t.Helper()
	got, err := writerOf(reflect.TypeFor[T]())(nil, unsafe.Pointer(&v))
	if err != nil || string(got) != line {
		t.Fatalf("got  %s, %v\nwant %s", got, err, line)
	}
	wantRead(t, line, v)
}

func TestATimeWithAUnitIsANumber(t *testing.T) {
	at := time.Date(2024, 3, 5, 10, 11, 12, 0, time.UTC)
	type record struct {
		Seconds time.Time            `wick:"unix"`
		Millis  *time.Time           `wick:"unixmilli"`
		Micros  []embeddedTime       `wick:"unixmicro"`
		Nanos   map[string]time.Time `wick:"unixnano"`
		Maybe   sql.NullTime         `wick:"unix"`
	}
	want := record{at.Add(time.Second / 4), &at, []embeddedTime{{at}}, map[string]time.Time{"a": at.Add(1)}, sql.NullTime{Time: at, Valid: true}}
	wantWritten(t, want, `{"Seconds":1709633472.25,"Millis":1709633472000,"Micros":[1709633472000000],"Nanos":{"a":1709633472000000001},"Maybe":1709633472}`)
	wantRead(t, `{"seconds":"1709633472.25","millis":1.709633472e12,"micros":["2024-03-05T10:11:12Z"],"nanos":{"a":"1709633472000000001"},"maybe":"1709633472"}`, want)
	wantBad[struct{ At time.Time }](t, `{"at":1709633472000}`, "tag the field `wick:\"unixmilli\"`")
	wantBad[nested[time.Time]](t, `{"list":["1709633472"]}`, "tag the field `wick:\"unix\"`")
}

func TestATypeThatWrapsATimeIsATime(t *testing.T) {
	at := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	type record struct {
		Embedded embeddedTime
		Defined  definedTime
		Unnamed  struct{ definedTime }
		Own      yearTime
	}
	want := record{embeddedTime{at}, definedTime(at), struct{ definedTime }{definedTime(at)}, yearTime{at}}
	wantWritten(t, want, `{"Embedded":"2024-01-01T00:00:00Z","Defined":"2024-01-01T00:00:00Z","Unnamed":"2024-01-01T00:00:00Z","Own":2024}`)
	wantRead(t, `{"embedded":"2024-01-01","defined":"1-Jan-2024","unnamed":"2024/1/1","own":2024}`, want)
	wantRead(t, `{"Defined":{}}`, record{})
	wantBad[record](t, `{"embedded":null}`, "does not fit jsonl.embeddedTime")
	wantFault(t, want, checkForWriting().ofType(reflect.TypeFor[record]()), "")
}

func TestAFlaggedTypeIsAValueOrANull(t *testing.T) {
	type lookalike struct {
		V     int
		Valid bool
	}
	type record struct {
		Name  sql.NullString
		Count sql.NullInt64
		List  []sql.Null[float64]
		Inner map[string]sql.Null[Base]
		Next  *record `json:",omitempty"`
	}
	want := record{Name: sql.NullString{Valid: true}, List: []sql.Null[float64]{{}, {V: 1.5, Valid: true}},
		Inner: map[string]sql.Null[Base]{"a": {V: Base{ID: 1}, Valid: true}, "b": {}}, Next: &record{Count: sql.NullInt64{Valid: true}}}
	wantWritten(t, want, `{"Name":"","Count":null,"List":[null,1.5],"Inner":{"a":{"ID":1,"Name":""},"b":null},"Next":{"Name":null,"Count":0,"List":null,"Inner":null}}`)
	wantRead(t, `{"name":"N/A","count":"N/A","list":["2"]}`, record{Name: sql.NullString{String: "N/A", Valid: true}, List: []sql.Null[float64]{{V: 2, Valid: true}}})
	wantBad[record](t, `{"count":{"$numberLong":"5"}}`, "has a JSON object that does not fit int64")
	wantBad[struct{ List sql.Null[[]int] }](t, `{"list":[null]}`, "has null")

	// As earlier releases wrote it.
	for _, indent := range []string{"", " "} {
		literal, _ := json.Marshal(want)
		if indent != "" {
			literal, _ = json.MarshalIndent(want, "", indent)
		}
		wantRead(t, string(literal), want)
	}

	type awkward struct {
		Pointer sql.Null[*int]
		Behind  *sql.NullBool
		Any     sql.Null[any]
		Like    sql.Null[lookalike]
	}
	wantWritten(t, awkward{sql.Null[*int]{Valid: true}, new(sql.NullBool), sql.Null[any]{Valid: true}, sql.Null[lookalike]{V: lookalike{V: 1}, Valid: true}},
		`{"Pointer":{"V":null,"Valid":true},"Behind":{"Bool":false,"Valid":false},"Any":{"V":null,"Valid":true},"Like":{"V":{"V":1,"Valid":false},"Valid":true}}`)

	held := []any{sql.NullInt32{Int32: 1, Valid: true}, map[string]any{"a": sql.NullTime{}}, sql.Null[[]int]{Valid: true}}
	if got, err := writerOf(reflect.TypeFor[[]any]())(nil, unsafe.Pointer(&held)); string(got) != `[1,{"a":null},[]]` {
		t.Errorf("got %s, %v", got, err)
	}
}
