package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wick/wick/bus"
)

// TestRandomFaults runs random jobs on a simulated cluster that keeps breaking. It proves the three
// invariants: no job mixes two runs of an indeterminate shuffle (DAG-33), every job ends once the
// faults stop, and nothing is left over.
func TestRandomFaults(t *testing.T) {
	succeeded, failed := 0, 0
	for seed := range uint64(400) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			w.run()
			succeeded, failed = succeeded+w.succeeded, failed+w.failed
		})
	}
	if succeeded < failed {
		t.Errorf("only %d jobs succeeded and %d failed, so the runs prove little", succeeded, failed)
	}
}

// origin stands for data: it says which task wrote each indeterminate map output that the data
// derives from. Data of two origins that disagree would lose or repeat records.
type origin map[mapPartition]TaskID

type mapPartition struct {
	shuffle   ShuffleID
	partition int
}

type world struct {
	*audited
	rand     *rand.Rand
	nodes    []*Node
	workers  []*worker // live
	executor bus.ExecutorID
	files    map[TaskID]file
	results  map[TaskID]origin
	jobs     []*worldJob
	inbox    []Event // on their way to the scheduler

	succeeded, failed int
}

type file struct {
	node bus.NodeID
	data origin
}

type worldJob struct {
	JobSubmitted
	seen      origin
	cancelled bool
}

type worker struct {
	ExecutorReady
	queue   []Launch
	running []*workerTask
	cache   map[Block]origin
	evicted []Block // not yet reported
}

type workerTask struct {
	Launch
	end    TaskEnded
	data   origin
	stores map[Block]origin
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		audited: newAudited(t, Config{4, time.Second, 15 * time.Second, 2 * time.Second, seed}),
		rand:    rand.New(rand.NewPCG(seed, 1)), files: map[TaskID]file{}, results: map[TaskID]origin{},
	}
	size := 1 + w.rand.IntN(12)
	for i := range 3 + w.rand.IntN(6) {
		n := &Node{ID: NodeID{Ordinal: i}, Partitions: size, Cached: w.oneIn(4)}
		if w.oneIn(5) {
			n.Preferred = func(p int) []bus.NodeID { return []bus.NodeID{host(p)} }
		}
		for j := range min(i, 1+w.rand.IntN(2)) {
			if parent := pick(w, w.nodes); w.oneIn(3) {
				n.Narrow = append(n.Narrow, Narrow{Parent: parent})
			} else {
				n.Shuffles = append(n.Shuffles, &Shuffle{ShuffleID(2*i + j), "map", parent, size, w.oneIn(3)})
			}
		}
		w.nodes = append(w.nodes, n)
	}
	for range 3 {
		w.addWorker()
	}
	return w
}

func host(i int) bus.NodeID            { return bus.NodeID("n" + strconv.Itoa(i%4)) }
func pick[T any](w *world, from []T) T { return from[w.rand.IntN(len(from))] }
func (w *world) oneIn(n int) bool      { return w.rand.IntN(n) == 0 }
func (w *world) post(ev Event)         { w.inbox = append(w.inbox, ev) }

func (w *world) addWorker() {
	w.executor++
	node := w.rand.IntN(4)
	ready := ExecutorReady{w.executor, host(node), strconv.Itoa(node / 2), 1 + w.rand.IntN(2)}
	w.workers = append(w.workers, &worker{ExecutorReady: ready, cache: map[Block]origin{}})
	w.post(ready)
}

func (w *world) run() {
	for range 600 {
		if w.oneIn(60) {
			w.submit()
		}
		if w.oneIn(20) {
			w.fault()
		}
		w.advance(true)
	}
	for steps := 0; !w.Idle() || len(w.inbox) > 0; steps++ {
		w.require(steps < 50_000, "every job ends", w.owed)
		w.advance(false)
	}
	w.now = w.now.Add(time.Minute)
	all := Released{}
	for _, n := range w.nodes {
		all.Cached = append(all.Cached, n.ID)
		for _, dep := range n.Shuffles {
			all.Shuffles = append(all.Shuffles, dep.ID)
		}
	}
	w.send(all)
	w.requireIdle()
	w.require(len(w.dag.outputs.shuffles)+len(w.dag.cache.nodes) == 0, "a release leaves nothing", w.dag.outputs)
}

func (w *world) submit() {
	final := pick(w, w.nodes)
	ev := JobSubmitted{Job: JobID(len(w.jobs)), Final: final, Partitions: w.rand.Perm(final.Partitions)}
	if w.oneIn(4) {
		ev.Partitions = ev.Partitions[:w.rand.IntN(final.Partitions)]
	}
	w.jobs = append(w.jobs, &worldJob{JobSubmitted: ev, seen: origin{}})
	w.post(ev)
}

// advance lets one worker start or end a task, and now and then lets the scheduler hear the news.
func (w *world) advance(faults bool) {
	w.now = w.now.Add(20 * time.Millisecond)
	switch e := pick(w, w.workers); {
	case len(e.queue) > 0 && len(e.running) < e.Slots:
		w.start(e)
	case len(e.running) > 0:
		w.end(e, pick(w, e.running), faults && w.oneIn(30))
	}
	if w.oneIn(2) {
		w.flush()
	}
}

// flush steps the scheduler only for news or a deadline, so that a missing deadline hangs the run.
func (w *world) flush() {
	if due, ok := w.Deadline(); ok && !due.After(w.now) {
		w.post(Tick{})
	}
	if events := w.inbox; len(events) > 0 {
		w.inbox = nil
		for _, action := range w.send(events...) {
			w.act(action)
		}
	}
}

func (w *world) fault() {
	switch e, n := pick(w, w.workers), pick(w, w.nodes); w.rand.IntN(8) {
	case 0:
		e.queue, e.running = nil, nil
		clear(e.cache)
		w.post(WorkerLost{e.Executor, bus.WorkerLost{Crashed: w.oneIn(2)}})
		w.post(e.ExecutorReady)
	case 1:
		w.replace(e, ExecutorSilent{e.Executor})
	case 2:
		w.replace(e, ExecutorLost{ExecutorExit: bus.ExecutorExit{Executor: e.Executor, AppsFault: w.oneIn(2)}})
	case 3, 4: // the node's files go, and the driver may not be told
		maps.DeleteFunc(w.files, func(_ TaskID, f file) bool { return f.node == e.Node })
		if w.oneIn(2) {
			w.replace(e, ExecutorLost{bus.ExecutorExit{Executor: e.Executor}, true})
		}
	case 5:
		b := Block{n.ID, w.rand.IntN(n.Partitions)}
		delete(e.cache, b)
		e.evicted = append(e.evicted, b)
	case 6:
		ev := Released{}
		for _, dep := range n.Shuffles {
			ev.Shuffles = append(ev.Shuffles, dep.ID)
		}
		if w.oneIn(2) {
			ev.Cached = []NodeID{n.ID}
		}
		w.post(ev)
	case 7:
		if len(w.jobs) > 0 {
			j := pick(w, w.jobs)
			j.cancelled = true
			w.post(JobCancelled{j.Job, errBoom})
		}
	}
}

func (w *world) replace(e *worker, news Event) {
	w.workers = without(w.workers, e)
	w.post(news)
	w.addWorker()
}

func (w *world) start(e *worker) {
	t := &workerTask{Launch: e.queue[0], data: origin{}, stores: map[Block]origin{}}
	e.queue, e.running = e.queue[1:], append(e.running, t)
	t.end = TaskEnded{Task: t.Task, Reason: Success, Counters: []byte{1}}
	t.end.Metrics.RunTime = pick(w, []time.Duration{time.Microsecond, time.Microsecond, time.Millisecond})
	node := w.jobs[t.Set.Job].Final
	if t.Set.Shuffle != nil {
		node = t.Set.Shuffle.Parent
	}
	t.data = w.compute(e, t, node)
	if w.oneIn(2) {
		w.post(TaskRunning{t.Task})
	}
}

// compute reads a partition as a worker would: from a cache if it can, or else from the parents.
func (w *world) compute(e *worker, t *workerTask, n *Node) origin {
	block := Block{n.ID, t.Partition}
	for _, holder := range w.workers {
		if data, ok := holder.cache[block]; ok && (holder == e || slices.Contains(w.CacheLocations(block), holder.Executor)) {
			return data
		}
	}
	data := origin{}
	for _, dep := range n.Narrow {
		mix(data, w.compute(e, t, dep.Parent))
	}
	for _, dep := range n.Shuffles {
		outputs := w.MapOutputs(dep.ID)
		if slices.ContainsFunc(outputs, func(o MapOutput) bool { return o.Task < 0 }) {
			t.end.Reason, t.end.Fetch, outputs = FetchFailed, FetchFailure{Shuffle: dep.ID, Map: -1}, nil
		}
		for m, out := range outputs {
			f, ok := w.files[out.Task]
			if !ok {
				t.end.Reason, t.end.Fetch = FetchFailed, FetchFailure{dep.ID, m, out.Task}
			}
			mix(data, f.data)
		}
	}
	if n.Cached && t.end.Reason == Success {
		t.stores[block] = data
	}
	return data
}

// mixed marks data that is wrong. A task may compute it, but no job may be given it.
var mixed = mapPartition{partition: -1}

func mix(into, from origin) {
	for key, writer := range from {
		if other, ok := into[key]; ok && other != writer {
			into[mixed] = 0
		}
		into[key] = writer
	}
}

func (w *world) end(e *worker, t *workerTask, fail bool) {
	e.running = without(e.running, t)
	ev := t.end
	for b, data := range t.stores {
		e.cache[b] = data
		ev.Stored = append(ev.Stored, b)
	}
	ev.Evicted, e.evicted = e.evicted, nil
	switch dep := t.Set.Shuffle; {
	case fail:
		ev.Reason = Failed
	case ev.Reason != Success:
	case dep != nil:
		data := maps.Clone(t.data)
		if determinismOf(dep.Parent).through(dep.OrderSensitive) == indeterminate {
			data[mapPartition{dep.ID, t.Partition}] = t.Task
		}
		w.files[t.Task] = file{e.Node, data}
		ev.ReducerBytes = slices.Repeat([]int64{1}, dep.Reducers)
	case w.oneIn(5):
		w.results[t.Task], ev.Metrics.ResultBytes = t.data, 100
	default:
		w.results[t.Task], ev.Result = t.data, fmt.Append(nil, t.Task)
	}
	if ev.Reason != Success {
		ev.Err = errBoom
	}
	w.post(ev)
}

func (w *world) worker(id bus.ExecutorID) *worker {
	if i := slices.IndexFunc(w.workers, func(e *worker) bool { return e.Executor == id }); i >= 0 {
		return w.workers[i]
	}
	return &worker{} // what is sent to a dead executor is lost
}

func (w *world) act(action Action) {
	switch a := action.(type) {
	case Launch:
		e := w.worker(a.Executor)
		e.queue = append(e.queue, a)
	case Kill:
		w.kill(w.worker(a.Executor), a)
	case FetchResult:
		w.post(TaskEnded{Task: a.Task, Reason: Success, Result: fmt.Append(nil, a.Task)})
	case Free:
		for _, outputs := range a.Outputs {
			for _, out := range outputs {
				delete(w.files, out.Task)
			}
		}
		for _, e := range w.workers {
			maps.DeleteFunc(e.cache, func(b Block, _ origin) bool { return slices.Contains(a.Cached, b.Node) })
		}
	case Deliver:
		seen := w.jobs[a.Job].seen
		mix(seen, w.results[TaskID(must(strconv.Atoi(string(a.Result))))])
		_, wrong := seen[mixed]
		w.require(!wrong, "a job sees one run of each indeterminate map task", a)
	case JobEnded:
		switch {
		case a.Err == nil:
			w.succeeded++
		case !w.jobs[a.Job].cancelled || !errors.Is(a.Err, errBoom):
			w.failed++
		}
	}
}

// kill ends a queued task. A running one may notice, or may run to its end.
func (w *world) kill(e *worker, a Kill) {
	if i := slices.IndexFunc(e.queue, func(l Launch) bool { return l.Task == a.Task }); i >= 0 {
		e.queue = slices.Delete(e.queue, i, i+1)
		w.post(TaskEnded{Task: a.Task, Reason: Killed})
	}
	for _, t := range e.running {
		if t.Task == a.Task && !a.IfQueued && w.oneIn(2) {
			t.end.Reason = Killed
		}
	}
}
