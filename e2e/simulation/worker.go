package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/engine/scheduler"
)

// fetchPatience is how long a task tries a node that does not answer.
const fetchPatience = 2 * time.Second

var (
	errFlaky     = errors.New("the node is faulty")
	errFetch     = errors.New("a map output cannot be read")
	errCacheFile = errors.New("a cached partition cannot be read")
)

// worker is the user's program in an executor.
type worker struct {
	process
	w          *world
	executor   *executor
	node       *node
	generation int

	queue, running []*task
	cached         map[scheduler.Block]bool
	locations      map[locationsKey]*locations
	results        map[scheduler.TaskID][]byte // that it holds
}

type locationsKey struct {
	shuffle scheduler.ShuffleID
	epoch   int
}

// locations is the driver's word on where a shuffle is, shared by the tasks of one epoch.
type locations struct {
	outputs []scheduler.MapOutput // nil until it comes
	waiters []*task
}

// task waits, reads its input, waits again and writes. Anything may happen in between.
type task struct {
	scheduler.Launch
	dataset        *dataset
	reader         *dataset // of its output, if it is a map task
	commits, large bool

	began, half time.Duration
	holders     map[scheduler.Block][]holder
	computed    map[scheduler.Block]*partition
	unwritten   []scheduler.Block // that it caches only at its end
	result      *partition
	report      scheduler.TaskEnded
	ended       bool
}

type holder struct {
	executor wire.ExecutorID
	node     wire.NodeID
}

func (k *worker) tell(deliver func(*peer)) {
	k.executor.run(func() { k.executor.tell(deliver) })
}

func (k *worker) report(e scheduler.Event) { k.tell(func(*peer) { k.executor.driver.tell(e) }) }

// ask puts a question to the driver's scheduler.
func (k *worker) ask(question func(*scheduler.Scheduler), answered func()) {
	k.tell(func(*peer) {
		d := k.executor.driver
		question(d.scheduler)
		d.order(k.executor.container.Executor, func(*worker) { answered() })
	})
}

// later goes on with a task, unless it has ended by then.
func (k *worker) later(d time.Duration, t *task, do func(*task)) {
	k.w.after(d, &k.process, func() {
		if !t.ended {
			do(t)
		}
	})
}

func (k *worker) launch(t *task) {
	k.queue = append(k.queue, t)
	k.fillSlots()
}

func (k *worker) fillSlots() {
	w := k.w
	for len(k.queue) > 0 && len(k.running) < k.executor.container.Resources.Cores {
		t := k.queue[0]
		k.queue, k.running = k.queue[1:], append(k.running, t)
		t.began, t.half = w.elapsed, w.between(ms, k.executor.driver.app.taskTime)/2
		if w.elapsed < k.node.slowUntil {
			t.half = 8*t.half + 200*ms
		}
		k.report(scheduler.TaskRunning{Task: t.Task})
		k.later(t.half, t, k.compute)
	}
}

func (k *worker) reportProgress() {
	for _, t := range k.running {
		k.report(scheduler.TaskProgressed{Task: t.Task, Records: 1, RunTime: k.w.elapsed - t.began})
	}
}

func find(tasks []*task, id scheduler.TaskID) int {
	return slices.IndexFunc(tasks, func(t *task) bool { return t.Task == id })
}

func (k *worker) kill(id scheduler.TaskID, ifQueued bool) {
	if i := find(k.queue, id); i >= 0 {
		k.queue = slices.Delete(k.queue, i, i+1)
		k.report(scheduler.TaskEnded{Task: id, Reason: scheduler.Killed})
	} else if i := find(k.running, id); i >= 0 && !ifQueued {
		// A task takes a while to notice, and may succeed first.
		k.later(k.w.between(0, pick(k.w.dice, ms, time.Second)), k.running[i], func(t *task) { k.end(t, scheduler.Killed, nil) })
	}
}

func (k *worker) end(t *task, reason scheduler.EndReason, err error) {
	t.ended = true
	t.report.Task, t.report.Reason, t.report.Err = t.Task, reason, err
	t.report.Metrics.RunTime, t.report.Metrics.InputRecords = k.w.elapsed-t.began+1, 2
	k.report(t.report)
	i := find(k.running, t.Task)
	k.running = slices.Delete(k.running, i, i+1)
	k.fillSlots()
}

// compute runs again whenever an answer comes that the task was waiting for.
func (k *worker) compute(t *task) {
	if t.ended {
		return
	}
	if t.result = k.read(t, t.dataset, t.Partition); t.result == nil {
		return
	}
	k.later(t.half, t, func(t *task) {
		for _, b := range t.unwritten {
			k.cache(t, b, t.computed[b])
		}
		switch {
		case k.w.elapsed < k.node.failingUntil && !k.w.oneIn(4):
			k.end(t, scheduler.Failed, errFlaky)
		case t.commits:
			k.report(scheduler.CommitAsked{Task: t.Task})
		default:
			k.succeed(t)
		}
	})
}

func (k *worker) commitAnswered(id scheduler.TaskID, allowed bool) {
	switch i := find(k.running, id); {
	case i < 0:
	case allowed:
		k.later(k.running[i].half, k.running[i], k.succeed)
	default:
		k.end(k.running[i], scheduler.CommitDenied, nil)
	}
}

func (k *worker) succeed(t *task) {
	t.report.Counters = fmt.Appendf(nil, "stage %d, partition %d", t.Set.Stage, t.Partition)
	switch result := strconv.AppendInt(nil, int64(t.Task), 10); {
	case t.reader != nil:
		out := t.reader.split(t.Partition, t.result)
		k.node.outputs[outputFile{k.executor.driver, t.Task}] = out
		t.report.Result, t.report.Digest = result, out.digest
		for _, records := range out.byReducer[:t.reader.partitions] {
			t.report.ReducerBytes = append(t.report.ReducerBytes, int64(len(records)))
		}
	case t.large:
		k.results[t.Task], t.report.Metrics.ResultBytes = result, int64(len(result))
	default:
		t.report.Result = result
	}
	k.end(t, scheduler.Success, nil)
}

func (k *worker) sendResult(id scheduler.TaskID) {
	k.w.after(k.w.between(ms, 300*ms), &k.process, func() {
		k.report(scheduler.TaskEnded{Task: id, Reason: scheduler.Success, Result: k.results[id]})
		delete(k.results, id)
	})
}

// read returns a partition, or nil if the task must wait or has failed.
func (k *worker) read(t *task, d *dataset, index int) *partition {
	b := scheduler.Block{Node: d.id(), Partition: index}
	if p := t.computed[b]; p != nil {
		return p
	}
	var p *partition
	if d.cached {
		p = k.readCached(t, d, b)
	} else {
		p = k.derive(t, d, index)
	}
	if t.computed == nil {
		t.computed = map[scheduler.Block]*partition{}
	}
	t.computed[b] = p
	return p
}

func (k *worker) derive(t *task, d *dataset, index int) *partition {
	var fetched *partition
	if d.shuffled() {
		if fetched = k.readShuffle(t, d, index); fetched == nil {
			return nil
		}
	}
	return d.derive(index, fetched, func(parent *dataset, i int) *partition { return k.read(t, parent, i) })
}

func (k *worker) file(b scheduler.Block) blockFile {
	return blockFile{k.executor.driver, k.executor.container.Executor, b}
}

func (k *worker) reaches(n *node) bool {
	return n == k.node || k.w.answers(&n.process) && !k.w.cutOff(&k.node.process)
}

func (k *worker) readCached(t *task, d *dataset, b scheduler.Block) (p *partition) {
	if k.cached[b] {
		if p = k.node.blocks[k.file(b)]; p == nil {
			delete(k.cached, b)
			t.report.Evicted = append(t.report.Evicted, b)
			k.end(t, scheduler.Failed, errCacheFile)
			return nil
		}
		t.report.Stored = append(t.report.Stored, b)
		return p
	}
	holders, asked := t.holders[b]
	if !asked {
		k.askHolders(t, b)
		return nil
	}
	for _, h := range holders {
		if n := k.w.node(h.node); k.reaches(n) && h.executor != k.executor.container.Executor && p == nil {
			p = n.blocks[blockFile{k.executor.driver, h.executor, b}]
		}
	}
	if p == nil {
		p = k.derive(t, d, b.Partition)
	}
	switch {
	case p == nil:
	case k.w.oneIn(2):
		k.cache(t, b, p)
	default:
		t.unwritten = append(t.unwritten, b)
	}
	return p
}

func (k *worker) askHolders(t *task, b scheduler.Block) {
	var holders []holder
	k.ask(func(s *scheduler.Scheduler) {
		for _, id := range slices.Backward(s.CacheLocations(b)) {
			holders = append(holders, holder{id, s.NodeOf(id)})
		}
	}, func() {
		if t.holders == nil {
			t.holders = map[scheduler.Block][]holder{}
		}
		t.holders[b] = holders
		k.compute(t)
	})
}

func (k *worker) cache(t *task, b scheduler.Block, p *partition) {
	if !k.cached[b] {
		k.cached[b], k.node.blocks[k.file(b)] = true, p
	}
	t.report.Stored = append(t.report.Stored, b)
}

func (k *worker) readShuffle(t *task, d *dataset, reducer int) *partition {
	key := locationsKey{d.shuffle(), t.Epoch}
	known := k.locations[key]
	if known == nil {
		known = k.askLocations(key)
	}
	if known.outputs == nil {
		known.waiters = append(known.waiters, t)
		return nil
	}
	fail := func(after time.Duration, index int, writer scheduler.TaskID) *partition {
		t.report.Fetch = scheduler.FetchFailure{Shuffle: key.shuffle, Map: index, Task: writer}
		k.later(after, t, func(t *task) { k.end(t, scheduler.FetchFailed, errFetch) })
		return nil
	}
	if slices.ContainsFunc(known.outputs, func(o scheduler.MapOutput) bool { return o.Task < 0 }) {
		k.w.after(0, &k.process, func() { // the other waiters have the same answer
			if k.locations[key] == known {
				delete(k.locations, key)
			}
		})
		return fail(0, -1, 0)
	}
	p := &partition{}
	for i, o := range known.outputs {
		n := k.w.node(o.Node)
		if !k.reaches(n) {
			return fail(k.w.between(ms, fetchPatience), i, o.Task)
		}
		out := n.outputs[outputFile{k.executor.driver, o.Task}]
		if out == nil {
			return fail(ms, i, o.Task)
		}
		p.fetch(d, out, reducer)
	}
	k.w.Shuffle(len(p.records), func(i, j int) { p.records[i], p.records[j] = p.records[j], p.records[i] })
	return p
}

func (k *worker) askLocations(key locationsKey) *locations {
	asked := &locations{}
	k.locations[key] = asked
	var outputs []scheduler.MapOutput
	k.ask(func(s *scheduler.Scheduler) { outputs = s.MapOutputs(key.shuffle) }, func() {
		asked.outputs = outputs
		for _, t := range asked.waiters {
			k.compute(t)
		}
	})
	return asked
}

// free deletes what is named of this worker's cache, and of its node's files.
func (k *worker) free(a scheduler.Free) {
	d := k.executor.driver
	for _, outputs := range a.Outputs {
		for _, o := range outputs {
			delete(k.node.outputs, outputFile{d, o.Task})
		}
	}
	for _, o := range a.Orphans {
		block := scheduler.Block{Node: d.app.graph.reader(o.Store - maxDatasets).id(), Partition: o.Partition}
		delete(k.node.blocks, blockFile{d, o.Executor, block})
	}
	for b := range k.cached {
		if slices.Contains(a.Cached, b.Node) {
			delete(k.cached, b)
			delete(k.node.blocks, k.file(b))
		}
	}
}
