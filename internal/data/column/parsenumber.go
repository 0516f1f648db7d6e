package column

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

var (
	errNotNumber = errors.New("is not a number")
	errNotWhole  = errors.New("is not a whole number")
)

const errWhichMark Ambiguous = "could have a decimal mark or a thousands separator; " +
	"say which with files.DecimalPoint() for 1,234.5 or files.DecimalComma() for 1.234,5"

// exactDigits is as many as a uint64 always holds.
const exactDigits = 19

// numeral is the text of a number, taken apart.
type numeral struct {
	sign byte // '-', '+' or 0
	// mark is the decimal mark, and separator what groups the digits before it. Either may be 0.
	mark, separator byte
	// doubtful says that the only mark could be of either kind, as in 1,234 and 12.500.
	doubtful bool
	// value is that of all the digits, if there are no more than exactDigits. The last scale follow the mark.
	value         uint64
	digits, scale int
	// body has the digits and what is between them. rest follows it: an exponent, a word such as inf, or junk.
	body, rest string
}

// scan takes a number apart in one pass, however it is spelled. It reports whether the separators stand where
// they may. decimal is the mark that was asked for, or 0.
func (n *numeral) scan(text string, decimal byte) bool {
	text = n.cutSign(text)
	var value uint64
	var at, first, width, run int // the digits in the first group, in each inner one, and in the last so far
	var last byte                 // the latest mark, of either kind
	grouped := true
	for {
		start := at
		for ; at < len(text) && text[at]-'0' <= 9; at++ {
			value = value*10 + uint64(text[at]-'0')
		}
		before := run
		run = at - start
		n.digits += run
		mark, size := markAt(text[at:])
		switch {
		case last == 0:
			first = run
		case mark == 0 && last != '\'' && (last == decimal || decimal == 0 && last != n.separator):
			n.mark, n.scale = last, run
		default: // digits come in threes, or as in India, where all groups but the last have two
			if n.separator != 0 {
				grouped = grouped && last == n.separator && (before == 3 || before == 2 && first <= 2) && (width == 0 || width == before)
				width = before
			}
			n.separator = last
		}
		if mark == 0 {
			n.value, n.body, n.rest = value, text[:at], text[at:]
			startsGroup := 1 <= first && first <= 3 && text[0] != '0'
			if n.separator == 0 {
				n.doubtful = n.mark != 0 && n.scale == 3 && startsGroup && n.rest == ""
				return true
			}
			if n.mark == 0 {
				before = run
			}
			return grouped && startsGroup && before == 3 && n.separator != decimal && (n.mark != 0 || n.rest == "")
		}
		last, at = mark, at+size
	}
}

// cutSign also takes the negative numbers of accounts: (12.5) and 12.5-.
func (n *numeral) cutSign(text string) string {
	switch last := len(text) - 1; {
	case last < 0:
	case last > 0 && text[last] == '-':
		n.sign, text = '-', text[:last]
	case last > 0 && text[0] == '(' && text[last] == ')':
		n.sign, text = '-', text[1:last]
	case text[0] == '-' || text[0] == '+':
		n.sign, text = text[0], text[1:]
	case text[0] >= utf8.RuneSelf && strings.HasPrefix(text, minusSign):
		n.sign, text = '-', text[len(minusSign):]
	}
	return text
}

const minusSign = "\u2212"

// markAt returns the point or comma that text starts with, or an apostrophe for any of the thousands
// separators that can be nothing else, or 0.
func markAt(text string) (mark byte, size int) {
	if text == "" {
		return 0, 0
	} else if text[0] == '.' || text[0] == ',' {
		return text[0], 1
	}
	switch r, size := utf8.DecodeRuneInString(text); r {
	case '\'', ' ', '\u00a0', '\u202f', '\u2009', '\u2019':
		return '\'', size
	}
	return 0, 0
}

// isOpen reports whether nothing settles what the number's mark means.
func (n *numeral) isOpen(style *Style) bool {
	return n.doubtful && style.Decimal == 0 && (n.mark == ',' || style.DoubtsPoint != nil && style.DoubtsPoint())
}

// appendDigits appends them as strconv reads them: with no thousands separator, and a decimal point.
func (n *numeral) appendDigits(buf []byte) []byte {
	for i := range len(n.body) {
		if c := n.body[i]; c-'0' <= 9 {
			buf = append(buf, c)
		} else if c == n.mark {
			buf = append(buf, '.')
		}
	}
	return buf
}

var powersOfTen = [exactDigits + 1]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

func (l Leaf) parseInteger(dst unsafe.Pointer, text string, style *Style) error {
	// A few bare digits need no taking apart.
	var size uint64
	var bare bool
	digits, negative := text, text != "" && text[0] == '-'
	if negative {
		digits = text[1:]
	}
	switch n := len(digits); {
	case n == 0:
	case n <= 8:
		size, bare = digitsValue(digits)
	case n <= 16:
		high, highBare := digitsValue(digits[:n-8])
		size, bare = digitsValue(digits[n-8:])
		size, bare = high*1e8+size, bare && highBare
	}
	if !bare {
		var err error
		if size, negative, err = l.wholeNumber(text, style); err != nil {
			return err
		}
	}
	largest := ^uint64(0) >> ((64 - l.bits) & 63)
	if l.class == signedLeaf {
		largest >>= 1
	}
	switch {
	case !negative && size <= largest:
	case negative && l.class == signedLeaf && size <= largest+1:
		size = -size
	default:
		return l.outOfRange()
	}
	switch l.bits {
	case 64:
		*(*uint64)(dst) = size
	case 32:
		*(*uint32)(dst) = uint32(size)
	case 16:
		*(*uint16)(dst) = uint16(size)
	default:
		*(*uint8)(dst) = uint8(size)
	}
	return nil
}

// digitsValue reads from one to eight bytes as one word, and reports whether all are digits. A loop would stall
// wherever a number is not as long as the one above it.
func digitsValue(text string) (value uint64, ok bool) {
	const ones, zeros = 0x0101010101010101, '0' * 0x01010101
	b, n := unsafe.Slice(unsafe.StringData(text), len(text)), uint(len(text))
	var word uint64 // with the last byte at the top; the loads may overlap
	if n >= 4 {
		word = uint64(binary.LittleEndian.Uint32(b)^zeros)<<(8*(8-n)&63) | uint64(binary.LittleEndian.Uint32(b[n-4:])^zeros)<<32
	} else {
		word = uint64(b[0]^'0')<<(8*(8-n)&63) | uint64(b[n/2]^'0')<<(8*(8-n+n/2)&63) | uint64(b[n-1]^'0')<<56
	}
	ok = (word|(word+ones*(0x7f-9)))&(ones*0x80) == 0
	// Neighbours are joined into numbers of two digits, then of four, then of eight.
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return (word*10000 + word>>32) & 0xffffffff, ok
}

func (l Leaf) outOfRange() error { return fmt.Errorf("is out of range for %v", reflect.Kind(l.kind)) }

// wholeNumber also takes 12.0, as programs write an integer column that has gaps. It refuses 1.2E+11,
// whose digits a spreadsheet has lost.
func (l Leaf) wholeNumber(text string, style *Style) (size uint64, negative bool, err error) {
	var n numeral
	switch ok := n.scan(text, style.Decimal); {
	case !ok || n.rest != "" || n.digits == n.scale:
		return 0, false, errNotWhole
	case n.doubtful && style.Decimal == 0 && n.value%1000 == 0, n.isOpen(style):
		return 0, false, errWhichMark
	case n.scale > 0 && strings.TrimLeft(n.body[len(n.body)-n.scale:], "0") != "":
		return 0, false, errNotWhole
	case n.digits > exactDigits:
		digits := n.appendDigits(make([]byte, 0, 64))[:n.digits-n.scale]
		if n.value, err = strconv.ParseUint(unsafe.String(&digits[0], len(digits)), 10, 64); err != nil {
			return 0, false, l.outOfRange()
		}
	case n.scale > 0:
		n.value /= powersOfTen[n.scale]
	}
	return n.value, n.sign == '-', nil
}

func (l Leaf) parseFloat(dst unsafe.Pointer, text string, style *Style) (err error) {
	var n numeral
	var f float64
	switch ok := n.scan(text, style.Decimal); {
	case !ok:
		return errNotNumber
	case n.doubtful && n.isOpen(style):
		return errWhichMark
	case n.rest != "" || n.digits == 0 || n.digits > exactDigits || n.value >= 1<<53 || l.bits == 32 && (n.value >= 1<<24 || n.scale > 10):
		if f, err = l.roundedFloat(&n); err != nil {
			return err
		}
	default:
		// Both numbers are exact in the leaf's type, so their quotient is the nearest float. Rounding it to a
		// float64 first cannot change which float32 that is.
		if f = float64(int64(n.value)) / float64(powersOfTen[n.scale]); n.sign == '-' {
			f = -f
		}
	}
	if l.bits == 32 {
		*(*float32)(dst) = float32(f)
	} else {
		*(*float64)(dst) = f
	}
	return nil
}

// roundedFloat leaves long numbers, exponents and words to strconv.
func (l Leaf) roundedFloat(n *numeral) (float64, error) {
	if strings.ContainsAny(n.rest, "xX_") { // Go's own spellings, which in data are codes
		return 0, errNotNumber
	}
	plain := make([]byte, 0, 64)
	if n.sign != 0 {
		plain = append(plain, n.sign)
	}
	plain = append(n.appendDigits(plain), strings.Replace(n.rest, minusSign, "-", 1)...)
	f, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(plain), len(plain)), int(l.bits))
	if err == nil {
		return f, nil
	} else if errors.Is(err, strconv.ErrRange) {
		return 0, l.outOfRange()
	}
	return 0, errNotNumber
}

// isDoubtful reports whether a number's only mark could be of either kind.
func isDoubtful(text string) bool {
	var n numeral
	return n.scan(text, 0) && n.doubtful
}

// DecimalMark returns the decimal mark that a number shows its writer to use, or 0 if it shows none.
func DecimalMark(text string) byte {
	text, _ = cutUnit(text)
	last := strings.LastIndexAny(text, ".,")
	switch {
	case last < 0 || isDoubtful(text):
		return 0
	case strings.IndexByte(text, text[last]) == last:
		return text[last]
	case text[last] == ',': // it repeats, so it is the thousands separator
		return '.'
	}
	return ','
}
