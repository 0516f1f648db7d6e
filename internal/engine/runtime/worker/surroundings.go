package worker

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/engine/shuffle"
)

// A slot is its task's graph.Worker.
var _ graph.Worker = (*slot)(nil)

// dataset is a Dataset's arguments, decoded once, and each slot's build of its graph.
type dataset struct {
	bound       *graph.Bound
	fingerprint []string
	plans       sync.Map // *slot to *graph.Plan
}

func (s *slot) Plan(t *graph.Task, id int) *graph.Plan {
	// The same binary will do the same again, so no failure here is worth a retry.
	must := func(err error) {
		if err != nil {
			t.Fail(graph.Final(err))
		}
	}
	d := fetch(t, s.items, protocol.DatasetKey(id), func(data []byte) *dataset {
		def, args, err := protocol.Datasets.Decode(data)
		must(err)
		must(s.replayFlags(def.Flags))
		pipeline, err := graph.Lookup(def.Pipeline)
		must(err)
		bound, err := pipeline.Bind(id, args)
		must(err)
		return &dataset{bound: bound, fingerprint: def.Fingerprint}
	})
	if plan, built := d.plans.Load(s); built {
		return plan.(*graph.Plan)
	}
	plan, err := d.bound.BuildMatching(&s.Slot, d.fingerprint)
	must(err)
	d.plans.Store(s, plan)
	return plan
}

func (w *worker) replayFlags(flags *protocol.Flags) error {
	w.replayingFlags.Lock()
	defer w.replayingFlags.Unlock()
	return flags.Replay(flag.CommandLine)
}

func (s *slot) Layout(t *graph.Task, node graph.NodeID) *graph.Layout {
	return fetch(t, s.items, protocol.LayoutKey(node), graph.Decode[*graph.Layout])
}

func (s *slot) Once(node graph.NodeID, build func() any) any {
	return s.items.await(&s.attempt.task, protocol.LayoutKey(node)).derived.get(build)
}

func (s *slot) ReadShuffle(t *graph.Task, id scheduler.ShuffleID, reducer int, chunk func(data []byte, records int)) {
	t.Must(s.blocks.Read(t.Ctx, int(id), s.sources(t, id, reducer), reducer, &s.read, func(data []byte, records int) {
		t.Check()
		chunk(data, records)
	}))
}

func (s *slot) ReadMaps(t *graph.Task, id scheduler.ShuffleID, reducer, from, to int, chunk func(data []byte, records int) (used int)) {
	err := s.blocks.Read(t.Ctx, int(id), s.sources(t, id, reducer)[from:to], reducer, &s.read, func(data []byte, records int) {
		s.read.Records -= int64(records)
		t.Check()
		used := chunk(data, records)
		s.read.Records += int64(used)
	})
	if unfetched, ok := errors.AsType[*shuffle.FetchError](err); ok {
		unfetched.Map += from
	}
	t.Must(err)
}

func (s *slot) OnceOver(t *graph.Task, id scheduler.ShuffleID, build func() any) any {
	return s.items.builtFrom(id, s.sources(t, id, 0), s.items.await(t, protocol.StageKey(s.attempt.Stage))).get(build)
}

// sources returns where all of a shuffle's map outputs are.
func (s *slot) sources(t *graph.Task, id scheduler.ShuffleID, reducer int) protocol.Sources {
	key := protocol.OutputsKey(id, s.attempt.Epoch)
	sources := fetch(t, s.items, key, graph.Decode[protocol.Sources])
	if slices.ContainsFunc(sources, func(src shuffle.Source) bool { return src.Task < 0 }) {
		s.items.forget(key)
		t.Fail(&shuffle.FetchError{Shuffle: int(id), Map: -1, Reducer: reducer, Err: errors.New("some of its map output has been lost or released")})
	}
	return sources
}

var errCommitDenied = errors.New("another attempt publishes this partition's output, or its stage has ended")

func (s *slot) AskCommit(t *graph.Task) {
	t.Check()
	t.Confirm()
	if !fetch(t, s.items, protocol.CommitKey(t.ID), graph.Decode[bool]) {
		t.Fail(errCommitDenied)
	}
}

func (s *slot) Tell(to graph.ListenerID, message []byte) { s.tell(to, message, protocol.Key{}) }

func (s *slot) Ask(t *graph.Task, to graph.ListenerID, message []byte) ([]byte, error) {
	answer, err := s.items.wait(t, protocol.AnswerKey(t.ID), func(key protocol.Key) { s.tell(to, message, key) })
	if err != nil {
		return nil, err
	}
	return answer.data, nil
}

func (s *slot) tell(to graph.ListenerID, message []byte, answer protocol.Key) {
	s.send(wire.FrameToDriver, append(protocol.Asks.Encode(protocol.ToDriver{Listener: &to, Ask: answer}), message...))
}

func (s *slot) ReadCached(t *graph.Task, n *graph.Node, partition int, fill func(write func([]byte)), chunk func([]byte)) {
	id, store := scheduler.Block{Node: n.ID, Partition: partition}, t.Layout(n).Store
	own := shuffle.Source{Task: protocol.CacheFile(s.cfg.Executor, partition), Node: s.cfg.Node}
	read := func(from shuffle.Source, use func([]byte)) error {
		return s.blocks.Read(t.Ctx, int(store), protocol.Sources{from}, 0, new(shuffle.ReadStats), func(data []byte, _ int) { use(data) })
	}
	// Not compressed: a cache is read many times, mostly from memory.
	write := func(produce func(write func([]byte)) error) (int64, error) {
		w := s.newWriter(t, store, own.Task, 1, false)
		defer w.Abort()
		if err := produce(func(record []byte) { t.Must(w.Write(0, record)) }); err != nil {
			return 0, err
		}
		t.Check()
		written, err := w.Commit()
		if err == nil {
			s.end.Written = append(s.end.Written, scheduler.BlockSize{Block: id, Bytes: written.Bytes})
		}
		return written.Bytes, err
	}

	block, err := s.cache.Get(t.Ctx, id, store, func() int64 {
		for _, holder := range fetch(t, s.items, protocol.HoldersKey(id), graph.Decode[protocol.Sources]) {
			if bytes, err := write(func(w func([]byte)) error { return read(holder, w) }); err == nil {
				return bytes
			}
		}
		var bytes int64
		s.countApart(id, func() {
			var err error
			bytes, err = write(func(w func([]byte)) error { fill(w); t.Confirm(); return nil })
			t.Must(err)
		})
		return bytes
	})
	t.Must(err)
	s.end.Stored = append(s.end.Stored, id)

	if err := s.cache.Read(block, func(use func([]byte)) error { return read(own, use) }, chunk); err != nil {
		t.Check()
		s.cache.Forget(block)
		s.end.Stored, s.end.Evicted = slices.DeleteFunc(s.end.Stored, func(b scheduler.Block) bool { return b == id }), append(s.end.Evicted, id)
		// Not wrapped, or it would be taken for the loss of a map output.
		t.Fail(n.Wrap(fmt.Errorf("cached partition %d cannot be read, and a retry will compute it again: %s", partition, err.Error())))
	}
}

// countApart reports what is counted while a cache block is filled as the block's, not the task's.
func (s *slot) countApart(id scheduler.Block, fill func()) {
	outer := s.Drain(s.counts)
	s.counts = nil
	fill()
	if counts := s.Drain(s.counts); len(counts) > 0 {
		work := protocol.Work{Routine: graph.RoutineID{Node: id.Node, Index: -1}, Partition: id.Partition}
		s.end.Fills = append(s.end.Fills, protocol.Counts{Job: s.stage.Job, Work: work, Counts: counts})
	}
	s.counts = outer
}
