package keyed

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// CombinePairs gives a pair of each key of n's input and its accumulator. It combines before the shuffle too.
func CombinePairs(n *graph.Node, f Aggregator) graph.Flow {
	return combineSources(n, f, true, pairsOf(n.Inputs[0]))
}

// combineSources emits a pair for each key. pairsOut says that n yields those pairs, and not just the keys that start them.
func combineSources(n *graph.Node, f Aggregator, pairsOut bool, sources ...source) graph.Flow {
	x := newExchange(n, sources[0], pairsOut)
	x.sparing, n.Thins = true, true
	c := &combine{Aggregator: f, values: n.Codec(sources[0].value), totals: n.Codec(f.total)}
	for _, in := range sources {
		x.addWriter(func(r *router, partition int) { c.write(r, in, partition) })
	}
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		r := x.router(t)
		c.reduce(r, 1, !c.totals.PointerFree(), c.pairing(r, emit), func(into *reduction) {
			for i, in := range sources {
				if rows := x.shuffled(t, i, partition, nil); rows != nil {
					c.mergeRows(into, rows)
					continue
				}
				adder := newCombiner(into.table, c.values, c.add, into.flushed)
				in.each(t, partition, func(record unsafe.Pointer) {
					packed, long := r.packIn(partition, record)
					adder.put(packed, long, in.valueOf(record))
				})
				adder.flush()
			}
		})
	}
}

type combine struct {
	Aggregator
	values, totals *codec.Type
}

// totalFunc receives a key and its accumulator.
type totalFunc func(k key, long []byte, total unsafe.Pointer)

// pairing emits each total as a pair.
func (c *combine) pairing(r *router, emit func(unsafe.Pointer)) totalFunc {
	shape := pairOf(r.codec.Reflect(), c.total)
	pair := reflect.New(shape).UnsafePointer()
	value := unsafe.Add(pair, shape.Field(1).Offset)
	return func(k key, long []byte, total unsafe.Pointer) {
		r.unpack(pair, k, long)
		c.totals.Assign(value, total)
		emit(pair)
	}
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

// write is the map side.
func (c *combine) write(r *router, in source, partition int) {
	t := r.task
	m := &mapSide{
		combine: c, router: r, in: in, rest: firstRest, value: c.values.New(), alone: []target{{c.totals.New(), true}},
		table: newAccumulators(t, c.totals), waiting: newBins(t.Memory, !c.totals.PointerFree()),
	}
	m.adder = newCombiner(m.table, c.values, c.add, m.judge)
	small := newDense(c.add, c.values, c.totals, t.Memory, r.shape)
	defer func() {
		small.release()
		m.waiting.release()
		m.table.release()
	}()

	// A closure loads all that it captures on each call, so these capture little.
	if small.limit > 0 {
		in.each(t, partition, func(record unsafe.Pointer) {
			if k, v := m.router.packInteger(record), m.in.valueOf(record); !small.put(k.lo, v) {
				m.put(k, nil, v)
			}
		})
	} else {
		in.each(t, partition, func(record unsafe.Pointer) {
			if k, long := m.router.pack(record); m.resting == 0 && !m.waiting.filling() {
				m.adder.put(k, long, m.in.valueOf(record)) // as m.put would, with one call less
			} else {
				m.put(k, long, m.in.valueOf(record))
			}
		})
	}
	m.finish()
	m.waiting.drain(func(bin chunks) {
		bin.eachRow(m.adder.putRow)
		m.finish()
	})
	small.drain(t, c.totals, r.write)
}

// mapSide combines one partition. A table that is full is emptied into the shuffle, so it never spills.
type mapSide struct {
	*combine
	router  *router
	in      source
	table   *accumulators
	adder   *combiner
	waiting *bins

	tried, resting, rest int // values

	// For a value that goes straight to the shuffle:
	value   unsafe.Pointer
	alone   []target
	scratch []byte
}

func (m *mapSide) put(k key, long []byte, v unsafe.Pointer) {
	switch {
	case m.waiting.filling():
		if !m.waiting.write(k, long, m.values.Bytes(v, &m.scratch)) {
			m.waiting.drain(func(bin chunks) { bin.eachRow(m.adder.putRow) })
		}
	case m.resting == 0:
		m.adder.put(k, long, v)
	default:
		m.resting--
		if !m.values.Immutable() {
			m.values.Clone(m.value, v, &m.scratch)
			v = m.value
		}
		m.add(m.alone, v)
		m.router.write(k, long, m.totals.Bytes(m.alone[0].total, &m.scratch))
	}
}

// judge follows each batch of values.
func (m *mapSide) judge(values int) {
	m.tried += values
	full := !m.table.fit()
	futile := (full || m.table.len >= trialKeys) && m.tried-m.table.len < m.tried/futileRatio
	if futile {
		m.resting, m.rest = m.tried*m.rest, min(2*m.rest, maxRest)
	}
	if full || futile {
		m.table.drain(m.router.task, m.router.write)
		m.tried = 0
	} else if m.table.len >= trialKeys {
		m.waiting.start()
	}
}

func (m *mapSide) finish() {
	m.adder.flush()
	m.table.drain(m.router.task, m.router.write)
}

// binnedKeys is the size of table at which the reduce side starts to use bins.
const binnedKeys = 16 << 10

// reduction is where the reduce side gathers accumulators.
type reduction struct {
	table   *accumulators
	small   *dense
	waiting *bins
	flushed func(values int)
}

func (c *combine) mergeRows(into *reduction, rows chunks) {
	merger := newCombiner(into.table, c.totals, c.merge, into.flushed)
	total := c.totals.New()
	rows.eachRow(func(k key, long, value []byte) {
		switch {
		case into.small.limit > 0:
			if c.totals.Decode(value, total); !into.small.put(k.lo, total) {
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
func (c *combine) reduce(r *router, level int, mayBin bool, yield totalFunc, fill func(*reduction)) {
	t := r.task
	table, waiting := newAccumulators(t, c.totals), newBins(t.Memory, mayBin)
	small := newDense(c.merge, c.totals, c.totals, t.Memory, r.shape)
	var spilled *spill
	defer func() {
		table.release()
		small.release()
		waiting.release()
		spilled.close()
	}()
	fill(&reduction{table, small, waiting, func(int) {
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
		c.reduce(r, level, false, yield, func(into *reduction) { c.mergeRows(into, rows) })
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
				small.put(k.lo, table.at(id))
			} else {
				yield(k, long, table.at(id))
			}
		}
		small.each(t, func(k key, total unsafe.Pointer) { yield(k, nil, total) })
	}
}
