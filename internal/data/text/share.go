package text

import (
	"errors"
	"io"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	// aloneBytes is how much text a task parses by itself before it looks for idle slots, and between looks.
	aloneBytes = 4 * blockSize
	// maxBatches bounds the batches under way. One goroutine cannot decompress enough for more.
	maxBatches = 16
	// leastBatchText is worth a goroutine.
	leastBatchText = 4 << 10
	// sharingShare is the part of a task's free memory that its batches may take.
	sharingShare = 8
)

// sharing lends the cores of idle slots to a compressed file, which only one task can read.
//
// One goroutine decompresses, and cuts the text into blocks of whole rows. Each block is parsed into a batch by a
// goroutine of its own. The task's goroutine delivers the batches in order and hands them back, so their number
// bounds all that is under way.
//
// The cutter takes only what is easy. At a long row, at the end of the file, at an error, or once no slot is idle,
// it stops, and the task reads on alone from there. So limits and errors have one place.
type sharing struct {
	*reading
	// source is the cutter's copy of the lines, and read counts the bytes of the file that it has not passed on.
	source Lines
	read   int64
	// A batch has up to textBytes of text, and room for capacity rows.
	textBytes, capacity int

	free, cut chan *batch // each has room for all
	running   sync.WaitGroup
	stopped   atomic.Bool
	panicked  error // the cutter's
}

// batch is a block of text, and the rows that have been parsed from it.
type batch struct {
	lines   Lines
	read    int64 // bytes of the file
	parser  Parser
	records reflect.Value // a slice, with a place for each of rows
	rows    []Row
	// end is what ended the rows, or nil if the batch is full. panicked says that it was the user's code.
	end      error
	panicked bool
	parsed   chan struct{}
}

// share reads on with the help of idle slots, as far as that goes, which may be nowhere.
func (r *reading) share() error {
	t, lines := r.task, r.lines
	if lines.stream.unpacked == nil || lines.atEnd || r.records == 0 || lines.count < lines.reread || t.IdleSlots == nil {
		return nil
	}
	idle := t.IdleSlots()
	if idle == 0 {
		return nil
	}
	// Besides one for each core, one is being cut and one waits. Rows may be twice as many as so far, and a batch holds
	// on to its former text until it is parsed again.
	batches := int64(min(idle+3, maxBatches))
	lineBytes, rowBytes := max(lines.passed/lines.count, 1), int64(r.record.Size()+unsafe.Sizeof(Row{}))
	perByte := 2 + column.MostPerByte(r.record) + 2*rowBytes/lineBytes + 1
	textBytes := min(t.Memory.Available()/sharingShare/batches/perByte, 2*blockSize)
	if textBytes < leastBatchText {
		return nil
	}
	held := batches*textBytes*perByte + 2*blockSize
	t.Memory.Force(held)
	defer t.Memory.Free(held)

	s := &sharing{
		reading: r, source: *lines, textBytes: int(textBytes), capacity: int(2*textBytes/lineBytes + 1),
		free: make(chan *batch, batches), cut: make(chan *batch, batches),
	}
	for range batches {
		s.free <- &batch{parser: r.NewParser(), parsed: make(chan struct{}, 1)}
	}
	return s.run()
}

func (s *sharing) run() error {
	t, raw := s.task, &s.lines.stream.raw
	raw.counted = &s.read
	s.running.Go(func() {
		defer close(s.cut)
		s.panicked = graph.Catch(s.cutAll)
	})
	defer func() {
		s.stopped.Store(true)
		close(s.free)
		s.running.Wait()
		raw.counted = &t.Metrics.InputBytes
		t.Metrics.InputBytes += s.read
	}()
	for b := range s.cut { // a kill ends the cutter's read of a store too
		select {
		case <-b.parsed:
		case <-t.Ctx.Done():
			t.Check()
			return t.Ctx.Err()
		}
		if err := s.deliverAll(b); err != nil {
			return err
		}
		s.free <- b
	}
	t.Must(s.panicked)
	*s.lines = s.source
	return nil
}

func (s *sharing) cutAll() error {
	for b := range s.free {
		if s.stopped.Load() || s.task.IdleSlots() == 0 || !s.source.cutRows(&b.lines, s.textBytes, s.EndsInQuotes) {
			break
		}
		b.read, s.read = s.read, 0
		lines := int(s.source.count - b.lines.count)
		s.running.Go(func() {
			defer func() { b.parsed <- struct{}{} }()
			if need := min(lines+1, s.capacity); cap(b.rows) < need {
				need = min(need+need/4, s.capacity)
				b.records, b.rows = reflect.MakeSlice(reflect.SliceOf(s.record), need, need), make([]Row, 0, need)
			}
			s.fill(b)
		})
		s.cut <- b
	}
	return nil
}

var errParserExited = errors.New("a goroutine that parsed its rows exited: runtime.Goexit was called, perhaps by a test's Fatal or FailNow")

// fill parses as many of the batch's lines as it has room for.
func (s *sharing) fill(b *batch) {
	b.records.Slice(0, min(len(b.rows)+1, cap(b.rows))).Clear()
	b.rows, b.end, b.panicked = b.rows[:0], errParserExited, true
	defer func() {
		if value := recover(); value != nil {
			b.end = graph.Recovered(value)
		}
	}()
	var err error
	for first, size := b.records.UnsafePointer(), s.record.Size(); err == nil && len(b.rows) < cap(b.rows) && !s.stopped.Load(); {
		var row Row
		if row, err = b.parser(&b.lines, unsafe.Add(first, uintptr(len(b.rows))*size)); err == nil {
			b.rows = append(b.rows, row)
		}
	}
	b.end, b.panicked = err, false
}

// deliverAll also parses the rows for which the batch had no room.
func (s *sharing) deliverAll(b *batch) error {
	s.task.Metrics.InputBytes += b.read
	for first, size := b.records.UnsafePointer(), s.record.Size(); ; s.fill(b) {
		for i, row := range b.rows {
			if err := s.deliver(row, unsafe.Add(first, uintptr(i)*size)); err != nil {
				return err
			}
			if s.lines.atEnd { // they have been abandoned, since nothing else moves them now
				return io.EOF
			}
		}
		switch {
		case b.panicked:
			s.task.Fail(b.end)
		case b.end == io.EOF: //nolint:errorlint // a parser ends with io.EOF itself
			s.task.Check()
			return nil
		case b.end != nil:
			return b.end
		}
	}
}
