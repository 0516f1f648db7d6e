package parquet

import (
	"fmt"
	"reflect"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/filter"
	"github.com/wick/wick/internal/data/rejects"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// A batch is small enough to stay in the processor's cache while each of its columns is stored.
const (
	maxBatchRows  = 1024
	maxBatchBytes = 256 << 10
)

// scanner reads splits into records of one type, a batch of rows at a time and column by column:
//
//	page --pageValues--> raw --converter--> vector --placer--> slots
//
// A dictionary is converted once, and its pages give only indexes into that vector. The fillers, which turn levels
// into slots, are bound once for a schema. They and all the buffers serve the next file too, if that has the same.
type scanner struct {
	record *schema.Type
	tests  filter.Set
	file   file
	ahead  fetcher

	// root and meanings are the schema for which the fields are bound, and folders are those of the last file.
	root         *pq.Column
	meanings     meanings
	fields       []boundField
	cursors      []*cursor
	sieves       []*sieve
	folders      []fileio.FolderValue
	foldersBound bool

	group *rowGroup
	// claimed is what the open pages take, and rowBytes is what the lists and maps of a large row do.
	claimed, rowBytes int64
	// room is about the most that the strings and lists of one column take in a batch.
	room int64

	batch reflect.Value // a slice of records
	// sifts says that it leaves out the rows that fail the tests. kept has the batch's other rows, in order.
	sifts                       bool
	kept, keptRows, keptIndexes []int32
	// faults is empty, or has a place for each row of the batch.
	faults []fault
	// setAside takes the rows that have one, and is nil if they fail the job.
	setAside func(rejects.Row) error
	// err is the first failure. Fillers go on to the end of the batch, which is then dropped.
	err error

	// These hold a step of values, of whichever cursor read last.
	raw       raw
	small     []int32
	converted vector
}

// fault is the first value of a row that does not fit its field. value is empty for a null.
type fault struct {
	column, value string
	cause         error
}

func newScanner(record *schema.Type, tests filter.Set) *scanner {
	rows := min(max(maxBatchBytes/bytesOf(record), 1), maxBatchRows)
	return &scanner{
		record: record, tests: tests, batch: reflect.MakeSlice(reflect.SliceOf(record.Go), rows, rows),
		keptRows: make([]int32, rows), keptIndexes: make([]int32, rows),
		raw: raw{words: make([]int64, stepValues), spans: make([]span, stepValues)}, small: make([]int32, stepValues),
	}
}

// readSplit emits the rows that belong to the split.
func (s *scanner) readSplit(t *graph.Task, split fileio.Split, emit func(unsafe.Pointer)) error {
	f := &s.file
	s.sifts = split.Sift
	batchBytes := int64(s.batch.Len() * bytesOf(s.record))
	t.Memory.Force(batchBytes)
	defer func() {
		s.ahead.stop()
		f.close()
		t.Memory.Free(batchBytes)
		for _, c := range s.cursors {
			t.Memory.Free(c.reserved)
			c.reserved, c.blocks = 0, nil
		}
	}()
	expected := split.Size
	if len(s.tests) > 0 { // what all its splits read for the footer might otherwise be most of what they read
		expected = (split.End - split.Start) / 2
	}
	if err := f.open(t, split.File, expected); err != nil {
		return err
	}
	if err := s.bindRecord(); graph.IsFinal(err) {
		return err
	} else if err != nil {
		return graph.Final(fmt.Errorf("%s: %w", f.Path, err))
	}
	s.err, s.room = nil, min(max(t.Memory.Limit()/16/int64(max(len(s.cursors), 1)), minColumnRoom), maxColumnRoom)
	portions, err := f.portions(split, s.cursors, s.sieves)
	if err != nil {
		return err
	}
	if !storage.IsLocal(f.Path) && f.tail.start > 0 {
		s.ahead.plan(f, portions, s.cursors)
	}
	for i := range portions {
		if err := s.readPortion(&portions[i], emit); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) bindRecord() (err error) {
	if root, meanings := s.file.footer.root, s.file.footer.readMeanings(); root != s.root || !meanings.equal(s.meanings) {
		s.root, s.meanings, s.cursors, s.foldersBound = nil, meanings, nil, false
		if s.fields, err = s.bindFields(s.record, root, "", levels{}); err != nil {
			return err
		}
		s.root = root
		s.bindSieves()
	}
	s.judgeBounds()
	return s.bindFolders()
}

func (s *scanner) readPortion(p *portion, emit func(unsafe.Pointer)) error {
	s.group, s.claimed = p.group, 0
	for i, c := range s.cursors {
		var blocks []*block
		if p.blocks != nil {
			blocks = p.blocks[i]
		}
		if err := c.open(&p.group.chunks[c.leaf], blocks); err != nil {
			return s.damaged(c, err)
		}
	}
	var row int64
	for _, wanted := range p.ranges {
		for row = wanted.start; row < wanted.end; {
			rows, err := s.decode(row, int(min(wanted.end-row, int64(s.batch.Len()))))
			if err == nil {
				err = s.emit(p.group.first+row, rows, emit)
			}
			if err != nil {
				return err
			}
			row += int64(rows)
		}
	}
	for _, c := range s.cursors {
		if s.rowBytes = 0; row == p.group.rows {
			if more, err := c.ready(row, 1); err != nil {
				return s.damaged(c, err)
			} else if more > 0 {
				return s.damaged(c, errOutOfStep)
			}
		}
		for _, b := range c.blocks {
			s.ahead.release(b)
		}
	}
	return nil
}

// decode fills the batch with as many rows as all columns can give at once, up to most, from the given one on.
func (s *scanner) decode(row int64, most int) (rows int, err error) {
	rows, s.rowBytes, s.faults = most, 0, s.faults[:0]
	for _, c := range s.cursors {
		if rows, err = c.ready(row, rows); err != nil {
			return 0, s.damaged(c, err)
		} else if rows == 0 {
			return 0, s.damaged(c, errOutOfStep)
		}
	}
	for _, c := range s.cursors {
		if err := c.take(rows); err != nil {
			return 0, s.damaged(c, err)
		}
	}
	s.fillBatch(rows)
	return rows, s.err
}

// emit passes on the rows of the batch, before which the file has so many. The metrics are right after each record,
// since the task may unwind there.
func (s *scanner) emit(before int64, rows int, emit func(unsafe.Pointer)) error {
	t, base, stride := s.file.task, s.batch.UnsafePointer(), s.record.Go.Size()
	unsifted, next := s.unsifted(), int32(0)
	plain := len(unsifted) == 0 && len(s.faults) == 0
	dropUpTo := func(row int32) {
		t.Check()
		t.Metrics.InputRecords += int64(row - next)
		t.Metrics.FilteredRecords += int64(row - next)
	}
	for _, row := range s.kept {
		dropUpTo(row)
		next = row + 1
		record := unsafe.Add(base, uintptr(row)*stride)
		switch {
		case plain:
		case len(s.faults) > 0 && s.faults[row].cause != nil:
			if err := s.reject(before+int64(row)+1, s.faults[row]); err != nil {
				return err
			}
			continue
		case s.passes(unsifted, row, record):
		case s.sifts:
			next = row
			continue
		default:
			record = nil // which no filter accepts
		}
		t.Metrics.InputRecords++
		emit(record)
	}
	dropUpTo(int32(rows))
	return nil
}

// reject takes a row that has a value which does not fit. The batch goes on unless it returns an error.
func (s *scanner) reject(row int64, f fault) error {
	err := f.cause
	if s.setAside != nil {
		err = s.setAside(rejects.Row{Nth: row, Column: f.column, Value: f.value, Err: f.cause, Whole: true})
	}
	if err != nil {
		return s.rowError(row, f.column, err)
	}
	return nil
}

// rowError takes a row of the file, counted from 1.
func (s *scanner) rowError(row int64, column string, cause error) error {
	return graph.Final(fmt.Errorf("%s, row %d, column %q: %w", s.file.Path, row, column, cause))
}

// refuse marks a row of the batch as bad.
func (s *scanner) refuse(row int, f fault) {
	if len(s.faults) == 0 {
		s.faults = sized(s.faults, s.batch.Len())
		clear(s.faults)
	}
	if s.faults[row].cause == nil {
		s.faults[row] = f
	}
}

func (s *scanner) fail(c *cursor, cause error) {
	if s.err == nil {
		s.err = s.damaged(c, cause)
	}
}

// damaged words a failure to read a column, unless that is final already.
func (s *scanner) damaged(c *cursor, cause error) error {
	if graph.IsFinal(cause) {
		return cause
	}
	return s.file.damaged(fmt.Errorf("column %q: %w", c.name, cause))
}
