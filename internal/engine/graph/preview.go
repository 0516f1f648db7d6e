package graph

import (
	"context"

	"github.com/wick/wick/internal/engine/scheduler"
)

// Preview is what an action would run. Making it lists files, but runs no job, changes no file and leaves
// every node as it was.
type Preview struct {
	// Jobs are those that resolving would run, in order, and Result is what the action would then compute.
	Jobs   []PreviewJob
	Result *scheduler.Node
	// Guessed has the nodes whose number of partitions only a job can settle.
	Guessed map[NodeID]bool
	// Decided has the nodes that earlier actions have adapted, inputs first, even behind a write or a checkpoint.
	Decided []*scheduler.Node

	resolved map[*Node]*Resolved
	outlooks outlooks
	shuffles scheduler.ShuffleID // counts down, apart from the application's
}

// PreviewJob is a job that was not run.
type PreviewJob struct {
	Name, Site string
	Over       *scheduler.Node
}

// NewPreview resolves n as far as that can be done without effects.
func NewPreview(ctx context.Context, d Driver, n *Node) (*Preview, error) {
	p := &Preview{Guessed: map[NodeID]bool{}, resolved: map[*Node]*Resolved{}, outlooks: outlooksOf(d, n)}
	result, err := p.resolve(ctx, dryDriver{d, p}, n)
	if err != nil {
		return nil, err
	}
	p.Result = result.Graph
	scheduler.PostOrder([]*Node{n}, func(n *Node) []*Node {
		inputs, _ := inputsOf(d, n) // a checkpoint may have outlived a Dataset
		return inputs
	}, func(n *Node) {
		if done := n.Resolved(); done != nil && done.Graph.Decision != "" {
			p.Decided = append(p.Decided, done.Graph)
		}
	})
	return p, nil
}

func (p *Preview) resolve(ctx context.Context, d Driver, n *Node) (*Resolved, error) {
	if done := n.Resolved(); done != nil {
		return done, nil
	}
	if done := p.resolved[n]; done != nil {
		return done, nil
	}
	inputs, err := inputsOf(d, n)
	if err != nil {
		return nil, err
	}
	r := newResolver(ctx, d, n, p.outlooks.of(n))
	for _, in := range inputs {
		input, err := p.resolve(ctx, d, in)
		if err != nil {
			return nil, err
		}
		r.inputs = append(r.inputs, input)
	}
	r.preview = p
	err = Catch(func() (err error) {
		p.resolved[n], err = r.resolve()
		return err
	})
	return p.resolved[n], err
}

// Previewing says that the node is resolved only to be shown. Its jobs do not run and have no results, and it
// must have no other effect.
func (r *Resolver) Previewing() bool { return r.preview != nil }

// Guess says, in a preview, that the node's number of partitions may turn out otherwise.
func (r *Resolver) Guess() { r.preview.Guessed[r.node.ID] = true }

type dryDriver struct {
	Driver
	preview *Preview
}

func (d dryDriver) NewShuffle(NodeID, Call) scheduler.ShuffleID {
	d.preview.shuffles--
	return d.preview.shuffles
}

func (d dryDriver) Run(_ context.Context, over *scheduler.Node, job Job) ([][]byte, error) {
	next, jobs := PreviewJob{job.Name, job.Site, over}, d.preview.Jobs
	if len(jobs) == 0 || jobs[len(jobs)-1] != next { // one that comes in waves is shown once
		d.preview.Jobs = append(jobs, next)
	}
	return nil, nil
}

func (dryDriver) Discard([]scheduler.ShuffleID) {}

func (dryDriver) OnDrop(NodeID, func()) {}
