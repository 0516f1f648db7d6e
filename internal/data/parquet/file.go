package parquet

import (
	"context"
	endian "encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// A file is
//
//	"PAR1" row group ... row group footer length(4 bytes) "PAR1"
//
// A row group has a chunk for each column, and a chunk is a run of pages, each after its header.
const (
	magic          = "PAR1"
	encryptedMagic = "PARE"

	// The first read is of a whole small file, or else of a part of its end that is likely to hold the footer.
	smallFile        = 64 << 10
	tailShare        = 256
	minTail, maxTail = 4 << 10, 256 << 10
)

// file is a Parquet file that a task has open. Once closed, it can open another with the same buffers.
type file struct {
	fileio.File
	task   *graph.Task
	stored storage.File
	cancel context.CancelFunc
	footer footer
	// tail has the footer, and held is the last run that was asked to be kept.
	tail, held excerpt
	// err is a failure of the store. Unlike damage, a retry may mend it.
	err error
}

// excerpt is a copy of a run of a file's bytes.
type excerpt struct {
	start int64
	data  []byte
}

// from returns the bytes from offset on, if it has any.
func (e *excerpt) from(offset int64) []byte {
	if offset < e.start || offset-e.start >= int64(len(e.data)) {
		return nil
	}
	return e.data[offset-e.start:]
}

// open reads the footer, for a reader that expects to read so many of the file's bytes. Close the file even if it fails.
func (f *file) open(t *graph.Task, listed fileio.File, expected int64) error {
	ctx, cancel := context.WithCancel(t.Ctx)
	f.File, f.task, f.cancel, f.err = listed, t, cancel, nil
	f.tail.data, f.held.data = f.tail.data[:0], f.held.data[:0]
	stored, err := listed.Open(ctx)
	if err != nil {
		return err
	}
	f.stored = stored
	return f.readFooter(expected)
}

func (f *file) close() {
	if f.cancel(); f.stored != nil {
		f.stored.Close()
	}
	f.task, f.stored = nil, nil
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	for _, kept := range [][]byte{f.tail.from(offset), f.held.from(offset)} {
		if len(kept) >= len(p) {
			return copy(p, kept), nil
		}
	}
	n, err := f.stored.ReadAt(p, offset)
	f.task.Metrics.InputBytes += int64(n)
	if err != nil && !errors.Is(err, io.EOF) && offset >= 0 {
		f.err = err
	}
	return n, err
}

// hold fetches a run of bytes in one request, for small reads that follow.
func (f *file) hold(start, end int64) error {
	if int64(len(f.tail.from(start))) >= end-start || int64(len(f.held.from(start))) >= end-start {
		return nil
	}
	return f.copyTo(&f.held, start, end)
}

func (f *file) copyTo(e *excerpt, start, end int64) error {
	e.data = e.data[:0]
	data := sized(e.data, int(end-start))
	_, err := f.ReadAt(data, start)
	if err == nil {
		e.start, e.data = start, data
	}
	return err
}

// sized returns a slice of n elements that hold anything, in the place of s if they fit.
func sized[E any](s []E, n int) []E {
	if n > cap(s) {
		return make([]E, n, n+min(n, cap(s))/8) // the next may well be a little larger again
	}
	return s[:n]
}

func (f *file) parseFooter(expected int64) error {
	size, maxParsed := f.Size, f.task.Memory.ParsedLimit()
	if size < trailerSize {
		return io.ErrUnexpectedEOF
	} else if size > smallFile {
		size = min(max(expected/tailShare, minTail), maxTail)
	}
	if err := f.copyTo(&f.tail, f.Size-size, f.Size); err != nil {
		return err
	}
	end := f.Size - trailerSize
	trailer := f.tail.from(end)
	length := int64(endian.LittleEndian.Uint32(trailer))
	switch {
	case string(trailer[4:]) != magic:
		return fmt.Errorf("it ends with %q", trailer[4:])
	case length > maxFooterBytes:
		return fmt.Errorf("its footer has %d MiB, and the limit is %d", length>>20, maxFooterBytes>>20)
	case length > end:
		return fmt.Errorf("its footer of %d bytes does not fit in its %d", length, f.Size)
	case footerCopies*length > maxParsed:
		return footerTooLarge{footerCopies * length, maxParsed}
	case end-length < f.tail.start:
		if err := f.copyTo(&f.tail, end-length, f.Size); err != nil {
			return err
		}
	}
	if err := f.footer.parse(f.tail.from(end - length)[:length], maxParsed); err != nil {
		return err
	}
	f.footer.mendSizes(end - length)
	return nil
}

func (f *file) readFooter(expected int64) error {
	err := f.parseFooter(expected)
	if err == nil {
		return nil
	}
	head, tail := f.markAt(0), f.markAt(f.Size-int64(len(magic)))
	var fault string
	var tooLarge footerTooLarge
	switch {
	case f.err != nil:
		return f.err
	case f.Size == 0:
		fault = "is empty, and a Parquet file never is; write it again, or remove it"
	case head == encryptedMagic:
		return graph.Final(errors.New(f.Path + " is encrypted, which Wick cannot read; write it again without encryption"))
	case head != magic:
		fault = "is not a Parquet file: it does not start with " + magic + "; give a pattern that leaves it out, such as *.parquet"
	case tail != magic:
		fault = "is cut short: it has no Parquet footer; copy it again, or wait until it has been written"
	case errors.As(err, &tooLarge):
		return graph.Final(errors.New(f.Path + " " + tooLarge.Error()))
	default:
		return f.damaged(err)
	}
	return fileio.Damaged(errors.New(f.Path + " " + fault))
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
	return fileio.Damaged(fmt.Errorf("%s is damaged, or uses a part of Parquet that Wick lacks: %w; copy or write it again", f.Path, cause))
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
