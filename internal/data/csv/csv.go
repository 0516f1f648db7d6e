// Package csv reads CSV files as people save them, and writes them as programs expect them.
//
// All that varies between files (the delimiter, where the header is, which cell is which column) is
// settled from the top of the file, which every split reads for itself. So a row means the same wherever
// the file is cut.
package csv

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

// Tag is the struct tag that names columns.
const Tag = "csv"

// The options of CSV. libs/files makes them, under the same names.
const (
	DelimiterOption        graph.OptionKey[rune] = "Delimiter"
	NoHeaderOption         graph.OptionKey[bool] = "NoHeader"
	BackslashEscapesOption graph.OptionKey[bool] = "BackslashEscapes"
	EscapeFormulasOption   graph.OptionKey[bool] = "EscapeFormulas"
	RawFormulasOption      graph.OptionKey[bool] = "RawFormulas"
)

// usualDelimiters are tried in this order.
const usualDelimiters = ",;\t|"

// spec is what reading and writing both take from the record type and the options.
type spec struct {
	columns   []column.Column
	delimiter byte // 0 if it was not given
	noHeader  bool
	escaping  escaping
}

// layoutOf returns a spec that has no columns.
func layoutOf(n *graph.Node) spec {
	s := spec{escaping: escapingOf(n), delimiter: delimiterOf(n)}
	s.noHeader, _ = NoHeaderOption.Of(n)
	return s
}

func specOf(n *graph.Node, typ reflect.Type) spec {
	s := layoutOf(n)
	record, err := schema.Format{Tag: Tag}.Of(typ)
	if err == nil {
		s.columns, err = column.Of(record), record.Err
	}
	if err != nil {
		n.Refuse(err)
	}
	return s
}

// delimiterOf returns 0 if none was given.
func delimiterOf(n *graph.Node) byte {
	d, given := DelimiterOption.Of(n)
	if given && d != '\t' && d != 0x01 && d != 0x1f && !strings.ContainsRune(",;|:~^!#$%&*/=?@", d) {
		n.Refuse(fmt.Errorf("Delimiter(%q): give a tab, 0x01, 0x1f or one of ,;|:~^!#$%%&*/=?@", d))
	}
	return byte(d)
}
