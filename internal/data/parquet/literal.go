package parquet

import (
	"slices"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

// asStored returns the type's Literal if the column has that form, in which earlier releases wrote it, or else the type.
func asStored(t *schema.Type, c *pq.Column) *schema.Type {
	literal := t.Literal
	switch {
	case literal == nil:
		return t
	case literal.Form == schema.Leaf: // a time's wrapper with its own text
		if c.Leaf() && c.Type().Kind() == pq.ByteArray {
			return literal
		}
		return t
	case len(c.Columns()) != len(literal.Fields):
		return t
	}
	names := schema.IndexOf(childNames(c))
	if slices.ContainsFunc(literal.Fields, func(f schema.Field) bool { return len(names.Match(f.Name)) != 1 }) {
		return t
	}
	if t.Form == schema.Struct { // whose own fields may have those names
		value := c.Columns()[names.Match(literal.Fields[0].Name)[0]]
		if value.Leaf() || c.Optional() && len(t.Names().Match(literal.Fields[1].Name)) > 0 {
			return t
		}
	}
	return literal
}

// inFolder returns a field as the name of a folder has it. That is text, so a time's wrapper keeps its own, unless
// the tag chooses a column.
func inFolder(f schema.Field) schema.Field {
	if f.Literal != nil && f.Literal.OwnText && !f.Chosen {
		f.Type = f.Literal
	}
	return f
}
