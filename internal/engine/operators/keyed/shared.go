package keyed

import (
	"math/bits"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/memory"
)

// sharedTable is a small side that all of a worker's tasks read. Most of the large side's records often have no match,
// so it has a quicker way to tell that than a probe: a roster if its keys allow one, or else a sieve.
type sharedTable struct {
	*multimap
	roster *roster
	sieve  sieve
	// keepsLone says that the large side's records are yielded without a match too.
	keepsLone bool
}

// maxSievedRows keeps a table's sieve small enough for the processor's cache.
const maxSievedRows = 1 << 20

// buildShared belongs to no task. Its budget has nothing to spare, so it stays within the footprint.
func buildShared(rows chunks, keys *codec.Type, keepsLone bool) *sharedTable {
	m := newMultimap(memory.NewBudget(0, ""))
	rows.eachRow(func(k key, long, value []byte) { m.add(k, long, value) })
	m.flush()
	s := &sharedTable{multimap: m, keepsLone: keepsLone}
	if !keys.Normalises() { // or the probe makes the result's key from the packed one
		s.roster = renumber(m)
	}
	m.seal()
	if m.direct == nil && !keepsLone && m.rows <= maxSievedRows {
		words := m.len*sieveKeyBytes/wordBytes + 1
		s.sieve = make(sieve, words*wordBytes)
		m.each(func(g group) { s.sieve.add(g.key, words, 0) })
	}
	return s
}

func (s *sharedTable) bytes() int64 {
	size := s.share.Held() + int64(len(s.sieve))
	if s.roster != nil {
		size += int64(len(s.roster.present)) * rosterWordBytes
	}
	return size
}

// sift returns the pairs of a large side's records, packed for this table, less most of those that will yield nothing.
func (s *sharedTable) sift(keys *keyer, large *source, each func(emit func(unsafe.Pointer))) func(pairFunc) {
	return func(yield pairFunc) {
		r, sift := s.roster, &sifter{sieve: s.sieve}
		switch {
		case r == nil:
			each(func(pair unsafe.Pointer) {
				if packed, long := keys.pack(pair); sift.admits(packed) {
					yield(pair, packed, long, large.valueOf(pair))
				}
			})
		case keys.shape == int64Shape && !s.keepsLone: // the next case, without its calls
			each(func(pair unsafe.Pointer) {
				if at := le.Uint64((*[8]byte)(pair)[:]) - r.first.lo; r.has(at) {
					yield(pair, r.number(at), nil, large.valueOf(pair))
				}
			})
		default:
			each(func(pair unsafe.Pointer) {
				if k, _ := keys.pack(pair); k.hi == r.first.hi && r.has(k.lo-r.first.lo) {
					yield(pair, r.number(k.lo-r.first.lo), nil, large.valueOf(pair))
				} else if s.keepsLone {
					yield(pair, key{}, nil, large.valueOf(pair))
				}
			})
		}
	}
}

// roster numbers, from 1, keys that are scattered over a range of integers, as the ids that pass a filter are. It has a
// bit for each place in the range, and a key's number is the count of the bits up to its own.
type roster struct {
	first   key
	present []uint64
	before  []uint32 // the bits in the earlier words
}

const (
	rosterWordBytes = 8 + 4
	// A roster may have the places that take a row's tableRowBytes, and leastRosterPlaces more. Past maxRosterPlaces it
	// would wait for memory more than a table does, which prefetches.
	rosterPlacesPerRow = tableRowBytes * 64 / rosterWordBytes
	leastRosterPlaces  = 256 << 10
	maxRosterPlaces    = 64 << 20
)

func (r *roster) has(at uint64) bool {
	return at/64 < uint64(len(r.present)) && r.present[at/64]>>(at%64)&1 != 0
}

func (r *roster) number(at uint64) key {
	return key{lo: uint64(r.before[at/64]) + uint64(bits.OnesCount64(r.present[at/64]<<(63-at%64)))}
}

// renumber replaces the keys of an unsealed multimap with their numbers, which a directory holds without a gap. It returns
// nil if they are too far apart for that, or close enough without it.
func renumber(m *multimap) *roster {
	d, rows := m.direct, int64(m.rows)
	if d == nil || d.span() <= 2*rows || d.span() > min(rows*rosterPlacesPerRow+leastRosterPlaces, maxRosterPlaces) {
		return nil
	}
	words := (d.span() + 63) / 64
	r := &roster{first: d.keyOf(d.low), present: make([]uint64, words), before: make([]uint32, words)}
	for _, page := range m.log {
		for _, row := range page.rows {
			r.present[(row.id-d.low)/64] |= 1 << ((row.id - d.low) % 64)
		}
	}
	var keys uint32
	for i, word := range r.present {
		r.before[i], keys = keys, keys+uint32(bits.OnesCount64(word))
	}
	for _, page := range m.log {
		for i, row := range page.rows {
			page.rows[i].id = uint32(r.number(uint64(row.id - d.low)).lo)
		}
	}
	m.direct = &directory{low: 1, high: keys}
	return r
}
