package jsonl

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unsafe"
)

// The functions that read a value return stopped, and store nothing, unless it is plainly one of their type.

// maxDigits is how many a uint64 holds whatever they are.
const maxDigits = 19

// addDigits appends the digits from i on to a number.
func addDigits(s string, i int, number uint64) (_ uint64, end int) {
	for i >= 0 && i+8 <= len(s) {
		w := word(s, i)
		count := leadingDigits(w)
		// Zeros go before the digits, and then neighbours are joined: into four numbers, two and one.
		w = (w & (0x0f * eachByte)) << (64 - 8*count)
		w = (w * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
		w = (w * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
		number = number*powersOfTen[count] + w*(10000<<32+1)>>32
		if i += count; count < 8 {
			return number, i
		}
	}
	for ; isDigit(at(s, i)); i++ {
		number = 10*number + uint64(s[i]-'0')
	}
	return number, i
}

func (n *node) readInteger(s string, i int, dst unsafe.Pointer) int {
	negative := at(s, i) == '-'
	if negative {
		i++
	}
	number, end := addDigits(s, i, 0)
	if c := at(s, end); end == i || end-i > maxDigits || s[i] == '0' && end-i > 1 || c == '.' || c|0x20 == 'e' {
		return stopped
	}
	most := uint64(math.MaxUint64) >> (64 - 8*n.size)
	switch {
	case n.kind == unsignedKind:
		if negative || number > most {
			return stopped
		}
	case negative:
		if number > most/2+1 {
			return stopped
		}
		number = -number
	case number > most/2:
		return stopped
	}
	n.storeInteger(number, dst)
	return end
}

func (n *node) storeInteger(bits uint64, dst unsafe.Pointer) {
	switch n.size {
	case 8:
		*(*uint64)(dst) = bits
	case 4:
		*(*uint32)(dst) = uint32(bits)
	case 2:
		*(*uint16)(dst) = uint16(bits)
	default:
		*(*uint8)(dst) = uint8(bits)
	}
}

func (n *node) readFloat(s string, i int, dst unsafe.Pointer) int {
	if n.size == 8 {
		if f, end := shortFloat(s, i); end != stopped {
			*(*float64)(dst) = f
			return end
		}
	}
	if end := max(skipNumber(s, i), skipNonFinite(s, i)); end != stopped && n.parseNumber(s[i:end], dst) {
		return end
	}
	return stopped
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// shortFloat reads a number of up to 15 digits that has no exponent. A float64 holds both those digits and
// the power of ten exactly, so one division rounds as strconv does.
func shortFloat(s string, i int) (f float64, end int) {
	negative := at(s, i) == '-'
	if negative {
		i++
	}
	digits, end := addDigits(s, i, 0)
	whole, places := end-i, 0
	if at(s, end) == '.' {
		point := end
		if digits, end = addDigits(s, point+1, digits); end == point+1 {
			return 0, stopped
		}
		places = end - point - 1
	}
	if whole == 0 || whole+places >= len(powersOfTen) || s[i] == '0' && whole > 1 || at(s, end)|0x20 == 'e' {
		return 0, stopped
	}
	if f = float64(int64(digits)) / float64(int64(powersOfTen[places])); negative {
		f = -f
	}
	return f, end
}

// anyNumber returns what an any holds for a number: a float64, unless that would round an integer.
func anyNumber(text string) (_ any, ok bool) {
	f, err := strconv.ParseFloat(text, 64)
	if math.Abs(f) < 1<<53 || strings.Trim(text, "-0123456789") != "" {
		return f, err == nil
	}
	// A float64 holds 2^60, but prints it as 1152921504606847000.
	if strconv.FormatFloat(f, 'f', 0, 64) == text && strconv.FormatFloat(f, 'f', -1, 64) == text {
		return f, true
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, true
	}
	return json.Number(text), true
}

// parseNumber stores what strconv makes of the text, if it fits.
func (n *node) parseNumber(text string, dst unsafe.Pointer) (ok bool) {
	var (
		signed   int64
		unsigned uint64
		f        float64
		err      error
	)
	switch bits := 8 * int(n.size); n.kind {
	case signedKind:
		signed, err = strconv.ParseInt(text, 10, bits)
		unsigned = uint64(signed)
	case unsignedKind:
		unsigned, err = strconv.ParseUint(text, 10, bits)
	default:
		f, err = strconv.ParseFloat(text, bits)
	}
	switch {
	case err != nil:
		return false
	case n.kind != floatKind:
		n.storeInteger(unsigned, dst)
	case n.size == 8:
		*(*float64)(dst) = f
	default:
		*(*float32)(dst) = float32(f)
	}
	return true
}

func readBool(s string, i int, dst unsafe.Pointer) int {
	end, truth := stopped, false
	switch at(s, i) {
	case 't':
		end, truth = skipWord(s, i, "true"), true
	case 'f':
		end = skipWord(s, i, "false")
	}
	if end != stopped {
		*(*bool)(dst) = truth
	}
	return end
}
