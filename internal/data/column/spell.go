package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"time"
	"unsafe"
)

// spreadDigits returns the eight digits of n, which is below 1e8, one in each byte and the first in the lowest.
// It halves the number three times, and divides all the parts of one size with a single multiplication.
func spreadDigits(n uint64) uint64 {
	fours := n/10000 | (n%10000)<<32
	hundreds := (fours * 10486 >> 20) & 0x0000007f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := (twos * 103 >> 10) & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8
}

// appendSpread appends the first count of such digits.
func appendSpread(buf []byte, digits uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(buf, digits|0x30303030_30303030)[:len(buf)+count]
}

// significant counts such digits without the zeros that end them.
func significant(digits uint64) int { return (bits.Len64(digits) + 7) / 8 }

// appendUint gives what strconv does in a third of the time, since it needs no loop and no copy.
func appendUint(buf []byte, n uint64) []byte {
	if n >= 1e8 {
		return appendSpread(appendUint(buf, n/1e8), spreadDigits(n%1e8), 8)
	}
	digits := spreadDigits(n)
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return appendSpread(buf, digits>>(8*zeros), 8-zeros)
}

func formatInt[N int | int8 | int16 | int32 | int64](buf []byte, p unsafe.Pointer) ([]byte, error) {
	n := int64(*(*N)(p))
	if n < 0 {
		return appendUint(append(buf, '-'), -uint64(n)), nil
	}
	return appendUint(buf, uint64(n)), nil
}

func formatUint[N uint | uint8 | uint16 | uint32 | uint64 | uintptr](buf []byte, p unsafe.Pointer) ([]byte, error) {
	return appendUint(buf, uint64(*(*N)(p))), nil
}

func floatFormat(width int) Format {
	if width == 32 {
		return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
			return AppendFloat(buf, float64(*(*float32)(p)), 32), nil
		}
	}
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) { return AppendFloat(buf, *(*float64)(p), 64), nil }
}

// marked gives a number the style's decimal mark, and a further zero if a reader would doubt it.
func (s *Style) marked(number Format) Format {
	if s.Decimal != ',' && s.DoubtsPoint == nil {
		return number
	}
	return func(buf []byte, p unsafe.Pointer) ([]byte, error) {
		start := len(buf)
		buf, err := number(buf, p)
		if err != nil {
			return nil, err
		}
		if isDoubtful(unsafe.String(&buf[start], len(buf)-start)) {
			buf = append(buf, '0')
		}
		if point := bytes.IndexByte(buf[start:], '.'); point >= 0 && s.Decimal == ',' {
			buf[start+point] = ','
		}
		return buf, nil
	}
}

// AppendFloat writes the fewest digits that read back equal. A whole number gets a fraction, so that a
// program that infers types sees a float.
func AppendFloat(buf []byte, f float64, width int) []byte {
	size := math.Abs(f)
	// Prices and measures have few places. No two numbers of 15 digits are the same float64, so one that
	// reads back equal is the shortest.
	if millionths := int64(size*1e6 + 0.5); width == 64 && size < 1e9 && float64(millionths)/1e6 == size {
		if math.Signbit(f) {
			buf = append(buf, '-')
		}
		fraction := spreadDigits(uint64(millionths) % 1e6 * 100)
		return appendSpread(append(appendUint(buf, uint64(millionths)/1e6), '.'), fraction, significant(fraction|1))
	}
	switch {
	case math.IsInf(f, 1):
		return append(buf, "Inf"...)
	case size == 0 || 1e-6 <= size && size < 1e16:
		if buf = strconv.AppendFloat(buf, f, 'f', -1, width); f == math.Trunc(f) {
			buf = append(buf, ".0"...)
		}
		return buf
	}
	return strconv.AppendFloat(buf, f, 'e', -1, width)
}

// FormatTime writes RFC 3339. Times in UTC are the usual ones, and take a shorter way than package time's.
func FormatTime(buf []byte, p unsafe.Pointer) ([]byte, error) {
	t := *(*time.Time)(p)
	if t.Location() != time.UTC {
		if _, offset := t.Zone(); offset != 0 && offset%60 == 0 {
			return t.AppendText(buf)
		}
		t = t.UTC() // RFC 3339 has no seconds in an offset, and the local times of long ago do
	}
	year, month, day := t.Date()
	if year < 0 || year > 9999 {
		return t.AppendText(buf) // for its error
	}
	hour, minute, second := t.Clock()
	date, clock := spreadDigits(uint64(year*10000+int(month)*100+day)), spreadDigits(uint64(hour*10000+minute*100+second))
	// The bytes of each constant are, from the lowest, "0000-00-", "00T00:00" and ":00".
	buf = binary.LittleEndian.AppendUint64(buf, 0x2d30302d_30303030|date&0xffffffff|(date>>32&0xffff)<<40)
	buf = binary.LittleEndian.AppendUint64(buf, 0x30303a30_30543030|date>>48|(clock>>16&0xffff)<<24|(clock>>32)<<48)
	buf = append(buf, ':', '0'|byte(clock>>48), '0'|byte(clock>>56))
	if nanos := uint64(t.Nanosecond()); nanos != 0 {
		rest := spreadDigits(nanos % 1e8)
		buf = appendSpread(append(buf, '.', '0'|byte(nanos/1e8)), rest, significant(rest))
	}
	return append(buf, 'Z'), nil
}
