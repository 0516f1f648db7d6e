package column

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
)

var (
	errNotList    = errors.New("is not a list such as [a, b] or {a,b}")
	errNotMembers = errors.New("is not a struct or a map such as {'a': 1}")
	errQuoting    = errors.New("is wrongly quoted")
	errNullItem   = errors.New("only a pointer can hold, unless the field is tagged `wick:\"optional\"`")
)

const errNoNames Unfit = "is a row whose members have no names; export it as JSON, as Postgres's to_json does"

// inside returns the style for the items of a cell. Their decimal mark and their form of times are fixed, since the
// notation uses commas itself. It serves that cell alone.
func (s *Style) inside(cell string) *Style {
	if s.cell != "" {
		return s
	}
	inner := *s
	inner.cell, inner.Decimal, inner.Layout = cell, nestedStyle.Decimal, ""
	return &inner
}

func listParser(t *schema.Type) parseFunc {
	elem, size := parserOf(t.Elem), t.Elem.Size()
	return func(dst unsafe.Pointer, text string, style *Style) error {
		style = style.inside(text)
		items, isArray, err := elem.splitList(text, style)
		if err != nil {
			return err
		}
		list := reflect.MakeSlice(t.Go, len(items), len(items))
		reflect.NewAt(t.Go, dst).Elem().Set(list)
		for i, item := range items {
			if err := elem.parseItem(unsafe.Add(list.UnsafePointer(), uintptr(i)*size), item, isArray, style); err != nil {
				return err
			}
		}
		return nil
	}
}

// splitList returns the items of a list of p's values, and whether it is an array of Postgres.
func (p *parser) splitList(text string, style *Style) (items []string, isArray bool, err error) {
	var ok bool
	switch text = cutBounds(plainItem(text)); {
	case strings.HasPrefix(text, "{"):
		return splitBraces(text, style)
	case strings.HasPrefix(text, "("):
		if items, ok = splitItems(text, "()"); len(items) == 2 && items[1] == "" { // Python's (1,)
			items = items[:1]
		}
	default:
		if items, ok = splitItems(text, "[]"); len(items) == 1 && strings.ContainsAny(items[0], itemSpaces) {
			items = splitAsNumpy(items[0], p.isWord)
		}
	}
	if !ok {
		return nil, false, errNotList
	}
	return items, false, nil
}

// splitBraces tells an array of Postgres from a set of Python.
func splitBraces(text string, style *Style) (items []string, isArray bool, err error) {
	inside, closed := between(text, "{}")
	items, spaced, ok := splitArray(inside)
	isSet := strings.Contains(inside, "'") && (spaced || !ok)
	if isLoneSet(text) {
		if isSet, err = style.isPython(); err != nil {
			return nil, false, err
		}
	}
	if isSet {
		items, ok = splitAt(inside, ",")
	}
	if !closed || !ok {
		return nil, false, errNotList
	}
	return items, !isSet, nil
}

func structParser(t *schema.Type) parseFunc {
	fields, names := Of(t), t.Names()
	return func(dst unsafe.Pointer, text string, style *Style) error {
		if _, isRow := between(text, "()"); isRow {
			return errNoNames
		}
		style = style.inside(text)
		seen := make([]bool, len(fields))
		next := 0
		err := eachMember(text, func(key, value string) error {
			i := next // members nearly always come in the order of the fields
			name, _ := unquote(key)
			if t.Note(name); i == len(fields) || fields[i].Name != name {
				if i, _ = names.Find(name); i < 0 {
					return nil
				}
			}
			seen[i], next = true, i+1
			return fields[i].parser.parseItem(unsafe.Add(dst, fields[i].Offset), value, false, style)
		})
		for i := range fields {
			if c := &fields[i]; err == nil && !seen[i] && !c.MissingOK && (!c.Nullable || c.Required) {
				err = fmt.Errorf("has no field %q", c.Name)
			}
		}
		return err
	}
}

func mapParser(t *schema.Type) parseFunc {
	key, elem := parserOf(t.Key), parserOf(t.Elem)
	return func(dst unsafe.Pointer, text string, style *Style) error {
		style = style.inside(text)
		m, k, v := reflect.MakeMap(t.Go), reflect.New(t.Go.Key()), reflect.New(t.Go.Elem())
		reflect.NewAt(t.Go, dst).Elem().Set(m)
		return eachMember(text, func(keyText, valueText string) error {
			k.Elem().SetZero()
			v.Elem().SetZero()
			if err := key.parseItem(k.UnsafePointer(), keyText, false, style); err != nil {
				return err
			}
			if err := elem.parseItem(v.UnsafePointer(), valueText, false, style); err != nil {
				return err
			}
			m.SetMapIndex(k.Elem(), v.Elem())
			return nil
		})
	}
}

// eachMember also takes [('a', 1)], which is how pandas holds a map of Arrow or Parquet.
func eachMember(text string, visit func(key, value string) error) error {
	members, ok := splitItems(text, "{}")
	inPairs := !ok
	if inPairs {
		if members, ok = splitItems(text, "[]"); !ok {
			return errNotMembers
		}
	}
	for _, member := range members {
		var key, value string
		if inPairs {
			pair, _ := splitItems(member, "()")
			if len(pair) != 2 {
				return errNotMembers
			}
			key, value = pair[0], pair[1]
		} else if at := indexOutside(member, ":="); 0 <= at && at < len(member) {
			key, value = strings.Trim(member[:at], itemSpaces), strings.Trim(member[at+1:], itemSpaces)
		} else {
			return errNotMembers
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

// element is what an item stands for.
type element struct {
	text         string
	quoted, null bool
}

func (p *parser) parseItem(dst unsafe.Pointer, item string, inArray bool, style *Style) (err error) {
	var e element
	if inArray {
		e, err = arrayElement(item)
	} else {
		e, err = p.elementOf(item, style)
	}
	switch null := e.null || !p.isText && e.text != "" && (IsNull(e.text) || e.text == "nan" && p.leaf.class != floatLeaf); {
	case err != nil, null && p.nullable:
	case null:
		err = errNullItem
	case !e.quoted && p.isLiteral(e.text):
		err = p.literal(dst, e.text, style)
	default:
		err = p.parse(dst, e.text, style, nil)
	}
	if err != nil {
		return fmt.Errorf("has %.40s, which %w", item, err)
	}
	return nil
}

// elementOf reads an item as DuckDB, Python or JSON has it.
func (p *parser) elementOf(item string, style *Style) (e element, err error) {
	switch item = plainItem(item); {
	case isQuoted(item):
		if e.text, e.quoted = unquote(item); !e.quoted {
			err = errQuoting
		}
		return e, err
	case item == "...":
		if python, _ := style.isPython(); python || !p.isText {
			return e, errElided
		}
	case p.isText && isPythonNull(item):
		e.null, err = style.isPython()
	default:
		e.null = strings.EqualFold(item, "NULL")
	}
	e.text = item
	return e, err
}
