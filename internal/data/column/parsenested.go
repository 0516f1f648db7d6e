package column

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/schema"
)

var (
	errNotList    = errors.New("is not a list such as [a, b]")
	errNotMembers = errors.New("is not a struct or a map such as {'a': 1}")
)

func listParser(t *schema.Type) parseFunc {
	elem, size := parserOf(t.Elem), t.Elem.Size()
	return func(dst unsafe.Pointer, text string) error {
		items, ok := splitItems(text, "[", "]")
		if !ok {
			return errNotList
		}
		list := reflect.MakeSlice(t.Go, len(items), len(items))
		reflect.NewAt(t.Go, dst).Elem().Set(list)
		for i, item := range items {
			if err := elem.parseItem(unsafe.Add(list.UnsafePointer(), uintptr(i)*size), item); err != nil {
				return err
			}
		}
		return nil
	}
}

func structParser(t *schema.Type) parseFunc {
	fields, names := Of(t), t.Names()
	return func(dst unsafe.Pointer, text string) error {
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
			return fields[i].parser.parseItem(unsafe.Add(dst, fields[i].Offset), value)
		})
		for i := range fields {
			if c := &fields[i]; err == nil && !seen[i] && !c.MissingOK && !c.Nullable {
				err = fmt.Errorf("has no field %q", c.Name)
			}
		}
		return err
	}
}

func mapParser(t *schema.Type) parseFunc {
	key, elem := parserOf(t.Key), parserOf(t.Elem)
	return func(dst unsafe.Pointer, text string) error {
		m, k, v := reflect.MakeMap(t.Go), reflect.New(t.Go.Key()), reflect.New(t.Go.Elem())
		reflect.NewAt(t.Go, dst).Elem().Set(m)
		return eachMember(text, func(keyText, valueText string) error {
			k.Elem().SetZero()
			v.Elem().SetZero()
			if err := errors.Join(key.parseItem(k.UnsafePointer(), keyText), elem.parseItem(v.UnsafePointer(), valueText)); err != nil {
				return err
			}
			m.SetMapIndex(k.Elem(), v.Elem())
			return nil
		})
	}
}

func (p *parser) parseItem(dst unsafe.Pointer, item string) error {
	text, ok := unquote(item)
	var err error
	switch null := strings.EqualFold(item, "NULL"); {
	case null && p.nullable:
	case null:
		err = errors.New("only a pointer can hold")
	case !ok:
		err = errors.New("is wrongly quoted")
	default:
		err = p.parse(dst, text, &nestedStyle, nil)
	}
	if err != nil {
		return fmt.Errorf("has %.40s, which %w", item, err)
	}
	return nil
}

func unquote(item string) (text string, ok bool) {
	switch {
	case strings.HasPrefix(item, `"`):
		err := json.Unmarshal([]byte(item), &text)
		return text, err == nil
	case !strings.HasPrefix(item, "'"):
		return item, true
	}
	if end := 1 + strings.IndexAny(item[1:], `'\`); end > 0 && item[end] == '\'' {
		return item[1:end], end == len(item)-1
	}
	var plain []byte
	for i := 1; i < len(item); i++ {
		if item[i] == '\'' {
			return string(plain), i == len(item)-1
		}
		if item[i] == '\\' && i+1 < len(item) {
			i++
		}
		plain = append(plain, item[i])
	}
	return "", false
}

// indexOutside returns the position of the first of chars that is outside quotes and brackets, or the
// length of text. It returns -1 if those do not pair up.
func indexOutside(text, chars string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(text) && depth >= 0; i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case depth == 0 && strings.IndexByte(chars, c) >= 0:
			return i
		}
	}
	if quote != 0 || depth != 0 {
		return -1
	}
	return len(text)
}

func splitItems(text, opening, closing string) (items []string, ok bool) {
	if len(text) < 2 || !strings.HasPrefix(text, opening) || !strings.HasSuffix(text, closing) {
		return nil, false
	}
	const space = " \t\r\n"
	if text = strings.Trim(text[1:len(text)-1], space); text == "" {
		return nil, true
	}
	for {
		end := indexOutside(text, ",")
		if end < 0 {
			return nil, false
		}
		if items = append(items, strings.Trim(text[:end], space)); end == len(text) {
			return items, true
		}
		text = text[end+1:]
	}
}

func eachMember(text string, visit func(key, value string) error) error {
	members, ok := splitItems(text, "{", "}")
	if !ok {
		return errNotMembers
	}
	for _, member := range members {
		at := indexOutside(member, ":=")
		if at < 0 || at == len(member) {
			return errNotMembers
		}
		if err := visit(strings.Trim(member[:at], " "), strings.Trim(member[at+1:], " ")); err != nil {
			return err
		}
	}
	return nil
}
