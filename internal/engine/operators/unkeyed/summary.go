package unkeyed

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// maxDirectMerge is the most partitions whose summaries go straight to one task.
const maxDirectMerge = 256

// Summarize merges, in order, the summaries that each yields for the partitions of first's input. It
// returns a node of one partition, which the caller must produce, and the total there, if there is any.
//
// If there are very many partitions, first merges groups of neighbours, so that no task reads more than
// about the square root of their number. A graph is declared before that number is known, so first is
// always there; otherwise it is only the summaries, in their own stage.
func Summarize(first *graph.Node, summary reflect.Type, each graph.Flow, merge func(sum, next unsafe.Pointer)) (*graph.Node, graph.Flow) {
	c := first.Codec(summary)
	first.Needs = graph.Needing(0)
	writer := func(from graph.Flow, reducer func(t *graph.Task, partition int) int) graph.Routine {
		return func(t *graph.Task, partition int, _ []byte) []byte {
			from(t, partition, func(sum unsafe.Pointer) { t.Must(t.Output.Write(reducer(t, partition), c.Append(nil, sum))) })
			return nil
		}
	}

	toGroup := first.AddRoutine(writer(each, func(t *graph.Task, partition int) int { return partition / graph.Data[int](t, first) }))
	first.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		partitions := r.Input(0).Partitions
		if partitions <= maxDirectMerge {
			return graph.DropPartitioner(r)
		}
		size := int(math.Sqrt(float64(partitions)))
		groups := (partitions + size - 1) / size
		r.Shuffle(0, groups, toGroup)
		return graph.Layout{Partitions: groups, Data: graph.Encode(size)}, nil
	}
	group := merging(shuffled(first, c), c, merge)
	first.Yield(summary, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		if t.Layout(first).Shuffles[0] == 0 {
			each(t, partition, emit)
		} else {
			group(t, partition, emit)
		}
	})

	n := graph.Declare(first.Plan(), first.Op, nil, first)
	toTotal := n.AddRoutine(writer(first.Each, func(*graph.Task, int) int { return 0 }))
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		r.Shuffle(0, 1, toTotal)
		return graph.Layout{Partitions: 1}, nil
	}
	return n, merging(shuffled(n, c), c, merge)
}

// merging yields a partition's records merged into one, or nothing if it is empty.
func merging(in graph.Flow, c *codec.Type, merge func(sum, next unsafe.Pointer)) graph.Flow {
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		var sum unsafe.Pointer
		in(t, partition, func(next unsafe.Pointer) {
			if sum != nil {
				merge(sum, next)
				return
			}
			sum = c.New()
			c.Assign(sum, next)
		})
		if sum != nil {
			emit(sum)
		}
	}
}
