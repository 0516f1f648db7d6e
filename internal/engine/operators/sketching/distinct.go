package sketching

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/axiomhq/hyperloglog"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// leastDistinctError is what the library's most registers give, 2 to the 18th.
const leastDistinctError = 0.0021

// registers is a HyperLogLog sketch without its marshalling.
type registers hyperloglog.Sketch

func (r *registers) sketch() *hyperloglog.Sketch { return (*hyperloglog.Sketch)(r) }

// distinct counts hashes. The standard error of m registers is 1.04 over the root of m.
func distinct(n *graph.Node) kind[registers, uint64, int64] {
	precision := uint8(math.Ceil(2 * math.Log2(1.04/errorOf(n, leastDistinctError))))
	return kind[registers, uint64, int64]{
		empty: func() *registers {
			s, _ := hyperloglog.NewSketch(precision, true) // which is in range
			return (*registers)(s)
		},
		add:      func(r *registers, hash uint64) { r.sketch().InsertHash(hash) },
		merge:    func(into, from *registers) { _ = into.sketch().Merge(from.sketch()) }, // they have one precision
		estimate: func(r *registers) int64 { return int64(r.sketch().Estimate()) },
	}
}

// hasher hashes values of that type, which are alike if they would be one key.
func hasher(n *graph.Node, t reflect.Type) func(unsafe.Pointer) uint64 {
	values, err := codec.OfKeys(t)
	if err != nil {
		n.Refuse(err)
	}
	var scratch []byte
	return func(v unsafe.Pointer) uint64 { return codec.Hash(values.Bytes(v, &scratch)) }
}

// CountDistinct estimates the number of distinct records of first's input. It returns the node that yields that.
func CountDistinct(first *graph.Node) *graph.Node {
	in := first.Inputs[0]
	hash := hasher(first, in.Record())
	return distinct(first).overall(first, func(t *graph.Task, partition int, emit func(uint64)) {
		in.Each(t, partition, func(v unsafe.Pointer) { emit(hash(v)) })
	})
}

// HashValues has n yield the pairs of its input with hashes for values, as records of that type. A combiner need not copy those.
func HashValues(n *graph.Node, record reflect.Type) *graph.Node {
	in := n.Inputs[0]
	value := in.Record().Field(1).Type
	n.Resolve, n.PerRecord = graph.KeepPartitioner, true
	return n.Yield(record, mapValues(n, in.Each, value, hasher(n, value)))
}

// CountDistinctByKey has n yield each key of its input, a [HashValues], with the number of its distinct values.
func CountDistinctByKey(n *graph.Node, record reflect.Type) *graph.Node {
	return distinct(n).byKey(n, record)
}
