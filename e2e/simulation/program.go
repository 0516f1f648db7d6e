package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/engine/scheduler"
)

// calmFailures is how often an action that starts after the last fault may fail, as it finds out what
// the faults have destroyed.
const calmFailures = 3

var errCancelled = errors.New("the program cancelled it")

// program is the user's code. It runs each action again until it has an answer, and checks that.
type program struct {
	nodes    []*scheduler.Node
	begun    bool
	threads  int  // that have not ended
	released bool // some data has been, and may be computed again without any fault
	jobs     map[scheduler.JobID]*job
	nextJob  scheduler.JobID
	// tasks has those that were launched, by id. A task's result is its id.
	tasks      map[scheduler.TaskID]*task
	publishers map[publication]scheduler.TaskID
	started    map[scheduler.ShuffleID]bool // a map task of it has been launched
}

type publication struct {
	job       scheduler.JobID
	partition int
}

// try is one run of an action.
type try struct {
	action
	rest     []action // of its thread
	began    time.Duration
	failures int // of earlier tries that began after the last fault
	answer   []*partition
	// unmeasured is what is left of its measures.
	unmeasured []int
}

type job struct {
	*try
	partitions, later []int
	counted           map[string]bool
	// For a job that measures:
	maps     *scheduler.Shuffle
	reported map[int]bool
	fresh    bool // no map task had been launched before it, so each must report
}

func newProgram(g graph) program {
	return program{
		nodes: g.nodes(), jobs: map[scheduler.JobID]*job{},
		tasks: map[scheduler.TaskID]*task{}, publishers: map[publication]scheduler.TaskID{}, started: map[scheduler.ShuffleID]bool{},
	}
}

func (d *driver) begin() {
	if !d.begun {
		d.begun, d.threads = true, len(d.app.threads)
		for _, actions := range d.app.threads {
			d.proceed(actions, 0)
		}
	}
}

func (d *driver) proceed(actions []action, failures int) {
	if len(actions) == 0 {
		d.threads--
		d.w.after(ms, &d.process, d.finishIfDone)
		return
	}
	a := actions[0]
	d.w.after(a.pause+time.Duration(failures+1)*20*ms, &d.process, func() {
		d.next(&try{action: a, rest: actions[1:], began: d.w.elapsed, failures: failures, unmeasured: a.measures})
		d.stepSoon()
	})
}

// next submits an action's next job that measures, or else its first that answers.
func (d *driver) next(t *try) {
	upTo := func(n int) []int {
		all := make([]int, n)
		for i := range all {
			all[i] = i
		}
		return all
	}
	if len(t.unmeasured) > 0 {
		maps := d.nodes[t.unmeasured[0]].Shuffles[0]
		t.unmeasured = t.unmeasured[1:]
		d.submit(&job{try: t, partitions: upTo(maps.Parent.Partitions), maps: maps, reported: map[int]bool{}, fresh: !d.started[maps.ID]}, nil)
		return
	}
	all := upTo(d.app.graph[t.dataset].partitions)
	t.answer = make([]*partition, len(all))
	if half := len(all) / 2; t.inTwo {
		d.submit(&job{try: t, partitions: all[:half], later: all[half:]}, nil)
	} else {
		d.submit(&job{try: t, partitions: all}, nil)
	}
}

func (d *driver) submit(j *job, follows []scheduler.Reading) {
	id := d.nextJob
	d.nextJob++
	d.jobs[id], j.counted = j, map[string]bool{}
	final := d.nodes[j.dataset]
	if j.maps != nil {
		final = j.maps.Parent
	}
	d.tell(scheduler.JobSubmitted{
		Job: id, Final: final, Maps: j.maps, Partitions: j.partitions, Follows: follows,
		Info: wire.JobInfo{Name: "action", CallSite: "d" + strconv.Itoa(j.dataset), Pool: strconv.Itoa(int(id) % 3)},
	})
	if j.cancelAfter > 0 {
		d.w.after(j.cancelAfter, &d.process, func() {
			d.tell(scheduler.JobCancelled{Job: id, Cause: errCancelled})
			d.stepSoon()
		})
	}
}

func (d *driver) newTask(l scheduler.Launch) *task {
	t := &task{Launch: l}
	if s := l.Set.Shuffle; s != nil {
		t.reader = d.app.graph.reader(s.ID)
		t.dataset, d.started[s.ID] = t.reader.parents[0], true
	} else {
		j := d.jobs[l.Set.Job]
		t.dataset, t.commits, t.large = d.app.graph[j.dataset], j.commits, j.large
	}
	d.tasks[l.Task] = t
	d.w.tally["tasks"]++
	return t
}

// observe takes the actions that the user would see.
func (d *driver) observe(action scheduler.Action) {
	switch a := action.(type) {
	case scheduler.Deliver:
		j := d.jobs[a.Job]
		id, _ := strconv.Atoi(string(a.Result))
		index := j.partitions[a.Index]
		if j.maps != nil {
			if t := d.tasks[scheduler.TaskID(id)]; j.reported[index] || t.Set.Shuffle != j.maps || t.Partition != index {
				d.w.failf("%s: job %d has a second or a wrong report for map partition %d", d.name, a.Job, index)
			}
			j.reported[index] = true
			return
		}
		if j.answer[index] != nil {
			d.w.failf("%s: partition %d of job %d was delivered twice", d.name, index, a.Job)
		}
		j.answer[index] = d.tasks[scheduler.TaskID(id)].result
	case scheduler.CountUpdates:
		counted := d.jobs[a.Job].counted
		if counted[string(a.Counters)] {
			d.w.failf("%s: job %d counted %s twice", d.name, a.Job, a.Counters)
		}
		counted[string(a.Counters)] = true
	case scheduler.JobEnded:
		d.jobEnded(a)
	case scheduler.Emit:
		if info := a.Event.Task; a.Event.Type == wire.TaskEnd {
			d.taskEnded(info)
		}
	}
}

func (d *driver) taskEnded(info *wire.TaskInfo) {
	if info.Speculative {
		d.w.tally["speculative tasks"]++
	}
	if info.Reason == string(scheduler.FetchFailed) {
		d.w.tally["fetch failures"]++
	}
	if t := d.tasks[scheduler.TaskID(info.ID)]; t != nil && t.commits {
		if p := (publication{t.Set.Job, t.Partition}); d.publishers[p] == t.Task {
			delete(d.publishers, p)
		}
	}
}

func (d *driver) checkCommit(a scheduler.AnswerCommit) {
	if !a.Allowed {
		return
	}
	t := d.tasks[a.Task]
	p := publication{t.Set.Job, t.Partition}
	if other, taken := d.publishers[p]; taken && other != a.Task {
		d.w.failf("%s: tasks %d and %d may both publish partition %d of job %d", d.name, other, a.Task, p.partition, p.job)
	}
	d.publishers[p] = a.Task
}

func (d *driver) jobEnded(end scheduler.JobEnded) {
	w, j := d.w, d.jobs[end.Job]
	delete(d.jobs, end.Job)
	switch {
	case d.state.Stopping:
		return
	case errors.Is(end.Err, errCancelled):
	case end.Err != nil:
		d.retry(j.try, end.Err)
		return
	case j.maps != nil:
		if w.tally["shuffles measured"]++; j.fresh && len(j.reported) != len(j.partitions) {
			w.failf("%s: job %d has the reports of only %d of its map partitions", d.name, end.Job, len(j.reported))
		}
		d.next(j.try)
		return
	case j.later != nil:
		d.submit(&job{try: j.try, partitions: j.later}, []scheduler.Reading{{Over: d.nodes[j.dataset], Version: end.Version}})
		return
	default:
		if w.tally["answers checked"]++; end.Version > 0 {
			w.tally["answers after a rollback"]++
		}
		if why := d.app.graph[j.dataset].wrong(j.answer, d.app.expected[j.dataset]); why != "" {
			w.failf("%s: job %d has a wrong answer for d%d: %s", d.name, end.Job, j.dataset, why)
		}
	}
	for _, i := range j.release {
		d.released = true
		d.tell(scheduler.Released{Shuffles: []scheduler.ShuffleID{d.app.graph[i].shuffle()}, Cached: []scheduler.NodeID{d.app.graph[i].id()}})
	}
	d.proceed(j.rest, 0)
}

func (d *driver) retry(t *try, err error) {
	w := d.w
	note(w, d.name, "sees an error", err.Error())
	w.tally["jobs failed"]++
	if t.began > w.calm {
		t.failures++
	}
	recomputed := d.released && strings.Contains(err.Error(), "could put records in other partitions")
	if t.failures > calmFailures || d.app.spared() && !recomputed {
		w.failf("%s: a job failed, and no fault accounts for that: %v", d.name, err)
	}
	d.proceed(append([]action{t.action}, t.rest...), t.failures)
}

// unfinished says why the program has not ended. It lingers until all parties agree on what it holds,
// since its end would wipe out the evidence of a leak.
func (d *driver) unfinished() string {
	switch {
	case !d.begun || d.threads > 0:
		return "its jobs have not ended"
	case !d.scheduler.Idle():
		return "its jobs have ended, and its scheduler still holds a job, a task or a slot"
	case d.w.rm == nil:
		return "there is no ResourceManager"
	}
	containers, staying := 0, 0
	for _, c := range d.w.containers() {
		if c.App != d.app.id {
			continue
		}
		if containers++; c.Role == wire.RoleMaster {
			continue
		}
		p := d.peers[c.Executor]
		if p == nil || p.executor != c.executor || !p.ready || p.leaving {
			return fmt.Sprintf("executor %d holds %s and offers no slot", c.Executor, c.ID)
		}
		if k := c.executor.worker; len(k.queue)+len(k.running)+len(k.results) > 0 {
			return fmt.Sprintf("executor %d still holds a task or a result", c.Executor)
		}
		staying++
	}
	report, _ := d.w.rm.App(d.app.id)
	most := d.app.executors
	if rules := d.app.rules.Elasticity; rules != nil {
		most = rules.Max
	}
	switch {
	case report.Containers != containers:
		return fmt.Sprintf("it is charged with %d containers, and has %d", report.Containers, containers)
	case staying > most:
		return fmt.Sprintf("it has %d executors, and wants at most %d", staying, most)
	case d.app.rules.Elasticity == nil && staying < most && report.Waiting == "":
		return fmt.Sprintf("it has %d of %d executors, and is not waiting for more", staying, most)
	}
	return ""
}

func (d *driver) finishIfDone() {
	if !d.state.Stopping && d.unfinished() == "" {
		d.app.succeeded = true
		d.sayGoodbye(wire.Outcome{Status: wire.StatusSucceeded})
	}
}

func (d *driver) abort(cause error) {
	d.state.Stopping = true
	d.tell(scheduler.Stopped{Cause: cause})
	if d.step(); len(d.jobs) > 0 {
		d.w.failf("%s was stopped, and still has jobs", d.name)
	}
	d.sayGoodbye(wire.Outcome{Status: wire.StatusFailed, Diagnostics: cause.Error()})
	d.exit()
}

func (d *driver) sayGoodbye(outcome wire.Outcome) {
	d.state.Stopping, d.state.Outcome = true, &outcome
	for _, id := range slices.Backward(d.peerIDs()) {
		d.dismiss(id)
	}
	d.publish()
	d.w.after(exitGrace, &d.process, d.exit)
}
