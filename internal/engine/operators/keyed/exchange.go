package keyed

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/scheduler"
)

// exchange brings each key of a node's inputs to one of its partitions. Each input is given a writer.
type exchange struct {
	node *graph.Node
	key  reflect.Type
	keys *codec.Type
	// pairsIn and pairsOut say which of the node's records are pairs that have these keys. A partitioner
	// speaks only of those: where the whole record is the key, it is neither believed nor promised.
	pairsIn, pairsOut bool
	asked             placement
	writers           []graph.RoutineID // the map side of each input
	// sparing says that it probably shuffles far less than an input that is not placed.
	sparing bool
	// adapt fits the plan to true sizes.
	adapt func(*planning) error
}

// plan is an exchange's Layout.Data. The manifests of resumable writes have a digest of that, so what has not adapted
// is encoded as its routing alone.
type plan struct {
	routing
	adapted
}

type routing struct {
	placement
	InputBytes []int64
}

type adapted struct {
	// Buckets is the reducers of its shuffles. Each partition reads an equal run of them, unless this is a join
	// that has one of the others.
	Buckets int
	Whole   *whole
	Pieces  [][]piece // by partition
	// Order is a digest of the rows that Pieces divide by position, so that no write resumes from another order.
	Order uint64
}

func (p *plan) encode() []byte {
	if p.Buckets == 0 {
		return graph.Encode(p.routing)
	}
	return append(graph.Encode(p.routing), graph.Encode(p.adapted)...)
}

func decodePlan(data []byte) *plan {
	p := new(plan)
	if rest := codec.MustOf(reflect.TypeFor[routing]()).Decode(data, unsafe.Pointer(&p.routing)); len(rest) > 0 {
		p.adapted = graph.Decode[adapted](rest)
	} else {
		p.Buckets = p.Partitions
	}
	return p
}

func (x *exchange) planOf(t *graph.Task) *plan { return graph.Derive(t, x.node, decodePlan) }

// newExchange reads n's options, Partitions and Partitioner, and becomes its Resolve.
func newExchange(n *graph.Node, first source, pairsOut bool) *exchange {
	x := &exchange{
		node: n, key: first.key, keys: keysOf(n, first.key), pairsIn: first.pairs, pairsOut: pairsOut,
		asked: askedPlacement(first.key, n), adapt: adaptCount,
	}
	n.Resolve, n.Needs, n.Measures = x.resolve, x.needs, true
	return x
}

// needs asks for an input's placement, which would spare it a shuffle.
func (x *exchange) needs(_ int, own graph.Need) graph.Need {
	need := own & graph.Exact
	if !x.pairsIn {
		return need
	}
	if need |= graph.Reused; x.asked.Partitions != 0 {
		return need
	}
	if !x.sparing {
		need |= graph.Kept
	}
	if len(x.writers) > 1 || own&(graph.Matched|graph.Numbered) != 0 {
		need |= graph.Matched
	}
	return need | own&graph.Returned
}

// measuring is a map task's part in the measuring of its stage.
type measuring struct {
	order
	report
}

// addWriter gives the next input its map side, and returns the input's index.
func (x *exchange) addWriter(write func(r *router, partition int)) int {
	x.writers = append(x.writers, x.node.AddRoutine(func(t *graph.Task, partition int, arg []byte) []byte {
		if len(arg) == 0 {
			write(x.router(t), partition)
			return nil
		}
		m, sizes := &measuring{order: graph.Decode[order](arg)}, t.Output.Measure()
		write(&router{keyer: newKeyer(x.keys), task: t, node: x.node, partitions: m.Buckets, measured: m}, partition)
		var err error
		m.Measured, err = sizes()
		t.Must(err)
		m.Read = t.Metrics.InputRecords + t.Metrics.SkippedRecords
		return graph.Encode(m.report)
	}))
	return len(x.writers) - 1
}

func (x *exchange) router(t *graph.Task) *router {
	plan := x.planOf(t)
	r := &router{keyer: newKeyer(x.keys), task: t, node: x.node, partitions: plan.Partitions}
	if plan.Partitioner.Kind != graph.ByHash {
		var err error
		owner := t.Node(plan.Partitioner.Owner)
		if r.custom, err = customOf(x.key, owner, func() *graph.Layout { return t.Layout(owner) }); err != nil {
			t.Fail(graph.Final(err))
		}
		r.canonical = x.keys.New()
	}
	return r
}

// shuffled returns a partition of an input that crossed a shuffle, or nil if the input is in place.
func (x *exchange) shuffled(t *graph.Task, input, partition int, show func(keyBytes []byte) string) chunks {
	id := t.Layout(x.node).Shuffles[input]
	if id == 0 {
		return nil
	}
	plan := x.planOf(t)
	each := plan.Buckets / plan.Partitions
	return readBuckets(t, id, partition*each, (partition+1)*each, show)
}

// readBuckets returns a run of a shuffle's reducers. Their rows are sampled for a hot key if there is a way to show one.
func readBuckets(t *graph.Task, id scheduler.ShuffleID, from, to int, show func(keyBytes []byte) string) chunks {
	return func(yield func([]byte)) {
		var sample keySample
		for bucket := from; bucket < to; bucket++ {
			t.Worker.ReadShuffle(t, id, bucket, func(chunk []byte, rows int) {
				t.Check()
				if show != nil {
					sample.add(chunk, rows)
				}
				yield(chunk)
			})
		}
		sample.report(t, show)
	}
}

// Move only brings the pairs of n's input to their partitions. They travel as records, so their keys arrive as
// they were and not in canonical form.
func Move(n *graph.Node) graph.Flow {
	in := pairsOf(n.Inputs[0])
	x := newExchange(n, in, true)
	n.Codec(in.value) // for an error that names the user's type
	pairs := n.Codec(n.Inputs[0].Record())
	x.addWriter(func(r *router, partition int) { r.move(pairs, in.each, partition) })
	return func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		if records := x.shuffled(t, 0, partition, nil); records != nil {
			records(graph.Decoding(t, pairs, emit))
			return
		}
		r := x.router(t)
		in.each(t, partition, func(pair unsafe.Pointer) {
			r.packIn(partition, pair)
			emit(pair)
		})
	}
}

// move sends a partition's pairs to the task's shuffle as records.
func (r *router) move(pairs *codec.Type, each graph.Flow, partition int) {
	var scratch []byte
	each(r.task, partition, func(pair unsafe.Pointer) {
		r.task.Must(r.task.Output.Write(r.route(r.pack(pair)), pairs.Bytes(pair, &scratch)))
	})
}
