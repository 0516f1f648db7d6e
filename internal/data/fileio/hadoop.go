package fileio

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"
)

const (
	// hadoopBuffer is the most that Hadoop puts in a chunk, unless it is told otherwise.
	hadoopBuffer = 256 << 10
	// largestSniffedChunk leaves a zero in its length, which text seldom has.
	largestSniffedChunk = 1<<24 - 1
	// mostLZ4Ratio is how much LZ4 can shrink anything.
	mostLZ4Ratio = 255
)

// blockReader reads Hadoop's Snappy and LZ4 files, whose lengths have four bytes, high first:
//
//	block: the length of its text, and then chunks until they make that much
//	chunk: the length of its bytes, and then those
//
// They have no checksum and no mark at the end.
type blockReader struct {
	in          io.Reader
	compression Compression
	maxChunk    int

	left         int64 // of the block's text, after the chunk's
	packed, text []byte
	at           int // in text
}

func (b *blockReader) Read(p []byte) (int, error) {
	for b.at == len(b.text) {
		if err := b.nextChunk(); err != nil {
			return 0, err
		}
	}
	n := copy(p, b.text[b.at:])
	b.at += n
	return n, nil
}

func (b *blockReader) length() (int64, error) {
	var field [4]byte
	_, err := io.ReadFull(b.in, field[:])
	return int64(binary.BigEndian.Uint32(field[:])), err
}

func (b *blockReader) nextChunk() (err error) {
	for b.left == 0 {
		if b.left, err = b.length(); err != nil {
			return err
		}
	}
	size, err := b.length()
	if err == nil && size > int64(b.maxChunk) {
		return fmt.Errorf("a chunk has %d bytes, and the limit is %d", size, b.maxChunk)
	} else if err == nil {
		b.packed = slices.Grow(b.packed[:0], int(size))[:size]
		_, err = io.ReadFull(b.in, b.packed)
	}
	if err == io.EOF { //nolint:errorlint // a reader ends with io.EOF itself
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	text, err := b.unpack(int(min(b.left, int64(b.maxChunk))))
	if err == nil {
		b.text, b.at, b.left = text, 0, b.left-int64(len(text))
	}
	return err
}

func (b *blockReader) unpack(most int) ([]byte, error) {
	if b.compression == HadoopLZ4 {
		most = min(most, mostLZ4Ratio*len(b.packed))
		text := slices.Grow(b.text[:0], most)[:most]
		n, err := lz4.UncompressBlock(b.packed, text)
		return text[:max(n, 0)], err
	}
	if size, err := s2.DecodedLen(b.packed); err != nil || size > most {
		return nil, errors.New("a chunk does not fit its block")
	}
	return s2.Decode(b.text[:cap(b.text)], b.packed)
}

// hadoopCodecOf tells by its first chunk a file that has lost its suffix. No text starts with the length of a usual block,
// but a long first line makes a block of any length, so then the chunk must prove it.
func hadoopCodecOf(head []byte) Compression {
	if string(head) == "\x00\x00\x00\x00" { // one block of no text
		return HadoopSnappy
	} else if len(head) <= 8 {
		return Uncompressed
	}
	text, packed := uint64(binary.BigEndian.Uint32(head)), uint64(binary.BigEndian.Uint32(head[4:]))
	if text == 0 || text > math.MaxInt32 || packed == 0 || packed > min(mostPacked(text), largestSniffedChunk) {
		return Uncompressed
	}
	chunk := head[8:min(uint64(len(head)), 8+packed)]
	stated, statedBytes := binary.Uvarint(chunk) // the length of its text, if it is Snappy's
	switch enough := len(head) == SniffBytes || uint64(len(chunk)) == packed; {
	case stated == text:
		return HadoopSnappy
	case enough && startsLZ4(chunk):
		return HadoopLZ4
	case enough && 0 < stated && stated < min(text, largestSniffedChunk) && packed <= mostPacked(stated) && startsSnappy(chunk[statedBytes:]):
		return HadoopSnappy
	case text <= hadoopBuffer:
		return HadoopLZ4 // which is cut short or damaged
	}
	return Uncompressed
}

// mostPacked is how large Snappy or LZ4 can make so much text.
func mostPacked(text uint64) uint64 { return text + text/6 + 32 }

// startsSnappy reports whether each copy, as far as the bytes go, refers to text that is before it.
func startsSnappy(elements []byte) bool {
	const literal, nearCopy, farCopy, longLiteral = 0, 1, 2, 60
	for made := 0; len(elements) > 4; {
		tag, size, next := elements[0], int(elements[0]>>2), int(binary.LittleEndian.Uint32(elements[1:]))
		var back, used int
		switch tag & 3 {
		case literal:
			if used = 1; size >= longLiteral {
				used += size - longLiteral + 1
				size = next & (1<<(8*(used-1)) - 1)
			}
			made, elements = made+size+1, elements[min(used+size+1, len(elements)):]
			continue
		case nearCopy:
			back, size, used = int(tag>>5)<<8|next&0xff, size&7+4, 2
		case farCopy:
			back, size, used = next&0xffff, size+1, 3
		}
		if back == 0 || back > made {
			return false
		}
		made, elements = made+size, elements[used:]
	}
	return true
}

// startsLZ4 reports whether each match, as far as the bytes go, refers to text that is before it.
func startsLZ4(chunk []byte) bool {
	const long, shortestMatch = 15, 4
	length := func(nibble byte) int {
		n := int(nibble)
		for more := nibble == long; more && len(chunk) > 0; chunk = chunk[1:] {
			n, more = n+int(chunk[0]), chunk[0] == math.MaxUint8
		}
		return n
	}
	for made := 0; len(chunk) > 0; {
		token := chunk[0]
		chunk = chunk[1:]
		literals := length(token >> 4)
		if literals+2 > len(chunk) {
			break
		}
		back := int(binary.LittleEndian.Uint16(chunk[literals:]))
		if made, chunk = made+literals, chunk[literals+2:]; back == 0 || back > made {
			return false
		}
		made += length(token&long) + shortestMatch
	}
	return true
}

// zlibReader reads zlib streams that follow one another, as in Hadoop's .deflate files that were joined.
type zlibReader struct {
	in     *bufio.Reader // of which a stream takes no more than its own
	stream io.Reader     // nil between two
}

func (z *zlibReader) Read(p []byte) (n int, err error) {
	if z.stream == nil {
		if _, err := z.in.Peek(1); err != nil {
			return 0, err
		}
		if z.stream, err = zlib.NewReader(z.in); err != nil {
			return 0, err
		}
	}
	if n, err = z.stream.Read(p); err == io.EOF { //nolint:errorlint // a reader ends with io.EOF itself
		if z.stream, err = nil, nil; n == 0 {
			_, err = z.in.Peek(1)
		}
	}
	return n, err
}
