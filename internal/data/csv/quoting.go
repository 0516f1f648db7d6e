package csv

import (
	"bytes"
	"strings"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
)

// quoting says how to find the rows of a file from the middle of it.
func (r *reader) quoting(t *graph.Task, f fileio.File) (text.Quoting, error) {
	d, err := r.readDialect(t, f)
	if d == nil {
		return text.Quoting{}, err
	}
	return text.Quoting{HeaderLines: d.headerLines, EndsInQuotes: d.endsInQuotes, StartsAnew: d.startsAnew, IsStill: isStill, IsRow: d.isRow}, nil
}

// isStill reports whether all quotes come in pairs. Outside quotes a pair is an empty cell or stray, and inside them
// it is a doubled quote. A backslash may part a pair, and one may come just before the text.
func isStill(text []byte) bool {
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return true
		}
		if i == 0 || text[i-1] == '\\' || i+1 == len(text) || text[i+1] != '"' {
			return false
		}
		text = text[i+2:]
	}
}

// isRow is never true in a file of one column, where any line could be a row.
func (d *dialect) isRow(line string) bool {
	return strings.IndexByte(line, d.delimiter) >= 0 && d.hasCells(line)
}

// hasCells reports whether a line has as many cells as a row, if its quotes are taken for text.
func (d *dialect) hasCells(line string) bool {
	cells := 1 + strings.Count(line, string(rune(d.delimiter)))
	return d.named <= cells && cells <= d.width
}
