package parquet

import (
	"bytes"
	endian "encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// hadoopLz4 is deprecated, but it is what Spark writes for lz4.
const hadoopLz4 = format.Lz4

var errOtherSize = errors.New("it has another size")

// unpacker holds what is worth keeping from one page to the next.
type unpacker struct {
	stored []byte
	gzip   gzip.Reader
	brotli *brotli.Reader
	zstd   *zstd.Decoder
}

var unpackers = sync.Pool{New: func() any { return &unpacker{brotli: brotli.NewReader(nil)} }}

// unpackPage reads the page that follows a header, which must fill page exactly.
func unpackPage(page []byte, read func([]byte) error, h *pageHeader, codec format.CompressionCodec) error {
	if codec == format.Uncompressed {
		return readStored(page, read, h)
	}
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	u.stored = sized(u.stored, h.stored)
	if err := readStored(u.stored, read, h); err != nil {
		return err
	}
	if h.uncompressed {
		codec = format.Uncompressed
	}
	levels := copy(page, u.stored[:h.levelBytes[0]+h.levelBytes[1]]) // which are not compressed
	if err := u.unpack(page[levels:], u.stored[levels:], codec); err != nil {
		return fmt.Errorf("a page does not unpack by %v to the %d bytes that its header says: %w", codec, len(page), err)
	}
	return nil
}

func readStored(stored []byte, read func([]byte) error, h *pageHeader) error {
	if err := read(stored); err != nil {
		return err
	}
	if h.checksum != 0 && h.checksum != crc32.ChecksumIEEE(stored) {
		return errors.New("a page does not match its checksum")
	}
	return nil
}

// unpack fills dst, which has no spare capacity, and stops there however much src holds.
func (u *unpacker) unpack(dst, src []byte, codec format.CompressionCodec) (err error) {
	size := len(src)
	switch {
	case codec == format.Uncompressed || len(src) == 0:
		copy(dst, src)
	case codec == format.Snappy:
		if size, err = snappy.DecodedLen(src); err == nil && size == len(dst) {
			_, err = snappy.Decode(dst, src)
		}
	case codec == format.Lz4Raw:
		size, err = lz4.UncompressBlock(src, dst)
	case codec == hadoopLz4:
		// Writers other than Hadoop's have given this name to one bare block.
		if size = len(dst); !unpackHadoopLz4(dst, src) {
			size, err = lz4.UncompressBlock(src, dst)
		}
	case codec == format.Zstd:
		if u.zstd == nil {
			if u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return err
			}
		}
		var unpacked []byte
		unpacked, err = u.zstd.DecodeAll(src, dst[:0])
		size = len(unpacked)
	case codec == format.Gzip:
		if err := u.gzip.Reset(bytes.NewReader(src)); err != nil {
			return err
		}
		return readExactly(dst, &u.gzip)
	case codec == format.Brotli:
		if err := u.brotli.Reset(bytes.NewReader(src)); err != nil {
			return err
		}
		return readExactly(dst, u.brotli)
	default:
		return errors.New("that compression is not supported")
	}
	if err == nil && size != len(dst) {
		return errOtherSize
	}
	return err
}

// unpackHadoopLz4 reports whether src is frames that fill dst. Each is the size that it unpacks to, and then as many
// blocks as that takes, each after its own size. The sizes have four bytes, with the high one first.
func unpackHadoopLz4(dst, src []byte) bool {
	cutSize := func() (size uint64) {
		if len(src) < 4 {
			return math.MaxUint64
		}
		size, src = uint64(endian.BigEndian.Uint32(src)), src[4:]
		return size
	}
	for len(src) > 0 {
		size := cutSize()
		if size > uint64(len(dst)) {
			return false
		}
		var frame []byte
		for frame, dst = dst[:size:size], dst[size:]; len(frame) > 0; {
			stored := cutSize()
			if stored > uint64(len(src)) {
				return false
			}
			n, err := lz4.UncompressBlock(src[:stored], frame)
			if err != nil {
				return false
			}
			frame, src = frame[n:], src[stored:]
		}
	}
	return len(dst) == 0
}

// readExactly reads a stream that must end where dst does.
func readExactly(dst []byte, stream io.Reader) error {
	if _, err := io.ReadFull(stream, dst); err != nil {
		return err
	}
	switch _, err := io.ReadFull(stream, make([]byte, 1)); {
	case err == nil:
		return errOtherSize
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}
