package shuffle

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wick/wick/internal/engine/memory"
	"github.com/wick/wick/internal/node/blocks"
)

const (
	minBuffer = 256
	minChunk  = 4 << 10
	// maxBuffered is shared out among the reducers. More would only miss the processor's cache.
	maxBuffered = 16 << 20
)

// WriterConfig describes one map task's output.
type WriterConfig struct {
	Dir      string // the application's block folder
	Shuffle  int
	Task     int64 // unique to the attempt
	Reducers int
	Compress bool
	// Nearby says that every reader is on this machine, where only a large saving pays for compression.
	Nearby bool
	Memory *memory.Budget
}

// Written describes a committed output. Bytes are as stored, and a block with records never has 0.
type Written struct {
	ReducerBytes   []int64
	Bytes, Records int64
	Digest         uint64 // as in [Measured], or 0 if the writer did not measure
}

// Measured describes the records of an output.
type Measured struct {
	Blocks []Size // by reducer
	// Digest is the same for the same records in the same order.
	Digest uint64
}

// Size is an amount of records. Bytes are as they were written, before any compression.
type Size struct{ Records, Bytes int64 }

// Writer groups a map task's records by reducer.
//
// Each reducer has a buffer that grows to the size of a chunk and is then appended to the file
// whenever it fills. The index says where a block's pieces are, so nothing is sorted or merged, and
// a record is copied once before it reaches the kernel. When the budget refuses, every buffer is
// appended early and let go; that is all there is to a spill.
type Writer struct {
	cfg       WriterConfig
	buffers   []buffer
	chunkSize int
	held      int64 // the buffers' capacity, taken from the budget
	// floor is taken even when the budget refuses. An operator that is emptying its table into the
	// writer may hold all of it, and each record would then be a chunk.
	floor      int64
	records    int64
	sizes      []Size   // of each block, if it measures
	sums       []uint32 // likewise
	file       *blocks.Writer
	header     header
	compressor compressor
	err        error // the first failure, after which the output is incomplete
}

type buffer struct {
	data    []byte
	records int
}

// NewWriter returns a Writer, which must end in [Writer.Commit] or [Writer.Abort].
func NewWriter(cfg WriterConfig) *Writer {
	share := min(cfg.Memory.Limit()/4, maxBuffered) / int64(max(cfg.Reducers, 1))
	return &Writer{
		cfg:        cfg,
		compressor: compressor{nearby: cfg.Nearby},
		buffers:    make([]buffer, cfg.Reducers),
		chunkSize:  int(min(max(share, minChunk), maxChunk)),
		floor:      max(2*maxChunk, 2*minBuffer*int64(cfg.Reducers)),
	}
}

// Measure comes before the first record. It returns a function to call after the last.
func (w *Writer) Measure() func() (Measured, error) {
	w.sizes, w.sums = make([]Size, len(w.buffers)), make([]uint32, len(w.buffers))
	return func() (Measured, error) {
		err := w.fail(w.flushAll())
		return Measured{w.sizes, w.digest()}, err
	}
}

func (w *Writer) digest() (digest uint64) {
	for _, sum := range w.sums {
		digest = (digest + uint64(sum) + 1) * 0x9e3779b97f4a7c15
	}
	return digest
}

// Write copies a record, of at most 1 GiB, to the end of a reducer's block.
func (w *Writer) Write(reducer int, record []byte) error {
	b := &w.buffers[reducer]
	used := len(b.data)
	if len(record) > cap(b.data)-used {
		return w.fail(w.writeWithoutRoom(reducer, record))
	}
	b.records++
	b.data = b.data[:used+len(record)]
	copy(b.data[used:], record)
	return nil
}

// Room returns empty space at the end of a reducer's block, which may be none. A record that is made
// there, and given to [Writer.Took], is spared the copy of Write.
func (w *Writer) Room(reducer int) []byte {
	data := w.buffers[reducer].data
	return data[len(data):]
}

// Took adds the record of that size that was made in the reducer's Room.
func (w *Writer) Took(reducer, size int) {
	b := &w.buffers[reducer]
	b.records++
	b.data = b.data[:len(b.data)+size]
}

func (w *Writer) writeWithoutRoom(reducer int, record []byte) error {
	if len(record) > maxRecord {
		return fmt.Errorf("a record of %d bytes is over the limit of 1 GiB; split it into smaller ones", len(record))
	}
	b := &w.buffers[reducer]
	if len(b.data)+len(record) > w.chunkSize {
		if err := w.flush(reducer); err != nil {
			return err
		}
		if len(record) > w.chunkSize {
			return w.appendChunk(reducer, record, 1)
		}
	}
	if need := len(b.data) + len(record); need > cap(b.data) {
		size := min(max(4*cap(b.data), need, minBuffer), w.chunkSize)
		if !w.reserve(int64(size - cap(b.data))) {
			if err := w.spill(); err != nil {
				return err
			}
			return w.writeWithoutRoom(reducer, record) // fits now: the floor exceeds any one buffer
		}
		b.data = append(make([]byte, 0, size), b.data...)
	}
	b.data = append(b.data, record...)
	b.records++
	return nil
}

func (w *Writer) reserve(n int64) bool {
	if w.held+n <= w.floor {
		w.cfg.Memory.Force(n)
	} else if !w.cfg.Memory.Reserve(n) {
		return false
	}
	w.held += n
	return true
}

func (w *Writer) spill() error {
	for _, b := range w.buffers {
		w.cfg.Memory.Spilled += int64(len(b.data))
	}
	return w.flushAll()
}

func (w *Writer) flushAll() error {
	defer w.release()
	for reducer := range w.buffers {
		if err := w.flush(reducer); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) release() {
	clear(w.buffers)
	w.cfg.Memory.Free(w.held)
	w.held = 0
}

func (w *Writer) flush(reducer int) error {
	b := &w.buffers[reducer]
	if b.records == 0 { // not len(b.data): a record may have no bytes
		return nil
	}
	err := w.appendChunk(reducer, b.data, b.records)
	b.data, b.records = b.data[:0], 0
	return err
}

func (w *Writer) appendChunk(reducer int, data []byte, records int) error {
	if err := w.open(); err != nil {
		return err
	}
	stored := data
	if w.cfg.Compress {
		stored = w.compressor.shrink(data)
	}
	w.records += int64(records)
	if w.sizes != nil {
		w.sizes[reducer].Records += int64(records)
		w.sizes[reducer].Bytes += int64(len(data))
		w.sums[reducer] = crc32.Update(w.sums[reducer], castagnoli, data)
	}
	w.header.describe(checksumSeed(w.cfg.Task, reducer), stored, len(data), records)
	if err := w.file.Append(reducer, w.header[:]); err != nil {
		return err
	}
	return w.file.Append(reducer, stored)
}

func (w *Writer) open() (err error) {
	if w.file == nil {
		w.file, err = blocks.Create(filepath.Join(w.cfg.Dir, blocks.FileName(w.cfg.Shuffle, w.cfg.Task)), w.cfg.Reducers)
	}
	return err
}

// fail remembers the first error, so that Commit refuses even if the caller ignored it.
func (w *Writer) fail(err error) error {
	if w.err == nil && err != nil {
		w.err = fmt.Errorf("write the output of shuffle %d: %w", w.cfg.Shuffle, err)
	}
	return w.err
}

// Commit makes the whole output visible at once. If it fails, nothing is left on disk.
func (w *Writer) Commit() (Written, error) {
	var out Written
	if w.fail(w.flushAll()) == nil && w.fail(w.open()) == nil {
		var err error
		out.ReducerBytes, err = w.file.Commit()
		_ = w.fail(err)
	}
	if w.err != nil {
		w.Abort()
		return Written{}, w.err
	}
	w.file = nil
	out.Records, out.Digest = w.records, w.digest()
	for _, n := range out.ReducerBytes {
		out.Bytes += n
	}
	return out, nil
}

// Abort discards the output. It does nothing after Commit, so it can be deferred.
func (w *Writer) Abort() {
	w.release()
	if w.file != nil {
		w.file.Abort()
		w.file = nil
	}
}

// Remove deletes those tasks' outputs from dir. One that is not there is no error.
func Remove(dir string, shuffle int, tasks []int64) error {
	var errs []error
	for _, task := range tasks {
		if err := os.Remove(filepath.Join(dir, blocks.FileName(shuffle, task))); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
