package text

import (
	"io"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
)

// Parsing is how the rows of one split are read.
type Parsing struct {
	// NewParser is nil if the split has no rows. The first parser that it makes starts at the top of the split,
	// and reads alone at least until the first record. Later ones run at the same time as one another, on
	// the lines of one block after another.
	NewParser func() Parser
	// EndsInQuotes is as in [Quoting]. Any goroutine may call it.
	EndsInQuotes func(line string, startsInQuotes bool) bool
}

// Parser reads the next row of lines into record, which is zero. When there is none, it returns [Lines.End].
// It may run on another goroutine than the task's.
type Parser func(lines *Lines, record unsafe.Pointer) (Row, error)

// Row says what came of a row. The zero value is a record.
type Row struct {
	Bad *BadRow
	// Null says that the row is good, and has a null in a field by which the reader filters.
	Null bool
	// Holding says that the parser keeps text or state from which the next row comes, so no other can take over.
	Holding bool
}

// End returns [Lines.Err], or else [io.EOF].
func (l *Lines) End() error {
	if l.err != nil {
		return l.err
	}
	return io.EOF
}

// reading is the parsing of one split.
type reading struct {
	Parsing
	task    *graph.Task
	lines   *Lines
	record  reflect.Type
	emit    func(unsafe.Pointer)
	bad     func(BadRow) error
	records int64
}

// parse emits the records of a split, whose lines it is given, and nil for each that is [Row.Null]. It passes
// each bad row to bad, and stops if that returns an error.
func (rows Rows) parse(t *graph.Task, s fileio.Split, lines *Lines, emit func(unsafe.Pointer), bad func(BadRow) error) error {
	parsing, err := rows.Begin(t, s, lines)
	if err != nil || parsing.NewParser == nil {
		return err
	}
	r := reading{Parsing: parsing, task: t, lines: lines, record: rows.Record, emit: emit, bad: bad}
	parser, record := r.NewParser(), reflect.New(rows.Record).Elem()
	at := record.Addr().UnsafePointer()
	for alone := int64(aloneBytes); err == nil; {
		var row Row
		if row, err = parser(lines, at); err == nil {
			err = r.deliver(row, at)
		}
		if record.SetZero(); lines.passed >= alone && err == nil && !row.Holding {
			err = r.share()
			alone = lines.passed + aloneBytes
		}
	}
	if err == io.EOF { //nolint:errorlint // a parser ends with io.EOF itself
		return nil
	}
	return err
}

func (r *reading) deliver(row Row, record unsafe.Pointer) error {
	if row.Bad != nil {
		r.task.Check()
		return r.bad(*row.Bad)
	}
	if r.records++; row.Null {
		record = nil
	}
	r.emit(record)
	return nil
}
