package csv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	// headSize is how much of a file's text its dialect is taken from.
	headSize = 256 << 10
	// maxTitleLines bounds the lines above the header.
	maxTitleLines = 100
)

// dialect is how one file is laid out.
type dialect struct {
	syntax
	header      string // empty if there is none
	headerLines int64
	// ending is that of the header. Inside a cell it stands for LF, since it is how the file was saved.
	ending string
	// A row has from named to width cells: a header may end in cells with no name.
	named, width int
	// headed is the number of the header's cells. Any more come of a delimiter that ends a row, and are blank.
	headed int
	// padded is set where a space follows each delimiter, and so is no part of the cells.
	padded      bool
	bound       []binding
	fromFolders []column.FromFolder
	// filtered has those of bound by which the reader filters, and that can hold a null.
	filtered []binding
	// lacksFiltered says that a column by which the reader filters is null in every row.
	lacksFiltered bool
	style         column.Style
	// names is nil if a row may spell them. onlyText says that no field would refuse its column's name.
	names    *names
	onlyText bool
	// keys and folders are for a map.
	keys    []string
	folders []fileio.FolderValue
}

// binding says which cell holds a column.
type binding struct {
	column *column.Column
	cell   int
}

// header is a row that may be the header.
type header struct {
	syntax
	line    int64
	cells   []cell
	bound   []binding
	missing []string
	twice   string // a column that two cells name
}

// dialectOf takes the top of a file. It returns nil if the file is all blank.
func (r *reader) dialectOf(path, head string, all bool) (*dialect, error) {
	if !all {
		head = head[:strings.LastIndexAny(head, "\r\n")+1]
	} else if !r.noHeader && strings.Trim(head, usualDelimiters+" \r\n") == "" {
		return nil, nil
	}
	if r.shape != asStruct {
		return r.untypedDialect(path, head)
	}
	d := &dialect{style: r.style, fromFolders: column.FromFolders(r.columns, path)}
	rows := head
	if r.noHeader {
		r.bindInOrder(d, head)
	} else {
		h, rest, err := r.headerOf(head, d.fromFolders)
		if err != nil {
			return nil, graph.Final(fmt.Errorf("%s%w", path, err))
		}
		rows = d.takeHeader(path, h, rest)
		d.fromFolders = slices.DeleteFunc(d.fromFolders, func(f column.FromFolder) bool {
			return slices.ContainsFunc(d.bound, func(b binding) bool { return b.column == f.Column })
		})
		d.onlyText = !slices.ContainsFunc(d.bound, func(b binding) bool { return b.column.Kind != column.Text })
	}
	for i := range r.columns {
		if c := &r.columns[i]; c.Filtered && !slices.ContainsFunc(d.bound, func(b binding) bool { return b.column == c }) {
			d.lacksFiltered = d.lacksFiltered || !slices.ContainsFunc(d.fromFolders, func(f column.FromFolder) bool { return f.Column == c && !f.IsNull() })
		}
	}
	for _, b := range d.bound {
		if c := b.column; c.Filtered && (c.Optional || c.Nullable || c.Kind == column.Text) {
			d.filtered = append(d.filtered, b)
		}
	}
	d.style.DoubtsPoint = sync.OnceValue(func() bool { return d.doubtsPoint(rows) })
	d.style.NotationShown = sync.OnceValue(func() column.Notation { return d.notation(rows) })
	return d, nil
}

// takeHeader is given the text from the header on, and returns what follows it.
func (d *dialect) takeHeader(path string, h header, text string) (rows string) {
	var lines int64
	d.header, d.ending, rows, lines = h.cutRow(text)
	d.syntax, d.bound, d.headerLines, d.named, d.width, d.headed = h.syntax, h.bound, h.line-1+lines, filled(h.cells), len(h.cells), len(h.cells)
	d.noteFirstRow(d.header, rows)
	if !commit.IsPart(path) { // Wick's own parts have one header, and any record
		d.names = namesOf(h.cells[:d.named])
	}
	return rows
}

// syntaxesOf returns those that a file may have, in the order in which they are tried.
func syntaxesOf(n *graph.Node, delimiter byte) []syntax {
	backslash, _ := BackslashEscapesOption.Of(n)
	if delimiter != 0 {
		return []syntax{{delimiter, backslash}}
	}
	var all []syntax
	for _, d := range []byte(usualDelimiters) {
		all = append(all, syntax{d, backslash})
	}
	return all
}

// knownHeader is a header that was the first line of a file.
type knownHeader struct {
	header
	text        string
	fromFolders []column.FromFolder
}

// headerOf is findHeader, but for a file that starts as the last one did it has the answer already. Matching the
// names takes longer than reading a small file.
func (r *reader) headerOf(head string, fromFolders []column.FromFolder) (header, string, error) {
	first, _, _ := cutLine(head)
	sameColumn := func(a, b column.FromFolder) bool { return a.Column == b.Column }
	if last := r.last.Load(); last != nil && first == last.text && slices.EqualFunc(fromFolders, last.fromFolders, sameColumn) {
		return last.header, head, nil
	}
	h, rest, err := r.findHeader(head, fromFolders)
	if err == nil && h.line == 1 && !slices.ContainsFunc(r.syntaxes, func(s syntax) bool { return s.endsInQuotes(first, false) }) {
		known := knownHeader{h, strings.Clone(first), slices.Clone(fromFolders)}
		known.cells, _ = h.split(nil, known.text) // so as not to keep the file's text
		r.last.Store(&known)
	}
	return h, rest, err
}

// findHeader returns the first row that names every column, and the text from that row on. Its error
// follows the file's path.
func (r *reader) findHeader(head string, fromFolders []column.FromFolder) (header, string, error) {
	var closest header
	widths := map[byte]int{} // of the fullest row so far, for each delimiter
	for line, rest := int64(1), head; line <= maxTitleLines+1 && rest != ""; line++ {
		var best header
		for _, s := range r.syntaxes {
			row, _, _, _ := s.cutRow(rest)
			cells, err := s.split(nil, row)
			if err != nil || filled(cells) == 0 {
				continue
			}
			h := r.bindByName(header{syntax: s, line: line, cells: cells}, fromFolders)
			// Where every column may be missing, one name below a row as full is likelier a value under another header.
			isValue := len(h.bound) == 1 && h.bound[0].column.MissingOK && len(h.missing) == 0 && widths[s.delimiter] >= max(filled(cells), 2)
			if widths[s.delimiter] = max(widths[s.delimiter], filled(cells)); isValue {
				h.bound = nil
			}
			if len(h.bound) > len(best.bound) || len(h.bound) == len(best.bound) && len(h.cells) > len(best.cells) {
				best = h
			}
		}
		if len(best.missing) == 0 && (len(best.bound) > 0 || best.cells != nil && len(fromFolders) == len(r.columns)) {
			if best.twice != "" {
				return best, "", fmt.Errorf(", line %d: the header names the column %q twice; rename one of them", line, best.twice)
			}
			return best, rest, nil
		}
		if closest.cells == nil || len(best.bound) > len(closest.bound) {
			closest = best
		}
		_, _, rest = cutLine(rest)
	}
	return header{}, "", r.explain(closest, head)
}

var errZeroBytes = errors.New(` has zero bytes, so it is not UTF-8 text; if it is UTF-16 with no byte order mark, give files.Encoding("utf-16le") or "utf-16be"`)

func (r *reader) explain(closest header, head string) error {
	if strings.Contains(head, "\x00") {
		return errZeroBytes
	}
	var names []string
	for _, c := range closest.cells {
		if !utf8.ValidString(c.text) {
			return fmt.Errorf(", line %d: the header %w", closest.line, r.config.NotUTF8())
		}
		names = append(names, c.text)
	}
	names = names[:min(len(names), 30)]
	if len(closest.bound) == 0 {
		return fmt.Errorf(": it shares no name with the struct: no header with any of the columns %q is in its first %d lines and %d KiB, which start with %.40q; "+
			"check the csv tags, or give files.Delimiter or files.NoHeader()", column.Names(r.columns), maxTitleLines+1, headSize>>10, names)
	}
	return fmt.Errorf(", line %d: the header has no column %q, only %.40q; correct the field's csv tag, or tag it `wick:\"missingok\"`",
		closest.line, closest.missing[0], names)
}

// bindByName gives each column the cell with its very name, or else one that differs only in spelling
// and is no other column's.
func (r *reader) bindByName(h header, fromFolders []column.FromFolder) header {
	names := make([]string, len(h.cells))
	for i, c := range h.cells {
		names[i] = strings.TrimSpace(r.escaping.undo(c))
	}
	index := schema.IndexOf(names)
	for i := range r.columns {
		c := &r.columns[i]
		cells := slices.DeleteFunc(index.Match(c.Name), func(i int) bool { return names[i] != c.Name && r.named[names[i]] })
		if len(cells) > 1 {
			h.twice = c.Name
		}
		if len(cells) > 0 {
			h.bound = append(h.bound, binding{c, cells[0]})
		} else if !c.MissingOK && !column.InFolders(fromFolders, c) {
			h.missing = append(h.missing, c.Name)
		}
	}
	return h
}

// bindInOrder lays out a file that has no header. Its delimiter is the first that gives its first row a
// cell for each column.
func (r *reader) bindInOrder(d *dialect, head string) {
	for i := range r.columns {
		if c := &r.columns[i]; !column.InFolders(d.fromFolders, c) {
			d.bound = append(d.bound, binding{c, len(d.bound)})
		}
	}
	d.named, d.width, d.headed = len(d.bound), len(d.bound), len(d.bound)
	for _, s := range slices.Backward(r.syntaxes) {
		row, ending, _, _ := s.cutRow(strings.TrimLeft(head, "\r\n"))
		if cells, _ := s.split(nil, row); len(cells) == d.width {
			d.syntax, d.ending = s, ending
		}
	}
	if d.delimiter == 0 {
		d.syntax = r.syntaxes[0]
	}
}
