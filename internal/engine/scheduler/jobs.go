package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/wick/wick/bus/wire"
)

// dag is the DAG scheduler. Its handlers only change state and queue stages; settle then plans and
// submits them, so that no handler runs inside another.
type dag struct {
	*step
	tasks   *taskScheduler
	outputs *outputTracker
	cache   *cacheTracker

	jobs      []*job // active, oldest first
	mapStages map[ShuffleID]*stage
	attempts  []*attempt // whose task sets have not ended
	nextStage StageID
	stopped   error
	// version counts rollbacks, and rolledBack has its value after each shuffle's latest.
	version    int
	rolledBack map[ShuffleID]int

	unplanned []*stage // to be planned again
	ready     []*stage // planned, with no parent to wait for
	resting   []*stage
	held      []*stage

	// What was released while an active job needed it.
	releasedShuffles []ShuffleID
	releasedCached   []NodeID
}

func newDAG(st *step, tasks *taskScheduler, outputs *outputTracker, cache *cacheTracker) *dag {
	return &dag{step: st, tasks: tasks, outputs: outputs, cache: cache, mapStages: map[ShuffleID]*stage{}, rolledBack: map[ShuffleID]int{}}
}

type job struct {
	JobSubmitted
	result *stage   // nil if it asks for no partition, or only for Maps
	stages []*stage // all that it needs, or has needed

	delivered   []bool // by place in Partitions
	undelivered int
	// resultBytes sums the results delivered and those in fetching, which are on their way.
	resultBytes int64
	fetching    map[int]int64
}

func (j *job) name() string { return j.Info.Name + " at " + j.Info.CallSite }

func (d *dag) submitJob(ev JobSubmitted) {
	j := &job{JobSubmitted: ev, delivered: make([]bool, len(ev.Partitions)), undelivered: len(ev.Partitions)}
	j.Info.ID, j.resultBytes = int(ev.Job), ev.HeldResultBytes
	changed := d.conflict(j)
	at, _ := slices.BinarySearchFunc(d.jobs, j.Job, func(j *job, id JobID) int { return cmp.Compare(j.Job, id) })
	d.jobs = slices.Insert(d.jobs, at, j)
	switch {
	case d.stopped != nil || changed != nil || j.undelivered == 0:
	case j.Maps != nil:
		st := d.mapStage(j.Maps)
		enlist(j, st)
		if d.plan(st); st.missing() == 0 {
			j.undelivered = 0
		}
	default:
		j.result = &stage{id: noStage, name: j.name(), node: j.Final, job: j}
		enlist(j, j.result)
		d.plan(j.result)
	}

	info := j.Info
	for _, st := range j.stages {
		info.Stages = append(info.Stages, st.info(j.Job))
	}
	slices.SortFunc(info.Stages, func(a, b wire.StageInfo) int { return cmp.Compare(a.ID, b.ID) })
	d.emit(wire.Event{Type: wire.JobStart, Job: &info})

	switch {
	case d.stopped != nil:
		d.cancelJob(j.Job, d.stopped)
	case changed != nil:
		d.failJob(j, errMixedVersions(changed))
	case j.undelivered == 0:
		d.endJob(j, wire.StatusSucceeded, nil)
	}
}

func (d *dag) cancelJob(id JobID, cause error) {
	if i := slices.IndexFunc(d.jobs, func(j *job) bool { return j.Job == id }); i >= 0 {
		j := d.jobs[i]
		cause = cmp.Or(cause, errors.New("no reason was given"))
		d.endJob(j, wire.StatusKilled, fmt.Errorf("%s was cancelled: %w", j.name(), cause))
	}
}

func (d *dag) stop(cause error) {
	d.stopped = cmp.Or(d.stopped, cause, errors.New("the session has stopped"))
	for len(d.jobs) > 0 {
		d.cancelJob(d.jobs[0].Job, d.stopped)
	}
}

// abortStage fails every job that needs a stage.
func (d *dag) abortStage(st *stage, cause error) {
	d.endAttempt(st, cause)
	for _, m := range slices.Clone(st.members) {
		d.failJob(m.job, cause)
	}
}

func (d *dag) failJob(j *job, cause error) {
	d.endJob(j, wire.StatusFailed, fmt.Errorf("%s failed: %w", j.name(), cause))
}

// endJob ends a job, and the stages that no other job needs. It does not wait for their tasks.
func (d *dag) endJob(j *job, status wire.FinalStatus, err error) {
	d.jobs = without(d.jobs, j)
	info := j.Info
	info.Status = status
	if err != nil {
		info.Error = err.Error()
	}
	for _, st := range j.stages {
		i := st.memberIndex(j)
		if st.members[i].skipped {
			info.Skipped = append(info.Skipped, int(st.id))
		}
		if st.members = slices.Delete(st.members, i, i+1); len(st.members) == 0 {
			d.dropStage(st, fmt.Errorf("job %d has ended", j.Job))
		}
	}
	slices.Sort(info.Skipped)
	d.emit(wire.Event{Type: wire.JobEnd, Job: &info})
	d.do(JobEnded{Job: j.Job, Err: err, Version: d.version})
	d.freeReleased()
}

func (d *dag) release(ev Released) {
	d.releasedShuffles = append(d.releasedShuffles, ev.Shuffles...)
	d.releasedCached = append(d.releasedCached, ev.Cached...)
	d.freeReleased()
}

// freeReleased frees whatever was released and is needed by no active job.
func (d *dag) freeReleased() {
	if len(d.releasedShuffles)+len(d.releasedCached) == 0 {
		return
	}
	free := Free{Outputs: map[ShuffleID][]MapOutput{}}
	d.releasedShuffles = slices.DeleteFunc(d.releasedShuffles, func(id ShuffleID) bool {
		if d.mapStages[id] != nil {
			return false
		}
		if files := d.outputs.release(id); len(files) > 0 {
			free.Outputs[id] = files
		}
		return true
	})
	needed := map[NodeID]bool{}
	for _, j := range d.jobs {
		for _, st := range j.stages {
			for _, id := range st.cached {
				needed[id] = true
			}
		}
	}
	d.releasedCached = slices.DeleteFunc(d.releasedCached, func(id NodeID) bool {
		if needed[id] {
			return false
		}
		d.dropCached(id, &free)
		delete(d.cache.nodes, id)
		return true
	})
	if len(free.Outputs)+len(free.Cached) > 0 {
		d.do(free)
	}
}

func (d *dag) idle() bool {
	return len(d.jobs)+len(d.mapStages)+len(d.attempts)+
		len(d.unplanned)+len(d.ready)+len(d.resting)+len(d.held)+
		len(d.releasedShuffles)+len(d.releasedCached) == 0
}
