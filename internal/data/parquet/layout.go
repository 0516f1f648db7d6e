package parquet

import (
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/schema"
)

// layout is the schema of the files that a type is written as. It is made together with the steps that shred
// a record, so that the two number columns alike.
type layout struct {
	elements []format.SchemaElement
	leaves   []*leafColumn
	notes    []format.KeyValue
}

// leafColumn is a column that is written.
type leafColumn struct {
	*columnType
	path []string
	// deepest has the levels of a value that is not null.
	deepest levels
	// dict says that the field's tag asks for a dictionary.
	dict bool
}

// place is where in the schema a field goes.
type place struct {
	levels
	path []string
	// name is the column's, as errors give it.
	name   string
	offset uintptr
}

// child returns a place within p, under the name that the schema has for it.
func (p place) child(name, inErrors string) place {
	return place{levels: p.levels, path: append(slices.Clip(p.path), name), name: p.name + inErrors}
}

func layOut(record *schema.Type) (*layout, []step) {
	l := &layout{elements: []format.SchemaElement{{Name: "schema"}}}
	l.elements[0].NumChildren.Set(int32(len(record.Fields)))
	return l, l.addFields(record, place{}, "")
}

func (l *layout) addFields(s *schema.Type, at place, dot string) (steps []step) {
	for _, f := range s.Fields {
		field := at.child(f.Name, dot+f.Name)
		field.offset = f.Offset
		steps = append(steps, l.add(f.Type, field))
	}
	return steps
}

func (l *layout) add(s *schema.Type, at place) step {
	element := format.SchemaElement{Name: at.path[len(at.path)-1]}
	if element.RepetitionType.Set(format.Required); s.Nullable {
		element.RepetitionType.Set(format.Optional)
		at.definition++
	}
	st := newStep(s, at)
	st.first = len(l.leaves)
	switch s.Form {
	case schema.Leaf:
		c := columnOf(s)
		l.elements = append(l.elements, c.describe(element))
		l.leaves = append(l.leaves, &leafColumn{columnType: c, path: at.path, deepest: at.levels, dict: s.Dict})
	case schema.Struct:
		element.NumChildren.Set(int32(len(s.Fields)))
		l.elements = append(l.elements, element)
		st.inner = l.addFields(s, at, ".")
	case schema.List:
		inside := l.addRepeated(element, &format.ListType{}, deprecated.List, at.child("list", ""), 1)
		st.inner = []step{l.add(s.Elem, inside.child("element", ""))}
	case schema.Map:
		inside := l.addRepeated(element, &format.MapType{}, deprecated.Map, at.child("key_value", ""), 2)
		st.inner = []step{l.add(s.Key, inside.child("key", ".key")), l.add(s.Elem, inside.child("value", ".value"))}
		st.inner[0].column.truncates = false // two keys might become one
	}
	st.end = len(l.leaves)
	return st
}

// addRepeated adds the group of a list or a map and the repeated group in that, whose place it returns.
func (l *layout) addRepeated(outer format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType, inside place, children int32) place {
	outer.LogicalType.Value = logical
	outer.ConvertedType.Set(converted)
	outer.NumChildren.Set(1)
	repeated := format.SchemaElement{Name: inside.path[len(inside.path)-1]}
	repeated.RepetitionType.Set(format.Repeated)
	repeated.NumChildren.Set(children)
	l.elements = append(l.elements, outer, repeated)
	inside.levels = inside.inRepeated()
	return inside
}

// describe adds the column's type to its element, in the old terms as well as the new.
func (c *columnType) describe(e format.SchemaElement) format.SchemaElement {
	t := c.node().Type()
	e.Type.Set(*t.PhysicalType())
	if c.physical == pq.FixedLenByteArray {
		e.TypeLength.Set(int32(c.Length))
	}
	if logical := t.LogicalType(); logical != nil {
		e.LogicalType = *logical
	}
	if converted := t.ConvertedType(); converted != nil {
		e.ConvertedType.Set(*converted)
	}
	if c.Class == schema.Decimal {
		e.Scale.Set(int32(c.Scale))
		e.Precision.Set(int32(c.Precision))
	}
	return e
}
