package codec

import (
	"encoding/binary"
	"errors"
	"reflect"
	"time"
	"unsafe"
)

var errCorrupt = errors.New("its encoded bytes are corrupt or cut short")

// need fails unless the input is sound.
func (s *step) need(sound bool) {
	if !sound {
		s.fail(errCorrupt)
	}
}

func (s *step) uvarint(buf []byte) (uint64, []byte) {
	n, width := binary.Uvarint(buf)
	s.need(width > 0)
	return n, buf[width:]
}

// counted cuts off a length and that many bytes.
func (s *step) counted(buf []byte) (data, rest []byte) {
	n, buf := s.uvarint(buf)
	s.need(n <= uint64(len(buf)))
	return buf[:n:n], buf[n:]
}

// borrow returns data as a string, without a copy. An empty one holds on to nothing.
func borrow(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	return unsafe.String(&data[0], len(data))
}

func (p *program) decode(buf []byte, v unsafe.Pointer, depth int) []byte {
	for i := range p.steps {
		s := &p.steps[i]
		at := unsafe.Add(v, s.offset)
		switch s.kind {
		case stepWord, stepFloat64Key:
			s.need(len(buf) >= 8)
			*(*[8]byte)(at), buf = [8]byte(buf), buf[8:]
		case stepRaw:
			s.need(len(buf) >= s.count)
			buf = buf[copy(memory(at, s.count), buf):]
		case stepString:
			var text []byte
			if len(buf) > 0 && int(buf[0]) < min(len(buf), 0x80) { // most lengths take one byte
				text, buf = buf[1:1+buf[0]], buf[1+buf[0]:]
			} else {
				text, buf = s.counted(buf)
			}
			*(*string)(at) = borrow(text)
		default:
			buf = s.decode(buf, at, depth)
		}
	}
	return buf
}

func (s *step) decode(buf []byte, at unsafe.Pointer, depth int) []byte {
	s.need(len(buf) > 0 && depth <= maxDepth)
	switch s.kind {
	case stepFloat32Key:
		s.need(len(buf) >= 4)
		return buf[copy(memory(at, 4), buf):]
	case stepSlice:
		return s.decodeSlice(buf, at, depth+1)
	case stepArray:
		return s.decodeMany(buf, at, s.count, depth)
	case stepMap:
		return s.decodeMap(buf, at, depth+1)
	case stepPointer:
		if *(*unsafe.Pointer)(at) = nil; buf[0] != 0 {
			s.need(buf[0] == 1 && len(buf) > s.elem.least)
			target := reflect.New(s.typ.Elem()).UnsafePointer()
			*(*unsafe.Pointer)(at) = target
			return s.elem.decode(buf[1:], target, depth+1)
		}
	case stepAny:
		if *(*any)(at) = nil; buf[0] != 0 {
			return s.decodeDynamic(buf, (*any)(at), depth)
		}
	case stepTime:
		return s.decodeTime(buf, (*time.Time)(at))
	case stepInstant:
		return s.decodeInstant(buf, (*time.Time)(at))
	case stepMarshaller:
		return s.unmarshal(buf, at)
	case stepMessage:
		return s.decodeMessage(buf, at)
	case stepHandle:
		id, rest := s.uvarint(buf)
		*(*Handle)(at) = Handle{ID: int(id)}
		return rest
	}
	s.need(buf[0] == 0) // nil, or the filler
	return buf[1:]
}

// length reads the length of a slice or a map, or -1 for nil. It is never more than the input could
// hold, so that corrupt input cannot ask for much memory.
func (s *step) length(buf []byte, least int) (int, []byte) {
	n, buf := s.uvarint(buf)
	s.need(n <= uint64(len(buf))+1 && (n == 0 || (n-1)*uint64(least) <= uint64(len(buf))))
	return int(n) - 1, buf
}

func (s *step) decodeSlice(buf []byte, at unsafe.Pointer, depth int) []byte {
	n, buf := s.length(buf, s.elem.least)
	h := (*sliceHeader)(at)
	if *h = (sliceHeader{}); n < 0 {
		return buf
	}
	// Memory with no pointers needs no type, which saves going through reflect.
	switch size := n * int(s.elem.size); {
	case s.elem.pointerFree && s.elem.size%2 == 1:
		*h = sliceHeader{unsafe.Pointer(unsafe.SliceData(make([]byte, size))), n, n}
	case s.elem.pointerFree || n == 0:
		*h = sliceHeader{unsafe.Pointer(unsafe.SliceData(make([]uint64, (size+7)/8))), n, n}
	default:
		s.value(at).Grow(n)
		h.len, h.cap = n, n
	}
	return s.decodeMany(buf, h.data, n, depth)
}

func (s *step) decodeMany(buf []byte, first unsafe.Pointer, n, depth int) []byte {
	s.need(len(buf) >= n*s.elem.least)
	if s.elem.verbatim {
		return buf[copy(memory(first, n*s.elem.least), buf):]
	}
	for i := range n {
		buf = s.elem.decodeLeaving(buf, (n-1-i)*s.elem.least, s.elem.at(first, i), depth)
	}
	return buf
}

// decodeLeaving hides the bytes that later elements need at the least. Otherwise each level of a nested
// value could claim the same bytes, and a little corrupt input could allocate its square.
func (p *program) decodeLeaving(buf []byte, spare int, v unsafe.Pointer, depth int) []byte {
	end := len(buf) - spare
	return buf[end-len(p.decode(buf[:end], v, depth)):]
}

func (s *step) decodeMap(buf []byte, at unsafe.Pointer, depth int) []byte {
	least := s.key.least + s.elem.least
	n, buf := s.length(buf, least)
	if *(*unsafe.Pointer)(at) = nil; n < 0 {
		return buf
	}
	m := reflect.MakeMapWithSize(s.typ, n)
	key, elem := reflect.New(s.typ.Key()), reflect.New(s.typ.Elem())
	for later := n - 1; later >= 0; later-- {
		buf = s.key.decodeLeaving(buf, later*least+s.elem.least, key.UnsafePointer(), depth)
		buf = s.elem.decodeLeaving(buf, later*least, elem.UnsafePointer(), depth)
		s.need(s.key.pointerFree || key.Elem().Comparable())
		m.SetMapIndex(key.Elem(), elem.Elem())
	}
	*(*unsafe.Pointer)(at) = m.UnsafePointer()
	return buf
}
