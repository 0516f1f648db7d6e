package jsonl

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/wick/wick/internal/base/embedding"
	"github.com/wick/wick/internal/data/schema"
)

// fieldCheck refuses the types of which encoding/json would drop a field without a word.
type fieldCheck struct {
	// json and text are the methods that encoding/json looks for, in that order.
	json, text embedding.Method
	met        map[reflect.Type]bool
	// reading lets a field shadow an embedded one, since the key's value then still has a place.
	reading bool
}

// member is a field of a struct, or of one embedded in it, as JSON has it.
type member struct {
	name, path string
	index      []int
	typ        reflect.Type
	// quoted says that the tag has the option string, and that the type is one to which it applies.
	quoted bool
	// omitEmpty and omitZero are the tag's other options.
	omitEmpty, omitZero bool
	schema.Options
}

func (m member) place() (name string, index []int) { return m.name, m.index }

func newFieldCheck(json, text embedding.Method) *fieldCheck {
	return &fieldCheck{json: json, text: text, met: map[reflect.Type]bool{}}
}

func checkForReading() *fieldCheck {
	c := newFieldCheck(embedding.UnmarshalJSON, embedding.UnmarshalText)
	c.reading = true
	return c
}

func checkForWriting() *fieldCheck {
	return newFieldCheck(embedding.MarshalJSON, embedding.MarshalText)
}

// ofType checks t and every type within it.
func (c *fieldCheck) ofType(t reflect.Type) (err error) {
	if c.met[t] || t.Kind() == reflect.Interface || schema.WrapsTime(t) {
		return nil
	}
	c.met[t] = true
	defer func() { c.met[t] = err == nil }()
	for _, method := range []embedding.Method{c.json, c.text} {
		if t.Kind() != reflect.Pointer && method.In(t) {
			return mustNotHide(method, t)
		}
	}
	switch t.Kind() {
	case reflect.Map:
		return cmp.Or(mustNotHide(c.text, embedding.Target(t.Key())), c.ofType(t.Elem()))
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return c.ofType(t.Elem())
	case reflect.Struct:
		return c.ofStruct(t)
	}
	return nil
}

func mustNotHide(method embedding.Method, t reflect.Type) error {
	loss, hides := method.Hides(t, Tag)
	if !hides {
		return nil
	}
	return fmt.Errorf("%v has %s from its embedded %s, so JSON would lose its field %s; name the embedded field, as in `%[3]s %[5]v`, or give the struct its own %[2]s",
		loss.Struct, method.Name, loss.Embedded.Name, loss.Hidden.Name, loss.Embedded.Type)
}

func (c *fieldCheck) ofStruct(t reflect.Type) error {
	members, err := membersOf(t, member{}, nil)
	if err != nil {
		return fmt.Errorf("%v: %w", t, err)
	}
	if c.reading {
		members = unshadowed(members, member.place)
	}
	for i, m := range members {
		if first := slices.IndexFunc(members, func(other member) bool { return other.name == m.name }); first < i {
			return fmt.Errorf("fields %s and %s of %v are both the key %q, so JSON would lose one or both; give one another name in its json tag, or `json:\"-\"`",
				members[first].path, m.path, t, m.name)
		}
		if err := c.ofType(m.typ); err != nil {
			return err
		}
	}
	return nil
}

// unshadowed leaves out each field that has the name of one less deeply embedded.
func unshadowed[F any](fields []F, place func(F) (name string, index []int)) []F {
	return slices.DeleteFunc(slices.Clone(fields), func(f F) bool {
		name, index := place(f)
		return slices.ContainsFunc(fields, func(other F) bool {
			otherName, otherIndex := place(other)
			return otherName == name && len(otherIndex) < len(index)
		})
	})
}

// membersOf follows the rules of encoding/json, except that it keeps the fields whose names clash.
func membersOf(t reflect.Type, within member, outer []reflect.Type) ([]member, error) {
	var members []member
	for f := range t.Fields() {
		name, rest, _ := strings.Cut(f.Tag.Get(Tag), ",")
		options := strings.Split(rest, ",")
		if strings.ContainsFunc(name, spoilsName) {
			name = ""
		}
		m := member{name: cmp.Or(name, f.Name), path: within.path + f.Name, index: slices.Concat(within.index, f.Index), typ: f.Type}
		target := embedding.Target(f.Type)
		m.quoted = slices.Contains(options, "string") && scalarKind(target) != nullOnlyKind && (target == f.Type || f.Type.Name() == "")
		m.omitEmpty, m.omitZero = slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")
		switch embedsStruct := f.Anonymous && target.Kind() == reflect.Struct; {
		case f.Tag.Get(Tag) == "-" || !f.IsExported() && !embedsStruct:
		case name != "" || !embedsStruct:
			var err error
			if m.Options, err = schema.OptionsOf(f); err != nil {
				return nil, fmt.Errorf("field %s: %w", m.path, err)
			}
			m.MissingOK = m.MissingOK || slices.Contains(options, "missingok")
			members = append(members, m)
		case embedding.IsOpaque(target):
			return nil, fmt.Errorf("JSON would lose the embedded %s, which has no exported field; name it, as in `%s %v`", m.path, f.Name, f.Type)
		case !slices.Contains(outer, target):
			m.path += "."
			inner, err := membersOf(target, m, append(outer, t))
			if err != nil {
				return nil, err
			}
			members = append(members, inner...)
		}
	}
	return members, nil
}

// spoilsName reports whether encoding/json passes over a name in a tag that has r in it.
func spoilsName(r rune) bool {
	isPlain := ' ' <= r && r <= '~' && !strings.ContainsRune("\"'`\\", r)
	return !isPlain && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}
