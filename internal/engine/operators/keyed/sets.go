package keyed

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
)

// nothing is the value of a key that needs none.
var nothing struct{}

var counting = ReducerOf(func(a, b int64) int64 { return a + b })

// CountByValue pairs each distinct record of n's input with its number.
func CountByValue(n *graph.Node) graph.Flow {
	return combineSources(n, counting, true, wholeKeys(n.Inputs[0], int64(1)))
}

// CountByKey pairs each key of n's input with its number of pairs.
func CountByKey(n *graph.Node) graph.Flow {
	return combineSources(n, counting, true, pairsOf(n.Inputs[0]).withValue(int64(1)))
}

// Distinct gives each record of n's input once.
func Distinct(n *graph.Node) graph.Flow {
	either := ReducerOf(func(_, _ struct{}) struct{} { return nothing })
	return combineSources(n, either, false, wholeKeys(n.Inputs[0], nothing))
}

// Intersection gives each record that both of n's inputs have, once.
func Intersection(n *graph.Node) graph.Flow {
	const inA, inB uint8 = 1, 2
	union := ReducerOf(func(x, y uint8) uint8 { return x | y })
	pairs := combineSources(n, union, false, wholeKeys(n.Inputs[0], inA), wholeKeys(n.Inputs[1], inB))
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		sides := pairOf(n.Record(), reflect.TypeFor[uint8]()).Field(1).Offset
		pairs(t, partition, func(pair unsafe.Pointer) {
			if *(*uint8)(unsafe.Add(pair, sides)) == inA|inB {
				emit(pair)
			}
		})
	}
}

// Subtract gives the records of n's first input that its second lacks.
func Subtract(n *graph.Node) graph.Flow {
	return joinSources(n, Keep{LoneLeft: true}, wholeKeys(n.Inputs[0], nothing), wholeKeys(n.Inputs[1], nothing))
}

// SubtractByKey gives the pairs of n's first input whose key its second lacks.
func SubtractByKey(n *graph.Node) graph.Flow {
	return joinSources(n, Keep{LoneLeft: true}, pairsOf(n.Inputs[0]), pairsOf(n.Inputs[1]).withValue(nothing))
}

// SemiJoin gives the pairs of n's first input whose key its second has.
func SemiJoin(n *graph.Node) graph.Flow {
	return joinSources(n, Keep{MatchedLeft: true}, pairsOf(n.Inputs[0]), pairsOf(n.Inputs[1]).withValue(nothing))
}
