package jsonl

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
)

type (
	shouted string
	Inner   struct{ N int }
	spelled struct {
		user
		Bool    bool    `json:"is it"`
		Small   int8    `json:"größe,omitempty"`
		Large   uint64  `json:"a-b,"` //nolint:staticcheck // an odd tag, which encoding/json has a rule for
		Single  float32 `json:",omitempty"`
		Double  *float64
		Text    string `json:",omitempty"`
		Texts   []string
		Own     []shouted
		Bytes   []byte `json:",omitempty"`
		Number  json.Number
		At      time.Time
		Times   []*time.Time
		Wait    time.Duration
		Address netip.Addr
		Pair    [2]int16
		ByName  map[string]shouted `json:",omitempty"`
		Any     any                `json:",omitempty"`
		Next    *spelled           `json:",omitempty"`
		Skipped int                `json:"-"`
		Quoted  struct {
			N int `json:",string"`
		}
		Odd struct {
			N int `json:"a&b"`
		}
		Behind struct{ *Inner }
		Zeros  struct {
			At      time.Time  `json:",omitzero"`
			Pointer *time.Time `json:",omitzero"`
			List    []int      `json:",omitzero"`
			Both    []int      `json:",omitzero,omitempty"`
			Inner   Inner      `json:",omitzero"`
			Text    *string    `json:",string"`
			Own     shouted    `json:",string"`
			Level   [1]shouted
		}
		Sparse []struct {
			A, B *bool `json:",omitempty"`
		}
	}
)

func (s *shouted) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(*s))), nil }

func writerOf(t reflect.Type) column.Format {
	return newSpeller(checkForWriting()).formatOf(place{typ: t, addressable: true})
}

// mustSpellAlike takes a pointer, and reports whether encoding/json can write its target.
func mustSpellAlike(t *testing.T, format column.Format, v reflect.Value) bool {
	t.Helper()
	var want bytes.Buffer
	encoder := json.NewEncoder(&want)
	encoder.SetEscapeHTML(false)
	wantErr := encoder.Encode(v.Interface())
	got, err := format(nil, v.UnsafePointer())
	if (err == nil) != (wantErr == nil) || err == nil && string(got)+"\n" != want.String() {
		t.Fatalf("%v\ngot  %s, %v\nwant %s, %v", v.Type(), got, err, &want, wantErr)
	}
	return err == nil
}

func fillAtRandom(r *rand.Rand, v reflect.Value) {
	switch kind := v.Kind(); {
	case r.IntN(5) == 0, v.Type() == reflect.TypeFor[json.Number](), !v.CanSet() && kind != reflect.Struct:
	case v.Type() == reflect.TypeFor[time.Time]():
		zone := []*time.Location{time.UTC, time.FixedZone("", 0), time.FixedZone("", -5400), time.FixedZone("", 3601)}[r.IntN(4)]
		v.Set(reflect.ValueOf(time.Unix(r.Int64N(1<<38), r.Int64N(1000)*1e6).In(zone)))
	case v.CanInt():
		v.SetInt(int64(r.Uint64()) >> r.IntN(64))
	case v.CanUint():
		v.SetUint(r.Uint64() >> r.IntN(64))
	case v.CanFloat():
		v.SetFloat([]float64{float64(r.IntN(2000)-1000) / 100, math.Pow10(r.IntN(50) - 25), math.Copysign(0, -1), math.Float64frombits(r.Uint64())}[r.IntN(4)])
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("a" + []string{"<b>", "é語", "\"", "\\", "\n", "\x7f", "\u2028", "\u2029", "\xff", "\ufffd", "1.0"}[r.IntN(11)])
	case kind == reflect.Interface:
		v.Set(reflect.ValueOf([]any{1.5, "a"}))
	case kind == reflect.Map:
		v.Set(reflect.ValueOf([]map[string]shouted{{}, {"b": "x", "a": "y"}}[r.IntN(2)]))
	case kind == reflect.Pointer && r.IntN(2) == 0:
		v.Set(reflect.New(v.Type().Elem()))
		fillAtRandom(r, v.Elem())
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fillAtRandom(r, field)
		}
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), r.IntN(3), 2))
		fallthrough
	case kind == reflect.Array:
		for i := range v.Len() {
			fillAtRandom(r, v.Index(i))
		}
	}
}

func TestRecordsAreSpelledAsEncodingJSONSpellsThem(t *testing.T) {
	r, format := rand.New(rand.NewPCG(1, 0)), writerOf(reflect.TypeFor[spelled]())
	heldFormat := writerOf(reflect.TypeFor[[]any]())
	const records = 1500
	refused := 0
	for range records {
		v := reflect.ValueOf(new(spelled))
		fillAtRandom(r, v.Elem())
		// In an interface or a map, a value has no address, and so none of its pointer's methods.
		held := []any{v.Elem().Interface(), v.Interface(), map[int8]spelled{1: {}, -1: *v.Interface().(*spelled)}}
		if mustSpellAlike(t, heldFormat, reflect.ValueOf(&held)); !mustSpellAlike(t, format, v) {
			refused++
		}
	}
	if refused == 0 || refused > records/2 {
		t.Errorf("%d of %d records were refused", refused, records)
	}
}

func TestAnyTypeIsSpelledAsEncodingJSONSpellsIt(t *testing.T) {
	written := 0
	for seed := range uint64(400) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		typ := g.typ(3)
		if checkForWriting().ofType(typ) != nil {
			continue
		}
		format := writerOf(typ)
		for range 20 {
			v := reflect.New(typ)
			if _ = json.Unmarshal([]byte(g.value(typ, 5)), v.Interface()); mustSpellAlike(t, format, v) {
				written++
			}
		}
	}
	if written < 4000 {
		t.Errorf("only %d values were written", written)
	}
}

func TestAValueThatHoldsItselfIsRefused(t *testing.T) {
	ring, deep, loop := new(chain), new(chain), map[string]any{}
	ring.Next, loop["self"] = ring, loop
	for range 3000 {
		deep = &chain{Next: deep}
	}
	format := writerOf(reflect.TypeFor[chain]())
	_, err := format(nil, unsafe.Pointer(ring))
	wantFault(t, ring, err, "cycle")
	_, err = writerOf(reflect.TypeFor[map[string]any]())(nil, unsafe.Pointer(&loop))
	wantFault(t, loop, err, "cycle")
	if !mustSpellAlike(t, format, reflect.ValueOf(deep)) {
		t.Error("a long chain was refused")
	}
}
