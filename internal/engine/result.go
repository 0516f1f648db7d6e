package engine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/wick/wick/internal/engine/codec"
)

// The routines of a plan's Result node.
const (
	// CountRoutine returns the number of records. See [ParseCount].
	CountRoutine = iota
	// RecordsRoutine returns the records. Its argument, if any, is a count at which to stop.
	RecordsRoutine
)

// maxResultBytes bounds one partition's result, which travels as a single frame.
const maxResultBytes = 1 << 30

func declareResult[T any](p *Plan, pl *Pipeline, r RDD[T]) *Node {
	if r.node.Plan() != p {
		p.Fail(fmt.Errorf("%s: pipeline %q returned an RDD that it did not declare", pl.site, pl.Name))
		return nil
	}
	n := r.Declare("return", nil)
	n.Site, n.Shared = pl.site, r
	n.AddRoutine(func(t *Task, partition int, _ []byte) []byte {
		var count int64
		r.Each(t, partition, func(T) { count++ })
		return AppendCount(nil, count)
	})
	n.AddRoutine(func(t *Task, partition int, limit []byte) []byte {
		c, err := codec.For[T]()
		t.Must(err) // the driver has checked
		var (
			scratch T
			count   int64
			wanted  = int64(-1)
			result  = make([]byte, countSize, 64)
		)
		if limit != nil {
			wanted = ParseCount(limit)
		}
		r.Until(t, partition, func(v T) bool {
			scratch = v
			if result = c.Append(result, &scratch); len(result) > maxResultBytes {
				t.Fail(Final(fmt.Errorf("partition %d holds over 1 GiB, the most that one task can return; "+
					"write it to files, or use more partitions and All", partition)))
			}
			count++
			return count != wanted
		})
		AppendCount(result[:0], count)
		return result
	})
	return n
}

const countSize = 8

// AppendCount encodes a number of records.
func AppendCount(buf []byte, count int64) []byte {
	return binary.LittleEndian.AppendUint64(buf, uint64(count))
}

// ParseCount returns the number of records in the result of either routine.
func ParseCount(result []byte) int64 { return int64(binary.LittleEndian.Uint64(result)) }

// AppendRecords decodes results of [RecordsRoutine].
func AppendRecords[T any](records []T, c *codec.Codec[T], results [][]byte) []T {
	var total int64
	for _, result := range results {
		total += ParseCount(result)
	}
	records = slices.Grow(records, int(total))
	for _, result := range results {
		for data := result[countSize:]; len(data) > 0; {
			records = records[:len(records)+1]
			data = c.Decode(data, &records[len(records)-1])
		}
	}
	return records
}
