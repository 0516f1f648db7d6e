package parquet

import (
	endian "encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/schema"
)

var littleEndian = endian.NativeEndian.Uint16([]byte{1, 0}) == 1

// raw is a few values of a column as the file means them, whatever their encoding was. It is good until the next are read.
type raw struct {
	// words has booleans, integers with their signs, and the bits of floats.
	words []int64
	// spans has all other values, as places in data, in rising order.
	spans []span
	data  []byte
}

type span struct{ start, end int32 }

func (r *raw) bytes(i int) []byte { return r.data[r.spans[i].start:r.spans[i].end] }

// value boxes one, for what is rare enough to be done a value at a time.
func (r *raw) value(from *columnType, i int) pq.Value {
	switch from.physical {
	case pq.Boolean:
		return pq.BooleanValue(r.words[i] != 0)
	case pq.Int32, pq.Int64:
		return from.integerValue(r.words[i])
	case pq.Float:
		return pq.FloatValue(math.Float32frombits(uint32(r.words[i])))
	case pq.Double:
		return pq.DoubleValue(math.Float64frombits(uint64(r.words[i])))
	case pq.Int96:
		b := r.bytes(i)
		return pq.Int96Value(deprecated.Int96{endian.LittleEndian.Uint32(b), endian.LittleEndian.Uint32(b[4:]), endian.LittleEndian.Uint32(b[8:])})
	}
	return pq.ByteArrayValue(r.bytes(i))
}

// plainWidth is what a plain value takes, or 0 if that is not a fixed number of bytes.
func plainWidth(c *columnType) int {
	switch c.physical {
	case pq.Int32, pq.Float:
		return 4
	case pq.Int64, pq.Double:
		return 8
	case pq.Int96:
		return 12
	case pq.FixedLenByteArray:
		return c.Length
	}
	return 0
}

func inWords(c *columnType) bool {
	return c.physical != pq.Int96 && c.physical != pq.ByteArray && c.physical != pq.FixedLenByteArray
}

// valueForm is how the values of a page lie, once it is open.
type valueForm uint8

const (
	asIndexes valueForm = iota // in runs
	asBits                     // in runs
	asPlain                    // in data
	asWords                    // in words
	asLengths                  // in data, end to end, with their lengths apart
)

// pageValues is the values of a page that have not been read. Those that are null are not among them.
type pageValues struct {
	form    valueForm
	runs    runs
	data    []byte
	words   []int64
	lengths []int32
	// The buffers are for the encodings that are decoded a page at a time.
	wordBuffer []int64
	buffer     []byte
}

// startValues takes the values of the page in hand. It may panic.
func (c *cursor) startValues(data []byte) (err error) {
	v, count, width := &c.values, c.header.values, plainWidth(&c.from)
	v.form, v.data = asPlain, data
	isText := c.from.physical == pq.ByteArray
	switch encoding := c.header.encoding; {
	case len(data) == 0 && isIndexes(encoding) && c.dictionary.len() == 1: // which leaves no choice
		v.form, err = asIndexes, v.runs.start(nil, 0, count)
	case len(data) == 0 || c.from.Class == schema.OnlyNulls:
	case isIndexes(encoding):
		if v.form, err = asIndexes, v.runs.start(data[1:], int(data[0]), count); errors.Is(err, errCutRun) {
			err = nil // the last group may lack its padding, and an index that is missing is noticed when it is read
		}
	case encoding == format.Plain && c.from.physical == pq.Boolean:
		v.form, v.runs = asBits, runs{data: data, width: 1, packed: min(8*len(data), count)}
	case encoding == format.Plain:
		if width > 0 && len(data)%width != 0 {
			err = errLengths
		}
	case encoding == format.RLE && c.from.physical == pq.Boolean:
		if data, _, err = cutPrefixed(data); err == nil {
			v.form, err = asBits, v.runs.start(data, 1, count)
		}
	case encoding == format.DeltaBinaryPacked && c.from.storedAsInteger():
		// DuckDB works out the deltas of an INT32 column in 64 bits, so one may take 33. Deltas are laid out alike
		// for both sizes, so all are decoded as INT64, of which the low half is right for any writer.
		if _, err = readDeltaHeader(data, count); err == nil {
			v.wordBuffer, err = pq.DeltaBinaryPacked.DecodeInt64(v.wordBuffer, data)
			v.form, v.words = asWords, v.wordBuffer
		}
	case encoding == format.DeltaLengthByteArray && isText:
		v.form = asLengths
		v.lengths, v.data, err = cutLengths(data, count)
	case encoding == format.DeltaByteArray && (isText || c.from.physical == pq.FixedLenByteArray):
		err = c.startSharedText(data)
	case encoding == format.ByteStreamSplit && width > 0 && c.from.physical != pq.Int96:
		v.buffer, err = joinStreams(v.buffer, data, width)
		v.data = v.buffer
	default:
		err = fmt.Errorf("a page of %v has the encoding %v", c.from.physical, encoding)
	}
	c.limitStep()
	return err
}

func (c *cursor) startSharedText(data []byte) error {
	v := &c.values
	text, err := cutSharedText(data, c.header.values)
	if err == nil {
		err = c.claim(max(c.pageBytes, int64(text.bytes)))
	}
	if err == nil {
		v.buffer = sized(v.buffer, text.bytes)
		v.form, v.data, v.lengths = asLengths, v.buffer, text.spell(v.buffer)
	}
	return err
}

// joinStreams returns plain values for those that are stored as all their first bytes, then all their second, and so on.
func joinStreams(buffer, data []byte, width int) ([]byte, error) {
	buffer = sized(buffer, len(data)+8)[:0]
	switch width { // these two have vector code
	case 4:
		joined, err := pq.ByteStreamSplit.DecodeFloat(unsafecast.Slice[float32](buffer), data)
		return unsafecast.Slice[byte](joined), err
	case 8:
		joined, err := pq.ByteStreamSplit.DecodeDouble(unsafecast.Slice[float64](buffer), data)
		return unsafecast.Slice[byte](joined), err
	}
	return pq.ByteStreamSplit.DecodeFixedLenByteArray(buffer, data, width)
}

// next reads n values into out, or their indexes into small. Those have room for them.
func (v *pageValues) next(n int, from *columnType, out *raw, small []int32) error {
	switch {
	case v.form == asIndexes:
		return v.runs.read(small[:n])
	case v.form == asBits:
		out.words = out.words[:n]
		err := v.runs.read(small[:n])
		for i, bit := range small[:n] {
			out.words[i] = int64(oneIf(bit != 0))
		}
		return err
	case v.form == asWords:
		return v.nextWords(n, from, out)
	case v.form == asLengths:
		return v.nextByLengths(n, plainWidth(from), out)
	case from.physical == pq.ByteArray:
		return v.nextPrefixed(n, out)
	}
	width := plainWidth(from)
	if width == 0 || n > len(v.data)/width {
		return errFewValues
	}
	out.setPlain(v.data[:n*width], n, from)
	v.data = v.data[n*width:]
	return nil
}

func (r *raw) setPlain(data []byte, n int, from *columnType) {
	width, words := plainWidth(from), r.words[:n]
	switch r.words = words; {
	case !inWords(from):
		r.data, r.spans = data, r.spans[:n]
		for i := range r.spans {
			r.spans[i] = span{int32(i * width), int32((i + 1) * width)}
		}
	case width == 8 && littleEndian:
		copy(unsafecast.Slice[byte](words), data)
	case width == 8:
		for i := range words {
			words[i] = int64(endian.LittleEndian.Uint64(data[8*i : 8*i+8]))
		}
	default:
		mask := maskOf32(from)
		for i := range words {
			words[i] = int64(int32(endian.LittleEndian.Uint32(data[4*i:4*i+4]))) & mask
		}
	}
}

// maskOf32 takes the sign off a value of 32 bits that has none.
func maskOf32(from *columnType) int64 {
	if from.Class == schema.Unsigned {
		return math.MaxUint32
	}
	return -1
}

func (v *pageValues) nextWords(n int, from *columnType, out *raw) error {
	if n > len(v.words) {
		return errFewValues
	}
	out.words = out.words[:n]
	if v.words = v.words[copy(out.words, v.words):]; from.physical == pq.Int32 {
		mask := maskOf32(from)
		for i, word := range out.words {
			out.words[i] = int64(int32(word)) & mask
		}
	}
	return nil
}

func (v *pageValues) nextByLengths(n, width int, out *raw) error {
	if n > len(v.lengths) {
		return errFewValues
	}
	spans, at := out.spans[:n], 0
	for i, length := range v.lengths[:n] {
		if length < 0 || int(length) > len(v.data)-at || width > 0 && int(length) != width {
			return errLengths
		}
		spans[i] = span{int32(at), int32(at) + length}
		at += int(length)
	}
	out.data, out.spans, v.data, v.lengths = v.data, spans, v.data[at:], v.lengths[n:]
	return nil
}

func (v *pageValues) nextPrefixed(n int, out *raw) error {
	data, spans, at := v.data, out.spans[:n], 0
	for i := range spans {
		if at += 4; at > len(data) {
			return errFewValues
		}
		length := uint(endian.LittleEndian.Uint32(data[at-4 : at]))
		if length > uint(len(data)-at) {
			return errLengths
		}
		spans[i] = span{int32(at), int32(at) + int32(length)}
		at += int(length)
	}
	out.data, out.spans, v.data = data, spans, data[at:]
	return nil
}

// closePage checks that plain strings end where their page does. If not, a length was damaged.
func (c *cursor) closePage() (err error) {
	v := &c.values
	for v.form == asPlain && c.from.physical == pq.ByteArray && len(v.data) > 0 && err == nil {
		err = v.nextPrefixed(1, &c.scanner.raw)
	}
	v.data = nil
	return err
}
