package keyed

import (
	"slices"

	"github.com/wick/wick/internal/engine/shuffle"
)

// order is the argument of a map stage that is measured. Its node has no layout yet when it first runs.
type order struct {
	Buckets int
	// For a side of a join:
	Sieve string // of the other side's keys
	Heads []head
}

// report is the result of such a map task.
type report struct {
	shuffle.Measured
	// Cells is a join's count sketch: each row adds 1 or -1, by its key's hash, to its key's cell. Rare keys cancel out and
	// frequent ones do not. Each bucket has an equal run of cells.
	Cells []int32
	// Read counts the records of the task's files, and Dropped the rows that the sieve kept out.
	Read, Dropped int64
}

const leastCells = 1024

func cellsFor(buckets int) int { return (leastCells + buckets - 1) / buckets * buckets }

// sizes sums the reports of a map stage. The order in which they come makes no difference.
type sizes struct {
	total   shuffle.Size
	buckets []shuffle.Size
	// heavy has, by bucket and map partition, the records of each block that stands out in its map output. light has, by
	// map partition, those of all the others.
	heavy         map[int]map[int]int64
	light         []int64
	cells         []int64
	read, dropped int64
	order         uint64 // a digest of all the rows, in order
}

// leastHeavy keeps chance from making many blocks stand out.
const leastHeavy = 256

func newSizes(maps, buckets int) *sizes {
	return &sizes{buckets: make([]shuffle.Size, buckets), heavy: map[int]map[int]int64{}, light: make([]int64, maps), cells: make([]int64, cellsFor(buckets))}
}

func (s *sizes) add(partition int, r report) {
	var records int64
	for b, block := range r.Blocks {
		records += block.Records
		s.buckets[b].Records += block.Records
		s.buckets[b].Bytes += block.Bytes
		s.total.Bytes += block.Bytes
	}
	s.total.Records, s.read, s.dropped = s.total.Records+records, s.read+r.Read, s.dropped+r.Dropped
	for b, block := range r.Blocks {
		if block.Records < leastHeavy || 2*block.Records*int64(len(r.Blocks)) <= 3*records {
			s.light[partition] += block.Records
			continue
		}
		if s.heavy[b] == nil {
			s.heavy[b] = map[int]int64{}
		}
		s.heavy[b][partition] = block.Records
	}
	s.order += r.Digest * uint64(2*partition+1)
	for c, n := range r.Cells {
		s.cells[c] += int64(n)
	}
}

// blocks returns the records that each map partition has in a bucket. Those that do not stand out are estimates.
func (s *sizes) blocks(bucket int) []int64 {
	blocks, rest, among := make([]int64, len(s.light)), s.buckets[bucket].Records, int64(0)
	for m, light := range s.light {
		if blocks[m] = s.heavy[bucket][m]; blocks[m] == 0 {
			among += light
		}
		rest -= blocks[m]
	}
	for m, light := range s.light {
		if blocks[m] == 0 && among > 0 {
			blocks[m] = int64(float64(rest) * float64(light) / float64(among))
		}
	}
	return blocks
}

// footprint is the most that a table of all the rows takes while it is built, and sealed what it takes afterwards.
func (s *sizes) footprint() int64 {
	return s.total.Records*(tableRowBytes+logRowBytes) + 2*s.total.Bytes
}

func (s *sizes) sealed() int64 { return s.total.Records*tableRowBytes + s.total.Bytes }

// repeats estimates how many rows have the key of a row that is picked at random.
func (s *sizes) repeats() float64 {
	var squares float64
	for _, n := range s.cells {
		squares += float64(n) * float64(n)
	}
	return squares / float64(max(s.total.Records, 1))
}

// noise is the size up to which a cell may be nothing but rare keys: four standard deviations, found from the median.
func (s *sizes) noise() int64 {
	cells := make([]int64, len(s.cells))
	for c, n := range s.cells {
		cells[c] = max(n, -n)
	}
	slices.Sort(cells)
	return 6*cells[len(cells)/2] + 1
}

// products estimates, for each bucket, the records that a join makes of keys which are frequent on both sides.
func products(left, right *sizes) (made []int64, total int64) {
	made = make([]int64, len(left.buckets))
	leftNoise, rightNoise, each := left.noise(), right.noise(), len(left.cells)/len(made)
	for c, l := range left.cells {
		if r := right.cells[c]; l > leftNoise && r > rightNoise || -l > leftNoise && -r > rightNoise {
			product := int64(min(float64(l)*float64(r), 1<<42)) // so that no sum overflows
			made[c/each], total = made[c/each]+product, total+product
		}
	}
	return made, total
}
