package column

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/memory"
)

// Gauge tells from a text, before it is parsed, about how much memory its value will take. That can be
// hundreds of times the text: each "{}," in a list is a whole struct.
//
// It reads JSON and DuckDB's notation alike, and passes over what the type has no place for. In a cell of another
// notation it counts the most that an item can take for each. It leaves it to the parser to say what is malformed.
type Gauge struct {
	root *shape
	// perByte is more than any one byte of text can cost.
	perByte int64
	inCell  bool
}

// shape is what a type allocates as it is filled.
type shape struct {
	pointed      int64      // bytes behind its pointers
	list, object *container // nil if it cannot be read from one
	// held is the value of a type with a flag, which is written by itself unless the text starts with the key heldAs.
	held   *shape
	heldAs string
}

type container struct {
	// It takes empty bytes, and if it has items, item for each and least in all.
	empty, item, least int64
	elem               *shape
	fields             map[string]*shape // by name and by folded name, for a struct
}

const (
	// cellItemBytes is for an item's text in the list that splitItems makes.
	cellItemBytes = 36
	// memberBytes is for each member of a JSON record, whose key the decoder may remember.
	memberBytes = 160
	// maxGaugedDepth is where encoding/json gives up.
	maxGaugedDepth = 10_000
)

// JSONGauge returns the gauge for a record that encoding/json reads.
func JSONGauge(record reflect.Type) *Gauge {
	g := &Gauge{perByte: 1 + memberBytes}
	root := *g.shapeOf(record, "json", map[reflect.Type]*shape{})
	if record.Kind() == reflect.Struct {
		root.object = &container{item: memberBytes, fields: root.object.fields}
	}
	g.root = &root
	return g
}

// Gauge returns the gauge for the cells of a column of record, which is named by tag.
func (c *Column) Gauge(record reflect.Type, tag string) *Gauge {
	g := &Gauge{perByte: 1 + cellItemBytes, inCell: true}
	g.root = g.shapeOf(record.FieldByIndex(c.Index).Type, tag, map[reflect.Type]*shape{})
	return g
}

// MostPerByte returns more than any one byte of a record's text can take behind the record's pointers, lists and maps.
func MostPerByte(record reflect.Type) int64 {
	var g Gauge
	g.shapeOf(record, "", map[reflect.Type]*shape{})
	return g.perByte
}

// shapeOf returns a shape that is unfinished if t holds itself.
func (g *Gauge) shapeOf(t reflect.Type, tag string, known map[reflect.Type]*shape) *shape {
	if s := known[t]; s != nil {
		return s
	}
	s := new(shape)
	known[t] = s
	for seen := map[reflect.Type]bool{}; t.Kind() == reflect.Pointer && !seen[t]; t = t.Elem() {
		seen[t] = true
		s.pointed += int64(t.Elem().Size())
	}
	switch t.Kind() {
	case reflect.Interface:
		const boxed, inList = 24, 16
		s.pointed += boxed
		s.list, s.object = &container{item: memory.Grown(inList), elem: s}, mapContainer(reflect.TypeFor[map[string]any](), s)
	case reflect.Slice:
		s.list = &container{item: memory.Grown(int64(t.Elem().Size())), elem: g.shapeOf(t.Elem(), tag, known)}
	case reflect.Array:
		s.list = &container{elem: g.shapeOf(t.Elem(), tag, known)}
	case reflect.Map:
		s.object = mapContainer(t, g.shapeOf(t.Elem(), tag, known))
	case reflect.Struct:
		s.object = &container{fields: map[string]*shape{}}
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get(tag), ","); f.IsExported() && f.Tag.Get(tag) != "-" {
				name, field := cmp.Or(name, f.Name), g.shapeOf(f.Type, tag, known)
				s.object.fields[schema.Fold(name)] = cmp.Or(s.object.fields[schema.Fold(name)], field)
				s.object.fields[name] = field
			}
		}
	}
	if value, _, flagged := schema.Flagged(t); flagged {
		s.held, s.heldAs = g.shapeOf(value.Type, tag, known), value.Name
	}
	g.perByte += s.pointed
	for _, c := range []*container{s.list, s.object} {
		if c != nil {
			g.perByte += c.empty + c.item + c.least
		}
	}
	return s
}

func mapContainer(t reflect.Type, elem *shape) *container {
	const headerBytes, leastSlots = 48, 8
	slot := 1 + int64(t.Key().Size()+t.Elem().Size())
	return &container{empty: headerBytes, item: memory.Grown(slot), least: leastSlots * slot, elem: elem}
}

// Measure returns the bytes that the text will take. It returns 0 without a look if the text is too short to
// take more than negligible, as ordinary ones are.
func (g *Gauge) Measure(text string, negligible int64) int64 {
	if int64(len(text))*g.perByte <= negligible {
		return 0
	}
	m := measurement{rest: text, inCell: g.inCell, perItem: g.perByte}
	if m.value(g.root, 0); g.inCell {
		m.guess(m.rest)
	}
	return int64(len(text)) + m.bytes // strings take no more than their text
}

type measurement struct {
	rest   string
	bytes  int64
	inCell bool
	// perItem is more than any one item can take.
	perItem int64
}

// value passes over a value, up to the comma or the bracket that follows it.
func (m *measurement) value(s *shape, depth int) {
	first := m.peek()
	if s == nil || depth > maxGaugedDepth {
		m.cut(false)
		return
	}
	if s.held != nil && (first != '{' || !strings.HasPrefix(strings.TrimLeft(m.rest[1:], `'"`), s.heldAs)) {
		m.bytes += s.pointed
		m.value(s.held, depth+1)
		return
	}
	switch {
	case first == '[' && s.list != nil:
		m.items(s.list, false, depth)
	case first == '{' && s.object != nil:
		m.items(s.object, true, depth)
	}
	item := strings.TrimSpace(m.cut(false))
	if !strings.EqualFold(item, "null") {
		m.bytes += s.pointed
	}
	if !m.inCell {
		return
	}
	switch text, whole := unquote(item); {
	case s.list == nil && s.object == nil && isQuoted(item) && whole:
	case s.list == nil && s.object == nil || !isQuoted(item) || !whole:
		m.guess(item)
	default: // a list in quotes is still a list
		after := m.rest
		m.rest = text
		m.value(s, depth+1)
		m.guess(m.rest)
		m.rest = after
	}
}

// guess takes each comma, space and bracket of a text to start an item.
func (m *measurement) guess(text string) {
	for i := range len(text) {
		if strings.IndexByte(",[{(\n ", text[i]) >= 0 {
			m.bytes += m.perItem
		}
	}
}

// items passes over a list or an object, with its brackets.
func (m *measurement) items(c *container, keyed bool, depth int) {
	var count int64
	for m.rest = m.rest[1:]; m.peek() != ']' && m.peek() != '}' && m.rest != ""; count++ {
		elem := c.elem
		if keyed {
			if key := m.cut(true); c.fields != nil {
				name, _ := unquote(strings.TrimSpace(key))
				elem = cmp.Or(c.fields[name], c.fields[schema.Fold(name)])
			}
			m.skip(":=")
		}
		m.value(elem, depth+1)
		m.skip(",")
	}
	m.skip("]}")
	if m.bytes += c.empty; count > 0 {
		m.bytes += max(count*c.item, c.least)
	}
	if m.inCell {
		m.bytes += count * cellItemBytes
	}
}

// peek drops spaces, and returns the next byte, or 0 at the end.
func (m *measurement) peek() byte {
	for ; m.rest != ""; m.rest = m.rest[1:] {
		if c := m.rest[0]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (m *measurement) skip(oneOf string) {
	if m.rest != "" && strings.IndexByte(oneOf, m.rest[0]) >= 0 {
		m.rest = m.rest[1:]
	}
}

// cut takes off the rest of an item, or of its key.
func (m *measurement) cut(key bool) (item string) {
	var n nesting
	i := 0
	for i < len(m.rest) {
		c := m.rest[i]
		if n == (nesting{}) && (c == ',' || c == ']' || c == '}' || key && (c == ':' || c == '=')) {
			break
		}
		i, _ = n.pass(m.rest, i)
	}
	i = min(i, len(m.rest))
	item, m.rest = m.rest[:i], m.rest[i:]
	return item
}
