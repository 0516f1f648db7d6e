package parquet

import (
	"fmt"
	"math"
	"strconv"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

// arithmetic converts a column's numbers to the bits of a field.
type arithmetic struct {
	// quick converts words in place for as long as they plainly fit, and returns how many it has done.
	quick func(words []int64) int
	// exact settles any value, such as the one at which quick stopped.
	exact func(v pq.Value) (int64, error)
}

// noWord stands for a value in bytes that has no word. No quick conversion takes it.
const noWord = math.MinInt64

// setWords gives a word to each value that is in bytes.
func (r *raw) setWords(from *columnType) {
	r.words = r.words[:len(r.spans)]
	for i := range r.words {
		b := r.bytes(i) // two's complement, with the high byte first
		if from.Class != schema.Decimal || len(b) == 0 {
			r.words[i] = noWord
			continue
		}
		n := int64(int8(b[0]))
		for _, digit := range b[1:] {
			if n<<8>>8 != n {
				n = noWord
				break
			}
			n = n<<8 | int64(digit)
		}
		r.words[i] = n
	}
}

func unchanged(words []int64) int { return len(words) }

func never([]int64) int { return 0 }

// rescale multiplies by times and divides by over, one of which divides the other. It takes the words from
// -limit to limit that give a whole number from low to high.
func rescale(times, over, limit, low, high int64) func([]int64) int {
	if times >= over {
		times /= over
		low, high = max(low/times, -limit), min(high/times, limit)
		return func(words []int64) int {
			for i, n := range words {
				if uint64(n-low) > uint64(high-low) {
					return i
				}
				words[i] = n * times
			}
			return len(words)
		}
	}
	over /= times
	low, high = max(low, -limit/over), min(high, limit/over)
	return func(words []int64) int {
		for i, n := range words {
			quotient := n / over
			if quotient*over != n || quotient < low || quotient > high {
				return i
			}
			words[i] = quotient
		}
		return len(words)
	}
}

// rangeOf returns the least and greatest int64 that a field of integers holds.
func rangeOf(to *schema.Type) (low, high int64) {
	if to.Holds == schema.Unsigned {
		return 0, math.MaxInt64 >> max(63-to.Go.Bits(), 0)
	}
	high = math.MaxInt64 >> (64 - to.Go.Bits())
	return -high - 1, high
}

func notExact(from *columnType, value string, to *schema.Type) error {
	return fmt.Errorf("%s does not fit a field of type %v exactly; make that %s", value, to.Go, from.GoTypes())
}

// toInteger gives the field a count of the last place of its own scale, which is 0 if it has no tag.
func toInteger(from *columnType, to *schema.Type) arithmetic {
	a := arithmetic{quick: never, exact: func(v pq.Value) (n int64, err error) {
		number := from.format(v)
		integer, exact := removePoint(number, to.Column.Scale)
		if !exact {
			return 0, fmt.Errorf("%s has more places than the field's %v; make that %s", number, to.Column, from.GoTypes())
		}
		if to.Holds == schema.Signed {
			n, err = strconv.ParseInt(integer, 10, to.Go.Bits())
		} else {
			var u uint64
			u, err = strconv.ParseUint(integer, 10, to.Go.Bits())
			n = int64(u)
		}
		if err != nil {
			return 0, notExact(from, number, to)
		}
		return n, nil
	}}
	low, high := rangeOf(to)
	if from.Class == schema.Unsigned {
		low = 0 // a negative word is a large value
	}
	places := to.Column.Scale - from.Scale
	switch sameSign := (from.Class == schema.Unsigned) == (to.Holds == schema.Unsigned); {
	case places == 0 && sameSign && from.storedAsInteger() && to.Go.Bits() >= 8*plainWidth(from):
		a.quick = unchanged
	case max(places, -places) <= schema.MaxInt64Precision:
		a.quick = rescale(int64(math.Pow10(max(places, 0))), int64(math.Pow10(max(-places, 0))), math.MaxInt64, low, high)
	}
	return a
}

// floatToInteger is for pandas, which stores integers as floats if one is null. It takes only those that are too
// small to have been rounded then.
func floatToInteger(from *columnType, to *schema.Type) arithmetic {
	limit := int64(1<<53 - 1)
	if from.Bits == 32 {
		limit = 1<<24 - 1
	}
	low, high := rangeOf(to)
	least, greatest := float64(max(low, -limit)), float64(min(high, limit))
	return arithmetic{
		quick: func(words []int64) int {
			for i, word := range words {
				f := math.Float64frombits(uint64(word))
				if from.Bits == 32 {
					f = float64(math.Float32frombits(uint32(word)))
				}
				if f != math.Trunc(f) || f < least || f > greatest {
					return i
				}
				words[i] = int64(f)
			}
			return len(words)
		},
		exact: func(v pq.Value) (int64, error) { return 0, notExact(from, from.format(v), to) },
	}
}

func floatWord(f float64, bits int) int64 {
	if bits == 32 {
		return int64(math.Float32bits(float32(f)))
	}
	return int64(math.Float64bits(f))
}

func betweenFloats(from *columnType, to *schema.Type) arithmetic {
	a := arithmetic{quick: unchanged, exact: func(v pq.Value) (int64, error) { return 0, notExact(from, from.format(v), to) }}
	if to.Go.Bits() > from.Bits {
		a.quick = func(words []int64) int {
			for i, word := range words {
				words[i] = floatWord(float64(math.Float32frombits(uint32(word))), 64)
			}
			return len(words)
		}
	} else if to.Go.Bits() < from.Bits {
		a.quick = func(words []int64) int {
			for i, word := range words {
				f := math.Float64frombits(uint64(word))
				if float64(float32(f)) != f && !math.IsNaN(f) {
					return i
				}
				words[i] = floatWord(f, 32)
			}
			return len(words)
		}
	}
	return a
}

// toFloat accepts a number if the nearest float prints as that number, so that no digit is lost.
func toFloat(from *columnType, to *schema.Type) arithmetic {
	bits := to.Go.Bits()
	a := arithmetic{quick: never, exact: func(v pq.Value) (int64, error) {
		number := from.format(v)
		f, err := strconv.ParseFloat(number, bits)
		wanted, _ := removePoint(number, from.Scale)
		got, _ := removePoint(strconv.FormatFloat(f, 'f', -1, bits), from.Scale)
		if err != nil || got != wanted {
			return 0, notExact(from, number, to)
		}
		return floatWord(f, bits), nil
	}}
	// A float keeps any integer up to the first bound and any digits below the second, and holds 10^maxScale
	// exactly. The quotient of two such numbers is the nearest float.
	integers, digits, maxScale := int64(1<<53), int64(1e15), 22
	if bits == 32 {
		integers, digits, maxScale = 1<<24, 1e6, 10
	}
	low, high, unit := -integers, integers, math.Pow10(from.Scale)
	if from.Class == schema.Unsigned {
		low = 0
	} else if from.Scale > 0 {
		low, high = -digits, digits
	}
	if from.Scale >= 0 && from.Scale <= maxScale {
		a.quick = func(words []int64) int {
			for i, n := range words {
				if n < low || n > high {
					return i
				} else if bits == 32 {
					words[i] = int64(math.Float32bits(float32(n) / float32(unit)))
				} else {
					words[i] = int64(math.Float64bits(float64(n) / unit))
				}
			}
			return len(words)
		}
	}
	return a
}

// toTicks gives the field a count of the unit in its tag.
func toTicks(from *columnType, to *schema.Type) arithmetic {
	tagged := columnOf(to)
	low, high := rangeOf(to)
	finite := tagged.maxTicks() - 1
	return arithmetic{
		quick: rescale(int64(from.Unit), int64(tagged.Unit), from.maxTicks()-1, max(low, -finite), min(high, finite)),
		exact: func(v pq.Value) (int64, error) {
			t, err := from.instant(v)
			if err != nil {
				return 0, err
			}
			ticks, err := tagged.ticks(t)
			if err != nil || ticks < low || ticks > high {
				return 0, fmt.Errorf("%v does not fit the field's %v exactly; make that a time.Time", t, to.Column)
			}
			return ticks, nil
		},
	}
}

func toDuration(from *columnType, to *schema.Type) arithmetic {
	return arithmetic{
		quick: rescale(int64(from.Unit), int64(time.Nanosecond), math.MaxInt64, math.MinInt64, math.MaxInt64),
		exact: func(v pq.Value) (int64, error) {
			return 0, fmt.Errorf("%d times %v does not fit a %v, which reaches 292 years; make field %s an int64", from.integer(v), from.Unit, to.Go, to.Where)
		},
	}
}
