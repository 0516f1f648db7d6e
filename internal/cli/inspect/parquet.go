package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/internal/data/parquet"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

// readFooters finds the type that reads the columns of all the sampled files.
func (r *Report) readFooters() error {
	var roots []parquet.Described
	var codecs []string
	var groups int
	for _, f := range r.sampled {
		err := r.run(func(t *graph.Task) error {
			d, err := parquet.Describe(t, f.File)
			if len(d.Columns) > maxColumns {
				return errTooWide(f.Path)
			}
			roots, codecs = append(roots, parquet.Described{Form: schema.Struct, Parts: d.Columns}), append(codecs, d.Codecs...)
			r.rows, groups = r.rows+d.Rows, groups+d.RowGroups
			return err
		})
		if err != nil {
			return err
		}
	}
	slices.Sort(codecs)
	for _, codec := range slices.Compact(codecs) {
		r.details = append(r.details, strings.ToLower(codec))
	}
	r.details = append(r.details, counted(groups, "row group"))
	r.record, _ = r.ofColumns(roots, "")
	return nil
}

// ofColumns takes a column as each file has it. Its error says why no type reads them all.
func (r *Report) ofColumns(all []parquet.Described, path string) (s *shape, err error) {
	s = new(shape)
	for _, c := range all {
		// The statistics of some files say nothing of the others.
		s.null = s.null || c.Optional && (r.partial || !c.NoNulls)
	}
	columns := slices.DeleteFunc(slices.Clone(all), func(c parquet.Described) bool { return c.Scalar.Class == schema.OnlyNulls })
	if len(columns) == 0 {
		return &shape{leaf: stringLeaf, null: true, note: "it holds only nulls"}, nil
	}
	part := func(i int) (parts []parquet.Described) {
		for _, c := range columns {
			parts = append(parts, c.Parts[i])
		}
		return parts
	}
	switch s.form = columns[0].Form; {
	case slices.ContainsFunc(columns, func(c parquet.Described) bool { return c.Form != s.form }):
		err = errors.New("the files nest it in different ways, so read them apart")
	case s.form == schema.Leaf:
		err = s.ofScalars(columns)
	case s.form == schema.List:
		s.elem, err = r.ofColumns(part(0), path)
	case s.form == schema.Map:
		if s.key, err = r.ofColumns(part(0), path); err != nil {
			return nil, err
		}
		// A key has no tag of its own, and cannot be a slice.
		if s.key.null = false; s.key.stored.Class == schema.Decimal || s.key.leaf == bytesLeaf {
			s.key.leaf = stringLeaf
		}
		s.key.stored = schema.Scalar{}
		s.elem, err = r.ofColumns(part(1), path)
	default:
		s.fields = r.fieldsOf(columns, path)
	}
	return s, err
}

func (r *Report) fieldsOf(groups []parquet.Described, path string) (fields []*field) {
	var columns gathered[parquet.Described]
	met := map[string]string{}
	for _, group := range groups {
		var names []string
		for _, c := range group.Parts {
			names = append(names, c.Name)
		}
		for i, name := range sameColumns(names, met) {
			columns.add(name, group.Parts[i])
		}
	}
	for _, name := range columns.names {
		found := columns.values[name]
		s, err := r.ofColumns(found, path+name+".")
		if len(found) > len(groups) {
			err = errTwice
		}
		if err != nil {
			r.leaveOut(path+name, err.Error())
			continue
		}
		f := &field{shape: s, column: name, missingOK: len(found) < len(groups)}
		f.null = f.null || f.missingOK
		for _, c := range found {
			f.bytes += c.Bytes
		}
		fields = append(fields, f)
	}
	return fields
}

var sized = map[string]leaf{
	"int8": leafOf[int8]("int8"), "int16": leafOf[int16]("int16"), "int32": leafOf[int32]("int32"), "int64": intLeaf,
	"uint8": leafOf[uint8]("uint8"), "uint16": leafOf[uint16]("uint16"), "uint32": leafOf[uint32]("uint32"), "uint64": uintLeaf,
	"float32": leafOf[float32]("float32"), "float64": floatLeaf,
}

var byClass = map[schema.Class]leaf{
	schema.Bool: boolLeaf, schema.Text: stringLeaf, schema.UUID: stringLeaf, schema.Decimal: stringLeaf, schema.Binary: bytesLeaf,
	schema.Date: timeLeaf, schema.Timestamp: timeLeaf, schema.TimeOfDay: durationLeaf, schema.Duration: durationLeaf,
}

// ofScalars makes s the widest of the columns' types, with a tag if they agree on one.
func (s *shape) ofScalars(columns []parquet.Described) error {
	widest, alike := columns[0].Scalar, true
	for _, c := range columns {
		if c.Scalar.Class != widest.Class && (byClass[c.Scalar.Class] != byClass[widest.Class] || byClass[widest.Class] == leaf{}) {
			return fmt.Errorf("it is %v in one file and %v in another, so read them apart", widest, c.Scalar)
		}
		alike, widest.Bits = alike && c.Scalar.String() == widest.String(), max(widest.Bits, c.Scalar.Bits)
	}
	if s.leaf = cmp.Or(byClass[widest.Class], sized[widest.String()]); s.leaf.typ == nil {
		return fmt.Errorf("no Go type is an %v, so write the file again", widest)
	}
	isSmallDecimal := widest.Class == schema.Decimal && 0 <= widest.Scale && max(widest.Scale, 1) <= widest.Precision && widest.Precision <= schema.MaxInt64Precision
	switch {
	case alike && isSmallDecimal:
		s.leaf, s.stored = intLeaf, widest
		if widest.Scale > 0 {
			s.note = "it counts the last place, so 1 is 0." + strings.Repeat("0", widest.Scale-1) + "1"
		}
	case alike && widest.Class == schema.Date:
		s.stored = widest
	case widest.Class == schema.Decimal || widest.Class == schema.UUID:
		s.note = fmt.Sprintf("it is stored as a %v", widest)
	}
	return nil
}
