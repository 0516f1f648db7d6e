package column

import (
	"errors"
	"math"
	"math/bits"
	"strings"
	"time"
)

var (
	errNotDuration  = errors.New("is not a duration such as 1h30m, 01:30:00, 2 days 01:30:00 or PT1H30M")
	errLongDuration = Unfit("is longer than the 292 years that a time.Duration holds; read it into a string")
)

const (
	errMonths    Unfit = "has months or years, which have no one length; read it into a string, or export it in seconds"
	errNoUnit    Unfit = "is a number with no unit; read it into an int64 or a float64, and multiply that by its unit"
	errTwoParts  Unfit = "could be hours and minutes, or minutes and seconds; export it as h:mm:ss, or read it into a string"
	errWhichSign Unfit = "has a minus that could belong to its first part or to all; give each part its sign, or read it into a string"
)

const (
	day = 24 * time.Hour
	// months stands for a unit that has no one length.
	months time.Duration = -1
)

// durationUnits has the words for units, in lower case and without an s at the end.
var durationUnits = map[string]time.Duration{
	"year": months, "month": months, "mon": months, "week": 7 * day, "day": day, "hour": time.Hour, "hr": time.Hour,
	"minute": time.Minute, "min": time.Minute, "second": time.Second, "sec": time.Second,
	"millisecond": time.Millisecond, "microsecond": time.Microsecond, "nanosecond": time.Nanosecond,
}

// parseDuration takes a day as 24 hours.
func parseDuration(text string) (time.Duration, error) {
	var s span
	switch unsigned, negative := cutMinus(text); {
	case strings.HasPrefix(unsigned, "P"):
		if s.addISO(unsigned[1:]); negative {
			s.negate()
		}
	case strings.HasPrefix(text, "INTERVAL '"):
		s.addLiteral(text[len("INTERVAL '"):])
	case strings.ContainsAny(text, " :"):
		s.addWords(text)
	default:
		d, err := time.ParseDuration(text)
		if err == nil {
			return d, nil
		} else if unsigned != "" && strings.Trim(unsigned, "0123456789.") == "" {
			return 0, errNoUnit
		}
		return 0, errNotDuration
	}
	return s.total()
}

func cutMinus(text string) (rest string, negative bool) {
	if rest, negative = strings.CutPrefix(text, "-"); negative {
		return rest, true
	}
	return strings.TrimPrefix(text, "+"), false
}

// span adds up the parts of a duration, and keeps the first error.
type span struct {
	forward, back uint64 // nanoseconds
	parts         int
	err           error
}

func (s *span) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *span) negate() { s.forward, s.back = s.back, s.forward }

func (s *span) total() (time.Duration, error) {
	switch {
	case s.err != nil:
		return 0, s.err
	case s.parts == 0:
		return 0, errNotDuration
	case s.forward >= s.back && s.forward-s.back > math.MaxInt64, s.forward < s.back && s.back-s.forward > -math.MinInt64:
		return 0, errLongDuration
	}
	return time.Duration(s.forward - s.back), nil
}

// add takes a number with no sign. It drops what is less than a nanosecond.
func (s *span) add(number string, unit time.Duration, negative bool) {
	var n numeral
	switch ok := n.scan(number, 0); {
	case !ok || unit == 0 || n.sign != 0 || n.separator != 0 || n.rest != "" || n.digits == n.scale || n.digits > exactDigits || n.doubtful && n.mark == ',':
		s.fail(errNotDuration)
	case unit == months && n.value != 0:
		s.fail(errMonths)
	}
	if s.parts++; s.err != nil || unit == months {
		return
	}
	sum := &s.forward
	if negative {
		sum = &s.back
	}
	high, low := bits.Mul64(n.value, uint64(unit))
	if high >= powersOfTen[n.scale] {
		s.fail(errLongDuration)
		return
	}
	nanos, _ := bits.Div64(high, low, powersOfTen[n.scale])
	if *sum += nanos; *sum < nanos {
		s.fail(errLongDuration)
	}
}

func (s *span) addSigned(number string, unit time.Duration) {
	number, negative := cutMinus(number)
	s.add(number, unit, negative)
}

// addISO takes what follows the P of ISO 8601. A part may have a sign of its own, as pandas, Java and Postgres write.
func (s *span) addISO(text string) {
	letters, units := "YMWDT", []time.Duration{months, months, 7 * day, day}
	for text != "" {
		end := strings.IndexAny(text, letters)
		switch {
		case end < 0 || text[end] == 'T' && (end > 0 || text == "T"):
			s.fail(errNotDuration)
			return
		case text[end] == 'T':
			letters, units = "HMS", []time.Duration{time.Hour, time.Minute, time.Second}
		default:
			i := strings.IndexByte(letters, text[end])
			s.addSigned(text[:end], units[i])
			letters, units = letters[i+1:], units[i+1:]
		}
		text = text[end+1:]
	}
}

// addLiteral takes what follows the first quote of SQL's INTERVAL '1 02:03:04' DAY TO SECOND, which Spark writes.
func (s *span) addLiteral(text string) {
	value, fields, _ := strings.Cut(text, "' ")
	first, _, _ := strings.Cut(fields, " ")
	value, negative := cutMinus(value)
	unit := unitOf(first)
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ' ' || r == ':' || r == '-' && unit == months }) {
		switch s.add(part, unit, negative); unit {
		case months:
		case day:
			unit = time.Hour
		case time.Hour, time.Minute:
			unit /= 60
		default:
			unit = 0
		}
	}
}

func unitOf(word string) time.Duration {
	return durationUnits[strings.TrimSuffix(strings.ToLower(strings.TrimSuffix(word, ",")), "s")]
}

// addWords takes numbers with units and then perhaps a clock, each with its own sign: "-1 days +23:58:30" of pandas,
// "-1 day, 23:58:30" of Python, "@ 1 min 30 secs ago" of Postgres. In "0-0 1 2:3:4" of BigQuery the places give the units.
func (s *span) addWords(text string) {
	text, ago := strings.CutSuffix(strings.TrimPrefix(text, "@ "), " ago")
	if text == "0" {
		s.parts++
		return
	}
	for leadingMinus := strings.HasPrefix(text, "-"); text != "" && s.err == nil; {
		word, rest, _ := strings.Cut(text, " ")
		next, after, _ := strings.Cut(rest, " ")
		unsigned, negative := cutMinus(word)
		years, monthCount, isYearMonth := strings.Cut(unsigned, "-")
		switch {
		case rest == "" && strings.Contains(word, ":"):
			s.addClock(unsigned, negative)
		case isYearMonth && s.parts == 0:
			s.add(years, months, negative)
			s.add(monthCount, months, negative)
		case strings.Contains(next, ":") && after == "":
			// In SQL's "-1 2:03:04" one sign is for all, unless months come first.
			clock, back := cutMinus(next)
			back = back || negative && clock == next && s.parts == 0
			s.add(unsigned, day, negative)
			s.addClock(clock, back)
			rest = ""
		default:
			if s.add(unsigned, unitOf(next), negative); leadingMinus && unsigned == word {
				s.fail(errWhichSign)
			}
			rest = after
		}
		text = rest
	}
	if ago {
		s.negate()
	}
}

// addClock takes 1:02:03.5, or 1.02:03:04, which is how .NET puts days before it.
func (s *span) addClock(text string, negative bool) {
	hours, rest, _ := strings.Cut(text, ":")
	minutes, seconds, three := strings.Cut(rest, ":")
	if days, after, ok := strings.Cut(hours, "."); ok {
		s.add(days, day, negative)
		hours = after
	}
	s.add(hours, time.Hour, negative)
	if s.add(minutes, time.Minute, negative); !three {
		s.fail(errTwoParts)
	}
	s.add(strings.Replace(seconds, ",", ".", 1), time.Second, negative)
}
