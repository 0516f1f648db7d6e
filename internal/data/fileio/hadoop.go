package fileio

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"
)

const (
	// hadoopBuffer is the most that Hadoop puts in a chunk, unless it is told otherwise.
	hadoopBuffer = 256 << 10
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

// hadoopCodecOf tells by its first block a file of that size which has lost its suffix. No text starts with two zeros
// and has two more so soon.
func hadoopCodecOf(head []byte, size int64) Compression {
	if len(head) <= 8 {
		return Uncompressed
	}
	text, packed := uint64(binary.BigEndian.Uint32(head)), uint64(binary.BigEndian.Uint32(head[4:]))
	if text == 0 || text > hadoopBuffer || packed == 0 || packed > text+text/6+32 || int64(packed)+8 > size {
		return Uncompressed
	}
	if stated, _ := binary.Uvarint(head[8:]); stated == text {
		return HadoopSnappy
	}
	return HadoopLZ4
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
