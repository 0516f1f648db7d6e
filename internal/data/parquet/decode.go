package parquet

import (
	endian "encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

// converter is the exact conversion from a column to a field.
//
// These are Wick's own because parquet-go's conversions turn nulls and missing columns into zeros, narrow
// integers and ignore a decimal's scale, all without an error.
type converter struct {
	from *columnType
	// convert adds values to a vector. Their text is copied, unless borrow says that they will be stored before
	// the next are read, and the field does not keep it.
	convert func(dst *vector, src *raw, borrow bool)
	// explain says why a value that convert has called a misfit is one.
	explain func(v pq.Value) error
	place   placer
	// copies says that place makes a copy of a value's text for each record.
	copies bool
}

// newConverter fails if there is no exact conversion.
func newConverter(from *columnType, to *schema.Type) (*converter, error) {
	c := &converter{from: from, place: placerOf(to), copies: to.OwnText || to.Holds == schema.Binary}
	own, tagged := to.Holds, to.Column.Class
	whole := from.Class == schema.Signed || from.Class == schema.Unsigned || from.Class == schema.Decimal && from.Scale == 0
	moment := isMoment(from.Class)
	switch {
	case from.Class == schema.OnlyNulls:
	case isDuration(to) && (from.Class == schema.TimeOfDay || from.countsUnits()):
		c.byArithmetic(toDuration(from, to))
	case own == schema.Timestamp && from.countsUnits():
		c.byEpoch()
	case own == schema.Bool && from.Class == schema.Bool:
		c.byArithmetic(arithmetic{quick: unchanged})
	case own == schema.Signed && tagged == schema.Decimal && (whole || from.Class == schema.Decimal),
		(tagged == schema.Signed || tagged == schema.Unsigned) && whole:
		c.byArithmetic(toInteger(from, to))
	case (tagged == schema.Signed || tagged == schema.Unsigned) && from.Class == schema.Float:
		c.byArithmetic(floatToInteger(from, to))
	case own == schema.Float && from.Class == schema.Float:
		c.byArithmetic(betweenFloats(from, to))
	case own == schema.Float && (whole || from.Class == schema.Decimal):
		c.byArithmetic(toFloat(from, to))
	case own == schema.Timestamp && moment:
		c.convert, c.explain = c.toTimes, func(pq.Value) error { return errInfinite }
	case isMoment(tagged) && (moment || from.countsUnits()):
		c.byArithmetic(toTicks(from, to))
	case own == schema.Text && (from.Class == schema.Decimal || from.Class == schema.UUID || whole && tagged == schema.Decimal):
		c.bySpelling()
	case own == schema.Text && (from.Class == schema.Text || from.Class == schema.Binary),
		own == schema.Binary && (from.Class == schema.Text || from.Class == schema.Binary || from.Class == schema.UUID):
		c.byBytes(to.Go)
	default:
		return nil, fmt.Errorf("it holds %v, and field %s is a %v; make that %s", from, to.Where, to.Go, from.GoTypes())
	}
	if from.calendar != gregorian {
		c.rebase()
	}
	return c, nil
}

// store fills the slots, and calls refuse for each whose value does not fit.
func (c *converter) store(to slots, values picks, refuse func(i int, value string, cause error)) {
	c.refuseMisfits(values, refuse)
	c.place(to, values.table, values.indexes, refuse)
}

func (c *converter) refuseMisfits(values picks, refuse func(i int, value string, cause error)) {
	for _, m := range values.misfits {
		if cause := c.explain(m.value); errors.Is(cause, errInfinite) {
			refuse(m.at, "infinity", cause)
		} else {
			refuse(m.at, c.from.format(m.value), cause)
		}
	}
}

func (c *converter) byArithmetic(a arithmetic) {
	c.explain = func(v pq.Value) error { _, err := a.exact(v); return err }
	c.convert = func(dst *vector, src *raw, _ bool) {
		if !inWords(c.from) {
			src.setWords(c.from)
		}
		first := len(dst.words)
		dst.words = append(dst.words, src.words...)
		words := dst.words[first:]
		for i := a.quick(words); i < len(words); i += 1 + a.quick(words[i+1:]) {
			var err error
			v := src.value(c.from, i)
			if words[i], err = a.exact(v); err != nil {
				dst.misfits = append(dst.misfits, misfit{first + i, v.Clone()})
			}
		}
	}
}

func (c *converter) toTimes(dst *vector, src *raw, _ bool) {
	first := len(dst.times)
	if c.from.physical == pq.Int96 {
		for i := range src.spans {
			b := src.bytes(i)
			day, nanoseconds := int64(int32(endian.LittleEndian.Uint32(b[8:]))), int64(endian.LittleEndian.Uint64(b))
			dst.times = append(dst.times, time.Unix((day-julianEpoch)*secondsPerDay, nanoseconds).UTC())
		}
		return
	}
	dst.times = slices.Grow(dst.times, len(src.words))[:first+len(src.words)]
	times, unit, infinity := dst.times[first:], c.from.Unit, c.from.maxTicks()
	for i, ticks := range src.words {
		// A division by a constant is a multiplication, so each unit has its own line.
		switch unit {
		case schema.Day:
			times[i] = time.Unix(ticks*secondsPerDay, 0).UTC()
		case time.Millisecond:
			times[i] = time.UnixMilli(ticks).UTC()
		case time.Microsecond:
			times[i] = time.UnixMicro(ticks).UTC()
		default:
			times[i] = time.Unix(0, ticks).UTC()
		}
		if ticks == infinity || ticks == -infinity {
			dst.misfits = append(dst.misfits, misfit{first + i, src.value(c.from, i)})
		}
	}
}

func (c *converter) byBytes(to reflect.Type) {
	c.explain = func(v pq.Value) error {
		return fmt.Errorf("%d bytes do not fit a field of type %v; make that a []byte", len(v.ByteArray()), to)
	}
	c.convert = func(dst *vector, src *raw, borrow bool) {
		if to.Kind() == reflect.Array {
			length := to.Len()
			for i, s := range src.spans {
				if int(s.end-s.start) != length {
					dst.misfits = append(dst.misfits, misfit{len(dst.strings) + i, src.value(c.from, i).Clone()})
				}
			}
		}
		dst.addText(src.data, src.spans, borrow)
	}
}

// bySpelling gives numbers and UUIDs as [columnType.format] does.
func (c *converter) bySpelling() {
	var text []byte
	var spans []span
	c.convert = func(dst *vector, src *raw, borrow bool) {
		if !inWords(c.from) {
			src.setWords(c.from)
		}
		text, spans = text[:0], spans[:0]
		for i, n := range src.words {
			start := len(text)
			switch {
			case c.from.Class == schema.UUID:
				text = appendUUID(text, src.bytes(i))
			case n != noWord && c.from.Class != schema.Unsigned && c.from.Scale >= 0:
				text = appendScaled(text, n, c.from.Scale)
			default:
				text = append(text, c.from.format(src.value(c.from, i))...)
			}
			spans = append(spans, span{int32(start), int32(len(text))})
		}
		dst.addText(text, spans, borrow)
	}
}

func appendUUID(text, b []byte) []byte {
	for _, part := range [][]byte{b[:4], b[4:6], b[6:8], b[8:10]} {
		text = append(hex.AppendEncode(text, part), '-')
	}
	return hex.AppendEncode(text, b[10:])
}

// appendScaled spells n divided by 10^scale, with all those places.
func appendScaled(text []byte, n int64, scale int) []byte {
	if n < 0 {
		text, n = append(text, '-'), -n
	}
	var buffer [20]byte
	digits := strconv.AppendInt(buffer[:0], n, 10)
	for range scale + 1 - len(digits) {
		text = append(text, '0')
	}
	if text = append(text, digits...); scale > 0 {
		text = slices.Insert(text, len(text)-scale, '.')
	}
	return text
}
