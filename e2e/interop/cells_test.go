//go:build interop

package interop

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// columnType is a type as testdata/peers.py takes it.
type columnType struct {
	Name, Kind string
	Parts      []columnType
}

func typeOf(name string, t reflect.Type, tag string) columnType {
	c := columnType{Name: name, Kind: t.Kind().String()}
	switch {
	case tag != "":
		c.Kind = tag
	case t.Kind() == reflect.Pointer:
		return typeOf(name, t.Elem(), "")
	case t == reflect.TypeFor[[]byte]():
		c.Kind = "binary"
	case t.Kind() == reflect.Slice:
		c.Kind, c.Parts = "list", []columnType{typeOf("", t.Elem(), "")}
	case t.Kind() == reflect.Map:
		c.Parts = []columnType{typeOf("", t.Key(), ""), typeOf("", t.Elem(), "")}
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			c.Parts = append(c.Parts, typeOf(field.Name, field.Type, field.Tag.Get("peer")))
		}
	}
	return c
}

// cell spells a value for JSON, as peers.py does too. Each leaf is a string that keeps every bit, and none of
// Wick's own code has a part in it.
func (c columnType) cell(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if v.IsNil() {
			return nil
		}
	}
	v = reflect.Indirect(v)
	switch c.Kind {
	case "list":
		list := make([]any, v.Len())
		for i := range list {
			list[i] = c.Parts[0].cell(v.Index(i))
		}
		return list
	case "map":
		entries := map[string]any{}
		for key, value := range v.Seq2() {
			entries[key.String()] = c.Parts[1].cell(value)
		}
		return entries
	case "struct":
		fields := map[string]any{}
		for _, part := range c.Parts {
			fields[part.Name] = part.cell(v.FieldByName(part.Name))
		}
		return fields
	case "binary":
		return hex.EncodeToString(v.Bytes())
	case "float32", "float64":
		return strings.NewReplacer("NaN", "nan", "+Inf", "inf", "-Inf", "-inf").Replace(fmt.Sprintf("%.16e", v.Float()))
	case "duration":
		return fmt.Sprint(v.Int())
	case "date", "time", "naive", "nanos":
		text := v.Interface().(time.Time).UTC().Format("2006-01-02T15:04:05.000000000")
		if c.Kind == "date" {
			return strings.TrimSuffix(text, "T00:00:00.000000000")
		}
		return text
	}
	return fmt.Sprint(v)
}

type cells = map[string]any

func cellsOf[T any](c columnType, records []T) []cells {
	rows := make([]cells, len(records))
	for i, record := range records {
		rows[i] = c.cell(reflect.ValueOf(record)).(cells)
	}
	return rows
}

func spell(cell any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(cell); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}
