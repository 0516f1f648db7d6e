package keyed

import (
	"fmt"

	"github.com/wick/wick/internal/engine/graph"
)

// settle follows the measuring of both sides. It chooses the number of partitions, and spreads their work if that is uneven.
func (p *joinPlanning) settle() error {
	s := spreading{sides: [2]*sizes(p.sizes), made: make([]int64, p.Buckets), keep: p.keep}
	var made int64
	if p.keep.Matches {
		s.made, made = products(s.sides[0], s.sides[1])
	}
	p.settleCount(made)
	p.InputBytes = []int64{s.sides[0].footprint(), s.sides[1].footprint()}

	most, total := s.heaviest(p.Partitions)
	mean := total / int64(p.Partitions)
	if !isSkewed(most, mean) {
		return nil
	}
	uneven := fmt.Sprintf("One partition has %d%% of the work", int(100*float64(most)/float64(total)))
	if p.Need()&(graph.Reused|graph.Together) != 0 {
		p.Decided(uneven + ", which is not spread, since a later operator may need each key in one partition.")
		return nil
	}
	for side := range s.divisible { // a list of its keys must stay true
		s.divisible[side] = p.keep.mayRepeat(1-side) || p.keep.Matches && !p.Estimate(side).Unsettled
	}
	dealt := s.deal(p.Partitions, mean)
	divided := [2][]piece{dividing(dealt, 0), dividing(dealt, 1)}
	if len(divided[0])+len(divided[1]) == 0 {
		return nil
	}
	for side, pieces := range divided {
		if len(pieces) == 0 {
			continue
		}
		if cut := cutMaps(pieces, p.inputs[side].Partitions); len(cut) > 0 {
			p.ShuffleOf(side).Cut, p.Order = cut, p.Order+p.sizes[side].order
		}
		if listed, err := p.listKeys(dealt, side, pieces); err != nil {
			return err
		} else if !listed {
			p.Decided(uneven + ", which is not spread, since it has too many keys to tell which records have no match.")
			return nil
		}
	}
	p.Pieces = dealt
	p.Reads(func(int) int { return -1 })
	p.Decided(fmt.Sprintf("%s, so the frequent keys are spread over %d tasks.", uneven, min(len(divided[0])+len(divided[1]), p.Partitions)))
	return nil
}

// maxListedBytes bounds the keys of a side's divided buckets, which every executor is sent.
const maxListedBytes = 8 << 20

// listKeys gives the Lone pieces of a side their keys, and reports whether those were few enough.
func (p *joinPlanning) listKeys(dealt [][]piece, side int, divided []piece) (listed bool, err error) {
	if !p.keep.keepsLone(1 - side) {
		return true, nil
	}
	l := listing{p.ShuffleOf(side).ID, divided, int(min(maxListedBytes, p.App.TaskMemory/8)) / len(divided)}
	results, err := p.RunOverShuffle(side, len(divided), graph.Job{Name: "scan", Routine: p.lister, Arg: graph.Encode(l)})
	if err != nil {
		return false, err
	}
	keys := map[int][]byte{} // by bucket
	for i, rows := range results {
		if len(rows) > l.MaxBytes {
			return false, nil
		}
		keys[divided[i].Bucket] = append(keys[divided[i].Bucket], rows...)
	}
	for _, pieces := range dealt {
		for i, piece := range pieces {
			if piece.Lone && piece.Side == side {
				pieces[i].Keys = string(keys[piece.Bucket])
			}
		}
	}
	return true, nil
}
