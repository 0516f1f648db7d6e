package parquet

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/rejects"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

// expansion is a guess at how much larger records are than the file that holds them.
const expansion = 4

// Read makes n yield a record for each row of the files that match pattern, and returns it.
func Read(n *graph.Node, typ reflect.Type, pattern string) *graph.Node {
	fileio.Read(n, pattern, Reader(n, typ))
	list, lasting := n.Resolve, n.Lasting
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		layout, err := list(r)
		layout.Bytes *= expansion
		return layout, err
	}
	// Which rows a part of a file has depends on the rule as well as on the bytes.
	n.Lasting = func(r *graph.Resolver, data []byte) ([]byte, error) {
		splits, err := lasting(r, data)
		if slices.ContainsFunc(slices.Concat(graph.Decode[[][]fileio.Split](data)...), func(s fileio.Split) bool { return !s.IsWhole() }) {
			splits = append(splits, sharingRule...)
		}
		return splits, err
	}
	return n
}

// Reader reads records of a type. If that has no columns, it refuses n.
func Reader(n *graph.Node, typ reflect.Type) fileio.Reader {
	record, err := recordOf(typ)
	if err != nil {
		n.Refuse(err)
	}
	filters := filtersOf(n, record)
	roll := rejects.RollOf(record, func(_ *schema.Type, f schema.Field) bool { return mayLack(f) })
	scanners := sync.Pool{New: func() any { return newScanner(record, filters.Tests) }}
	read := func(t *graph.Task, split fileio.Split, emit func(unsafe.Pointer), bad func(rejects.Row) error) (int64, error) {
		s := scanners.Get().(*scanner)
		defer scanners.Put(s)
		defer func() { s.setAside = nil }()
		s.setAside = bad
		return 0, s.readSplit(t, split, emit)
	}
	return rejects.Format{Unit: "row", Read: read, Roll: roll, Tag: "parquet", Headed: true}.Reader(n, fileio.Reader{
		Record:    typ,
		CanCut:    func(context.Context, fileio.File) (bool, error) { return true, nil },
		KeepEmpty: true, // a file of no bytes is one whose writer failed
		Filters:   filters,
	})
}
