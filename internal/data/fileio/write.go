package fileio

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"unsafe"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// Writer is how a format writes records, which it is given as an [graph.Flow] brings them.
type Writer struct {
	// Suffix ends the name of each file: ".csv.gz".
	Suffix string
	// NewEncoder starts a file.
	NewEncoder func(t *graph.Task, w io.Writer) (Encoder, error)
	// Folders, if it is not nil, sorts records into key=value folders. See [NewFolders].
	Folders *Folders
}

// Encoder writes one file. After a failure it is dropped without a call to Close.
type Encoder interface {
	// Encode must keep neither v nor anything that it points to. An error in the data should be
	// [graph.Final].
	Encode(v unsafe.Pointer) error
	// Close writes what is left.
	Close() error
}

// PartType is a public type with the fields of [commit.Part].
type PartType interface {
	~struct {
		Path    string
		Records int64
		Bytes   int64
	}
}

// Write makes n write its input to the folder dir and then yield the files it made. It takes the options
// that choose a [commit.Mode].
func Write[P PartType](n *graph.Node, dir string, format Writer) graph.RDD[P] {
	format.declare(n, dir)
	return graph.Produce(n, func(t *graph.Task, _ int, emit func(P)) {
		for _, part := range graph.Data[[]commit.Part](t, n) {
			t.Check()
			emit(P(part))
		}
	})
}

func (format Writer) declare(n *graph.Node, dir string) {
	n.HasEffect = true
	write := AddRoutine(n, func(t *graph.Task, partition int, out commit.Output) []byte {
		return format.WritePartition(t, n, out, partition, func(emit func(unsafe.Pointer)) { n.Inputs[0].Each(t, partition, emit) })
	})
	mode := modeOf(n)
	if mode == commit.ReplaceFolders && format.Folders == nil {
		n.Refuse(errors.New("ReplaceFolders replaces the key=value folders that the write makes; add files.PartitionBy"))
	}
	target := commit.Target{Node: n, Dir: dir, Mode: mode}
	if mode == commit.ReplaceFolders && format.Folders != nil {
		target.Respell = format.Folders.respell
	}
	n.Output, n.Check = target.Path, target.CheckWrite
	if mode != commit.Resume {
		n.Shared, n.Needs = commit.Recall(n, dir), graph.Needing(0)
	} else {
		n.Needs = graph.Needing(graph.Exact) // a later run must make the same partitions
	}
	job := func(out commit.Output) graph.Job {
		return graph.Job{Name: n.Op, Routine: write, Arg: graph.Encode(out), Counted: true}
	}
	n.Resolve = func(r *graph.Resolver) (_ graph.Layout, err error) {
		var parts []commit.Part
		switch {
		case r.Previewing():
			_, err = r.Run(0, job(commit.Output{}))
		case mode == commit.Resume: // which commits as it goes
			if err := mayCommit(n, r.Survey); err != nil {
				return graph.Layout{}, err
			}
			parts, err = commit.Each(n, r, dir, func(ctx context.Context, out commit.Output, partitions []int, each func(int, []byte)) error {
				some := job(out)
				some.Partitions, some.Each = partitions, each
				_, err := r.Within(ctx).Run(0, some)
				return err
			})
		default:
			parts, err = commit.All(target, r, func(out commit.Output) ([][]byte, error) {
				drafts, err := r.Run(0, job(out))
				if err != nil {
					return nil, err
				}
				if mode != commit.Create {
					if err := mustNotReplaceWithNothing(r, target, drafts); err != nil {
						return nil, n.Wrap(err)
					}
				}
				return drafts, mayCommit(n, r.Survey)
			})
		}
		return graph.Layout{Partitions: 1, Data: graph.Encode(parts)}, err
	}
}

// mayCommit has all the action's readers judge their input, and store their bad rows.
func mayCommit(n *graph.Node, s *graph.Survey) error {
	if err := s.Settle(); err != nil {
		return err
	}
	if err := commit.MustKeepReplaced(s); err != nil { // another action may have settled a reader meanwhile
		return n.Wrap(err)
	}
	return nil
}

// WritePartition writes what records emits as drafts, and returns the task's result for [commit.All]. If the
// task fails, or another attempt has the right to commit, the drafts are discarded.
func (format Writer) WritePartition(t *graph.Task, n *graph.Node, out commit.Output, partition int, records func(emit func(unsafe.Pointer))) []byte {
	w := &partitionWriter{task: t, node: n, format: format, out: out, name: fmt.Sprintf("part-%05d%s%s", partition, out.Tag, format.Suffix)}
	var err error
	w.store, err = storage.For(out.Dir)
	w.must(err)
	allowed := false
	defer func() {
		if !allowed {
			for _, d := range w.drafts {
				d.Discard()
			}
		}
	}()

	if format.Folders != nil {
		w.writeFolders(records)
	} else {
		file := w.create(w.name)
		records(func(v unsafe.Pointer) { w.add(file, v) })
		w.finish(file)
	}
	t.Worker.AskCommit(t)
	allowed = true
	return graph.Encode(w.finished)
}

// partitionWriter holds the files of one task.
type partitionWriter struct {
	task   *graph.Task
	node   *graph.Node
	format Writer
	store  storage.Store
	out    commit.Output
	name   string

	drafts   []storage.Draft
	finished []commit.Drafted
}

// partFile is a part that is being written.
type partFile struct {
	commit.Part
	draft   storage.Draft
	encoder Encoder
	sum     uint32
}

func (f *partFile) Write(p []byte) (int, error) {
	n, err := f.draft.Write(p)
	f.Bytes, f.sum = f.Bytes+int64(n), crc32.Update(f.sum, crc32.IEEETable, p[:n])
	return n, err
}

func (w *partitionWriter) must(err error) { Must(w.task, w.node, err) }

func (w *partitionWriter) create(name string) *partFile {
	f := &partFile{Part: commit.Part{Path: storage.Join(w.out.Dir, name)}}
	var err error
	if f.draft, err = w.store.Create(w.task.Ctx, f.Path, w.out.Scratch); err != nil {
		w.must(fmt.Errorf("%w; every node must be able to write to %s", err, w.out.Dir))
	}
	w.drafts = append(w.drafts, f.draft)
	f.encoder, err = w.format.NewEncoder(w.task, f)
	w.must(err)
	return f
}

func (w *partitionWriter) add(f *partFile, v unsafe.Pointer) {
	f.Records++
	if err := f.encoder.Encode(v); err != nil {
		w.must(fmt.Errorf("record %d of %s: %w", f.Records, f.Path, err))
	}
}

func (w *partitionWriter) finish(f *partFile) {
	w.must(f.encoder.Close())
	if w.out.Durable {
		w.must(f.draft.Sync())
	}
	ticket, err := f.draft.Finish()
	w.must(err)
	w.finished = append(w.finished, commit.Drafted{Part: f.Part, Ticket: ticket, Sum: f.sum})
	w.task.Metrics.OutputRecords += f.Records
	w.task.Metrics.OutputBytes += f.Bytes
}
