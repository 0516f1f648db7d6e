package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
)

// Labels are what a program says about the jobs that it starts under a context.
type Labels struct{ Name, Group, Description, Pool string }

type labelsKey struct{}

// WithLabels labels the jobs of the actions that are given the result.
func WithLabels(ctx context.Context, l Labels) context.Context {
	return context.WithValue(ctx, labelsKey{}, l)
}

// Action is one call of Collect, Count or the like, and all the jobs that it takes.
type Action struct {
	dataset    *Dataset
	name, site string
	root       *scheduler.Node
	survey     *graph.Survey
	escapes    bool // its own jobs' [graph.Job.Escapes]

	mu      sync.Mutex
	totals  map[graph.CounterID]int64
	counted map[protocol.Work]bool
	news    map[string]int64 // the part of totals that no event has told
	builtin wire.Counts      // the same for Wick's own counters
	// readings are those of its counted jobs, one for each node.
	readings []scheduler.Reading

	heldBytes int64 // of the records that it has decoded, on its own goroutine
}

func newAction(d *Dataset, name, site string) *Action {
	return &Action{dataset: d, name: name, site: site, totals: map[graph.CounterID]int64{}, counted: map[protocol.Work]bool{}}
}

// start resolves a Dataset, which may run jobs: writes, and samples for sorts. escapes says that the program
// may act on records before the action has ended. Unless start fails, the action must call finish.
func start(ctx context.Context, h codec.Handle, name, site string, escapes bool) (*Action, error) {
	graph.MustNotBeInTask(name)
	d, err := Of(h)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", site, name, err)
	}
	if d.lineage.err != nil {
		return nil, d.lineage.err
	}
	d.session.sweepIfDue()
	a := newAction(d, name, site)
	a.escapes = escapes
	root := d.lineage.plan.Result().Inputs[0]
	if a.survey, err = graph.Resolve(ctx, a, root); err != nil {
		return nil, a.survey.End(err)
	}
	if a.root, a.escapes = root.Resolved().Graph, escapes || root.Resolved().Escapes; a.escapes {
		err = a.survey.Settle()
	}
	return a, err
}

// resultJob runs one of the result node's routines on some partitions, or on all if they are nil.
func (a *Action) resultJob(routine int, arg []byte, partitions []int) graph.Job {
	id := graph.RoutineID{Node: a.dataset.lineage.plan.Result().ID, Index: routine}
	return graph.Job{Name: a.name, Site: a.site, Routine: id, Arg: arg, Partitions: partitions, Counted: true, Escapes: a.escapes}
}

// finish returns the outcome of the action. If that is success, it makes the action's counters the Dataset's.
func (a *Action) finish(failure error) error {
	if err := a.survey.End(failure); err != nil {
		return err
	}
	a.mu.Lock()
	totals := maps.Clone(a.totals)
	a.mu.Unlock()
	a.dataset.mu.Lock()
	defer a.dataset.mu.Unlock()
	a.dataset.totals = totals
	return nil
}

// count adds a piece of work's counts, once. The program's own are taken only from a pass that is counted.
func (a *Action) count(c protocol.Counts, passIsCounted bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.counted[c.Work] {
		return
	}
	for _, count := range c.Counts {
		switch {
		case count.Counter.Builtin:
			a.builtin = added(a.builtin, count)
		case passIsCounted:
			a.totals[count.Counter] += count.N
			a.news = added(a.news, count)
		default:
			continue
		}
		a.counted[c.Work] = true
	}
}

func added(byName map[string]int64, count graph.Count) map[string]int64 {
	if byName == nil {
		byName = map[string]int64{}
	}
	byName[count.Counter.Name] += count.N
	return byName
}

func (a *Action) takeNews() (news map[string]int64, builtin wire.Counts) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, count := range a.Application().TakeCounts() {
		a.builtin = added(a.builtin, count)
	}
	news, builtin = a.news, a.builtin
	a.news, a.builtin = nil, nil
	return news, builtin
}

// Application implements [graph.Driver].
func (a *Action) Application() *graph.Application { return &a.dataset.session.app }

// Escapes implements [graph.Driver].
func (a *Action) Escapes() bool { return a.escapes }

// Plan implements [graph.Driver].
func (a *Action) Plan(dataset int) (*graph.Plan, error) {
	l, err := a.dataset.session.datasets.get(dataset)
	if err != nil {
		return nil, err
	}
	return l.plan, nil
}

// NewShuffle implements [graph.Driver].
func (a *Action) NewShuffle(owner graph.NodeID, write graph.Call) scheduler.ShuffleID {
	ds := a.dataset.session.datasets
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.lastShuffle++
	ds.writers[ds.lastShuffle] = write
	l := ds.byID[owner.Dataset]
	l.shuffles = append(l.shuffles, ds.lastShuffle)
	return ds.lastShuffle
}

// Discard implements [graph.Driver].
func (a *Action) Discard(shuffles []scheduler.ShuffleID) {
	l := a.dataset.session.loop
	l.post(func() { l.tell(scheduler.Released{Shuffles: shuffles}) })
}

// OnDrop implements [graph.Driver].
func (a *Action) OnDrop(owner graph.NodeID, cleanUp func()) {
	ds := a.dataset.session.datasets
	ds.mu.Lock()
	defer ds.mu.Unlock()
	l := ds.byID[owner.Dataset]
	l.cleanUps = append(l.cleanUps, cleanUp)
}

// Run implements [graph.Driver].
func (a *Action) Run(ctx context.Context, over *scheduler.Node, spec graph.Job) ([][]byte, error) {
	j := a.newJob(ctx, over, spec)
	if err := a.run(j); err != nil {
		return nil, err
	}
	return j.results, nil
}

func (a *Action) run(j *job) error {
	if j.Counted {
		a.mu.Lock()
		j.follows, j.heldBytes = a.readings, a.heldBytes
		a.mu.Unlock()
	}
	if err := a.await(j); err != nil {
		return a.dataset.session.room.advise(err)
	}
	a.mu.Lock()
	if j.Counted && !slices.ContainsFunc(a.readings, func(r scheduler.Reading) bool { return r.Over == j.root }) {
		a.readings = append(a.readings, j.reading())
	}
	a.mu.Unlock()
	if j.Relied {
		a.dataset.session.datasets.rely(j)
	}
	return nil
}

func (a *Action) newJob(ctx context.Context, over *scheduler.Node, spec graph.Job) *job {
	if spec.Partitions == nil {
		spec.Partitions = graph.Consecutive(0, over.Partitions)
	}
	if spec.Name == "" {
		spec.Name, spec.Site = a.name, a.site
	}
	labels, _ := ctx.Value(labelsKey{}).(Labels)
	return &job{
		Job:    spec,
		action: a,
		root:   over,
		ctx:    ctx,
		info: wire.JobInfo{
			Name: cmp.Or(labels.Name, spec.Name), CallSite: spec.Site, Group: labels.Group,
			Description: cmp.Or(labels.Description, spec.Description), Pool: labels.Pool,
		},
		limit:   a.dataset.session.room.limit,
		store:   resultStore{room: math.MaxInt64},
		results: make([][]byte, len(spec.Partitions)),
		done:    make(chan error, 1),
	}
}

// await runs a job. A cancelled one returns without waiting for its tasks to die.
func (a *Action) await(j *job) error {
	s := a.dataset.session
	ctx, leave := s.groups.join(j)
	defer leave()
	if ctx.Err() != nil {
		return s.explain(j.Job, fmt.Errorf("%s at %s was cancelled: %w", j.Name, j.Site, graph.Cancellation(ctx)))
	}
	s.loop.post(func() { s.loop.submit(j) })
	defer context.AfterFunc(ctx, func() {
		s.loop.post(func() { s.loop.tell(scheduler.JobCancelled{Job: j.id, Cause: graph.Cancellation(ctx)}) })
	})()

	select {
	case err := <-j.done:
		if err != nil {
			return s.withReplay(j, s.explain(j.Job, err))
		}
		return a.confirm(ctx, j)
	case <-s.loop.ended:
		return s.explain(j.Job, context.Cause(s.ctx))
	}
}

// explain rewords the error of a job that ended with its session: the program did not cancel that one.
func (s *Session) explain(spec graph.Job, err error) error {
	if cause := context.Cause(s.ctx); cause != nil && errors.Is(err, cause) {
		return fmt.Errorf("%s at %s failed: %w", spec.Name, spec.Site, cause)
	}
	return err
}
