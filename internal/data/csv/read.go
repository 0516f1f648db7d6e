package csv

import (
	"reflect"
	"sync/atomic"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
)

// reader is the part of reading that does not depend on the record type.
type reader struct {
	spec
	shape       shape
	record      schema.Type // for its Witness
	syntaxes    []syntax
	config      text.Config
	style       column.Style
	named       map[string]bool // the columns
	gauges      gauges
	hasPointers bool
	// last is the header of the last file, which the next is likely to have too.
	last atomic.Pointer[knownHeader]
}

// Reader reads rows into the fields of a struct, or into a map[string]string or a []string, as n's options say.
func Reader(n *graph.Node, typ reflect.Type) fileio.Reader {
	if shape := shapeOf(typ); shape != asStruct {
		return untypedReader(n, typ, shape)
	}
	r := &reader{spec: specOf(n, typ), config: text.ConfigOf(n), style: column.CellStyle(n), named: map[string]bool{}}
	r.syntaxes, r.gauges = syntaxesOf(n, r.delimiter), gaugesOf(typ, r.columns)
	for _, c := range r.columns {
		r.named[c.Name] = true
		r.hasPointers = r.hasPointers || c.Pointer
	}
	reader := text.Rows{Record: typ, Config: r.config, Quoting: r.quoting, Begin: r.begin, Roll: r.roll(), Tag: Tag}.Reader(n)
	reader.Filters = column.Filters(n, r.columns, r.origin)
	return reader
}

func (r *reader) peekDialect(path string, top *text.Lines) (*dialect, error) {
	head, all, err := top.Peek(headSize)
	if err != nil {
		return nil, err
	}
	return r.dialectOf(path, head, all)
}

// readDialect opens the file anew, for a split that lacks the top of it.
func (r *reader) readDialect(t *graph.Task, f fileio.File) (*dialect, error) {
	defer func(counted int64) { t.Metrics.InputBytes = counted }(t.Metrics.InputBytes)
	top, err := r.config.Lines(t, fileio.Split{File: f, End: f.Size})
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return r.peekDialect(f.Path, top)
}

// begin passes over the header, if the split has it.
func (r *reader) begin(t *graph.Task, s fileio.Split, lines *text.Lines) (_ text.Parsing, err error) {
	var d *dialect
	if s.IsWhole() {
		d, err = r.peekDialect(s.Path, lines)
	} else {
		d, err = r.readDialect(t, s.File)
	}
	if d == nil {
		return text.Parsing{}, err
	}
	if r.noteColumns(d); s.Start == 0 {
		lines.Skip(d.headerLines)
	}
	return text.Parsing{NewParser: func() text.Parser { return r.newParser(d).next }, EndsInQuotes: d.endsInQuotes}, nil
}
