package column

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const itemSpaces = " \t\r\n"

// nesting follows the quotes and brackets of a nested cell.
type nesting struct {
	quote         byte
	depth, parens int
}

// pass takes text[i]. It returns the position after it, and whether it is a plain byte outside all quotes and brackets.
func (n *nesting) pass(text string, i int) (next int, outside bool) {
	switch c := text[i]; {
	case n.quote != 0 && c == '\\':
		i++
	case n.quote != 0:
		if c == n.quote {
			n.quote = 0
		}
	case c == '\'' || c == '"':
		n.quote = c
	case c == '[' || c == '{':
		n.depth++
	case c == ']' || c == '}':
		n.depth--
	case c == '(':
		n.parens++
	case c == ')' && n.parens > 0:
		n.parens--
	default:
		outside = n.depth == 0 && n.parens == 0
	}
	return i + 1, outside
}

// indexOutside returns the position of the first of chars that is outside quotes and brackets, or the
// length of text. It returns -1 if those do not pair up.
func indexOutside(text, chars string) int {
	var n nesting
	for i := 0; i < len(text) && n.depth >= 0; {
		next, outside := n.pass(text, i)
		if outside && strings.IndexByte(chars, text[i]) >= 0 {
			return i
		}
		i = next
	}
	if n != (nesting{}) {
		return -1
	}
	return len(text)
}

// between returns what is inside a pair of brackets, such as "[]".
func between(text, brackets string) (string, bool) {
	if len(text) < 2 || text[0] != brackets[0] || text[len(text)-1] != brackets[1] {
		return "", false
	}
	return strings.Trim(text[1:len(text)-1], itemSpaces), true
}

// splitAt cuts text at each of chars that is outside quotes and brackets, and trims the pieces.
func splitAt(text, chars string) (items []string, ok bool) {
	for more := text != ""; more; {
		end := indexOutside(text, chars)
		if end < 0 {
			return nil, false
		}
		if items, more = append(items, strings.TrimRight(text[:end], itemSpaces)), end < len(text); more {
			text = strings.TrimLeft(text[end+1:], itemSpaces)
		}
	}
	return items, true
}

func splitItems(text, brackets string) (items []string, ok bool) {
	if text, ok = between(text, brackets); !ok {
		return nil, false
	}
	return splitAt(text, ",")
}

func isQuoted(item string) bool { return item != "" && (item[0] == '\'' || item[0] == '"') }

// unquote undoes the escapes of DuckDB, Python and JSON at once. They never clash, since each doubles a backslash.
func unquote(item string) (text string, ok bool) {
	if !isQuoted(item) {
		return item, true
	}
	stops := `'\`
	if item[0] == '"' {
		stops = `"\`
	}
	var plain []byte
	for rest := item[1:]; ; {
		at := strings.IndexAny(rest, stops)
		switch {
		case at < 0:
			return "", false
		case rest[at] != '\\' && plain == nil:
			return rest[:at], at == len(rest)-1
		case rest[at] != '\\':
			return string(append(plain, rest[:at]...)), at == len(rest)-1
		}
		r, size := unescape(rest[at:])
		if size == 0 {
			return "", false
		}
		plain, rest = utf8.AppendRune(append(plain, rest[:at]...), r), rest[at+size:]
	}
}

// unescape returns what the escape at the start of text stands for, and its size, which is 0 if it is malformed.
// A backslash that starts no escape stands for itself.
func unescape(text string) (r rune, size int) {
	if len(text) < 2 {
		return 0, 0
	}
	if i := strings.IndexByte(`\'"/nrtbf`, text[1]); i >= 0 {
		return rune("\\'\"/\n\r\t\b\f"[i]), 2
	}
	i := strings.IndexByte("xuU", text[1])
	if i < 0 {
		return '\\', 1
	}
	if size = 2 + 2<<i; len(text) < size {
		return 0, 0
	}
	code, err := strconv.ParseUint(text[2:size], 16, 31)
	if r = rune(code); utf16.IsSurrogate(r) && len(text) >= size+6 && text[size:size+2] == `\u` {
		low, _ := strconv.ParseUint(text[size+2:size+6], 16, 16)
		if pair := utf16.DecodeRune(r, rune(low)); pair != utf8.RuneError {
			return pair, size + 6
		}
	}
	if err != nil || !utf8.ValidRune(r) {
		return 0, 0
	}
	return r, size
}
