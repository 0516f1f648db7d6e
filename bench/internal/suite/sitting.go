package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/wick/wick/bench/internal/answer"
	"github.com/wick/wick/bench/internal/engines"
	"github.com/wick/wick/bench/internal/input"
)

// Sitting is a series of runs whose figures may be compared with each other.
type Sitting struct {
	Lab     *engines.Lab
	Data    input.Set
	Tables  input.Set
	TPCH    input.Set
	Repeats int
	Wick    engines.WickOptions
	// Progress gets a line as each run ends, and Report gets the tables.
	Progress, Report io.Writer

	runs     []run
	failures []string
}

// row names the runs that repeat each other.
type row struct{ work, engine string }

// run is a measurement whose answer was right.
type run struct {
	row
	engines.Result
}

// trial is a run to be made.
type trial struct {
	job    Job
	engine string
	data   input.Set
	// program and work, which is its name in the tables, are by default the job's name.
	program, work string
	// from is a folder to read in place of data's, with the same content in another form.
	from string
}

// Err reports the runs that failed or gave a wrong answer. No table counts them.
func (s *Sitting) Err() error {
	if len(s.failures) == 0 {
		return nil
	}
	return errors.New("these runs failed: " + strings.Join(s.failures, "; "))
}

// measure records a run. A failure is noted and the sitting goes on.
func (s *Sitting) measure(ctx context.Context, e *engines.Engine, t trial) {
	if ctx.Err() != nil {
		return
	}
	at := row{cmp.Or(t.work, t.job.Name), t.engine}
	r, err := s.checked(ctx, e, t)
	if err != nil {
		s.failures = append(s.failures, at.work+" on "+at.engine)
		fmt.Fprintf(s.Progress, "%-15s %-13s FAILED: %v\n", at.work, at.engine, err)
		return
	}
	s.runs = append(s.runs, run{at, r})
	verdict := "right answer"
	if r.Disturbed() {
		verdict += ", disturbed by " + seconds(r.OtherCPU.Seconds()) + " of other CPU"
	}
	fmt.Fprintf(s.Progress, "%-15s %-13s time %-9s wall %-9s CPU %-9s peak %-9s %s\n", at.work, at.engine,
		seconds(r.Seconds), seconds(r.Wall.Seconds()), seconds(r.CPU.Seconds()), mebibytes(r.PeakMiB), verdict)
}

func (s *Sitting) checked(ctx context.Context, e *engines.Engine, t trial) (engines.Result, error) {
	if t.job.OnTables() {
		if t.data = s.Tables; t.job.OnTPCH() {
			t.data = s.TPCH
		}
		t.job.digest = s.Lab.Digest(ctx, t.job.table, t.data.Dir)
	}
	want, err := s.rightAnswer(ctx, t.job, t.data)
	if err != nil {
		return engines.Result{}, err
	}
	r, err := e.Run(ctx, cmp.Or(t.program, t.job.Name), cmp.Or(t.from, t.data.Dir), t.job.digest)
	if err == nil && r.Answer != want {
		err = fmt.Errorf("the answer is %q, and should be %q", r.Answer, want)
	}
	return r, err
}

// rightAnswer asks another engine where no answer is recorded.
func (s *Sitting) rightAnswer(ctx context.Context, job Job, data input.Set) (string, error) {
	if !job.isData() {
		return job.prints, nil
	}
	if want, found := answer.Recorded(job.Name, data.Scale); found {
		return want, nil
	}
	return s.Lab.Reference(ctx, job.Name, data.Dir, job.digest)
}

// on opens an engine, calls use with it, and stops it.
func on(ctx context.Context, open func(context.Context) (*engines.Engine, error), use func(*engines.Engine)) error {
	e, err := open(ctx)
	if err != nil {
		return err
	}
	defer e.Stop()
	use(e)
	return ctx.Err()
}

// onWick calls use with a fresh cluster.
func (s *Sitting) onWick(ctx context.Context, opts engines.WickOptions, use func(*engines.Engine)) error {
	return on(ctx, func(ctx context.Context) (*engines.Engine, error) { return s.Lab.Wick(ctx, opts) }, use)
}

// figures returns one figure of each of a row's runs, sorted.
func (s *Sitting) figures(at row, of func(run) float64) (all []float64) {
	for _, r := range s.runs {
		if r.row == at {
			all = append(all, of(r))
		}
	}
	slices.Sort(all)
	return all
}

// median is NaN for a row with no run.
func (s *Sitting) median(at row, of func(run) float64) float64 {
	all := s.figures(at, of)
	if len(all) == 0 {
		return math.NaN()
	}
	return (all[(len(all)-1)/2] + all[len(all)/2]) / 2
}

func timeOf(r run) float64   { return r.Seconds }
func cpuOf(r run) float64    { return r.CPU.Seconds() }
func memoryOf(r run) float64 { return r.PeakMiB }
