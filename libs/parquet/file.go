package parquet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/dustin/go-humanize"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/fileio"
	"github.com/wick/wick/internal/storage"
)

// A file is
//
//	"PAR1" row group ... row group footer length(4 bytes) "PAR1"
//
// A row group has a chunk for each column, and a chunk is a run of pages, each after its header.
const (
	magic          = "PAR1"
	encryptedMagic = "PARE"

	minReadBuffer = 4 << 10
	maxReadBuffer = 1 << 20
	// minPageAllowance is what the open pages of a task may take, however small its budget.
	minPageAllowance = 64 << 20
)

// file is a Parquet file that a task has open.
type file struct {
	fileio.File
	task   *engine.Task
	stored storage.File
	parsed *pq.File
	// buffer is the size of each column's read buffer.
	buffer int
	// err is a failure of the store. Unlike damage, a retry may mend it.
	err error
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.stored.ReadAt(p, offset)
	f.task.Metrics.InputBytes += int64(n)
	if err != nil && !errors.Is(err, io.EOF) && offset >= 0 {
		f.err = err
	}
	return n, err
}

// readBuffer shares an eighth of the budget among the columns. It is a power of two, since parquet-go keeps
// a pool for each size.
func (f *file) readBuffer(columns int) int {
	size := max(min(f.task.Memory.Limit()/8/int64(columns), f.Size, maxReadBuffer), minReadBuffer)
	return 1 << (bits.Len64(uint64(size)) - 1)
}

// openFooter reads nothing but the footer.
func openFooter(r io.ReaderAt, size int64, buffer int) (parsed *pq.File, err error) {
	err = guarded(func() (err error) {
		parsed, err = pq.OpenFile(r, size, pq.ReadBufferSize(buffer), pq.SkipMagicBytes(true), pq.SkipPageIndex(true), pq.SkipBloomFilters(true))
		return err
	})
	return parsed, err
}

func (f *file) readFooter() (err error) {
	if f.parsed, err = openFooter(f, f.Size, f.buffer); err == nil {
		return nil
	}
	head, tail := f.markAt(0), f.markAt(f.Size-int64(len(magic)))
	var fault string
	switch {
	case f.err != nil:
		return f.err
	case f.Size == 0:
		fault = "is empty, and a Parquet file never is; write it again, or remove it"
	case head == encryptedMagic:
		fault = "is encrypted, which Wick cannot read; write it again without encryption"
	case head != magic:
		fault = "is not a Parquet file: it does not start with " + magic + "; give a pattern that leaves it out, such as *.parquet"
	case tail != magic:
		fault = "is cut short: it has no Parquet footer; copy it again, or wait until it has been written"
	default:
		return f.damaged(err)
	}
	return engine.Final(errors.New(f.Path + " " + fault))
}

func (f *file) markAt(offset int64) string {
	mark := make([]byte, len(magic))
	n, _ := f.ReadAt(mark, max(offset, 0)) // a failure is in f.err
	return string(mark[:n])
}

func (f *file) damaged(cause error) error {
	if f.err != nil {
		return f.err
	}
	return engine.Final(fmt.Errorf("%s is damaged, or uses a part of Parquet that Wick lacks: %w; copy or write it again", f.Path, cause))
}

// guarded calls into parquet-go, which panics on some damaged files.
func guarded(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return call()
}

func chunkStart(chunk *format.ColumnMetaData) int64 {
	if chunk.DictionaryPageOffset != 0 {
		return chunk.DictionaryPageOffset
	}
	return chunk.DataPageOffset
}

// middle returns the byte by which a row group is given to a split. It is always inside the file, so
// exactly one split has it.
func (f *file) middle(group *format.RowGroup) int64 {
	var start, size int64
	for i := range group.Columns {
		chunk := &group.Columns[i].MetaData
		if i == 0 {
			start = chunkStart(chunk)
		}
		size += chunk.TotalCompressedSize
	}
	return min(max(start+size/2, 0), f.Size-1)
}

// checkGroup refuses a row group that cannot be read, or whose pages would get the container killed: a
// page is decompressed whole, and some writers make one of a whole chunk.
func (f *file) checkGroup(group *format.RowGroup, cursors []*cursor) error {
	var total int64
	for _, c := range cursors {
		chunk := &group.Columns[c.column.Index()].MetaData
		if chunk.Codec != c.column.Compression().CompressionCodec() { // parquet-go would use the first group's
			return f.damaged(fmt.Errorf("column %q changes its compression between row groups", c.name))
		}
		total += chunk.TotalUncompressedSize
	}
	allowance := max(2*f.task.Memory.Limit(), minPageAllowance)
	if total <= allowance {
		return nil
	}
	var needed, largest int64
	var culprit string
	for _, c := range cursors {
		size, err := f.pageMemory(&group.Columns[c.column.Index()].MetaData)
		if err != nil {
			return f.damaged(fmt.Errorf("column %q: %w", c.name, err))
		}
		if needed += size; size > largest {
			largest, culprit = size, c.name
		}
	}
	if needed <= allowance {
		return nil
	}
	return engine.Final(fmt.Errorf("%s has pages that take %s at once, %s of it in column %q, and a task may use %s for them; "+
		"raise --executor-memory, read fewer columns, or write the file with smaller row groups",
		f.Path, humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(largest)), culprit, humanize.IBytes(uint64(allowance))))
}

// pageMemory returns the size of a chunk's dictionary and its largest page.
func (f *file) pageMemory(chunk *format.ColumnMetaData) (int64, error) {
	var dictionary, largest int64
	section := io.NewSectionReader(f, chunkStart(chunk), chunk.TotalCompressedSize)
	in := bufio.NewReaderSize(section, minReadBuffer)
	for at := int64(0); at < section.Size(); {
		var header format.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(in)).Decode(&header); err != nil {
			return 0, err
		}
		if header.Type == format.DictionaryPage {
			dictionary = int64(header.UncompressedPageSize)
		} else {
			largest = max(largest, int64(header.UncompressedPageSize))
		}
		var err error
		if at, err = section.Seek(max(int64(header.CompressedPageSize), 0)-int64(in.Buffered()), io.SeekCurrent); err != nil {
			return 0, err
		}
		in.Reset(section)
	}
	return dictionary + largest, nil
}
