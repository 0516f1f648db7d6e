package keyed

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"sync"
	"unsafe"
)

const (
	pageBytes = 16 << 10
	minSlots  = 4 * batchSize
	// maxEntries leaves a slot some bits for its tag.
	maxEntries    = 1 << 27
	maxArenaBlock = 256 << 10
)

type entry[V any] struct {
	value V // first, since Go pads a struct that ends in an empty field
	key   key
}

// table maps keys to values. It holds no pointer for the collector to follow unless V does.
//
// Entries lie in pages in the order of their arrival. So growth copies none, the frequent keys, which
// come early, share cache lines, and the order of the output does not depend on the seed. Slots are
// probed linearly and are at most half full. A slot is 0, or an entry's number plus one in the bits of
// mask, with some of its hash above them.
type table[V any] struct {
	len       int
	slots     []uint32
	mask      uint32
	seed      uint64
	pages     [][]entry[V]
	pageBits  uint8
	pagePool  *sync.Pool
	arena     [][]byte // long keys, each after its length
	arenaSize int64
}

// Tables give their memory back to these pools, so that the next task neither allocates it nor faults
// it in. The collector empties them when they lie idle.
var (
	slotPools [32]sync.Pool // of *[]uint32, by the bits of their length
	pagePools sync.Map      // from V to a *sync.Pool of *[]entry[V]
)

func newTable[V any]() *table[V] {
	pool, ok := pagePools.Load(reflect.TypeFor[V]())
	if !ok {
		pool, _ = pagePools.LoadOrStore(reflect.TypeFor[V](), new(sync.Pool))
	}
	perPage := max(pageBytes/unsafe.Sizeof(entry[V]{}), 1)
	return &table[V]{seed: rand.Uint64(), pageBits: uint8(bits.Len(uint(perPage)) - 1), pagePool: pool.(*sync.Pool)}
}

// take returns n zeroes from a pool that holds only slices of that length.
func take[T any](pool *sync.Pool, n int) []T {
	if s, ok := pool.Get().(*[]T); ok {
		return *s
	}
	return make([]T, n)
}

func give[T any](pool *sync.Pool, s []T) {
	clear(s)
	pool.Put(&s)
}

// reset empties the table and lets go of its memory.
func (t *table[V]) reset() {
	for _, page := range t.pages {
		give(t.pagePool, page)
	}
	t.dropSlots()
	t.len, t.pages, t.arena, t.arenaSize = 0, nil, nil, 0
}

func (t *table[V]) dropSlots() {
	if t.slots != nil {
		give(&slotPools[bits.Len(uint(len(t.slots)))], t.slots)
		t.slots = nil
	}
}

func slotsFor(entries int) int { return max(minSlots, 1<<bits.Len(uint(2*entries))) }

// bytes is the table's size, with the slots that one more batch may need.
func (t *table[V]) bytes() int64 {
	entries := int64(len(t.pages)) << t.pageBits
	return entries*int64(unsafe.Sizeof(entry[V]{})) + 4*int64(slotsFor(t.len+batchSize)) + t.arenaSize
}

func (t *table[V]) at(id int) *entry[V] {
	shift := t.pageBits & 31
	return &t.pages[id>>shift][id&(1<<shift-1)]
}

// keyOf returns an entry's key as it was given.
func (t *table[V]) keyOf(e *entry[V]) (k key, long []byte) {
	if !e.key.isLong() {
		return e.key, nil
	}
	long, _ = cutCounted(t.stored(e.key))
	return key{e.key.lo, longMark}, long
}

// stored returns the arena from an entry's long key onwards.
func (t *table[V]) stored(k key) []byte { return t.arena[(k.hi&^longMark)>>32][uint32(k.hi):] }

func (t *table[V]) store(long []byte) (place uint64) {
	last := len(t.arena) - 1
	if need := len(long) + binary.MaxVarintLen32; last < 0 || cap(t.arena[last])-len(t.arena[last]) < need {
		size := max(need, int(min(max(t.arenaSize/4, 4<<10), maxArenaBlock)))
		t.arena = append(t.arena, make([]byte, 0, size))
		t.arenaSize += int64(size)
		last++
	}
	place = uint64(last)<<32 | uint64(len(t.arena[last]))
	t.arena[last] = appendCounted(t.arena[last], long)
	return place
}

// makeRoom lets the table take n more keys.
func (t *table[V]) makeRoom(n int) {
	size := slotsFor(t.len + n)
	if size <= len(t.slots) {
		return
	}
	t.dropSlots()
	slots, mask := take[uint32](&slotPools[bits.Len(uint(size))], size), uint32(size-1)
	var hashes [batchSize]uint64
	var homes [batchSize]uintptr
	for first := 0; first < t.len; first += batchSize {
		count := min(t.len-first, batchSize)
		for i := range count {
			k := t.at(first + i).key
			hashes[i] = key{k.lo, min(k.hi, longMark)}.hash(t.seed)
			homes[i] = address(&slots[uint32(hashes[i])&mask])
		}
		prefetch(homes[:count])
		for i, h := range hashes[:count] {
			slot := uint32(h) & mask
			for slots[slot] != 0 {
				slot = (slot + 1) & mask
			}
			slots[slot] = uint32(h>>32)&^mask | uint32(first+i+1)
		}
	}
	t.slots, t.mask = slots, mask
}

// find looks for key i of a prepared batch. It returns the entry and its number, or else nil and the
// slot for insert.
func (t *table[V]) find(b *batch, i int) (*entry[V], int) {
	k, h, mask := b.keys[i], b.hashes[i], t.mask
	for slot := b.starts[i]; ; slot = (slot + 1) & mask {
		held := t.slots[slot]
		if held == 0 {
			return nil, int(slot)
		}
		if (held^uint32(h>>32))&^mask != 0 {
			continue
		}
		id := int(held&mask) - 1
		if e := t.at(id); e.key.lo == k.lo && (e.key.hi == k.hi && !k.isLong() || t.holdsLong(e, b, i)) {
			return e, id
		}
	}
}

func (t *table[V]) holdsLong(e *entry[V], b *batch, i int) bool {
	_, long := t.keyOf(e)
	return long != nil && bytes.Equal(long, b.long(i))
}

// insert adds key i, which find has just missed, with a zero value.
func (t *table[V]) insert(b *batch, i, slot int) (*entry[V], int) {
	id := t.len
	if id>>t.pageBits == len(t.pages) {
		t.pages = append(t.pages, take[entry[V]](t.pagePool, 1<<t.pageBits))
	}
	t.len++
	t.slots[slot] = uint32(b.hashes[i]>>32)&^t.mask | uint32(t.len)
	e := t.at(id)
	if e.key = b.keys[i]; e.key.isLong() {
		e.key.hi |= t.store(b.long(i))
	}
	return e, id
}

// heaviest returns the key whose value weighs most. The table must not be empty.
func (t *table[V]) heaviest(weigh func(*V) int64) (k key, long []byte) {
	best, most := 0, int64(-1)
	for id := range t.len {
		if weight := weigh(&t.at(id).value); weight > most {
			best, most = id, weight
		}
	}
	return t.keyOf(t.at(best))
}
