package keyed

import (
	"bytes"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/wick/wick/internal/engine/graph"
)

var sideNames = [2]string{"left", "right"}

// keepsLone reports whether a side's records may be yielded though the other lacks their key.
func (k Keep) keepsLone(side int) bool { return [2]bool{k.LoneLeft, k.LoneRight}[side] }

// mayRepeat reports whether a side can be joined with each part of the other in turn.
func (k Keep) mayRepeat(side int) bool { return !k.keepsLone(side) && (k.Matches || side == 1) }

// joinPlanning adapts a join. It measures the side that is probably the smaller, which is work that a join does anyway.
// If that side is small, each executor holds all of it and the other stays where it is. Otherwise the other is shuffled
// too, through a sieve of the first's keys, and the work is spread if it is uneven.
//
// So a wrong guess costs no more than a join that does not adapt, and only true sizes decide what is held.
type joinPlanning struct {
	*planning
	*joiner
	likely [2]float64 // bytes
	heads  [2][]head
}

func (j *joiner) adapt(plan *planning) error {
	p := &joinPlanning{planning: plan, joiner: j}
	first, buckets := p.guessSmaller(), p.chooseBuckets()
	if buckets == 0 || p.Partitioner.Kind != graph.ByHash || p.anyPlaced() && !p.worthMoving(first) {
		return nil
	}
	if p.Previewing() {
		if !p.asked {
			p.Guess()
		}
		p.Decided("What it shuffles will be decided from the true sizes of its sides.")
		return nil
	}
	p.Buckets = buckets
	if p.runsTogether(first) {
		if err := p.measure(nil, 0, 1); err != nil {
			return err
		}
		return p.settle()
	}
	if !p.anyPlaced() && p.looksAlike(first) {
		if err := p.peek(); err != nil {
			return err
		}
		first = p.smaller()
	}
	if err := p.measure(map[int]order{first: {Heads: p.heads[first]}}, first); err != nil {
		return err
	}
	why := p.whyShuffle(first)
	if why == "" {
		return p.holdWhole(first)
	}
	p.Decided(fmt.Sprintf("Its %s side is %s, and both sides are shuffled, since %s.", sideNames[first], p.amountOf(first), why))
	return p.shuffleSecond(first)
}

func (p *joinPlanning) amountOf(side int) string {
	return amount(p.sizes[side].total.Records, p.sizes[side].total.Bytes)
}

// unknownBytes is a guess at a partition that comes from no file.
const unknownBytes = 8 << 20

// bound returns a side's size before any filter.
func (p *joinPlanning) bound(side int) float64 {
	if in := p.inputs[side]; in.Bytes == 0 && p.Estimate(side).Expanded {
		return float64(in.Partitions) * unknownBytes
	}
	return float64(p.inputs[side].Bytes)
}

func (p *joinPlanning) guessSmaller() int {
	for side := range p.likely {
		p.likely[side] = p.bound(side) * p.Estimate(side).Share
	}
	return p.smaller()
}

func (p *joinPlanning) smaller() int {
	if p.likely[0] < p.likely[1] || p.likely[0] == p.likely[1] && !p.keep.mayRepeat(1) {
		return 0
	}
	return 1
}

// worthMoving reports whether to shuffle a side that is placed already, in the hope of not shuffling the other. A side that
// has been cached in its place is probably joined again and again.
func (p *joinPlanning) worthMoving(side int) bool {
	ratio := 2.0
	if p.Estimate(side).Cached {
		ratio = 8
	}
	return p.placed(side) && !p.placed(1-side) && p.likely[side]*ratio <= p.likely[1-side] && p.whyMove(1-side) == ""
}

// Sides are alike if neither's files are alikeRatio times the other's. Under leastPeekedBytes a wrong guess costs nothing.
const (
	alikeRatio       = 3
	leastPeekedBytes = 256 << 10
)

// runsTogether reports whether to measure both sides at once. A full join gains nothing from knowing one first. Sides
// that leave cores idle wait for each other only if one may be far smaller, so that its keys filter the other.
func (p *joinPlanning) runsTogether(guess int) bool {
	idle := max(p.inputs[0].Partitions, p.inputs[1].Partitions) < p.App.Parallelism
	uneven := p.bound(1-guess) > leastPeekedBytes && p.likely[guess]*alikeRatio <= p.likely[1-guess] || p.looksAlike(guess)
	return p.keep.LoneLeft && p.keep.LoneRight || idle && !uneven
}

// looksAlike reports whether the user's functions may well make the other side the smaller.
func (p *joinPlanning) looksAlike(guess int) bool {
	least, most := min(p.bound(0), p.bound(1)), max(p.bound(0), p.bound(1))
	other := p.Estimate(1 - guess)
	return least > leastPeekedBytes && most < least*alikeRatio && (other.Share < 1 || other.Expanded || p.Estimate(guess).Expanded)
}

// peek replaces the guess at what a side's filters leave with what they leave of its heads.
func (p *joinPlanning) peek() error {
	for side, in := range p.inputs {
		if e := p.Estimate(side); !e.Peeks || e.Share == 1 && !e.Expanded {
			continue
		}
		partitions := make([]int, min(in.Partitions, maxHeads))
		for i := range partitions {
			partitions[i] = i * in.Partitions / len(partitions)
		}
		results, err := p.RunPeek(side, partitions, p.peekers[side])
		if err != nil {
			return err
		}
		var shares, seen float64
		for _, result := range results {
			h := graph.Decode[head](result)
			if h.Records > 0 || h.Whole {
				p.heads[side] = append(p.heads[side], h)
			}
			if h.Records > 0 || h.Count > 0 {
				shares, seen = shares+(float64(h.Count)+0.5)/float64(max(h.Records, 1)), seen+1
			}
		}
		if seen > 0 {
			p.likely[side] = p.bound(side) * shares / seen
		}
	}
	return nil
}

// whyMove says why a side must cross a shuffle however small the other is, or nothing if it need not.
func (p *joinPlanning) whyMove(side int) string {
	need, e, name := p.Need(), p.Estimate(side), sideNames[side]
	switch {
	case !p.keep.mayRepeat(1 - side):
		return "no task could tell alone which of those records have a match"
	case p.asked || need&graph.Numbered != 0:
		return "a number of partitions was asked for"
	case need&(graph.Kept|graph.Together) != 0:
		return "a later operator may need each key in one partition"
	case need&graph.Repeated != 0:
		return "the result is computed more than once, and so would the " + name + " side be"
	case e.Escapes:
		return "the " + name + " side has effects, which a second action would repeat"
	case e.Inherited:
		return "the " + name + " side would repeat the joins of an earlier action"
	case p.inputs[side].Partitions < p.App.Parallelism:
		return "the " + name + " side has fewer partitions than there are cores"
	}
	return ""
}

const (
	// alwaysHeldBytes is cheap to send to every executor, whatever the other side's size.
	alwaysHeldBytes = 8 << 20
	// If a side's keys repeat over manyRepeats times, the join's work follows the keys, and not the other side's partitions.
	// A side of under cheapBytes is then worth a shuffle, after which that work can be spread.
	manyRepeats = 32
	cheapBytes  = 16 << 20
)

// tableRoom is the memory for all the tables that one stage holds whole. The slots of an executor share those, but each
// may be running another stage.
func tableRoom(app *graph.Application) int64 {
	return min(app.TaskMemory*int64(min(app.Slots, 2))/2, maxValueBytes)
}

// whyShuffle says why the measured side cannot be held whole, or nothing if it can.
func (p *joinPlanning) whyShuffle(small int) string {
	s, large := p.sizes[small], 1-small
	switch room := tableRoom(p.App) - p.Estimate(large).Tables; {
	case s.footprint() > room:
		return fmt.Sprintf("its table could take %s and there is room for %s", humanize.IBytes(uint64(s.footprint())), humanize.IBytes(uint64(max(room, 0))))
	case s.total.Bytes > alwaysHeldBytes && float64(s.total.Bytes)*float64(p.App.Parallelism) > 4*p.bound(large):
		return "that costs less than a table on every executor"
	case p.keep.Matches && s.repeats() > manyRepeats && p.bound(large) < cheapBytes:
		return "its keys repeat, which may multiply rows"
	}
	return p.whyMove(large)
}

// Rows that lie in over manyBlocks are gathered through the driver, if they take at most maxGatheredBytes.
const (
	manyBlocks       = 2048
	maxGatheredBytes = 16 << 20
)

func (p *joinPlanning) holdWhole(small int) error {
	s, large := p.sizes[small], 1-small
	p.Whole = &whole{Side: small, Sharers: p.App.Slots, Heads: p.heads[large]}
	if p.inputs[small].Partitions*p.Buckets > manyBlocks && s.total.Bytes <= maxGatheredBytes && !p.Estimate(small).Unsettled {
		rows, err := p.scan(small, scan{})
		if err != nil {
			return err
		}
		p.Whole.Gathered, p.Whole.Rows = true, rows
	}
	p.Decided(fmt.Sprintf("Its %s side is %s, so each executor holds all of that and the %s side is not shuffled.",
		sideNames[small], p.amountOf(small), sideNames[large]))
	p.Reads(func(int) int { return -1 })

	share, repeats := p.likely[large]/max(p.bound(large), 1), 1.0
	if !p.keep.keepsLone(large) { // as much of it is likely to match as is left of the small side's files
		left := p.Estimate(small).Share
		if s.read > 0 {
			left = float64(s.total.Records) / float64(s.read)
		}
		share *= min(left, 1)
	}
	if p.keep.Matches && s.repeats() > 1.5 {
		repeats = s.repeats()
	}
	p.Partitions, p.bytes = p.inputs[large].Partitions, int64(min(float64(p.inputs[large].Bytes)*repeats, 1<<50))
	expanded := p.Estimate(large).Expanded
	p.revised = func(e *graph.Estimate) { e.Share, e.Expanded, e.Tables = share, expanded, e.Tables+s.sealed() }
	return nil
}

// scan runs [joiner.scan] over all the buckets of a side, and returns the results in a row.
func (p *joinPlanning) scan(side int, s scan) (string, error) {
	const taskRows, taskBlocks = 64 << 10, 1 << 10
	work := int(p.sizes[side].total.Records/taskRows) + p.inputs[side].Partitions*p.Buckets/taskBlocks
	s.Shuffle, s.Buckets, s.Tasks = p.ShuffleOf(side).ID, p.Buckets, min(1+work, p.App.Parallelism, p.Buckets)
	results, err := p.RunOverShuffle(side, s.Tasks, graph.Job{Name: "scan", Routine: p.scanner, Arg: graph.Encode(s)})
	return string(bytes.Join(results, nil)), err
}

// maxSieveBytes bounds a sieve, which every executor is sent.
const maxSieveBytes = 16 << 20

// sieveWords returns the size of each bucket's part of a sieve of the first side's keys, or 0 if none is safe and useful.
func (p *joinPlanning) sieveWords(first int) int {
	keys, second := p.sizes[first].total.Records, 1-first
	size := min(keys*sieveKeyBytes, p.App.TaskMemory/8, maxSieveBytes)
	// A row takes at least 8 bytes, so the other side must have room for twice as many.
	if p.keep.keepsLone(second) || p.Estimate(first).Unsettled || size < keys ||
		!p.Estimate(second).Expanded && p.bound(second) < float64(max(16*keys, tinyBytes)) {
		return 0
	}
	return int(size)/wordBytes/p.Buckets + 1
}

func (p *joinPlanning) shuffleSecond(first int) (err error) {
	second := 1 - first
	o := order{Heads: p.heads[second]}
	if words := p.sieveWords(first); words > 0 {
		if o.Sieve, err = p.scan(first, scan{SieveWords: words}); err != nil {
			return err
		}
	}
	if err := p.measure(map[int]order{second: o}, second); err != nil {
		return err
	}
	if s := p.sizes[second]; s.dropped > 0 {
		p.Decided(fmt.Sprintf("A filter of its keys kept %s of the %s side's records out of the shuffle, and let in %s.",
			humanize.Comma(s.dropped), sideNames[second], humanize.Comma(s.total.Records)))
	}
	return p.settle()
}
