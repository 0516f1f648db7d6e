package sorting

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
)

// The keys of rdd.Descending and rdd.WithinPartitions.
const (
	DescendingOption       graph.OptionKey[bool] = "Descending"
	WithinPartitionsOption graph.OptionKey[bool] = "WithinPartitions"
)

// ByKey makes n a sort of its input's pairs by their keys. compare is the keys' natural order.
func ByKey(n *graph.Node, compare Compare) graph.Flow {
	key, value := n.Inputs[0].Record().Field(0), n.Inputs[0].Record().Field(1)
	descending, _ := DescendingOption.Of(n)
	s := operator{node: n, order: naturalOrder(key.Type, n.Codec(key.Type), compare, descending), values: n.Codec(value.Type), valueOffset: value.Offset}
	return s.declare(graph.Partitioner{Kind: graph.ByRange, Owner: n.ID, Key: key.Type.String()})
}

// ByFunc makes n a sort of its input's records. Each is a key, with an empty value.
func ByFunc(n *graph.Node, compare Compare) graph.Flow {
	key := n.Inputs[0].Record()
	descending, _ := DescendingOption.Of(n)
	s := operator{node: n, order: customOrder(key, n.Codec(key), compare, descending), values: n.Codec(reflect.TypeFor[struct{}]())}
	return s.declare(graph.Partitioner{})
}

// operator sorts a node's only input, whose records start with their keys.
type operator struct {
	node        *graph.Node
	order       *order
	values      *codec.Type
	valueOffset uintptr
}

// declare takes the partitioner that the result has if it is shuffled.
func (s *operator) declare(partitioner graph.Partitioner) graph.Flow {
	n := s.node
	within, _ := WithinPartitionsOption.Of(n)
	if within {
		n.Resolve = graph.KeepPartitioner
	} else {
		s.shuffleByRange(partitioner)
	}
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		sorter := newSorter(t, s.order)
		defer sorter.close()
		if within {
			framer := s.framer()
			n.Inputs[0].Each(t, partition, func(record unsafe.Pointer) { sorter.add(framer.frame(record)) })
		} else {
			t.Worker.ReadShuffle(t, t.Layout(n).Shuffles[0], partition, sorter.addBlock)
		}
		if s.order.keys.Reflect() == n.Record() {
			sorter.drain(func(r *record) { emit(r.key) })
			return
		}
		pair := reflect.New(n.Record()).UnsafePointer()
		sorter.drain(func(r *record) {
			s.order.keys.Assign(pair, r.key)
			s.values.Decode(r.value, unsafe.Add(pair, s.valueOffset))
			emit(pair)
		})
	}
}

func (s *operator) framer() *framer { return newFramer(s.order.keys, s.values, s.valueOffset) }

// shuffleByRange brings the input as frames, with a range of keys in each partition.
func (s *operator) shuffleByRange(partitioner graph.Partitioner) {
	n, in, asked := s.node, s.node.Inputs[0], s.node.Partitions()
	sample := n.AddRoutine(sampleRoutine(s.order, func(t *graph.Task, partition int, sampler *sampler) {
		framer := s.framer()
		in.Each(t, partition, func(record unsafe.Pointer) {
			if sampler.wants() {
				sampler.add(framer.frame(record))
			}
		})
	}))
	write := n.AddRoutine(func(t *graph.Task, partition int, _ []byte) []byte {
		framer, locate := s.framer(), s.order.locator(graph.Derive(t, n, s.decodeBounds))
		in.Each(t, partition, func(record unsafe.Pointer) { t.Must(t.Output.Write(locate(record), framer.frame(record))) })
		return nil
	})
	if n.Needs = graph.Needing(graph.Repeated); asked == 1 { // which takes no sample
		n.Needs = graph.Needing(0)
	}
	n.Shared = keyed.Ranges{Key: s.order.keys, Locator: func(data []byte) func(unsafe.Pointer) int { return s.order.locator(s.decodeBounds(data)) }}
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		bounds, err := planRanges(r, s.order, sample, asked)
		if err != nil {
			return graph.Layout{}, err
		}
		r.Shuffle(0, bounds.Len()+1, write)
		data := s.boundsCodec().Append(nil, bounds.Address())
		return graph.Layout{Partitions: bounds.Len() + 1, Partitioner: partitioner, Bytes: r.Input(0).Bytes, Data: data}, nil
	}
}

func (s *operator) boundsCodec() *codec.Type {
	return codec.MustOf(reflect.SliceOf(s.order.keys.Reflect()))
}

func (s *operator) decodeBounds(data []byte) codec.Slice {
	bounds := s.order.makeKeys(0)
	s.boundsCodec().Decode(data, bounds.Address())
	return bounds
}
