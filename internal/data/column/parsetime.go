package column

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unsafe"
)

// DateOrder says how to read 01/02/2024.
type DateOrder uint8

// The orders of day and month.
const (
	UnknownOrder DateOrder = iota
	DayFirst
	MonthFirst
)

const (
	errWhichOrder Ambiguous = "could have the day or the month first; say which with files.DayFirst() or files.MonthFirst()"
	errWhichYear  Ambiguous = "has a year of two digits, so the order of its parts is open; " +
		"give files.DayFirst(), files.MonthFirst() or files.TimeLayout"
)

// maxTimeBytes bounds the copy of a time that is taken apart.
const maxTimeBytes = 200

var (
	errNotTime  = errors.New("is not a date or a time that Wick knows, such as 2024-01-31 15:04:05; for another form give files.TimeLayout")
	errNotDay   = errors.New("is not a day of the calendar")
	errLongTime = fmt.Errorf("is longer than the limit of %d bytes for a date or a time; for such a form give files.TimeLayout", maxTimeBytes)
)

// parseTime takes a time that names no zone as UTC, so that it is the same on every machine.
func parseTime(text string, style *Style) (time.Time, error) {
	if style.Layout != "" {
		return parseByLayout(text, style.Layout)
	}
	// The parts of a date as ISO 8601 has it need no looking for.
	const end = len(time.DateOnly)
	if len(text) >= end && text[4] == '-' && text[7] == '-' {
		century, year, month, day := twoDigits(text), twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
		var c clock
		if century|year|month|day >= 0 && (len(text) == end || (text[end] == 'T' || text[end] == ' ') && c.scan(text[end+1:])) {
			return c.on(100*century+year, month, day)
		}
	}
	return parseAnyTime(text, style.Order)
}

func parseByLayout(text, layout string) (time.Time, error) {
	t, err := time.ParseInLocation(layout, text, time.UTC)
	if err != nil {
		return t, fmt.Errorf("does not fit the layout %q", layout)
	}
	// Package time takes an abbreviation that it does not know, such as EST, to be UTC.
	if zone, offset := t.Zone(); offset == 0 && zone != "" && zone != "UTC" && zone != "GMT" && !strings.Contains(layout, "07") {
		return t, fmt.Errorf("is in the zone %s, whose offset its name does not settle; read it as a string and use time.ParseInLocation", zone)
	}
	return t, nil
}

func parseAnyTime(text string, order DateOrder) (time.Time, error) {
	if len(text) > maxTimeBytes {
		return time.Time{}, errLongTime
	}
	if long, ok := withSeparators(text); ok {
		return parseTime(long, &Style{})
	}
	// The copy is in lower case, and has only plain spaces.
	var plain [maxTimeBytes]byte
	size, colon := 0, -1
	for i := 0; i < len(text); i, size = i+1, size+1 {
		switch plain[size] = lower(text[i]); {
		case text[i] < ':':
		case text[i] == ':' && colon < 0:
			colon = size
		case strings.HasPrefix(text[i:], "\u00a0"):
			plain[size], i = ' ', i+1
		case strings.HasPrefix(text[i:], "\u202f"):
			plain[size], i = ' ', i+2
		}
	}
	date := unsafe.String(&plain[0], size)
	var c clock
	if colon >= 0 {
		hour := colon
		for hour > 0 && isDigit(date[hour-1]) {
			hour--
		}
		ok := c.scan(date[hour:])
		if date = date[:hour]; !ok || !strings.HasSuffix(date, "t") && !strings.HasSuffix(date, " ") {
			return time.Time{}, errNotTime
		} else if date[hour-1] == 't' {
			date = date[:hour-1]
		} else {
			date = strings.TrimSuffix(strings.TrimRight(strings.TrimSuffix(date, " at "), " "), ",")
		}
	}
	year, month, day, err := parseDate(date, order)
	if err != nil {
		return time.Time{}, err
	}
	return c.on(year, month, day)
}

// withSeparators spells out 20240131T150405Z and 20240131150405. As a count since 1970, the second would be in
// that very year, or else five centuries from now.
func withSeparators(text string) (string, bool) {
	const date, clock = len("20060102"), len("150405")
	if len(text) < date+clock || twoDigits(text[4:]) < 0 || twoDigits(text[6:]) < 0 {
		return "", false
	}
	rest, marked := strings.CutPrefix(text[date:], "T")
	if century := twoDigits(text); len(rest) < clock || twoDigits(rest[2:]) < 0 || !marked && (len(rest) > clock || century != 19 && century != 20) {
		return "", false
	}
	long := text[:4] + "-" + text[4:6] + "-" + text[6:8] + "T" + rest[:2] + ":" + rest[2:4] + ":" + rest[4:]
	return long, true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// twoDigits returns the number that text starts with, or -1 if that has no two digits.
func twoDigits(text string) int {
	if len(text) < 2 || !isDigit(text[0]) || !isDigit(text[1]) {
		return -1
	}
	return int(text[0]-'0')*10 + int(text[1]-'0')
}

// dateWords maps the English names of months to their numbers, and those of weekdays to 0.
var dateWords = func() map[string]int {
	words := map[string]int{"sept": 9}
	add := func(name string, n int) { words[strings.ToLower(name)], words[strings.ToLower(name[:3])] = n, n }
	for m := time.January; m <= time.December; m++ {
		add(m.String(), int(m))
	}
	for d := time.Sunday; d <= time.Saturday; d++ {
		add(d.String(), 0)
	}
	return words
}()

// datePart is a number in a date.
type datePart struct{ value, digits int }

// year puts one of two digits in 1969 to 2068, as package time and POSIX do.
func (p datePart) year() int {
	switch {
	case p.digits == 4:
		return p.value
	case p.value >= 69:
		return 1900 + p.value
	}
	return 2000 + p.value
}

// partsDate reports whether c is one of the characters between a date's words: space, comma, hyphen, point and slash.
func partsDate(c byte) bool { return c == ' ' || ',' <= c && c <= '/' }

// parseDate takes text in lower case.
func parseDate(text string, order DateOrder) (year, month, day int, err error) {
	var parts [3]datePart
	var count, words int
	for at := 0; at < len(text); at++ {
		start, part := at, datePart{}
		for ; at < len(text) && isDigit(text[at]); at++ {
			part = datePart{part.value*10 + int(text[at]-'0'), part.digits + 1}
		}
		for at < len(text) && !partsDate(text[at]) {
			at++
		}
		switch word := text[start+part.digits : at]; {
		case at == start:
			continue
		case part.digits == 0:
			named, known := dateWords[word]
			if !known || named != 0 && month != 0 {
				return 0, 0, 0, errNotTime
			}
			month += named
		case part.digits == len("20060102") && part.digits == len(text):
			return part.value / 1e4, part.value / 100 % 100, part.value % 100, nil
		case count < len(parts) && (word == "" && part.digits == 4 || part.digits <= 2 && (word == "" || word == "st" || word == "nd" || word == "rd" || word == "th")):
			parts[count] = part
			count++
		default:
			return 0, 0, 0, errNotTime
		}
		words++
	}
	switch {
	case month == 0 && count == 3:
		return numericDate(parts, order)
	case month == 0 || count != 2:
		return 0, 0, 0, errNotTime
	case parts[0].digits == 4:
		return parts[0].value, month, parts[1].value, nil
	case parts[1].digits == 1:
		return 0, 0, 0, errNotTime
	case order == UnknownOrder && words == 3 && parts[1].digits == 2 && isReversible(text):
		return 0, 0, 0, errWhichYear
	}
	return parts[1].year(), month, parts[0].value, nil
}

// isReversible reports whether either end of a date of three words may be the day, as in 24-Jan-31.
func isReversible(text string) bool {
	text = strings.TrimRight(text, " ")
	last := twoDigits(text[len(text)-2:])
	return twoDigits(text) >= 0 && partsDate(text[2]) && 1 <= last && last <= 31
}

func numericDate(parts [3]datePart, order DateOrder) (year, month, day int, err error) {
	day, month = parts[0].value, parts[1].value
	switch {
	case parts[0].digits == 4:
		return parts[0].value, month, parts[2].value, nil
	case parts[2].digits == 1:
		return 0, 0, 0, errNotTime
	case order == UnknownOrder && parts[2].digits == 2:
		return 0, 0, 0, errWhichYear
	case order == UnknownOrder && day != month && 1 <= min(day, month) && max(day, month) <= 12:
		return 0, 0, 0, errWhichOrder
	case order == MonthFirst || order == UnknownOrder && month > 12:
		day, month = month, day
	}
	return parts[2].year(), month, day, nil
}
