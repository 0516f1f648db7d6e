package keyed

import (
	"bytes"
	"sync"

	"github.com/wick/wick/internal/engine"
)

// driverCalls keeps concurrent actions from calling one partitioner's function at once.
var driverCalls sync.Mutex

// everywhere is a lookup's Layout.Data when the key could be in any partition.
const everywhere = -1

// Lookup gives the pairs of n's input that have the wanted key. If the input's partitioner says where
// they are, n has that one partition.
func Lookup[K comparable, V any](n *engine.Node, source Source[K, V], wanted K) Source[K, V] {
	keyCodec := engine.KeyOf[K](n)

	n.Resolve = func(r *engine.Resolver) (engine.Layout, error) {
		in, known := placementOf[K](r.Input(0))
		if !known {
			r.Narrow(0, nil)
			return engine.Layout{Partitions: in.Partitions, Data: engine.Encode(everywhere)}, nil
		}
		home, err := homeOf(r, in, newKeyer(keyCodec), wanted)
		r.Narrow(0, func(int) []int { return []int{home} })
		return engine.Layout{Partitions: 1, Data: engine.Encode(home)}, err
	}

	return func(t *engine.Task, partition int, yield func(K, V)) {
		if home := engine.Data[int](t, n); home != everywhere {
			partition = home
		}
		keys := newKeyer(keyCodec)
		want, wantLong := keys.pack(wanted)
		wantLong = bytes.Clone(wantLong)
		source(t, partition, func(k K, v V) {
			if got, long := keys.pack(k); got == want && (!got.isLong() || bytes.Equal(long, wantLong)) {
				yield(k, v)
			}
		})
	}
}

// homeOf finds a key's partition on the driver.
func homeOf[K comparable](r *engine.Resolver, in placement, keys keyer[K], k K) (int, error) {
	packed, long := keys.pack(k)
	if in.Partitioner.Kind == engine.ByHash {
		return packed.bucket(partitionSeed, in.Partitions), nil
	}
	owner, err := r.Node(in.Partitioner.Owner)
	if err != nil {
		return 0, err
	}
	custom, err := customOf[K](owner)
	if err != nil {
		return 0, err
	}
	driverCalls.Lock()
	defer driverCalls.Unlock()
	return custom.place(keys.unpack(packed, long))
}
