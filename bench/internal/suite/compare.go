package suite

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bench/internal/engines"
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
	s.printRuns()
	return nil
}

func (s *Sitting) takeTurn(ctx context.Context, engine string, c Comparison) error {
	runAll := func(open func() (*engines.Engine, error), has func(Job) bool) error {
		e, err := open()
		if err != nil {
			return err
		}
		defer e.Stop()
		for _, job := range where(c.Jobs, has) {
			s.measure(ctx, e, trial{job: job, engine: engine, data: s.Data})
		}
		return ctx.Err()
	}
	switch engine {
	case Wick:
		return s.onWick(ctx, s.Wick, func(e *engines.Engine) { s.runWick(ctx, e, c.Jobs) })
	case WickLocal:
		return runAll(s.Lab.WickLocal, Job.isProgram)
	case DuckDB:
		return runAll(s.Lab.DuckDB, func(j Job) bool { return j.sql })
	case Plain:
		return runAll(s.Lab.Plain, Job.isData)
	}
	if err := s.runSparkLocal(ctx, where(c.Jobs, func(j Job) bool { return j.must > 0 && j.isData() })); err != nil {
		return err
	}
	return s.runSparkStandalone(ctx, where(c.Jobs, func(j Job) bool { return j.must > 0 && !j.isData() || j.Name == idle }))
}

func (s *Sitting) runWick(ctx context.Context, e *engines.Engine, jobs []Job) {
	weighed := slices.Contains(names(jobs), idle)
	if weighed {
		s.weigh(ctx, e, row{idleFresh, Wick}, restWhenFresh)
	}
	programs := where(jobs, Job.isProgram)
	for _, job := range programs {
		s.measure(ctx, e, trial{job: job, engine: Wick, data: s.Data})
		if job.Name == "trivial" { // now with no upload
			s.measure(ctx, e, trial{job: job, engine: Wick, data: s.Data, work: trivialAgain})
		}
	}
	if weighed && len(programs) > 0 {
		s.weigh(ctx, e, row{idleAfter, Wick}, restAfterJobs)
	}
}

func (s *Sitting) runSparkLocal(ctx context.Context, jobs []Job) error {
	if len(jobs) == 0 {
		return nil
	}
	e, err := s.Lab.SparkLocal(ctx)
	if err != nil {
		return err
	}
	defer e.Stop()
	for _, job := range jobs {
		s.measure(ctx, e, trial{job: job, engine: Spark, data: s.Data})
		if job.frame {
			s.measure(ctx, e, trial{job: job, engine: sparkFrame, data: s.Data, program: job.Name + "-df"})
		}
	}
	return ctx.Err()
}

func (s *Sitting) runSparkStandalone(ctx context.Context, jobs []Job) error {
	if len(jobs) == 0 {
		return nil
	}
	e, err := s.Lab.SparkStandalone(ctx)
	if err != nil {
		return err
	}
	defer e.Stop()
	if slices.Contains(names(jobs), idle) {
		s.weigh(ctx, e, row{idleFresh, Spark}, restWhenFresh)
	}
	for _, job := range where(jobs, Job.isProgram) {
		s.measure(ctx, e, trial{job: job, engine: Spark, data: s.Data})
	}
	return ctx.Err()
}

// weigh records the memory of a cluster that has had a rest.
func (s *Sitting) weigh(ctx context.Context, e *engines.Engine, at row, rest time.Duration) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(rest):
	}
	r := run{row: at}
	r.PeakMiB = e.ResidentMiB()
	s.runs = append(s.runs, r)
	fmt.Fprintf(s.Progress, "%-15s %-13s %s\n", at.work, at.engine, mebibytes(r.PeakMiB))
}

// CheckMemory runs jobs whose data is several times an executor's memory, with no second try for any task.
func (s *Sitting) CheckMemory(ctx context.Context, jobs []Job) error {
	s.Wick.Submit = append([]string{"--executor-memory=128m", "--conf=wick.task.maxFailures=1"}, s.Wick.Submit...)
	return s.Compare(ctx, Comparison{Jobs: jobs, Engines: []string{Wick}})
}
