package jsonl

import (
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/schema"
)

// likeness is how closely a key is spelled like a field's name.
type likeness uint8

const (
	unlike   likeness = iota
	folded            // but for what [schema.Fold] drops
	caseless          // but for case, which is as far as encoding/json goes
	exact
)

// fieldNames finds the fields of a struct by key.
type fieldNames struct {
	exact, caseless map[string]*field
	// folded has nil for a name that several fields share.
	folded map[string]*field
}

func namesOf(fields []*field) fieldNames {
	x := fieldNames{map[string]*field{}, map[string]*field{}, map[string]*field{}}
	for _, f := range fields {
		x.exact[f.name] = f
		if name := string(appendCaseless(nil, f.name)); x.caseless[name] == nil {
			x.caseless[name] = f
		}
		name := schema.Fold(f.name)
		if _, taken := x.folded[name]; taken || name == "" {
			f = nil
		}
		x.folded[name] = f
	}
	return x
}

// find returns the field whose name is most like the key, or nil.
func (x *fieldNames) find(key string, scratch *[]byte) (*field, likeness) {
	if f := x.exact[key]; f != nil {
		return f, exact
	}
	*scratch = appendCaseless((*scratch)[:0], key)
	if f := x.caseless[string(*scratch)]; f != nil {
		return f, caseless
	}
	if f := x.folded[schema.Fold(key)]; f != nil {
		return f, folded
	}
	return nil, unlike
}

// appendCaseless appends the same bytes for names that [strings.EqualFold] takes as equal.
func appendCaseless(buf []byte, name string) []byte {
	for _, r := range name {
		if 'A' <= r && r <= 'Z' {
			r += 'a' - 'A'
		} else if r >= utf8.RuneSelf {
			// The forms of a letter make a ring, which rises until it falls to the least.
			for unicode.SimpleFold(r) > r {
				r = unicode.SimpleFold(r)
			}
			if r = unicode.SimpleFold(r); r < utf8.RuneSelf {
				r = unicode.ToLower(r)
			}
		}
		buf = utf8.AppendRune(buf, r)
	}
	return buf
}

// claim is the key that fills a field, among those of one object that could.
type claim struct {
	key, value string
	likeness
	// tied is another key that is as like the field's name, and has another value.
	tied string
	// overrules says that a lesser key comes before it, whose value may be in the field.
	overrules bool
}

// claims settles which key of the object at i fills each field. It returns nil if the object is not valid.
func (d *decoder) claims(n *node, s string, i, depth int) []claim {
	end := skipValue(s, i, depth)
	if end == stopped {
		return nil
	}
	claims := make([]claim, len(n.fields))
	for key, value := range Items(s[i:end]) {
		f, likeness := n.names.find(key, &d.scratch)
		if f == nil {
			continue
		}
		switch c := &claims[f.nth]; {
		case likeness > c.likeness:
			*c = claim{key: key, value: value, likeness: likeness, overrules: c.likeness != unlike}
		case likeness == c.likeness && key != c.key && value != c.value:
			c.tied = key
		}
	}
	return claims
}

func (c *claim) errTied(f *field) error {
	return objectError{column.Ambiguous(fmt.Sprintf("has the keys %q and %q, and either could be field %s; tag it with the one to read, as in `json:%[1]q`", c.key, c.tied, f.path))}
}
