package rdd

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
	"github.com/wick/wick/internal/engine/runtime/driver"
)

// Pipeline is a function from arguments of type A to records of type T, which workers can find by name.
type Pipeline[A, T any] struct {
	_        [0]func(A) T
	pipeline *graph.Pipeline
}

// Define names a pipeline function. Call it before [Main], normally at package level: a later call or a
// repeated name panics.
//
// build runs in the driver and again in each worker slot, and must declare the same graph each time.
func Define[A, T any](name string, build func(p *Plan, args A) RDD[T]) Pipeline[A, T] {
	return Pipeline[A, T]{pipeline: graph.Define(name, reflect.TypeFor[A](), func(p *graph.Plan, args unsafe.Pointer) *graph.Node {
		return nodeOf(build((*Plan)(p), *(*A)(args)))
	})}
}

// On makes a new Dataset, and computes nothing. It encodes args at once, so later changes to them are not
// seen. They reach each executor once, and may be as large as 1 GiB. Any fault in them or in the
// pipeline is returned by the Dataset's actions.
func (pl Pipeline[A, T]) On(s *Session, args A) Dataset[T] {
	return Dataset[T]{handle: driver.On(s.raw(), pl.pipeline, &args)}
}

// Dataset is a pipeline with its arguments. Its actions run jobs, and block until those end or the
// context does. All its jobs share its shuffles and caches. Only the driver makes one or runs its actions:
// inside an operator's function, that fails the task.
//
// To feed it to another pipeline, put it in that one's arguments and call [Dataset.In].
type Dataset[T any] struct {
	_      [0]func() T
	handle codec.Handle
}

// IsZero reports whether d is the zero value, as a loop's argument may be in its first round.
func (d Dataset[T]) IsZero() bool { return d.handle.ID == 0 }

// In returns the Dataset's records to the pipeline that got it in its arguments.
func (d Dataset[T]) In(p *Plan) RDD[T] {
	return RDD[T](graph.Of[T](declareIn(p, d.handle, reflect.TypeFor[T]())))
}

//go:noinline
func declareIn(p *Plan, dataset codec.Handle, record reflect.Type) *graph.Node {
	n, records := graph.In(p.raw(), dataset, record)
	return keyed.Regather(n, record, records)
}

// Count returns the number of records.
func (d Dataset[T]) Count(ctx context.Context) (int64, error) {
	return driver.Count(ctx, d.handle)
}

// Run computes every record for its effects, such as writing files.
func (d Dataset[T]) Run(ctx context.Context) error {
	return driver.Run(ctx, d.handle)
}

// Collect returns the records in the order of their partitions. It fails if once decoded they take more than
// wick.driver.maxResultSize, which follows the driver's memory unless it is set. [Dataset.All] holds few at a time.
func (d Dataset[T]) Collect(ctx context.Context) ([]T, error) {
	var records []T
	if err := driver.Collect(ctx, d.handle, codec.SliceAt(&records)); err != nil {
		return nil, err
	}
	return records, nil
}

// Take returns the first n records, or all if there are fewer. It computes as few partitions as it can,
// and stops each when it has enough. For n ≤ 0 it runs no job. All that its jobs bring to the driver
// counts towards wick.driver.maxResultSize.
func (d Dataset[T]) Take(ctx context.Context, n int) ([]T, error) {
	if n <= 0 {
		return nil, nil
	}
	var records []T
	if err := driver.Take(ctx, d.handle, n, codec.SliceAt(&records)); err != nil {
		return nil, err
	}
	return records[:min(n, len(records))], nil
}

// All streams the records in order, with one job for each partition. A large partition waits on the
// driver's disk, and wick.driver.maxResultSize bounds it only if that is set. An error is the last thing that it
// yields. Each loop over it is an action of its own.
func (d Dataset[T]) All(ctx context.Context) iter.Seq2[T, error] {
	site := graph.CallSite()
	return func(yield func(T, error) bool) {
		err := driver.All(ctx, d.handle, site, reflect.TypeFor[T](), func(record unsafe.Pointer) bool { return yield(*(*T)(record), nil) })
		if err != nil {
			yield(*new(T), err)
		}
	}
}

// Counter returns a counter's total in the Dataset's last finished action, or 0 before the first. Each
// partition that the action computed counts once, whatever was retried; one that it found in a cache or
// a shuffle does not count again. The counters of the Datasets that it reads can be named too.
func (d Dataset[T]) Counter(name string) (int64, error) {
	dataset, err := driver.Of(d.handle)
	if err != nil {
		return 0, err
	}
	return dataset.Counter(name)
}

// Explain describes what an action would run now: its stages and shuffles, and each operator with its line
// and its number of partitions. It lists the input files, but runs no job and writes nothing. The text is for
// people, and may change.
func (d Dataset[T]) Explain(ctx context.Context) (string, error) {
	site := graph.CallSite()
	dataset, err := driver.Of(d.handle)
	if err != nil {
		return "", fmt.Errorf("%s: Explain: %w", site, err)
	}
	return dataset.Explain(ctx, site)
}

// Release frees the Dataset's own cached blocks and shuffle files. Later use computes them again.
//
// Wick does the same, in time, for a Dataset that the program no longer refers to.
func (d Dataset[T]) Release() {
	if dataset, err := driver.Of(d.handle); err == nil {
		dataset.Release()
	}
}
