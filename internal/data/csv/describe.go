package csv

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/wick/wick/internal/engine/graph"
)

// Layout is a guess at how a file is laid out, made with no record type to go by.
type Layout struct {
	Delimiter rune
	Backslash bool
	// Width is the number of cells that most rows have.
	Width int
	// Cells are those of the table's first row, which is on Line. There are none if the file is blank.
	Cells []string
	Line  int64
}

// Describe finds the table at the top of a file's text. Its delimiter is the one that gives the most rows
// one width, and it starts at the first row that is as full as those. It takes the option Delimiter.
func Describe(n *graph.Node, path string, file io.Reader) (Layout, error) {
	top, err := io.ReadAll(io.LimitReader(file, headSize))
	if err != nil {
		return Layout{}, err
	}
	head := string(top)
	if len(head) == headSize {
		if head = head[:strings.LastIndexAny(head, "\r\n")+1]; head == "" {
			return Layout{}, fmt.Errorf("%s, line 1: it is longer than %d KiB, which no header of CSV may be; read such lines with files.Text", path, headSize>>10)
		}
	}
	var best table
	for _, s := range syntaxesOf(n, delimiterOf(n)) {
		t := s.tableIn(head)
		if t.wantsBackslash {
			s.backslash = true
			t = s.tableIn(head)
		}
		best = best.or(t)
	}
	layout := Layout{Delimiter: rune(best.delimiter), Backslash: best.backslash, Width: best.width}
	fullest := best.fullest()
	for _, row := range best.rows {
		if filled(row.cells) >= fullest {
			for _, c := range row.cells[:filled(row.cells)] {
				layout.Cells = append(layout.Cells, strings.TrimSpace(escapeFormulas.undo(c)))
			}
			layout.Line = row.line
			break
		}
	}
	return layout, nil
}

// table is the first rows of a file that are not empty, as one syntax cuts them.
type table struct {
	syntax
	rows []topRow
	// widths counts the rows of each width, and width is the commonest.
	widths         map[int]int
	width          int
	wantsBackslash bool
}

type topRow struct {
	line  int64
	cells []cell
	text  string // from the row on
}

func (s syntax) tableIn(head string) table {
	t := table{syntax: s, widths: map[int]int{}}
	for line := int64(1); head != "" && len(t.rows) < 3*maxTitleLines; {
		row, _, rest, lines := s.cutRow(head)
		cells, err := s.split(nil, row)
		t.wantsBackslash = t.wantsBackslash || errors.Is(err, errBackslash)
		if err == nil && filled(cells) > 0 && strings.Trim(row, usualDelimiters+" ") != "" {
			t.rows = append(t.rows, topRow{line, cells, head})
			t.widths[len(cells)]++
			if cmp.Or(cmp.Compare(t.widths[len(cells)], t.widths[t.width]), cmp.Compare(len(cells), t.width)) > 0 {
				t.width = len(cells)
			}
		}
		head, line = rest, line+lines
	}
	return t
}

// or returns the better of two readings of a file. Of two that do equally well, the comma, which is tried first, is
// the likelier to be part of a value.
func (t table) or(next table) table {
	if t.delimiter == 0 || t.rows == nil && next.rows != nil || next.width > 1 && cmp.Or(cmp.Compare(next.alike(), t.alike()), cmp.Compare(next.width, t.width)) >= 0 {
		return next
	}
	return t
}

// fullest returns the most cells that a row of the commonest width fills.
func (t table) fullest() (most int) {
	for _, row := range t.rows {
		if len(row.cells) == t.width {
			most = max(most, filled(row.cells))
		}
	}
	return most
}

// alike counts the rows that the delimiter cuts in the same way.
func (t table) alike() int {
	if t.width < 2 {
		return 0
	}
	return t.widths[t.width]
}
