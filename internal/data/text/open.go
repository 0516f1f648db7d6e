package text

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
)

// The options of text formats. libs/files makes them, under the same names.
const (
	EncodingOption      graph.OptionKey[string] = "Encoding"
	MaxRecordSizeOption graph.OptionKey[int64]  = "MaxRecordSize"
)

const largestMaxRecord = 1 << 30

// Config is how files are turned into text.
type Config struct {
	// Encoding is that of files with no byte order mark. Nil means that none was named; then, as for
	// UTF-8, bytes pass unchanged.
	Encoding encoding.Encoding
	// MaxRecord is what the program asked for, or 0. The limit follows from it and from the task's memory.
	MaxRecord int
}

// ConfigOf reads the options Encoding and MaxRecordSize.
func ConfigOf(n *graph.Node) Config {
	c := Config{MaxRecord: MaxRecordOf(n)}
	if name, given := EncodingOption.Of(n); given {
		var err error
		if c.Encoding, err = htmlindex.Get(name); err != nil || c.Encoding == encoding.Replacement {
			n.Refuse(fmt.Errorf(`Encoding(%q): no such encoding; give a name such as "utf-8", "windows-1252", "utf-16le" or "shift_jis"`, name))
		}
	}
	return c
}

// MaxRecordOf reads the option MaxRecordSize, and returns 0 without it.
func MaxRecordOf(n *graph.Node) int {
	size := fileio.Size(n, MaxRecordSizeOption)
	if size > largestMaxRecord {
		n.Refuse(fmt.Errorf("MaxRecordSize(%d): a record can be 1 GiB at most", size))
	}
	return int(size)
}

// marks are the byte order marks, with the longer of two that start alike first.
var marks = []struct {
	bytes    string
	encoding encoding.Encoding
}{
	{"\xef\xbb\xbf", unicode.UTF8},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

const longestMark = 4

// ErrParquet is in the error for a Parquet file.
var ErrParquet = errors.New("read it with parquet.Read")

// encodingOf returns the encoding of a file that starts with head, and the length of its mark.
func (c Config) encodingOf(head []byte) (encoding.Encoding, int) {
	for _, mark := range marks {
		if strings.HasPrefix(string(head), mark.bytes) {
			return mark.encoding, len(mark.bytes)
		}
	}
	return c.Encoding, 0
}

// CanCut reports whether the lines of a file can be found from the middle of it: it is not compressed,
// and each byte below 128 is that ASCII character.
func (c Config) CanCut(ctx context.Context, f fileio.File) (bool, error) {
	if fileio.CompressionOf(f.Path) != fileio.Uncompressed {
		return false, nil
	}
	file, err := f.Open(ctx)
	if err != nil {
		return false, err
	}
	defer file.Close()
	head := make([]byte, fileio.SniffBytes)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if head = head[:n]; f.Sniff(head) != fileio.Uncompressed || fileio.PackingOf(f.Path, head) != "" {
		return false, nil
	}
	enc, mark := c.encodingOf(head)
	if _, oneByte := c.Encoding.(*charmap.Charmap); oneByte {
		return mark == 0, nil // later splits would not see the mark that overrules the option
	}
	return isUTF8(enc) && isUTF8(c.Encoding), nil
}

func isUTF8(enc encoding.Encoding) bool { return enc == nil || enc == unicode.UTF8 }

// Stream is a run of a file's bytes as UTF-8 text.
type Stream struct {
	text     io.Reader
	raw      section
	unpacked io.ReadCloser   // nil unless the file is compressed
	peekers  []*bufio.Reader // on the top of the file, and on that of its text if it is compressed
	mark     int             // the length of the byte order mark that was dropped
	encoding encoding.Encoding
	decoded  bool // from an encoding other than UTF-8
	isLast   bool // it runs to the size at which the file was listed
}

// peekers read a small file in one call. Larger reads pass their buffers by.
var peekers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 32<<10) }}

// Open opens a whole file.
func (c Config) Open(t *graph.Task, f fileio.File) (*Stream, error) {
	file, err := f.Open(t.Ctx)
	if err != nil {
		return nil, err
	}
	return c.stream(t, f, file, 0, f.Size)
}

// stream takes over file, and closes it if it fails.
func (c Config) stream(t *graph.Task, f fileio.File, file *fileio.OpenFile, start, end int64) (*Stream, error) {
	s := &Stream{raw: section{task: t, counted: &t.Metrics.InputBytes, path: f.Path, file: file, left: end - start}, isLast: end == f.Size}
	if err := s.open(c, f, start); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stream) open(c Config, f fileio.File, start int64) error {
	s.text = &s.raw
	if s.raw.left == 0 {
		return nil
	}
	if _, err := s.raw.file.Seek(start, io.SeekStart); err != nil {
		return err
	}
	enc := c.Encoding
	if start == 0 {
		head, err := s.unpack(f)
		if err != nil {
			return err
		}
		enc, s.mark = c.encodingOf(head)
		if _, err := s.peekers[len(s.peekers)-1].Discard(s.mark); err != nil {
			return err
		}
	}
	if !isUTF8(enc) {
		s.text, s.encoding, s.decoded = enc.NewDecoder().Reader(s.text), enc, true
	}
	return nil
}

// unpack starts at the top of a file, and returns that of its text.
func (s *Stream) unpack(f fileio.File) (head []byte, err error) {
	if head, err = s.peek(); err != nil {
		return nil, err
	}
	if compression := f.Sniff(head); compression != fileio.Uncompressed {
		unpacked, err := compression.NewReader(bufio.NewReaderSize(s.text, int(min(f.Size, blockSize))), zstdWindow(s.raw.task))
		if err != nil {
			return nil, s.explain(err)
		}
		s.text, s.unpacked = unpacked, unpacked
		if head, err = s.peek(); err != nil {
			return nil, err
		} else if fileio.CompressionIn(head) != fileio.Uncompressed {
			return nil, graph.Final(fmt.Errorf("%s holds compressed data inside compressed data, not text; unpack it once first", f.Path))
		}
	}
	switch packing := fileio.PackingOf(f.Path, head); packing {
	case "":
		return head, nil
	case fileio.ParquetName:
		return nil, graph.Final(fmt.Errorf("%s is %s, not text; %w", f.Path, packing, ErrParquet))
	default:
		return nil, graph.Final(fmt.Errorf("%s is %s, not text; unpack or export it first", f.Path, packing))
	}
}

func (s *Stream) peek() ([]byte, error) {
	peeker := peekers.Get().(*bufio.Reader)
	peeker.Reset(s.text)
	s.text, s.peekers = peeker, append(s.peekers, peeker)
	head, err := peeker.Peek(fileio.SniffBytes)
	if err != nil && (err != io.EOF || s.raw.err != nil) {
		return nil, s.explain(err)
	}
	return head, nil
}

func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.text.Read(p)
	if err != nil && (err != io.EOF || s.raw.err != nil) { //nolint:errorlint // a reader ends with io.EOF itself
		err = s.explain(err)
	}
	return n, err
}

// explain tells a failure of the store, which a retry may mend, from damage to the file.
func (s *Stream) explain(err error) error {
	if s.raw.err != nil {
		return s.raw.err
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return errZstdWindow(s.raw.task, s.raw.path)
	}
	return fileio.Damaged(fmt.Errorf("%s cannot be decompressed: %w; it is cut short, damaged or wrongly named", s.raw.path, err))
}

// Close closes the file.
func (s *Stream) Close() {
	if s.unpacked != nil {
		s.unpacked.Close()
	}
	for _, peeker := range s.peekers {
		peeker.Reset(nil)
		peekers.Put(peeker)
	}
	s.peekers = nil
	s.raw.file.Close()
}

// section reads a given number of bytes from a file, and counts them as the task's input.
type section struct {
	task    *graph.Task
	counted *int64 // the task's metric, unless another goroutine reads
	path    string
	file    *fileio.OpenFile
	left    int64
	err     error
	// watch, if set, sees the bytes too.
	watch func([]byte)
}

func (s *section) Read(p []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.file.Read(p[:min(int64(len(p)), s.left)])
	s.left -= int64(n)
	*s.counted += int64(n)
	if s.watch != nil {
		s.watch(p[:n])
	}
	if err != nil {
		s.err = err
	}
	return n, err
}
