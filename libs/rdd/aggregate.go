package rdd

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sort"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/unkeyed"
)

// ErrEmpty is the failure of a [Reduce] of no records. Test for it with errors.Is.
var ErrEmpty = errors.New("empty collection")

// Reduce yields one record: all of r's, merged by f. With no records it fails with [ErrEmpty].
//
// f must be associative, and may change or keep its arguments. It merges the records of each partition
// in order, and then the partitions in order, so a sum of floats is the same in every run.
func Reduce[T any](r RDD[T], f func(T, T) T) RDD[T] {
	first := declare("Reduce", nil, nodeOf(r))
	keep := copier[T](first)
	n, total := summarize(first, func(t *graph.Task, partition int, emit func(T)) {
		var sum T
		found := false
		each(r, t, partition, func(v T) {
			if found {
				sum = f(sum, keep(v))
			} else {
				sum, found = keep(v), true
			}
		})
		if found {
			emit(sum)
		}
	}, f)
	return produce(n, func(t *graph.Task, _ int, emit func(T)) {
		found := false
		total(t, 0, func(v T) {
			found = true
			emit(v)
		})
		if !found {
			t.Fail(graph.Final(n.Wrap(fmt.Errorf("%w: there is no record to start from; use Fold, which has a zero", ErrEmpty))))
		}
	})
}

// Aggregate yields one record. It adds each partition's records to a deep copy of zero, in order, and
// merges the results, in order, into one more copy. So zero should change nothing that it is merged with.
// merge must be associative. Both functions may change or keep their arguments, so a record that holds a
// slice, a map or a pointer is copied first; [MapPartitions] and then [Reduce] avoid that cost.
func Aggregate[T, A any](r RDD[T], zero A, add func(A, T) A, merge func(A, A) A) RDD[A] {
	return aggregate(declare("Aggregate", nil, nodeOf(r)), r, zero, add, merge)
}

// Fold is [Aggregate] with one function for both steps.
func Fold[T any](r RDD[T], zero T, f func(T, T) T) RDD[T] {
	return aggregate(declare("Fold", nil, nodeOf(r)), r, zero, f, f)
}

func aggregate[T, A any](first *graph.Node, r RDD[T], zero A, add func(A, T) A, merge func(A, A) A) RDD[A] {
	first.Holds([]A{zero})
	keep, fresh := copier[T](first), copier[A](first)
	n, total := summarize(first, func(t *graph.Task, partition int, emit func(A)) {
		sum := fresh(zero)
		each(r, t, partition, func(v T) { sum = add(sum, keep(v)) })
		emit(sum)
	}, merge)
	return produce(n, func(t *graph.Task, _ int, emit func(A)) {
		sum := fresh(zero)
		total(t, 0, func(all A) { sum = merge(sum, all) })
		emit(sum)
	})
}

// summarize is [unkeyed.Summarize] for summaries of type A.
//
//go:noinline
func summarize[A any](first *graph.Node, each records[A], merge func(A, A) A) (*graph.Node, records[A]) {
	n, total := unkeyed.Summarize(first, reflect.TypeFor[A](), graph.Erase(each), func(sum, next unsafe.Pointer) {
		*(*A)(sum) = merge(*(*A)(sum), *(*A)(next))
	})
	return n, graph.Restore[A](total)
}

// TakeOrdered yields the n least records by cmp, least first, in one partition. It reads r once and
// sorts little, but a task holds up to 2n records; for more than fit, use [SortFunc] and [Dataset.Take].
func TakeOrdered[T any](r RDD[T], n int, cmp func(a, b T) int) RDD[T] {
	return takeLeast(declare("TakeOrdered", nil, nodeOf(r)), r, n, cmp)
}

// Top is [TakeOrdered] for the n greatest, greatest first.
func Top[T any](r RDD[T], n int, cmp func(a, b T) int) RDD[T] {
	return takeLeast(declare("Top", nil, nodeOf(r)), r, n, func(a, b T) int { return cmp(b, a) })
}

func takeLeast[T any](first *graph.Node, r RDD[T], count int, cmp func(a, b T) int) RDD[T] {
	n, total := summarizeLeast(first, func(t *graph.Task, partition int, emit func(T)) { each(r, t, partition, emit) }, count, cmp)
	return produce(n, func(t *graph.Task, _ int, emit func(T)) {
		total(t, 0, func(l least[T]) {
			for _, v := range l.Records {
				t.Check()
				emit(v)
			}
		})
	})
}

// least is the least of some records, in order. Its package and name are in the steps that a resumable write stores.
type least[T any] struct {
	Records []T
	Of      int64
}

func summarizeLeast[T any](first *graph.Node, in records[T], count int, cmp func(a, b T) int) (*graph.Node, records[least[T]]) {
	if count < 0 {
		first.Refuse(fmt.Errorf("%d records were asked for; give 0 or more", count))
	}
	first.Detail = fmt.Sprint(count, " records")
	c := first.Codec(reflect.TypeFor[T]())
	trim := func(kept []T) []T {
		// slices.SortFunc would be compiled whole for each T.
		sort.Slice(kept, func(i, j int) bool { return cmp(kept[i], kept[j]) < 0 })
		return slices.Delete(kept, min(count, len(kept)), len(kept))
	}
	return summarize(first, func(t *graph.Task, partition int, emit func(least[T])) {
		var (
			l       least[T]
			trimmed bool
			buf     []byte
		)
		// Sorting whenever the records kept have doubled costs as little as a heap would.
		in(t, partition, func(v T) {
			if l.Of++; count == 0 || trimmed && cmp(v, l.Records[count-1]) >= 0 {
				return
			}
			l.Records = append(l.Records, v)
			kept := unsafe.Pointer(&l.Records[len(l.Records)-1])
			c.Clone(kept, kept, &buf) // a string too, which might hold a whole block
			if len(l.Records)/2 >= count {
				l.Records, trimmed = trim(l.Records), true
			}
		})
		emit(least[T]{trim(l.Records), l.Of})
	}, func(a, b least[T]) least[T] {
		return least[T]{trim(append(a.Records, b.Records...)), a.Of + b.Of}
	})
}

// ForEach calls f for each record, for its effect, and yields nothing: call [Dataset.Run]. An error fails
// the task. f may see a record again, if a task is retried or another action is run. To set something up
// once for many records, use [MapPartitions].
func ForEach[T any](r RDD[T], f func(T) error) RDD[struct{}] {
	n := declare("ForEach", nil, nodeOf(r))
	n.HasEffect, n.Escapes, n.Needs = true, true, graph.RecordNeeds
	return produce(n, func(t *graph.Task, partition int, _ func(struct{})) {
		each(r, t, partition, func(v T) {
			if err := f(v); err != nil {
				t.Fail(n.Wrap(err))
			}
		})
	})
}
