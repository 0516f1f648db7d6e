package csv

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/text"
)

// parser reads the rows of one file, on one goroutine.
type parser struct {
	*dialect
	reader *reader
	cells  cells
	slabs  []column.Slab // for each binding, if any column is a pointer; or one for lists
}

// usualCells is the most that a parser makes room for in advance.
const usualCells = 1000

func (r *reader) newParser(d *dialect) *parser {
	p := &parser{dialect: d, reader: r, cells: cells{syntax: d.syntax, ends: make([]int32, 0, min(d.width, usualCells)+1)}}
	if r.hasPointers || r.shape == asList {
		p.slabs = make([]column.Slab, max(len(d.bound), 1))
	}
	return p
}

// next is a [text.Parser].
func (p *parser) next(lines *text.Lines, record unsafe.Pointer) (text.Row, error) {
	for {
		row, ok := lines.Next()
		if !ok {
			return text.Row{}, lines.End()
		}
		nth := lines.Count()
		fault := p.cells.cut(row)
		if fault != nil && errors.Is(fault, errOpenQuote) && !lines.IsReread() {
			var err error
			if fault, err = p.cutLongRow(lines, row); err != nil {
				return text.Row{}, err
			}
			row = p.cells.row
		}
		if err := lines.Undecoded(row); err != nil {
			fault = err
		} else if p.isHeaderAgain(row) || p.onlyText && fault == nil && p.isHeaderRespelled() {
			fault = errHeaderAgain
		}
		if fault != nil {
			return p.badAsAWhole(nth, fault), nil
		}
		if !p.isEmptyRow() {
			return p.fill(lines, nth, record)
		}
	}
}

func (p *parser) badAsAWhole(nth int64, err error) text.Row {
	return text.Row{Bad: &text.BadRow{Nth: nth, Text: p.cells.row, Err: err, Swallowed: p.rowsWithin(p.cells.row)}}
}

// hasWidth reports whether the row that has been cut has the cells that the header calls for.
func (p *parser) hasWidth() bool {
	n := p.cells.count()
	return p.named <= n && n <= p.width && (n <= p.headed || p.cells.filled() <= p.headed)
}

// isEmptyRow tells the blank rows of a spreadsheet from a record that has only missing values and empty
// strings, which programs write in one way.
func (p *parser) isEmptyRow() bool {
	if row := p.cells.row; row != "" && row[0] > '"' && row[0] != p.delimiter || p.cells.filled() > 0 {
		return false
	}
	if p.reader.shape != asStruct {
		return strings.Count(p.cells.row, `""`) < p.cells.count()
	} else if p.cells.count() != p.width {
		return true
	}
	for _, b := range p.bound {
		if !b.column.Nullable && !b.column.Optional && (b.column.Kind != column.Text || !p.cells.at(b.cell).quoted) {
			return true
		}
	}
	return false
}

// fill sets record from the row that has been cut, which starts on the split's nth line.
func (p *parser) fill(lines *text.Lines, nth int64, record unsafe.Pointer) (text.Row, error) {
	if len(p.reader.gauges) > 0 {
		if size := p.reader.gauges.measure(p.dialect, &p.cells, lines.MaxParsed()); size > lines.MaxParsed() {
			return text.Row{}, lines.TooLargeToParse(nth, size)
		}
	}
	for _, f := range p.fromFolders {
		if err := f.Set(record); err != nil {
			return text.Row{}, err
		}
	}
	if p.cells.count() != p.named && !p.hasWidth() {
		return p.badAsAWhole(nth, fmt.Errorf("should have %d cells with %q between them, and has %d", p.named, rune(p.delimiter), p.cells.count())), nil
	} else if p.reader.shape != asStruct {
		return p.fillUntyped(nth, record), nil
	}
	for i, b := range p.bound {
		c := cell{text: p.cells.raw(b.cell)}
		if c.text == "" || c.text[0] <= '\'' || p.padded { // a quote, a space or an apostrophe
			c = p.value(c.text)
		}
		var slab *column.Slab
		if p.slabs != nil {
			slab = &p.slabs[i]
		}
		// What parses as a number or a time is UTF-8.
		var err error
		if kind := b.column.Kind; kind == column.Number || kind == column.Time || utf8.ValidString(c.text) {
			if err = b.column.Parse(record, c.text, c.quoted, &p.style, slab); err == nil {
				continue
			}
		}
		if p.isHeaderRespelled() {
			return p.badAsAWhole(nth, errHeaderAgain), nil
		} else if !utf8.ValidString(c.text) {
			err = p.reader.config.NotUTF8()
		}
		return p.badCell(nth, b.column.Name, b.cell, c.text, err), nil
	}
	return text.Row{Null: p.lacksFiltered || p.filtered != nil && p.hasFilteredNull()}, nil
}

func (p *parser) hasFilteredNull() bool {
	for _, b := range p.filtered {
		if c := p.value(p.cells.raw(b.cell)); b.column.IsNull(c.text, c.quoted) {
			return true
		}
	}
	return false
}

// value returns the text that a cell stands for.
func (p *parser) value(raw string) cell {
	c := p.cells.unquote(raw)
	if p.padded && !c.quoted {
		c.text = strings.Trim(c.text, " ")
	}
	if c.text != "" && c.text[0] == '\'' {
		c.text = p.reader.escaping.undo(c)
	}
	return c
}
