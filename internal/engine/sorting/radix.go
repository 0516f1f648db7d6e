package sorting

import (
	"math/bits"

	"github.com/wick/wick/internal/engine"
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
	touchAhead   = 32
)

// radix sorts blocks of frames in a natural order.
type radix[K any] struct {
	*Order[K]
	task    *engine.Task
	blocks  [][]byte
	current record[K]
	touched byte // keeps the compiler from dropping the loads of touch
}

func (r *radix[K]) sort(records int, emit func(*record[K])) {
	entries, spare := make([]entry, 0, records), make([]entry, records)
	for i, block := range r.blocks {
		r.task.Check()
		for offset := 0; offset < len(block); offset += len(r.current.frame) {
			r.read(block[offset:], &r.current)
			entries = append(entries, entry{r.digest(r.current.key), uint32(i), uint32(offset)})
		}
	}
	r.sortByDigest(entries, spare)
	if r.isText {
		r.breakTies(entries, spare, digestBytes)
	}

	for i, e := range entries {
		if i%touchAhead == 0 {
			r.task.Check()
			r.touch(entries[i:])
		}
		r.read(r.blocks[e.block][e.offset:], &r.current)
		emit(&r.current)
	}
}

// touch loads the first frames of entries. They lie anywhere, and in this short loop their cache misses
// overlap, where otherwise each would be waited for in turn.
func (r *radix[K]) touch(entries []entry) {
	var sum byte
	for _, e := range entries[:min(len(entries), touchAhead)] {
		data := r.blocks[e.block][e.offset:]
		sum += data[0] + data[min(64, len(data)-1)] + data[min(112, len(data)-1)]
	}
	r.touched = sum
}

// sortByDigest deals entries into buckets that divide the span of their digests, so that no pass is
// spent on bits that they share.
func (r *radix[K]) sortByDigest(entries, spare []entry) {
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

// breakTies finishes entries that are in the order of their strings' first depth bytes. Each group that
// ties skips all the bytes that it shares, and is sorted by digests of what follows. So a long common
// prefix costs one pass, and not one for each digest that it would fill.
func (r *radix[K]) breakTies(entries, spare []entry, depth int) {
	for len(entries) > 1 {
		size := 1
		for size < len(entries) && entries[size].digest == entries[0].digest {
			size++
		}
		group := entries[:size]
		if entries = entries[size:]; size == 1 || !r.partial(group[0].digest) {
			continue
		}
		r.task.Check()
		from := depth + r.sharedBytes(group, depth)
		for i := range group {
			if i%touchAhead == 0 && size > touchAhead {
				r.touch(group[i:])
			}
			group[i].digest = textDigest(r.text(group[i])[from:]) ^ r.flip
		}
		r.sortByDigest(group, spare)
		r.breakTies(group, spare, from+digestBytes)
	}
}

func (r *radix[K]) sharedBytes(group []entry, depth int) int {
	shared := r.text(group[0])[depth:]
	for i := 1; i < len(group) && shared != ""; i++ {
		shared = commonPrefix(shared, r.text(group[i])[depth:])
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

func (r *radix[K]) text(e entry) string {
	r.read(r.blocks[e.block][e.offset:], &r.current)
	return as[string](r.current.key)
}
