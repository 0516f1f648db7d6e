package sorting

import (
	"bytes"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// ByContent returns an order in which two values of type t tie only if they are alike in every way. What it picks
// depends on the values alone, and not on the partitions, spills or retries that brought them. Use it on one goroutine.
//
// Columns go first, since they need no encoding, and since a radix sort can guess them.
func ByContent(n *graph.Node, t reflect.Type) Compare {
	return thenByContent(t, n.Codec(t), func(_, _ unsafe.Pointer) int { return 0 })
}

// thenByContent breaks compare's ties as [ByContent] does.
func thenByContent(t reflect.Type, values *codec.Type, compare Compare) Compare {
	columns := appendColumns(nil, t, 0)
	var x, y []byte
	return func(a, b unsafe.Pointer) int {
		if order := compare(a, b); order != 0 {
			return order
		}
		for _, c := range columns {
			if order := c.slope(step{b, a}); order != 0 {
				return order
			}
		}
		x, y = values.AppendCanonical(x[:0], a), values.AppendCanonical(y[:0], b)
		return bytes.Compare(x, y)
	}
}

// Least merges two values into the one that is first [ByContent].
//
//go:noinline
func Least[V any](n *graph.Node) func(a, b V) V {
	compare, both := ByContent(n, reflect.TypeFor[V]()), new([2]V)
	return func(a, b V) V {
		if both[0], both[1] = a, b; compare(unsafe.Pointer(&both[1]), unsafe.Pointer(&both[0])) < 0 {
			return b
		}
		return a
	}
}
