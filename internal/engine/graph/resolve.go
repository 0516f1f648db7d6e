package graph

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/scheduler"
)

// Application is what a node's Resolve may know of the session.
type Application struct {
	ID       wire.AppID
	Attempt  int // rises each time a cluster-mode driver is started again
	Settings settings.Settings
	// WorkDir is the submitter's folder, against which relative paths are resolved.
	WorkDir string
	// Parallelism is the default number of partitions: the setting, or else the cores asked for.
	Parallelism int
	// TaskMemory is the size of a task's memory budget, in bytes, and Slots how many tasks an executor runs at once.
	TaskMemory int64
	Slots      int
	// Notes is nil unless the driver may be started again.
	Notes Notes

	states sync.Map // for [StateOf]
}

// Notes is what an attempt leaves for later ones. Get returns nothing for an unknown key.
type Notes interface {
	Put(ctx context.Context, key string, note []byte) error
	Get(ctx context.Context, key string) ([]byte, error)
}

// Driver is what resolution needs from the action that caused it.
type Driver interface {
	Application() *Application
	// Escapes reports whether the program may act on the action's records before it has ended.
	Escapes() bool
	// Plan returns the driver's build of a Dataset.
	Plan(dataset int) (*Plan, error)
	// NewShuffle gives out an id that belongs to owner's Dataset. Its map tasks, if it has any, run write.
	NewShuffle(owner NodeID, write Call) scheduler.ShuffleID
	// Discard removes the output of shuffles that nothing will read.
	Discard([]scheduler.ShuffleID)
	// Run runs a job, and returns its results in the order of its partitions.
	Run(ctx context.Context, over *scheduler.Node, job Job) ([][]byte, error)
	// OnDrop has cleanUp called when nothing can use the node any more, or the session ends.
	OnDrop(owner NodeID, cleanUp func())
	// Counts returns what the action has counted so far, and RestoreCounts sets that.
	Counts() []Count
	RestoreCounts([]Count)
}

// Job runs a routine once for each of some partitions.
type Job struct {
	// Name says what it does, for events and errors: "sample". If it is empty, the job has the action's name and site.
	Name, Site, Description string
	Routine                 RoutineID
	Arg                     []byte
	Partitions              []int // nil means all
	// Maps, if set, is a shuffle whose map stage is all that the job runs. Only Each is given the results.
	Maps *scheduler.Shuffle
	// Counted adds the job's counters to the action's. It is set where the job is the user's own pass
	// over the data, such as a write, and not where the data will be computed again.
	// All such jobs of an action see one version of the data, or it fails.
	Counted bool
	// Relied says that the node's records are right only for data that gives these results. The driver
	// runs the job again, and compares, if the input may have changed.
	Relied bool
	// Escapes says that what its tasks do may be seen before the action has ended. They are [Task.Certain], and
	// whoever runs it has called [Survey.Settle].
	Escapes bool
	// Each, if set, is given each result as it arrives, and never after the job has returned. It runs on the
	// scheduler's goroutine, so it must not wait.
	Each func(partition int, result []byte)
}

// Resolved is a node as the driver runs it.
type Resolved struct {
	Layout Layout
	Graph  *scheduler.Node
	// Escapes says that to compute it may be to compute a node that [Node.Escapes].
	Escapes bool

	estimate Estimate
	skims    bool
	debt     *debt
	debts    []*debt // see [Resolver.debts]
}

// resolution lets one action at a time resolve a node, while others wait or give up.
type resolution struct {
	turn chan struct{} // is held by the action that is resolving the node
	done atomic.Pointer[Resolved]
}

// Resolved returns nil until the driver has resolved the node.
func (n *Node) Resolved() *Resolved { return n.resolution.done.Load() }

// Restore gives the node what an earlier application resolved it to.
func (n *Node) Restore(r *Resolved) { n.resolution.done.Store(r) }

// Resolve surveys the node and all that it depends on, and then resolves them. Whether or not it fails, the action
// must call [Survey.End].
func Resolve(ctx context.Context, d Driver, n *Node) (s *Survey, err error) {
	err = Catch(func() (err error) {
		signature(d, n.ID.Dataset)
		s, err = survey(ctx, d, n)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.outlooks, s.calling = outlooksOf(d, n), make(chan struct{}, 1)
	for _, next := range append(s.first, n) {
		if _, err := s.resolve(ctx, d, next); err != nil {
			return s, err
		}
	}
	return s, nil
}

// resolve returns the first failure of any node, since that cancels those beside it.
func (s *Survey) resolve(ctx context.Context, d Driver, n *Node) (*Resolved, error) {
	if done := n.Resolved(); done != nil {
		return done, nil
	}
	o := s.outlooks.of(n)
	o.once.Do(func() {
		if err := s.resolveNode(ctx, d, n, o); err != nil {
			s.failure.CompareAndSwap(nil, &err)
		}
	})
	if failure := s.failure.Load(); failure != nil {
		return nil, *failure
	}
	return n.Resolved(), nil
}

func (s *Survey) resolveNode(ctx context.Context, d Driver, n *Node, o *outlook) (err error) {
	r := newResolver(ctx, d, n, o)
	r.Survey = s
	if r.inputs, err = s.resolveInputs(ctx, d, n); err != nil {
		return err
	}

	select {
	case n.resolution.turn <- struct{}{}:
		defer func() { <-n.resolution.turn }()
	case <-ctx.Done():
		return n.Wrap(fmt.Errorf("cancelled while another action was running it: %w", Cancellation(ctx)))
	}
	if n.Resolved() != nil {
		return nil
	}
	if !n.Measures {
		select {
		case s.calling <- struct{}{}:
			defer func() { <-s.calling }()
		case <-ctx.Done():
			return n.Wrap(fmt.Errorf("cancelled: %w", Cancellation(ctx)))
		}
	}
	return Catch(func() error {
		resolved, err := r.resolve()
		n.resolution.done.Store(resolved)
		return err
	})
}

// resolveInputs resolves them in order. But stages that one job would have run side by side must not wait for each other
// because they are measured. So inputs that run those are resolved together, if none has an effect.
func (s *Survey) resolveInputs(ctx context.Context, d Driver, n *Node) ([]*Resolved, error) {
	inputs, err := inputsOf(d, n)
	if err != nil {
		return nil, err
	}
	if measuring := s.outlooks.sideBySide(inputs); len(measuring) > 1 && settings.Adaptive.Get(s.App.Settings) {
		group, ctx := errgroup.WithContext(ctx)
		for _, in := range measuring {
			group.Go(func() error {
				_, err := s.resolve(ctx, d, in)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	resolved := make([]*Resolved, len(inputs))
	for i, in := range inputs {
		if resolved[i], err = s.resolve(ctx, d, in); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

func newResolver(ctx context.Context, d Driver, n *Node, o *outlook) *Resolver {
	return &Resolver{
		Ctx: ctx, App: d.Application(), driver: d, node: n, outlook: o,
		graph: &scheduler.Node{ID: n.ID, Op: n.Op, Site: n.Site, MaxTasks: n.maxTasks},
	}
}

// Resolver is a node's view of the driver while it is being resolved. The node says through it how it
// reads each input. An input of which it says nothing is cut from its lineage, as a write's is.
type Resolver struct {
	Ctx context.Context
	App *Application
	// Survey is nil in a preview.
	Survey *Survey
	// Hollow may be set, as it settles its debt, by a source that has input and makes no record of it. It ends a
	// sentence that starts with the node, and says why no job that reads the node may replace data.
	Hollow error
	// Undecided may be set instead, by one that has seen only part of its input and finds no fault in that. Its debt
	// then stays, so that it can judge what is read later.
	Undecided bool

	driver   Driver
	preview  *Preview
	node     *Node
	outlook  *outlook
	revise   func(*Estimate)
	inputs   []*Resolved
	graph    *scheduler.Node
	shuffles []scheduler.ShuffleID
	store    scheduler.ShuffleID
	debt     *debt
}

func (r *Resolver) resolve() (*Resolved, error) {
	// A closure that outlives this may hold r, and through the action the Dataset would never be collected.
	defer func() { r.driver, r.Survey = nil, nil }()
	resolve := r.node.Resolve
	if resolve == nil {
		resolve = DropPartitioner
	}
	r.shuffles = make([]scheduler.ShuffleID, len(r.inputs))
	layout, err := resolve(r)
	if err != nil {
		if len(r.graph.Shuffles) > 0 { // which may have been measured
			r.driver.Discard(r.shuffles)
		}
		return nil, err
	}
	layout.Shuffles, layout.Store = r.shuffles, r.store
	r.graph.Partitions = layout.Partitions
	readsInputs := len(r.graph.Narrow)+len(r.graph.Shuffles) > 0
	return &Resolved{
		Layout: layout, Graph: r.graph, debt: r.debt, debts: r.debts(), estimate: r.estimate(&layout),
		Escapes: r.node.Escapes || readsInputs && slices.ContainsFunc(r.inputs, func(in *Resolved) bool { return in.Escapes }),
		skims:   r.node.Skims || r.node.PerRecord && r.CanSkim(0),
	}, nil
}

// KeepPartitioner is the Resolve of a node that maps its only input in place, and leaves keys alone.
func KeepPartitioner(r *Resolver) (Layout, error) {
	r.Narrow(0, nil)
	in := r.Input(0)
	return Layout{Partitions: in.Partitions, Partitioner: in.Partitioner, Bytes: in.Bytes}, nil
}

// DropPartitioner is the Resolve of a node that maps its only input in place.
func DropPartitioner(r *Resolver) (Layout, error) {
	layout, err := KeepPartitioner(r)
	layout.Partitioner = Partitioner{}
	return layout, err
}

// Input returns an input's layout.
func (r *Resolver) Input(i int) *Layout { return &r.inputs[i].Layout }

// Node returns the driver's build of a node, which may be another Dataset's.
func (r *Resolver) Node(id NodeID) (*Node, error) {
	p, err := r.driver.Plan(id.Dataset)
	if err != nil {
		return nil, err
	}
	return p.nodes[id.Ordinal], nil
}

// CanSkim reports whether a job over an input may set [Task.Skim].
func (r *Resolver) CanSkim(input int) bool { return r.inputs[input].skims }

// Narrow says that the node computes partitions of an input in its own task. partitions gives those
// that one of the node's reads; nil means the same one.
func (r *Resolver) Narrow(input int, partitions func(partition int) []int) {
	r.graph.Narrow = append(r.graph.Narrow, scheduler.Narrow{Parent: r.inputs[input].Graph, Partitions: partitions})
}

// Shuffle says that an input arrives through a shuffle. write runs for each of the input's partitions
// and writes to [Task.Output]. The caller may set the result's OrderSensitive.
func (r *Resolver) Shuffle(input, reducers int, write RoutineID) *scheduler.Shuffle {
	return r.ShuffleWith(input, reducers, Call{Routine: write})
}

// ShuffleWith is [Resolver.Shuffle] for a routine that takes an argument.
func (r *Resolver) ShuffleWith(input, reducers int, write Call) *scheduler.Shuffle {
	s := &scheduler.Shuffle{
		ID:       r.driver.NewShuffle(r.node.ID, write),
		Name:     r.node.String(),
		Parent:   r.inputs[input].Graph,
		Reducers: reducers,
	}
	r.shuffles[input] = s.ID
	r.graph.Shuffles = append(r.graph.Shuffles, s)
	return s
}

// Cache says that the node's tasks use [Worker.ReadCached].
func (r *Resolver) Cache() {
	r.graph.Cached = true
	r.store = r.driver.NewShuffle(r.node.ID, Call{})
	r.graph.Store = r.store
}

// OrderSensitive says that the node's output depends on the order of its input.
func (r *Resolver) OrderSensitive() { r.graph.OrderSensitive = true }

// Prefer gives the hosts near each partition's data.
func (r *Resolver) Prefer(hosts func(partition int) []wire.NodeID) { r.graph.Preferred = hosts }

// Filtered says that a source has filters, and how many folders they have skipped. foresee may be nil.
func (r *Resolver) Filtered(filters string, skippedFolders int, foresee func(context.Context) string) {
	r.graph.Filters, r.graph.SkippedFolders, r.graph.Foresee = filters, skippedFolders, foresee
}

// OnDrop has cleanUp called when nothing can use the node any more, or the session ends.
func (r *Resolver) OnDrop(cleanUp func()) { r.driver.OnDrop(r.node.ID, cleanUp) }

// Run runs a job over an input's partitions, and returns its results in their order. If it fails, its
// tasks have been told to stop but may not have yet.
func (r *Resolver) Run(input int, job Job) ([][]byte, error) {
	job.Site = r.node.Site
	return r.run(input, job)
}

func (r *Resolver) run(input int, job Job) ([][]byte, error) {
	if job.Escapes = job.Escapes || r.inputs[input].Escapes; job.Escapes {
		if err := r.Survey.Settle(); err != nil {
			return nil, err
		}
	}
	return r.driver.Run(r.Ctx, r.inputs[input].Graph, job)
}

// Within returns a resolver whose jobs end with ctx.
func (r *Resolver) Within(ctx context.Context) *Resolver {
	within := *r
	within.Ctx = ctx
	return &within
}

// RunTasks runs a job of count tasks that read no input.
func (r *Resolver) RunTasks(count int, job Job) ([][]byte, error) {
	job.Site = r.node.Site
	return r.driver.Run(r.Ctx, &scheduler.Node{ID: r.node.ID, Partitions: count}, job)
}
