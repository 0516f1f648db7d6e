package parquet

import (
	"errors"
	"fmt"
	"math"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

const (
	secondsPerDay = int64(schema.Day / time.Second)
	// julianEpoch is 1970-01-01 among the Julian days that an INT96 timestamp counts.
	julianEpoch = 2440588
	// safeSeconds is how far from 1970 every unit reaches.
	safeSeconds = math.MaxInt64 / int64(time.Second)
)

var errInfinite = errors.New("the value is infinity, which no time stands for; replace it with a null where the file is written")

// maxTicks is how DuckDB and PostgreSQL store infinity. The finite values lie between it and its negative.
func (c *columnType) maxTicks() int64 {
	if c.Class == schema.Date {
		return math.MaxInt32
	}
	return math.MaxInt64
}

// instant returns a date or a timestamp in UTC. One with no zone keeps its clock reading.
func (c *columnType) instant(v pq.Value) (time.Time, error) {
	if c.physical == pq.Int96 {
		words := v.Int96()
		return time.Unix((int64(int32(words[2]))-julianEpoch)*secondsPerDay, int64(words[1])<<32|int64(words[0])).UTC(), nil
	}
	return c.fromTicks(c.integer(v))
}

// fromTicks returns the time that is so many of the column's units after 1970.
func (c *columnType) fromTicks(ticks int64) (time.Time, error) {
	if limit := c.maxTicks(); ticks == limit || ticks == -limit {
		return time.Time{}, errInfinite
	}
	if c.Class == schema.Date {
		return time.Unix(ticks*secondsPerDay, 0).UTC(), nil
	}
	perSecond := int64(time.Second / c.Unit)
	return time.Unix(ticks/perSecond, ticks%perSecond*int64(c.Unit)).UTC(), nil
}

// ticks reverses fromTicks. A date, or a timestamp with no zone, takes t's clock reading.
func (c *columnType) ticks(t time.Time) (int64, error) {
	seconds, nanos := t.Unix(), int64(t.Nanosecond())
	if (c.Class == schema.Date || c.Local) && t.Location() != time.UTC {
		_, offset := t.Zone()
		seconds += int64(offset)
	}
	var ticks, lost int64
	switch c.Unit { // each divides by a constant, which is far quicker
	case schema.Day:
		if seconds%secondsPerDay != 0 || nanos != 0 {
			return 0, fmt.Errorf("%v is not at midnight, so a date would lose its time; drop the time, or make the field a timestamp", t)
		}
		ticks = seconds / secondsPerDay
	case time.Millisecond:
		ticks, lost = seconds*1e3+nanos/1e6, nanos%1e6
	case time.Microsecond:
		ticks, lost = seconds*1e6+nanos/1e3, nanos%1e3
	default:
		ticks = seconds*1e9 + nanos
	}
	if lost != 0 && !c.truncates {
		return 0, fmt.Errorf("%v is finer than %v; truncate it, or give the field the tag option timestamp(nanosecond)", t, c)
	}
	if -safeSeconds < seconds && seconds < safeSeconds {
		return ticks, nil
	}
	// A product that has overflowed does not lead back.
	if back, err := c.fromTicks(ticks); err != nil || back.Unix() != seconds || ticks > c.maxTicks() || ticks < -c.maxTicks() {
		return 0, fmt.Errorf("%v is outside the range of %v; use a coarser unit, or a nil *time.Time where there is no time", t, c)
	}
	return ticks, nil
}
