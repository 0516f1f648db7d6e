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

	"github.com/wick/wick/bus/wire"
)

// TestRandomFaults runs random jobs on a simulated cluster that keeps breaking. It proves the three
// invariants: no job mixes two runs of an indeterminate shuffle, every job ends once the
// faults stop, and nothing is left over. Each seed turns on its own choice of pools, exclusion,
// speculation and dynamic allocation, and some jobs go on from where an earlier one ended.
func TestRandomFaults(t *testing.T) {
	succeeded, failed := 0, 0
	seen := map[string]int{}
	for seed := range uint64(400) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			w.seen = seen
			w.run()
			succeeded, failed = succeeded+w.succeeded, failed+w.failed
		})
	}
	for _, rare := range []string{"a copy", "a dismissal", "an excluded node", "a new target", "a job that follows"} {
		if seen[rare] == 0 && succeeded > 100 { // with one seed, it need not
			t.Errorf("no run had %s", rare)
		}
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
	executor wire.ExecutorID
	files    map[TaskID]file
	results  map[TaskID]origin
	jobs     []*worldJob
	inbox    []Event // on their way to the scheduler

	departed []*worker // whose cached blocks their nodes still serve
	target   int       // of workers that are not leaving

	succeeded, failed int
	seen              map[string]int
}

type file struct {
	node wire.NodeID
	data origin
}

type worldJob struct {
	JobSubmitted
	own, seen origin // what it was given, and that with what the job that it follows was
	cancelled bool
	reading   *Reading // once it has succeeded
}

type worker struct {
	ExecutorReady
	queue   []Launch
	running []*workerTask
	cache   map[Block]origin
	evicted []Block // not yet reported
	leaving bool
	faulty  bool // fails every other task
}

type workerTask struct {
	Launch
	end       TaskEnded
	data      origin
	stores    map[Block]origin
	slowUntil time.Time
}

func randomConfig(seed uint64) Config {
	cfg := Config{MaxTaskFailures: 4, RetryWait: 300 * time.Millisecond, LocalityWait: time.Second, StarvationTimeout: 15 * time.Second, LossReasonTimeout: 2 * time.Second, Seed: seed}
	if seed&1 != 0 {
		cfg.Fair, cfg.Pools = true, map[string]Pool{"a": {MinShare: 2, Weight: 1}, "b": {Weight: 3, Fair: true}}
	}
	if seed&2 != 0 {
		cfg.Exclusion = &Exclusion{Timeout: 5 * time.Second, BlockedTimeout: 3 * time.Second}
	}
	if seed&4 != 0 {
		cfg.Speculation = &Speculation{Quantile: 0.5, Multiplier: 1.5, SmallSetThreshold: 300 * time.Millisecond}
	}
	if seed&8 != 0 {
		cfg.Elasticity = &Elasticity{Initial: 3, Max: 5, Backlog: 200 * time.Millisecond, Idle: time.Second, CachedIdle: 2 * time.Second}
	}
	return cfg
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		audited: newAudited(t, randomConfig(seed)), target: 3,
		rand: rand.New(rand.NewPCG(seed, 1)), files: map[TaskID]file{}, results: map[TaskID]origin{},
	}
	size := 1 + w.rand.IntN(12)
	for i := range 3 + w.rand.IntN(6) {
		n := &Node{ID: NodeID{Ordinal: i}, Partitions: size, Cached: w.oneIn(4)}
		if w.oneIn(6) {
			n.MaxTasks = 1 + i%3
		}
		if w.oneIn(5) {
			n.Preferred = func(p int) []wire.NodeID { return []wire.NodeID{host(p)} }
		}
		for j := range min(i, 1+w.rand.IntN(2)) {
			if parent := pick(w, w.nodes); w.oneIn(3) {
				n.Narrow = append(n.Narrow, Narrow{Parent: parent})
			} else {
				n.Shuffles = append(n.Shuffles, &Shuffle{ID: ShuffleID(2*i + j), Name: "map", Parent: parent, Reducers: size, OrderSensitive: w.oneIn(3)})
			}
		}
		w.nodes = append(w.nodes, n)
	}
	w.allocate()
	return w
}

func host(i int) wire.NodeID           { return wire.NodeID("n" + strconv.Itoa(i%4)) }
func pick[T any](w *world, from []T) T { return from[w.rand.IntN(len(from))] }
func (w *world) oneIn(n int) bool      { return w.rand.IntN(n) == 0 }
func (w *world) post(ev Event)         { w.inbox = append(w.inbox, ev) }

// allocate is the ApplicationMaster.
func (w *world) allocate() {
	missing := w.target
	for _, e := range w.workers {
		if !e.leaving {
			missing--
		}
	}
	for range missing {
		w.addWorker()
	}
}

func (w *world) addWorker() {
	w.executor++
	node := w.rand.IntN(4)
	ready := ExecutorReady{w.executor, host(node), strconv.Itoa(node / 2), 1 + w.rand.IntN(2), false}
	w.workers = append(w.workers, &worker{ExecutorReady: ready, cache: map[Block]origin{}, faulty: w.oneIn(6)})
	w.post(ready)
}

func (w *world) run() {
	for range 600 {
		if w.oneIn(60) {
			w.submit()
		}
		if w.oneIn(20) && len(w.workers) > 0 {
			w.fault()
		}
		w.advance(true)
	}
	for steps := 0; !w.Idle() || len(w.inbox) > 0; steps++ {
		w.require(steps < 50_000, "every job ends", w.owed)
		w.advance(false)
	}
	for range 3 { // exclusions lapse, and idle executors go
		w.now = w.now.Add(time.Minute)
		w.flush()
	}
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
	ev.Info.Pool = pick(w, []string{"", "a", "b", "c"})
	seen := origin{}
	if len(w.jobs) > 0 {
		if before := pick(w, w.jobs); before.reading != nil {
			ev.Follows, seen = []Reading{*before.reading}, maps.Clone(before.own)
			w.seen["a job that follows"]++
		}
	}
	w.jobs = append(w.jobs, &worldJob{JobSubmitted: ev, own: origin{}, seen: seen})
	w.post(ev)
}

// advance lets one worker start or end a task, and now and then lets the scheduler hear the news.
func (w *world) advance(faults bool) {
	w.now = w.now.Add(20 * time.Millisecond)
	w.allocate()
	e := &worker{}
	if len(w.workers) > 0 {
		e = pick(w, w.workers)
	}
	switch {
	case len(e.queue) > 0 && len(e.running) < e.Slots:
		w.start(e)
	case len(e.running) > 0:
		if t := pick(w, e.running); w.now.After(t.slowUntil) || t.end.Reason == Killed {
			w.end(e, t, faults && (w.oneIn(30) || e.faulty && w.oneIn(2)))
		}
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
	switch e, n := pick(w, w.workers), pick(w, w.nodes); w.rand.IntN(9) {
	case 0:
		e.queue, e.running = nil, nil
		clear(e.cache)
		w.post(WorkerLost{e.Executor, wire.WorkerLost{Crashed: w.oneIn(2)}})
		w.post(e.ExecutorReady)
	case 1:
		w.replace(e, ExecutorSilent{e.Executor})
	case 2:
		w.replace(e, ExecutorLost{ExecutorExit: wire.ExecutorExit{Executor: e.Executor, AppsFault: w.oneIn(2)}})
	case 3, 4: // the node's files go, and the driver may not be told
		maps.DeleteFunc(w.files, func(_ TaskID, f file) bool { return f.node == e.Node })
		w.departed = slices.DeleteFunc(w.departed, func(gone *worker) bool { return gone.Node == e.Node })
		if w.oneIn(2) {
			w.replace(e, ExecutorLost{wire.ExecutorExit{Executor: e.Executor}, true})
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
	case 8:
		w.post(ExecutorLeaving{e.Executor, "drained"})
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
	if w.oneIn(20) {
		t.slowUntil = w.now.Add(time.Second)
	}
	if w.oneIn(2) {
		w.post(TaskRunning{t.Task})
	}
}

// compute reads a partition as a worker would: from a cache if it can, or else from the parents.
func (w *world) compute(e *worker, t *workerTask, n *Node) origin {
	block := Block{n.ID, t.Partition}
	for _, holder := range slices.Concat(w.workers, w.departed) {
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
		ev.Reason, ev.MayPass = Failed, true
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

func (w *world) worker(id wire.ExecutorID) *worker {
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
		result := w.results[TaskID(must(strconv.Atoi(string(a.Result))))]
		mix(w.jobs[a.Job].own, result)
		mix(seen, result)
		_, wrong := seen[mixed]
		w.require(!wrong, "a job sees one run of each indeterminate map task", a)
	case Decommission:
		w.worker(a.Executor).leaving = true
	case Dismiss:
		if e := w.worker(a.Executor); e.Executor != 0 {
			w.require(len(e.queue)+len(e.running) == 0, "an executor is dismissed only when it has no task", a)
			w.departed = append(w.departed, e)
			w.replace(e, ExecutorLost{ExecutorExit: wire.ExecutorExit{Executor: e.Executor}})
			w.seen["a dismissal"]++
		}
	case WantExecutors:
		w.target = a.Count
		w.seen["a new target"]++
	case AvoidNodes:
		w.seen["an excluded node"]++
	case Emit:
		if a.Event.Task != nil && a.Event.Task.Speculative {
			w.seen["a copy"]++
		}
	case JobEnded:
		switch {
		case a.Err == nil:
			w.succeeded++
			w.jobs[a.Job].reading = &Reading{w.jobs[a.Job].Final, a.Version}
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
