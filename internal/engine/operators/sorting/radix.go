package sorting

import (
	"math/bits"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

// entry stands for a frame while it is sorted.
type entry struct {
	digest        uint64
	block, offset uint32
}

// entryBytes is what a radix sort needs for each record: an entry, and room to move it to.
const entryBytes = 32

const (
	maxDigitBits = 11 // more buckets than this would miss the cache as they are filled
	maxInsertion = 32
	fetchStride  = 4
	fetchAhead   = 16
)

// radix sorts blocks of frames by columns of their keys.
type radix struct {
	*order
	task   *graph.Task
	blocks [][]byte
	// settle is nil for a natural order. Otherwise it is given each run of entries that the columns do
	// not tell apart, in order, and can stop the sort.
	settle  func(tied []entry) bool
	spare   []entry
	current record
	reach   uintptr // how much of a frame is prefetched: the mean, up to where the processor reads ahead by itself
}

// sort emits every record and returns true, or emits none.
func (r *radix) sort(records int, columns []column, emit func(*record)) bool {
	entries := make([]entry, 0, records)
	bytes := 0
	for i, block := range r.blocks {
		r.task.Check()
		bytes += len(block)
		for offset := 0; offset < len(block); offset += len(r.current.frame) {
			r.read(block[offset:], &r.current)
			entries = append(entries, entry{columns[0].digest(r.current.key), uint32(i), uint32(offset)})
		}
	}
	r.spare, r.reach = make([]entry, records), uintptr(min(bytes/max(records, 1), 2*memory.CacheLine))
	if !r.sortByColumns(entries, columns, digestBytes) {
		return false
	}
	for i, e := range entries {
		r.task.Check()
		r.lookAhead(entries, i)
		r.keyOf(e)
		emit(&r.current)
	}
	return true
}

// keyOf makes an entry's record the current one.
func (r *radix) keyOf(e entry) unsafe.Pointer {
	r.read(r.blocks[e.block][e.offset:], &r.current)
	return r.current.key
}

// lookAhead prefetches for a pass over entries that has reached i. Their frames lie anywhere.
func (r *radix) lookAhead(entries []entry, i int) {
	if i%fetchStride != 0 || i+fetchAhead+fetchStride > len(entries) {
		return
	}
	var wanted [3 * fetchStride]uintptr
	for n, e := range entries[i+fetchAhead:][:fetchStride] {
		start := memory.Address(&r.blocks[e.block][e.offset])
		wanted[3*n], wanted[3*n+1], wanted[3*n+2] = start, start+r.reach/2, start+r.reach
	}
	memory.Prefetch(wanted[:])
}

// sortByDigest deals entries into buckets that divide the span of their digests, so that no pass is
// spent on bits that they share.
func (r *radix) sortByDigest(entries, spare []entry) {
	if len(entries) <= maxInsertion {
		insertionSort(entries)
		return
	}
	r.task.Check()
	low, high := entries[0].digest, entries[0].digest
	for _, e := range entries {
		low, high = min(low, e.digest), max(high, e.digest)
	}
	if low == high {
		return
	}
	digitBits := min(bits.Len(uint(len(entries))), maxDigitBits)
	shift := uint(max(0, bits.Len64(high-low)-digitBits))

	var space [1 << maxDigitBits]uint32
	next := space[:(high-low)>>shift+1]
	for _, e := range entries {
		next[(e.digest-low)>>shift]++
	}
	var start uint32
	for bucket, count := range next {
		next[bucket], start = start, start+count
	}
	for _, e := range entries {
		at := &next[(e.digest-low)>>shift]
		spare[*at] = e
		*at++
	}
	copy(entries, spare)
	if shift == 0 {
		return
	}

	start = 0
	for _, end := range next {
		if bucket := entries[start:end]; len(bucket) > maxInsertion {
			r.sortByDigest(bucket, spare)
		} else {
			insertionSort(bucket)
		}
		start = end
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, at := entries[i], i
		for ; at > 0 && entries[at-1].digest > e.digest; at-- {
			entries[at] = entries[at-1]
		}
		entries[at] = e
	}
}

// sortByColumns takes entries with digests of the first column, which for strings reach to that depth.
//
// Strings that tie skip all the bytes that they share, and are sorted by digests of what follows. So a long
// common prefix costs one pass, and not one for each digest that it would fill.
func (r *radix) sortByColumns(entries []entry, columns []column, depth int) bool {
	r.sortByDigest(entries, r.spare)
	c, sound, all := columns[0], true, entries
	for len(entries) > 0 && sound {
		size := 1
		for size < len(entries) && entries[size].digest == entries[0].digest {
			size++
		}
		group := entries[:size]
		switch entries = entries[size:]; {
		case size > 1 && c.partial(group[0].digest):
			r.task.Check()
			from := depth + r.skipped(group, c, depth)
			for i, e := range group {
				r.lookAhead(group, i)
				group[i].digest = textDigest(c.text(r.keyOf(e))[from:]) ^ c.flip
			}
			sound = r.sortByColumns(group, columns, from+digestBytes)
		case size > 1 && len(columns) > 1:
			r.task.Check()
			for i, e := range group {
				r.lookAhead(group, i)
				group[i].digest = columns[1].digest(r.keyOf(e))
			}
			sound = r.sortByColumns(group, columns[1:], digestBytes)
		case r.settle != nil:
			r.lookAhead(all, len(all)-len(entries))
			sound = r.settle(group)
		}
	}
	return sound
}

// skipped returns how many bytes the group's strings share past that depth, or 0 if too few to be worth a pass.
func (r *radix) skipped(group []entry, c column, depth int) int {
	shared := c.text(r.keyOf(group[0]))[depth:]
	for i := 1; i < len(group); i++ {
		r.lookAhead(group, i)
		if shared = commonPrefix(shared, c.text(r.keyOf(group[i]))[depth:]); len(shared) < digestBytes {
			return 0
		}
	}
	return len(shared)
}

func commonPrefix(a, b string) string {
	n := min(len(a), len(b))
	if a[:n] == b[:n] {
		return a[:n]
	}
	n = 0
	for a[n] == b[n] {
		n++
	}
	return a[:n]
}
