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
		c.reduce(r, 1, yield, func(table *accumulators[A], small *dense[A, A], flushed func(int)) {
			for i, source := range sources {
				if rows := x.shuffled(t, i, partition); rows != nil {
					c.mergeRows(table, small, rows, flushed)
					continue
				}
				adder := newCombiner(table, c.values, c.Create, c.Add, flushed)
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
		}
	})

	var value V
	var scratch []byte
	totals := newEncoder(c.totals, nil)
	small := newDense(c.Aggregator, t.Memory, r.shape, c.values.PointerFree() && c.totals.PointerFree())
	defer small.release()
	source(t, partition, func(k K, v V) {
		packed, long := r.pack(k)
		if small.limit > 0 && small.put(packed.lo, v) {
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
	adder.flush()
	table.drain(t, write)
	small.drain(t, c.totals, write)
}

func (c *combine[K, V, A]) mergeRows(table *accumulators[A], small *dense[A, A], rows chunks, flushed func(int)) {
	merger := newCombiner(table, c.totals, small.Create, c.Merge, flushed)
	put := merger.putRow
	if small.limit > 0 {
		var total A
		put = func(k key, long, value []byte) {
			if c.totals.Decode(value, &total); !small.put(k.lo, total) {
				merger.put(k, long, total)
			}
		}
	}
	rows.eachRow(put)
	merger.flush()
}

// reduce yields the accumulators that fill makes. It goes on combining after it has spilled, so frequent
// keys reach the disk once for each table and not for each value.
func (c *combine[K, V, A]) reduce(r *router[K], level int, yield func(K, A), fill func(*accumulators[A], *dense[A, A], func(int))) {
	t := r.task
	table := newAccumulators(t, c.totals)
	small := newDense(Aggregator[A, A]{Create: func(a A) A { return a }, Add: c.Merge}, t.Memory, r.shape, c.totals.PointerFree())
	var spilled *spill
	defer func() {
		table.release()
		small.release()
		spilled.close()
	}()
	fill(table, small, func(int) {
		if table.fit() {
			return
		}
		if spilled == nil {
			heavy, long := table.heaviest(func(id int) int64 { return c.totals.HeapSize(table.at(id)) })
			spilled = newSpill(t, level, heavy, long)
		}
		table.drain(t, spilled.write)
	})

	if spilled == nil {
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
		return
	}
	table.drain(t, spilled.write)
	small.drain(t, c.totals, spilled.write)
	spilled.finish()
	for part := range spillParts {
		if spilled.parts[part].rows > 0 {
			c.reduce(r, level+1, yield, func(table *accumulators[A], small *dense[A, A], flushed func(int)) {
				c.mergeRows(table, small, spilled.read(part), flushed)
			})
		}
	}
}
