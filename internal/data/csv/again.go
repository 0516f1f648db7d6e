package csv

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wick/wick/internal/data/schema"
)

var errHeaderAgain = errors.New("repeats the header, as where files were joined end to end; read them apart")

const byteOrderMark = "\ufeff"

// names is what it takes to know a header in another spelling.
type names struct {
	cells []cell
	// ends has firstByte for each byte that a name may start with, in any case, and lastByte likewise.
	ends [256]uint8
}

const firstByte, lastByte = 1, 2

func namesOf(header []cell) *names {
	n := &names{cells: header}
	for _, c := range header {
		name := bareName(c.text)
		first, _ := utf8.DecodeRuneInString(name)
		last, _ := utf8.DecodeLastRuneInString(name)
		for _, cased := range []func(rune) rune{unicode.ToLower, unicode.ToUpper} {
			var spelled [utf8.UTFMax]byte
			utf8.EncodeRune(spelled[:], cased(first))
			n.ends[spelled[0]] |= firstByte
			n.ends[spelled[utf8.EncodeRune(spelled[:], cased(last))-1]] |= lastByte
		}
	}
	return n
}

// bareName drops the mark, the quotes and the spaces round a cell.
func bareName(text string) string {
	text = strings.TrimPrefix(text, byteOrderMark)
	for text != "" && text[0] <= '"' {
		text = text[1:]
	}
	for text != "" && text[len(text)-1] <= '"' {
		text = text[:len(text)-1]
	}
	return text
}

// isHeaderAgain finds a row that is the header byte for byte. The name of a lone column is a likely value too, so
// that counts only behind a byte order mark.
func (d *dialect) isHeaderAgain(row string) bool {
	marked := len(row) >= len(byteOrderMark) && row[:len(byteOrderMark)] == byteOrderMark // which needs no call
	if marked {
		row = row[len(byteOrderMark):]
	}
	return row == d.header && row != "" && (marked || d.named > 1)
}

// isHeaderRespelled finds one that has other case, quotes or spaces, or three or more names in another order.
func (p *parser) isHeaderRespelled() bool {
	if p.names == nil || p.cells.count() < p.named || p.named == 1 && !strings.HasPrefix(p.cells.row, byteOrderMark) {
		return false
	}
	for i := range p.named { // nearly every row fails at its first cell
		name := bareName(p.cells.raw(i))
		if name == "" && !slices.ContainsFunc(p.names.cells, cell.isBlank) ||
			name != "" && (p.names.ends[name[0]]&firstByte == 0 || p.names.ends[name[len(name)-1]]&lastByte == 0) {
			return false
		}
	}
	fold := func(c cell) string {
		if strings.HasPrefix(c.text, byteOrderMark) { // which hides a quote that follows it
			c.text = bareName(c.text)
		}
		return schema.Fold(c.text)
	}
	var got, want []string
	for i, c := range p.names.cells {
		got, want = append(got, fold(p.cells.at(i))), append(want, fold(c))
	}
	if p.named > 2 {
		slices.Sort(got)
		slices.Sort(want)
	}
	return slices.Equal(got, want)
}
