package keyed

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
)

// head is the start of a partition of a join's side, computed early to see what the side's filters leave. Its rows are
// kept, and stand in for that start whenever the partition is computed.
type head struct {
	Partition int
	graph.Peeked
	Rows  string
	Count int64
}

const (
	maxHeads = 4 // for each side
	// A head ends after the source's record at which it reaches any of these.
	headRecords    = 32 << 10
	headRows       = 2 << 10
	headBytes      = 128 << 10
	headInputBytes = 8 << 20
	// maxHeadBytes bounds what a single record may add. A head that passes it is given up.
	maxHeadBytes = 2 << 20
)

// peek is the routine that makes a head.
func (in *input) peek(t *graph.Task, partition int, _ []byte) []byte {
	h, keys, values := head{Partition: partition}, newKeyer(in.exchange.keys), newEncoder(in.values, nil)
	var rows []byte
	enough := func(records int64) bool {
		return records >= headRecords || h.Count >= headRows || len(rows) >= headBytes || records >= headRows && t.Metrics.InputBytes >= headInputBytes
	}
	h.Peeked = graph.Peek(t, in.exchange.node, enough, func() {
		graph.Until(t, func(emit func(unsafe.Pointer)) { in.each(t, partition, emit) }, func(record unsafe.Pointer) bool {
			packed, long := keys.pack(record)
			rows, h.Count = appendRow(rows, packed, long, values.encode(in.valueOf(record))), h.Count+1
			return len(rows) <= maxHeadBytes
		})
	})
	if len(rows) > maxHeadBytes {
		return graph.Encode(head{Partition: partition, Count: h.Count})
	}
	h.Rows = string(rows)
	return graph.Encode(h)
}

// eachAfter computes a partition, but takes its start from its head if it has one.
func (in *input) eachAfter(heads []head, t *graph.Task, partition int, emit func(unsafe.Pointer)) {
	i := slices.IndexFunc(heads, func(h head) bool { return h.Partition == partition })
	if i < 0 {
		in.each(t, partition, emit)
		return
	}
	keys, pair := newKeyer(in.exchange.keys), reflect.New(pairOf(in.key, in.value)).UnsafePointer()
	chunkOf(heads[i].Rows).eachRow(func(k key, long, value []byte) {
		t.Check()
		if keys.unpack(pair, k, long); in.constant == nil {
			in.values.Decode(value, in.valueOf(pair))
		}
		emit(pair)
	})
	heads[i].Resume(t, func() { in.each(t, partition, emit) })
}

// chunkOf takes rows that travel as a string, which is decoded without a copy.
func chunkOf(rows string) chunks { return func(yield func([]byte)) { yield(bytesOf(rows)) } }
