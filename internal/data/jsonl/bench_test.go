package jsonl

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

// benchmarkDecode takes the members of each line from a function.
func benchmarkDecode(b *testing.B, typ reflect.Type, members func(g generator) []string) {
	g, lines, size := generator{rand.New(rand.NewPCG(1, 2))}, make([]string, 4096), 0
	for i := range lines {
		lines[i] = "{" + strings.Join(members(g), ",") + "}"
		size += len(lines[i])
	}
	d, record := decoderOf(typ), reflect.New(typ)
	b.SetBytes(int64(size / len(lines)))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		line := lines[i%len(lines)]
		if record.Elem().SetZero(); !d.decode(line, record.UnsafePointer()) {
			b.Fatal(d.explain(line, true))
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	type sale struct {
		Quantity, Price, Discount int64
		Flag, Status              string
		Shipped                   time.Time
	}
	sales := func(number, clock string) func(generator) []string {
		return func(g generator) []string {
			n := func(most int) string { return fmt.Sprintf(number, g.IntN(most)) }
			day := time.Unix(g.Int64N(1e9), 0).UTC().Format(time.DateOnly) + clock
			return strings.Split(fmt.Sprintf(`"order":%s;"part":%s;"supplier":%s;"line":%s;"quantity":%s;"price":%s;"discount":%s;"tax":%s;"flag":"N";"status":"O";"shipped":%q;"mode":%q;"comment":%q`,
				n(6e6), n(2e5), n(1e4), n(7), n(50), n(1e7), n(10), n(8), day, pick(g, "AIR", "TRUCK"), strings.Repeat("word ", 2+g.IntN(7))), ";")
		}
	}
	for _, c := range []struct{ name, number, clock string }{{"dates", "%d", ""}, {"times", "%d", "T10:00:00Z"}, {"spelled", `"%d.0"`, "T10:00:00.5"}} {
		b.Run(c.name, func(b *testing.B) { benchmarkDecode(b, reflect.TypeFor[sale](), sales(c.number, c.clock)) })
	}

	fields := make([]reflect.StructField, 50)
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprint("Column", 2*i), Type: reflect.TypeFor[*float64]()}
	}
	for _, order := range []string{"wide", "shuffled"} {
		b.Run(order, func(b *testing.B) {
			benchmarkDecode(b, reflect.StructOf(fields), func(g generator) (members []string) {
				for i := range 100 {
					members = append(members, fmt.Sprintf(`"column%d":%s`, i, pick(g, "null", fmt.Sprintf("%.2f", 1000*g.Float64()))))
				}
				if order == "shuffled" {
					g.Shuffle(len(members), reflect.Swapper(members))
				}
				return members
			})
		})
	}

	type visit struct {
		User  *Base
		Tags  []string
		Items []Base
		Props map[string]string
	}
	visits := func(g generator) []string {
		list := func(item string) string { return strings.Repeat(item+",", g.IntN(5)) + item }
		return []string{`"user":{"id":12345,"name":"somebody"}`, `"tags":[` + list(`"tag"`) + `]`, `"items":[` + list(`{"id":7,"name":"nails"}`) + `]`,
			`"props":{"os":"linux","lang":"en"}`, `"other":{"a":[1,2,{"b":null}]}`}
	}
	b.Run("nested", func(b *testing.B) { benchmarkDecode(b, reflect.TypeFor[visit](), visits) })
	b.Run("any", func(b *testing.B) { benchmarkDecode(b, reflect.TypeFor[any](), visits) })

	for _, c := range []struct{ name, piece string }{{"long", "a few plain words. "}, {"escaped", `caf\u00e9 \"noir\"\n`}} {
		b.Run(c.name, func(b *testing.B) {
			benchmarkDecode(b, reflect.TypeFor[Base](), func(g generator) []string {
				return []string{`"name":"` + strings.Repeat(c.piece, g.IntN(100)) + `"`}
			})
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	type sale struct {
		ID    int64
		Price float64
		Flag  string
		At    time.Time
		Tags  []string
	}
	for name, record := range map[string]any{
		"flat": &sale{1234567, 12.5, "north", time.Unix(1e9, 0).UTC(), []string{"a", "b"}},
		"any":  &map[string]any{"id": 1234567.0, "user": map[string]any{"name": "somebody", "ok": true}, "tags": []any{"a", "b", nil}},
		"map":  &map[string]string{"os": "linux", "lang": "en", "zone": "north"},
	} {
		b.Run(name, func(b *testing.B) {
			v := reflect.ValueOf(record)
			format := writerOf(v.Type().Elem())
			var buf []byte
			for b.Loop() {
				buf, _ = format(buf[:0], v.UnsafePointer())
			}
		})
	}
}
