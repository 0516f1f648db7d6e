// Package jsonl reads and writes a JSON value on each line, by the rules of encoding/json. It reads files of arrays
// and of indented values too.
package jsonl

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
)

// Tag is the struct tag that names columns.
const Tag = "json"

// columnsOf returns nothing for a type that is no struct, or is in charge of its own JSON. It refuses a
// type of which encoding/json would lose a field, or see nothing.
func columnsOf(n *graph.Node, typ reflect.Type, fields *fieldCheck) []column.Column {
	if err := fields.ofType(typ); err != nil {
		n.Refuse(err)
	}
	_, reads := reflect.New(typ).Interface().(json.Unmarshaler)
	_, writes := reflect.New(typ).Interface().(json.Marshaler)
	if _, isFlagged := flaggedOf(typ); reads || writes || typ.Kind() != reflect.Struct || isFlagged || schema.WrapsTime(typ) {
		return nil
	}
	record, err := schema.Format{Tag: Tag}.Of(typ)
	if err != nil {
		n.Refuse(err)
		return nil
	}
	return unshadowed(column.Of(record), func(c column.Column) (string, []int) { return c.Name, c.Index })
}

type reader struct {
	layout
	style   column.Style
	columns []column.Column
	gauge   *column.Gauge
	plan    *plan
	// idle has decoders that know the keys already, which counts where files are small.
	idle sync.Pool
}

// Reader reads each line that is not blank, or each value or item of a [document], into a record, as n's options say.
func Reader(n *graph.Node, typ reflect.Type) fileio.Reader {
	r := &reader{style: column.ReadingStyle(n), columns: columnsOf(n, typ, checkForReading()), gauge: column.JSONGauge(typ), plan: compile(typ)}
	r.layout = layoutOf(n, r.plan.root)
	r.idle.New = func() any { return r.plan.newDecoder(&r.style) }
	reader := text.Rows{Record: typ, Config: r.config, Begin: r.begin, Verify: r.verify, Roll: r.plan.roll, Tag: Tag}.Reader(n)
	reader.CanCut, reader.Filters = r.canCut, column.Filters(n, r.columns, r.origin)
	return reader
}

// parser reads the records of one split.
type parser struct {
	*reader
	cursor
	decoder     *decoder // nil once the lines have ended
	fromFolders []column.FromFolder
	given       []*field // the fields of those
	// filtered are the fields by which the reader filters, unless a folder gives them a value.
	filtered []*field
}

func (r *reader) begin(t *graph.Task, s fileio.Split, lines *text.Lines) (_ text.Parsing, err error) {
	next := parser{reader: r, fromFolders: column.FromFolders(r.columns, s.Path)}
	for _, folder := range next.fromFolders {
		if f := r.plan.fieldAt(folder.Column.Index); f != nil {
			next.given = append(next.given, f)
			f.entry.Filled()
		}
	}
	for i := range r.columns {
		c := &r.columns[i]
		gives := func(f column.FromFolder) bool { return f.Column == c && !f.IsNull() }
		if c.Filtered && !slices.ContainsFunc(next.fromFolders, gives) {
			next.filtered = append(next.filtered, r.plan.fieldAt(c.Index))
		}
	}
	if next.cursor, err = r.open(s, lines); err == nil && s.Start == 0 && len(next.given) < len(r.plan.root.content().fields) {
		err = r.checkNames(t, s.File, lines)
	}
	return text.Parsing{NewParser: func() text.Parser {
		p := next
		return p.parse
	}}, err
}

func (p *parser) parse(lines *text.Lines, record unsafe.Pointer) (text.Row, error) {
	if p.decoder == nil {
		p.decoder = p.idle.Get().(*decoder)
		p.decoder.given = p.given
	}
	value, err := p.next(lines)
	if err != nil {
		p.idle.Put(p.decoder)
		p.decoder = nil
		return text.Row{}, err
	}
	if size := p.gauge.Measure(value, lines.MaxParsed()); size > lines.MaxParsed() {
		return text.Row{}, lines.TooLargeToParse(p.nth(lines), size)
	}
	for _, f := range p.fromFolders {
		if err := f.Set(record); err != nil {
			return text.Row{}, err
		}
	}
	row := text.Row{Bad: p.decode(lines, value, record), Holding: p.document != nil || p.rest != ""}
	switch {
	case row.Bad == nil:
		for _, f := range p.filtered {
			row.Null = row.Null || f == nil || !p.decoder.filled(f)
		}
	case p.takeApart(value):
		p.plan.root.at(record).SetZero()
		return p.parse(lines, record)
	default:
		row.Bad.Nth, row.Bad.Text = p.nth(lines), p.whole
		if !isWhole(value) {
			row.Bad.Swallowed = int64(strings.Count(value, `}{"`))
		}
	}
	return row, nil
}

// decode returns nil if the value makes a record.
func (p *parser) decode(lines *text.Lines, value string, record unsafe.Pointer) *text.BadRow {
	switch err := lines.Undecoded(value); {
	case err != nil:
		return &text.BadRow{Err: err}
	case !utf8.ValidString(value):
		return &text.BadRow{Err: p.config.NotUTF8()}
	case p.columns != nil && value == "null":
		return &text.BadRow{Err: errors.New("is not a JSON object")}
	case !p.decoder.decode(value, record):
		return new(p.decoder.explain(value, p.columns != nil))
	}
	return nil
}
