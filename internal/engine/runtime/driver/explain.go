package driver

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/scheduler"
)

// Explain describes the stages that an action on the Dataset would run now.
func (d *Dataset) Explain(ctx context.Context, site string) (string, error) {
	if d.lineage.err != nil {
		return "", d.lineage.err
	}
	preview, err := graph.NewPreview(ctx, newAction(d, "Explain", site), d.lineage.plan.Result().Inputs[0])
	if err != nil {
		return "", err
	}
	var text strings.Builder
	x := explainer{
		out: tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), guessed: preview.Guessed, scheduler: d.session.loop.scheduler,
		stageOf: map[*scheduler.Shuffle]int{}, filled: map[*scheduler.Node]int{}, foreseen: foresee(ctx, preview),
		decided: map[*scheduler.Node]bool{},
	}
	d.session.loop.call(func() {
		for _, job := range preview.Jobs {
			x.stage(job.Over, fmt.Sprintf("%s at %s, a job of its own", job.Name, job.Site))
		}
		x.stage(preview.Result, "the action")
		x.decidedEarlier(preview)
		_ = x.out.Flush() // into memory
	})
	if text.Len() == 0 {
		return "", context.Cause(d.session.ctx)
	}
	return text.String(), nil
}

// foresee asks each reader what its filters would skip inside files. That reads them, so it is done off the loop.
func foresee(ctx context.Context, preview *graph.Preview) map[*scheduler.Node]string {
	roots, foreseen := []*scheduler.Node{preview.Result}, map[*scheduler.Node]string{}
	for _, job := range preview.Jobs {
		roots = append(roots, job.Over)
	}
	scheduler.PostOrder(roots, func(n *scheduler.Node) (parents []*scheduler.Node) {
		for _, narrow := range n.Narrow {
			parents = append(parents, narrow.Parent)
		}
		for _, s := range n.Shuffles {
			parents = append(parents, s.Parent)
		}
		return parents
	}, func(n *scheduler.Node) {
		if n.Foresee != nil {
			foreseen[n] = n.Foresee(ctx)
		}
	})
	return foreseen
}

// explainer cuts a graph into stages as the scheduler will. It runs on the loop.
type explainer struct {
	out       *tabwriter.Writer
	scheduler *scheduler.Scheduler
	guessed   map[graph.NodeID]bool
	stageOf   map[*scheduler.Shuffle]int
	filled    map[*scheduler.Node]int // the stage that will cache it
	foreseen  map[*scheduler.Node]string
	decided   map[*scheduler.Node]bool // its decision has been shown
	stages    int
}

// stage writes the stage that computes last, after those that it waits for, and returns its number.
func (x *explainer) stage(last *scheduler.Node, feeds string) int {
	var (
		lines, decisions []string
		caches           []*scheduler.Node
		visit            func(*scheduler.Node)
	)
	seen := map[*scheduler.Node]bool{}
	visit = func(n *scheduler.Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		var notes []string
		switch stage, filled := x.filled[n]; {
		case filled:
			notes = append(notes, fmt.Sprint("cached by stage ", stage))
		case x.scheduler.Stored(n):
			notes = append(notes, "cached already")
		default:
			for _, narrow := range n.Narrow {
				visit(narrow.Parent)
				if x.guessed[narrow.Parent.ID] && n.Partitions >= narrow.Parent.Partitions {
					x.guessed[n.ID] = true
				}
			}
			for _, s := range n.Shuffles {
				notes = append(notes, x.shuffle(n, s))
			}
			notes = append(notes, x.filters(n)...)
			if n.Decision != "" {
				decisions, x.decided[n] = append(decisions, decisionOf(n)), true
			}
			if n.Cached {
				caches = append(caches, n)
			}
		}
		lines = append(lines, fmt.Sprintf("  %s\t%s\t%s", n.Op, n.Site, strings.Join(append([]string{x.count(n, "partition")}, notes...), ", ")))
	}
	visit(last)

	number := x.stages
	x.stages++
	for _, n := range caches {
		x.filled[n] = number
	}
	fmt.Fprintf(x.out, "Stage %d: %s, for %s\n%s\n", number, x.count(last, "task"), feeds, strings.Join(append(lines, decisions...), "\n"))
	return number
}

func decisionOf(n *scheduler.Node) string {
	return fmt.Sprintf("  %s at %s: %s", n.Op, n.Site, n.Decision)
}

// decidedEarlier lists the decisions behind the shuffles, caches and writes that are there already: a loop's latest only.
func (x *explainer) decidedEarlier(preview *graph.Preview) {
	const maxListed = 64
	var lines []string
	for _, n := range preview.Decided {
		if !x.decided[n] {
			lines = append(lines, decisionOf(n))
		}
	}
	if len(lines) > 0 {
		fmt.Fprintf(x.out, "Decided for stages that have run:\n%s\n", strings.Join(lines[max(0, len(lines)-maxListed):], "\n"))
	}
}

func (x *explainer) shuffle(reader *scheduler.Node, s *scheduler.Shuffle) string {
	if x.scheduler.Complete(s.ID) {
		return "from a shuffle that is there already"
	}
	if _, shown := x.stageOf[s]; !shown {
		x.stageOf[s] = x.stage(s.Parent, fmt.Sprintf("a shuffle to %s at %s", reader.Op, reader.Site))
	}
	return fmt.Sprint("from stage ", x.stageOf[s])
}

func (x *explainer) filters(n *scheduler.Node) (notes []string) {
	if n.Filters != "" {
		notes = append(notes, "where "+n.Filters)
	}
	if n.SkippedFolders > 0 {
		notes = append(notes, "skips "+english.Plural(n.SkippedFolders, "folder", ""))
	}
	if x.foreseen[n] != "" {
		notes = append(notes, x.foreseen[n])
	}
	return notes
}

func (x *explainer) count(n *scheduler.Node, noun string) string {
	text := english.Plural(n.Partitions, noun, "")
	if x.guessed[n.ID] {
		return "about " + text
	}
	return text
}
