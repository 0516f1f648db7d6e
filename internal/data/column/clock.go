package column

import (
	"strings"
	"sync"
	"time"
)

// clock is a time of day in a zone. The zero value is midnight in UTC.
type clock struct {
	seconds, nanos int
	offset         int // in minutes east of UTC
}

// scan reads all of text as a time of day, such as 15:04, 3:04:05.5 p.m. or 15:04:05 -0700 MST.
func (c *clock) scan(text string) bool {
	hour, at := twoDigits(text), 2
	if hour < 0 && text != "" && isDigit(text[0]) {
		hour, at = int(text[0]-'0'), 1
	}
	if hour < 0 || at == len(text) || text[at] != ':' {
		return false
	}
	minute, second, ahead := twoDigits(text[at+1:]), 0, 0
	if minute < 0 {
		return false
	}
	if text = text[at+3:]; strings.HasPrefix(text, ":") {
		if second = twoDigits(text[1:]); second < 0 {
			return false
		}
		text = c.cutFraction(text[3:])
	}
	if text != "" && text != "Z" {
		var ok bool
		if hour, text = cutHalfOfDay(hour, strings.TrimPrefix(text, " ")); hour < 0 {
			return false
		}
		if c.offset, ok = parseZone(strings.TrimPrefix(text, " ")); !ok {
			// Postgres gives the local times of long ago an offset with seconds, which RFC 3339 could not write again.
			zone, err := time.Parse("-07:00:00", strings.Clone(text))
			if err != nil {
				return false
			}
			_, ahead = zone.Zone()
			c.offset = 0
		}
	}
	c.seconds = hour*3600 + minute*60 + second - ahead
	return hour < 24 && minute < 60 && second < 60
}

// cutFraction drops any digits after the ninth.
func (c *clock) cutFraction(text string) string {
	if len(text) < 2 || text[0] != '.' && text[0] != ',' || !isDigit(text[1]) {
		return text
	}
	const most = 9
	at, nanos := 1, 0
	for ; at < len(text) && isDigit(text[at]); at++ {
		if at <= most {
			nanos = nanos*10 + int(text[at]-'0')
		}
	}
	c.nanos = nanos * int(powersOfTen[most-min(at-1, most)])
	return text[at:]
}

// cutHalfOfDay applies any am or p.m. that text starts with. It returns a negative hour if that cannot be done.
func cutHalfOfDay(hour int, text string) (int, string) {
	if text == "" || lower(text[0]) != 'a' && lower(text[0]) != 'p' {
		return hour, text
	}
	rest := strings.TrimPrefix(text[1:], ".")
	if hour > 12 || rest == "" || lower(rest[0]) != 'm' {
		return -1, ""
	}
	if hour %= 12; lower(text[0]) == 'p' {
		hour += 12
	}
	return hour, strings.TrimPrefix(rest[1:], ".")
}

// parseZone takes no zone, a name of UTC, or an offset. A name after an offset says nothing more.
func parseZone(text string) (minutes int, ok bool) {
	if len(text) >= 3 && text[0] > '9' && (strings.EqualFold(text[:3], "UTC") || strings.EqualFold(text[:3], "GMT")) {
		text = text[3:]
	} else if text == "Z" || text == "z" {
		return 0, true
	}
	if text == "" {
		return 0, true
	}
	sign, hours := text[0], twoDigits(text[1:])
	if sign != '+' && sign != '-' || hours < 0 {
		return 0, false
	}
	text = strings.TrimPrefix(text[3:], ":")
	if given := twoDigits(text); given >= 0 {
		minutes, text = given, text[2:]
	}
	ok = hours < 24 && minutes < 60 && (text == "" || text[0] == ' ' && isZoneName(text[1:]))
	if minutes += 60 * hours; sign == '-' {
		minutes = -minutes
	}
	return minutes, ok
}

func isZoneName(text string) bool {
	for i := range len(text) {
		if lower(text[i])-'a' > 'z'-'a' {
			return false
		}
	}
	return 3 <= len(text) && len(text) <= 5
}

// daysBefore has the days of a common year before each month, and then those of the whole year.
var daysBefore = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// on returns the time on a day of a year from 0 to 9999. It counts the days itself, since time.Date takes
// any day, and to learn that one was out of range costs as much again.
func (c *clock) on(year, month, day int) (time.Time, error) {
	if month < 1 || month > 12 || day < 1 {
		return time.Time{}, errNotDay
	}
	if day > daysBefore[month]-daysBefore[month-1] && (month != 2 || day != 29 || year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return time.Time{}, errNotDay
	}
	// Leap days are counted from 400 years before the year 0, so that nothing negative is divided.
	const daysTo1970 = 1970*365 + 574
	leaps := uint(year + 400)
	if month <= 2 {
		leaps--
	}
	days := year*365 + int(leaps/4-leaps/100+leaps/400) + daysBefore[month-1] + day - 1 - daysTo1970
	t := time.Unix(int64(days)*86400+int64(c.seconds-60*c.offset), int64(c.nanos))
	switch {
	case c.offset == 0:
		return t.UTC(), nil
	case c.offset%quarterHour == 0:
		return t.In(usualZones()[(c.offset+minutesInDay)/quarterHour]), nil
	}
	return t.In(time.FixedZone("", 60*c.offset)), nil
}

const quarterHour, minutesInDay = 15, 24 * 60

// usualZones has one for each quarter of an hour, so that a time needs none of its own.
var usualZones = sync.OnceValue(func() (zones []*time.Location) {
	for offset := -minutesInDay; offset < minutesInDay; offset += quarterHour {
		zones = append(zones, time.FixedZone("", 60*offset))
	}
	return zones
})
