package unkeyed

import (
	"fmt"
	"iter"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
)

// Pairs is an [graph.Flow] of two values at a time.
type Pairs func(t *graph.Task, partition int, emit func(left, right unsafe.Pointer))

// Zip pairs the records of n's two inputs by position.
func Zip(n *graph.Node) Pairs {
	GoByOrder(n, resolveSideBySide(n))
	c := n.Codec(n.Inputs[1].Record())
	return func(t *graph.Task, partition int, emit func(left, right unsafe.Pointer)) {
		held := newSpool(t, c)
		defer held.close()
		held.fill(n.Inputs[1], partition)
		right, paired := held.reader(), 0
		uneven := func(side string) {
			t.Fail(graph.Final(n.Wrap(fmt.Errorf("partition %d of its %s input ends after %d records, and that of the other goes on; "+
				"to pair by overall position, use ZipWithIndex and Join", partition, side, paired))))
		}
		n.Inputs[0].EachInOrder(t, partition, func(left unsafe.Pointer) {
			if !right.next() {
				uneven("second")
			}
			paired++
			emit(left, right.record)
		})
		if right.next() {
			uneven("first")
		}
	}
}

// ZipPartitions returns a function that holds a partition of n's second input while use reads it, and the first's.
func ZipPartitions(n *graph.Node, keepsKeys bool) func(t *graph.Task, partition int, use func(right iter.Seq[unsafe.Pointer])) {
	GoByOrder(n, func(r *graph.Resolver) (graph.Layout, error) { // use may pair by position
		layout, err := resolveSideBySide(n)(r)
		if keepsKeys {
			layout.Partitioner = r.Input(0).Partitioner
		}
		return layout, err
	})
	n.Needs = graph.Needing(graph.Exact | graph.Together)
	c := n.Codec(n.Inputs[1].Record())
	return func(t *graph.Task, partition int, use func(iter.Seq[unsafe.Pointer])) {
		right := newSpool(t, c)
		defer right.close()
		right.fill(n.Inputs[1], partition)
		t.Memory.Steady(func() { use(right.all) })
	}
}

func resolveSideBySide(n *graph.Node) func(*graph.Resolver) (graph.Layout, error) {
	return func(r *graph.Resolver) (graph.Layout, error) {
		left, right := r.Input(0), r.Input(1)
		if left.Partitions != right.Partitions {
			return graph.Layout{}, n.Wrap(fmt.Errorf("its inputs have %d and %d partitions; give them the same number",
				left.Partitions, right.Partitions))
		}
		r.Narrow(0, nil)
		r.Narrow(1, nil)
		return graph.Layout{Partitions: left.Partitions, Bytes: min(left.Bytes+right.Bytes, maxEstimate)}, nil
	}
}

// Cartesian pairs every record of n's first input with every record of its second.
func Cartesian(n *graph.Node) Pairs {
	n.Expands, n.Needs = true, graph.Needing(graph.Repeated)
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		left, right := r.Input(0), r.Input(1)
		columns := right.Partitions
		r.Narrow(0, func(partition int) []int { return []int{partition / columns} })
		r.Narrow(1, func(partition int) []int { return []int{partition % columns} })
		// The numbers of records are unknown, so this is only what the tasks read.
		bytes := min(float64(left.Bytes)*float64(columns)+float64(right.Bytes)*float64(left.Partitions), maxEstimate)
		layout := graph.Layout{Partitions: left.Partitions * columns, Bytes: int64(bytes), Data: graph.Encode(columns)}
		return layout, checkPartitionTotal(n, layout.Partitions)
	}
	c := n.Codec(n.Inputs[1].Record())
	return func(t *graph.Task, partition int, emit func(left, right unsafe.Pointer)) {
		columns := graph.Data[int](t, n)
		held := newSpool(t, c)
		defer held.close()
		held.fill(n.Inputs[1], partition%columns)
		right := held.reader()
		n.Inputs[0].Each(t, partition/columns, func(left unsafe.Pointer) {
			for right.rewind(); right.next(); {
				emit(left, right.record)
			}
		})
	}
}

// ZipWithIndex pairs each record of n's input with its position, an int64.
func ZipWithIndex(n *graph.Node) Pairs {
	in := n.Inputs[0]
	count := n.AddRoutine(func(t *graph.Task, partition int, _ []byte) []byte {
		return graph.AppendCount(nil, in.Count(t, partition))
	})
	GoByOrder(n, func(r *graph.Resolver) (graph.Layout, error) {
		starts := []int64{0}
		if last := r.Input(0).Partitions - 1; last > 0 {
			counts, err := r.Run(0, graph.Job{Name: "count", Routine: count, Partitions: graph.Consecutive(0, last), Relied: true})
			if err != nil {
				return graph.Layout{}, err
			}
			for i, result := range counts {
				starts = append(starts, starts[i]+graph.ParseCount(result))
			}
		}
		layout, err := graph.DropPartitioner(r)
		layout.Data = graph.Encode(starts)
		return layout, err
	})
	return func(t *graph.Task, partition int, emit func(left, right unsafe.Pointer)) {
		starts := graph.Data[[]int64](t, n)[partition:]
		next := starts[0]
		in.EachInOrder(t, partition, func(record unsafe.Pointer) {
			emit(record, unsafe.Pointer(&next))
			next++
		})
		if len(starts) > 1 && next != starts[1] {
			t.Fail(graph.Final(n.Wrap(fmt.Errorf("partition %d had %d records when it was counted and has %d now, so the positions "+
				"would be wrong; Checkpoint an input that can change", partition, starts[1]-starts[0], next-starts[0]))))
		}
	}
}

// ZipWithUniqueID pairs each record of n's input with an int64 that no other has.
func ZipWithUniqueID(n *graph.Node) Pairs {
	GoByOrder(n, graph.DropPartitioner)
	return func(t *graph.Task, partition int, emit func(left, right unsafe.Pointer)) {
		id, step := int64(partition), int64(t.Layout(n).Partitions)
		n.Inputs[0].EachInOrder(t, partition, func(record unsafe.Pointer) {
			emit(record, unsafe.Pointer(&id))
			id += step
		})
	}
}
