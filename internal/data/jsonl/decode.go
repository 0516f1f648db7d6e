package jsonl

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/data/column"
)

// decoder stores JSON values straight into records, as encoding/json would, in one pass over their text. Where
// that would refuse a number, a time or a boolean, it takes the spellings of package column too. Where that would
// quietly lose something, as it does a null for a number, a key in another spelling or the digits of a long integer,
// it does not.
//
// A decoder is for one goroutine. Records keep pieces of the texts, which must therefore never change.
//
// Its methods take a position where a value starts, and return the one where it ends. If they return stopped, then
// either fault is set or the text is not JSON.
type decoder struct {
	plan  *plan
	style *column.Style
	// bareStyle is for what is not in quotes, whose decimal mark no option changes.
	bareStyle column.Style

	slabs []column.Slab // by node
	// slabText counts the bytes that have been decoded since the slabs were new.
	slabText int

	keys    []*keyTable // by node
	strings textBlock
	scratch []byte

	// filledBy has, for each field, the number of the last record that gave it a value other than null.
	filledBy []int64
	records  int64
	// nullAt is where the latest null starts, in any spelling.
	nullAt int
	// given are the record's fields that have a value from elsewhere, and so need no key.
	given []*field

	depth int
	fault fault
}

// slabTextBytes is how much text the same slabs serve. What is in one slab points into others, so without a
// break one kept record could hold on to all that follow it.
const slabTextBytes = 256 << 10

func (p *plan) newDecoder(style *column.Style) *decoder {
	d := &decoder{plan: p, style: style, slabs: make([]column.Slab, p.nodes), keys: make([]*keyTable, p.nodes), filledBy: make([]int64, p.fields)}
	d.bareStyle = *style
	d.bareStyle.Decimal = '.'
	return d
}

// decode stores the one value that s holds, with no space round it. s must be UTF-8.
func (d *decoder) decode(s string, record unsafe.Pointer) (ok bool) {
	if d.slabText += len(s); d.slabText > slabTextBytes {
		clear(d.slabs)
		d.slabText = len(s)
	}
	d.records++
	d.depth, d.nullAt, d.fault.err = 0, stopped, nil
	return d.value(d.plan.root, s, 0, record) == len(s)
}

// filled reports whether the last record gave the field a value other than null.
func (d *decoder) filled(f *field) bool { return d.filledBy[f.id] == d.records }

func (d *decoder) value(n *node, s string, i int, dst unsafe.Pointer) int {
	c := at(s, i)
	if c == 'n' {
		return d.null(n, s, i, dst)
	}
	var pointer *unsafe.Pointer
	for ; n.kind == pointerKind; n = n.elem {
		pointer = (*unsafe.Pointer)(dst)
		dst = d.target(n.elem, pointer)
	}
	end := stopped
	switch n.kind {
	case stringKind:
		if c == '"' {
			*(*string)(dst), end = d.strings.read(s, i)
		}
	case signedKind, unsignedKind:
		end = n.readInteger(s, i, dst)
	case floatKind:
		end = n.readFloat(s, i, dst)
	case boolKind:
		end = readBool(s, i, dst)
	case structKind:
		if c == '{' {
			return d.object(n, s, i, dst)
		}
	case sliceKind:
		if c == '[' {
			return d.slice(n, s, i, dst)
		}
	case arrayKind:
		if c == '[' {
			return d.array(n, s, i, dst)
		}
	case mapKind:
		if c == '{' {
			return d.entries(n, s, i, dst)
		}
	case flaggedKind:
		return d.flagged(n, s, i, dst)
	case anyKind:
		return d.dynamic(n, s, i, (*any)(dst))
	case quotedKind:
		return d.quoted(n, s, i, dst)
	}
	if end != stopped {
		return end
	}
	var v literal
	if !d.cut(&v, s, i) {
		return stopped
	}
	return d.other(n, &v, dst, pointer)
}

// take returns a zero value of n's type that nothing else has.
func (d *decoder) take(n *node) unsafe.Pointer { return d.slabs[n.id].Take(n.typ, 1) }

// target returns what a pointer to n's type points to, once it points to something.
func (d *decoder) target(n *node, pointer *unsafe.Pointer) unsafe.Pointer {
	if *pointer == nil {
		*pointer = d.take(n)
	}
	return *pointer
}

// null clears what can be null, refuses where a zero would pass for a value, and leaves the rest as it is.
func (d *decoder) null(n *node, s string, i int, dst unsafe.Pointer) int {
	end := skipWord(s, i, "null")
	switch d.nullAt = i; {
	case end == stopped:
	case n.kind == quotedKind:
		return d.null(n.elem, s, i, dst)
	case n.optional && n.goKind != reflect.Pointer || n.kind == flaggedKind:
		n.at(dst).SetZero()
	case n.kind >= signedKind && n.kind <= timeKind:
		return d.fail(fault{err: nullError{n.typ}, misspelled: literal{raw: "null", text: "null", start: i, end: end}})
	case n.kind == ownJSONKind:
		return d.other(n, &literal{raw: "null", start: i, end: end}, dst, nil)
	case n.goKind == reflect.Pointer || n.goKind == reflect.Map:
		*(*unsafe.Pointer)(dst) = nil
	case n.goKind == reflect.Slice:
		*(*sliceHeader)(dst) = sliceHeader{}
	case n.goKind == reflect.Interface:
		*(*any)(dst) = nil
	}
	return end
}

// at returns the value of n's type that is at p.
func (n *node) at(p unsafe.Pointer) reflect.Value { return reflect.NewAt(n.typ, p).Elem() }
