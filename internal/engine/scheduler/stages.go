package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
)

const noStage StageID = -1

type stageState uint8

const (
	inactive stageState = iota // complete, or not asked for since it lost output
	planning                   // on the stack of dag.plan
	waiting                    // for its parents
	running
	resting // after a fetch failure, so that the failures of one loss are handled together
	held    // until tasks that may cache superseded data have ended
	dropped // no job needs it
)

// stage lives as long as a job needs it. Its parts are numbered by "index": a map stage's
// partition, or a result stage's place in its job's Partitions.
type stage struct {
	id   StageID
	name string
	node *Node
	// A map stage has outputs, and a result stage has a job.
	outputs *shuffleOutputs
	job     *job

	state stageState
	// members are the jobs that need it, oldest first. Unless it is inactive, each is also a member
	// of all its parents, so that no stage is dropped while another waits for it.
	members    []member
	parents    []*stage
	waitingFor int                 // parents, each of which has it among its waiters
	waiters    []*stage            // children
	cached     []NodeID            // that its tasks read or store
	operators  []wire.OperatorInfo // never changed in place, since events share it
	caps       []Cap               // of the nodes that its tasks compute
	// uncovered are shuffles behind a cached node that its tasks turned out to need.
	uncovered []*Shuffle

	latest        *attempt
	attempts      []*attempt // whose task sets have not ended
	tries         int        // attempts that count towards maxStageAttempts
	fetchFailures int        // attempts that ended in one, since it last completed
	restUntil     time.Time

	launches   []int32        // by index, over all attempts
	committers map[int]TaskID // by index: the running task that may publish
}

// member ties a stage to a job that needs it.
type member struct {
	job     *job
	skipped bool   // it was complete when the job came to need it, and has not run since
	counted []bool // by index: the job has been given that part's counters
}

func (st *stage) size() int {
	if st.job != nil {
		return len(st.job.Partitions)
	}
	return st.node.Partitions
}

func (st *stage) has(index int) bool {
	if st.job != nil {
		return st.job.delivered[index]
	}
	return st.outputs.has(index)
}

func (st *stage) missing() int {
	if st.job != nil {
		return st.job.undelivered
	}
	return st.outputs.missing
}

// indeterminate reports whether running it again may give other output.
func (st *stage) indeterminate() bool {
	sensitive := st.outputs != nil && st.outputs.shuffle.OrderSensitive
	return determinismOf(st.node).through(sensitive) == indeterminate
}

func (st *stage) memberIndex(j *job) int {
	return slices.IndexFunc(st.members, func(m member) bool { return m.job == j })
}

// String names a stage in an error, which has named the action already.
func (st *stage) String() string {
	if st.job != nil {
		return fmt.Sprintf("stage %d", st.id)
	}
	return fmt.Sprintf("stage %d (%s)", st.id, st.name)
}

func (st *stage) info(job JobID) wire.StageInfo {
	info := wire.StageInfo{ID: int(st.id), Job: int(job), Name: st.name, Tasks: st.size(), Operators: st.operators, Skipped: st.missing() == 0}
	if st.outputs != nil {
		info.Shuffle = int(st.outputs.shuffle.ID)
	}
	for _, p := range st.parents {
		info.Parents = append(info.Parents, int(p.id))
	}
	return info
}

// enlist records that a job needs a stage, and so whatever that stage is being computed from.
func enlist(j *job, root *stage) {
	for todo := []*stage{root}; len(todo) > 0; {
		st := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		at, found := slices.BinarySearchFunc(st.members, j.Job, func(m member, id JobID) int {
			return cmp.Compare(m.job.Job, id)
		})
		if !found {
			st.members = slices.Insert(st.members, at, member{job: j, skipped: st.missing() == 0})
			j.stages = append(j.stages, st)
			todo = append(todo, st.parents...)
		}
	}
}

// settle plans and submits the stages that the last event queued.
func (d *dag) settle() {
	for len(d.unplanned)+len(d.ready) > 0 {
		if len(d.unplanned) > 0 {
			st := d.unplanned[0]
			d.unplanned = d.unplanned[1:]
			d.plan(st)
			continue
		}
		st := d.ready[0]
		d.ready = d.ready[1:]
		if st.state == waiting && st.waitingFor == 0 {
			d.submitStage(st)
		}
	}
}

// plan makes a stage, and each ancestor that lacks output, wait for its parents. It goes no further
// than a stage that is complete or already under way.
func (d *dag) plan(root *stage) {
	expand := func(st *stage) []*stage {
		if st.state != inactive || st.missing() == 0 {
			return nil
		}
		st.state = planning
		d.findParents(st)
		return st.parents
	}
	PostOrder([]*stage{root}, expand, func(st *stage) {
		if st.id == noStage {
			st.id = d.nextStage
			d.nextStage++
			if st.outputs != nil {
				st.outputs.stage = st.id
			}
		}
		if st.state != planning {
			return
		}
		st.state = waiting
		for _, p := range st.parents {
			for _, m := range st.members {
				enlist(m.job, p)
			}
			if p.missing() > 0 {
				p.waiters = append(p.waiters, st)
				st.waitingFor++
			}
		}
		if st.waitingFor == 0 {
			d.ready = append(d.ready, st)
		}
	})
}

// findParents finds the shuffles that a stage reads, given what is cached now.
func (d *dag) findParents(st *stage) {
	seen := map[ShuffleID]bool{}
	read := func(shuffles []*Shuffle) {
		for _, dep := range shuffles {
			if !seen[dep.ID] {
				seen[dep.ID] = true
				st.parents = append(st.parents, d.mapStage(dep))
			}
		}
	}
	st.cached, st.caps, st.operators = nil, nil, nil
	d.walkStage(st, func(n *Node) {
		st.operators = append(st.operators, n.info())
		if n.Cached {
			st.cached = append(st.cached, n.ID)
			d.cache.track(n.ID).node = n
		}
		if n.MaxTasks > 0 {
			st.caps = append(st.caps, Cap{n.ID, n.MaxTasks})
		}
		if !d.cache.stored(n) {
			read(n.Shuffles)
		}
	})
	read(st.uncovered)
	if extra := len(st.operators) - wire.MaxOperators; extra > 0 {
		st.operators = slices.Clone(st.operators[extra:])
	}
}

// walkStage visits the nodes that a stage's tasks compute, or read from the cache.
func (d *dag) walkStage(st *stage, visit func(*Node)) {
	PostOrder([]*Node{st.node}, func(n *Node) []*Node {
		if d.cache.stored(n) {
			return nil
		}
		return narrowParents(n)
	}, visit)
}

func (d *dag) mapStage(dep *Shuffle) *stage {
	st := d.mapStages[dep.ID]
	if st == nil {
		o := d.outputs.track(dep)
		st = &stage{id: o.stage, name: dep.Name, node: dep.Parent, outputs: o}
		d.mapStages[dep.ID] = st
	}
	return st
}

// deactivate takes a stage out of whatever it waits for. It must have no live attempt.
func (d *dag) deactivate(st *stage) {
	switch st.state {
	case waiting:
		for _, p := range st.parents {
			p.waiters = without(p.waiters, st)
		}
	case resting:
		d.resting = without(d.resting, st)
	case held:
		d.held = without(d.held, st)
	}
	st.state, st.parents, st.waitingFor = inactive, nil, 0
}

// replan has a stage look afresh at what it needs.
func (d *dag) replan(st *stage) {
	d.deactivate(st)
	d.unplanned = append(d.unplanned, st)
}

// submitStage starts an attempt at the missing parts of a stage whose parents are complete.
func (d *dag) submitStage(st *stage) {
	if st.tries >= maxStageAttempts {
		d.abortStage(st, fmt.Errorf("%v was started %d times and kept losing its output; "+
			"look for nodes that keep failing", st, st.tries))
		return
	}
	if st.indeterminate() {
		d.clearForRerun(st)
	}
	if st.state == waiting && d.mustHold(st) {
		st.state = held
		d.held = append(d.held, st)
	}
	if st.state != waiting {
		return
	}

	parts := make([]part, 0, st.missing())
	for i := range st.size() {
		if !st.has(i) {
			p := part{index: i, partition: i}
			if st.job != nil {
				p.partition = st.job.Partitions[i]
			}
			parts = append(parts, p)
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.partition, b.partition) })
	preferences, err := d.preferences(st, parts)
	if err != nil {
		d.abortStage(st, err)
		return
	}
	d.startAttempt(st, parts, preferences)
}

func (d *dag) startAttempt(st *stage, parts []part, preferences []preference) {
	id := &StageAttempt{Stage: st.id, Job: st.members[0].job.Job}
	switch {
	case st.outputs != nil:
		id.Shuffle, id.Attempt = st.outputs.shuffle, st.outputs.attempts
		st.outputs.attempts++
	case st.latest != nil:
		id.Attempt = st.latest.info.Attempt + 1
	}
	if st.launches == nil {
		st.launches = make([]int32, st.size())
	}
	for i := range st.members {
		st.members[i].skipped = false
	}
	a := &attempt{dag: d, stage: st, info: st.info(id.Job)}
	a.info.Attempt, a.info.Tasks = id.Attempt, len(parts)
	a.set = &taskSet{
		id: id, owner: a, label: st.String(), jobName: st.members[0].job.name(),
		parts: parts, launches: st.launches, caps: st.caps, placement: placement{preferences: preferences},
	}
	st.state, st.latest = running, a
	st.tries++
	st.attempts = append(st.attempts, a)
	d.attempts = append(d.attempts, a)
	info := a.info
	d.emit(wire.Event{Type: wire.StageSubmitted, Stage: &info})
	d.tasks.submit(a.set, st.members[0].job.Info.Pool)
}

// endAttempt ends a stage's live attempt, if it has one. Its running tasks may still finish.
func (d *dag) endAttempt(st *stage, failure error) {
	if st.state != running {
		return
	}
	d.deactivate(st)
	info := st.latest.info
	info.Operators = nil
	if failure != nil {
		info.Error = failure.Error()
	}
	d.emit(wire.Event{Type: wire.StageCompleted, Stage: &info})
	d.tasks.retire(st.latest.set)
}

// stageProgressed acts on a part that has just been registered or delivered.
func (d *dag) stageProgressed(st *stage, partition int) {
	attemptDone := st.state == running && st.latest.set.markDone(partition)
	switch {
	case st.missing() == 0:
		d.completeStage(st)
	case attemptDone:
		d.outputs.epoch++
		d.endAttempt(st, nil)
		d.replan(st) // for the outputs that were lost meanwhile
	}
}

func (d *dag) completeStage(st *stage) {
	d.endAttempt(st, nil)
	d.deactivate(st)
	if st.job != nil {
		d.endJob(st.job, wire.StatusSucceeded, nil)
		return
	}
	st.fetchFailures = 0
	d.outputs.epoch++
	d.outputs.expose(st.outputs.shuffle.ID)
	waiters := st.waiters
	st.waiters = nil
	for _, child := range waiters {
		if child.waitingFor--; child.waitingFor == 0 {
			d.replan(child) // what it found complete or cached may be so no longer
		}
	}
	for _, m := range slices.Clone(st.members) {
		if m.job.Maps == st.outputs.shuffle {
			d.endJob(m.job, wire.StatusSucceeded, nil)
		}
	}
}

func (d *dag) dropStage(st *stage, why error) {
	d.endAttempt(st, why)
	d.deactivate(st)
	st.state = dropped
	if st.outputs != nil {
		delete(d.mapStages, st.outputs.shuffle.ID)
	}
	for _, a := range st.attempts {
		d.tasks.kill(a.set, why.Error())
	}
}
