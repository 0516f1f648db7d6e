package keyed

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/scheduler"
)

// piece is part of the work of a join whose partitions were dealt out by weight: one bucket of both sides, or if it has
// Stretches, only those of one side and the whole bucket of the other.
type piece struct {
	Bucket    int
	Side      int
	Stretches []stretch
	HoldLeft  bool
	// No piece with Stretches can tell which of the other side's rows have no match. If the join yields those, one more
	// piece does that alone. It is Lone, and has the Keys of the divided side as rows.
	Lone bool
	Keys string
}

// stretch is every Step'th row from First up to End, among a bucket's rows from the map partitions FromMap up to ToMap.
type stretch struct {
	FromMap, ToMap   int
	First, End, Step int64
}

const toTheEnd = math.MaxInt64

func (s stretch) isCut() bool { return s.First > 0 || s.End != toTheEnd || s.Step > 1 }

const (
	// A join is spread if one partition has skewPercent of the mean's weight, and leastExcess more than that mean.
	// A weight counts the rows that are read, and the records that are made of frequent keys.
	skewPercent = 140
	leastExcess = 8 << 10
	// maxCuts bounds the pieces of one block, since each passes over the rows before its own.
	maxCuts = 16
	// If a bucket makes over multiplying times its rows, the few that match may lie together. They are then dealt in turn.
	multiplying = 4
)

// spreading is what is known of a join's two shuffles.
type spreading struct {
	sides [2]*sizes
	made  []int64 // by bucket
	// divisible says which sides may be divided, which has the other's rows read by several tasks.
	divisible [2]bool
	keep      Keep
}

func (s spreading) weight(bucket int) int64 {
	return s.sides[0].buckets[bucket].Records + s.sides[1].buckets[bucket].Records + s.made[bucket]
}

// heaviest returns the weight of the heaviest of that many partitions under the usual placement, and of them all.
func (s spreading) heaviest(partitions int) (most, total int64) {
	each := len(s.made) / partitions
	for p := range partitions {
		var weight int64
		for b := range each {
			weight += s.weight(p*each + b)
		}
		most, total = max(most, weight), total+weight
	}
	return most, total
}

func isSkewed(most, mean int64) bool {
	return float64(most)*100 > float64(mean)*skewPercent && most-mean > leastExcess
}

type weighed struct {
	piece
	weight int64
}

// deal gives each partition about the mean's weight, as far as buckets can be divided. Each piece,
// heaviest first, goes to the partition that has least.
func (s spreading) deal(partitions int, mean int64) [][]piece {
	var all []weighed
	for b := range s.made {
		all = append(all, s.divide(b, mean)...)
	}
	slices.SortStableFunc(all, func(a, b weighed) int { return cmp.Compare(b.weight, a.weight) })
	dealt, lightest := make([][]piece, partitions), make(loads, partitions)
	for p := range lightest {
		lightest[p].partition = p
	}
	for _, next := range all {
		dealt[lightest[0].partition] = append(dealt[lightest[0].partition], next.piece)
		lightest[0].weight += next.weight + 1 // so that empty buckets go round too
		heap.Fix(lightest, 0)
	}
	return dealt
}

// loads is a heap of a fixed size.
type loads []struct {
	partition int
	weight    int64
}

func (l loads) Len() int      { return len(l) }
func (l loads) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l loads) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(l[i].weight, l[j].weight), cmp.Compare(l[i].partition, l[j].partition)) < 0
}
func (loads) Push(any) { panic("the heap cannot grow") }
func (loads) Pop() any { panic("the heap cannot shrink") }

// divide returns the pieces of a bucket.
func (s spreading) divide(bucket int, mean int64) (pieces []weighed) {
	rows := [2]int64{s.sides[0].buckets[bucket].Records, s.sides[1].buckets[bucket].Records}
	bytes := [2]int64{s.sides[0].buckets[bucket].Bytes + rows[0]*tableRowBytes, s.sides[1].buckets[bucket].Bytes + rows[1]*tableRowBytes}
	side := 0
	if s.divisible[1] && (rows[1] > rows[0] || !s.divisible[0]) {
		side = 1
	}
	shared, repeated := rows[side]+s.made[bucket], rows[1-side]
	count := min((shared+mean/2)/max(mean, 1), rows[side])
	if !s.divisible[side] || count < 2 || shared <= repeated {
		return []weighed{{piece{Bucket: bucket, HoldLeft: bytes[0] < bytes[1]}, shared + repeated}}
	}
	var parts [][]stretch
	if blocks := s.sides[side].blocks(bucket); s.made[bucket] > multiplying*rows[side] {
		parts = inTurn(len(blocks), min(count, max(maxCuts, s.made[bucket]/rows[side])))
	} else {
		parts = stretches(blocks, min(count, maxCuts*rows[side]/max(slices.Max(blocks), 1)))
	}
	bytes[side] /= int64(len(parts))
	for _, part := range parts {
		pieces = append(pieces, weighed{piece{Bucket: bucket, Side: side, Stretches: part, HoldLeft: bytes[0] < bytes[1]}, shared/int64(len(parts)) + repeated})
	}
	if s.keep.keepsLone(1 - side) {
		pieces = append(pieces, weighed{piece{Bucket: bucket, Side: side, HoldLeft: side == 0, Lone: true}, repeated})
	}
	return pieces
}

// inTurn deals the rows from that many map partitions to count parts.
func inTurn(maps int, count int64) (parts [][]stretch) {
	for first := range count {
		parts = append(parts, []stretch{{0, maps, first, toTheEnd, count}})
	}
	return parts
}

// stretches divides blocks of about those sizes into at most count parts. Together they have each row once, whatever the
// true sizes are. A part ends where a block does, if that is near enough.
func stretches(blocks []int64, count int64) (parts [][]stretch) {
	var total int64
	for _, rows := range blocks {
		total += rows
	}
	var (
		fromMap, m      int
		fromRow, passed int64 // passed is the rows before block m
	)
	endAt := func(toMap int, toRow int64) {
		var part []stretch
		if fromRow > 0 && fromMap < toMap {
			part, fromMap, fromRow = append(part, stretch{fromMap, fromMap + 1, fromRow, toTheEnd, 1}), fromMap+1, 0
		}
		if fromMap < toMap {
			part, fromMap = append(part, stretch{fromMap, toMap, 0, toTheEnd, 1}), toMap
		}
		if fromMap == toMap && fromRow < toRow {
			part, fromRow = append(part, stretch{toMap, toMap + 1, fromRow, toRow, 1}), toRow
		}
		if part != nil {
			parts = append(parts, part)
		}
	}
	each := total / count
	for i := int64(1); i < count && each > 0; i++ {
		for ; passed+blocks[m] <= i*each; m++ {
			passed += blocks[m]
		}
		switch row, near := i*each-passed, each/8; {
		case row <= near:
			endAt(m, 0)
		case blocks[m]-row <= near:
			endAt(m+1, 0)
		default:
			endAt(m, row)
		}
	}
	endAt(len(blocks), 0)
	return parts
}

// dividing returns the pieces that have stretches of a side.
func dividing(dealt [][]piece, side int) []piece {
	return slices.DeleteFunc(slices.Concat(dealt...), func(p piece) bool { return p.Stretches == nil || p.Side != side })
}

// cutMaps lists the map partitions whose rows the pieces tell apart by position.
func cutMaps(pieces []piece, maps int) []int {
	isCut := make([]bool, maps)
	for _, p := range pieces {
		for _, s := range p.Stretches {
			for m := s.FromMap; m < s.ToMap && s.isCut(); m++ {
				isCut[m] = true
			}
		}
	}
	return slices.DeleteFunc(graph.Consecutive(0, maps), func(m int) bool { return !isCut[m] })
}

// rows returns what the piece has of one side.
func (p piece) rows(t *graph.Task, side int, id scheduler.ShuffleID, show func([]byte) string) chunks {
	if p.Lone && p.Side == side {
		return chunkOf(p.Keys)
	} else if p.Stretches == nil || p.Side != side {
		return readBuckets(t, id, p.Bucket, p.Bucket+1, show)
	}
	return func(yield func([]byte)) {
		for _, s := range p.Stretches {
			var passed int64
			graph.Until(t, func(stop func(struct{})) {
				t.Worker.ReadMaps(t, id, p.Bucket, s.FromMap, s.ToMap, func(chunk []byte, rows int) int {
					if passed >= s.End {
						stop(struct{}{})
					}
					chunk, taken := s.take(chunk, passed, int64(rows))
					passed += int64(rows)
					yield(chunk)
					return int(taken)
				})
			}, func(struct{}) bool { return false })
		}
	}
}

// take returns the stretch's rows of a chunk that has that many before it.
func (s stretch) take(chunk []byte, before, rows int64) (own []byte, taken int64) {
	switch {
	case before+rows <= s.First:
		return nil, 0
	case s.Step == 1 && s.First <= before && before+rows <= s.End:
		return chunk, rows
	}
	for at := before; at < min(before+rows, s.End); at++ {
		_, _, rest := cutRow(chunk)
		if at >= s.First && (at-s.First)%s.Step == 0 {
			own, taken = append(own, chunk[:len(chunk)-len(rest)]...), taken+1
		}
		chunk = rest
	}
	return own, taken
}
