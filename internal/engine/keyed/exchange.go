package keyed

import (
	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/engine/codec"
)

// Source pushes the pairs of one partition.
type Source[K comparable, V any] func(t *engine.Task, partition int, yield func(K, V))

// Shape says which of a node's records are pairs that have the exchange's keys. A partitioner speaks only
// of those: where the whole record is the key, it is neither believed nor promised.
type Shape struct{ PairsIn, PairsOut bool }

// Exchange brings each key of a node's inputs to one of its partitions. Give it to exactly one of this
// package's operators, with a source for each input.
type Exchange[K comparable] struct {
	node    *engine.Node
	keys    *codec.Key[K]
	shape   Shape
	asked   placement
	writers []engine.RoutineID // the map side of each input
}

// routing is an exchange's Layout.Data.
type routing struct {
	placement
	InputBytes []int64
}

// NewExchange reads n's options, Partitions and Partitioner, and becomes its Resolve.
func NewExchange[K comparable](n *engine.Node, shape Shape) *Exchange[K] {
	x := &Exchange[K]{node: n, keys: engine.KeyOf[K](n), shape: shape, asked: askedPlacement[K](n)}
	n.Resolve = x.resolve
	return x
}

// Node returns the exchange's node.
func (x *Exchange[K]) Node() *engine.Node { return x.node }

func (x *Exchange[K]) resolve(r *engine.Resolver) (engine.Layout, error) {
	var layout engine.Layout
	plan := routing{placement: x.asked}
	inputs := make([]*engine.Layout, len(x.writers))
	for i := range inputs {
		in := *r.Input(i)
		if !x.shape.PairsIn {
			in.Partitioner = engine.Partitioner{}
		}
		inputs[i] = &in
		plan.InputBytes = append(plan.InputBytes, in.Bytes)
		// Not the sum, which would grow without end in a loop that joins its last result.
		layout.Bytes = max(layout.Bytes, in.Bytes)
	}
	if plan.Partitions == 0 {
		plan.placement = defaultPlacement[K](r.App, inputs)
	}
	for i, in := range inputs {
		if have, _ := placementOf[K](in); have == plan.placement {
			r.Narrow(i, nil)
		} else {
			r.Shuffle(i, plan.Partitions, x.writers[i])
		}
	}
	layout.Partitions, layout.Data = plan.Partitions, engine.Encode(plan)
	if x.shape.PairsOut {
		layout.Partitioner = plan.Partitioner
	}
	return layout, nil
}

// addWriter gives the next input its map side, and returns the input's index.
func (x *Exchange[K]) addWriter(write func(r *router[K], partition int)) int {
	x.writers = append(x.writers, x.node.AddRoutine(func(t *engine.Task, partition int, _ []byte) []byte {
		write(x.router(t), partition)
		return nil
	}))
	return len(x.writers) - 1
}

func (x *Exchange[K]) router(t *engine.Task) *router[K] {
	plan := engine.Data[routing](t, x.node)
	r := &router[K]{keyer: newKeyer(x.keys), task: t, node: x.node, partitions: plan.Partitions}
	if plan.Partitioner.Kind == engine.ByFunc {
		var err error
		if r.custom, err = customOf[K](t.Node(plan.Partitioner.Owner)); err != nil {
			t.Fail(engine.Final(err))
		}
	}
	return r
}

// shuffled returns a partition of an input that crossed a shuffle, or nil if the input is in place.
// Its rows are sampled for a hot key if there is a way to show one.
func (x *Exchange[K]) shuffled(t *engine.Task, input, partition int, show func(keyBytes []byte) string) chunks {
	id := t.Layout(x.node).Shuffles[input]
	if id == 0 {
		return nil
	}
	return func(yield func([]byte)) {
		var sample keySample
		t.Worker.ReadShuffle(t, id, partition, func(chunk []byte, rows int) {
			t.Check()
			if show != nil {
				sample.add(chunk, rows)
			}
			yield(chunk)
		})
		sample.report(t, show)
	}
}

// input is an input whose pairs are moved one by one, uncombined.
type input[K comparable, V any] struct {
	exchange *Exchange[K]
	index    int
	source   Source[K, V]
	values   *codec.Codec[V]
	tag      []byte // goes before each value
}

func addInput[K comparable, V any](x *Exchange[K], source Source[K, V], tag ...byte) *input[K, V] {
	in := &input[K, V]{exchange: x, source: source, values: engine.CodecOf[V](x.node), tag: tag}
	in.index = x.addWriter(func(r *router[K], partition int) {
		values, write := newEncoder(in.values, tag), r.writer()
		source(r.task, partition, func(k K, v V) {
			packed, long := r.pack(k)
			write(packed, long, values.encode(v))
		})
	})
	return in
}

func (in *input[K, V]) open(r *router[K], partition int) stream[K, V] {
	s := stream[K, V]{values: in.values, tag: in.tag, rows: in.exchange.shuffled(r.task, in.index, partition, r.show)}
	if s.rows == nil {
		s.fresh = in.exchange.node.Inputs[in.index].Fresh
		s.pairs = func(yield func(K, key, []byte, V)) {
			in.source(r.task, partition, func(k K, v V) {
				packed, long := r.packIn(partition, k)
				yield(k, packed, long, v)
			})
		}
	}
	return s
}

// stream is one partition of an input: rows, or else pairs that this task computes.
type stream[K comparable, V any] struct {
	rows   chunks
	pairs  func(yield func(k K, packed key, long []byte, v V))
	fresh  bool // the pairs are the receiver's to keep
	values *codec.Codec[V]
	tag    []byte
}

func (s stream[K, V]) eachRow(yield rowFunc) {
	if s.rows != nil {
		s.rows.eachRow(yield)
		return
	}
	values := newEncoder(s.values, s.tag)
	s.pairs(func(_ K, packed key, long []byte, v V) { yield(packed, long, values.encode(v)) })
}

// encoder encodes one value at a time, with no allocation.
type encoder[V any] struct {
	codec   *codec.Codec[V]
	scratch V
	buf     []byte
	tagSize int
	inPlace []byte // scratch itself, if that is all there is to encode
}

func newEncoder[V any](c *codec.Codec[V], tag []byte) *encoder[V] {
	e := &encoder[V]{codec: c, buf: append([]byte(nil), tag...), tagSize: len(tag)}
	if len(tag) == 0 {
		e.inPlace = c.InPlace(&e.scratch)
	}
	return e
}

// encode returns bytes that are valid until the next call.
func (e *encoder[V]) encode(v V) []byte {
	if e.scratch = v; e.inPlace != nil {
		return e.inPlace
	}
	e.buf = e.codec.Append(e.buf[:e.tagSize], &e.scratch)
	return e.buf
}

// Move only brings the pairs to their partitions. They travel as records, so their keys arrive as they
// were and not in canonical form.
func Move[K comparable, V any](x *Exchange[K], source Source[K, V]) Source[K, V] {
	type pair struct {
		Key   K
		Value V
	}
	engine.CodecOf[V](x.node) // for an error that names the user's type
	pairs := engine.CodecOf[pair](x.node)
	x.addWriter(func(r *router[K], partition int) {
		records := newEncoder(pairs, nil)
		source(r.task, partition, func(k K, v V) {
			r.task.Must(r.task.Output.Write(r.route(r.pack(k)), records.encode(pair{k, v})))
		})
	})
	return func(t *engine.Task, partition int, yield func(K, V)) {
		records := x.shuffled(t, 0, partition, nil)
		if records == nil {
			r := x.router(t)
			source(t, partition, func(k K, v V) {
				r.packIn(partition, k)
				yield(k, v)
			})
			return
		}
		var p pair
		records(func(chunk []byte) {
			for len(chunk) > 0 {
				t.Check()
				chunk = pairs.Decode(chunk, &p)
				yield(p.Key, p.Value)
			}
		})
	}
}
