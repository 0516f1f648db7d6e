package jsonl

import (
	"fmt"
	"iter"
	"slices"
	"unsafe"
)

// fieldSet has a bit for each field of a struct.
type fieldSet []uint64

func (set fieldSet) has(f *field) bool { return set[uint(f.nth)/64]&(1<<(uint(f.nth)%64)) != 0 }
func (set fieldSet) add(f *field)      { set[uint(f.nth)/64] |= 1 << (uint(f.nth) % 64) }

// object stores the members that a struct has fields for.
//
// It takes each key to be the only one for its field, as nearly all are. Only when a field meets a second key, or a
// value does not fit, does it look at the whole object, to see which key has the best [claim].
func (d *decoder) object(n *node, s string, i int, dst unsafe.Pointer) int {
	if d.keys[n.id] == nil {
		d.keys[n.id] = newKeyTable(len(n.fields))
	}
	var few [4]uint64
	met := fieldSet(few[:])
	if len(n.fields) > 64*len(few) {
		met = make(fieldSet, len(n.fields)/64+1)
	}
	table, last, contest := d.keys[n.id], openingKey, contest{start: i, depth: d.depth}
	i, more := firstItem(s, i, '}', d.depth)
	d.depth++
	for more {
		id := table.keys[last].next
		if k := &table.keys[id]; !k.mayBeAt(s, i) || len(k.text) > 16 && s[i:i+len(k.text)] != k.text {
			if id = d.keyAt(n, s, i); id == openingKey {
				return stopped
			}
			table.keys[last].next = id
		}
		last = id
		k := &table.keys[id]
		f, keyStart, start := k.field, i, skipSpace(s, i+len(k.text))
		if f == nil {
			i = skipValue(s, start, d.depth)
		} else {
			base := dst
			if len(f.through) > 0 {
				if base = d.embedded(f, dst); base == nil {
					return d.failIn(f, keyStart, start)
				}
			}
			if met.has(f) {
				i = d.again(n, f, &contest, s, keyStart, start, unsafe.Add(base, f.offset))
			} else if i = d.value(f.node, s, start, unsafe.Add(base, f.offset)); i == stopped {
				i = d.misfit(n, f, &contest, s, keyStart, start)
			} else if d.nullAt != start {
				d.filledBy[f.id] = d.records
			}
			if i == stopped {
				return stopped
			}
			met.add(f)
		}
		if at(s, i) == ',' { // which saves a call
			i = skipSpace(s, i+1)
		} else {
			i, more = nextItem(s, i, '}')
		}
	}
	d.depth--
	for _, f := range n.required {
		if !met.has(f) && !slices.Contains(d.given, f) {
			return d.fail(fault{err: objectError{fmt.Errorf("lacks the key %q, which is required", f.name)}})
		}
	}
	return i
}

// contest is an object in which several keys may be for one field.
type contest struct {
	start, depth int
	claims       []claim // nil until they are needed
}

// claimTo returns the claim to a field, and whether it is that of the key at i. It returns nil after a fault.
func (d *decoder) claimTo(n *node, f *field, c *contest, s string, i int) (_ *claim, own bool) {
	if c.claims == nil {
		if c.claims = d.claims(n, s, c.start, c.depth); c.claims == nil {
			return nil, false
		}
	}
	claim := &c.claims[f.nth]
	if claim.tied != "" {
		d.fail(fault{err: claim.errTied(f)})
		return nil, false
	}
	key, _ := d.strings.read(s, i)
	return claim, key == claim.key
}

// again stores or passes over the value of a field that has met a key already.
func (d *decoder) again(n *node, f *field, c *contest, s string, key, value int, dst unsafe.Pointer) int {
	claim, own := d.claimTo(n, f, c, s, key)
	switch {
	case claim == nil:
		return stopped
	case !own:
		return skipValue(s, value, d.depth)
	case claim.overrules:
		f.at(dst).SetZero()
		claim.overrules = false
	}
	end := d.value(f.node, s, value, dst)
	if end == stopped {
		return d.failIn(f, key, value)
	}
	if d.filledBy[f.id] = d.records; d.nullAt == value {
		d.filledBy[f.id] = 0
	}
	return end
}

// misfit passes over a value that did not fit, if a later key overrules its own.
func (d *decoder) misfit(n *node, f *field, c *contest, s string, key, value int) int {
	if name, _ := d.strings.read(s, key); d.fault.err == nil || name == f.name {
		return d.failIn(f, key, value)
	}
	switch claim, own := d.claimTo(n, f, c, s, key); {
	case claim == nil:
		return stopped
	case own:
		return d.failIn(f, key, value)
	}
	d.depth, d.fault.err = c.depth+1, nil
	return skipValue(s, value, d.depth)
}

// embedded returns the struct that holds f, or nil after a fault.
func (d *decoder) embedded(f *field, base unsafe.Pointer) unsafe.Pointer {
	for _, e := range f.through {
		if !e.exported {
			d.fail(fault{err: fmt.Errorf("json: cannot set embedded pointer to unexported struct: %v", e.target.typ)})
			return nil
		}
		base = d.target(e.target, (*unsafe.Pointer)(unsafe.Add(base, e.offset)))
	}
	return base
}

// Items yields each member of an object, or each item of a list with no key, as it is written. If a value is cut short
// or not valid, it comes with all the rest of the text and is the last. Other kinds of value have no items.
func Items(container string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		opening := at(container, 0)
		if opening != '{' && opening != '[' {
			return
		}
		var strings textBlock
		closing := closingOf(opening)
		for i, more := firstItem(container, 0, closing, 0); more; i, more = nextItem(container, i, closing) {
			key, start := "", i
			if opening == '{' {
				if start = skipSpace(container, skipKey(container, i)); start == stopped {
					return
				}
				key, _ = strings.read(container[:start], i)
			}
			value := container[start:]
			if i = skipValue(container, start, 1); i != stopped {
				value = container[start:i]
			}
			if !yield(key, value) {
				return
			}
		}
	}
}

func closingOf(bracket byte) byte { return bracket + ']' - '[' } // and so for braces
