package keyed

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// Keep says what a join yields: each pair of values with the same key, and the values of either side
// whose key the other lacks.
//
// With Matches, a record is a pair of the key and a struct of the left and the right value. A side that may be missing
// is there as a struct of the value and a bool. Without Matches, a record is the left side's own, and the right side's
// values must be empty.
//
// MatchedLeft goes alone, and keeps each left record whose key the right side has. It is kept once, so like a lone one
// it must be judged by one task, which sees the whole right side of its key.
type Keep struct{ Matches, LoneLeft, LoneRight, MatchedLeft bool }

// Join joins the pairs of n's two inputs.
func Join(n *graph.Node, keep Keep) graph.Flow {
	return joinSources(n, keep, pairsOf(n.Inputs[0]), pairsOf(n.Inputs[1]))
}

// join is a join of one partition, or of one part of a spill. It decodes each value straight into the record that
// it will emit.
type join struct {
	task        *graph.Task
	keys        *keyer
	matches     bool
	left, right side
	record      reflect.Type
	emit        func(unsafe.Pointer)
}

// side is one input of a join, and its place in the result.
type side struct {
	stream
	keepLone bool
	keepOnce bool    // a value is kept if it has a match, however many
	offset   uintptr // of its value
	optional bool
	present  uintptr // the offset of its bool, if it is optional
}

func newJoin(t *graph.Task, keys *keyer, keep Keep, left, right stream, record reflect.Type, emit func(unsafe.Pointer)) join {
	place := func(field int, s stream, keepLone, optional bool) side {
		at := side{stream: s, keepLone: keepLone}
		if keep.Matches {
			f := record.Field(1).Type.Field(field)
			if at.offset = record.Field(1).Offset + f.Offset; optional {
				at.optional, at.present = true, at.offset+f.Type.Field(1).Offset
			}
		}
		return at
	}
	j := join{
		task: t, keys: keys, matches: keep.Matches, record: record, emit: emit,
		left: place(0, left, keep.LoneLeft, keep.LoneRight), right: place(1, right, keep.LoneRight, keep.LoneLeft),
	}
	j.left.keepOnce = keep.MatchedLeft
	return j
}

func (s *side) valueIn(record unsafe.Pointer) unsafe.Pointer { return unsafe.Add(record, s.offset) }

func (s *side) mark(record unsafe.Pointer, present bool) {
	if s.optional {
		*(*bool)(unsafe.Add(record, s.present)) = present
	}
}

func (j join) run(level int, holdLeft bool) {
	held, streamed := j.right, j.left
	if holdLeft {
		held, streamed = streamed, held
	}
	table := newMultimap(j.task.Memory)
	defer table.release()
	first := table.load(j.task, level, held.eachRow)
	if first == nil {
		j.probe(table, streamed, held)
		return
	}
	defer first.close()
	second := first.twin()
	defer second.close()
	streamed.eachRow(second.write)
	second.finish()
	if holdLeft {
		j.runSpilled(first, second)
	} else {
		j.runSpilled(second, first)
	}
}

// runSpilled joins part with part. Their sizes are now known, so a wrong guess is not made twice.
func (j join) runSpilled(left, right *spill) {
	for part := range spillParts {
		j.left.stream = stream{rows: left.read(part), values: j.left.values}
		j.right.stream = stream{rows: right.read(part), values: j.right.values}
		l, r := left.parts[part].bytes, right.parts[part].bytes
		switch {
		case l == 0 && r == 0:
		case part != heavyPart || l == 0 || r == 0:
			j.run(left.level+1, l < r)
		case j.matches:
			j.cross(left.heavy, left.heavyLong)
		case j.left.keepOnce: // all of the left is kept, as it would be by an outer join with nothing
			all := j
			all.left.keepLone, all.right.rows = true, func(func([]byte)) {}
			all.run(left.level+1, false)
		}
	}
}

// cross pairs all the rows of two sides that have only that key. It holds one chunk of each, and reads
// the right side again for each chunk of the left, which is little beside the size of the result.
func (j join) cross(k key, long []byte) {
	record, lefts := reflect.New(j.record).UnsafePointer(), codec.MakeSlice(j.left.values.Reflect(), 0)
	j.keys.unpack(record, k, long)
	j.left.mark(record, true)
	j.right.mark(record, true)
	j.left.rows(func(chunk []byte) {
		for lefts.Truncate(); len(chunk) > 0; {
			var value []byte
			_, value, chunk = cutRow(chunk)
			j.left.values.Decode(value, lefts.Extend(1))
		}
		j.right.eachRow(func(_ key, _, value []byte) {
			j.right.values.Decode(value, j.right.valueIn(record))
			for i := range lefts.Len() {
				j.task.Check()
				j.left.values.Assign(j.left.valueIn(record), lefts.At(i))
				j.emit(record)
			}
		})
	})
}

// probe streams one side past a sealed table of the other. It changes the table only if it is to keep the held
// side's values by whether they were matched.
func (j join) probe(table *multimap, streamed, held side) {
	p := &prober{join: j, table: table, streamed: streamed, held: held, pending: batchOf(j.record), zero: held.values.New()}
	if streamed.rows != nil {
		streamed.rows.eachRow(p.putRow)
	} else {
		streamed.pairs(p.put)
	}
	p.flush()

	if held.keepLone || held.keepOnce {
		record := reflect.New(j.record).UnsafePointer()
		table.eachIf(held.keepOnce, func(g group) {
			j.keys.unpack(record, g.key, g.long)
			p.emitAll(record, g.values)
		})
	}
}

// prober looks up the streamed side's pairs a batch at a time.
type prober struct {
	join
	streamed, held side
	table          *multimap
	batch          batch
	found          [batchSize][]byte
	decoded        [batchSize]int    // bytes of found
	pending        codec.Slice       // records; those of pairs have their key and their streamed value
	encoded        [batchSize][]byte // the values of rows, which are decoded only if they will be emitted
	zero           unsafe.Pointer    // a held value
	scratch        []byte
}

func (p *prober) putRow(k key, long, value []byte) {
	p.encoded[p.batch.add(k, long)] = value
	p.batch.weight += len(value)
	p.added()
}

func (p *prober) added() {
	if p.batch.len == p.pending.Len() || p.batch.full() {
		p.flush()
	} else if p.batch.due() {
		p.table.advance(&p.batch)
	}
}

// A copy of up to maxCopied bytes costs less than waiting for a table of over cachedBytes, which is
// taken not to be in the processor's cache.
const (
	maxCopied   = 1 << 10
	cachedBytes = 256 << 10
)

// put takes a pair that is still its sender's. One that the sender could change is either copied or
// looked up at once.
func (p *prober) put(k unsafe.Pointer, packed key, long []byte, v unsafe.Pointer) {
	record := p.pending.At(p.batch.add(packed, long))
	if p.keys.codec.Normalises() {
		p.keys.unpack(record, packed, long)
	} else {
		p.keys.codec.Assign(record, k)
	}
	values, value := p.streamed.values, p.streamed.valueIn(record)
	if values.Assign(value, v); !values.PointerFree() {
		size := values.HeapSize(value)
		p.batch.weight += int(size)
		if !values.Immutable() && !p.streamed.fresh {
			if size > maxCopied || p.table.share.Held() <= cachedBytes {
				p.flush()
				return
			}
			values.Clone(value, value, &p.scratch)
		}
	}
	p.added()
}

func (p *prober) flush() {
	p.table.lookUp(&p.batch, &p.found, p.held.keepLone || p.held.keepOnce)
	// A pending record must not keep a decoded match alive.
	letGo := !p.held.values.Immutable()
	// In a loop of their own, the waits for first matches overlap. Prefetching alone leaves many of them.
	early := p.matches && p.held.values.PointerFree()
	if early {
		for i, matches := range p.found[:p.batch.len] {
			if len(matches) > 0 {
				p.decoded[i] = len(matches) - len(p.held.values.Decode(matches, p.held.valueIn(p.pending.At(i))))
			}
		}
	}
	for i, matches := range p.found[:p.batch.len] {
		if len(matches) > 0 && !p.matches && !p.streamed.keepOnce || len(matches) == 0 && !p.streamed.keepLone {
			continue
		}
		record := p.pending.At(i)
		if p.streamed.rows != nil {
			p.keys.unpack(record, p.batch.keys[i], p.batch.long(i))
			p.streamed.values.Decode(p.encoded[i], p.streamed.valueIn(record))
		}
		p.task.Check()
		p.streamed.mark(record, true)
		p.held.mark(record, len(matches) > 0)
		switch {
		case len(matches) == 0 || !p.matches:
			p.held.values.Assign(p.held.valueIn(record), p.zero)
			p.emit(record)
		case early:
			if p.emit(record); len(matches) > p.decoded[i] {
				p.emitAll(record, matches[p.decoded[i]:])
			}
		default:
			if p.emitAll(record, matches); letGo {
				p.held.values.Assign(p.held.valueIn(record), p.zero)
			}
		}
	}
	clear(p.encoded[:p.batch.len]) // or they would keep their chunks alive
	p.batch.reset()
}

// emitAll emits the record with each of the held side's values in turn.
func (p *prober) emitAll(record unsafe.Pointer, held []byte) {
	p.held.mark(record, true)
	for len(held) > 0 {
		p.task.Check()
		held = p.held.values.Decode(held, p.held.valueIn(record))
		p.emit(record)
	}
}
