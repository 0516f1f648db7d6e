package sorting

import (
	"slices"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/memory"
)

const (
	// maxBlock keeps a block and its decoded keys in the processor's cache.
	maxBlock = 256 << 10
	// maxFanIn bounds the runs that are merged at once, each with a block in memory.
	maxFanIn = 128
	// maxHeld keeps the counts of a radix sort within 32 bits.
	maxHeld = 16 << 30
)

// Sorter sorts the frames of one partition. It never changes a block, since keys point into them.
type Sorter[K any] struct {
	order     *Order[K]
	task      *engine.Task
	share     memory.Share
	blockSize int

	open    []byte   // the block that Add is filling
	framed  int      // the records in it
	blocks  [][]byte // in memory
	records int

	file    *memory.Spill
	runs    [][]memory.Extent
	largest int // block of any run
}

// NewSorter returns an empty Sorter. Defer its Close.
func NewSorter[K any](t *engine.Task, o *Order[K]) *Sorter[K] {
	s := &Sorter[K]{order: o, task: t, share: t.Memory.NewShare(), file: t.Memory.NewSpill()}
	s.blockSize = int(min(s.share.Floor()/16, maxBlock))
	return s
}

// Add copies a frame.
func (s *Sorter[K]) Add(frame []byte) {
	if len(s.open)+len(frame) > s.blockSize {
		s.closeBlock()
		s.open = make([]byte, 0, s.blockSize) // the first grows by append, as most partitions are small
	}
	s.open = append(s.open, frame...)
	s.framed++
}

func (s *Sorter[K]) closeBlock() {
	if s.framed > 0 {
		s.AddBlock(s.open, s.framed)
		s.open, s.framed = nil, 0
	}
}

// AddBlock keeps a block of frames, with no copy. The block must never change.
func (s *Sorter[K]) AddBlock(block []byte, records int) {
	// The last term is for a decoded key, which a merge holds for each block. It matters if they are huge.
	need := int64(cap(block) + records*entryBytes + len(block)/records)
	if size := s.share.Held() + need; size > maxHeld || !s.share.Resize(size) {
		s.spill()
		s.share.Force(need)
	}
	s.blocks, s.records = append(s.blocks, block), s.records+records
}

// drainMemory emits what is in memory, in order, and lets it go.
func (s *Sorter[K]) drainMemory(emit func(*record[K])) {
	b, r := &batch[K]{Order: s.order}, &radix[K]{Order: s.order, task: s.task, blocks: s.blocks}
	columns := s.order.columns
	if !s.order.natural {
		columns, r.settle = b.guess(s.task, s.blocks, s.records), (&checker[K]{batch: b, task: s.task, blocks: s.blocks}).settle
	}
	if len(columns) == 0 || !r.sort(s.records, columns, emit) {
		s.order.merge(s.task, b.runs(s.task, s.blocks, s.blockSize/2), emit)
	}
	s.blocks, s.records = nil, 0
	s.share.Release()
}

func (s *Sorter[K]) spill() {
	if s.records > 0 {
		s.writeRun(s.drainMemory)
	}
}

// writeRun appends the records that sorted emits to the file, as a run.
func (s *Sorter[K]) writeRun(sorted func(emit func(*record[K]))) {
	var run []memory.Extent
	block := make([]byte, 0, s.blockSize)
	flush := func() {
		if len(block) > 0 {
			extent, err := s.file.Append(block)
			s.task.Must(err)
			run, s.largest, block = append(run, extent), max(s.largest, len(block)), block[:0]
		}
	}
	sorted(func(r *record[K]) {
		if len(block)+len(r.frame) > s.blockSize {
			flush()
		}
		block = append(block, r.frame...)
	})
	flush()
	s.runs = append(s.runs, run)
}

func (s *Sorter[K]) mergeRuns(file *memory.Spill, runs [][]memory.Extent, emit func(*record[K])) {
	cursors := make([]cursor[K], len(runs))
	for i, run := range runs {
		cursors[i].more = func() []byte {
			if len(run) == 0 {
				return nil
			}
			block, err := file.Read(run[0])
			s.task.Must(err)
			run = run[1:]
			return block
		}
	}
	s.order.merge(s.task, cursors, emit)
}

// fanIn takes memory for as many runs as can be merged at once, and returns that number.
func (s *Sorter[K]) fanIn() int {
	each := 2 * int64(s.largest) // a block, and a key decoded from it
	for runs := min(len(s.runs), maxFanIn); runs > 2; runs-- {
		if s.share.Resize(int64(runs) * each) {
			return runs
		}
	}
	s.share.Force(2 * each)
	return 2
}

// mergePass merges groups of runs into a new file, and removes the old one.
func (s *Sorter[K]) mergePass(fanIn int) {
	file, runs := s.file, s.runs
	defer file.Close()
	s.file, s.runs = s.task.Memory.NewSpill(), nil
	for group := range slices.Chunk(runs, fanIn) {
		s.writeRun(func(emit func(*record[K])) { s.mergeRuns(file, group, emit) })
	}
}

// Drain emits each key in order, with its encoded value. Call it once, after the last frame is added.
func (s *Sorter[K]) Drain(emit func(key K, value []byte)) {
	each := func(r *record[K]) { emit(r.key, r.value) }
	s.closeBlock()
	if len(s.runs) == 0 {
		s.drainMemory(each)
		return
	}
	s.spill()
	for fanIn := s.fanIn(); len(s.runs) > fanIn; fanIn = s.fanIn() {
		s.mergePass(fanIn)
	}
	s.mergeRuns(s.file, s.runs, each)
}

// Close gives back the memory and the disk.
func (s *Sorter[K]) Close() {
	s.share.Release()
	s.file.Close()
}
