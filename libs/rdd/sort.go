package rdd

import (
	"cmp"
	"reflect"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/sorting"
)

const (
	descendingOption       engine.OptionKey[bool] = "Descending"
	withinPartitionsOption engine.OptionKey[bool] = "WithinPartitions"
)

// Descending makes a sort put the greatest first.
func Descending() Option { return Option(descendingOption.With(true)) }

// WithinPartitions makes a sort order each partition where it is, with no sample and no shuffle. The
// partitioner is kept, so a [PartitionBy] and such a sort after it take one shuffle in all.
func WithinPartitions() Option { return Option(withinPartitionsOption.With(true)) }

// SortByKey orders pairs by key, as [cmp.Compare] does: NaNs first, and -0.0 equal to 0.0. Reading the
// partitions in order gives the whole order. Equal keys share a partition, and are in no set order.
// What does not fit in memory is sorted on disk.
//
// Unless there is to be one partition, it first runs a job that samples r, so r is computed twice: cache
// it if it is costly. Of large text files that are only mapped and filtered, the sample reads a small part.
// There may be fewer partitions than were asked for, if there are few distinct keys.
// By default there is one for about every 32 MiB, or less if memory is short, and at least one for each core.
//
// It takes [Descending], and either [Partitions] or [WithinPartitions].
func SortByKey[K cmp.Ordered, V any](r RDD[Pair[K, V]], opts ...Option) RDD[Pair[K, V]] {
	n := r.declare("SortByKey", opts)
	descending, _ := descendingOption.Of(n)
	byRange := engine.Partitioner{Kind: engine.ByRange, Owner: n.ID, Key: reflect.TypeFor[K]().String()}
	return produce(n, sortPairs(n, sorting.Natural(engine.CodecOf[K](n), descending), byRange, r.raw().Each))
}

// SortFunc is [SortByKey] for any order. cmp is as for slices.SortFunc, and must not change its arguments;
// it runs on the driver too. It is fastest where cmp compares fields of T, and T holds no slice, map or pointer.
func SortFunc[T any](r RDD[T], cmp func(a, b T) int, opts ...Option) RDD[T] {
	n := r.declare("SortFunc", opts)
	descending, _ := descendingOption.Of(n)
	order := sorting.Custom(engine.CodecOf[T](n), cmp, descending)
	sorted := sortPairs(n, order, engine.Partitioner{}, func(t *engine.Task, partition int, emit func(Pair[T, struct{}])) {
		r.raw().Each(t, partition, func(v T) { emit(Pair[T, struct{}]{Key: v}) })
	})
	return produce(n, func(t *engine.Task, partition int, emit func(T)) {
		sorted(t, partition, func(p Pair[T, struct{}]) { emit(p.Key) })
	})
}

// records pushes the records of one partition to emit.
type records[T any] = func(t *engine.Task, partition int, emit func(T))

// sortPairs makes n a sort of its only input. If it shuffles, its result has the given partitioner.
func sortPairs[K, V any](n *engine.Node, order *sorting.Order[K], partitioner engine.Partitioner, in records[Pair[K, V]]) records[Pair[K, V]] {
	values := engine.CodecOf[V](n)
	within, _ := withinPartitionsOption.Of(n)
	if within {
		n.Resolve = engine.KeepPartitioner
	} else {
		shuffleByRange(n, order, partitioner, in)
	}
	return func(t *engine.Task, partition int, emit func(Pair[K, V])) {
		sorter := sorting.NewSorter(t, order)
		defer sorter.Close()
		if within {
			framer := sorting.NewFramer(order, values)
			in(t, partition, func(p Pair[K, V]) { sorter.Add(framer.Frame(p.Key, p.Value)) })
		} else {
			t.Worker.ReadShuffle(t, t.Layout(n).Shuffles[0], partition, sorter.AddBlock)
		}
		var value V
		sorter.Drain(func(key K, encoded []byte) {
			values.Decode(encoded, &value)
			emit(Pair[K, V]{key, value})
		})
	}
}

// shuffleByRange brings n's input to it as frames, with a range of keys in each partition.
func shuffleByRange[K, V any](n *engine.Node, order *sorting.Order[K], partitioner engine.Partitioner, in records[Pair[K, V]]) {
	asked, values := n.Partitions(), engine.CodecOf[V](n)
	sample := n.AddRoutine(sorting.SampleRoutine(order, func(t *engine.Task, partition int, sampler *sorting.Sampler[K]) {
		framer := sorting.NewFramer(order, values)
		in(t, partition, func(p Pair[K, V]) {
			if sampler.Wants() {
				sampler.Add(framer.Frame(p.Key, p.Value))
			}
		})
	}))
	write := n.AddRoutine(func(t *engine.Task, partition int, _ []byte) []byte {
		framer, locate := sorting.NewFramer(order, values), order.Locator(engine.Data[[]K](t, n))
		in(t, partition, func(p Pair[K, V]) { t.Must(t.Output.Write(locate(p.Key), framer.Frame(p.Key, p.Value))) })
		return nil
	})
	n.Resolve = func(r *engine.Resolver) (engine.Layout, error) {
		bounds, err := sorting.PlanRanges(r, order, sample, asked)
		if err != nil {
			return engine.Layout{}, err
		}
		r.Shuffle(0, len(bounds)+1, write)
		return engine.Layout{Partitions: len(bounds) + 1, Partitioner: partitioner, Bytes: r.Input(0).Bytes, Data: engine.Encode(bounds)}, nil
	}
}
