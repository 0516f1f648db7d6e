package suite

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bench/internal/engines"
	"github.com/wick/wick/internal/base/contexts"
)

// Rows that are not named after a job or an engine.
const (
	sparkFrame   = "spark-df"
	trivialAgain = "trivial again"
	idleFresh    = "idle, fresh"
	idleAfter    = "idle, after"
)

// How long a cluster rests before it is weighed.
const (
	restWhenFresh = 3 * time.Second
	restAfterJobs = 10 * time.Second
)

// Comparison says what to compare.
type Comparison struct {
	Jobs    []Job
	Engines []string
}

// Compare runs each job on each engine that has it, and reports against the targets. The engines take
// turns, so that a change in the machine's speed falls on all of them.
func (s *Sitting) Compare(ctx context.Context, c Comparison) error {
	for range s.Repeats {
		for _, engine := range c.Engines {
			if err := s.takeTurn(ctx, engine, c); err != nil {
				return err
			}
		}
	}
	s.printSetting()
	s.printTargets(c.Jobs)
	s.printTableTargets(where(c.Jobs, Job.OnOwnTables))
	s.printTPCH(where(c.Jobs, Job.OnTPCH))
	s.printRuns()
	return nil
}

func (s *Sitting) takeTurn(ctx context.Context, engine string, c Comparison) error {
	runAll := func(open func(context.Context) (*engines.Engine, error), has func(Job) bool) error {
		jobs := where(c.Jobs, has)
		if len(jobs) == 0 {
			return nil
		}
		return on(ctx, open, func(e *engines.Engine) { s.runJobs(ctx, e, engine, jobs) })
	}
	switch engine {
	case Wick:
		return s.onWick(ctx, s.Wick, func(e *engines.Engine) { s.runJobs(ctx, e, Wick, c.Jobs) })
	case WickLocal:
		return runAll(s.Lab.WickLocal, Job.isProgram)
	case DuckDB:
		return runAll(s.Lab.DuckDB, func(j Job) bool { return j.sql || j.OnTables() })
	case Polars:
		return runAll(s.Lab.Polars, Job.OnOwnTables)
	case Plain:
		return runAll(s.Lab.Plain, func(j Job) bool { return j.isData() || j.OnTables() && j.table.Floor })
	}
	if err := runAll(s.Lab.SparkLocal, func(j Job) bool { return j.must > 0 && j.isData() }); err != nil {
		return err
	}
	if err := runAll(s.Lab.SparkSQL, Job.OnTables); err != nil {
		return err
	}
	return runAll(s.Lab.SparkStandalone, func(j Job) bool { return j.must > 0 && !j.isData() || j.Name == idle })
}

func (s *Sitting) runJobs(ctx context.Context, e *engines.Engine, engine string, jobs []Job) {
	weighed := slices.Contains(names(jobs), idle)
	if weighed {
		s.weigh(ctx, e, row{idleFresh, engine}, restWhenFresh)
	}
	programs := where(jobs, Job.isProgram)
	for _, job := range programs {
		s.measure(ctx, e, trial{job: job, engine: engine, data: s.Data})
		switch {
		case engine == Wick && job.Name == "trivial": // now with no upload
			s.measure(ctx, e, trial{job: job, engine: Wick, data: s.Data, work: trivialAgain})
		case engine == Spark && job.frame:
			s.measure(ctx, e, trial{job: job, engine: sparkFrame, data: s.Data, program: job.Name + "-df"})
		}
	}
	if engine == Wick && weighed && len(programs) > 0 {
		s.weigh(ctx, e, row{idleAfter, Wick}, restAfterJobs)
	}
}

// weigh records the memory of a cluster that has had a rest.
func (s *Sitting) weigh(ctx context.Context, e *engines.Engine, at row, rest time.Duration) {
	if !contexts.Delay(ctx, rest) {
		return
	}
	r := run{row: at}
	r.PeakMiB = e.ResidentMiB()
	s.runs = append(s.runs, r)
	fmt.Fprintf(s.Progress, "%-15s %-13s %s\n", at.work, at.engine, mebibytes(r.PeakMiB))
}

// CheckMemory runs jobs on executors of that size, such as "128m", with no second try for any task.
func (s *Sitting) CheckMemory(ctx context.Context, jobs []Job, size string) error {
	s.Wick.Submit = append([]string{"--executor-memory=" + size, "--conf=wick.task.maxFailures=1"}, s.Wick.Submit...)
	return s.Compare(ctx, Comparison{Jobs: jobs, Engines: []string{Wick}})
}
