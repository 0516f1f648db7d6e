package csv

import (
	"errors"
	"fmt"
	"strings"
)

// syntax is all that varies in how a row is cut into cells.
//
// A quote opens a cell only at its start, perhaps after spaces. The next quote that is not doubled closes
// it, and the cell then runs on to the delimiter. Any other quote is stray, and is kept as text; so it
// cannot swallow the rows below it. A quote that was left open reaches no further than a line that startsAnew.
type syntax struct {
	delimiter byte
	// backslash says that inside quotes \" is a quote and \\ a backslash.
	backslash bool
}

type cell struct {
	text   string
	quoted bool
}

// maxCells bounds the memory for a row, which is many times its text.
const maxCells = 100_000

var (
	errTooManyCells = fmt.Errorf("has over %d cells, which is the limit", maxCells)
	errOpenQuote    = errors.New("has a quote that is never closed")
	errStrayQuote   = errors.New("has a quote that is not closed on its line, and runs into a later quote that does not end a cell")
	errBackslash    = errors.New(`has \" inside quotes; if that stands for a quote, as it does in Spark's files, give files.BackslashEscapes()`)
)

// afterOpeningQuote returns what follows the quote that opens the first cell of row, if one does.
func afterOpeningQuote(row string) (string, bool) {
	for i := range len(row) {
		if row[i] != ' ' {
			return row[i+1:], row[i] == '"'
		}
	}
	return "", false
}

// closingQuote returns the position of the first quote that is neither doubled nor escaped, or -1.
func (s syntax) closingQuote(text string) int {
	for at := 0; ; at++ {
		i := strings.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i; s.backslash && isEscaped(text, at) {
			continue
		}
		if at+1 == len(text) || text[at+1] != '"' {
			return at
		}
		at++
	}
}

// isEscaped reports whether an odd number of backslashes come before a position.
func isEscaped(text string, at int) bool {
	return (at-len(strings.TrimRight(text[:at], `\`)))%2 == 1
}

// startsAnew reports whether a line is malformed as the rest of a quoted cell, and well formed as the start of a row.
func (s syntax) startsAnew(line string) bool {
	end := s.closingQuote(line)
	if end < 0 {
		return false
	} else if after := strings.TrimLeft(line[end+1:], " "); after == "" || after[0] == s.delimiter {
		return false
	}
	for more := true; more; {
		inside, quoted := afterOpeningQuote(line)
		if quoted {
			if end = s.closingQuote(inside); end < 0 {
				return true
			}
			line = inside[end+1:]
		}
		var outside string
		outside, line, more = strings.Cut(line, string(rune(s.delimiter)))
		if quoted && strings.Trim(outside, " ") != "" || strings.Contains(outside, `"`) {
			return false
		}
	}
	return true
}

// endsInQuotes reports whether a row goes on after this line.
func (s syntax) endsInQuotes(line string, inQuotes bool) bool {
	for inQuotes = inQuotes && !s.startsAnew(line); ; {
		if inQuotes {
			end := s.closingQuote(line)
			if end < 0 {
				return true
			}
			line = line[end+1:]
			next := strings.IndexByte(line, s.delimiter)
			if next < 0 {
				return false
			}
			line = line[next+1:]
		}
		// Here a cell starts. Only one with a quote matters.
		quote := strings.IndexByte(line, '"')
		if quote < 0 {
			return false
		}
		before := strings.TrimRight(line[:quote], " ")
		line = line[quote+1:]
		if inQuotes = before == "" || before[len(before)-1] == s.delimiter; !inQuotes {
			next := strings.IndexByte(line, s.delimiter)
			if next < 0 {
				return false
			}
			line = line[next+1:]
		}
	}
}

// split returns the cells of a row. If the row goes on in the next line, the error is errOpenQuote.
func (s syntax) split(all []cell, row string) ([]cell, error) {
	c := cells{syntax: s}
	err := c.cut(row)
	for i := range c.count() {
		all = append(all, c.at(i))
	}
	return all, err
}

// cutLine cuts text after its first line.
func cutLine(text string) (line, ending, rest string) {
	end := strings.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text, "", ""
	case strings.HasPrefix(text[end:], "\r\n"):
		return text[:end], "\r\n", text[end+2:]
	}
	return text[:end], text[end : end+1], text[end+1:]
}

// cutRow cuts text after its first row, which may have several lines.
func (s syntax) cutRow(text string) (row, ending, rest string, lines int64) {
	rest = text
	for inQuotes := false; lines == 0 || inQuotes && rest != ""; lines++ {
		line, lineEnding, after := cutLine(rest)
		if inQuotes && s.startsAnew(line) {
			break
		}
		inQuotes, ending, rest = s.endsInQuotes(line, inQuotes), lineEnding, after
	}
	return text[:len(text)-len(rest)-len(ending)], ending, rest, lines
}

func (c cell) isBlank() bool { return c.text == "" || !c.quoted && strings.Trim(c.text, " \t") == "" }

// filled returns the number of cells up to the last that is not blank.
func filled(cells []cell) int {
	n := len(cells)
	for n > 0 && cells[n-1].isBlank() {
		n--
	}
	return n
}
