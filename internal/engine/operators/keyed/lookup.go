package keyed

import (
	"bytes"
	"sync"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
)

// driverCalls keeps concurrent actions from calling one partitioner's function at once.
var driverCalls sync.Mutex

// everywhere is a lookup's Layout.Data when the key could be in any partition.
const everywhere = -1

// Lookup gives the values of the pairs of n's input that have the wanted key. If the input's partitioner says where
// they are, n has that one partition.
func Lookup(n *graph.Node, wanted unsafe.Pointer) graph.Flow {
	pairs := pairsOf(n.Inputs[0])
	keyCodec := keysOf(n, pairs.key)

	n.Needs = func(_ int, own graph.Need) graph.Need { return own &^ graph.Placement }
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		in, known := placementOf(pairs.key, r.Input(0))
		if !known && (!isSorted(pairs.key, r.Input(0)) || !r.Adapts()) {
			r.Narrow(0, nil)
			return graph.Layout{Partitions: in.Partitions, Data: graph.Encode(everywhere)}, nil
		}
		if !known && r.Previewing() { // the sort has no bounds yet
			r.Narrow(0, func(int) []int { return nil })
			return graph.Layout{Partitions: 1}, nil
		}
		home, err := homeOf(r, in, newKeyer(keyCodec), wanted)
		r.Narrow(0, func(int) []int { return []int{home} })
		return graph.Layout{Partitions: 1, Data: graph.Encode(home)}, err
	}

	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		if home := graph.Data[int](t, n); home != everywhere {
			partition = home
		}
		keys := newKeyer(keyCodec)
		want, wantLong := keys.pack(wanted)
		wantLong = bytes.Clone(wantLong)
		pairs.each(t, partition, func(pair unsafe.Pointer) {
			if got, long := keys.pack(pair); got == want && (!got.isLong() || bytes.Equal(long, wantLong)) {
				emit(pairs.valueOf(pair))
			}
		})
	}
}

// homeOf finds a key's partition on the driver.
func homeOf(r *graph.Resolver, in placement, keys keyer, k unsafe.Pointer) (int, error) {
	packed, long := keys.pack(k)
	if in.Partitioner.Kind == graph.ByHash {
		return packed.bucket(partitionSeed, in.Partitions), nil
	}
	owner, err := r.Node(in.Partitioner.Owner)
	if err != nil {
		return 0, err
	}
	custom, err := customOf(keys.codec.Reflect(), owner, func() *graph.Layout { return &owner.Resolved().Layout })
	if err != nil {
		return 0, err
	}
	driverCalls.Lock()
	defer driverCalls.Unlock()
	canonical := keys.codec.New()
	keys.unpack(canonical, packed, long)
	return custom.place(canonical)
}
