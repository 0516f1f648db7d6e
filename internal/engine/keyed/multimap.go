package keyed

import (
	"bytes"
	"slices"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/memory"
)

// maxValueBytes keeps a multimap's offsets within 32 bits.
const maxValueBytes = 1 << 31

// multimap holds every value of each key, encoded.
//
// Values are logged as they come, while the table adds up each key's size. seal then moves them so that
// a key's values lie together, in their order. That costs a second copy for a moment, and saves the
// cache miss for every value that a linked list would cost each time it is read.
type multimap struct {
	*table[run]
	share memory.Share
	batch batch

	pending    logPage // its ids are not yet known
	log        []logPage
	rows       int
	valueBytes int64

	sealed []byte // never changes, so decoded strings may point into it
}

// run is where a key's values lie in a sealed multimap.
type run struct {
	end, size, count uint32
	matched          bool // by the other side of a join
}

type logPage struct {
	rows   []logRow
	values []byte
}

type logRow struct{ id, size uint32 }

const logRowBytes = 8

func newMultimap(budget *memory.Budget) *multimap {
	return &multimap{table: newTable[run](), share: budget.NewShare()}
}

// add takes a row, and reports whether it ended a batch.
func (m *multimap) add(k key, long, value []byte) bool {
	m.batch.add(k, long)
	m.batch.weight += len(value)
	m.pending.rows = append(m.pending.rows, logRow{size: uint32(len(value))})
	m.pending.values = append(m.pending.values, value...)
	full := m.batch.full()
	if full {
		m.flush()
	} else if m.batch.due() {
		m.advance(&m.batch)
	}
	return full
}

func (m *multimap) flush() {
	b, rows := &m.batch, m.pending.rows
	m.probe(b, true)
	for i := range rows {
		rows[i].id = b.ids[i]
		r := m.beside(b.entries[i])
		r.size += rows[i].size
		r.count++
	}
	m.log = append(m.log, logPage{slices.Clone(rows), bytes.Clone(m.pending.values)})
	m.rows += len(rows)
	m.valueBytes += int64(len(m.pending.values))
	m.pending = logPage{rows[:0], m.pending.values[:0]}
	b.reset()
}

// fit counts what sealing will need against the budget, and reports whether the rows may stay.
func (m *multimap) fit() bool {
	size := m.bytes() + int64(m.rows)*logRowBytes + 2*m.valueBytes
	if m.rows <= 1 {
		m.share.Force(size)
		return true
	}
	return m.len < maxEntries && m.valueBytes < maxValueBytes && m.share.Resize(size)
}

// load takes in all the rows and seals the multimap. If they do not fit, it is left empty, and they are
// all in the finished spill that it returns, which the caller closes.
func (m *multimap) load(t *engine.Task, level int, eachRow func(rowFunc)) *spill {
	var spilled *spill
	loaded := false
	defer func() {
		if !loaded {
			spilled.close()
		}
	}()
	spillUnlessFit := func() {
		if !m.fit() {
			heavy, long := m.heaviest(func(id int) int64 { return int64(m.at(id).size) })
			spilled = newSpill(t, level, heavy, long)
			m.drain(spilled.write)
		}
	}
	eachRow(func(k key, long, value []byte) {
		if spilled != nil {
			spilled.write(k, long, value)
		} else if m.add(k, long, value) {
			spillUnlessFit()
		}
	})
	if spilled == nil {
		m.flush()
		spillUnlessFit()
	}
	if spilled == nil {
		m.seal()
	} else {
		spilled.finish()
	}
	loaded = true
	return spilled
}

func (m *multimap) drain(write rowFunc) {
	for _, page := range m.log {
		for _, row := range page.rows {
			k, long := m.keyOf(int(row.id))
			write(k, long, page.values[:row.size])
			page.values = page.values[row.size:]
		}
	}
	m.release()
}

// seal follows the last flush.
func (m *multimap) seal() {
	var offset uint32
	for id := range m.len {
		r := m.at(id)
		r.end = offset
		offset += r.size
	}
	sealed := make([]byte, offset)
	var places [batchSize]uint32
	var wanted [batchSize]uintptr
	for _, page := range m.log {
		for i, row := range page.rows {
			wanted[i] = address(m.at(int(row.id)))
		}
		prefetch(wanted[:len(page.rows)])
		for i, row := range page.rows {
			r := m.at(int(row.id))
			places[i], wanted[i] = r.end, address(&sealed[r.end])
			r.end += row.size
		}
		prefetch(wanted[:len(page.rows)])
		for i, row := range page.rows {
			page.values = page.values[copy(sealed[places[i]:], page.values[:row.size]):]
		}
	}
	m.makeRoom(batchSize) // now, so that probes never change the table
	m.sealed, m.log, m.pending = sealed, nil, logPage{}
	m.share.Force(m.bytes() + m.valueBytes)
}

func (m *multimap) values(r *run) []byte { return m.sealed[r.end-r.size : r.end] }

// lookUp probes a sealed multimap, and prefetches the values that it finds.
func (m *multimap) lookUp(b *batch) {
	m.probe(b, false)
	for entries := range slices.Chunk(b.entries[:b.len], len(b.wanted)) {
		wanted := b.wanted[:0]
		for _, e := range entries {
			if e != nil {
				wanted = append(wanted, address(&m.values(m.beside(e))[0]))
			}
		}
		prefetch(wanted)
	}
}

func (m *multimap) release() {
	m.reset()
	m.share.Release()
	m.log, m.sealed, m.pending, m.rows, m.valueBytes = nil, nil, logPage{}, 0, 0
}
