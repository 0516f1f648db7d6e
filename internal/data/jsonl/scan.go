package jsonl

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"
)

// The functions here know JSON's grammar. Each takes a text and a position in it, and returns a later position,
// or stopped. They do not look at whether the text is UTF-8.

const (
	// stopped is the position after a fault. Nothing is found there, so it may be passed on unchecked.
	stopped = -1
	// maxDepth is that of encoding/json.
	maxDepth = 10_000
)

// at returns 0, which JSON allows nowhere, for a position outside the text.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func skipSpace(s string, i int) int {
	for uint(i) < uint(len(s)) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\t' || s[i] == '\r' || s[i] == '\n') {
		i++
	}
	return i
}

// skipValue passes over a value that is within depth lists and objects.
func skipValue(s string, i, depth int) int {
	var more bool
	switch at(s, i) {
	case '"':
		i = skipString(s, i)
	case '{':
		for i, more = firstItem(s, i, '}', depth); more; i, more = nextItem(s, i, '}') {
			i = skipValue(s, skipSpace(s, skipKey(s, i)), depth+1)
		}
	case '[':
		for i, more = firstItem(s, i, ']', depth); more; i, more = nextItem(s, i, ']') {
			i = skipValue(s, i, depth+1)
		}
	case 't':
		return skipWord(s, i, "true")
	case 'f':
		return skipWord(s, i, "false")
	case 'n':
		return skipWord(s, i, "null")
	default:
		if end := skipNumber(s, i); end != stopped {
			return end
		}
		return skipNonFinite(s, i)
	}
	return i
}

// nonFinite are the floats that JSON lacks, as Python, Spark and DuckDB write them.
var nonFinite = [...]string{"NaN", "Infinity", "-Infinity"}

func skipNonFinite(s string, i int) int {
	for _, word := range nonFinite {
		if at(s, i) == word[0] {
			return skipWord(s, i, word)
		}
	}
	return stopped
}

// firstItem goes from an opening bracket to the first item, or else past the closing one.
func firstItem(s string, i int, closing byte, depth int) (next int, more bool) {
	if depth >= maxDepth {
		return stopped, false
	}
	if i = skipSpace(s, i+1); at(s, i) == closing {
		return i + 1, false
	}
	return i, true
}

// nextItem goes from the end of an item to the next, or else past the closing bracket.
func nextItem(s string, i int, closing byte) (next int, more bool) {
	switch i = skipSpace(s, i); at(s, i) {
	case ',':
		return skipSpace(s, i+1), true
	case closing:
		return i + 1, false
	}
	return stopped, false
}

// skipKey passes over a key and its colon.
func skipKey(s string, i int) int {
	if at(s, i) != '"' {
		return stopped
	}
	i = skipString(s, i)
	if i = skipSpace(s, i); at(s, i) != ':' {
		return stopped
	}
	return i + 1
}

func skipWord(s string, i int, word string) int {
	if !strings.HasPrefix(s[i:], word) {
		return stopped
	}
	return i + len(word)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func skipNumber(s string, i int) int {
	// A short whole number and its comma are in one word.
	if i >= 0 && i+8 <= len(s) {
		w := word(s, i)
		if count := leadingDigits(w); count > 0 && (byte(w) != '0' || count == 1) && byte(w>>(8*count)) == ',' {
			return i + count
		}
	}
	if at(s, i) == '-' {
		i++
	}
	if at(s, i) == '0' {
		i++
	} else {
		i = skipDigits(s, i)
	}
	if at(s, i) == '.' {
		i = skipDigits(s, i+1)
	}
	if at(s, i)|0x20 == 'e' {
		if i++; at(s, i) == '+' || at(s, i) == '-' {
			i++
		}
		i = skipDigits(s, i)
	}
	return i
}

// skipDigits passes over at least one.
func skipDigits(s string, i int) int {
	if !isDigit(at(s, i)) {
		return stopped
	}
	for ; i+8 <= len(s); i += 8 {
		if count := leadingDigits(word(s, i)); count < 8 {
			return i + count
		}
	}
	for isDigit(at(s, i)) {
		i++
	}
	return i
}

// leadingDigits counts the digits that a word starts with. The lengths of numbers vary, so a branch for each digit
// would often be mispredicted.
func leadingDigits(w uint64) int {
	w ^= '0' * eachByte
	return bits.TrailingZeros64((w|(w+(0x80-10)*eachByte))&(0x80*eachByte)) / 8
}

// eachByte times a byte is a word with eight of it.
const eachByte = 0x0101010101010101

// word returns the eight bytes from i on, which must all be in s. The first is the lowest.
func word(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// plainBytes counts the bytes of a word before its first quote, backslash or control character.
func plainBytes(w uint64) int {
	// A quote or a control character borrows in the first subtraction, and a backslash in the second. A borrow
	// may mark later bytes wrongly, but never earlier ones.
	marks := ((w ^ 0x02*eachByte) - 0x21*eachByte) | ((w ^ '\\'*eachByte) - eachByte)
	return bits.TrailingZeros64(marks&^w&(0x80*eachByte)) / 8
}

// skipPlain passes over the part of a string that stands for itself.
func skipPlain(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		if count := plainBytes(word(s, i)); count < 8 {
			return i + count
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// skipString goes from an opening quote past the closing one.
func skipString(s string, i int) int {
	for i++; ; {
		switch i = skipPlain(s, i); {
		case at(s, i) == '"':
			return i + 1
		case at(s, i) != '\\':
			return stopped
		case escapes[at(s, i+1)] != 0:
			i += 2
		case codeUnit(s, i) >= 0:
			i += len(`\u0000`)
		default:
			return stopped
		}
	}
}
