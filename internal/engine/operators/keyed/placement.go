package keyed

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
)

// placement says which partition each key is in.
type placement struct {
	Partitioner graph.Partitioner
	Partitions  int
}

func hashed(key reflect.Type, partitions int) placement {
	return placement{graph.Partitioner{Kind: graph.ByHash, Key: key.String()}, partitions}
}

func scattered(key reflect.Type) graph.Partitioner {
	return graph.Partitioner{Kind: graph.Scattered, Key: key.String()}
}

// placementOf returns how an input's keys are placed, if this package can place others likewise.
func placementOf(key reflect.Type, in *graph.Layout) (p placement, known bool) {
	kind := in.Partitioner.Kind
	known = (kind == graph.ByHash || kind == graph.ByFunc) && in.Partitioner.Key == key.String() && in.Partitions > 0
	return placement{in.Partitioner, in.Partitions}, known
}

// Ranges is the Shared value of a sort.
type Ranges struct {
	Key *codec.Type
	// Locator takes the sort's Layout.Data, and returns a function that gives a key's partition.
	Locator func(data []byte) func(key unsafe.Pointer) int
}

func isSorted(key reflect.Type, in *graph.Layout) bool {
	return in.Partitioner.Kind == graph.ByRange && in.Partitioner.Key == key.String()
}

// The input that one reducer should get is a quarter of a task's memory, since a table takes two or three
// times its rows, within these bounds. Past maxSizedReducers, spilling costs less than smaller blocks.
const (
	minReducerBytes  = 1 << 20
	maxReducerBytes  = 64 << 20
	maxSizedReducers = 4096
)

func reducerBytes(app *graph.Application) int64 {
	return min(max(app.TaskMemory/4, minReducerBytes), maxReducerBytes)
}

// Reducers returns the number of partitions for a shuffle of those inputs, when it was given none and has
// no partitioner to reuse. That is wick.default.parallelism, if it is set. Otherwise it is the greatest
// of the cores, any input's partitions, and the number at which a partition should fit a task's memory.
func Reducers(app *graph.Application, inputs ...*graph.Layout) int {
	if _, set := settings.DefaultParallelism.Lookup(app.Settings); set {
		return app.Parallelism
	}
	count, bytes := app.Parallelism, int64(0)
	for _, in := range inputs {
		count = max(count, in.Partitions)
		bytes += in.Bytes
	}
	each := reducerBytes(app)
	if sized := int(min((bytes+each-1)/each, maxSizedReducers)); sized > count {
		return (sized + app.Parallelism - 1) / app.Parallelism * app.Parallelism // no core idles in the last wave
	}
	return count
}

// defaultPlacement reuses the partitioner that has the most partitions, unless they are so few that the
// largest input would be squeezed into them.
func defaultPlacement(key reflect.Type, app *graph.Application, inputs []*graph.Layout) placement {
	var best placement
	var largest int
	for _, in := range inputs {
		largest = max(largest, in.Partitions)
		if p, known := placementOf(key, in); known && p.Partitions > best.Partitions {
			best = p
		}
	}
	reducers := Reducers(app, inputs...)
	if best.Partitions*10 > largest || best.Partitions >= reducers {
		return best
	}
	return hashed(key, reducers)
}

const partitionerOption graph.OptionKey[placement] = "Partitioner"

// customPartitioner is the Shared value of the node that declares it.
type customPartitioner struct {
	node       *graph.Node
	partitions int
	key        reflect.Type
	f          func(key unsafe.Pointer) int
}

// DeclarePartitioner makes n the identity of a custom partitioner, and returns the option that asks for it.
func DeclarePartitioner(n *graph.Node, partitions int, key reflect.Type, f func(key unsafe.Pointer) int) graph.Option {
	n.CheckPartitions(partitions)
	n.Detail = fmt.Sprint(partitions, " partitions of ", key.String())
	n.Shared = &customPartitioner{n, partitions, key, f}
	return partitionerOption.With(placement{graph.Partitioner{Kind: graph.ByFunc, Owner: n.ID, Key: key.String()}, partitions})
}

// customOf returns the partitioner that owner declared, or that it is as a sort with that layout. Two key types can have one name.
func customOf(key reflect.Type, owner *graph.Node, layout func() *graph.Layout) (*customPartitioner, error) {
	if ranges, ok := owner.Shared.(Ranges); ok && ranges.Key.Reflect() == key {
		sorted := layout()
		return &customPartitioner{owner, sorted.Partitions, key, ranges.Locator(sorted.Data)}, nil
	}
	custom, ok := owner.Shared.(*customPartitioner)
	if !ok || custom.key != key {
		return nil, owner.Wrap(fmt.Errorf("it is used for keys of another type that is also named %s", key.String()))
	}
	return custom, nil
}

func (c *customPartitioner) place(k unsafe.Pointer) (int, error) {
	partition := c.f(k)
	if partition < 0 || partition >= c.partitions {
		return 0, c.node.Wrap(fmt.Errorf("its function gave %d for the key %v; it must give a partition from 0 to %d",
			partition, boxed(c.key, k), c.partitions-1))
	}
	return partition, nil
}

// askedPlacement reads the node's options. It returns the zero placement if they ask for none.
func askedPlacement(key reflect.Type, n *graph.Node) placement {
	count := n.Partitions()
	custom, given := partitionerOption.Of(n)
	switch {
	case !given && count == 0:
		return placement{}
	case !given:
		return hashed(key, count)
	case count != 0:
		n.Refuse(fmt.Errorf("it was given both Partitions and a Partitioner, which has its own %d; remove one", custom.Partitions))
	case custom.Partitioner.Key != key.String():
		n.Refuse(fmt.Errorf("its keys are of type %s, but its Partitioner takes %s", key.String(), custom.Partitioner.Key))
	case custom.Partitioner.Owner.Dataset != n.ID.Dataset:
		n.Refuse(fmt.Errorf("its Partitioner of %s was declared by another pipeline; declare it in this one", key.String()))
	}
	return custom
}
