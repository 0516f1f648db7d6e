package sorting

import (
	"encoding/binary"

	"github.com/wick/wick/internal/engine/codec"
)

// A frame is a record that can be skipped without being decoded. A block is a run of whole frames.
//
//	length of the body, uvarint | body: key, value

// Framer makes frames.
type Framer[K, V any] struct {
	keys   *codec.Codec[K]
	values *codec.Codec[V]
	key    K
	value  V
	buf    []byte
}

// NewFramer returns a Framer for one task.
func NewFramer[K, V any](o *Order[K], values *codec.Codec[V]) *Framer[K, V] {
	return &Framer[K, V]{keys: o.keys, values: values, buf: make([]byte, lengthRoom, 256)}
}

// lengthRoom is left in front of a body, so that it need not move once its length is known.
const lengthRoom = binary.MaxVarintLen64

// Frame returns a frame that is valid until the next call.
func (f *Framer[K, V]) Frame(key K, value V) []byte {
	f.key, f.value = key, value
	f.buf = f.values.Append(f.keys.Append(f.buf[:lengthRoom], &f.key), &f.value)
	length := uint64(len(f.buf) - lengthRoom)
	start := lengthRoom - 1
	for rest := length; rest >= 0x80; rest >>= 7 {
		start--
	}
	binary.PutUvarint(f.buf[start:], length)
	return f.buf[start:]
}

// measure returns where the body of data's first frame starts, and where it ends.
func measure(data []byte) (body, end int) {
	if data[0] < 0x80 {
		return 1, 1 + int(data[0])
	}
	length, width := binary.Uvarint(data)
	return width, width + int(length)
}

// record is a frame with its key decoded.
type record[K any] struct {
	key          K
	frame, value []byte
}

// read overwrites r with the first frame of data.
func (o *Order[K]) read(data []byte, r *record[K]) {
	body, end := measure(data)
	r.frame, r.value = data[:end], o.keys.Decode(data[body:end], &r.key)
}
