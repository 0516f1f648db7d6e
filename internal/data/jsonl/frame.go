package jsonl

import (
	"errors"
	"fmt"
	"strings"
)

// frame finds the end of a value by its quotes and brackets alone, in text that may come in pieces. So a record with
// a lesser fault is one bad row, and the next is still found.
type frame struct {
	closings          []byte // of the brackets that are open
	inString, escaped bool
	inWord            bool // in a value that has no quotes or brackets
}

var (
	errOpenString = errors.New("a string is still open at the end of the line")
	errTooDeep    = fmt.Errorf("lists and objects are nested more than %d deep", maxDepth)
)

// follow takes the next piece, and returns where the value ends in it, or stopped if it goes on. With an error it
// returns where that is.
func (f *frame) follow(s string) (int, error) {
	for i := range len(s) {
		switch c := s[i]; {
		case f.inString && (c == '\n' || c == '\r'):
			return i, errOpenString
		case f.escaped:
			f.escaped = false
		case f.inString:
			if f.escaped, f.inString = c == '\\', c != '"'; !f.inString && len(f.closings) == 0 {
				return i + 1, nil
			}
		case f.inWord:
			if strings.IndexByte(" \t\r\n,:\"[]{}", c) >= 0 {
				return i, nil
			}
		case c == '"':
			f.inString = true
		case c == '[' || c == '{':
			if f.closings = append(f.closings, closingOf(c)); len(f.closings) > maxDepth {
				return i, errTooDeep
			}
		case len(f.closings) == 0 && strings.IndexByte(",:]}", c) >= 0:
			return i, errUnexpected(s[i:], "a value")
		case len(f.closings) == 0:
			f.inWord = true
		case c == ']' || c == '}':
			last := len(f.closings) - 1
			if c != f.closings[last] {
				return i, errUnexpected(s[i:], fmt.Sprintf("%q", string(f.closings[last])))
			}
			if f.closings = f.closings[:last]; last == 0 {
				return i + 1, nil
			}
		}
	}
	return stopped, nil
}

func errUnexpected(rest, want string) error {
	return fmt.Errorf("%.20q stands where %s should", firstLine(rest), want)
}

func firstLine(s string) string {
	if i := strings.IndexByte(s, '\n'); i >= 0 {
		s = s[:i]
	}
	s, _, _ = strings.Cut(s, "\r")
	return s
}
