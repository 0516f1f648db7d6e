package keyed

import (
	"iter"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// Sided is a value from one of two inputs.
type Sided struct {
	Left    bool
	Value   unsafe.Pointer // valid until the next one
	Encoded []byte         // never changes
}

// StreamSides is [StreamGroups] for the keys of n's two inputs. A key's left values come before its right ones.
// n must yield pairs that have those keys.
func StreamSides(n *graph.Node) func(t *graph.Task, partition int, yield func(key unsafe.Pointer, values iter.Seq[*Sided])) {
	left := pairsOf(n.Inputs[0])
	x := newExchange(n, left, true)
	l, r := x.addInput(left, leftTag), x.addInput(pairsOf(n.Inputs[1]), rightTag)
	return func(t *graph.Task, partition int, yield func(unsafe.Pointer, iter.Seq[*Sided])) {
		keys, k := x.router(t), x.keys.New()
		codecs := [...]*codec.Type{leftTag: l.values, rightTag: r.values}
		sides := [...]Sided{leftTag: {Left: true, Value: l.values.New()}, rightTag: {Value: r.values.New()}}
		var current group
		values := func(yield func(*Sided) bool) {
			current.each(func(encoded []byte) bool {
				for len(encoded) > 0 {
					t.Check()
					s := &sides[encoded[0]]
					rest := codecs[encoded[0]].Decode(encoded[1:], s.Value)
					if s.Encoded, encoded = encoded[1:len(encoded)-len(rest)], rest; !yield(s) {
						return false
					}
				}
				return true
			})
		}
		both := func(yield rowFunc) {
			l.open(keys, partition).eachRow(yield)
			r.open(keys, partition).eachRow(yield)
		}
		eachGroup(t, 1, both, func(g group) {
			current = g
			keys.unpack(k, g.key, g.long)
			yield(k, values)
		})
	}
}
