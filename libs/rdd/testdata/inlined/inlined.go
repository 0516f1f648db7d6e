// Package inlined gives operators types of its own, as a user's package does.
package inlined

import "github.com/wick/wick/libs/rdd"

// Count counts each number twice.
func Count(numbers rdd.RDD[uint16]) rdd.RDD[rdd.Pair[uint16, int64]] {
	return rdd.CountByValue(rdd.FlatMap(numbers.Cache(), func(n uint16, emit func(uint16)) { emit(n); emit(n) }))
}
