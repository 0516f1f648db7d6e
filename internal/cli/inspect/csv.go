package inspect

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/csv"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
)

// sampleCSV reads each file's columns as strings, and finds their types.
func (r *Report) sampleCSV() error {
	layouts, err := r.layOut()
	if err != nil {
		return err
	}
	var cells gathered[*string]
	var empty int64
	met, files := map[string]string{}, map[string]int{}
	for i, layout := range layouts {
		asText := &shape{form: schema.Struct}
		var columns []string
		same := sameColumns(layout.Cells, met)
		for j, name := range layout.Cells {
			if why := csvFormat.unspellable(name); why != "" {
				r.leaveOut(name, why)
			} else if slices.Contains(layout.Cells[:j], name) || slices.Contains(layout.Cells[j+1:], name) {
				r.leaveOut(name, errTwice.Error())
			} else {
				asText.fields = append(asText.fields, &field{shape: &shape{leaf: stringLeaf, null: true}, column: name})
				columns = append(columns, same[j])
			}
		}
		if r.name(asText, "", "", map[string]bool{}); len(columns) == 0 {
			continue
		}
		for _, name := range columns {
			cells.add(name)
			files[name]++
		}
		r.sample(&r.sampled[i], asText.reflected(), func(record reflect.Value) (size int) {
			if record.IsZero() {
				empty++
				return 0
			}
			for i, name := range columns {
				cell := record.Field(i).Interface().(*string)
				cells.add(name, cell)
				if size += 16; cell != nil {
					size += len(*cell)
				}
			}
			return size
		})
	}

	values := make([][]string, len(cells.names))
	for i, name := range cells.names {
		for _, cell := range cells.values[name] {
			if cell != nil && !isNull(*cell) {
				values[i] = append(values[i], strings.TrimSpace(*cell))
			}
		}
	}
	spelled := r.settle(values, values, slices.ContainsFunc(layouts, func(l csv.Layout) bool { return l.Delimiter == ';' }))
	r.record = &shape{form: schema.Struct}
	for i, name := range cells.names {
		f := &field{shape: &shape{leaf: stringLeaf}, column: name, missingOK: files[name] < len(layouts)}
		if len(values[i]) > 0 {
			f.leaf, f.note = spelled.ofCells(values[i])
			f.note = cmp.Or(f.note, epochNote(name, values[i]))
		} else {
			f.note = "the sample has no value for it"
		}
		f.null = f.missingOK || slices.Contains(cells.values[name], nil) || f.leaf != stringLeaf && len(values[i]) < len(cells.values[name])
		r.record.fields = append(r.record.fields, f)
	}
	// Only the record type tells a spreadsheet's empty rows from records of nulls.
	if !slices.ContainsFunc(r.record.fields, func(f *field) bool { return !f.null }) {
		r.rows += empty
	} else if empty > 0 {
		r.leftOut = append(r.leftOut, fmt.Sprintf("Rows of empty cells are skipped, %d in the sample. To read them as nulls, make every field a pointer.", empty))
	}
	return nil
}

// layOut returns the layout of each sampled file, with the names of its columns, and gives the options for those.
func (r *Report) layOut() (layouts []csv.Layout, err error) {
	if r.Delimiter != 0 {
		r.give(csv.DelimiterOption.With(r.Delimiter), fmt.Sprintf("Delimiter(%q)", r.Delimiter))
	}
	var filled []sampled
	for _, f := range r.sampled {
		var layout csv.Layout
		err := r.open(f.File, func(n *graph.Node, content io.Reader) (err error) {
			layout, err = csv.Describe(n, f.Path, content)
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case len(layout.Cells) > maxColumns:
			return nil, errTooWide(f.Path)
		case !utf8.ValidString(strings.Join(layout.Cells, " ")):
			return nil, fmt.Errorf("%s, line %d: the row %w", f.Path, layout.Line, text.Config{}.NotUTF8())
		case len(layout.Cells) > 0:
			layouts, filled = append(layouts, layout), append(filled, f)
		}
	}
	if r.sampled = filled; len(layouts) == 0 {
		return nil, r.errEmpty()
	}
	first := layouts[0]
	r.details = append(r.details, fmt.Sprintf("%q between cells", first.Delimiter))
	if slices.ContainsFunc(layouts, func(l csv.Layout) bool { return l.Backslash }) {
		r.give(csv.BackslashEscapesOption.With(true), "BackslashEscapes()")
	}
	if r.Header != nil && *r.Header || r.Header == nil && !looksLikeData(first.Cells) {
		r.details = append(r.details, fmt.Sprintf("header on line %d", first.Line))
		return layouts, nil
	}
	r.details = append(r.details, "no header")
	r.give(csv.NoHeaderOption.With(true), "NoHeader()")
	for i := range layouts {
		layouts[i].Cells = make([]string, layouts[i].Width)
		for j := range layouts[i].Cells {
			layouts[i].Cells[j] = fmt.Sprint("column", j+1)
		}
	}
	return layouts, nil
}

func errTooWide(path string) error {
	return fmt.Errorf("%s has over %d columns, which is the most that inspect takes; write a struct of those that you need", path, maxColumns)
}

// looksLikeData allows for the years and days that head the later columns of a wide table.
func looksLikeData(cells []string) bool {
	return !isNull(cells[0]) && parseTime.takes(orders.styles[0], cells[0]) || slices.ContainsFunc(cells, func(cell string) bool {
		isYear := len(cell) == 4 && cell >= "1900" && cell <= "2100" && !strings.ContainsAny(cell, ".,")
		return strings.ContainsFunc(cell, isDigit) && !isYear && parseFloat.takes(column.Style{Decimal: cmp.Or(column.DecimalMark(cell), '.')}, cell)
	})
}
