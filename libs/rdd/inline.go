package rdd

import (
	"cmp"
	"iter"

	_ "github.com/wick/wick/internal/engine/shuffle" // for compileOperators to inline from
)

// An operator is compiled in the package that gives it its types: the user's. There Go inlines a function
// of a package that the user does not import only if this package has inlined it too. So each operator with
// work for every record is compiled here once, and the linker drops it. Without that, even a test of one
// field is a call.
//
// Go also inlines nothing inside a closure that was itself copied by inlining. That is why some functions
// that make a closure for every record to pass through are marked go:noinline.
func compileOperators(p *Plan) { //nolint:unused // being compiled is its use
	numbers := Range(p, 0, 0).Cache()
	pairs := KeyBy(FlatMap(numbers, func(int64, func(int64)) {}), func(n int64) int64 { return n })
	ReduceByKey(pairs, addCounts)
	GroupByKey(pairs)
	Join(pairs, pairs)
	MapGroups(pairs, func(int64, iter.Seq[int64], func(int64)) error { return nil })
	MapPartitions(numbers, func(*Task, iter.Seq[int64], func(int64)) error { return nil })
	SortByKey(pairs)
	SortFunc(Repartition(numbers, 1), cmp.Compare)
}
