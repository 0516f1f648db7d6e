package rdd

import (
	"iter"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
)

// declarePerRecord adds an operator that handles each record by itself.
func declarePerRecord(op string, in *graph.Node) *graph.Node {
	n := declare(op, nil, in)
	n.PerRecord = true
	return n
}

// Map yields f of each record.
func Map[T, U any](r RDD[T], f func(T) U) RDD[U] {
	n := declarePerRecord("Map", nodeOf(r))
	return produceFlow[U](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		out := new(U)
		n.Inputs[0].Each(t, partition, func(v unsafe.Pointer) {
			*out = f(*(*T)(v))
			emit(unsafe.Pointer(out))
		})
	})
}

// TryMap is [Map] for a function that can fail. An error fails the task, which a cluster tries again. Wick
// does not add the record to the error, so say in it which one was at fault.
func TryMap[T, U any](r RDD[T], f func(T) (U, error)) RDD[U] {
	n := declarePerRecord("TryMap", nodeOf(r))
	return produceFlow[U](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		out := new(U)
		n.Inputs[0].Each(t, partition, func(v unsafe.Pointer) {
			var err error
			if *out, err = f(*(*T)(v)); err != nil {
				t.Fail(n.Wrap(err))
			}
			emit(unsafe.Pointer(out))
		})
	})
}

// Filter yields the records for which keep is true. It keeps the partitioner.
func Filter[T any](r RDD[T], keep func(T) bool) RDD[T] {
	n := declarePerRecord("Filter", nodeOf(r))
	n.Resolve, n.Thins = graph.KeepPartitioner, true
	return produceFlow[T](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		n.Inputs[0].Each(t, partition, func(v unsafe.Pointer) {
			if keep(*(*T)(v)) {
				emit(v)
			}
		})
	})
}

// FlatMap yields whatever f emits for each record. Call emit only during the call, on its goroutine.
func FlatMap[T, U any](r RDD[T], f func(v T, emit func(U))) RDD[U] {
	return flatMap(declarePerRecord("FlatMap", nodeOf(r)), f)
}

//go:noinline
func flatMap[T, U any](n *graph.Node, f func(T, func(U))) RDD[U] {
	n.Expands = true
	return produceFlow[U](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		guard := &graph.Guard{Task: t, Node: n}
		guarded := graph.GuardEmit[U](guard, emit)
		n.Inputs[0].Each(t, partition, func(v unsafe.Pointer) {
			f(*(*T)(v), guarded)
			guard.Check()
		})
	})
}

// MapValues applies f to the value of each pair. It keeps the partitioner.
func MapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) W) RDD[Pair[K, W]] {
	n := declarePerRecord("MapValues", nodeOf(r))
	n.Resolve = graph.KeepPartitioner
	return produceFlow[Pair[K, W]](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		out := new(Pair[K, W])
		n.Inputs[0].Each(t, partition, func(record unsafe.Pointer) {
			p := (*Pair[K, V])(record)
			out.Key, out.Value = p.Key, f(p.Value)
			emit(unsafe.Pointer(out))
		})
	})
}

// FlatMapValues pairs each key with whatever f emits for its value. It keeps the partitioner.
func FlatMapValues[K, V, W any](r RDD[Pair[K, V]], f func(v V, emit func(W))) RDD[Pair[K, W]] {
	n := declarePerRecord("FlatMapValues", nodeOf(r))
	n.Resolve, n.Expands = graph.KeepPartitioner, true
	return produceFlow[Pair[K, W]](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		out, guard := new(Pair[K, W]), &graph.Guard{Task: t, Node: n}
		guarded := graph.GuardEmit[W](guard, func(w unsafe.Pointer) {
			out.Value = *(*W)(w)
			emit(unsafe.Pointer(out))
		})
		n.Inputs[0].Each(t, partition, func(record unsafe.Pointer) {
			p := (*Pair[K, V])(record)
			out.Key = p.Key
			f(p.Value, guarded)
			guard.Check()
		})
	})
}

// KeyBy pairs each record with the key that f gives it.
func KeyBy[K, T any](r RDD[T], f func(T) K) RDD[Pair[K, T]] {
	return Map(r, func(v T) Pair[K, T] { return Pair[K, T]{f(v), v} })
}

// Keys yields the key of each pair.
func Keys[K, V any](r RDD[Pair[K, V]]) RDD[K] {
	return Map(r, func(p Pair[K, V]) K { return p.Key })
}

// Values yields the value of each pair.
func Values[K, V any](r RDD[Pair[K, V]]) RDD[V] {
	return Map(r, func(p Pair[K, V]) V { return p.Value })
}

const keepsKeysOption graph.OptionKey[bool] = "KeepsKeys"

// KeepsKeys promises that [MapPartitions] emits only keys that belong in the partition it is given, so
// that the partitioner still holds and a later keyed operator needs no shuffle. [JoinWith] takes it too.
func KeepsKeys() Option { return Option(keepsKeysOption.With(true)) }

// MapPartitions calls f once for each partition, empty ones too. An error fails the task.
//
// in can be read once. A loop over it ends normally only when the input is complete: if the task fails,
// is killed or has enough, in and emit unwind by a private panic. Deferred calls run, and the code after
// the loop does not. Use in and emit only during the call, on its goroutine.
//
// It takes [KeepsKeys] and [MaxTasks].
func MapPartitions[T, U any](r RDD[T], f func(t *Task, in iter.Seq[T], emit func(U)) error, opts ...Option) RDD[U] {
	n := declare("MapPartitions", opts, nodeOf(r))
	n.Expands = true
	n.AcceptCap()
	if keeps, _ := keepsKeysOption.Of(n); keeps {
		n.Resolve = graph.KeepPartitioner
	}
	return produceFlow[U](n, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		t.HoldCap(n)
		in := graph.NewInput(t, n, graph.RDD[T](r), partition)
		guard := &graph.Guard{Task: t, Node: n}
		guard.Returned(f(&Task{t, partition}, in.Seq, graph.GuardEmit[U](guard, emit)))
	})
}
