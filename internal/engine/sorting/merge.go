package sorting

import "github.com/wick/wick/internal/engine"

// cursor reads a sorted run.
type cursor[K any] struct {
	head record[K]
	done bool
	rest []byte        // of the block in hand
	more func() []byte // gives the next block, or nil after the last; a run of one block has none
}

func (o *Order[K]) advance(c *cursor[K]) {
	if len(c.rest) == 0 && c.more != nil {
		c.rest = c.more()
	}
	if len(c.rest) == 0 {
		*c = cursor[K]{done: true}
		return
	}
	o.read(c.rest, &c.head)
	c.rest = c.rest[len(c.head.frame):]
}

// merge emits the records of the runs in order, decoding each key once. It plays a tournament in which
// every match remembers its loser, so a record costs one comparison for each level.
func (o *Order[K]) merge(t *engine.Task, runs []cursor[K], emit func(*record[K])) {
	if len(runs) == 0 {
		return
	}
	// Match m is between the winners of 2m and 2m+1, and run i stands at len(runs)+i.
	const waiting = -1
	losers := make([]int, len(runs))
	for match := range losers {
		losers[match] = waiting
	}
	// climb takes a run up the tree, and returns the winner once every run has played.
	climb := func(run int) int {
		o.advance(&runs[run])
		for match := (len(runs) + run) / 2; match > 0; match /= 2 {
			rival := losers[match]
			if rival == waiting {
				losers[match] = run
				return waiting
			}
			if a, b := &runs[rival], &runs[run]; b.done {
				run, rival = rival, run
			} else if !a.done {
				// The outcome cannot be predicted, so it selects by a mask and not by a branch.
				swap := (run ^ rival) & (o.compare(a.head.key, b.head.key) >> 63)
				run, rival = run^swap, rival^swap
			}
			losers[match] = rival
		}
		return run
	}

	var winner int
	for run := range runs {
		winner = climb(run)
	}
	for ; !runs[winner].done; winner = climb(winner) {
		t.Check()
		emit(&runs[winner].head)
	}
}

// batch sorts a block's worth of frames under a custom order. It keeps its slices between blocks.
type batch[K any] struct {
	*Order[K]
	decoded       []K
	frames        [][]byte
	order, merged []int32
}

// sort returns the frames of the blocks as one sorted block.
func (b *batch[K]) sort(t *engine.Task, blocks [][]byte) []byte {
	b.decoded, b.frames, b.order = b.decoded[:0], b.frames[:0], b.order[:0]
	size := 0
	for _, block := range blocks {
		size += len(block)
		for len(block) > 0 {
			body, end := measure(block)
			i := len(b.frames)
			b.decoded, b.frames, b.order = append(b.decoded, *new(K)), append(b.frames, block[:end]), append(b.order, int32(i))
			b.keys.Decode(block[body:end], &b.decoded[i])
			block = block[end:]
		}
	}
	b.merged = append(b.merged[:0], b.order...)
	b.mergeSort(t, b.order, b.merged)

	sorted := make([]byte, 0, size)
	for _, i := range b.order {
		sorted = append(sorted, b.frames[i]...)
	}
	clear(b.decoded)
	clear(b.frames)
	return sorted
}

// mergeSort sorts the positions in to, of which from starts as a copy. It makes fewer comparisons than
// slices.SortFunc, moves no key, and takes linear time on sorted input.
func (b *batch[K]) mergeSort(t *engine.Task, to, from []int32) {
	if len(to) < 2 {
		return
	}
	t.Check()
	half := len(to) / 2
	left, right := from[:half], from[half:]
	b.mergeSort(t, left, to[:half])
	b.mergeSort(t, right, to[half:])

	keys, compare := b.decoded, b.compare
	i, j := 0, 0
	if half < 8 || compare(keys[right[0]], keys[left[half-1]]) < 0 {
		for i < len(left) && j < len(right) {
			l, r := left[i], right[j]
			takeRight := compare(keys[r], keys[l]) >> 63 // a mask, as in merge
			to[i+j] = l ^ (l^r)&int32(takeRight)
			i, j = i+1+takeRight, j-takeRight
		}
	}
	copy(to[i+j:], left[i:])
	copy(to[half+j:], right[j:])
}
