package inspect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	gofmt "go/format"
	"io"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/report/display"
)

// maxCell bounds the characters of a value in a row.
const maxCell = 40

func counted[N int | int64](n N, what string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), what, "")
}

// basis says what the types were taken from.
func (r *Report) basis() string {
	files := counted(len(r.sampled), "file")
	switch {
	case r.format == parquetFormat && r.partial:
		return fmt.Sprintf("Types, rows, row groups and the columns' sizes are those of %s of %s.", files, humanize.Comma(int64(len(r.listed))))
	case r.format == parquetFormat:
		return "Types are from the footer of every file."
	case r.partial:
		return fmt.Sprintf("Types are from a sample of %s at the top of %s. Other rows may need a wider type or a pointer.", counted(r.rows, "row"), files)
	}
	return "Types are from every row."
}

// Print writes the report for people.
func (r *Report) Print(w io.Writer) error {
	var size int64
	details := slices.Concat([]string{cmp.Or(r.variety, r.format.name)}, r.details)
	for _, f := range r.listed {
		size += f.Size
	}
	for _, f := range r.sampled {
		if f.compression != fileio.Uncompressed && !slices.Contains(details, "compressed as "+string(f.compression)) {
			details = append(details, "compressed as "+string(f.compression))
		}
	}
	rows := humanize.Comma(r.rows)
	if r.partial {
		rows = "at least " + rows
	}
	facts := [][]string{
		{"Format:", strings.Join(details, ", ")},
		{"Size:", humanize.IBytes(uint64(size)) + " in " + counted(len(r.listed), "file")},
		{"Rows:", rows},
	}
	if len(r.spelled) > 0 {
		facts = append(facts, []string{"Options:", strings.Join(r.spelled, ", ")})
	}

	fields := r.record.fields
	if r.record.form != schema.Struct {
		fields = []*field{{shape: r.record, column: "record"}}
	}
	columns := r.appendColumns([][]string{{"COLUMN", "TYPE", "SIZE", "NOTE"}}, "", fields)
	for _, i := range []int{3, 2} {
		if !slices.ContainsFunc(columns[1:], func(row []string) bool { return row[i] != "" }) {
			for j, row := range columns {
				columns[j] = slices.Delete(row, i, i+1)
			}
		}
	}

	first := make([][]string, 1+len(r.first))
	for i, f := range fields {
		first[0] = append(first[0], f.column)
		for j, v := range r.first {
			if r.record.form == schema.Struct {
				v = v.Field(i)
			}
			first[1+j] = append(first[1+j], cut(f.show(v, false)))
		}
	}
	var out bytes.Buffer
	for _, table := range [][][]string{facts, columns, first} {
		if len(table) > 1 {
			_ = display.Table(&out, table)
			out.WriteByte('\n')
		}
	}
	for _, sentence := range slices.Concat(r.leftOut, []string{r.basis()}) {
		fmt.Fprintln(&out, display.Line(sentence))
	}
	_, err := out.WriteTo(w)
	return err
}

func (r *Report) appendColumns(rows [][]string, path string, fields []*field) [][]string {
	for _, f := range fields {
		typ, size := f.String(), ""
		if inner := f.inner(); inner.form == schema.Struct {
			typ = strings.TrimSuffix(typ, inner.typeName) + "struct"
		} else if inner.stored.Class != schema.Unknown {
			typ += ", " + inner.stored.String()
		}
		if f.bytes > 0 {
			size = humanize.IBytes(uint64(f.bytes))
		}
		rows = r.appendColumns(append(rows, []string{path + f.column, typ, size, f.remark()}), path+f.column+".", f.inner().fields)
	}
	return rows
}

func (f *field) remark() string {
	switch {
	case f.fromFolder:
		return "it comes from the names of folders"
	case f.missingOK && f.inner().note == "":
		return "some files lack it"
	}
	return f.inner().note
}

func cut(text string) string {
	if utf8.RuneCountInString(text) > maxCell {
		return fmt.Sprintf("%.*s…", maxCell-1, text)
	}
	return text
}

// show spells a value, or enough of it to fill a cell. A string has quotes if it is within another value, or
// could pass for something else.
func (s *shape) show(v reflect.Value, within bool) string {
	if kind := v.Kind(); (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && v.IsNil() {
		return "null"
	}
	v = reflect.Indirect(v)
	var items []string
	switch s.form {
	case schema.List:
		for i := range min(v.Len(), maxCell) {
			items = append(items, s.elem.show(v.Index(i), true))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case schema.Map:
		for key, value := range v.Seq2() {
			items = append(items, s.key.show(key, true)+": "+s.elem.show(value, true))
		}
		slices.Sort(items)
		return "{" + strings.Join(items, ", ") + "}"
	case schema.Struct:
		for i, f := range s.fields {
			items = append(items, f.column+": "+f.show(v.Field(i), true))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	switch value := v.Interface().(type) {
	case string:
		if within || value == "" || value == "null" || value != strings.TrimSpace(value) || !utf8.ValidString(value) {
			return fmt.Sprintf("%.*q", maxCell, value)
		}
	case []byte:
		return fmt.Sprintf("%.*q", maxCell, value)
	case json.RawMessage:
		return strings.Join(strings.FieldsFunc(string(value), func(c rune) bool { return c == '\n' || c == '\r' }), "")
	case time.Time:
		return strings.TrimSuffix(value.Format(time.RFC3339Nano), "T00:00:00Z")
	case float64:
		if plain := strconv.FormatFloat(value, 'f', -1, 64); len(plain) <= maxCell/2 {
			return plain
		}
	case int64:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(s.stored.Scale)), nil)
		return new(big.Rat).SetFrac(big.NewInt(value), unit).FloatString(s.stored.Scale)
	}
	return fmt.Sprint(v)
}

// PrintGo writes a source file with the record type, and a function that reads the files into it. Whatever
// comes from the files is in it only as an identifier or in Go's own quotes.
func (r *Report) PrintGo(w io.Writer) error {
	const libs = "github.com/wick/wick/libs/"
	var body strings.Builder
	imports := map[string]bool{libs + "rdd": true, libs + "parquet": r.format == parquetFormat, libs + "files": r.format != parquetFormat || len(r.spelled) > 0}
	fmt.Fprintf(&body, "// record is a row of %q.\n// %s\n", r.Pattern, r.basis())
	for _, sentence := range r.leftOut {
		fmt.Fprintf(&body, "// %s\n", sentence)
	}
	if r.record.form != schema.Struct {
		fmt.Fprintf(&body, "type record = %v\n\n", r.record)
	}
	r.record.declare(&body, imports)
	arguments := slices.Concat([]string{"p", strconv.Quote(r.Pattern)}, r.spelled)
	fmt.Fprintf(&body, "func readRecords(p *rdd.Plan) rdd.RDD[record] {\nreturn %s[record](%s)\n}\n", r.format.call, strings.Join(arguments, ", "))

	var standard, wick string
	for _, path := range slices.Sorted(maps.Keys(imports)) {
		if imports[path] && strings.HasPrefix(path, libs) {
			wick += strconv.Quote(path) + "\n"
		} else if imports[path] {
			standard += strconv.Quote(path) + "\n"
		}
	}
	source, err := gofmt.Source(fmt.Appendf(nil, "package main\n\nimport (\n%s\n%s)\n\n%s", standard, wick, &body))
	if err == nil {
		_, err = w.Write(source)
	}
	return err
}

// declare writes the structs in s, and adds the packages that s needs.
func (s *shape) declare(w io.Writer, imports map[string]bool) {
	if s.form == schema.Struct {
		fmt.Fprintf(w, "type %s struct {\n", s.typeName)
		for _, f := range s.fields {
			tag := "`" + f.tag + "`"
			if !strconv.CanBackquote(f.tag) {
				tag = strconv.Quote(f.tag)
			}
			if remark := f.remark(); remark != "" {
				tag += " // " + remark
			}
			fmt.Fprintf(w, "%s %v %s\n", f.goName, f.shape, tag)
		}
		fmt.Fprint(w, "}\n\n")
	}
	for _, f := range s.fields {
		f.declare(w, imports)
	}
	for _, part := range []*shape{s.key, s.elem} {
		if part != nil {
			part.declare(w, imports)
		}
	}
	if s.form == schema.Leaf && s.leaf.typ.PkgPath() != "" {
		imports[s.leaf.typ.PkgPath()] = true
	}
}
