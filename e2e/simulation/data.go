package simulation

import (
	"fmt"
	"slices"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/engine/scheduler"
)

const (
	maxDatasets   = 8
	maxPartitions = 6
)

// record has an id that no order of arrival can change, and a key that one can.
type record struct{ id, key uint64 }

// partition is some records, and the map outputs that they were computed from.
//
// A fault-free run loses and repeats no record, and computes each map output once. So an answer must
// have exactly the ids that a plain evaluation gives, and must not stem from two different versions of
// one map output. Tasks read shuffles in a random order, which is what makes versions differ.
type partition struct {
	records []record
	// versions has a digest of each map output behind it, by the dataset that reads that shuffle. Zero is none.
	versions [maxDatasets][maxPartitions]uint16
	mixed    bool
}

func (p *partition) add(other *partition) {
	p.records = append(p.records, other.records...)
	p.stemsFrom(other)
}

func (p *partition) stemsFrom(other *partition) {
	p.mixed = p.mixed || other.mixed
	for i := range other.versions {
		for j, version := range &other.versions[i] {
			if own := &p.versions[i][j]; version != 0 {
				p.mixed = p.mixed || *own != 0 && *own != version
				*own = version
			}
		}
	}
}

func (p *partition) digest() (sum uint64) {
	for _, r := range p.records {
		sum += r.id
	}
	return sum
}

func mix(a, b uint64) uint64 {
	x := (a ^ b*0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	return (x^x>>29)*0x94d049bb133111eb + 1
}

type operator string

const (
	source      operator = "source"
	mapped      operator = "map"
	numbered    operator = "number" // keys each record by its position
	union       operator = "union"
	coalesce    operator = "coalesce"
	byKey       operator = "shuffle"
	repartition operator = "repartition" // deals records out by position
	// These are the plans of a join that has adapted.
	spread operator = "spread" // its readers take records by position, and its map outputs have digests
	held   operator = "held"   // each partition reads all of its first parent's shuffle, and its second parent in place
)

// dataset is one step of a job's graph.
type dataset struct {
	index, partitions int
	operator          operator
	parents           []*dataset
	cached            bool
	// settled says that each record has one possible key and partition.
	settled bool
	hosts   []wire.NodeID // that a source's partitions prefer, in turn
}

func (d *dataset) String() string {
	text := fmt.Appendf(nil, "d%d=%s/%d", d.index, d.operator, d.partitions)
	for _, p := range d.parents {
		text = fmt.Appendf(text, "<d%d", p.index)
	}
	if d.cached {
		text = append(text, "(cached)"...)
	}
	return string(text)
}

func (d *dataset) shuffled() bool { return d.byPosition() || d.operator == byKey || d.operator == held }

func (d *dataset) byPosition() bool { return d.operator == repartition || d.operator == spread }

// shuffle names the shuffle that it reads, if it reads one.
func (d *dataset) shuffle() scheduler.ShuffleID { return scheduler.ShuffleID(d.index + 1) }

func (d *dataset) id() scheduler.NodeID { return scheduler.NodeID{Ordinal: d.index} }

type graph []*dataset

func (g graph) reader(id scheduler.ShuffleID) *dataset { return g[id-1] }

func randomGraph(r dice, hosts []wire.NodeID) (g graph) {
	for i := range 3 + r.IntN(maxDatasets-2) {
		d := &dataset{index: i, partitions: 1 + r.IntN(maxPartitions), operator: source, cached: r.oneIn(4), settled: true}
		if i > 0 {
			d.operator = pick(r, byKey, byKey, byKey, repartition, repartition, mapped, numbered, union, coalesce)
			d.parents = []*dataset{g[pick(r, i-1, i-1, i-1, r.IntN(i))]}
		}
		switch d.operator {
		case source:
			d.hosts = hosts[:r.IntN(len(hosts)+1)]
		case mapped, numbered:
			d.partitions = d.parents[0].partitions
		case coalesce:
			d.partitions = min(d.partitions, d.parents[0].partitions)
		case union:
			d.parents = append(d.parents, g[r.IntN(i)])
		}
		g = append(g, d)
	}
	g.settle()
	return g
}

func (g graph) settle() {
	for _, d := range g {
		for _, p := range d.parents {
			d.settled = d.settled && p.settled && d.operator != numbered && !d.byPosition()
		}
	}
}

// adapt turns some of the datasets into joins that have adapted.
func (g graph) adapt(r dice) {
	for _, d := range g {
		switch {
		case d.operator == union || d.operator == byKey && r.oneIn(4):
			d.operator, d.parents = held, []*dataset{d.parents[0], g[r.IntN(d.index)]}
		case d.shuffled() && r.oneIn(2):
			d.operator = spread
		}
	}
	g.settle()
}

// inputs lists the partitions of a parent that one of a narrow dataset's reads.
func (d *dataset) inputs(parent *dataset, index int) (indexes []int) {
	for i := index; i < parent.partitions; i += d.partitions {
		indexes = append(indexes, i)
	}
	return indexes
}

// nodes describes the graph to one scheduler.
func (g graph) nodes() (nodes []*scheduler.Node) {
	for _, d := range g {
		n := &scheduler.Node{
			ID: d.id(), Partitions: d.partitions, Cached: d.cached, Store: d.shuffle() + maxDatasets, OrderSensitive: d.operator == numbered,
		}
		if len(d.hosts) > 0 {
			n.Preferred = func(i int) []wire.NodeID { return []wire.NodeID{d.hosts[i%len(d.hosts)]} }
		}
		for branch, p := range d.parents {
			switch parent := nodes[p.index]; {
			case d.shuffled() && branch == 0:
				n.Shuffles = []*scheduler.Shuffle{{
					ID: d.shuffle(), Name: string(d.operator), Parent: parent, Reducers: d.partitions, OrderSensitive: d.operator == repartition,
				}}
				for m := 0; m < p.partitions && d.operator == spread; m++ {
					n.Shuffles[0].Cut = append(n.Shuffles[0].Cut, m)
				}
				if d.operator == held {
					n.Reducer = func(int) int { return -1 }
				}
			case d.operator == mapped || d.operator == numbered:
				n.Narrow = append(n.Narrow, scheduler.Narrow{Parent: parent})
			default:
				n.Narrow = append(n.Narrow, scheduler.Narrow{Parent: parent, Partitions: func(i int) []int { return d.inputs(p, i) }})
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// derive computes a partition from what it has fetched, if it reads a shuffle. It is nil if read gives nil.
func (d *dataset) derive(index int, fetched *partition, read func(*dataset, int) *partition) *partition {
	out := &partition{}
	var table uint64 // stands for all of a held side
	if d.operator == held {
		out.stemsFrom(fetched)
		table = fetched.digest()
	} else if d.shuffled() {
		return fetched
	}
	if d.operator == source {
		for i := range uint64(4) {
			id := mix(uint64(index)+1, i)
			out.records = append(out.records, record{id, id})
		}
	}
	for branch, parent := range d.parents {
		if d.shuffled() && branch == 0 {
			continue
		}
		for _, i := range d.inputs(parent, index) {
			in := read(parent, i)
			if in == nil {
				return nil
			}
			out.stemsFrom(in)
			for position, r := range in.records {
				if r.id = mix(r.id, uint64(2*d.index+branch)+table); d.operator == numbered {
					r.key = mix(uint64(position), uint64(i))
				}
				out.records = append(out.records, r)
			}
		}
	}
	return out
}

// mapOutput is a map task's file.
type mapOutput struct {
	origin    partition // with no records
	byReducer [maxPartitions][]record
	digest    uint64
}

// split divides one partition of a shuffled dataset's parent among the reducers.
func (d *dataset) split(index int, in *partition) *mapOutput {
	out := &mapOutput{}
	out.origin.stemsFrom(in)
	var digest uint64
	for position, r := range in.records {
		to := mix(r.key, uint64(d.index)) >> 32 % uint64(d.partitions)
		if d.byPosition() {
			to = uint64((index + position) % d.partitions)
		}
		out.byReducer[to] = append(out.byReducer[to], r)
		digest += mix(r.id^r.key<<1, to)
	}
	out.origin.versions[d.index][index], out.digest = uint16(digest>>32)|1, digest|1
	return out
}

func (p *partition) fetch(d *dataset, out *mapOutput, index int) {
	for reducer, records := range &out.byReducer {
		if reducer == index || d.operator == held {
			p.records = append(p.records, records...)
		}
	}
	p.stemsFrom(&out.origin)
}

// evaluate computes every partition of every dataset in a plain loop.
func (g graph) evaluate() [][]*partition {
	all := make([][]*partition, len(g))
	for _, d := range g {
		var outputs []*mapOutput
		if d.shuffled() {
			for i, in := range all[d.parents[0].index] {
				outputs = append(outputs, d.split(i, in))
			}
		}
		for index := range d.partitions {
			p := &partition{}
			for _, out := range outputs {
				p.fetch(d, out, index)
			}
			p = d.derive(index, p, func(parent *dataset, i int) *partition { return all[parent.index][i] })
			all[d.index] = append(all[d.index], p)
		}
	}
	return all
}

// wrong says why no fault-free run could have given an answer, or nothing if one could.
func (d *dataset) wrong(answer, expected []*partition) string {
	if slices.Contains(answer, nil) {
		return "a partition is missing"
	}
	var got, want partition
	for i := range answer {
		if d.settled && answer[i].digest() != expected[i].digest() {
			return fmt.Sprintf("partition %d has the wrong records", i)
		}
		got.add(answer[i])
		want.add(expected[i])
	}
	switch {
	case got.digest() != want.digest():
		return fmt.Sprintf("its %d records are not the %d that it should have", len(got.records), len(want.records))
	case got.mixed:
		return "it mixes two versions of one map output"
	}
	return ""
}
