package keyed

import (
	"math/bits"
	"math/rand/v2"
	"reflect"
	"sync"
	"unsafe"
)

const pageBytes = 32 << 10

type entry[V any] struct {
	value V // first, since Go pads a struct that ends in an empty field
	key   key
}

// table maps keys to values. Its pages hold no pointer for the collector to follow unless V does.
type table[V any] struct {
	index
	pagePool *sync.Pool
}

// pagePools maps a type of value to a *sync.Pool of zeroed pages. Tables give their memory back, so that
// the next task neither allocates it nor faults it in. The collector empties a pool that lies idle.
var pagePools sync.Map

func pagePoolOf(value reflect.Type) *sync.Pool {
	pool, ok := pagePools.Load(value)
	if !ok {
		pool, _ = pagePools.LoadOrStore(value, new(sync.Pool))
	}
	return pool.(*sync.Pool)
}

func newTable[V any]() *table[V] {
	var e entry[V]
	t := &table[V]{pagePool: pagePoolOf(reflect.TypeFor[V]())}
	t.seed, t.entrySize, t.keyOffset = rand.Uint64(), unsafe.Sizeof(e), unsafe.Offsetof(e.key)
	t.pageBits = uint8(bits.Len(uint(max(pageBytes/t.entrySize, 1))) - 1)
	t.newPage = func() unsafe.Pointer {
		if page, ok := t.pagePool.Get().(unsafe.Pointer); ok {
			return page
		}
		return unsafe.Pointer(&make([]entry[V], 1<<t.pageBits)[0])
	}
	return t
}

// reset empties the table and lets go of its memory.
func (t *table[V]) reset() {
	for _, page := range t.pages {
		clear(unsafe.Slice((*entry[V])(page), 1<<t.pageBits))
		t.pagePool.Put(page)
	}
	t.dropSlots()
	t.len, t.pages, t.arena, t.arenaSize = 0, nil, nil, 0
}

// beside returns the value of the entry that holds that key.
func (t *table[V]) beside(k *key) *V { return (*V)(unsafe.Add(unsafe.Pointer(k), -int(t.keyOffset))) }

func (t *table[V]) at(id int) *V { return t.beside(t.keyAt(uint32(id))) }
