// Package sorting orders more records than fit in memory, and cuts an order into even ranges.
//
// A record is a key and a value, held as a frame of bytes so that the collector has nothing to scan and
// memory is easy to count. The frames that are in memory are radix sorted by 8-byte digests of their keys'
// columns. A number or a string in its natural order is one column. For a custom order the columns are guessed,
// and the result is checked with the user's function. Where that fails, each block of frames is decoded once and
// sorted while it is in the processor's cache, and the blocks are merged. What does not fit the task's budget
// goes to disk in sorted runs, which are merged in the same way.
package sorting

import (
	"cmp"
	"reflect"

	"github.com/wick/wick/internal/engine/codec"
)

// Order is a way to sort keys of type K. It holds no state, but its function may be a user's closure.
type Order[K any] struct {
	keys    *codec.Codec[K]
	compare func(a, b K) int
	// A natural order is that of its one column. A custom one may turn out to follow any of them.
	natural bool
	columns []column
}

// Custom orders keys by a function, as slices.SortFunc does.
func Custom[K any](keys *codec.Codec[K], compare func(a, b K) int, descending bool) *Order[K] {
	o := &Order[K]{keys: keys, compare: compare, columns: appendColumns(nil, reflect.TypeFor[K](), 0)}
	if descending {
		o.compare = func(a, b K) int { return compare(b, a) }
	}
	return o
}

// Natural orders keys as [cmp.Compare] does.
func Natural[K cmp.Ordered](keys *codec.Codec[K], descending bool) *Order[K] {
	o := Custom(keys, cmp.Compare[K], descending)
	o.natural, o.columns = true, o.columns[:1]
	if descending {
		o.columns[0] = o.columns[0].reversed()
	}
	return o
}
