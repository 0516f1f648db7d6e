package keyed

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// Regather gives an In node, whose flow is records, a way to place pairs that a join has [graph.Scattered]. That join was
// planned for the first action to need it, and a later one may count on the placement that it gave up.
func Regather(n *graph.Node, record reflect.Type, records graph.Flow) *graph.Node {
	if record.Kind() != reflect.Struct || record.NumField() != 2 {
		return n.Yield(record, records)
	}
	key := record.Field(0).Type
	write := n.AddRoutine(func(t *graph.Task, partition int, _ []byte) []byte {
		keys, err := codec.OfKeys(key)
		t.Must(err)
		r := &router{keyer: newKeyer(keys), task: t, node: n, partitions: t.Layout(n).Partitions}
		r.move(codec.MustOf(record), records, partition)
		return nil
	})
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		in, need := r.Input(0), r.Need()
		relied := need&graph.Together != 0 || need&graph.Reused != 0 && r.Estimate(0).Asked
		if !relied || in.Partitioner != scattered(key) {
			return graph.KeepPartitioner(r)
		}
		if _, err := codec.Of(record); err != nil {
			return graph.Layout{}, n.Wrap(fmt.Errorf("an earlier action ran its join without placing the keys, and they cannot be moved now: %w; "+
				"follow that join with PartitionBy", err))
		}
		r.Shuffle(0, in.Partitions, write)
		r.Decided("An earlier action ran its join without placing the keys. This one relies on their placement, so they are shuffled now.")
		return graph.Layout{Partitions: in.Partitions, Partitioner: hashed(key, in.Partitions).Partitioner, Bytes: in.Bytes}, nil
	}
	return n.Yield(record, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		if id := t.Layout(n).Shuffles[0]; id != 0 {
			readBuckets(t, id, partition, partition+1, nil)(graph.Decoding(t, codec.MustOf(record), emit))
		} else {
			records(t, partition, emit)
		}
	})
}
