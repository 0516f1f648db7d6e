package keyed

import (
	"github.com/wick/wick/internal/engine"
)

// Keep says what a join yields: each pair of values with the same key, and the values of either side
// whose key the other lacks.
type Keep struct{ Matches, LoneLeft, LoneRight bool }

// Joined pushes the results of one partition of a join. A side that lacks the key is nil. The pointers
// are valid only during the call.
type Joined[K comparable, L, R any] func(t *engine.Task, partition int, yield func(K, *L, *R))

// Join holds the side that looks smaller in a table, and streams the other past it.
func Join[K comparable, L, R any](x *Exchange[K], keep Keep, left Source[K, L], right Source[K, R]) Joined[K, L, R] {
	l, r := addInput(x, left), addInput(x, right)
	return func(t *engine.Task, partition int, yield func(K, *L, *R)) {
		keys := x.router(t)
		j := join[K, L, R]{
			task: t, keys: &keys.keyer, keep: keep, yield: yield,
			left: l.open(keys, partition), right: r.open(keys, partition),
		}
		// Sides that come from the same files have the same estimate. Then flat values are likely the smaller.
		size := engine.Data[routing](t, x.node).InputBytes
		j.run(1, size[0] < size[1] || size[0] == size[1] && l.values.PointerFree() && !r.values.PointerFree())
	}
}

// join is a join of one partition, or of one part of a spill.
type join[K comparable, L, R any] struct {
	task  *engine.Task
	keys  *keyer[K]
	keep  Keep
	left  stream[K, L]
	right stream[K, R]
	yield func(K, *L, *R)
}

func (j join[K, L, R]) run(level int, holdLeft bool) {
	held, streamed := j.right.eachRow, j.left.eachRow
	if holdLeft {
		held, streamed = streamed, held
	}
	table := newMultimap(j.task.Memory)
	defer table.release()
	first := table.load(j.task, level, held)
	switch {
	case first == nil && holdLeft:
		j.mirror().probe(table)
	case first == nil:
		j.probe(table)
	default:
		defer first.close()
		second := first.twin()
		defer second.close()
		streamed(second.write)
		second.finish()
		if holdLeft {
			j.runSpilled(first, second)
		} else {
			j.runSpilled(second, first)
		}
	}
}

// mirror exchanges the sides.
func (j join[K, L, R]) mirror() join[K, R, L] {
	yield := j.yield
	return join[K, R, L]{
		task: j.task, keys: j.keys, left: j.right, right: j.left,
		keep:  Keep{Matches: j.keep.Matches, LoneLeft: j.keep.LoneRight, LoneRight: j.keep.LoneLeft},
		yield: func(k K, r *R, l *L) { yield(k, l, r) },
	}
}

// runSpilled joins part with part. Their sizes are now known, so a wrong guess is not made twice.
func (j join[K, L, R]) runSpilled(left, right *spill) {
	for part := range spillParts {
		j.left = stream[K, L]{rows: left.read(part), values: j.left.values}
		j.right = stream[K, R]{rows: right.read(part), values: j.right.values}
		l, r := left.parts[part].bytes, right.parts[part].bytes
		switch {
		case l == 0 && r == 0:
		case part != heavyPart || l == 0 || r == 0:
			j.run(left.level+1, l < r)
		case j.keep.Matches:
			j.cross(j.keys.unpack(left.heavy, left.heavyLong))
		}
	}
}

// cross pairs all the rows of two sides that have only that key. It holds one chunk of each, and reads
// the right side again for each chunk of the left, which is little beside the size of the result.
func (j join[K, L, R]) cross(k K) {
	var lefts []L
	var right R
	j.left.rows(func(chunk []byte) {
		for lefts = lefts[:0]; len(chunk) > 0; {
			var value []byte
			_, value, chunk = cutRow(chunk)
			lefts = j.left.values.DecodeAll(lefts, value)
		}
		j.right.eachRow(func(_ key, _, value []byte) {
			j.right.values.Decode(value, &right)
			for i := range lefts {
				j.task.Check()
				j.yield(k, &lefts[i], &right)
			}
		})
	})
}

// probe streams the left side past a sealed table of the right. It changes the table only if it is to
// keep the right's lone values.
func (j join[K, L, R]) probe(table *multimap) {
	p := &prober[K, L, R]{join: j, table: table, pendingKeys: batchOf[K](), pending: batchOf[L]()}
	p.room = min(len(p.pendingKeys), len(p.pending))
	if j.left.rows != nil {
		j.left.eachRow(p.putRow)
	} else {
		j.left.pairs(p.put)
	}
	p.flush()

	if j.keep.LoneRight {
		table.each(func(g group) { p.yieldAll(j.keys.unpack(g.key, g.long), nil, g.values) })
	}
}

// prober looks up the left side's pairs a batch at a time.
type prober[K comparable, L, R any] struct {
	join[K, L, R]
	table       *multimap
	batch       batch
	found       [batchSize][]byte
	room        int
	pendingKeys []K
	pending     []L
	match       R
	scratch     []byte
}

func (p *prober[K, L, R]) putRow(k key, long, value []byte) {
	i := p.batch.add(k, long)
	p.pendingKeys[i] = p.keys.unpack(k, long)
	p.left.values.Decode(value, &p.pending[i])
	p.batch.weight += len(value)
	p.added()
}

func (p *prober[K, L, R]) added() {
	if p.batch.len == p.room || p.batch.full() {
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
func (p *prober[K, L, R]) put(k K, packed key, long []byte, v L) {
	i := p.batch.add(packed, long)
	if p.keys.codec.Normalises() {
		k = p.keys.unpack(packed, long)
	}
	p.pendingKeys[i], p.pending[i] = k, v
	if values := p.left.values; !values.PointerFree() {
		size := values.HeapSize(&p.pending[i])
		p.batch.weight += int(size)
		if !values.Immutable() && !p.left.fresh {
			if size > maxCopied || p.table.share.Held() <= cachedBytes {
				p.flush()
				return
			}
			values.Detach(&p.pending[i], &p.scratch)
		}
	}
	p.added()
}

func (p *prober[K, L, R]) flush() {
	p.table.lookUp(&p.batch, &p.found, p.keep.LoneRight)
	for i, rights := range p.found[:p.batch.len] {
		if len(rights) == 0 && p.keep.LoneLeft {
			p.task.Check()
			p.yield(p.pendingKeys[i], &p.pending[i], nil)
		} else if p.keep.Matches {
			p.yieldAll(p.pendingKeys[i], &p.pending[i], rights)
		}
	}
	p.batch.reset()
}

func (p *prober[K, L, R]) yieldAll(k K, left *L, rights []byte) {
	for len(rights) > 0 {
		p.task.Check()
		rights = p.right.values.Decode(rights, &p.match)
		p.yield(k, left, &p.match)
	}
}
