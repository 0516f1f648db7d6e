package unkeyed

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/sorting"
)

// WithReplacementOption is the key of rdd.WithReplacement.
const WithReplacementOption graph.OptionKey[bool] = "WithReplacement"

// Sample picks that fraction of the records of n's input.
func Sample(n *graph.Node, fraction float64, seed uint64) graph.Flow {
	n.Detail = fmt.Sprint(fraction, " with seed ", seed)
	replace, _ := WithReplacementOption.Of(n)
	if !isFraction(fraction, replace) {
		n.Refuse(fmt.Errorf("the fraction is %v; %s", fraction, fractionAdvice))
	}
	return sample(n, seed, replace, func(*graph.Task, unsafe.Pointer) float64 { return fraction })
}

// SampleByKey is [Sample] of pairs, with a fraction for each key.
func SampleByKey(n *graph.Node, fraction func(key unsafe.Pointer) float64, seed uint64) graph.Flow {
	n.Detail = fmt.Sprint("seed ", seed)
	replace, _ := WithReplacementOption.Of(n)
	return sample(n, seed, replace, func(t *graph.Task, pair unsafe.Pointer) float64 {
		f := fraction(pair)
		if !isFraction(f, replace) {
			key := reflect.NewAt(n.Record(), pair).Elem().Field(0).Interface()
			t.Fail(graph.Final(n.Wrap(fmt.Errorf("the fraction for the key %v is %v; %s", key, f, fractionAdvice))))
		}
		return f
	})
}

const fractionAdvice = "give one from 0 to 1, or with WithReplacement any finite one from 0"

func isFraction(f float64, replace bool) bool {
	return f >= 0 && (f <= 1 || replace && f <= math.MaxFloat64)
}

func sample(n *graph.Node, seed uint64, replace bool, fraction func(*graph.Task, unsafe.Pointer) float64) graph.Flow {
	GoByOrder(n, graph.KeepPartitioner)
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		random := RandomFor(n.Op, seed, partition)
		if !replace {
			n.Inputs[0].EachInOrder(t, partition, func(v unsafe.Pointer) {
				if random.Float64() < fraction(t, v) {
					emit(v)
				}
			})
			return
		}
		// Picks fall along a line as a Poisson process, and each record covers its fraction of the line.
		gap := random.ExpFloat64()
		n.Inputs[0].EachInOrder(t, partition, func(v unsafe.Pointer) {
			for gap -= fraction(t, v); gap < 0; gap += random.ExpFloat64() {
				t.Check()
				emit(v)
			}
		})
	}
}

// RandomFor gives a stream that is unrelated to that of any other use, seed or partition, however close.
func RandomFor(use string, seed uint64, partition int) *rand.Rand {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[0:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(partition))
	copy(key[16:], use)
	return rand.New(rand.NewChaCha8(key))
}

// RandomSplit declares a node for each weight, and deals the input's records among them.
func RandomSplit(in *graph.Node, weights []float64, seed uint64) []*graph.Node {
	total, valid := 0.0, true
	for _, weight := range weights {
		total, valid = total+weight, valid && weight >= 0
	}
	declare := func() *graph.Node { return graph.Declare(in.Plan(), "RandomSplit", nil, in) }
	if !valid || total == 0 || math.IsInf(total, 0) {
		declare().Refuse(fmt.Errorf("the weights are %v; give finite ones, none negative and at least one positive", weights))
	}
	parts, sum := make([]*graph.Node, len(weights)), 0.0
	for i, weight := range weights {
		from, to := sum/total, (sum+weight)/total
		sum += weight
		n := declare()
		n.Detail = fmt.Sprint(from, " to ", to, " by content with seed ", seed)
		GoByOrder(n, graph.KeepPartitioner)
		c := n.Codec(in.Record())
		parts[i] = n.Yield(in.Record(), func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
			random := RandomFor(n.Op, seed, partition)
			deal(t, c, in, partition, func() bool { x := random.Float64(); return from <= x && x < to }, emit)
		})
	}
	return parts
}

// deal emits, in their order, the records of a partition that win a draw. Each part of a split computes the
// partition anew, and a function that ranges over a map gives it in another order each time. So the records
// draw in the order of their digests. A digest is not itself the lot: equal records would all go to one part, and a
// part could not be split again with the same seed.
func deal(t *graph.Task, c *codec.Type, in *graph.Node, partition int, wins func() bool, emit func(unsafe.Pointer)) {
	held, share := newSpool(t, c), t.Memory.NewShare()
	defer held.close()
	defer share.Release()
	var won []uint64 // a bit for each record
	sorting.Rank(t, func(add func(uint64)) {
		var scratch []byte
		count := int64(0)
		held.fill(in, partition)
		for record := range held.all {
			add(c.Digest(record, &scratch))
			count++
		}
		share.Force(count / 8)
		won = make([]uint64, count/64+1)
	}, func(position uint64) {
		if wins() {
			won[position/64] |= 1 << (position % 64)
		}
	})
	for r, position := held.reader(), 0; r.next(); position++ {
		if won[position/64]>>(position%64)&1 == 1 {
			emit(r.record)
		}
	}
}
