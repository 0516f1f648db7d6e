package parquet

import (
	"cmp"
	endian "encoding/binary"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

// calendar is how a column counts old days. Parquet's is Gregorian throughout, as Go's is, but Spark 2 counted as
// Java once did, and later versions do on request. What they showed as 0001-01-01 is then stored as 0000-12-30.
type calendar uint8

const (
	gregorian calendar = iota
	// hybrid is Julian before 1582-10-15. Its timestamps were written in UTC.
	hybrid
	// doubtful may be hybrid, or its timestamps may be off by the old offset of a zone. Its old values are refused.
	doubtful
)

// These are days from 1970.
const (
	reformDay = -141427 // 1582-10-15
	// zonesAgreeDay is 1900-01-01. Java's old zones had no earlier offsets.
	zonesAgreeDay = -25567
	// julianMarch is the 1st of March of the year 0, in the Julian calendar.
	julianMarch = -719470
)

var errOldCalendar = errors.New("it may be in Spark's legacy calendar, and the file does not say enough to convert a date before 1582-10-15 or a " +
	"timestamp before 1900; have Spark 3.2 or later write it again, with spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED")

// calendars has that of each kind of column in a file.
type calendars struct{ date, timestamp, int96 calendar }

var (
	// Spark named its version only from 2.4.6 on. Until then it wrote with parquet-mr 1.10 or earlier.
	spark2Writer = regexp.MustCompile(`^parquet-mr($| version 1\.(\d|10)\.)`)
	utcZone      = regexp.MustCompile(`^((Etc/)?(UTC|UCT|GMT|Zulu|Universal|Greenwich)|Z|(UTC|GMT)?[+-]00:00)$`)
)

func calendarsOf(n notes, createdBy string) (all calendars) {
	has := func(key string) bool { _, ok := n[key]; return ok }
	version, named := n["org.apache.spark.version"]
	if !named && has(sparkSchemaKey) && !spark2Writer.MatchString(createdBy) {
		return calendars{doubtful, doubtful, doubtful}
	}
	spark2, ofTimes := !named && has(sparkSchemaKey) || strings.HasPrefix(version, "2."), doubtful
	if utcZone.MatchString(n["org.apache.spark.timeZone"]) {
		ofTimes = hybrid
	}
	if spark2 || has("org.apache.spark.legacyDateTime") {
		all.date, all.timestamp = hybrid, ofTimes
	}
	if spark2 || has("org.apache.spark.legacyINT96") || strings.HasPrefix(version, "3.0.") {
		all.int96 = ofTimes
	}
	if n["writer.date.proleptic"] == "false" { // from Hive
		all.date = hybrid
	}
	return all
}

func (all calendars) of(c *columnType) calendar {
	switch {
	case c.Class == schema.Date:
		return all.date
	case c.physical == pq.Int96:
		return all.int96
	case c.Class == schema.Timestamp && !c.Local: // Spark never moved those with no zone
		return all.timestamp
	}
	return gregorian
}

// firstPlainDay is where values start to mean what Parquet says. No earlier value is converted to one as late.
func (c *columnType) firstPlainDay() int64 {
	if c.calendar == doubtful && c.Class == schema.Timestamp {
		return zonesAgreeDay
	}
	return reformDay
}

func (c *columnType) ticksPerDay() int64 { return int64(schema.Day / c.Unit) }

func floorDiv(a, b int64) int64 { return a/b - int64(oneIf(a%b < 0)) }

// daysToGregorian returns what to add to a day so that it keeps the name that it has in the Julian calendar. A 29th of
// February that the Gregorian lacks becomes the 1st of March, as it does in Spark.
func daysToGregorian(day int64) int64 {
	const fourYears = 4*365 + 1
	year := floorDiv(4*(day-julianMarch)+3, fourYears) // which starts in March, so that a leap day is its last
	inYear := day - julianMarch - floorDiv(fourYears*year, 4)
	return time.Date(int(year), time.March, 1, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay + inYear - day
}

// dayOf returns the day of the ith value.
func (c *columnType) dayOf(src *raw, i int) int64 {
	if c.physical == pq.Int96 {
		return int64(int32(endian.LittleEndian.Uint32(src.bytes(i)[8:]))) - julianEpoch
	}
	return floorDiv(src.words[i], c.ticksPerDay())
}

// rebase makes the converter move each old value to the Gregorian calendar first, or refuse it.
func (c *converter) rebase() {
	from, convert, explain := c.from, c.convert, c.explain
	firstPlain := from.firstPlainDay()
	c.explain = func(v pq.Value) error {
		if t, err := from.instant(v); err == nil && from.calendar == doubtful && t.Unix() < firstPlain*secondsPerDay {
			return errOldCalendar
		}
		return explain(v)
	}
	c.convert = func(dst *vector, src *raw, borrow bool) {
		first, misfits := dst.len(), len(dst.misfits)
		for i, word := range src.words {
			if inWords(from) && (word >= 0 || word == -from.maxTicks()) { // from 1970 on, or infinite
				continue
			}
			switch day := from.dayOf(src, i); {
			case day >= firstPlain:
			case from.calendar == doubtful:
				dst.misfits = append(dst.misfits, misfit{first + i, src.value(from, i)})
			case from.physical == pq.Int96:
				endian.LittleEndian.PutUint32(src.bytes(i)[8:], uint32(day+daysToGregorian(day)+julianEpoch))
			default:
				src.words[i] += daysToGregorian(day) * from.ticksPerDay()
			}
		}
		convert(dst, src, borrow)
		slices.SortFunc(dst.misfits[misfits:], func(a, b misfit) int { return cmp.Compare(a.at, b.at) })
	}
}
