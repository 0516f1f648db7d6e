package unkeyed

import (
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// maxEstimate caps an estimate of bytes, so that sums of estimates do not overflow.
const maxEstimate = 1 << 50

// Union declares a node with the partitions of all the inputs.
func Union(inputs []*graph.Node) *graph.Node {
	n := graph.Declare(inputs[0].Plan(), "Union", nil, inputs...)
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) { return resolveUnion(n, r) }
	n.Needs = func(_ int, own graph.Need) graph.Need {
		if own&(graph.Reused|graph.Together) != 0 {
			own |= graph.Matched
		}
		return own
	}
	return n.Yield(inputs[0].Record(), func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		for i, s := range graph.Data[[]span](t, n) {
			if s.covers(partition) {
				inputs[i].Each(t, partition-s.Start, emit)
			}
		}
	})
}

// span is the partitions of a union that one input fills.
type span struct{ Start, End int }

func (s span) covers(partition int) bool { return s.Start <= partition && partition < s.End }

func resolveUnion(n *graph.Node, r *graph.Resolver) (graph.Layout, error) {
	out := graph.Layout{Partitioner: sharedPartitioner(r, len(n.Inputs))}
	spans := make([]span, len(n.Inputs))
	for i := range spans {
		in := r.Input(i)
		s := span{out.Partitions, out.Partitions + in.Partitions}
		if out.Partitioner.Kind != graph.Unpartitioned {
			s = span{0, in.Partitions}
		}
		spans[i], out.Partitions, out.Bytes = s, max(out.Partitions, s.End), min(out.Bytes+in.Bytes, maxEstimate)
		r.Narrow(i, func(partition int) []int {
			if s.covers(partition) {
				return []int{partition - s.Start}
			}
			return nil
		})
	}
	out.Data = graph.Encode(spans)
	return out, checkPartitionTotal(n, out.Partitions)
}

// sharedPartitioner returns the partitioner of all the inputs that have partitions, or none. Scattered pairs count as
// hashed ones, so that the number of partitions is the same whether or not a join has spread a key.
func sharedPartitioner(r *graph.Resolver, inputs int) graph.Partitioner {
	var first graph.Layout
	var scattered bool
	for i := range inputs {
		in := *r.Input(i)
		if in.Partitioner.Kind == graph.Scattered {
			in.Partitioner.Kind, scattered = graph.ByHash, scattered || in.Partitions > 0
		}
		switch {
		case in.Partitions == 0:
		case first.Partitions == 0:
			first = in
		case in.Partitioner != first.Partitioner || in.Partitions != first.Partitions:
			return graph.Partitioner{}
		}
	}
	if scattered {
		first.Partitioner.Kind = graph.Scattered
	}
	return first.Partitioner
}

func checkPartitionTotal(n *graph.Node, partitions int) error {
	if partitions > graph.MaxPartitions {
		return n.Wrap(fmt.Errorf("it would have %d partitions, and the limit is %d; Coalesce its inputs", partitions, graph.MaxPartitions))
	}
	return nil
}

// Coalesce declares a node that merges neighbouring partitions, so that there are at most n.
func Coalesce(input *graph.Node, n int) *graph.Node {
	node := graph.Declare(input.Plan(), "Coalesce", nil, input)
	node.CheckPartitions(n)
	node.Detail = fmt.Sprint(n, " partitions")
	node.Needs = func(_ int, own graph.Need) graph.Need {
		if n == 1 {
			return own & (graph.Repeated | graph.Exact)
		}
		return own&^graph.Placement | graph.Numbered
	}
	sources := func(inputs, partition int) (from, to int) {
		start, end := EvenSlice(uint64(inputs), min(n, inputs), partition)
		return int(start), int(end)
	}
	node.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		in := r.Input(0)
		r.Narrow(0, func(partition int) []int { return graph.Consecutive(sources(in.Partitions, partition)) })
		return graph.Layout{Partitions: min(n, in.Partitions), Bytes: in.Bytes, Data: graph.Encode(in.Partitions)}, nil
	}
	return node.Yield(input.Record(), func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		for from, to := sources(graph.Data[int](t, node), partition); from < to; from++ {
			t.Check()
			input.Each(t, from, emit)
		}
	})
}

// Repartition declares a node that deals records in turn into n partitions.
func Repartition(input *graph.Node, n int) *graph.Node {
	node := graph.Declare(input.Plan(), "Repartition", nil, input)
	node.CheckPartitions(n)
	node.Detail = fmt.Sprint(n, " partitions")
	node.Needs = graph.Needing(0)
	c := node.Codec(input.Record())
	write := node.AddRoutine(func(t *graph.Task, partition int, _ []byte) []byte {
		var scratch []byte
		// The starts are spread evenly, so that short partitions do not pile up on a few reducers.
		next := partition * n / graph.Data[int](t, node)
		input.EachInOrder(t, partition, func(record unsafe.Pointer) {
			t.Must(t.Output.Write(next, c.Bytes(record, &scratch)))
			if next++; next == n {
				next = 0
			}
		})
		return nil
	})
	node.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		in := r.Input(0)
		r.Shuffle(0, n, write).OrderSensitive = true
		return graph.Layout{Partitions: n, Bytes: in.Bytes, Data: graph.Encode(in.Partitions)}, nil
	}
	return node.Yield(input.Record(), shuffled(node, c))
}

// GoByOrder gives that Resolve to a node whose records depend on the order of its input.
func GoByOrder(n *graph.Node, resolve func(*graph.Resolver) (graph.Layout, error)) {
	n.Needs = func(_ int, own graph.Need) graph.Need { return own&graph.Together | graph.Exact }
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		r.OrderSensitive()
		return resolve(r)
	}
}

// shuffled reads the records that n's only input wrote to a shuffle.
func shuffled(n *graph.Node, c *codec.Type) graph.Flow {
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		decode := graph.Decoding(t, c, emit)
		t.Worker.ReadShuffle(t, t.Layout(n).Shuffles[0], partition, func(chunk []byte, _ int) { decode(chunk) })
	}
}

// EvenSlice returns the positions that slice i of count covers.
func EvenSlice(length uint64, count, i int) (from, to uint64) {
	start := func(i int) uint64 {
		hi, lo := bits.Mul64(uint64(i), length)
		position, _ := bits.Div64(hi, lo, uint64(count))
		return position
	}
	return start(i), start(i + 1)
}
