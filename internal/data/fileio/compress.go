package fileio

import (
	"bufio"
	"compress/bzip2"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compression is a way to compress a whole file. Its value is the suffix of such a file's name.
type Compression string

// The compressions.
const (
	Uncompressed Compression = ""
	Gzip         Compression = ".gz"
	Zstd         Compression = ".zst"
	// The rest are only read.
	Bzip2        Compression = ".bz2"
	Deflate      Compression = ".deflate" // zlib, as Hadoop writes it
	HadoopSnappy Compression = ".snappy"
	HadoopLZ4    Compression = ".lz4"
)

const (
	// MaxZstdWindow bounds a decoder's memory, however much a task has. It is what the zstd command allows unless told otherwise.
	MaxZstdWindow = 128 << 20
	// zstdWriteWindow is small because a task may have many files open.
	zstdWriteWindow = 1 << 20
)

// CompressionOf goes by the file's name.
func CompressionOf(file string) Compression {
	switch suffix := Compression(strings.ToLower(path.Ext(file))); suffix {
	case ".gz", ".gzip":
		return Gzip
	case ".zst", ".zstd":
		return Zstd
	case Bzip2, Deflate, HadoopSnappy, HadoopLZ4:
		return suffix
	default:
		return Uncompressed
	}
}

// Decompressors are used again, since making their windows takes longer than reading a small file.
var gzipReaders, zstdReaders sync.Pool

// borrowed is a decompressor that goes back to its pool when it is closed.
type borrowed struct {
	io.Reader
	giveBack func()
}

func (b *borrowed) Close() error {
	if b.Reader != nil {
		b.Reader = nil
		b.giveBack()
	}
	return nil
}

// NewReader decompresses r, through all its members or frames. It refuses a zstd window, or a chunk of Hadoop's, over
// maxWindow bytes.
func (c Compression) NewReader(r *bufio.Reader, maxWindow int) (_ io.ReadCloser, err error) {
	switch c {
	case Gzip:
		z, _ := gzipReaders.Get().(*gzip.Reader)
		if z == nil {
			z = new(gzip.Reader)
		}
		if err := z.Reset(r); err != nil {
			return nil, err
		}
		return &borrowed{z, func() { gzipReaders.Put(z) }}, nil
	case Bzip2:
		return io.NopCloser(bzip2.NewReader(r)), nil
	case Deflate:
		return io.NopCloser(&zlibReader{in: r}), nil
	case HadoopSnappy, HadoopLZ4:
		return io.NopCloser(&blockReader{in: r, compression: c, maxChunk: maxWindow}), nil
	case Zstd:
		window := zstd.WithDecoderMaxWindow(uint64(maxWindow))
		d, _ := zstdReaders.Get().(*zstd.Decoder)
		if d == nil {
			d, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), window) // which starts no goroutine
		} else {
			err = d.ResetWithOptions(r, window)
		}
		if err != nil {
			return nil, err
		}
		return &borrowed{d, func() {
			if d.Reset(nil) == nil {
				zstdReaders.Put(d)
			}
		}}, nil
	}
	return io.NopCloser(r), nil
}

// NewWriter compresses into w, which its Close leaves open. It starts no goroutine, so it may be abandoned.
func (c Compression) NewWriter(w io.Writer) (io.WriteCloser, error) {
	switch c {
	case Gzip:
		return gzip.NewWriter(w), nil
	case Zstd:
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWriteWindow),
			zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
	}
	return unclosed{w}, nil
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
