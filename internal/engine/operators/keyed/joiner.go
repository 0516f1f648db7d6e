package keyed

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/scheduler"
)

// joiner is a join's node. Its tasks carry out whichever plan [joinPlanning] has made.
type joiner struct {
	exchange        *exchange
	keep            Keep
	sides           [2]*input
	peekers         [2]graph.RoutineID
	scanner, lister graph.RoutineID
}

func joinSources(n *graph.Node, keep Keep, left, right source) graph.Flow {
	j := &joiner{exchange: newExchange(n, left, left.pairs), keep: keep}
	j.exchange.adapt, j.exchange.sparing = j.adapt, true
	for i, from := range []source{left, right} {
		j.sides[i] = j.exchange.newInput(from, nil, func(r *router, partition int) { j.write(i, r, partition) })
	}
	for i, side := range j.sides {
		j.peekers[i] = n.AddRoutine(side.peek)
	}
	j.scanner, j.lister = n.AddRoutine(j.scan), n.AddRoutine(listKeys)
	return j.compute
}

// write is the map side.
func (j *joiner) write(side int, r *router, partition int) {
	in := j.sides[side]
	if r.measured == nil {
		in.write(r, partition)
		return
	}
	var recent *recentKeys
	if side == 1 && !j.keep.Matches {
		recent = new(recentKeys)
	}
	values, sift, cells := newEncoder(in.values, nil), &sifter{sieve: bytesOf(r.measured.Sieve)}, make([]int32, cellsFor(r.partitions))
	in.eachAfter(r.measured.Heads, r.task, partition, func(record unsafe.Pointer) {
		k, long := r.pack(record)
		if !sift.admits(k) {
			return
		}
		hash := k.hash(partitionSeed)
		if recent != nil && recent.repeats(k, long, hash) {
			return
		}
		cells[scale(hash, len(cells))] += int32(hash>>24&2) - 1
		r.writeTo(scale(hash, r.partitions), k, long, values.encode(in.valueOf(record)))
	})
	r.measured.Cells, r.measured.Dropped = cells, sift.dropped
}

// scan is the argument of a job whose tasks each read a run of a shuffle's buckets.
type scan struct {
	Shuffle        scheduler.ShuffleID
	Buckets, Tasks int
	// SieveWords asks for a sieve with that many words for each bucket, in place of the rows.
	SieveWords int
}

func (j *joiner) scan(t *graph.Task, task int, arg []byte) (result []byte) {
	s := graph.Decode[scan](arg)
	from, to := task*s.Buckets/s.Tasks, (task+1)*s.Buckets/s.Tasks
	rows := readBuckets(t, s.Shuffle, from, to, nil)
	if s.SieveWords == 0 {
		rows(func(chunk []byte) { result = append(result, chunk...) })
		return result
	}
	part := make(sieve, (to-from)*s.SieveWords*wordBytes)
	rows.eachRow(func(k key, _, _ []byte) { part.add(k, s.Buckets*s.SieveWords, from*s.SieveWords) })
	return part
}

// listing is the argument of a job whose tasks each return the keys of a piece.
type listing struct {
	Shuffle scheduler.ShuffleID
	Pieces  []piece
	// MaxBytes is the size past which a task's result is of no use, and so stops growing.
	MaxBytes int
}

func listKeys(t *graph.Task, task int, arg []byte) (rows []byte) {
	l, seen := graph.Decode[listing](arg), newTable(reflect.TypeOf(nothing))
	defer seen.reset()
	p := l.Pieces[task]
	p.rows(t, p.Side, l.Shuffle, nil).eachRow(func(k key, long, _ []byte) {
		if known := seen.len; len(rows) <= l.MaxBytes {
			seen.makeRoom(1)
			if seen.find(k, long, k.hash(seen.seed), true); seen.len > known {
				rows = appendRow(rows, k, long, []byte{0}) // a table has no empty value
			}
		}
	})
	return rows
}

func (j *joiner) compute(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
	n, left, right := j.exchange.node, j.sides[0], j.sides[1]
	plan, keys := j.exchange.planOf(t), j.exchange.router(t)
	joinOf := func(l, r stream) join {
		part := newJoin(t, &keys.keyer, j.keep, l, r, n.Record(), emit)
		if !j.keep.Matches {
			part.left.offset = left.valueOffset
		}
		return part
	}
	switch shuffles := t.Layout(n).Shuffles; {
	case plan.Whole != nil:
		j.probeWhole(plan, partition, joinOf(stream{values: left.values}, stream{values: right.values}))
	case plan.Pieces != nil:
		for _, p := range plan.Pieces[partition] {
			part := joinOf(stream{values: left.values, rows: p.rows(t, 0, shuffles[0], keys.show)},
				stream{values: right.values, rows: p.rows(t, 1, shuffles[1], keys.show)})
			if sides := [2]*side{&part.left, &part.right}; p.Lone {
				part.matches, sides[p.Side].keepLone = false, false
			} else if p.Stretches != nil {
				sides[1-p.Side].keepLone = false
			}
			part.run(1, p.HoldLeft)
		}
	default:
		// Sides that come from the same files have the same estimate. Then flat values are likely the smaller.
		size := plan.InputBytes
		holdLeft := size[0] < size[1] || size[0] == size[1] && left.values.PointerFree() && !right.values.PointerFree()
		joinOf(left.open(keys, partition), right.open(keys, partition)).run(1, holdLeft)
	}
}

// whole is the plan of a join that holds all of one side on each executor.
type whole struct {
	Side int
	// Sharers is the slots among which its memory is counted.
	Sharers int
	// Gathered says that the side's Rows are here, and need not be read from its shuffle.
	Gathered bool
	Rows     string
	Heads    []head // of the other side
}

func (j *joiner) probeWhole(plan *plan, partition int, part join) {
	t, w, n := part.task, plan.Whole, j.exchange.node
	id, large := t.Layout(n).Shuffles[w.Side], j.sides[1-w.Side]
	rows := readBuckets(t, id, 0, plan.Buckets, nil)
	if w.Gathered {
		rows = chunkOf(w.Rows)
	}
	table := t.Worker.OnceOver(t, id, func() any { return buildShared(rows, j.exchange.keys, j.keep.keepsLone(large.index)) }).(*sharedTable)
	held := t.Memory.NewShare()
	held.Force(table.bytes() / int64(w.Sharers))
	defer held.Release()

	streamed, small := part.left, part.right
	if w.Side == 0 {
		streamed, small = small, streamed
	}
	streamed.fresh = n.Inputs[large.index].Fresh
	streamed.pairs = table.sift(part.keys, &large.source, func(emit func(unsafe.Pointer)) { large.eachAfter(w.Heads, t, partition, emit) })
	part.probe(table.multimap, streamed, small)
}
