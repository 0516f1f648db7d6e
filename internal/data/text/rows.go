package text

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/rejects"
	"github.com/wick/wick/internal/engine/graph"
)

// Rows is a format whose rows can be bad.
type Rows struct {
	Record reflect.Type
	Config Config
	// Begin reads what comes before the rows of a split, whose lines it is given.
	Begin func(t *graph.Task, s fileio.Split, lines *Lines) (Parsing, error)
	// Quoting is nil if each line is a row.
	Quoting func(*graph.Task, fileio.File) (Quoting, error)
	// Verify is nil if [Config.Verify] finds all the damage that the format can show.
	Verify func(*graph.Task, fileio.Split) error
	// Roll and Tag are as in [rejects.Format].
	Roll *rejects.Roll
	Tag  string
}

// BadRow is a row that makes no record.
type BadRow = rejects.Row

// NotUTF8 is the Err of a row that is not UTF-8. Unless the encoding was named, the file may well be in
// another, so the row is not simply bad.
func (c Config) NotUTF8() error {
	if c.Encoding != nil {
		return errors.New("is not UTF-8")
	}
	return column.Ambiguous(`is not UTF-8; name the file's encoding, as in files.Encoding("windows-1252"), ` +
		`or give files.Encoding("utf-8") if the row is damaged`)
}

// Reader makes the format's reader for n, and reads the option Rejects and those that go with it.
func (rows Rows) Reader(n *graph.Node) fileio.Reader {
	reader, cutter := fileio.Reader{Record: rows.Record, CanCut: rows.Config.CanCut}, newCutter(n, rows.Config, rows.Quoting)
	if _, numbered := rejects.Option.Of(n); numbered || rows.Quoting != nil {
		reader.Align = cutter.aligner(n)
	}
	if rows.Verify == nil {
		rows.Verify = rows.Config.Verify
	}
	return rejects.Format{Unit: "line", Verify: rows.Verify, Roll: rows.Roll, Tag: rows.Tag, Read: func(t *graph.Task, s fileio.Split, emit func(unsafe.Pointer), bad func(BadRow) error) (int64, error) {
		s, lines, err := cutter.open(t, rows.Config, s)
		if lines == nil {
			return 0, err
		}
		defer lines.Close()
		err = rows.read(t, s, lines, emit, bad)
		return lines.Count(), err
	}}.Reader(n, reader)
}

// read fails on a bad row if setAside is nil.
func (rows Rows) read(t *graph.Task, s fileio.Split, lines *Lines, emit func(unsafe.Pointer), setAside func(BadRow) error) error {
	var records int64
	var failed *inquest
	err := rows.parse(t, s, lines, func(v unsafe.Pointer) {
		if t.Check(); failed != nil {
			failed.see(false)
			return
		}
		records++
		t.Metrics.InputRecords++
		emit(v)
	}, func(row BadRow) error {
		switch {
		case failed != nil:
		case errors.As(row.Err, new(column.Ambiguous)):
			return lines.failure(row, "")
		case setAside != nil:
			if err := setAside(row); err != nil {
				return lines.refuse(row.Nth, err.Error())
			}
			return nil
		default:
			failed = &inquest{row: row, lines: lines, before: records}
		}
		failed.see(row.Column == failed.row.Column)
		return nil
	})
	if failed != nil {
		return failed.verdict(s.IsWhole())
	}
	return err
}
