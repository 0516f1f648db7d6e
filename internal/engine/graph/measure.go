package graph

import (
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/scheduler"
)

// Adapts reports whether the node may fit its plan to true sizes. What it decides goes into its layout, and so holds for
// every retry, recomputation and replay.
func (r *Resolver) Adapts() bool {
	return r.outlook.need&Exact == 0 && settings.Adaptive.Get(r.App.Settings)
}

// Decided adds a sentence to what the events, Explain, the trace and the pages say of the node's plan.
func (r *Resolver) Decided(sentence string) {
	if r.graph.Decision != "" {
		r.graph.Decision += " "
	}
	r.graph.Decision += sentence
}

// Reads gives a reducer of its shuffles that each of the node's partitions reads, or -1 if it reads all.
func (r *Resolver) Reads(reducer func(partition int) int) { r.graph.Reducer = reducer }

// Measure runs the map stages of some of the node's shuffles now, side by side. They are stages that a later job would have
// run, so nothing is computed twice. each gets every map task's result once, as [Job.Each] does.
func (r *Resolver) Measure(each func(input, partition int, result []byte), inputs ...int) error {
	group, ctx := errgroup.WithContext(r.Ctx)
	for _, input := range inputs {
		job := Job{
			Description: "measures an input of " + r.node.String(), Maps: r.ShuffleOf(input), Escapes: r.outlook.escapes,
			Each: func(partition int, result []byte) { each(input, partition, result) },
		}
		if write := r.outlook.write; write != nil { // it does part of that write's work, or else of the action's
			job.Name, job.Site = write.Op, write.Site
		}
		group.Go(func() error {
			_, err := r.Within(ctx).run(input, job)
			return err
		})
	}
	return group.Wait()
}

// RunPeek runs a job whose routine calls [Peek], over some partitions of an input that [Estimate.Peeks].
func (r *Resolver) RunPeek(input int, partitions []int, routine RoutineID) ([][]byte, error) {
	return r.Run(input, Job{Name: "peek", Routine: routine, Partitions: partitions, Escapes: r.outlook.escapes})
}

// RunOverShuffle runs a job of count tasks that read only the shuffle of an input.
func (r *Resolver) RunOverShuffle(input, count int, job Job) ([][]byte, error) {
	job.Site, job.Escapes = r.node.Site, r.outlook.escapes || r.inputs[input].Escapes // lost map tasks may run again
	return r.driver.Run(r.Ctx, &scheduler.Node{
		ID: r.node.ID, Op: r.node.Op, Site: r.node.Site, Partitions: count,
		Shuffles: []*scheduler.Shuffle{r.ShuffleOf(input)}, Reducer: func(int) int { return -1 },
	}, job)
}

// ShuffleOf returns the shuffle through which an input arrives.
func (r *Resolver) ShuffleOf(input int) *scheduler.Shuffle {
	for _, s := range r.graph.Shuffles {
		if s.ID == r.shuffles[input] {
			return s
		}
	}
	return nil
}
