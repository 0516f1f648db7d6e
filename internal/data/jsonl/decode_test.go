package jsonl

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
	"unsafe"
	"weak"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/testutil"
)

func decoderOf(t reflect.Type) *decoder { return compile(t).newDecoder(&column.Style{}) }

// mayBeSpelling reports whether encoding/json refused only a way to write a number, a time, a boolean or a string.
func mayBeSpelling(err error) bool {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		t := wrong.Type
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		return wrong.Value != "object" && wrong.Value != "array" && scalarKind(t) != nullOnlyKind && (t.Kind() != reflect.String || wrong.Value == "number")
	}
	return errors.As(err, new(*time.ParseError)) || strings.Contains(err.Error(), "invalid use of ,string") || strings.Contains(err.Error(), "Time.UnmarshalJSON")
}

// departs reports whether a valid value has what Wick reads otherwise on purpose: two spellings of one key, a key that
// only folding matches, or an integer that an any would round. Other tests have those.
func departs(p *plan, value string) bool {
	nodes := append(slices.Collect(maps.Values(p.known)), p.root)
	if number, _ := anyNumber(value); number != nil && reflect.TypeOf(number).Kind() != reflect.Float64 {
		return slices.ContainsFunc(nodes, func(n *node) bool { return n.kind == anyKind })
	}
	spellings := map[string]string{}
	for key, item := range Items(value) {
		other, met := spellings[schema.Fold(strings.ToUpper(key))]
		spellings[schema.Fold(strings.ToUpper(key))] = key
		if met && other != key || departs(p, item) || slices.ContainsFunc(nodes, func(n *node) bool {
			_, likeness := n.names.find(key, new([]byte))
			return likeness == folded
		}) {
			return true
		}
	}
	return false
}

// mustAgree returns both records, if encoding/json takes the line.
func mustAgree(t *testing.T, d *decoder, line string) (got, want any) {
	t.Helper()
	typ := d.plan.root.typ
	ours, theirs := reflect.New(typ), reflect.New(typ)
	err := json.Unmarshal([]byte(line), theirs.Interface())
	switch ok := d.decode(line, ours.UnsafePointer()); {
	case (!ok && err == nil || ok && (err != nil || !reflect.DeepEqual(ours.Interface(), theirs.Interface()))) && json.Valid([]byte(line)) && departs(d.plan, line):
	case !ok && err == nil && (errors.As(d.fault.err, new(nullError)) || d.fault.misspelled.text == "null"):
	case !ok:
		reason := d.explain(line, typ.Kind() == reflect.Struct).Err.Error()
		if malformed := strings.Contains(reason, "one whole JSON value") || strings.Contains(reason, "zero bytes"); err == nil || malformed == json.Valid([]byte(line)) {
			t.Fatalf("%v: %s %s, but encoding/json says %v", typ, line, reason, err)
		}
	case err == nil:
		if !reflect.DeepEqual(ours.Interface(), theirs.Interface()) {
			t.Fatalf("%v: %s\n got %#v\nwant %#v", typ, line, ours.Elem(), theirs.Elem())
		}
		return ours.Interface(), theirs.Interface()
	case !mayBeSpelling(err):
		t.Fatalf("%v: %s was read, but encoding/json says %v", typ, line, err)
	}
	return nil, nil
}

func TestRecordsAreThoseOfEncodingJSON(t *testing.T) {
	const types, lines = 600, 60
	taken := 0
	for seed := range uint64(types) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		typ := g.typ(3)
		d := decoderOf(typ)
		var got, want []any
		for range lines {
			line := g.value(typ, 5)
			if g.oneIn(3) {
				line = g.mutated(line)
			}
			if ours, theirs := mustAgree(t, d, strings.Trim(line, " \t\r\n")); ours != nil {
				got, want = append(got, ours), append(want, theirs)
			}
		}
		if taken += len(got); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: a later line changed a record of %v", seed, typ)
		}
	}
	if taken < types*lines/4 {
		t.Errorf("only %d lines made records", taken)
	}
}

func FuzzRecordsAreThoseOfEncodingJSON(f *testing.F) {
	fields := make([]reflect.StructField, len(leafTypes))
	for i, t := range leafTypes {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: t}
	}
	record, g := reflect.StructOf(fields), generator{rand.New(rand.NewPCG(1, 0))}
	for range 40 {
		f.Add(g.value(record, 4))
	}
	plans := []*plan{compile(record), compile(reflect.TypeFor[any]())}
	f.Fuzz(func(t *testing.T, line string) {
		if line = strings.TrimSpace(line); !utf8.ValidString(line) || withoutNonFinite.Replace(line) != line {
			return
		}
		for _, p := range plans {
			// The second time, the decoder knows the keys.
			d := p.newDecoder(&column.Style{})
			testutil.Frugal(t, len(line), 2000, func() { mustAgree(t, d, line) })
			mustAgree(t, d, line)
		}
	})
}

func TestEachByteIsSeenAtEachPlaceInAString(t *testing.T) {
	d, skipping := decoderOf(reflect.TypeFor[string]()), decoderOf(reflect.TypeFor[struct{}]())
	for r := range rune(0x180) {
		for before := range 18 {
			text := strings.Repeat("!", before) + string(r) + strings.Repeat("#", 17-before)
			mustAgree(t, d, `"`+text+`"`)
			mustAgree(t, d, `"\n`+text+`"`)
			mustAgree(t, skipping, `{"a":"`+text+`"}`)
		}
	}
}

func TestEachByteIsSeenAtEachPlaceInANumberOrAKey(t *testing.T) {
	type record struct{ Signed, AQuiteLongNameThatHasAMiddle, F float64 }
	const number, rest = "12345678901234567", `,"other":"more than a word"}`
	for _, d := range []*decoder{decoderOf(reflect.TypeFor[record]()), decoderOf(reflect.TypeFor[struct{ Signed int64 }]())} {
		for r := range rune(0x81) {
			for i := range len(number) {
				mustAgree(t, d, `{"Signed":`+number[:i]+string(r)+"5"+rest)
			}
			for _, key := range []string{"F", "Signed", "AQuiteLongNameThatHasAMiddle"} {
				for i := range len(key) {
					mustAgree(t, d, `{"`+key+`":1`+rest)
					mustAgree(t, d, `{"`+key[:i]+string(r)+key[i+1:]+`":1`+rest)
				}
			}
		}
	}
}

func TestDepthIsBoundedWhetherOrNotAValueIsWanted(t *testing.T) {
	for _, typ := range typesOf(new(any), new(chain), new(json.RawMessage), new(struct{ Other int })) {
		for _, depth := range []int{maxDepth, maxDepth + 1} {
			got, _ := mustAgree(t, decoderOf(typ), strings.Repeat(`{"Next":`, depth)+"null"+strings.Repeat("}", depth))
			if (got != nil) != (depth == maxDepth) {
				t.Errorf("%v at a depth of %d: read is %v", typ, depth, got != nil)
			}
		}
	}
	if decoderOf(reflect.TypeFor[endless]()).decode("1", unsafe.Pointer(new(endless))) {
		t.Error("a pointer to itself took a number")
	}
}

func TestKeysPastWhatADecoderRemembersStillMatch(t *testing.T) {
	d := decoderOf(reflect.TypeFor[chain]())
	for i := range 2 * maxKnownKeys {
		mustAgree(t, d, fmt.Sprintf(`{"k%d":1,"next"%s:{"j%[1]d":2,"VALUE"%[2]s:3},"value":%[1]d}`, i, strings.Repeat(" ", i%200)))
	}
	for _, table := range d.keys {
		if table != nil && len(table.keys) > maxKnownKeys {
			t.Errorf("%d keys are remembered", len(table.keys))
		}
	}
}

func TestAppendingToAListLeavesOtherRecordsAlone(t *testing.T) {
	d, records := decoderOf(reflect.TypeFor[[]int]()), make([][]int, 100)
	upTo := func(n int) (list []int) {
		for i := range n {
			list = append(list, i)
		}
		return list
	}
	for i := range records {
		line, _ := json.Marshal(upTo(i + 1))
		d.decode(string(line), unsafe.Pointer(&records[i]))
		_ = append(records[i/2], -1)
	}
	for i, list := range records {
		if !slices.Equal(list, upTo(i+1)) {
			t.Fatalf("record %d is %v", i, list)
		}
	}
}

type (
	question struct{ Answer *answer }
	answer   struct {
		Question *question
		Score    [2]int
	}
)

func TestAKeptRecordHoldsOnlyItsNeighbours(t *testing.T) {
	const line = `{"answer":{"question":{"answer":{"question":{}}}}}`
	d := decoderOf(reflect.TypeFor[question]())
	records := make([]question, 3*slabTextBytes/len(line))
	for i := range records {
		d.decode(line, unsafe.Pointer(&records[i]))
	}
	kept, later := records[100], weak.Make(records[len(records)/2].Answer)
	clear(records)
	if runtime.GC(); later.Value() != nil {
		t.Error("a much later record is still in memory")
	}
	runtime.KeepAlive(kept)
}

type lenient struct {
	Count  int
	Score  *float64
	At     time.Time
	Wait   time.Duration
	On     bool
	ID     int64 `json:",string"`
	Name   string
	Inner  *lenient
	Counts []*int8
	ByDay  map[time.Time]uint
	*Base  `json:",omitempty"`
}

func TestOtherSpellingsReadAtAnyDepth(t *testing.T) {
	d := compile(reflect.TypeFor[lenient]()).newDecoder(&column.Style{Decimal: ',', Order: column.DayFirst})
	for loose, strict := range map[string]string{
		`{"count":" 1.234 ","score":"1,5","on":"Yes","wait":"1s"}`: `{"count":1234,"score":1.5,"on":true,"wait":1000000000}`,
		`{"count":12.000,"score":"N/A","on":1,"ID":"7,0"}`:         `{"count":12,"on":true,"ID":"7"}`,
		`{"score":1,"score":""}`:                                   `{}`,
		`{"at":"01/02/2024"}`:                                      `{"at":"2024-02-01T00:00:00Z"}`,
		`{"at":"2024-02-01T03:04:05"}`:                             `{"at":"2024-02-01T03:04:05Z"}`,
		`{"at":"2024-02-01T03:04:05\u005a"}`:                       `{"at":"2024-02-01T03:04:05Z"}`,
		`{"counts":["1","NULL",2.0],"byday":{"2024-02-01":"3"}}`:   `{"counts":[1,null,2],"byday":{"2024-02-01T00:00:00Z":3}}`,
	} {
		for _, within := range []string{`%s`, `{"inner":{"inner":%s}}`} {
			var got, want lenient
			line := fmt.Sprintf(within, loose)
			if err := json.Unmarshal(fmt.Appendf(nil, within, strict), &want); err != nil {
				t.Fatal(err)
			}
			if !d.decode(line, unsafe.Pointer(&got)) {
				t.Errorf("%s: %v", line, d.explain(line, true))
			} else if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, want %+v", line, got, want)
			}
		}
	}
}

func TestAFaultNamesItsColumnAndValue(t *testing.T) {
	d := decoderOf(reflect.TypeFor[lenient]())
	for line, want := range map[string]string{
		`{"C\u004funt":"m\u0061ny","name":1}`:     `COunt|many|is not a whole number`,
		`{"count":""}`:                            "count||" + column.ErrMissing.Error(),
		`{"count":[1, 2]}`:                        `count|[1, 2]|has a JSON array that does not fit int`,
		`{"at":true}`:                             `at|true|is not a date or a time that Wick knows, such as 2024-01-31 15:04:05; for another form give files.TimeLayout`,
		`{"ID":[]}`:                               `ID|[]|has a JSON array that does not fit int64`,
		`{"counts":[1,300]}`:                      `counts|[1,300]|has 300, which is out of range for int8`,
		`{"inner":{"name":true}}`:                 `inner|{"name":true}|has a JSON bool at Inner.Name, which does not fit string`,
		`{"inner":{"inner":{"score":"x"}},"a":1}`: `inner|{"inner":{"score":"x"}}|has "x" at Inner.Inner.Score, which is not a number`,
		`"a"`:                     `||has a JSON string that does not fit jsonl.lenient`,
		`{"name":1,"other":[1,]}`: `||is not one whole JSON value: invalid character ']' looking for beginning of value`,
	} {
		if d.decode(line, unsafe.Pointer(new(lenient))) {
			t.Errorf("%s was read", line)
		} else if row := d.explain(line, true); row.Column+"|"+row.Value+"|"+row.Err.Error() != want {
			t.Errorf("%s: got %s|%s|%v, want %s", line, row.Column, row.Value, row.Err, want)
		}
	}
	line := `{"inner":{"at":"01/02/2024"}}`
	if d.decode(line, unsafe.Pointer(new(lenient))) || !errors.As(d.explain(line, true).Err, new(column.Ambiguous)) {
		t.Errorf("%s is not ambiguous", line)
	}
}

func TestOnlyTheRecordsOwnValueFillsAField(t *testing.T) {
	d := decoderOf(reflect.TypeFor[chain]())
	value := d.plan.fieldAt([]int{3})
	for _, c := range []struct {
		line string
		want bool
	}{{`{"value":0}`, true}, {`{}`, false}, {`{"next":{"value":1}}`, false}, {`{"VALUE":"1"}`, true}} {
		if !d.decode(c.line, unsafe.Pointer(new(chain))) || d.filled(value) != c.want {
			t.Errorf("%s: filled is %v", c.line, d.filled(value))
		}
	}
}
