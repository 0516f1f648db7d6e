package csv

import (
	"errors"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/text"
)

// cutLongRow cuts the row whose first line ends inside quotes, and returns what is wrong with it. If the quote was
// left open and the later lines are rows, the row is that line alone, and they are read next.
//
// The row's extent follows from the syntax alone, and its lines are read again only within that. So the records do not
// depend on where a file is split.
func (p *parser) cutLongRow(lines *text.Lines, first string) (fault, err error) {
	afterFirst := lines.Hold(first)
	defer lines.Release()
	ending, err := p.readOn(lines, len(first))
	if err != nil {
		return nil, err
	}
	row := lines.Held()
	if fault = p.cells.cut(p.withLineFeeds(row)); fault == nil && p.hasWidth() || errors.Is(fault, errBackslash) {
		return fault, nil
	}
	if p.swallowsRows(row, ending) {
		lines.Reread(afterFirst)
		return p.cells.cut(first), nil
	} else if ending == halfWritten {
		return nil, lines.End()
	}
	return fault, nil
}

// rowEnding is why a row of several lines has no more.
type rowEnding uint8

const (
	quoteClosed rowEnding = iota
	quoteLeftOpen
	halfWritten // the file went on after it was listed
)

// readOn passes over the rest of a row of that size so far.
func (p *parser) readOn(lines *text.Lines, size int) (rowEnding, error) {
	for nth := lines.Count(); ; {
		end := lines.Place()
		if size += len(lines.Ending()); lines.Ending() == p.ending && p.ending == "\r\n" {
			size--
		}
		switch line, ok := lines.Next(); {
		case !ok && lines.HasGrown():
			lines.Return(end)
			return halfWritten, nil
		case !ok || p.startsAnew(line):
			lines.Return(end)
			return quoteLeftOpen, lines.Err()
		case size+len(line) > lines.MaxRecord():
			return 0, lines.TooLong(nth, "the row, in which a quote may have been left open,")
		case !p.endsInQuotes(line, true):
			return quoteClosed, nil
		default:
			size += len(line)
		}
	}
}

// withLineFeeds puts LF for the file's own line ending.
func (p *parser) withLineFeeds(row string) string {
	if p.ending == "" || p.ending == "\n" || !strings.Contains(row, p.ending) {
		return row
	}
	plain := p.cells.room(len(row))
	for row != "" {
		line, ending, rest := cutLine(row)
		if ending == p.ending {
			ending = "\n"
		}
		plain, row = append(append(plain, line...), ending...), rest
	}
	return unsafe.String(&plain[0], len(plain))
}

// swallowsRows judges a malformed row. Its later lines may as well be the prose of a cell that is cut short or has quotes
// that were not doubled, and prose must not become records. So most must have the cells of rows, and nearly all if a
// quote did close the cell, or may yet.
func (d *dialect) swallowsRows(row string, ending rowEnding) bool {
	first, _, rest := cutLine(row)
	var later, shaped int
	var last string
	for rest != "" {
		if last, _, rest = cutLine(rest); last != "" {
			if later++; d.hasCells(last) {
				shaped++
			}
		}
	}
	if ending == quoteLeftOpen {
		return 2*shaped >= later
	}
	if d.hasCells(first) {
		shaped++
	}
	return d.width > 1 && 4*shaped >= 3*(1+later) && (later > 1 || strings.Count(last, `"`) == 1)
}

// rowsWithin counts the lines of a row, after its first, that have cells enough to be rows themselves.
func (d *dialect) rowsWithin(row string) (n int64) {
	for _, _, rest := cutLine(row); rest != ""; {
		var line string
		if line, _, rest = cutLine(rest); line != "" && strings.Count(line, string(d.delimiter)) >= d.named-1 {
			n++
		}
	}
	return n
}
