package column

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// epochUnits are the units of the wick tag, from the largest. Each has three digits more than the last.
var epochUnits = [...]struct{ option, name string }{
	{"unix", "seconds"}, {"unixmilli", "milliseconds"}, {"unixmicro", "microseconds"}, {"unixnano", "nanoseconds"},
}

// The seconds since 1970 at which the year 0 starts and the year 9999 ends. A count outside them is taken to be in
// another unit than was said.
const FirstSecond, EndSecond = -62167219200, 253402300800

// InEpoch returns a leaf of times that reads a number as that many units since 1970, and any other text as
// before. It returns other leaves, and any leaf for a unit of 0, as they are.
func (l Leaf) InEpoch(unit time.Duration) Leaf {
	if l.class != timeLeaf || unit == 0 {
		return l
	}
	return Leaf{class: epochLeaf, bits: uint8(placesOf(unit))}
}

// placesOf returns the number of a unit's digits that lie below a second.
func placesOf(unit time.Duration) (places int) {
	for ; unit < time.Second; unit *= 10 {
		places++
	}
	return places
}

const errLostDigits Unfit = "is a number that a spreadsheet has cut to its first digits; export its column with all of them"

// parseEpoch moves the decimal mark rather than divide, so nothing is rounded. It drops digits below a nanosecond.
func parseEpoch(text string, places int, style *Style) (time.Time, error) {
	var n numeral
	exponent, ok := n.scanScientific(text, style.Decimal)
	switch {
	case !ok || n.sign == '-' && text[0] != '-':
		return parseTime(text, style)
	case n.isOpen(style):
		return time.Time{}, errWhichMark
	case strings.HasPrefix(n.rest, "E+") && n.scale < exponent:
		return time.Time{}, errLostDigits
	}
	var seconds, nanos int64
	power := n.digits - n.scale + exponent - places // of ten, in seconds, that the last digit taken stood for
	for i := 0; i < len(n.body) && seconds < EndSecond; i++ {
		if !isDigit(n.body[i]) {
			continue
		}
		if power--; power >= 0 {
			seconds = seconds*10 + int64(n.body[i]-'0')
		} else if power >= -9 {
			nanos += int64(n.body[i]-'0') * int64(powersOfTen[9+power])
		}
	}
	for ; power > 0 && seconds < EndSecond; power-- {
		seconds *= 10
	}
	if n.sign == '-' {
		seconds, nanos = -seconds, -nanos
	}
	t := time.Unix(seconds, nanos).UTC()
	if t.Unix() < FirstSecond || t.Unix() >= EndSecond {
		return time.Time{}, Unfit(fmt.Sprintf("is outside the years 0 to 9999 if it counts %s since 1970; %s",
			epochUnits[places/3].name, EpochAdvice(n.size(exponent))))
	}
	return t, nil
}

// scanScientific is scan for a number that may have an exponent, and nothing else after its digits.
func (n *numeral) scanScientific(text string, decimal byte) (exponent int, ok bool) {
	if !n.scan(text, decimal) || n.digits == 0 {
		return 0, false
	} else if n.rest == "" {
		return 0, true
	}
	small, err := strconv.ParseInt(n.rest[1:], 10, 8)
	return int(small), lower(n.rest[0]) == 'e' && err == nil
}

// size returns about how large the number is.
func (n *numeral) size(exponent int) float64 {
	size, _ := strconv.ParseFloat(string(n.appendDigits(nil)), 64)
	return size * math.Pow10(exponent)
}

// likelyUnit returns the largest unit in which a number is a time before the year 5138, and its seconds in that unit.
func likelyUnit(size float64) (unit int, seconds float64) {
	for ; size >= 1e11 && unit < len(epochUnits)-1; unit++ {
		size /= 1000
	}
	return unit, size
}

// EpochAdvice names the tag that suits a number of that size.
func EpochAdvice(size float64) string {
	unit, _ := likelyUnit(size)
	return fmt.Sprintf("if it counts %s since 1970, tag the field `wick:%q`", epochUnits[unit].name, epochUnits[unit].option)
}

// digitLayouts are the ways to write a time in digits alone that a count since 1970 looks like too.
var digitLayouts = []string{"2006", "060102", "200601", "2006010215", "200601021504"}

// explainNumber returns a better error than err if a text that is no time is a number.
func explainNumber(text string, err error) error {
	var n numeral
	exponent, ok := n.scanScientific(text, '.')
	if !ok || n.separator != 0 || n.sign == '-' && text[0] != '-' {
		return err
	}
	size := n.size(exponent)
	advice := EpochAdvice(size)
	for _, layout := range digitLayouts {
		if t, err := time.Parse(layout, text); err == nil && 1900 <= t.Year() && t.Year() < 2100 {
			advice = fmt.Sprintf("if its digits spell a date, give files.TimeLayout(%q), and %s", layout, advice)
			break
		}
	}
	const year2001, year2100 = 1e9, 4.1e9
	switch _, seconds := likelyUnit(size); {
	case year2001 <= seconds && seconds < year2100:
		return Ambiguous("is a number, which is a time only in a unit; " + advice)
	case len(text) == len("20060102") && (text[:2] == "19" || text[:2] == "20"):
		return err
	case 1e4 <= size && size < 1e5:
		advice = "if it is a spreadsheet's count of days, format the column as dates before exporting it, and " + advice
	}
	return Unfit("is a number and not a date; " + advice)
}

// EpochFormat writes a time as a number of units since 1970. It has a fraction if the time has one, so that it
// reads back equal.
func EpochFormat(unit time.Duration) Format {
	places := placesOf(unit)
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
		t := (*time.Time)(p)
		seconds, nanos := t.Unix(), int64(t.Nanosecond())
		if seconds < FirstSecond || seconds >= EndSecond {
			return nil, fmt.Errorf("the year %d is not from 0 to 9999", t.UTC().Year())
		}
		if seconds < 0 {
			if buf, seconds = append(buf, '-'), -seconds; nanos > 0 {
				seconds, nanos = seconds-1, 1e9-nanos
			}
		}
		// Nanoseconds can be too many for an int64, so the digits below a second are joined on as text.
		var room [16]byte
		below := appendUint(room[:0], uint64(1e9+nanos))[1:]
		if seconds == 0 {
			buf = appendUint(buf, uint64(nanos/int64(unit)))
		} else {
			buf = append(appendUint(buf, uint64(seconds)), below[:places]...)
		}
		if nanos%int64(unit) != 0 {
			for buf = append(append(buf, '.'), below[places:]...); buf[len(buf)-1] == '0'; {
				buf = buf[:len(buf)-1]
			}
		}
		return buf, nil
	}
}
