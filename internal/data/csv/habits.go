package csv

import (
	"iter"
	"slices"
	"strings"

	"github.com/wick/wick/internal/data/column"
)

// noteFirstRow takes as the file's habit what its first row does: to end in a delimiter, or to follow each
// with a space as the header does.
func (d *dialect) noteFirstRow(header, rows string) {
	row, _, _, _ := d.cutRow(strings.TrimLeft(rows, "\r\n"))
	first := cells{syntax: d.syntax, ends: make([]int32, 0, d.width+2)}
	if _ = first.cut(row); first.filled() <= d.width {
		d.width = max(d.width, first.count())
	}
	d.padded = d.isPadded(header) && d.isPadded(row)
}

func (s syntax) isPadded(row string) bool {
	if !strings.Contains(row, string(rune(s.delimiter))+" ") {
		return false
	}
	cells, _ := s.split(nil, row)
	return len(cells) > 1 && !slices.ContainsFunc(cells[1:], func(c cell) bool {
		return !c.quoted && c.text != "" && c.text[0] != ' '
	})
}

// doubtsPoint reports whether 1.234 may mean 1234 in a file that starts with these rows: because they show
// a decimal comma, or have the semicolons that go with one and show no decimal point.
func (d *dialect) doubtsPoint(rows string) bool {
	doubt := d.delimiter == ';'
	for text := range d.cellsOf(rows, column.Number) {
		switch column.DecimalMark(text) {
		case ',':
			return true
		case '.':
			doubt = false
		}
	}
	return doubt
}

// notation returns those that the nested cells of these rows show.
func (d *dialect) notation(rows string) (shown column.Notation) {
	for text := range d.cellsOf(rows, column.Nested) {
		shown |= column.NotationOf(text)
	}
	return shown
}

// cellsOf yields what these rows have in the columns of one kind, but for missing values.
func (d *dialect) cellsOf(rows string, kind column.Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		found := cells{syntax: d.syntax}
		for rows != "" {
			var row string
			row, _, rows, _ = d.cutRow(rows)
			if _ = found.cut(row); found.count() < d.named {
				continue
			}
			for _, b := range d.bound {
				if b.column.Kind != kind {
					continue
				}
				if text := strings.TrimSpace(found.at(b.cell).text); !column.IsNull(text) && !yield(text) {
					return
				}
			}
		}
	}
}
