package parquet_test

import (
	"math"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rddtest"
)

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// fromSpark takes the ends of Spark's keys, each before its value.
func fromSpark(notes ...string) []pq.WriterOption {
	opts := []pq.WriterOption{sparkNote(""), pq.CreatedBy("parquet-mr", "1.10.1", "a"), pq.MaxRowsPerRowGroup(1)}
	for i := 0; i < len(notes); i += 2 {
		opts = append(opts, pq.KeyValueMetadata("org.apache.spark."+notes[i], notes[i+1]))
	}
	return opts
}

func TestDatesInTheLegacyCalendarKeepTheirNames(t *testing.T) {
	s := rddtest.Session(t)
	var stored []days[int32]
	var want []plain[time.Time]
	for _, c := range []struct {
		day  int32
		name time.Time
	}{
		{-719165, date(0, 12, 31)}, {-719164, date(1, 1, 1)}, {-682947, date(100, 2, 28)}, {-682946, date(100, 3, 1)}, {-682945, date(100, 3, 1)},
		{-141704, date(1582, 1, 1)}, {-141428, date(1582, 10, 4)}, {-141427, date(1582, 10, 15)}, {-165, midnight},
	} {
		stored, want = append(stored, days[int32]{c.day}), append(want, plain[time.Time]{c.name})
	}
	legacy := fromSpark("version", "4.1.2", "legacyDateTime", "")
	for _, notes := range [][]pq.WriterOption{legacy, fromSpark("version", "2.4.8"), fromSpark(), {pq.KeyValueMetadata("writer.date.proleptic", "false")}} {
		equal(t, collect(t, reading[plain[time.Time]](s, foreign(t, stored, notes...))), want)
	}
	path := foreign(t, stored, legacy...)
	equal(t, collect(t, reading[plain[time.Time]](s, path, files.Equal("V", date(1, 1, 1)))), want[1:2])
	equal(t, collect(t, reading[days[int32]](s, path, files.Equal[int32]("V", -141714))), []days[int32]{{-141714}})
	skips(t, path, files.AtLeast("V", date(1582, 10, 15)), want[7:]...)

	equal(t, collect(t, reading[days[int32]](s, foreign(t, stored, fromSpark("version", "3.0.0")...))), stored)
	fails(t, reading[days[int32]](s, foreign(t, stored, sparkNote(""))), "row 1", "legacy calendar")
	fails(t, reading[plain[time.Time]](s, foreign(t, []days[int32]{{-math.MaxInt32}}, legacy...)), "infinity")
}

func TestOldTimestampsAreRebasedInUTCAndOtherwiseRefused(t *testing.T) {
	type stored struct {
		Micros int64 `parquet:",timestamp(microsecond),dict"`
		Int96  deprecated.Int96
		Clock  int64 `parquet:",timestamp(microsecond:local)"`
	}
	type (
		micros struct{ Micros time.Time }
		int96  struct{ Int96 time.Time }
		all    struct{ Micros, Int96, Clock time.Time }
	)
	at := func(day time.Time) stored {
		return stored{day.UnixMicro() + 1, deprecated.Int96{1000, 0, uint32(day.Unix()/86400 + 2440588)}, day.UnixMicro() + 1}
	}
	s, rows := rddtest.Session(t), []stored{at(date(1900, 1, 1)), at(date(1899, 12, 31)), at(date(0, 12, 30))}
	asStored, rebased := date(0, 12, 30).Add(1000), date(1, 1, 1).Add(1000)
	for want, notes := range map[all][]string{
		{rebased, asStored, asStored}:  {"legacyDateTime", ""},
		{asStored, rebased, asStored}:  {"legacyINT96", ""},
		{asStored, asStored, asStored}: nil,
	} {
		got := collect(t, reading[all](s, foreign(t, rows, fromSpark(append(notes, "version", "3.5.1", "timeZone", "Etc/UTC")...)...)))
		equal(t, got[1].Micros, date(1899, 12, 31).Add(1000))
		equal(t, got[2], want)
	}
	elsewhere := fromSpark("version", "3.5.1", "legacyDateTime", "", "legacyINT96", "", "timeZone", "Europe/Oslo")
	for _, notes := range [][]pq.WriterOption{elsewhere, fromSpark("version", "2.4.8"), fromSpark()} {
		path := foreign(t, rows, notes...)
		fails(t, reading[micros](s, path), "row 2", "legacy calendar", "CORRECTED")
		fails(t, reading[int96](s, path), "row 2", "legacy calendar")
	}
	path := foreign(t, rows, fromSpark("version", "3.0.3")...)
	fails(t, reading[int96](s, path), "row 2", "legacy calendar")
	equal(t, collect(t, reading[micros](s, path))[2], micros{asStored})
}
