package scheduler

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/wick/wick/bus/wire"
)

// attempt is the DAG scheduler's side of a task set: it decides what each task's outcome is worth.
type attempt struct {
	dag   *dag
	stage *stage
	set   *taskSet
	info  wire.StageInfo
	// superseded says that a rollback has made whatever it computes worthless.
	superseded bool
	// mayCache lists the nodes of which its tasks may yet cache superseded partitions.
	mayCache []NodeID
}

// wants reports whether a task's output would be used.
func (a *attempt) wants(t *task) bool {
	return !a.superseded && !t.beaten && a.stage.state != dropped && !a.stage.has(t.part.index)
}

func (a *attempt) cacheChanged(t *task, ev *TaskEnded) {
	a.dag.cache.update(t.executor.id, ev.Stored, ev.Evicted)
	a.dag.cache.noteSizes(ev.Written)
}

// ResultsTooLarge fails a job whose results are over its MaxResultBytes. The driver knows the way out.
type ResultsTooLarge struct{ Bytes, Limit int64 }

func (e ResultsTooLarge) Error() string {
	return fmt.Sprintf("its results have reached %s, more than wick.driver.maxResultSize (%s)",
		humanize.IBytes(uint64(e.Bytes)), humanize.IBytes(uint64(e.Limit)))
}

// admitResult says whether a result is wanted, or that it is too large. A held result is asked
// about again when it has been fetched.
func (a *attempt) admitResult(t *task, bytes int64, held bool) (bool, error) {
	j := a.stage.job
	if j == nil || !a.wants(t) {
		return false, nil
	}
	// Each part counts once, however many of its attempts offer a result.
	j.resultBytes += bytes - j.fetching[t.part.index]
	delete(j.fetching, t.part.index)
	if j.MaxResultBytes > 0 && j.resultBytes > j.MaxResultBytes {
		return false, ResultsTooLarge{j.resultBytes, j.MaxResultBytes}
	}
	if held {
		if j.fetching == nil {
			j.fetching = map[int]int64{}
		}
		j.fetching[t.part.index] = bytes
	}
	return true, nil
}

// count comes before a successful task's end event, and succeeded after it.
func (a *attempt) count(t *task, counters []byte) {
	if !a.wants(t) {
		return
	}
	st := a.stage
	for i := range st.members {
		m := &st.members[i]
		if m.counted == nil {
			m.counted = make([]bool, st.size())
		}
		if !m.counted[t.part.index] && len(counters) > 0 {
			a.dag.do(CountUpdates{Job: m.job.Job, Map: st.outputs != nil, Counters: counters})
		}
		m.counted[t.part.index] = true
	}
}

// succeeded marks the part done, since any attempt at the stage may be the one to finish it.
func (a *attempt) succeeded(t *task, ev *TaskEnded) {
	d, st := a.dag, a.stage
	output := MapOutput{Task: t.id, Executor: t.executor.id, Node: t.executor.node}
	switch {
	case !a.wants(t):
		if st.outputs != nil {
			d.keepUnused(st.outputs.shuffle.ID, output)
		}
		return
	case st.outputs != nil:
		st.outputs.register(t.part.index, output, ev.ReducerBytes)
		for _, m := range st.members {
			if j := m.job; j.Maps == st.outputs.shuffle && !j.delivered[t.part.index] {
				j.delivered[t.part.index] = true
				d.do(Deliver{Job: j.Job, Index: t.part.index, Task: t.id, Result: ev.Result})
			}
		}
		if d.compareOutput(st.outputs.shuffle, t.part.index, ev.Digest); st.state == dropped {
			return
		}
	default:
		st.job.delivered[t.part.index] = true
		st.job.undelivered--
		d.do(Deliver{Job: st.job.Job, Index: t.part.index, Task: t.id, Result: ev.Result})
	}
	d.stageProgressed(st, t.part.partition)
}

// keepUnused sees to it that a map output which nobody will read is deleted with its shuffle.
func (d *dag) keepUnused(id ShuffleID, output MapOutput) {
	if o := d.outputs.shuffles[id]; o != nil {
		o.unused = append(o.unused, output)
	} else {
		d.do(Free{Outputs: map[ShuffleID][]MapOutput{id: {output}}})
	}
}

// mayCommit grants or denies the right to publish; committing says that some task holds it.
func (a *attempt) mayCommit(t *task) bool {
	st := a.stage
	if !a.wants(t) {
		return false
	}
	if holder, ok := st.committers[t.part.index]; ok {
		return holder == t.id
	}
	if st.committers == nil {
		st.committers = map[int]TaskID{}
	}
	st.committers[t.part.index] = t.id
	return true
}

func (a *attempt) committing(t *task) bool {
	_, ok := a.stage.committers[t.part.index]
	return ok
}

// ended takes back a task's right to commit. The live attempt may have been waiting for that.
func (a *attempt) ended(t *task) {
	st := a.stage
	if holder, ok := st.committers[t.part.index]; ok && holder == t.id {
		delete(st.committers, t.part.index)
		if st.state == running && !st.has(t.part.index) {
			st.latest.set.reopen(t.part.partition)
		}
	}
}

// aborted gives up the stage, and so retires the set.
func (a *attempt) aborted(cause error) { a.dag.abortStage(a.stage, cause) }

// drained follows the end of a retired set's last task.
func (a *attempt) drained() {
	d := a.dag
	d.attempts = without(d.attempts, a)
	a.stage.attempts = without(a.stage.attempts, a)
	if len(a.mayCache) > 0 {
		d.purgeCached(a.mayCache)
		for len(d.held) > 0 {
			d.replan(d.held[0])
		}
	}
}
