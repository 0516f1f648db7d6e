package text

import (
	"bytes"
	"io"
	"math"
	"reflect"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

const (
	// blockSize fits the processor's cache, and bounds what one kept string holds on to.
	blockSize = 128 << 10
	// probeSize is the first read in search of the end of a line.
	probeSize = 4 << 10
)

// Lines yields the lines of a split. They end at LF, CRLF or a lone CR, and are cut from blocks that are
// never written to again, so the caller may keep them.
type Lines struct {
	task   *graph.Task
	config Config
	limit  memory.RecordLimit
	file   fileio.File
	stream *Stream
	start  int64 // in the file
	before int64 // lines before start, or negative until they are counted

	block  string
	pos    int // of the next line in block
	ending int // of the last line's ending in block
	// lf and cr are where the next such byte is, or len(block). One that is below pos is out of date.
	lf, cr   int
	nextSize int
	passed   int64 // bytes of text before block
	count    int64
	atEnd    bool // block holds all that is left
	err      error

	holding  bool
	heldFrom int64 // in the text
	reread   int64 // the count of the last line that is read again
}

// Lines opens a split. Unless the split is aligned, it starts after the first line ending at or past
// Start, and ends in the same way; so each line is in one split however the file is cut.
func (c Config) Lines(t *graph.Task, s fileio.Split) (*Lines, error) {
	file, err := s.Open(t.Ctx)
	if err != nil {
		return nil, err
	}
	start, end, limit := s.Start, s.End, t.Memory.RecordLimit(c.MaxRecord)
	if s.Line == 0 {
		if start, end, err = edges(t, file, s, limit.Bytes); err != nil {
			file.Close()
			return nil, err
		}
	}
	stream, err := c.stream(t, s.File, file, start, end)
	if err != nil {
		return nil, err
	}
	l := &Lines{task: t, config: c, limit: limit, file: s.File, stream: stream, start: start, before: s.Line - 1}
	if start == 0 {
		l.before = 0
	}
	l.nextSize = int(min(end-start+1, blockSize))
	return l, nil
}

func edges(t *graph.Task, file io.ReaderAt, s fileio.Split, maxLine int) (start, end int64, err error) {
	if s.Start > 0 {
		// If no line ends in the split, none starts in it.
		var found bool
		if start, found, err = nextLine(t, file, s.File, s.Start, s.End); err != nil || !found {
			return s.End, s.End, err
		}
	}
	// If no ending is in reach, the split ends in a line that is refused for its length.
	end, _, err = nextLine(t, file, s.File, s.End, min(s.End+int64(maxLine)+longestMark+1, s.Size))
	return start, end, err
}

// nextLine returns the position after the first line ending that starts from from up to limit, or limit.
func nextLine(t *graph.Task, file io.ReaderAt, f fileio.File, from, limit int64) (next int64, found bool, err error) {
	for size := int64(probeSize); from < limit; size = min(2*size, 32*blockSize) {
		t.Check()
		size = min(size, limit-from)
		probe := make([]byte, min(size+1, f.Size-from)) // with a byte more, to tell CRLF from CR
		if n, err := file.ReadAt(probe, from); n < len(probe) {
			return 0, false, err
		}
		if i := bytes.IndexAny(probe[:size], "\r\n"); i >= 0 {
			if bytes.HasPrefix(probe[i:], []byte("\r\n")) {
				i++
			}
			return from + int64(i) + 1, true, nil
		}
		from += size
	}
	return limit, false, nil
}

// Next returns the next line without its ending. When there is none, see [Lines.Err].
func (l *Lines) Next() (line string, ok bool) {
	for {
		if l.lf < l.pos {
			l.lf = l.find('\n')
		}
		if l.cr < l.pos {
			l.cr = l.find('\r')
		}
		end := min(l.lf, l.cr)
		next := end + 1
		if end-l.pos > l.limit.Bytes {
			l.err = l.TooLong(l.count+1, "the line")
			return "", false
		}
		switch {
		case l.lf < l.cr:
		case next < len(l.block):
			if l.lf == next {
				next++
			}
		case !l.atEnd: // no ending yet, or a CR that an LF may follow
			if !l.fill() {
				return "", false
			}
			continue
		case l.pos == len(l.block):
			return "", false
		case end == len(l.block) && l.isHalfWritten():
			l.pos = end
			return "", false
		default:
			next = len(l.block)
		}
		line = l.block[l.pos:end]
		l.ending, l.pos = end, next
		l.count++
		return line, true
	}
}

func (l *Lines) find(c byte) int {
	if i := strings.IndexByte(l.block[l.pos:], c); i >= 0 {
		return l.pos + i
	}
	return len(l.block)
}

// fill starts a new block with what is left of the old one.
func (l *Lines) fill() bool {
	l.task.Check()
	return l.load()
}

// load is fill for any goroutine.
func (l *Lines) load() bool {
	if l.err != nil {
		return false
	}
	from := l.pos
	if l.holding {
		from = int(l.heldFrom - l.passed)
	}
	rest := l.block[from:]
	block := make([]byte, len(rest)+max(l.nextSize, min(len(rest), l.limit.Bytes+2-len(rest)), (l.pos-from)/8))
	l.nextSize = min(4*l.nextSize, blockSize)
	filled := copy(block, rest)
	for filled < len(block) && !l.atEnd {
		n, err := l.stream.Read(block[filled:])
		filled += n
		if l.atEnd = err == io.EOF; err != nil && !l.atEnd { //nolint:errorlint // a reader ends with io.EOF itself
			l.err = err
			return false
		}
	}
	l.passed += int64(from)
	l.block, l.pos, l.ending, l.lf, l.cr = unsafe.String(&block[0], filled), l.pos-from, max(l.ending-from, 0), -1, -1
	return true
}

// Peek returns up to size bytes of what is next, and whether that is all.
func (l *Lines) Peek(size int) (text string, all bool, err error) {
	for len(l.block)-l.pos <= size && !l.atEnd {
		if !l.fill() {
			return "", false, l.err
		}
	}
	rest := l.block[l.pos:]
	return rest[:min(size, len(rest))], len(rest) <= size, nil
}

// Skip passes over up to count lines.
func (l *Lines) Skip(count int64) {
	for ok := true; ok && count > 0; count-- {
		_, ok = l.Next()
	}
}

// offset returns the position of the next line in a file that is neither compressed nor decoded.
func (l *Lines) offset() int64 { return l.start + int64(l.stream.mark) + l.passed + int64(l.pos) }

// Ending returns the ending of the last line, which is empty at the end of a file that has none.
func (l *Lines) Ending() string { return l.block[l.ending:l.pos] }

// Count returns the number of lines that Next has returned.
func (l *Lines) Count() int64 { return l.count }

// Err returns what stopped Next, if it was not the end of the split.
func (l *Lines) Err() error { return l.err }

// Close closes the file.
func (l *Lines) Close() { l.stream.Close() }

// Number returns the line in the file that is the split's nth. In a split that is not aligned, the first
// call reads all that comes before.
func (l *Lines) Number(nth int64) (int64, error) {
	if l.before < 0 {
		earlier, err := l.config.Lines(l.task, fileio.Split{File: l.file, End: l.start, Line: 1})
		if err != nil {
			return 0, err
		}
		defer earlier.Close()
		earlier.Skip(math.MaxInt64)
		if earlier.err != nil {
			return 0, earlier.err
		}
		l.before = earlier.count
	}
	return l.before + nth, nil
}

// Reader reads each line as a record, as n's options say.
//
//go:noinline
func Reader(n *graph.Node) fileio.Reader {
	c := ConfigOf(n)
	allowed, _ := AllowDamageOption.Of(n)
	return c.Verified(n, fileio.Reader{Record: reflect.TypeFor[string](), CanCut: c.CanCut, Skims: true, Read: func(t *graph.Task, s fileio.Split, emit func(unsafe.Pointer)) error {
		lines, err := c.Lines(t, s)
		if err != nil {
			return err
		}
		defer lines.Close()
		if s.Start == 0 && !allowed {
			top, _, _ := lines.Peek(wideSignBytes) // a failure is left for Next
			if err := c.mustNotBeWide(lines.stream, top); err != nil {
				return err
			}
		}
		record := new(string)
		for line, ok := lines.Next(); ok; line, ok = lines.Next() {
			if err := lines.Undecoded(line); err != nil && !allowed {
				return lines.refuse(lines.count, "the line "+err.Error()+damageAdvice)
			}
			t.Check()
			t.Metrics.InputRecords++
			*record = line
			emit(unsafe.Pointer(record))
		}
		return lines.Err()
	}})
}
