package files

import (
	"context"
	"fmt"
	"reflect"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/libs/rdd"
)

// Source yields records from a place of your own, such as a database or another kind of file.
//
// list runs once, on the driver, when an action first needs the records. Each split that it returns is a
// partition, and travels as a record would. read runs on an executor, and emits the records of one split,
// which is read-only. It may run more than once for a split, and must then emit the same records. An error
// from list fails the action; one from read fails the task, which a cluster tries again.
//
// Call emit only during read, on its goroutine. If the task is killed or has enough, emit unwinds by a
// private panic, so close what you open with defer.
func Source[S, T any](p *rdd.Plan, list func(ctx context.Context) ([]S, error), read func(ctx context.Context, split S, emit func(T)) error) rdd.RDD[T] {
	n := declareReader(p, "Source", nil)
	n.Expands = true
	n.Codec(reflect.TypeFor[[]S]())
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		splits, err := list(r.Ctx)
		if err == nil && len(splits) > graph.MaxPartitions {
			err = fmt.Errorf("%d splits were listed, and %d is the most; make them larger", len(splits), graph.MaxPartitions)
		}
		if err != nil {
			return graph.Layout{}, n.Wrap(err)
		}
		return graph.Layout{Partitions: len(splits), Data: graph.Encode(splits)}, nil
	}
	return rdd.RDD[T](graph.Produce(n, func(t *graph.Task, partition int, emit func(T)) {
		guard := &graph.Guard{Task: t, Node: n}
		err := read(t.Ctx, graph.Data[[]S](t, n)[partition], func(v T) {
			guard.Enter()
			t.Check()
			t.Metrics.InputRecords++
			emit(v)
			guard.Leave()
		})
		guard.Returned(err)
	}))
}
