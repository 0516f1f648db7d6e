package jsonl

import (
	"bytes"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
)

// Format writes each of n's records as a [speller] does.
func Format(n *graph.Node) text.Format {
	typ, fields := n.Inputs[0].Record(), checkForWriting()
	columnsOf(n, typ, fields)
	// A record's methods are called on a copy, since they may change their receiver.
	format, v := newSpeller(fields).formatOf(place{typ: typ, addressable: true}), reflect.New(typ)
	return text.Format{Suffix: ".jsonl", Append: func(buf []byte, record unsafe.Pointer) ([]byte, error) {
		v.Elem().Set(reflect.NewAt(typ, record).Elem())
		start := len(buf)
		buf, err := format(buf, v.UnsafePointer())
		if err == nil && hasLostBytes(buf[start:]) {
			err = fmt.Errorf("a string in %.200s is not UTF-8; read its source with files.Encoding, or use strings.ToValidUTF8", buf[start:])
		}
		return buf, err
	}}
}

// hasLostBytes looks for the escape that encoding/json puts in place of a byte that is not UTF-8. It
// writes a true U+FFFD unescaped.
func hasLostBytes(value []byte) bool {
	for {
		i := bytes.IndexByte(value, '\\')
		if i < 0 {
			return false
		}
		if bytes.HasPrefix(value[i:], []byte(`\ufffd`)) {
			return true
		}
		value = value[i+2:]
	}
}
