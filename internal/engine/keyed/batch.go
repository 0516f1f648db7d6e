package keyed

import "unsafe"

const (
	// batchSize is how many keys are probed together, and batchBytes bounds what waits with them.
	batchSize  = 256
	batchBytes = 32 << 10
	// stride is how many keys move through each stage of prefetching at a time: few enough for the
	// processor to fetch at once.
	stride = 8
	// cachedEntries is the size up to which a table is taken to be in the processor's cache.
	cachedEntries = 4 << 10
)

// batch is keys that wait for the memory that their probes will read.
//
// A probe reads a slot, then an entry, and for a long key then its bytes; each address comes from the read
// before. So keys pass through three stages, a stride apart, and each stage prefetches for the next. The
// memory arrives while the operators upstream are making more keys.
type batch struct {
	len    int
	keys   [batchSize]key
	hashes [batchSize]uint64
	starts [batchSize]uint32    // the slot from which each probe goes on
	spans  [batchSize][2]uint32 // of the long keys in text
	text   []byte
	// weight is the bytes of the long keys, and of whatever the batch's owner holds beside the keys.
	weight int

	hashed, located, touched int // how many keys have passed each stage
	wanted                   [4 * stride]uintptr
}

// add returns the key's place in the batch, which must not be full.
func (b *batch) add(k key, long []byte) int {
	i := b.len
	b.keys[i] = k
	b.len++
	if k.isLong() {
		b.spans[i] = [2]uint32{uint32(len(b.text)), uint32(len(b.text) + len(long))}
		b.text = append(b.text, long...)
	}
	return i
}

// due reports whether the table should advance the batch.
func (b *batch) due() bool { return b.len&(stride-1) == 0 }

func (b *batch) full() bool { return b.len == batchSize || b.weight+len(b.text) >= batchBytes }

// long returns the bytes of key i if it is long.
func (b *batch) long(i int) []byte {
	if !b.keys[i].isLong() {
		return nil
	}
	return b.text[b.spans[i][0]:b.spans[i][1]]
}

func (b *batch) reset() {
	b.len, b.weight, b.text = 0, 0, b.text[:0]
	b.hashed, b.located, b.touched = 0, 0, 0
}

// batchOf returns room for a batch's values: fewer than batchSize if they are large.
func batchOf[V any]() []V {
	return make([]V, min(max(batchBytes/(int(unsafe.Sizeof(*new(V)))+1), 1), batchSize))
}

func address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// advance moves a batch on by one stage. The table must not change until the batch is prepared.
func (t *table[V]) advance(b *batch) {
	if b.hashed == 0 {
		t.makeRoom(batchSize)
	}
	if t.len <= cachedEntries {
		for i := b.hashed; i < b.len; i++ {
			h := b.keys[i].hash(t.seed)
			b.hashes[i], b.starts[i] = h, uint32(h)&t.mask
		}
		b.hashed, b.located, b.touched = b.len, b.len, b.len
		return
	}

	wanted, slots, mask := b.wanted[:0], t.slots, t.mask
	for i := b.touched; i < b.located && len(b.text) > 0; i++ {
		if held := slots[b.starts[i]]; held != 0 {
			if k := t.at(int(held&mask) - 1).key; k.isLong() {
				wanted = append(wanted, address(&t.stored(k)[0]))
			}
		}
	}
	for i := b.located; i < b.hashed; i++ {
		slot, tag := uint32(b.hashes[i])&mask, uint32(b.hashes[i]>>32)
		for ; slots[slot] != 0; slot = (slot + 1) & mask {
			if held := slots[slot]; (held^tag)&^mask == 0 {
				e := t.at(int(held&mask) - 1)
				wanted = append(wanted, address(e), address(&e.key.hi)) // it may lie across two lines
				break
			}
		}
		b.starts[i] = slot
	}
	for i := b.hashed; i < b.len; i++ {
		h := b.keys[i].hash(t.seed)
		b.hashes[i] = h
		wanted = append(wanted, address(&slots[uint32(h)&mask]))
	}
	prefetch(wanted)
	b.hashed, b.located, b.touched = b.len, b.hashed, b.located
}

// prepare takes the last keys of a batch through their stages, so that it can be probed.
func (t *table[V]) prepare(b *batch) {
	for b.touched < b.len {
		t.advance(b)
	}
}
