package keyed

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/graph"
)

// planning is an exchange's Resolve in progress. It starts with the plan that estimates give.
//
// To adapt that, it hashes the inputs into more buckets than it expects to have partitions, runs their map stages, and
// looks at what they wrote. A key's bucket is the top of its hash. So if the partitions divide the buckets evenly, a run
// of neighbouring buckets is exactly a partition of the usual placement, which later operators can reuse.
type planning struct {
	*graph.Resolver
	x *exchange
	plan
	inputs []*graph.Layout
	bytes  int64 // of the result
	// asked says that the user chose the placement, here or for an input.
	asked bool
	// sizes has those of each input that has been measured.
	sizes []*sizes
	// revised, if set, corrects the result's estimate.
	revised func(*graph.Estimate)
}

func (x *exchange) resolve(r *graph.Resolver) (graph.Layout, error) {
	p := x.newPlanning(r)
	if r.Adapts() {
		if err := x.adapt(p); err != nil {
			return graph.Layout{}, err
		}
	}
	for i := range p.inputs {
		switch {
		case p.sizes[i] != nil:
		case p.Whole != nil || p.placed(i):
			r.Narrow(i, nil)
		default:
			r.Shuffle(i, p.Partitions, x.writers[i])
		}
	}
	r.Revise(func(e *graph.Estimate) {
		if e.Asked = p.asked; p.revised != nil {
			p.revised(e)
		}
	})
	layout := graph.Layout{Partitions: p.Partitions, Bytes: p.bytes, Data: p.encode()}
	switch {
	case !x.pairsOut:
	case p.Whole != nil || p.Pieces != nil:
		layout.Partitioner = scattered(x.key)
	default:
		layout.Partitioner = p.Partitioner
	}
	return layout, nil
}

func (x *exchange) newPlanning(r *graph.Resolver) *planning {
	p := &planning{Resolver: r, x: x, asked: x.asked.Partitions != 0, sizes: make([]*sizes, len(x.writers))}
	for i := range x.writers {
		in := *r.Input(i)
		if !x.pairsIn {
			in.Partitioner = graph.Partitioner{}
		}
		p.inputs, p.InputBytes = append(p.inputs, &in), append(p.InputBytes, in.Bytes)
		// Not the sum, which would grow without end in a loop that joins its last result.
		p.bytes = max(p.bytes, in.Bytes)
	}
	if p.placement = x.asked; !p.asked && !p.reuseRanges() {
		p.placement = defaultPlacement(x.key, r.App, p.inputs)
	}
	for i := range p.inputs {
		p.asked = p.asked || p.placed(i) && r.Estimate(i).Asked
	}
	return p
}

// placed reports whether an input is where the plan wants it.
func (p *planning) placed(input int) bool {
	return placement{p.inputs[input].Partitioner, p.inputs[input].Partitions} == p.placement
}

func (p *planning) anyPlaced() bool {
	return slices.ContainsFunc(graph.Consecutive(0, len(p.inputs)), p.placed)
}

// reuseRanges takes the placement of a sort, if all the inputs have it. Its ranges are even for no other input.
func (p *planning) reuseRanges() bool {
	first := p.inputs[0]
	// With no shuffle between them, a second pass over the result would run the operators after the sort again.
	if !p.Adapts() || p.Need()&(graph.Repeated|graph.Numbered) != 0 || !isSorted(p.x.key, first) || slices.ContainsFunc(p.inputs, func(in *graph.Layout) bool {
		return in.Partitioner != first.Partitioner || in.Partitions != first.Partitions
	}) {
		return false
	}
	p.placement = placement{first.Partitioner, first.Partitions}
	p.Decided("A sort has put each key in one partition already, so nothing is shuffled.")
	return true
}

// countIsFixed reports whether the user or a later operator depends on the planned number of partitions.
func (p *planning) countIsFixed() bool {
	_, set := settings.DefaultParallelism.Lookup(p.App.Settings)
	return set || p.asked || p.Need()&(graph.Matched|graph.Numbered) != 0
}

const (
	// An input that is estimated at under tinyBytes, and that nothing expands, is not worth more blocks than cores.
	tinyBytes = 64 << 10
	// Otherwise there are bucketsPerCore, up to spareBuckets, so that a partition which turns out huge can be split.
	bucketsPerCore = 16
	spareBuckets   = 256
	// maxBuckets keeps a map task's report small enough to travel in its status.
	maxBuckets = 1 << 14
)

// chooseBuckets returns their number, or 0 if there would be too many.
func (p *planning) chooseBuckets() int {
	buckets, cores := p.Partitions, p.App.Parallelism
	if !p.countIsFixed() {
		wanted := Reducers(p.App, p.inputs...)
		for i, in := range p.inputs {
			if in.Bytes > tinyBytes || p.Estimate(i).Expanded {
				wanted = max(wanted, min(cores*bucketsPerCore, spareBuckets))
			}
		}
		for buckets = cores; buckets < wanted && 2*buckets <= maxBuckets; {
			buckets *= 2
		}
	}
	if buckets > maxBuckets {
		return 0
	}
	return buckets
}

// measure runs the map stages of some inputs. orders has what to tell each one's tasks, if there is anything.
func (p *planning) measure(orders map[int]order, inputs ...int) error {
	for _, i := range inputs {
		o := orders[i]
		o.Buckets = p.Buckets
		p.ShuffleWith(i, p.Buckets, graph.Call{Routine: p.x.writers[i], Arg: graph.Encode(o)})
		p.sizes[i] = newSizes(p.inputs[i].Partitions, p.Buckets)
	}
	return p.Measure(func(input, partition int, result []byte) { p.sizes[input].add(partition, graph.Decode[report](result)) }, inputs...)
}

// adaptCount is how an exchange adapts unless it is a join.
func adaptCount(p *planning) error {
	buckets := p.chooseBuckets()
	if p.countIsFixed() || p.anyPlaced() || buckets <= p.App.Parallelism {
		return nil
	}
	if p.Previewing() {
		p.Guess()
		return nil
	}
	p.Buckets = buckets
	if err := p.measure(nil, graph.Consecutive(0, len(p.inputs))...); err != nil {
		return err
	}
	p.settleCount(0)
	return nil
}

// settleCount follows the measuring of all the inputs. A join gives the records that it is expected to make of hot keys.
func (p *planning) settleCount(made int64) {
	var records, bytes int64
	for _, s := range p.sizes {
		records, bytes = records+s.total.Records, bytes+s.total.Bytes
	}
	count := p.Buckets
	if !p.countIsFixed() {
		count = partitionsFor(bytes+(records+made)*rowOverhead, p.Buckets, p.App)
	}
	if count != p.Partitions {
		p.Decided(fmt.Sprintf("Its input is %s, so it has %s partitions and not %s.",
			amount(records, bytes), humanize.Comma(int64(count)), humanize.Comma(int64(p.Partitions))))
	}
	p.placement, p.bytes = hashed(p.x.key, count), bytes
	p.revised = func(e *graph.Estimate) { e.Share, e.Expanded = 1, made > 0 }
	each := p.Buckets / count
	p.Reads(func(partition int) int { return partition * each })
}

// rowOverhead is about what a table adds to a row.
const rowOverhead = 24

// partitionsFor returns the least of the cores, twice that and so on up to buckets, at which a partition fits a task.
func partitionsFor(bytes int64, buckets int, app *graph.Application) int {
	count := app.Parallelism
	for count < buckets && bytes/int64(count) > reducerBytes(app) {
		count *= 2
	}
	return count
}

func amount(records, bytes int64) string {
	if records == 1 {
		return "1 record"
	}
	return fmt.Sprintf("%s records in %s", humanize.Comma(records), humanize.IBytes(uint64(bytes)))
}
