package keyed

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/wick/wick/internal/engine/graph"
)

// gathered is one partition of a small side.
type gathered struct {
	Rows  []byte
	Count int64
}

// footprint is the most that a worker needs to build a table of the rows: an entry, its slots and a line
// of the log for each, and their bytes as they came, as logged and as sealed.
func (g gathered) footprint() int64 {
	return g.Count*(tableRowBytes+logRowBytes) + 3*int64(len(g.Rows))
}

func errNotSmall(n *graph.Node, limit int64) error {
	return n.Wrap(fmt.Errorf("its small side needs over %s of memory, the most that a task can spare for it; "+
		"use a join that shuffles, or raise --executor-memory", humanize.IBytes(uint64(limit))))
}

// BroadcastJoin joins n's first input, where it lies, with the whole of its second. The driver gathers
// that once, and each worker builds one table of it for all its tasks. keep has no LoneRight.
func BroadcastJoin(n *graph.Node, keep Keep) graph.Flow {
	large, small := pairsOf(n.Inputs[0]), pairsOf(n.Inputs[1])
	keyCodec, lefts, rights := keysOf(n, large.key), n.Codec(large.value), n.Codec(small.value)

	gather := n.AddRoutine(func(t *graph.Task, partition int, arg []byte) []byte {
		var g gathered
		var scratch []byte
		limit, keys := graph.Decode[int64](arg), newKeyer(keyCodec)
		small.each(t, partition, func(pair unsafe.Pointer) {
			packed, long := keys.pack(pair)
			g.Rows = appendRow(g.Rows, packed, long, rights.Bytes(small.valueOf(pair), &scratch))
			if g.Count++; g.footprint() > limit {
				t.Fail(graph.Final(errNotSmall(n, limit)))
			}
		})
		return graph.Encode(g)
	})

	n.Needs = func(input int, own graph.Need) graph.Need { return [2]graph.Need{own, own & graph.Exact}[input] }
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		rows, err := gatherSmall(r, n, gather)
		if err != nil {
			return graph.Layout{}, err
		}
		layout, err := graph.KeepPartitioner(r)
		layout.Data = rows
		return layout, err
	}

	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		table := graph.Derive(t, n, func(rows []byte) *sharedTable {
			return buildShared(func(yield func([]byte)) { yield(rows) }, keyCodec, keep.LoneLeft)
		})
		held := t.Memory.NewShare()
		held.Force(table.bytes() + int64(len(t.Layout(n).Data)))
		defer held.Release()

		keys := newKeyer(keyCodec)
		pairs := table.sift(&keys, &large, func(emit func(unsafe.Pointer)) { large.each(t, partition, emit) })
		j := newJoin(t, &keys, keep, stream{pairs: pairs, values: lefts}, stream{values: rights}, n.Record(), emit)
		j.probe(table.multimap, j.left, j.right)
	}
}

// gatherSmall returns the rows of the second input. It asks for partitions in growing waves, so that a
// side that is far too large is refused before much of it has reached the driver.
func gatherSmall(r *graph.Resolver, n *graph.Node, gather graph.RoutineID) ([]byte, error) {
	limit := min(r.App.TaskMemory/3*2, maxValueBytes)
	partitions := graph.Consecutive(0, r.Input(1).Partitions)
	var all gathered
	for wave := max(r.App.Parallelism, 4); len(partitions) > 0; wave *= 4 {
		now := partitions[:min(wave, len(partitions))]
		partitions = partitions[len(now):]
		results, err := r.Run(1, graph.Job{Name: "gather", Routine: gather, Arg: graph.Encode(limit), Partitions: now, Counted: true, Relied: true})
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			g := graph.Decode[gathered](result)
			all = gathered{append(all.Rows, g.Rows...), all.Count + g.Count}
			if all.footprint() > limit {
				return nil, errNotSmall(n, limit)
			}
		}
	}
	return slices.Clip(all.Rows), nil
}
