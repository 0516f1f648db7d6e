package unkeyed

import (
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
)

// Cache declares a node that keeps each partition of its input once it has been computed.
func Cache(in *graph.Node) *graph.Node {
	n := graph.Declare(in.Plan(), "Cache", nil, in)
	n.HasEffect, n.Fresh, n.Needs = true, true, storing
	n.Resolve = func(resolver *graph.Resolver) (graph.Layout, error) {
		resolver.Cache()
		return graph.KeepPartitioner(resolver)
	}
	c := n.Codec(in.Record())
	return n.Yield(in.Record(), func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		t.Worker.ReadCached(t, n, partition, func(write func([]byte)) {
			var scratch []byte
			in.EachInOrder(t, partition, func(record unsafe.Pointer) { write(c.Bytes(record, &scratch)) })
		}, graph.Decoding(t, c, emit))
	})
}

// storing is the Needs of a node that keeps its input. What another Dataset will need of that is unknown, and one reason
// to keep pairs is their placement.
func storing(_ int, own graph.Need) graph.Need {
	if own&graph.Returned != 0 {
		own |= graph.Placement
	}
	return own &^ graph.Repeated
}
