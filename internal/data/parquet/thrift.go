package parquet

import (
	endian "encoding/binary"
	"fmt"
	"io"
	"iter"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// parquet-go allocates for the sizes that a file claims, and recurses as deep as it nests. Running out of
// memory or stack cannot be recovered from, so metadata is checked on its way to it.
const (
	maxListLength = 1_000_000
	maxNesting    = 100

	// majorItemBytes is what a column, a row group or a chunk takes once parsed. Their lists lie no deeper than chunksDepth.
	majorItemBytes, chunksDepth = 1 << 10, 3
	minorItemBytes              = 32
)

// thriftReader reads Thrift's compact protocol, without reflection or allocation. After a failure it gives zeros.
type thriftReader struct {
	data []byte
	err  error
	// parsed is what the lists that have been skipped would take, once parquet-go had parsed them.
	parsed int64
}

// decodeThrift decodes the struct that data starts with, once all that it claims to hold is known to be there.
func decodeThrift[T any](data []byte, v *T) error {
	r := thriftReader{data: data}
	if r.skip(thrift.STRUCT, 0); r.err != nil {
		return r.err
	}
	return guarded(func() error { return thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(data)).Decode(v) })
}

func (r *thriftReader) fail(err error) {
	if r.data = nil; r.err == nil {
		r.err = err
	}
}

func (r *thriftReader) byte() byte {
	if len(r.data) == 0 {
		r.fail(io.ErrUnexpectedEOF)
		return 0
	}
	b := r.data[0]
	r.data = r.data[1:]
	return b
}

func (r *thriftReader) uvarint() uint64 {
	u, n := endian.Uvarint(r.data)
	if n <= 0 {
		r.fail(io.ErrUnexpectedEOF)
		return 0
	}
	r.data = r.data[n:]
	return u
}

func (r *thriftReader) pass(bytes uint64) {
	if bytes > uint64(len(r.data)) {
		r.fail(io.ErrUnexpectedEOF)
		return
	}
	r.data = r.data[bytes:]
}

// since returns what has been read, since so much was left.
func (r *thriftReader) since(earlier []byte) []byte { return earlier[:len(earlier)-len(r.data)] }

func (r *thriftReader) expect(kind, want thrift.Type) {
	if kind != want {
		r.fail(fmt.Errorf("its metadata has a value of Thrift's type %d where type %d belongs", kind, want))
	}
}

func (r *thriftReader) varint() int64 {
	u := r.uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

func (r *thriftReader) int64(kind thrift.Type) int64 {
	r.expect(kind, thrift.I64)
	return r.varint()
}

func (r *thriftReader) int32(kind thrift.Type) int32 {
	r.expect(kind, thrift.I32)
	n := r.varint()
	if n != int64(int32(n)) {
		r.fail(fmt.Errorf("its metadata has %d where 32 bits belong", n))
	}
	return int32(n)
}

// text returns a string that shares the reader's bytes.
func (r *thriftReader) text(kind thrift.Type) string {
	r.expect(kind, thrift.BINARY)
	length := r.uvarint()
	start := r.data
	if r.pass(length); r.err != nil {
		return ""
	}
	return borrowed(r.since(start))
}

func (r *thriftReader) list() (length int, of thrift.Type) {
	b := r.byte()
	size := uint64(b >> 4)
	if size == 15 {
		size = r.uvarint()
	}
	if size > maxListLength {
		r.fail(fmt.Errorf("its metadata has a list of %d, and the limit is %d", size, maxListLength))
		return 0, 0
	}
	return int(size), thrift.Type(b & 15)
}

// structs starts a list of structs, and returns its length.
func (r *thriftReader) structs(kind thrift.Type) int {
	r.expect(kind, thrift.LIST)
	length, of := r.list()
	if length > 0 {
		r.expect(of, thrift.STRUCT)
	}
	return min(length, len(r.data))
}

// fields yields the number and type of each field of a struct, whose value the caller must read or skip.
// required has a bit for the number of each field that must be there.
func (r *thriftReader) fields(kind thrift.Type, required uint64) iter.Seq2[int, thrift.Type] {
	return func(yield func(int, thrift.Type) bool) {
		r.expect(kind, thrift.STRUCT)
		id := 0
		for b := r.byte(); b != 0; b = r.byte() {
			if id += int(b >> 4); b>>4 == 0 {
				id = int(r.varint())
			}
			if required &^= 1 << uint(id); !yield(id, thrift.Type(b&15)) {
				return
			}
		}
		if required != 0 && r.err == nil {
			r.fail(fmt.Errorf("its metadata lacks the required field %d of a struct", bits.TrailingZeros64(required)))
		}
	}
}

// skip passes over the value of a field.
func (r *thriftReader) skip(kind thrift.Type, depth int) {
	if depth > maxNesting {
		r.fail(fmt.Errorf("its metadata nests over %d deep", maxNesting))
		return
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE: // such a field's type is its value
	case thrift.I8:
		r.pass(1)
	case thrift.I16, thrift.I32, thrift.I64:
		r.uvarint()
	case thrift.DOUBLE:
		r.pass(8)
	case thrift.BINARY:
		r.pass(r.uvarint())
	case thrift.LIST, thrift.SET:
		length, of := r.list()
		if of == thrift.TRUE || of == thrift.FALSE {
			of = thrift.I8
		}
		each := int64(minorItemBytes)
		if depth <= chunksDepth {
			each = majorItemBytes
		}
		for ; length > 0 && r.err == nil; length-- {
			r.skip(of, depth+1)
			r.parsed += each
		}
	case thrift.STRUCT:
		for b := r.byte(); b != 0; b = r.byte() {
			if b>>4 == 0 {
				r.uvarint()
			}
			r.skip(thrift.Type(b&15), depth+1)
		}
	default:
		r.fail(fmt.Errorf("its metadata has a value of Thrift's type %d, which Parquet does not use", kind))
	}
}
