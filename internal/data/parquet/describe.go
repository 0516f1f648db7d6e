package parquet

import (
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

// Description is what a file's footer says.
type Description struct {
	Rows      int64
	RowGroups int
	Codecs    []string
	Columns   []Described
}

// Described is a column of a file, in the form of the Go type that reads it.
type Described struct {
	Name   string
	Form   schema.Form
	Scalar schema.Scalar // of a leaf
	// Parts are a struct's fields, a list's element, or a map's key and value.
	Parts []Described
	// Optional says that the schema allows nulls, and NoNulls that the statistics show none.
	Optional, NoNulls bool
	// Bytes is what it takes in the file.
	Bytes int64
}

// Describe reads nothing but the footer.
func Describe(t *graph.Task, listed fileio.File) (Description, error) {
	var f file
	defer f.close()
	if err := f.open(t, listed, listed.Size); err != nil {
		return Description{}, err
	}
	d := Description{RowGroups: len(f.footer.groups)}
	for _, group := range f.footer.groups {
		d.Rows += group.rows
		for _, chunk := range group.chunks {
			if codec := chunk.codec.String(); !slices.Contains(d.Codecs, codec) {
				d.Codecs = append(d.Codecs, codec)
			}
		}
	}
	file := describer{f.footer.groups, f.footer.readMeanings()}
	for _, c := range f.footer.root.Columns() {
		d.Columns = append(d.Columns, file.column(c))
	}
	return d, nil
}

// describer sees columns as the reader binds them.
type describer struct {
	groups   []rowGroup
	meanings meanings
}

func (file describer) column(c *pq.Column) Described {
	d := file.content(c)
	if c.Repeated() { // a list without the usual groups round it
		d = holding(schema.List, d)
	}
	d.Name, d.Optional = c.Name(), c.Optional()
	return d
}

func (file describer) content(c *pq.Column) Described {
	if c.Leaf() {
		return file.leaf(c)
	}
	repeated := repeatedChild(c)
	if repeated == nil || !isCollection(c) {
		return file.group(schema.Struct, c)
	}
	if _, isMap := c.Type().LogicalType().Value.(*format.MapType); isMap && len(repeated.Columns()) == 2 && repeated.Columns()[0].Leaf() {
		return file.group(schema.Map, repeated)
	}
	if element := elementOf(c, repeated); element != repeated {
		return holding(schema.List, file.column(element))
	}
	return holding(schema.List, file.content(repeated))
}

func (file describer) group(form schema.Form, c *pq.Column) Described {
	var parts []Described
	for _, child := range c.Columns() {
		parts = append(parts, file.column(child))
	}
	return holding(form, parts...)
}

// holding makes a group. Its nulls would count in every column beneath it.
func holding(form schema.Form, parts ...Described) Described {
	d := Described{Form: form, Parts: parts}
	for _, part := range parts {
		d.Bytes += part.Bytes
		d.NoNulls = d.NoNulls || part.NoNulls
	}
	return d
}

func (file describer) leaf(c *pq.Column) Described {
	d := Described{Scalar: file.meanings.scalarOf(c), NoNulls: true}
	for _, group := range file.groups {
		if i := c.Index(); i >= 0 && i < len(group.chunks) {
			facts, err := group.chunks[i].described()
			// A count that is absent parses as 0 too, so it is believed only beside a bound.
			stats := &facts.MetaData.Statistics
			d.NoNulls = d.NoNulls && err == nil && (stats.MaxValue != nil || stats.Max != nil) && stats.NullCount == 0
			d.Bytes += group.chunks[i].size
		}
	}
	return d
}
