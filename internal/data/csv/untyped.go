package csv

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
)

// shape is what a row is read into.
type shape uint8

const (
	asStruct shape = iota
	asMap          // a map[string]string
	asList         // a []string
)

func shapeOf(record reflect.Type) shape {
	switch {
	case record.AssignableTo(reflect.TypeFor[map[string]string]()):
		return asMap
	case record.AssignableTo(reflect.TypeFor[[]string]()):
		return asList
	}
	return asStruct
}

// untypedReader takes none of the options that say how values are spelled.
func untypedReader(n *graph.Node, record reflect.Type, shape shape) fileio.Reader {
	r := &reader{spec: layoutOf(n), shape: shape, config: text.ConfigOf(n)}
	if r.syntaxes = syntaxesOf(n, r.delimiter); r.noHeader && shape == asMap {
		n.Refuse(errors.New("a map takes its keys from the header, so it cannot have NoHeader; read the rows into a []string"))
	}
	return text.Rows{Record: record, Config: r.config, Quoting: r.quoting, Begin: r.begin}.Reader(n)
}

// untypedDialect lays out a file with no struct to go by.
func (r *reader) untypedDialect(path, head string) (*dialect, error) {
	var best table
	for _, s := range r.syntaxes {
		best = best.or(s.tableIn(head))
	}
	d := &dialect{syntax: best.syntax, onlyText: true}
	if r.noHeader {
		d.named, d.width, d.headed = 1, maxCells, maxCells
		_, d.ending, _, _ = d.cutRow(head)
		return d, nil
	}
	top, err := r.headerIn(best, head)
	if err == nil {
		d.takeHeader(path, header{syntax: d.syntax, line: top.line, cells: top.cells}, top.text)
		err = r.nameKeys(d, path, top)
	}
	if err != nil {
		return nil, graph.Final(fmt.Errorf("%s%w", path, err))
	}
	return d, nil
}

// headerIn returns the first row that is no title: it fills over half the table's width, and lacks one cell at most. Its
// error follows the file's path.
func (r *reader) headerIn(t table, head string) (topRow, error) {
	width := t.fullest()
	i := slices.IndexFunc(t.rows, func(row topRow) bool { return 2*filled(row.cells) > width && len(row.cells) >= width-1 })
	switch {
	case strings.Contains(head[:min(len(head), 4)], "\x00"):
		return topRow{}, errZeroBytes
	case i < 0 || t.rows[i].line > maxTitleLines+1:
		return topRow{}, fmt.Errorf(": no header is in its first %d lines and %d KiB; check its quotes, or give files.Delimiter", maxTitleLines+1, headSize>>10)
	case i == 0 || r.delimiter != 0 || t.delimiter == ',' && width > 2:
	case len(t.rows[i-1].cells) == 1 && t.rows[i-1].line+1 == t.rows[i].line && !strings.HasPrefix(t.rows[i-1].text, "sep="):
		return topRow{}, fmt.Errorf(", line %d: %.40q could be a title above columns with %q between them, or the header of cells that hold that character; "+
			"say which with files.Delimiter", t.rows[i-1].line, t.rows[i-1].cells[0].text, rune(t.delimiter))
	}
	return t.rows[i], nil
}

// nameKeys takes the names of the header, and those of the key=value folders that it lacks.
func (r *reader) nameKeys(d *dialect, path string, top topRow) error {
	if r.shape != asMap {
		return nil
	}
	taken := map[string]bool{}
	for _, c := range top.cells[:d.named] {
		key := strings.Clone(strings.TrimSpace(r.escaping.undo(c))) // so that no record keeps the top of the file
		switch {
		case !utf8.ValidString(key):
			return fmt.Errorf(", line %d: the header %w", top.line, r.config.NotUTF8())
		case key != "" && taken[key]:
			return fmt.Errorf(", line %d: the header names the column %q twice; rename one of them, or read the rows into a []string", top.line, key)
		}
		d.keys, taken[key] = append(d.keys, key), true
	}
	for _, folder := range fileio.FolderValues(path) {
		same := func(key string) bool { return schema.Fold(key) == schema.Fold(folder.Key) }
		if !slices.ContainsFunc(d.keys, same) && !slices.ContainsFunc(d.folders, func(f fileio.FolderValue) bool { return same(f.Key) }) {
			if folder.Null {
				folder.Value = ""
			}
			d.folders = append(d.folders, folder)
		}
	}
	return nil
}

const errNoKey column.Unfit = "is in a column that has no name; name it, or read the rows into a []string"

// fillUntyped is fill for a map or a list.
func (p *parser) fillUntyped(nth int64, record unsafe.Pointer) text.Row {
	count := min(p.cells.count(), p.headed)
	var list []string
	var byKey map[string]string
	if p.reader.shape == asList {
		list = unsafe.Slice((*string)(p.slabs[0].Take(reflect.TypeFor[string](), count)), count)
	} else {
		byKey = make(map[string]string, len(p.keys)+len(p.folders))
	}
	for i := range count {
		value, key := p.value(p.cells.raw(i)).text, ""
		if i < len(p.keys) {
			key = p.keys[i]
		}
		switch {
		case !utf8.ValidString(value):
			return p.badCell(nth, key, i, value, p.reader.config.NotUTF8())
		case list != nil:
			list[i] = value
		case key != "" || i == 0 && value != "": // pandas and R give their index no name
			byKey[key] = value
		case value != "":
			return p.badCell(nth, key, i, value, errNoKey)
		}
	}
	if list != nil {
		*(*[]string)(record) = list
		return text.Row{}
	}
	for _, f := range p.folders {
		byKey[f.Key] = f.Value
	}
	*(*map[string]string)(record) = byKey
	return text.Row{}
}

// badCell names a column that has no key by its place.
func (p *parser) badCell(nth int64, key string, cell int, value string, err error) text.Row {
	if key == "" {
		key = strconv.Itoa(cell + 1)
	}
	return text.Row{Bad: &text.BadRow{Nth: nth, Text: p.cells.row, Column: key, Value: value, Err: err}}
}
