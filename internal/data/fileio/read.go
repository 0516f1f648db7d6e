package fileio

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/filter"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// Reader is how a format reads records. Only Record and Read are required.
type Reader struct {
	Record reflect.Type
	// Read emits a split's records, as an [graph.Flow] does. It calls Task.Check between them and counts the
	// input metrics. An error in the data should be [graph.Final].
	Read func(t *graph.Task, s Split, emit func(unsafe.Pointer)) error
	// CanCut is asked, on the driver, about each file that is larger than a split. Nil means never.
	CanCut func(ctx context.Context, f File) (bool, error)
	// Align returns each split with its edges moved to those of records, and with its line number. That takes a pass
	// over the input, and only a resumable write asks for it, whose manifest says exactly what each part is made from.
	Align func(r *graph.Resolver, splits []Split) ([]Split, error)
	// Screen runs on the driver before Align, and returns the paths of the files that are to be left out.
	Screen func(r *graph.Resolver, partitions [][]Split) (map[string]bool, error)
	// Prepare runs on the driver once the partitions are known, before any is read.
	Prepare func(r *graph.Resolver, partitions [][]Split) error
	// Skims says that Read takes any run of a file that can be cut.
	Skims bool
	// KeepEmpty gives a split to a file of no bytes too.
	KeepEmpty bool
	// Filters is set by a format whose records have columns. For them Read may emit nil, as [filter.Set.Passes] says.
	Filters Filters
}

// fileRecords is the Shared of a node that reads files. Such a node's Layout.Data is its splits.
type fileRecords struct {
	input
	// absence is set on the driver, if any of the input is missing.
	absence *atomic.Pointer[absence]
	// read calls begin before each split.
	read func(t *graph.Task, partition int, begin func(path string), emit func(unsafe.Pointer))
}

// Read makes n a source of the files that pattern names, and returns it. It takes the options SplitSize,
// Partitions, Recursive and AllowMissing.
func Read(n *graph.Node, pattern string, format Reader) *graph.Node {
	splitSize, count := Size(n, SplitSizeOption), n.Partitions()
	recursive, _ := RecursiveOption.Of(n)
	if splitSize > 0 && count > 0 {
		n.Refuse(errors.New("SplitSize and Partitions both set the size of a partition; give only one"))
	}
	if format.Filters.Tests == nil {
		filter.Of(n, nil) // which refuses any
	}
	allowMissing, _ := AllowMissingOption.Of(n)
	in, lacks := input{n, pattern, recursive, allowMissing, &format}, new(atomic.Pointer[absence])
	n.Find = in.find
	n.Resolve = func(r *graph.Resolver) (graph.Layout, error) {
		found, err := in.files(r)
		files := found.Files
		if err == nil && !r.Previewing() {
			err = commit.NoteListing(r.Ctx, r.App, n, pattern, inputsOf(files), func(dir storage.Place) bool { return mayTakeFrom(r.App.WorkDir, pattern, dir) })
		}
		if err != nil {
			return graph.Layout{}, n.Wrap(err)
		}
		if lacks.Store(nil); len(found.Missing) > 0 && !r.Previewing() {
			lacks.Store(&absence{first: found.Missing[0], all: len(files) == 0})
			r.App.Count(missingInputs, int64(len(found.Missing)))
		}
		if !format.KeepEmpty {
			files = slices.DeleteFunc(files, func(f File) bool { return f.Size == 0 })
		}
		r.Filtered(format.Filters.Tests.String(), found.Skipped, format.Filters.foresee(r.App, files))
		return format.layOut(n, r, files, chooseSizing(files, splitSize, count, r.App.Parallelism))
	}
	read := func(t *graph.Task, partition int, begin func(string), emit func(unsafe.Pointer)) {
		for _, s := range graph.Data[[][]Split](t, n)[partition] {
			t.Check()
			begin(s.Path)
			emit := format.sift(t, n, &s, emit)
			for _, run := range s.runs(t.Skim) {
				Must(t, n, format.Read(t, run, emit))
			}
		}
	}
	// Filters may pass over any amount before the next record, and a whole file may be of any size.
	n.Thins = format.Filters.Tests.String() != ""
	n.Peeks = !n.Thins && !format.KeepEmpty
	n.Shared, n.Skims, n.Lasting = fileRecords{in, lacks, read}, format.Skims, format.lasting
	return n.Yield(format.Record, func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		read(t, partition, func(string) {}, emit)
	})
}

func (format Reader) layOut(n *graph.Node, r *graph.Resolver, files []File, z sizing) (graph.Layout, error) {
	splits, err := z.cut(files, func(f File) (bool, error) {
		if format.CanCut == nil {
			return false, nil
		}
		return format.CanCut(r.Ctx, f)
	})
	if err != nil {
		return graph.Layout{}, n.Wrap(err)
	}
	if format.Screen != nil && !r.Previewing() {
		unwanted, err := format.Screen(r, z.pack(splits))
		if err != nil {
			return graph.Layout{}, err
		}
		splits = slices.DeleteFunc(splits, func(s Split) bool { return unwanted[s.Path] })
	}
	if format.Align != nil && !r.Previewing() && r.Survey.Resumes {
		if splits, err = format.Align(r, splits); err != nil {
			return graph.Layout{}, err
		}
		splits = slices.DeleteFunc(splits, Split.isEmpty)
	}
	partitions := z.pack(splits)
	if format.Prepare != nil && !r.Previewing() {
		if err := format.Prepare(r, partitions); err != nil {
			return graph.Layout{}, err
		}
	}
	layout := graph.Layout{Partitions: len(partitions), Data: graph.Encode(partitions)}
	for _, s := range splits {
		layout.Bytes += s.bytes()
	}
	return layout, nil
}

// lasting is the node's [graph.Node.Lasting]. It aligns the splits now if an earlier action has resolved them.
func (format Reader) lasting(r *graph.Resolver, data []byte) ([]byte, error) {
	partitions := graph.Decode[[][]Split](data)
	if format.Align != nil && len(partitions) > 0 && partitions[0][0].Line == 0 {
		aligned, err := format.Align(r, slices.Concat(partitions...))
		if err != nil {
			return nil, err
		}
		for i, partition := range partitions {
			partitions[i], aligned = slices.DeleteFunc(aligned[:len(partition)], Split.isEmpty), aligned[len(partition):]
		}
	}
	return withoutPins(partitions), nil
}

// WithPath makes n yield pair of each record of its input and the path of that record's file. The input
// must come straight from [Read].
func WithPath[T, U any](n *graph.Node, pair func(path string, v T) U) graph.RDD[U] {
	source, ok := n.Inputs[0].Shared.(fileRecords)
	if !ok {
		n.Refuse(errors.New("its input is " + n.Inputs[0].Op + ", which does not know its records' files; apply it straight to a reader such as files.Text"))
	}
	return graph.Produce(n, func(t *graph.Task, partition int, emit func(U)) {
		var path string
		source.read(t, partition, func(p string) { path = p }, func(record unsafe.Pointer) { emit(pair(path, *(*T)(record))) })
	})
}

// Must fails the task in n if err is not nil. A task that was killed is reported as that, and not by the
// cancelled read or the vanished folder that it met.
func Must(t *graph.Task, n *graph.Node, err error) {
	if err != nil {
		t.Check()
		t.Fail(n.Wrap(err))
	}
}

// AddRoutine gives n a routine whose argument is an A. A slot decodes that once for a whole job, since
// it may list the work of every task.
func AddRoutine[A any](n *graph.Node, run func(t *graph.Task, partition int, arg A) []byte) graph.RoutineID {
	var encoded []byte
	var decoded A
	return n.AddRoutine(func(t *graph.Task, partition int, arg []byte) []byte {
		if !bytes.Equal(arg, encoded) {
			decoded, encoded = graph.Decode[A](arg), arg
		}
		return run(t, partition, decoded)
	})
}
