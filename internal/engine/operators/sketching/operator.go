// Package sketching estimates distinct counts and quantiles, overall or for each key.
//
// A sketch is the accumulator of an ordinary combine or summary. Both kinds merge exactly: a sketch depends on the values
// that went into it, and not on their order or on how they were divided. So the estimates do not either.
//
// The libraries' sketches travel field by field, and not in their own compact formats. Only so can the codec see the memory
// that they hold, which is several times more.
package sketching

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/keyed"
	"github.com/wick/wick/internal/engine/operators/unkeyed"
)

// ErrorOption is the key of approx.RelativeError.
const ErrorOption graph.OptionKey[float64] = "RelativeError"

const (
	usualError = 0.01
	mostError  = 0.1
)

// errorOf returns the relative error that n was asked for, which must be at least that.
func errorOf(n *graph.Node, least float64) float64 {
	asked, given := ErrorOption.Of(n)
	if given && least <= asked && asked <= mostError {
		return asked
	}
	if given {
		n.Refuse(fmt.Errorf("its RelativeError is %v; give one from %v to %v, or use an exact operator", asked, least, mostError))
	}
	return usualError
}

// kind is a sketch S of values V, which gives an estimate E.
type kind[S, V, E any] struct {
	empty    func() *S
	add      func(*S, V)
	merge    func(into, from *S)
	estimate func(*S) E
}

// overall yields one estimate of first's input, whose values each gives. It returns the node that has it.
func (k kind[S, V, E]) overall(first *graph.Node, each func(t *graph.Task, partition int, emit func(V))) *graph.Node {
	n, total := unkeyed.Summarize(first, reflect.TypeFor[*S](), func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		sketch := k.empty()
		each(t, partition, func(v V) { k.add(sketch, v) })
		emit(unsafe.Pointer(&sketch))
	}, func(sum, next unsafe.Pointer) { k.merge(*(**S)(sum), *(**S)(next)) })
	return n.Yield(reflect.TypeFor[E](), func(t *graph.Task, _ int, emit func(unsafe.Pointer)) {
		sketch := k.empty()
		total(t, 0, func(sum unsafe.Pointer) { sketch = *(**S)(sum) })
		emit(unsafe.Pointer(new(k.estimate(sketch))))
	})
}

// fewValues is how many values a key keeps as they are. Most keys have few, and even an empty sketch costs more to make and to move.
const fewValues = 64

// partial is a key's values so far: either a few of them, or a sketch.
type partial[S, V any] struct {
	Few    []V
	Sketch *S
}

func (k kind[S, V, E]) put(p partial[S, V], v V) partial[S, V] {
	if p.Sketch == nil && len(p.Few) < fewValues {
		return partial[S, V]{Few: append(p.Few, v)}
	}
	sketch := k.sketchOf(p)
	k.add(sketch, v)
	return partial[S, V]{Sketch: sketch}
}

func (k kind[S, V, E]) sketchOf(p partial[S, V]) *S {
	if p.Sketch == nil {
		p.Sketch = k.empty()
		for _, v := range p.Few {
			k.add(p.Sketch, v)
		}
	}
	return p.Sketch
}

func (k kind[S, V, E]) join(into, from partial[S, V]) partial[S, V] {
	if into.Sketch == nil {
		into, from = from, into
	}
	if from.Sketch != nil {
		k.merge(into.Sketch, from.Sketch)
	}
	for _, v := range from.Few {
		into = k.put(into, v)
	}
	return into
}

// byKey has n yield records of that type: pairs of each key of its input and the estimate of its values.
func (k kind[S, V, E]) byKey(n *graph.Node, record reflect.Type) *graph.Node {
	partials := keyed.CombinePairs(n, keyed.AggregatorOf(func(v V) partial[S, V] { return partial[S, V]{Few: []V{v}} }, k.put, k.join))
	return n.Yield(record, mapValues(n, partials, reflect.TypeFor[partial[S, V]](), func(p unsafe.Pointer) E {
		return k.estimate(k.sketchOf(*(*partial[S, V])(p)))
	}))
}

// mapValues gives n's records, which are the pairs of in with f of their values. Those are of type from.
func mapValues[W any](n *graph.Node, in graph.Flow, from reflect.Type, f func(unsafe.Pointer) W) graph.Flow {
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		out := reflect.New(n.Record()).Elem()
		record, value, key := out.Addr().UnsafePointer(), (*W)(out.Field(1).Addr().UnsafePointer()), out.Field(0).Type()
		keys := n.Codec(key)
		offset := reflect.StructOf([]reflect.StructField{{Name: "Key", Type: key}, {Name: "Value", Type: from}}).Field(1).Offset
		in(t, partition, func(pair unsafe.Pointer) {
			keys.Assign(record, pair)
			*value = f(unsafe.Add(pair, offset))
			emit(record)
		})
	}
}
