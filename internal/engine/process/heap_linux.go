package process

import (
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// Below leastHugeHeap, pages of 2 MiB that are only partly used could take a container over its limit.
const (
	leastHugeHeap = 400 << 20
	mostHugeHeap  = 4 << 30
)

// preferHugePages asks the kernel to back the first half of the heap with huge pages. Tables and sorters
// touch memory at random, and with small pages they wait about as long for the address as for the data.
//
// Most systems give huge pages only on request, and Go makes none. So this has the heap grow, marks the
// untouched range and frees it again. Go fills its heap from the lowest address, and so uses that range first.
func preferHugePages() {
	limit := debug.SetMemoryLimit(-1)
	if limit < leastHugeHeap {
		return
	}
	_ = unix.Madvise(make([]byte, min(limit/2, mostHugeHeap)), unix.MADV_HUGEPAGE) // only a hint
	debug.FreeOSMemory()
}
