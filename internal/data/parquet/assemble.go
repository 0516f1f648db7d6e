package parquet

import (
	"fmt"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/filter"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/memory"
)

// maxScale is far beyond any writer's. Each place of a decimal takes a byte when it is spelt.
const maxScale = 1000

// levels are those of an entry for which a group is present. See [cursor].
type levels struct{ definition, repetition int }

func (l levels) inRepeated() levels { return levels{l.definition + 1, l.repetition + 1} }

// starts reports whether an entry is the first of such a group.
func (l levels) starts(repetition, definition int32) bool {
	return int(repetition) <= l.repetition && int(definition) >= l.definition
}

// boundField is a field of a struct, and its column.
type boundField struct {
	schema.Field
	// cursor is the first beneath it. That and fill are nil if the file has no such column.
	cursor *cursor
	fill   filler
	// flat says that it is flat in each batch that has no null for it. tests are its filters.
	flat  bool
	tests filter.Set
}

// bind returns the filler of a field from a column. name is the column's path as a user knows it, and at has the levels
// of the group that holds it.
func (s *scanner) bind(t *schema.Type, c *pq.Column, name string, at levels) (fill filler, err error) {
	first, inner := len(s.cursors), at
	if c.Optional() {
		inner.definition++
	}
	if c.Repeated() { // a list without the usual groups round it
		fill, err = s.bindList(t, c, c, name, inner)
	} else {
		t = asStored(t, c)
		fill, err = s.bindContent(t, c, name, inner)
	}
	if err != nil {
		return nil, err
	}
	if fill = markingPresent(t, fill); c.Optional() {
		fill = s.unlessNull(t, name, s.cursors[first], at, fill)
	}
	return fill, nil
}

// bindContent is bind for values that are known to be there.
func (s *scanner) bindContent(t *schema.Type, c *pq.Column, name string, at levels) (filler, error) {
	repeated := repeatedChild(c)
	switch {
	case c.Leaf():
		return s.bindLeaf(t, c, name, at)
	case t.Form == schema.Struct && !isCollection(c):
		fields, err := s.bindFields(t, c, name+".", at)
		if fields = slices.DeleteFunc(fields, func(f boundField) bool { return f.cursor == nil }); err == nil && len(fields) == 0 {
			err = fmt.Errorf("column %q has none of the fields of %s; give that one of %s", name, t.Where, strings.Join(childNames(c), ", "))
		}
		return s.structFiller(fields, at), err
	case t.Form == schema.Map && repeated != nil && len(repeated.Columns()) == 2:
		return s.bindMap(t, repeated, name, at)
	case repeated != nil:
		return s.bindList(t, repeated, elementOf(c, repeated), name, at)
	}
	return nil, fmt.Errorf("column %q is a group of %s, and field %s is a %v; make that a struct",
		name, strings.Join(childNames(c), ", "), t.Where, t.Go)
}

func isCollection(c *pq.Column) bool {
	if annotation := c.Type().LogicalType(); annotation != nil {
		switch annotation.Value.(type) {
		case *format.ListType, *format.MapType:
			return true
		}
	}
	return false
}

func repeatedChild(c *pq.Column) *pq.Column {
	if children := c.Columns(); len(children) == 1 && children[0].Repeated() {
		return children[0]
	}
	return nil
}

// elementOf allows for old writers, whose repeated group is the element itself.
func elementOf(list, repeated *pq.Column) *pq.Column {
	children := repeated.Columns()
	if len(children) != 1 || children[0].Repeated() || repeated.Name() == "array" || repeated.Name() == list.Name()+"_tuple" {
		return repeated
	}
	return children[0]
}

func childNames(c *pq.Column) []string {
	names := make([]string, len(c.Columns()))
	for i, child := range c.Columns() {
		names[i] = child.Name()
	}
	return names
}

func (s *scanner) bindLeaf(t *schema.Type, column *pq.Column, name string, at levels) (filler, error) {
	c := &cursor{scanner: s, name: name, leaf: column.Index(), top: at}
	c.stage = stage{elementLevels: make([]int32, at.repetition+1), entryBytes: stagedEntryBytes}
	err := guarded(func() error {
		if c.from = typeOfColumn(column.Type()); c.from.physical == pq.FixedLenByteArray && c.from.Length <= 0 || max(c.from.Scale, -c.from.Scale) > maxScale {
			return fmt.Errorf("it has a length of %d and a scale of %d", c.from.Length, c.from.Scale)
		}
		return nil
	})
	if err != nil {
		return nil, s.damaged(c, err)
	}
	switch err = s.meanings.interpret(&c.from, column, t); {
	case err != nil:
	case t.Holds == schema.Timestamp && c.from.isInteger() && !c.from.countsUnits():
		err = s.file.footer.lacksEpoch(c, t)
	default:
		c.converter, err = newConverter(&c.from, t)
	}
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", name, err)
	}
	s.cursors = append(s.cursors, c)
	return s.leafFiller(c), nil
}

// bindFields takes an empty prefix for the record itself, whose fields may come from folders too.
func (s *scanner) bindFields(t *schema.Type, c *pq.Column, prefix string, at levels) ([]boundField, error) {
	names := childNames(c)
	for _, name := range names {
		t.Note(name)
	}
	index := schema.IndexOf(names)
	fields := make([]boundField, len(t.Fields))
	for n, f := range t.Fields {
		fields[n] = boundField{Field: f}
		i, err := index.Find(f.Name)
		if first := len(s.cursors); i >= 0 && err == nil {
			if fields[n].fill, err = s.bind(f.Type, c.Columns()[i], prefix+names[i], at); err == nil {
				column, leaf := c.Columns()[i], s.cursors[first]
				fields[n].cursor = leaf
				fields[n].flat = column.Leaf() && leaf.from.Class != schema.OnlyNulls && asStored(f.Type, column) == f.Type && mayBeFlat(f.Type)
			}
		} else if err == nil && prefix != "" {
			err = checkMissing(f, c, prefix)
		}
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func mayLack(f schema.Field) bool {
	return f.MissingOK || !f.Required && (f.Pointer || f.Flagged != nil)
}

// checkMissing takes a field that nothing fills, and the group that lacks its column.
func checkMissing(f schema.Field, c *pq.Column, prefix string) error {
	if mayLack(f) {
		return nil
	}
	advice := "make the field a pointer or tag it `wick:\"missingok\"`"
	if f.Required {
		advice = "drop its tag option required"
	}
	return fmt.Errorf("there is no column %q for field %s, only %.500s; name the right one in the field's tag, "+
		"or, if older files lack it, %s", prefix+f.Name, f.Where, strings.Join(childNames(c), ", "), advice)
}

func (s *scanner) bindList(t *schema.Type, repeated, element *pq.Column, name string, at levels) (fill filler, err error) {
	if t.Form != schema.List {
		return nil, fmt.Errorf("column %q is a list or a map, and field %s is a %v; make that a slice, or a map for a map", name, t.Where, t.Go)
	}
	inner, first := at.inRepeated(), len(s.cursors)
	if element == repeated {
		elem := asStored(t.Elem, element)
		fill, err = s.bindContent(elem, element, name, inner)
		fill = markingPresent(elem, fill)
	} else {
		fill, err = s.bind(t.Elem, element, name, inner)
	}
	if err != nil {
		return nil, err
	}
	enclose(s.cursors[first:], inner, int64(bytesOf(t.Elem)))
	return listFiller(t, s.cursors[first], at, fill), nil
}

func (s *scanner) bindMap(t *schema.Type, entries *pq.Column, name string, at levels) (filler, error) {
	inner, first := at.inRepeated(), len(s.cursors)
	fillKeys, err := s.bind(t.Key, entries.Columns()[0], name+".key", inner)
	if err != nil {
		return nil, err
	}
	second := len(s.cursors)
	fillValues, err := s.bind(t.Elem, entries.Columns()[1], name+".value", inner)
	if err != nil {
		return nil, err
	}
	enclose(s.cursors[first:], inner, memory.Grown(int64(bytesOf(t.Key)+bytesOf(t.Elem))))
	return s.mapFiller(t, name, at, boundField{cursor: s.cursors[first], fill: fillKeys}, boundField{cursor: s.cursors[second], fill: fillValues}), nil
}

// enclose tells the cursors beneath a list or a map of its elements, each of which takes so many bytes.
func enclose(beneath []*cursor, element levels, bytes int64) {
	beneath[0].stage.entryBytes += bytes
	for _, c := range beneath {
		c.stage.elementLevels[element.repetition] = int32(element.definition)
	}
}
