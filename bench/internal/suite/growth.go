package suite

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/wick/wick/bench/internal/engines"
)

// Study is a measurement of how Wick's costs grow. It returns lines for the table of findings.
type Study func(s *Sitting, ctx context.Context, jobs []Job) ([]finding, error)

// Studies are by name.
var Studies = map[string]Study{
	"input":      (*Sitting).tenTimesTheInput,
	"files":      (*Sitting).smallFiles,
	"tasks":      (*Sitting).millionTasks,
	"schedulers": (*Sitting).schedulers,
	"tracing":    (*Sitting).tracing,
}

type finding struct{ what, measured, target string }

// Growth runs studies. Those of the input's size and of tracing use the data jobs among jobs.
func (s *Sitting) Growth(ctx context.Context, studies []Study, jobs []Job) error {
	var lines [][]string
	for _, study := range studies {
		findings, err := study(s, ctx, where(jobs, Job.isData))
		if err != nil {
			return err
		}
		for _, f := range findings {
			lines = append(lines, []string{f.what, f.measured, f.target})
		}
	}
	s.printSetting()
	s.printTable([]string{"Growth", "Measured", "Target"}, lines)
	s.printRuns()
	return nil
}

// repeatOnWick runs the trials in turn, on a fresh cluster for each repeat.
func (s *Sitting) repeatOnWick(ctx context.Context, trials ...trial) error {
	for range s.Repeats {
		if err := s.onWick(ctx, s.Wick, func(e *engines.Engine) {
			// The first application waits for the nodes to fetch the program, which would flatter a ratio.
			s.measure(ctx, e, trial{job: jobNamed("trivial"), engine: Wick, data: s.Data})
			for _, t := range trials {
				t.engine = Wick
				s.measure(ctx, e, t)
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

// change describes how time and memory differ between two of Wick's rows, and returns the ratio of times.
func (s *Sitting) change(from, to string) (text string, ratio float64) {
	a, b := row{from, Wick}, row{to, Wick}
	ratio = s.median(b, timeOf) / s.median(a, timeOf)
	return fmt.Sprintf("%s to %s (%s); %s to %s", seconds(s.median(a, timeOf)), seconds(s.median(b, timeOf)), times(ratio),
		mebibytes(s.median(a, memoryOf)), mebibytes(s.median(b, memoryOf))), ratio
}

func (s *Sitting) tenTimesTheInput(ctx context.Context, jobs []Job) (findings []finding, err error) {
	tenth, err := s.Data.Tenth()
	if err != nil {
		return nil, err
	}
	if tenth.Scale != s.Data.Scale/10 {
		return nil, fmt.Errorf("the scale %v is too small to have a tenth; use %v or more", s.Data.Scale, tenth.Scale*10)
	}
	var trials []trial
	for _, job := range jobs {
		trials = append(trials, trial{job: job, data: tenth, work: job.Name + " / 10"}, trial{job: job, data: s.Data})
	}
	err = s.repeatOnWick(ctx, trials...)
	for _, job := range jobs {
		text, ratio := s.change(job.Name+" / 10", job.Name)
		findings = append(findings, finding{job.Name + ", ten times the input", text, "at most 12× the time: " + verdict(12-ratio)})
	}
	return findings, err
}

// smallFiles counts the words of a tenth of the corpus, which makes files of about 540 bytes.
func (s *Sitting) smallFiles(ctx context.Context, _ []Job) ([]finding, error) {
	count, job := int(100_000*s.Data.Scale), jobNamed("wordcount")
	whole, err := s.Data.Tenth()
	if err != nil {
		return nil, err
	}
	split, err := whole.SmallFiles(count)
	if err != nil {
		return nil, err
	}
	many := fmt.Sprintf("%d files", count)
	err = s.repeatOnWick(ctx, trial{job: job, data: whole, work: "1 file"}, trial{job: job, data: whole, from: split.Dir, work: many})
	text, _ := s.change("1 file", many)
	return []finding{{what: "wordcount, from 1 file to " + many, measured: text}}, err
}

func (s *Sitting) millionTasks(ctx context.Context, _ []Job) ([]finding, error) {
	err := s.repeatOnWick(ctx, trial{job: jobNamed("tasks-100k"), data: s.Data}, trial{job: jobNamed("tasks-1m"), data: s.Data})
	text, ratio := s.change("tasks-100k", "tasks-1m")
	return []finding{{"from 100,000 tasks to 1,000,000", text, "at most 12× the time: " + verdict(12-ratio)}}, err
}

// schedulers runs the schedulers' own benchmarks, which drive them with simulated executors and nodes.
func (s *Sitting) schedulers(ctx context.Context, _ []Job) ([]finding, error) {
	// All that is allocated bounds the peak from above.
	allocated, err := s.goBenchmark(ctx, "./internal/engine/scheduler", "WideShuffle", "B/op")
	if err != nil {
		return nil, err
	}
	mib := allocated / (1 << 20)
	findings := []finding{{"the driver's scheduler, a 10,000 × 10,000 shuffle", mebibytes(mib) + " allocated in all", "under 512 MiB: " + verdict(512-mib)}}
	for _, batch := range []string{"1", "100"} {
		rate, err := s.goBenchmark(ctx, "./services/rm/scheduler", "Grants$/nodes=5000$/batch="+batch, "grants/s")
		if err != nil {
			return nil, err
		}
		findings = append(findings, finding{"the ResourceManager, 5,000 nodes, asks of " + batch, figure(rate, " grants/s"), "50,000: " + verdict(rate-50_000)})
	}
	return findings, nil
}

// goBenchmark returns the figure that a Go benchmark reports in that unit.
func (s *Sitting) goBenchmark(ctx context.Context, pkg, name, unit string) (float64, error) {
	cmd := exec.CommandContext(ctx, "go", "test", "-run=^$", "-bench=^Benchmark"+name+"$", pkg)
	cmd.Dir = s.Lab.Source
	printed, err := cmd.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%v: %w\n%s", cmd, err, printed)
	}
	m := regexp.MustCompile(`(?m)^Benchmark.*\s([0-9.]+) ` + unit).FindStringSubmatch(string(printed))
	if m == nil {
		return 0, fmt.Errorf("%v reports no %s:\n%s", cmd, unit, printed)
	}
	fmt.Fprintln(s.Progress, strings.Join(strings.Fields(m[0]), " "))
	return strconv.ParseFloat(m[1], 64)
}
