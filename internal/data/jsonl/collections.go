package jsonl

import (
	"encoding/json"
	"reflect"
	"unsafe"
)

// sliceHeader is a slice of any type.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// noElements is where an empty slice points.
var noElements struct{ _ [0]uint64 }

// slice decodes over the elements that the slice has already, as encoding/json does when a key repeats.
func (d *decoder) slice(n *node, s string, i int, dst unsafe.Pointer) int {
	list, elem := (*sliceHeader)(dst), n.elem
	i, more := firstItem(s, i, ']', d.depth)
	if !more {
		*list = sliceHeader{data: unsafe.Pointer(&noElements)}
		return i
	}
	d.depth++
	for list.len = 0; more; i, more = nextItem(s, i, ']') {
		switch {
		case list.len < list.cap:
		case list.cap == 0:
			list.data, list.cap = d.take(elem), 1
		case d.slabs[elem.id].Extend(list.data, list.cap):
			list.cap++
		default:
			n.at(dst).Grow(1)
		}
		i = d.value(elem, s, i, unsafe.Add(list.data, uintptr(list.len)*elem.size))
		list.len++
	}
	d.depth--
	return i
}

// array drops the items that it has no room for, and clears the elements that get none.
func (d *decoder) array(n *node, s string, i int, dst unsafe.Pointer) int {
	count, room := 0, n.typ.Len()
	i, more := firstItem(s, i, ']', d.depth)
	d.depth++
	for ; more; i, more = nextItem(s, i, ']') {
		if count == room {
			i = skipValue(s, i, d.depth)
			continue
		}
		i = d.value(n.elem, s, i, unsafe.Add(dst, uintptr(count)*n.elem.size))
		count++
	}
	d.depth--
	for ; count < room; count++ {
		n.at(dst).Index(count).SetZero()
	}
	return i
}

// mapStore fills maps of one type. Its functions take the address of the map.
type mapStore struct {
	make func(m unsafe.Pointer)
	// move stores an entry, and leaves its key and its value zero.
	move func(m, key, value unsafe.Pointer)
}

func typedStore[V any]() mapStore {
	return mapStore{
		make: func(m unsafe.Pointer) { *(*map[string]V)(m) = map[string]V{} },
		move: func(m, key, value unsafe.Pointer) {
			var zero V
			(*(*map[string]V)(m))[*(*string)(key)] = *(*V)(value)
			*(*string)(key), *(*V)(value) = "", zero
		},
	}
}

// storeOf needs no reflection for the usual types of map.
func storeOf(t reflect.Type) mapStore {
	if t.Key() == reflect.TypeFor[string]() {
		switch t.Elem() {
		case reflect.TypeFor[string]():
			return typedStore[string]()
		case reflect.TypeFor[any]():
			return typedStore[any]()
		case reflect.TypeFor[int]():
			return typedStore[int]()
		case reflect.TypeFor[int64]():
			return typedStore[int64]()
		case reflect.TypeFor[float64]():
			return typedStore[float64]()
		}
	}
	return mapStore{
		make: func(m unsafe.Pointer) { reflect.NewAt(t, m).Elem().Set(reflect.MakeMap(t)) },
		move: func(m, key, value unsafe.Pointer) {
			k, v := reflect.NewAt(t.Key(), key).Elem(), reflect.NewAt(t.Elem(), value).Elem()
			reflect.NewAt(t, m).Elem().SetMapIndex(k, v)
			k.SetZero()
			v.SetZero()
		},
	}
}

// entries adds the members of an object to a map.
func (d *decoder) entries(n *node, s string, i int, dst unsafe.Pointer) int {
	if *(*unsafe.Pointer)(dst) == nil {
		n.store.make(dst)
	}
	key, value := d.take(n.key), d.take(n.elem)
	i, more := firstItem(s, i, '}', d.depth)
	d.depth++
	for ; more; i, more = nextItem(s, i, '}') {
		if i = skipSpace(s, d.mapKey(n.key, s, i, key)); at(s, i) != ':' {
			return stopped
		}
		i = d.value(n.elem, s, skipSpace(s, i+1), value)
		n.store.move(dst, key, value)
	}
	d.depth--
	return i
}

func (d *decoder) mapKey(n *node, s string, i int, dst unsafe.Pointer) int {
	if at(s, i) != '"' {
		return stopped
	}
	if n.kind != signedKind && n.kind != unsignedKind {
		return d.value(n, s, i, dst)
	}
	text, end := d.strings.read(s, i)
	if !n.parseNumber(text, dst) {
		return d.fail(fault{err: &json.UnmarshalTypeError{Value: "number " + text, Type: n.typ}})
	}
	return end
}

// dynamic stores a value other than null in an any.
func (d *decoder) dynamic(n *node, s string, i int, dst *any) (end int) {
	switch at(s, i) {
	case '"':
		*dst, end = d.strings.read(s, i)
	case 't', 'f':
		var truth bool
		end = readBool(s, i, unsafe.Pointer(&truth))
		*dst = truth
	case '[':
		list := (*[]any)(d.take(n.list))
		end = d.slice(n.list, s, i, unsafe.Pointer(list))
		*dst, *list = *list, nil
	case '{':
		object := (*map[string]any)(d.take(n.object))
		end = d.entries(n.object, s, i, unsafe.Pointer(object))
		*dst, *object = *object, nil
	default:
		var f float64
		if f, end = shortFloat(s, i); end != stopped {
			*dst = f
		} else if end = skipValue(s, i, d.depth); end != stopped {
			var ok bool
			if *dst, ok = anyNumber(s[i:end]); !ok {
				return d.fail(fault{err: &json.UnmarshalTypeError{Value: "number " + s[i:end], Type: reflect.TypeFor[float64]()}})
			}
		}
	}
	return end
}
