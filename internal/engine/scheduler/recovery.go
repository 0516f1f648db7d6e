package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
)

const (
	// resubmitDelay lets the other fetch failures of one loss arrive before anything reruns.
	resubmitDelay = 200 * time.Millisecond
	// maxFetchFailedAttempts is how many attempts in a row may end in a fetch failure.
	maxFetchFailedAttempts = 4
	// maxStageAttempts bounds a stage's attempts for any reason.
	maxStageAttempts = 32
)

func (a *attempt) fetchFailed(t *task, ev *TaskEnded) {
	d, st := a.dag, a.stage
	if a != st.latest || a.superseded || st.state == dropped {
		return
	}
	cacheMiss := st.uncover(ev.Fetch.Shuffle)
	// Only an output that is still registered tells of a new loss. So repeated reports of one
	// loss cannot remove what has been made since.
	var writers []wire.ExecutorID
	if o := d.outputs.shuffles[ev.Fetch.Shuffle]; o != nil && ev.Fetch.Map >= 0 && ev.Fetch.Map < len(o.outputs) {
		if out := o.outputs[ev.Fetch.Map]; out.Task == ev.Fetch.Task {
			writers = append(writers, out.Executor)
		}
	}
	writer := d.writerOf(ev.Fetch)
	planned := writer != nil && writer.leaving // and so its node is expected to go
	if writer != nil && !planned && !writer.nodeLost {
		source := writer.endpoint()
		excluded := d.tasks.noteBrokenLink(t, source)
		if excluded {
			st.fetchFailures = 0 // the next attempt has a better chance than the earlier ones had
		}
		if d.tasks.broken.excluded[source] && (excluded || writers != nil) {
			writers = d.tasks.executorsOf(source)
		}
	}
	if st.state == running {
		switch {
		case cacheMiss:
			// The plan was at fault, not the cluster, and it can be so only once for each shuffle.
			st.tries--
		case !planned:
			st.fetchFailures++
		}
		if st.fetchFailures >= maxFetchFailedAttempts {
			d.abortStage(st, fmt.Errorf("%w\n\t%v could not read its input in %d attempts, "+
				"last for partition %d on %v", ev.Err, st, st.fetchFailures, t.part.partition, t.executor))
		} else {
			parents := st.parents
			d.endAttempt(st, ev.Err)
			st.state, st.parents, st.restUntil = resting, parents, d.now.Add(resubmitDelay)
			d.resting = append(d.resting, st)
		}
	}
	if writers != nil {
		if planned {
			d.cache.forgetExecutor(writers[0])
		}
		d.forgetOutputsOf(writers)
	}
}

// writerOf returns the executor that wrote an output which could not be read, if that is known.
func (d *dag) writerOf(f FetchFailure) *executor {
	o := d.outputs.shuffles[f.Shuffle]
	if o == nil || f.Map < 0 || f.Task == noTask {
		return nil
	}
	if f.Map < len(o.outputs) && o.outputs[f.Map].Task == f.Task {
		return d.tasks.executors[o.outputs[f.Map].Executor]
	}
	if i := slices.IndexFunc(o.unused, func(out MapOutput) bool { return out.Task == f.Task }); i >= 0 {
		return d.tasks.executors[o.unused[i].Executor]
	}
	return nil
}

// uncover makes a shuffle a parent of the stage from now on, if a cached node had hidden it. It is
// not enough to plan again, since the news that the block has gone may not have come.
func (st *stage) uncover(id ShuffleID) bool {
	if slices.ContainsFunc(st.parents, func(p *stage) bool { return p.outputs.shuffle.ID == id }) ||
		slices.ContainsFunc(st.uncovered, func(dep *Shuffle) bool { return dep.ID == id }) {
		return false
	}
	dep := findShuffle(st.node, id)
	if dep != nil {
		st.uncovered = append(st.uncovered, dep)
	}
	return dep != nil
}

// forgetOutputsOf unregisters all that some executors wrote. A running map stage redoes its own at
// once; a complete one reruns when a child needs it.
func (d *dag) forgetOutputsOf(executors []wire.ExecutorID) {
	lost := func(id wire.ExecutorID) bool { return slices.Contains(executors, id) }
	for id, o := range d.outputs.shuffles {
		partitions := d.outputs.unregister(o, lost)
		if st := d.mapStages[id]; st != nil && st.state == running {
			for _, p := range slices.Backward(partitions) {
				st.latest.set.reopen(p)
			}
		}
	}
	for _, st := range d.activeStages() {
		if st.state == waiting {
			d.replan(st)
		}
	}
}

// activeStages lists the stages that jobs need, by id.
func (d *dag) activeStages() []*stage {
	var stages []*stage
	for _, j := range d.jobs {
		stages = append(stages, j.stages...)
	}
	slices.SortFunc(stages, func(a, b *stage) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(stages)
}

func (d *dag) wakeRested() {
	for len(d.resting) > 0 && !d.now.Before(d.resting[0].restUntil) {
		d.replan(d.resting[0])
	}
}

func (d *dag) deadlines(next *earliest) {
	if len(d.resting) > 0 {
		next.consider(d.resting[0].restUntil)
	}
}

// clearForRerun prepares for an attempt at an indeterminate stage.
//
// A second run of such a map stage may send records to other reducers than the first did, and a
// reader that mixed the two would lose some and repeat others. So its old output goes, with
// everything computed from it. Doing this as the attempt starts covers every way to lose output.
func (d *dag) clearForRerun(st *stage) {
	if st.outputs != nil {
		d.outputs.discard(st.outputs)
		for _, a := range st.attempts {
			d.supersede(a)
		}
		if id := st.outputs.shuffle.ID; d.outputs.isExposed(id) {
			d.outputs.unexpose(id)
			d.rollBackReaders(st.outputs.shuffle)
		}
	}
}

// mustHold reports whether a stage could meet superseded partitions that running tasks may yet cache.
func (d *dag) mustHold(st *stage) bool {
	return slices.ContainsFunc(d.attempts, func(a *attempt) bool {
		return len(a.mayCache) > 0 && (st.indeterminate() || slices.ContainsFunc(st.cached, func(id NodeID) bool { return slices.Contains(a.mayCache, id) }))
	})
}

// compareOutput follows each map output that is registered. One that is [Shuffle.Cut] nearly always has the same records
// in the same order when it is made again. If not, readers that mixed the two would lose some and repeat others.
func (d *dag) compareOutput(dep *Shuffle, partition int, digest uint64) {
	if dep.digests == nil {
		if digest == 0 {
			return
		}
		dep.digests = make([]uint64, dep.Parent.Partitions)
	}
	changed := dep.digests[partition] != digest
	dep.digests[partition] = digest
	if _, cut := slices.BinarySearch(dep.Cut, partition); cut && changed && d.outputs.isExposed(dep.ID) {
		d.outputs.unexpose(dep.ID)
		d.rollBackReaders(dep)
	}
}

// rollBackReaders discards all that derives from a shuffle: map outputs, cached partitions and
// running tasks. That includes what no active job needs, since a later job could mix it in.
func (d *dag) rollBackReaders(dep *Shuffle) {
	d.version++
	d.rolledBack[dep.ID] = d.version
	derived := downstreamOf(dep.ID, d.nodesInUse())
	for id, o := range d.outputs.shuffles {
		if derived[o.shuffle.Parent] {
			d.outputs.discard(o)
			d.outputs.unexpose(id)
		}
	}
	cached := d.cachedAmong(derived)
	d.purgeCached(cached)
	for _, a := range d.attempts {
		if derived[a.stage.node] {
			a.mayCache = append(a.mayCache, cached...)
			d.supersede(a)
		}
	}
	for _, st := range d.activeStages() {
		switch {
		case !derived[st.node] || st.state == dropped:
		case st.job != nil && (st.missing() < st.size() || len(st.committers) > 0 || d.conflict(st.job) != nil):
			d.abortStage(st, errMixedVersions(dep))
		case st.state == running || st.state == waiting:
			d.endAttempt(st, errors.New("its input is being computed again"))
			d.replan(st)
		}
	}
}

// nodesInUse lists the nodes of which something is stored or being computed.
func (d *dag) nodesInUse() []*Node {
	var nodes []*Node
	for _, o := range d.outputs.shuffles {
		nodes = append(nodes, o.shuffle.Parent)
	}
	for _, c := range d.cache.nodes {
		if c.node != nil {
			nodes = append(nodes, c.node)
		}
	}
	for _, j := range d.jobs {
		nodes = append(nodes, j.Final)
	}
	for _, a := range d.attempts {
		nodes = append(nodes, a.stage.node)
	}
	return nodes
}

// cachedAmong lists the cached nodes in a set, and those whose lineage is unknown.
func (d *dag) cachedAmong(nodes map[*Node]bool) []NodeID {
	var ids []NodeID
	for n := range nodes {
		if n.Cached {
			ids = append(ids, n.ID)
		}
	}
	for id, c := range d.cache.nodes {
		if c.node == nil {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b NodeID) int {
		return cmp.Or(cmp.Compare(a.Dataset, b.Dataset), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	return slices.Compact(ids)
}

func (d *dag) purgeCached(ids []NodeID) {
	var free Free
	for _, id := range ids {
		d.dropCached(id, &free)
	}
	if len(ids) > 0 {
		d.do(free)
	}
}

func (d *dag) supersede(a *attempt) {
	a.superseded = true
	d.tasks.kill(a.set, "its stage must run again in full")
}
