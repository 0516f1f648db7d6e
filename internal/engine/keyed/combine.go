package keyed

import (
	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/codec"
)

// Aggregator folds a key's values, of type V, into an accumulator. Each function owns its arguments.
type Aggregator[V, A any] struct {
	Create func(V) A
	Add    func(A, V) A
	Merge  func(A, A) A
}

// Combine gives one accumulator for each key of the sources. It combines before the shuffle too.
func Combine[K comparable, V, A any](x *Exchange[K], f Aggregator[V, A], sources ...Source[K, V]) Source[K, A] {
	c := &combine[K, V, A]{Aggregator: f, values: engine.CodecOf[V](x.node), totals: engine.CodecOf[A](x.node)}
	for _, source := range sources {
		x.addWriter(func(r *router[K], partition int) { c.write(r, source, partition) })
	}
	return func(t *engine.Task, partition int, yield func(K, A)) {
		r := x.router(t)
		c.reduce(r, 1, !c.totals.PointerFree(), yield, func(into *reduction[A]) {
			for i, source := range sources {
				if rows := x.shuffled(t, i, partition, nil); rows != nil {
					c.mergeRows(into, rows)
					continue
				}
				adder := newCombiner(into.table, c.values, c.Create, c.Add, into.flushed)
				source(t, partition, func(k K, v V) {
					packed, long := r.packIn(partition, k)
					adder.put(packed, long, v)
				})
				adder.flush()
			}
		})
	}
}

type combine[K comparable, V, A any] struct {
	Aggregator[V, A]
	values *codec.Codec[V]
	totals *codec.Codec[A]
}

// Combining before the shuffle is judged once the table has trialKeys keys, or is full. If under one
// value in futileRatio found its key there, the next values go straight to the shuffle: firstRest times
// as many as were tried, and twice that after each further failure. Then it is tried again, since the
// data may have changed.
const (
	trialKeys   = 128 << 10
	futileRatio = 16
	firstRest   = 8
	maxRest     = 64
)

// write is the map side. A table that is full is emptied into the shuffle, so it never spills.
func (c *combine[K, V, A]) write(r *router[K], source Source[K, V], partition int) {
	t, write := r.task, r.writer()
	table := newAccumulators(t, c.totals)
	defer table.release()

	waiting := newBins(t.Memory, !c.totals.PointerFree())
	defer waiting.release()

	tried, resting, rest := 0, 0, firstRest
	adder := newCombiner(table, c.values, c.Create, c.Add, func(values int) {
		tried += values
		full := !table.fit()
		futile := (full || table.len >= trialKeys) && tried-table.len < tried/futileRatio
		if futile {
			resting, rest = tried*rest, min(2*rest, maxRest)
		}
		if full || futile {
			table.drain(t, write)
			tried = 0
		} else if table.len >= trialKeys {
			waiting.start()
		}
	})

	var value V
	var scratch []byte
	values, totals := newEncoder(c.values, nil), newEncoder(c.totals, nil)
	small := newDense(c.Aggregator, t.Memory, r.shape, c.values.PointerFree() && c.totals.PointerFree())
	defer small.release()
	source(t, partition, func(k K, v V) {
		packed, long := r.pack(k)
		if small.limit > 0 && small.put(packed.lo, v) {
			return
		}
		if waiting.filling() {
			if !waiting.write(packed, long, values.encode(v)) {
				waiting.drain(func(bin chunks) { bin.eachRow(adder.putRow) })
			}
			return
		}
		if resting == 0 {
			adder.put(packed, long, v)
			return
		}
		resting--
		if value = v; !c.values.Immutable() {
			c.values.Detach(&value, &scratch)
		}
		write(packed, long, totals.encode(c.Create(value)))
	})
	finish := func() {
		adder.flush()
		table.drain(t, write)
	}
	finish()
	waiting.drain(func(bin chunks) {
		bin.eachRow(adder.putRow)
		finish()
	})
	small.drain(t, c.totals, write)
}

// binnedKeys is the size of table at which the reduce side starts to use bins.
const binnedKeys = 16 << 10

// reduction is where the reduce side gathers accumulators.
type reduction[A any] struct {
	table   *accumulators[A]
	small   *dense[A, A]
	waiting *bins
	flushed func(values int)
}

func (c *combine[K, V, A]) mergeRows(into *reduction[A], rows chunks) {
	merger := newCombiner(into.table, c.totals, into.small.Create, c.Merge, into.flushed)
	var total A
	rows.eachRow(func(k key, long, value []byte) {
		switch {
		case into.small.limit > 0:
			if c.totals.Decode(value, &total); !into.small.put(k.lo, total) {
				merger.put(k, long, total)
			}
		case !into.waiting.filling():
			merger.putRow(k, long, value)
		case !into.waiting.write(k, long, value):
			into.waiting.drain(func(bin chunks) { bin.eachRow(merger.putRow) })
		}
	})
	merger.flush()
}

// reduce yields the accumulators that fill makes. It goes on combining after it has spilled, so frequent
// keys reach the disk once for each table and not for each value.
func (c *combine[K, V, A]) reduce(r *router[K], level int, mayBin bool, yield func(K, A), fill func(*reduction[A])) {
	t := r.task
	table, waiting := newAccumulators(t, c.totals), newBins(t.Memory, mayBin)
	small := newDense(Aggregator[A, A]{Create: func(a A) A { return a }, Add: c.Merge}, t.Memory, r.shape, c.totals.PointerFree())
	var spilled *spill
	defer func() {
		table.release()
		small.release()
		waiting.release()
		spilled.close()
	}()
	fill(&reduction[A]{table, small, waiting, func(int) {
		if table.fit() {
			if table.len >= binnedKeys && spilled == nil {
				waiting.start()
			}
			return
		}
		if spilled == nil {
			heavy, long := table.heaviest(func(id int) int64 { return c.totals.HeapSize(table.at(id)) })
			spilled = newSpill(t, level, heavy, long)
		}
		table.drain(t, spilled.write)
	}})
	reducePart := func(level int, rows chunks) {
		c.reduce(r, level, false, yield, func(into *reduction[A]) { c.mergeRows(into, rows) })
	}

	switch {
	case spilled != nil:
		table.drain(t, spilled.write)
		small.drain(t, c.totals, spilled.write)
		waiting.drain(func(bin chunks) { bin.eachRow(spilled.write) })
		spilled.finish()
		for part := range spillParts {
			if spilled.parts[part].rows > 0 {
				reducePart(level+1, spilled.read(part))
			}
		}
	case waiting.holdsRows():
		table.drain(t, func(k key, long, value []byte) { waiting.write(k, long, value) })
		waiting.drain(func(bin chunks) { reducePart(level, bin) })
	default:
		for id := range table.len {
			t.Check()
			table.lookAhead(id)
			if k, long := table.keyOf(id); small.covers(k) {
				small.put(k.lo, *table.at(id))
			} else {
				yield(r.unpack(k, long), *table.at(id))
			}
		}
		small.each(t, func(k key, total *A) { yield(r.unpack(k, nil), *total) })
	}
}
