package keyed

import (
	"bytes"
	"reflect"
	"slices"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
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
	*table
	share memory.Share
	batch batch
	// direct, unless it is nil, has given the log its ids, and the table is empty.
	direct *directory

	pending    logPage // its ids are not yet known
	log        []logPage
	rows       int
	valueBytes int64

	sealed []byte // never changes, so decoded strings may point into it
}

// run is where a key's values lie in a sealed multimap.
type run struct{ end, size, count uint32 }

type logPage struct {
	rows   []logRow
	values []byte
}

type logRow struct{ id, size uint32 }

const (
	logRowBytes = 8
	// tableRowBytes is the most that a row adds to the table: an entry, and its slots.
	tableRowBytes = 32 + 16
)

// scatter copies each row's value to its start in sealed.
func (p logPage) scatter(sealed []byte, starts *[batchSize]uint32) {
	var wanted [batchSize]uintptr
	for i := range p.rows {
		wanted[i] = memory.Address(&sealed[starts[i]])
	}
	memory.Prefetch(wanted[:len(p.rows)])
	values := p.values
	for i, row := range p.rows {
		values = values[copy(sealed[starts[i]:], values[:row.size]):]
	}
}

func newMultimap(budget *memory.Budget) *multimap {
	return &multimap{table: newTable(reflect.TypeFor[run]()), share: budget.NewShare()}
}

func (m *multimap) beside(k *key) *run { return (*run)(m.table.beside(k)) }

func (m *multimap) at(id int) *run { return (*run)(m.table.at(id)) }

// add takes a row, and reports whether it ended a batch.
func (m *multimap) add(k key, long, value []byte) (full bool) {
	if m.rows == 0 && len(m.pending.rows) == 0 {
		m.direct = newDirectory(k)
	}
	row := logRow{size: uint32(len(value))}
	if m.direct != nil {
		var admitted bool
		if row.id, admitted = m.direct.admit(k); !admitted {
			m.flush()
			m.useTable()
		}
	}
	m.pending.rows = append(m.pending.rows, row)
	m.pending.values = append(m.pending.values, value...)
	if m.direct != nil {
		full = len(m.pending.rows) == batchSize || len(m.pending.values) >= batchBytes
	} else {
		m.batch.add(k, long)
		m.batch.weight += len(value)
		if full = m.batch.full(); !full && m.batch.due() {
			m.table.advance(&m.batch)
		}
	}
	if full {
		m.flush()
	}
	return full
}

func (m *multimap) flush() {
	rows := m.pending.rows
	if m.direct == nil {
		m.enter(rows)
	}
	m.log = append(m.log, logPage{slices.Clone(rows), bytes.Clone(m.pending.values)})
	m.rows += len(rows)
	m.valueBytes += int64(len(m.pending.values))
	m.pending = logPage{rows[:0], m.pending.values[:0]}
}

// enter puts the batch's keys in the table, and gives its rows their ids.
func (m *multimap) enter(rows []logRow) {
	b := &m.batch
	m.probe(b, true)
	for i := range rows {
		rows[i].id = b.ids[i]
		r := m.beside(b.entries[i])
		r.size += rows[i].size
		r.count++
	}
	b.reset()
}

// useTable gives up the directory. It follows a flush.
func (m *multimap) useTable() {
	for _, page := range m.log {
		for _, row := range page.rows {
			if m.batch.add(m.direct.keyOf(row.id), nil); m.batch.due() {
				m.table.advance(&m.batch)
			}
		}
		m.enter(page.rows)
	}
	m.direct = nil
}

// fit counts what sealing will need against the budget, and reports whether the rows may stay.
func (m *multimap) fit() bool {
	logged := int64(m.rows)*logRowBytes + 2*m.valueBytes
	if m.direct != nil {
		if m.rows < maxEntries && m.valueBytes < maxValueBytes && m.share.Resize(logged+m.tableBytes(m.direct)) {
			return true
		}
		m.useTable() // which is smaller if keys repeat, and can spill
	}
	size := m.bytes() + logged
	if m.rows <= 1 {
		m.share.Force(size)
		return true
	}
	return m.len < maxEntries && m.valueBytes < maxValueBytes && m.share.Resize(size)
}

// tableBytes is the most that the table would need, if it took over from the directory.
func (m *multimap) tableBytes(d *directory) int64 {
	return min(int64(m.rows), d.span()) * tableRowBytes
}

// load takes in all the rows and seals the multimap. If they do not fit, it is left empty, and they are
// all in the finished spill that it returns, which the caller closes.
func (m *multimap) load(t *graph.Task, level int, eachRow func(rowFunc)) *spill {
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
	if d := m.direct; d != nil && !m.roomFor(d) {
		m.useTable()
	}
	if d := m.direct; d != nil {
		m.sealed = d.seal(m.log)
		m.share.Force(d.span()*placeBytes + m.valueBytes)
	} else {
		m.sealed = m.sealTable()
		m.share.Force(m.bytes() + m.valueBytes)
	}
	m.log, m.pending = nil, logPage{}
}

func (m *multimap) roomFor(d *directory) bool {
	extra := max(d.span()*placeBytes-m.tableBytes(d), 0)
	return d.span() <= int64(m.rows)*placesPerRow && m.share.Resize(m.share.Held()+extra)
}

func (m *multimap) sealTable() []byte {
	var offset uint32
	for id := range m.len {
		r := m.at(id)
		r.end = offset
		offset += r.size
	}
	sealed := make([]byte, offset)
	var starts [batchSize]uint32
	var wanted [batchSize]uintptr
	for _, page := range m.log {
		for i, row := range page.rows {
			wanted[i] = memory.Address(m.at(int(row.id)))
		}
		memory.Prefetch(wanted[:len(page.rows)])
		for i, row := range page.rows {
			r := m.at(int(row.id))
			starts[i] = r.end
			r.end += row.size
		}
		page.scatter(sealed, &starts)
	}
	m.makeRoom(batchSize) // now, so that probes never change the table
	return sealed
}

func (m *multimap) values(r *run) []byte { return m.sealed[r.end-r.size : r.end] }

// each passes on the groups of a sealed multimap, except those that have been taken.
func (m *multimap) each(yield func(group)) { m.eachIf(false, yield) }

// eachIf passes on the groups that have been taken, which have lost their counts, or else the others.
func (m *multimap) eachIf(taken bool, yield func(group)) {
	if d := m.direct; d != nil {
		for i, p := range d.places {
			if values := d.values(m.sealed, uint32(i)); len(values) > 0 && (p.count == 0) == taken {
				yield(group{key: d.keyOf(d.low - 1 + uint32(i)), count: int(p.count), values: values})
			}
		}
		return
	}
	for id := range m.len {
		if r := m.at(id); (r.count == 0) == taken {
			k, long := m.keyOf(id)
			yield(group{key: k, long: long, count: int(r.count), values: m.values(r)})
		}
	}
}

// advance prefetches for the latest keys of a batch that will be looked up.
func (m *multimap) advance(b *batch) {
	d := m.direct
	if d == nil {
		m.table.advance(b)
		return
	}
	wanted := b.wanted[:0]
	for ; b.located < b.len; b.located++ {
		b.ids[b.located] = d.find(b.keys[b.located])
		wanted = append(wanted, memory.Address(&d.places[b.ids[b.located]]))
	}
	memory.Prefetch(wanted)
}

// lookUp finds the values of a batch's keys in a sealed multimap, and prefetches them. A key that it lacks
// has none. It changes the multimap only if take is set, which marks the keys as taken.
func (m *multimap) lookUp(b *batch, found *[batchSize][]byte, take bool) {
	if d := m.direct; d != nil {
		m.advance(b)
		for i, at := range b.ids[:b.len] {
			if found[i] = d.values(m.sealed, at); take {
				d.places[at].count = 0
			}
		}
	} else {
		m.probe(b, false)
		for i, e := range b.entries[:b.len] {
			if found[i] = nil; e != nil {
				if found[i] = m.values(m.beside(e)); take {
					m.beside(e).count = 0
				}
			}
		}
	}
	for some := range slices.Chunk(found[:b.len], len(b.wanted)) {
		for i, values := range some {
			b.wanted[i] = memory.Address(unsafe.SliceData(values))
		}
		memory.Prefetch(b.wanted[:len(some)])
	}
}

func (m *multimap) release() {
	m.reset()
	m.share.Release()
	m.direct, m.log, m.sealed, m.pending, m.rows, m.valueBytes = nil, nil, nil, logPage{}, 0, 0
}
