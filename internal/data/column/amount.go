package column

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// Percent says what 12.5% is.
type Percent uint8

// The meanings of a percentage.
const (
	UnknownPercent Percent = iota
	AsFraction             // 0.125
	AsWritten              // 12.5
)

const errWhichPercent Ambiguous = "is a percentage; say whether 12.5% is 0.125, with files.PercentAsFraction(), or 12.5, with files.PercentAsWritten()"

const errHasUnit Unfit = "has a unit or a currency's code, which a number cannot keep; " +
	"read it into a string, or into a type with MarshalText and UnmarshalText"

const amountSpaces = " \u00a0\u202f\u2009"

// cutUnit takes a currency or percent sign off either end of a number, inside or outside its own sign, as in
// -$5, $ (5), US$5 and 5 %. The unit is 0 if there is not just one.
func cutUnit(text string) (number string, unit rune) {
	at := strings.IndexFunc(text, isUnit)
	if at < 0 {
		return text, 0
	}
	unit, size := utf8.DecodeRuneInString(text[at:])
	before, after := text[:at], text[at+size:]
	if country := strings.TrimRightFunc(before, unicode.IsUpper); unit != '%' && isCountry(before[len(country):], unit) && !hasDigit(before) {
		before = country
	}
	before, after = strings.Trim(before, amountSpaces), strings.Trim(after, amountSpaces)
	if hasDigit(before) && hasDigit(after) || strings.ContainsFunc(after, isUnit) {
		return text, 0
	}
	return before + after, unit
}

// isCountry takes the capitals before a currency's sign. Those of M$ 5 and T€ 5 may stand for millions and thousands.
func isCountry(letters string, unit rune) bool {
	return len(letters) <= 3 && unit != '€' && !slices.Contains([]string{"K", "M", "MM", "MN", "B", "BN", "T"}, letters)
}

// isUnit leaves out the signs of cents and mills, which change what a number means.
func isUnit(r rune) bool {
	return r == '%' || (r == '$' || r >= utf8.RuneSelf && unicode.Is(unicode.Sc, r)) && r != '¢' && r != '￠' && r != '₥'
}

func narrow(r rune) rune {
	if '！' <= r && r <= '９' {
		return r - '０' + '0'
	}
	return r
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// parseAmount gives a text that is no plain number, as plainErr says, a chance as an amount of money or a percentage,
// or as one that was typed in full-width characters.
func (l Leaf) parseAmount(dst unsafe.Pointer, text string, style *Style, plainErr error) error {
	if narrowed := strings.Map(narrow, text); narrowed != text && utf8.ValidString(text) {
		return l.Parse(dst, narrowed, style)
	}
	number, unit := cutUnit(text)
	if unit == 0 {
		return explainUnit(text, style, plainErr)
	}
	if number == "-" && unit != '%' { // how accounts show nothing
		number = "0"
	}
	var n numeral
	switch ok := n.scan(number, style.Decimal); {
	case !ok || n.digits == 0 || n.rest != "":
		return plainErr
	case unit != '%' && n.doubtful && style.Decimal == 0: // money seldom has three places
		return errWhichMark
	case unit != '%' || style.Percent == AsWritten:
		return l.parseNumber(dst, number, style)
	case style.Percent == UnknownPercent:
		return errWhichPercent
	case n.isOpen(style):
		return errWhichMark
	}
	// The point is moved, since a division would round a second time.
	whole, fraction, _ := strings.Cut(string(n.appendDigits([]byte("000"))), ".")
	number = whole[:len(whole)-2] + "." + whole[len(whole)-2:] + fraction
	if n.sign == '-' {
		number = "-" + number
	}
	return l.parseNumber(dst, number, &Style{Decimal: '.'})
}

func (l Leaf) parseNumber(dst unsafe.Pointer, text string, style *Style) error {
	if l.class == floatLeaf {
		return l.parseFloat(dst, text, style)
	}
	return l.parseInteger(dst, text, style)
}

// explainUnit returns a better error than err for a number beside a short word, as in 5 kg and USD 5.
func explainUnit(text string, style *Style, err error) error {
	const longestUnit = 4
	isWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.Is(unicode.Sc, r) }
	number := strings.TrimRightFunc(text, isWord)
	if number == text {
		number = strings.TrimLeftFunc(text, isWord)
	}
	spaced := strings.Trim(number, amountSpaces)
	var n numeral
	if (errors.Is(err, errNotNumber) || errors.Is(err, errNotWhole)) && (spaced != number || strings.ContainsRune(text, '¢')) &&
		number != text && len(text)-len(number) <= longestUnit && n.scan(spaced, style.Decimal) && n.digits > 0 && n.rest == "" {
		return errHasUnit
	}
	return err
}
