package sorting

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
)

// TopByKey pairs each key of n's input with its count greatest values, greatest first. A key's accumulator is a slice,
// which becomes a heap once it is full.
//
//go:noinline
func TopByKey[V any](n *graph.Node, count int, compare func(a, b V) int) graph.Flow {
	h, offered := newHeaps(n, count, reflect.TypeFor[V](), CompareBy(compare)), new(V)
	add := func(kept []V, v V) []V {
		if len(kept) >= count {
			*offered = v
			h.offer(unsafe.Pointer(unsafe.SliceData(kept)), len(kept), unsafe.Pointer(offered))
		} else if kept = append(kept, v); len(kept) == count {
			h.arrange(unsafe.Pointer(unsafe.SliceData(kept)), count)
		}
		return kept
	}
	return h.sorted(n, keyed.CombinePairs(n, keyed.AggregatorOf(func(v V) []V { return add(nil, v) }, add, func(kept, more []V) []V {
		for _, v := range more {
			kept = add(kept, v)
		}
		return kept
	})))
}

// heaps works on arrays of values that have their least first. Each is given by its start and its length.
type heaps struct {
	values  *codec.Type
	compare Compare
	spare   unsafe.Pointer
}

func newHeaps(n *graph.Node, count int, value reflect.Type, compare Compare) *heaps {
	if count < 0 {
		n.Refuse(fmt.Errorf("%d values were asked for; give 0 or more", count))
	}
	n.Detail = fmt.Sprint(count, " values")
	values := n.Codec(value)
	return &heaps{values, thenByContent(value, values, compare), reflect.New(value).UnsafePointer()}
}

func (h *heaps) at(heap unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(heap, uintptr(i)*h.values.Size())
}

// sink puts *v, which is outside the heap, in place of element i or below it.
func (h *heaps) sink(heap unsafe.Pointer, n, i int, v unsafe.Pointer) {
	for child := 2*i + 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && h.compare(h.at(heap, child+1), h.at(heap, child)) < 0 {
			child++
		}
		if h.compare(v, h.at(heap, child)) <= 0 {
			break
		}
		h.values.Assign(h.at(heap, i), h.at(heap, child))
	}
	h.values.Assign(h.at(heap, i), v)
}

// offer replaces the least value by *v, if that is greater.
func (h *heaps) offer(heap unsafe.Pointer, n int, v unsafe.Pointer) {
	if n > 0 && h.compare(v, heap) > 0 {
		h.sink(heap, n, 0, v)
	}
}

// arrange makes a heap of any array.
func (h *heaps) arrange(heap unsafe.Pointer, n int) {
	for i := n/2 - 1; i >= 0; i-- {
		h.values.Assign(h.spare, h.at(heap, i))
		h.sink(heap, n, i, h.spare)
	}
}

// sorted puts the slice of each pair in order, greatest first.
func (h *heaps) sorted(n *graph.Node, pairs graph.Flow) graph.Flow {
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		offset := n.Record().Field(1).Offset
		pairs(t, partition, func(pair unsafe.Pointer) {
			kept := *(*[]struct{})(unsafe.Add(pair, offset)) // for its start and its length
			heap := unsafe.Pointer(unsafe.SliceData(kept))
			h.arrange(heap, len(kept))
			for last := len(kept) - 1; last > 0; last-- {
				h.values.Assign(h.spare, h.at(heap, last))
				h.values.Assign(h.at(heap, last), heap)
				h.sink(heap, last, 0, h.spare)
			}
			emit(pair)
		})
	}
}
