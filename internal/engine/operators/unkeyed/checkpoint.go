package unkeyed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"unsafe"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/operators/checkpoint"
)

// Checkpoint declares a node that writes its input to files when it is resolved, and then reads those.
func Checkpoint(in *graph.Node) *graph.Node {
	n := graph.Declare(in.Plan(), "Checkpoint", nil, in)
	n.HasEffect, n.Ephemeral, n.Needs = true, true, storing
	c := n.Codec(in.Record())
	// Each attempt writes a file of its own, and only those that the driver was told of are ever read.
	write := n.AddRoutine(func(t *graph.Task, partition int, dir []byte) []byte {
		path := storage.Join(string(dir), fmt.Sprintf("part-%05d-%d", partition, t.ID))
		if err := writeCheckpoint(t, in, partition, c, string(dir), path); err != nil {
			t.Fail(n.Wrap(err))
		}
		return []byte(path)
	})
	n.Output = func(app *graph.Application) string {
		root, _ := checkpointRoot(app)
		return root
	}
	n.Check = func(s *graph.Survey) error {
		_, err := checkpointRoot(s.App)
		return err
	}
	n.Resolve = func(resolver *graph.Resolver) (graph.Layout, error) {
		dir, remove, err := makeCheckpointDir(resolver)
		if err != nil {
			return graph.Layout{}, n.Wrap(err)
		}
		paths, err := resolver.Run(0, graph.Job{Name: n.Op, Routine: write, Arg: []byte(dir), Counted: true})
		if err == nil {
			err = resolver.Survey.Settle()
		}
		if err != nil {
			remove()
			return graph.Layout{}, err
		}
		resolver.OnDrop(remove)
		layout := *resolver.Input(0)
		layout.Data = graph.Encode(paths)
		return layout, nil
	}
	return n.Yield(in.Record(), func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		path := string(graph.Data[[][]byte](t, n)[partition])
		if err := readCheckpoint(t.Ctx, path, graph.Decoding(t, c, emit)); err != nil {
			t.Fail(n.Wrap(fmt.Errorf("reading %s, which every node must be able to reach: %w", path, err)))
		}
	})
}

func checkpointRoot(app *graph.Application) (string, error) {
	root := settings.CheckpointDir.Get(app.Settings)
	if root == "" {
		return "", fmt.Errorf("there is nowhere to write it; set %s to a folder that every node can reach", settings.CheckpointDir.Name())
	}
	root = storage.Resolve(app.WorkDir, root)
	_, err := storage.For(root)
	return root, err
}

func makeCheckpointDir(r *graph.Resolver) (dir string, remove func(), err error) {
	root, err := checkpointRoot(r.App)
	if err != nil {
		return "", nil, err
	}
	if r.Previewing() {
		return "", func() {}, nil
	}
	dir = storage.Join(root, string(r.App.ID)+"-"+rand.Text())
	store, err := storage.For(dir)
	if err != nil {
		return "", nil, err
	}
	remove = func() {
		if err := store.Remove(context.WithoutCancel(r.Ctx), dir); err != nil {
			slog.Warn("a checkpoint that is no longer needed was not removed", "error", err)
		}
	}
	return dir, remove, store.MakeDir(r.Ctx, dir)
}

func writeCheckpoint(t *graph.Task, in *graph.Node, partition int, c *codec.Type, dir, path string) error {
	store, err := storage.For(path)
	if err != nil {
		return err
	}
	draft, err := store.Create(t.Ctx, path, dir)
	if err != nil {
		return err
	}
	published := false
	defer func() {
		if !published {
			draft.Discard()
		}
	}()
	w, err := checkpoint.NewWriter(draft)
	if err != nil {
		return err
	}
	var chunk []byte
	in.EachInOrder(t, partition, func(record unsafe.Pointer) {
		if chunk = c.Append(chunk, record); len(chunk) >= checkpoint.ChunkBytes {
			t.Must(w.Write(chunk))
			chunk = chunk[:0]
		}
	})
	if err := errors.Join(w.Write(chunk), w.Close()); err != nil {
		return err
	}
	ticket, err := draft.Finish()
	if err == nil {
		err = store.Publish(t.Ctx, path, ticket)
	}
	published = err == nil
	return err
}

func readCheckpoint(ctx context.Context, path string, chunk func([]byte)) error {
	store, err := storage.For(path)
	if err != nil {
		return err
	}
	file, err := store.Open(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	return checkpoint.Read(file, chunk)
}

// LocalCheckpoint is [Checkpoint] into the executors' caches.
func LocalCheckpoint(in *graph.Node) *graph.Node {
	blocks := Cache(in)
	blocks.Op, blocks.Pinned = "LocalCheckpoint", true

	n := graph.Declare(in.Plan(), blocks.Op, nil, blocks)
	n.Ephemeral, n.Needs = true, storing
	c := n.Codec(in.Record())
	fill := n.AddRoutine(func(t *graph.Task, partition int, _ []byte) []byte {
		// It is stored before its first record.
		graph.Until(t, func(emit func(unsafe.Pointer)) { blocks.Each(t, partition, emit) }, func(unsafe.Pointer) bool { return false })
		return []byte(t.Host)
	})
	n.Resolve = func(resolver *graph.Resolver) (graph.Layout, error) {
		hosts, err := resolver.Run(0, graph.Job{Name: n.Op, Routine: fill})
		if err == nil {
			err = resolver.Survey.Settle()
		}
		resolver.Prefer(func(partition int) []wire.NodeID { return []wire.NodeID{wire.NodeID(hosts[partition])} })
		return *resolver.Input(0), err
	}
	return n.Yield(in.Record(), func(t *graph.Task, partition int, emit func(unsafe.Pointer)) {
		t.Worker.ReadCached(t, blocks, partition, func(func([]byte)) {
			t.Fail(graph.Final(n.Wrap(fmt.Errorf("partition %d was lost with its executor, and has no lineage to compute it from; "+
				"use Checkpoint, whose files outlive executors", partition))))
		}, graph.Decoding(t, c, emit))
	})
}
