package jsonl

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/wick/wick/internal/base/embedding"
	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/rejects"
	"github.com/wick/wick/internal/data/schema"
)

// plan says how to decode one type. It never changes, so decoders share it.
type plan struct {
	root *node
	// nodes and fields count the ids that have been given out.
	nodes, fields int
	known         map[nodeKey]*node
	// roll is the exception: it is where they all note the keys that they meet.
	roll *rejects.Roll
}

type nodeKey struct {
	typ     reflect.Type
	methods bool
	options
}

// options are those of a field's wick tag that reach through its pointers, lists and maps.
type options struct {
	optional bool
	epoch    time.Duration
}

// kind is the way in which a type is decoded.
type kind uint8

const (
	nullOnlyKind kind = iota // such as a channel, or an interface with methods
	stringKind
	signedKind // from here to timeKind, none takes a null
	unsignedKind
	floatKind
	boolKind
	timeKind
	structKind
	sliceKind
	arrayKind
	mapKind
	pointerKind
	flaggedKind // an rdd.Optional or an sql.Null type
	anyKind
	numberKind  // json.Number
	ownJSONKind // has UnmarshalJSON
	ownTextKind // has UnmarshalText
	quotedKind  // a field with the tag option string
)

// node is a type within the record's. A type that holds itself makes a cycle.
type node struct {
	kind   kind
	id     int // its place in a decoder's tables
	size   uintptr
	typ    reflect.Type
	goKind reflect.Kind // that of typ
	// leaf parses its other spellings, if it has any.
	leaf    column.Leaf
	spelled bool
	options

	// elem is what a pointer, a list, a map, a flagged type or quotes hold.
	elem *node
	// flagged is the layout of such a type.
	flagged flagged
	// key and store are a map's.
	key   *node
	store mapStore
	// list and object are what an any holds for those.
	list, object *node
	// fields are a struct's, required those of them that are tagged so, and names finds them.
	fields, required []*field
	names            fieldNames
	roll             *rejects.Struct
}

// field is a member of a struct.
type field struct {
	*node
	// id is its place among all the plan's fields, and nth among those of its struct.
	id, nth int
	name    string
	// through has the embedded pointers that lead to it, and offset is from the target of the last.
	through []embeddedPointer
	offset  uintptr
	index   []int
	path    string // its name, after those of the structs that embed it

	goPath    string // the same in Go
	missingOK bool
	entry     *rejects.Field
}

type embeddedPointer struct {
	offset   uintptr
	target   *node
	exported bool
}

func compile(record reflect.Type) *plan {
	p := &plan{known: map[nodeKey]*node{}}
	// The root is never met again, so its fields are the record's own even if the type holds itself.
	p.root = p.newNode(record, nullOnlyKind)
	p.fill(p.root, true)
	p.enroll()
	return p
}

// fieldAt returns the record's field that has that index, or nil if no key fills it.
func (p *plan) fieldAt(index []int) *field {
	for _, f := range p.root.fields {
		if slices.Equal(f.index, index) {
			return f
		}
	}
	return nil
}

func (p *plan) newNode(t reflect.Type, k kind) *node {
	p.nodes++
	return &node{kind: k, id: p.nodes - 1, size: t.Size(), typ: t, goKind: t.Kind()}
}

// nodeOf is for a field or an element, whose methods encoding/json calls only if its type has a name.
func (p *plan) nodeOf(t reflect.Type, o options) *node { return p.nodeWith(t, t.Name() != "", o) }

func (p *plan) nodeWith(t reflect.Type, methods bool, o options) *node {
	n := p.known[nodeKey{t, methods, o}]
	if n == nil {
		n = p.newNode(t, nullOnlyKind)
		p.known[nodeKey{t, methods, o}], n.options = n, o
		p.fill(n, methods)
	}
	return n
}

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

func (p *plan) fill(n *node, methods bool) {
	t := n.typ
	switch layout, isFlagged := flaggedOf(t); {
	case isTime(t, n.epoch, embedding.UnmarshalJSON, embedding.UnmarshalText):
		n.kind, n.leaf, n.spelled = timeKind, column.LeafOf(reflect.TypeFor[time.Time]()).InEpoch(n.epoch), true
		return
	case isFlagged:
		// A word such as "N/A" is a null for its value, but a list in it takes no nulls that it otherwise would not.
		o := n.options
		o.optional = o.optional || scalarKind(layout.value) != nullOnlyKind || schema.WrapsTime(layout.value)
		n.kind, n.flagged, n.elem = flaggedKind, layout, p.nodeOf(layout.value, o)
	case methods && has[json.Unmarshaler](t):
		n.kind = ownJSONKind
	case methods && has[encoding.TextUnmarshaler](t):
		n.kind = ownTextKind
	case t == reflect.TypeFor[json.Number]():
		n.kind = numberKind
	case t.Kind() == reflect.Struct:
		p.fillStruct(n)
	case t.Kind() == reflect.Slice:
		n.kind, n.elem = sliceKind, p.nodeOf(t.Elem(), n.options)
	case t.Kind() == reflect.Array:
		n.kind, n.elem = arrayKind, p.nodeOf(t.Elem(), n.options)
	case t.Kind() == reflect.Map:
		p.fillMap(n)
	case t.Kind() == reflect.Pointer && !pointsForEver(t):
		n.kind, n.elem = pointerKind, p.nodeWith(t.Elem(), t.Name() == "", n.options)
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		n.kind, n.list, n.object = anyKind, p.nodeOf(reflect.TypeFor[[]any](), options{}), p.nodeOf(reflect.TypeFor[map[string]any](), options{})
	default:
		n.kind = scalarKind(t)
	}
	n.leaf = column.LeafOf(t)
	n.spelled = t.Kind() != reflect.Struct && n.leaf != column.Leaf{} && n.leaf.Kind() != column.Text && !has[schema.OwnText](t)
}

func scalarKind(t reflect.Type) kind {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return stringKind
	case t.Kind() == reflect.Bool:
		return boolKind
	case zero.CanInt():
		return signedKind
	case zero.CanUint():
		return unsignedKind
	case zero.CanFloat():
		return floatKind
	}
	return nullOnlyKind
}

// pointsForEver is true of a type such as `type P *P`.
func pointsForEver(t reflect.Type) bool {
	var seen []reflect.Type
	for ; t.Kind() == reflect.Pointer && !slices.Contains(seen, t); t = t.Elem() {
		seen = append(seen, t)
	}
	return t.Kind() == reflect.Pointer
}

func (p *plan) fillMap(n *node) {
	switch key := n.typ.Key(); {
	case has[encoding.TextUnmarshaler](key):
		n.key = p.nodeWith(key, true, options{})
	case slices.Contains([]kind{stringKind, signedKind, unsignedKind}, scalarKind(key)):
		n.key = p.newNode(key, scalarKind(key))
	default:
		return
	}
	n.kind, n.elem, n.store = mapKind, p.nodeOf(n.typ.Elem(), n.options), storeOf(n.typ)
}

func (p *plan) fillStruct(n *node) {
	n.kind = structKind
	members, _ := membersOf(n.typ, member{}, nil) // fieldCheck reports the error
	for i, m := range unshadowed(members, member.place) {
		f := p.fieldOf(n.typ, m)
		if f.nth, n.fields = i, append(n.fields, f); m.Required {
			n.required = append(n.required, f)
		}
	}
	n.names = namesOf(n.fields)
}

// content returns what n holds behind its pointers and flags.
func (n *node) content() *node {
	for range maxDepth { // a type can hold itself
		if n.kind != pointerKind && n.kind != flaggedKind {
			break
		}
		n = n.elem
	}
	return n
}

func (p *plan) fieldOf(t reflect.Type, m member) *field {
	f := &field{id: p.fields, name: m.name, index: m.index, goPath: m.path, missingOK: m.MissingOK}
	p.fields++
	last := len(m.index) - 1
	for _, i := range m.index[:last] {
		embedded := t.Field(i)
		t, f.offset, f.path = embedded.Type, f.offset+embedded.Offset, f.path+embedded.Name+"."
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
			f.through = append(f.through, embeddedPointer{f.offset, p.newNode(t, nullOnlyKind), embedded.IsExported()})
			f.offset = 0
		}
	}
	own := t.Field(m.index[last])
	f.node = p.nodeWith(m.typ, m.typ.Name() != "" && own.IsExported(), options{m.Optional, m.Epoch})
	f.offset, f.path = f.offset+own.Offset, f.path+m.name
	if m.quoted {
		inner := f.node
		f.node = p.newNode(inQuotes(m.typ), quotedKind)
		f.elem = inner
	}
	return f
}

// inQuotes returns a struct of one field that has the tag option string, for encoding/json.
func inQuotes(t reflect.Type) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "V", Type: t, Tag: `json:",string"`}})
}
