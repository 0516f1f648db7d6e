package suite

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/wick/wick/bench/internal/query"
)

// unknown stands for a figure that was not measured.
const unknown = "-"

// printSetting says under what conditions the tables that follow hold.
func (s *Sitting) printSetting() {
	facts := []string{time.Now().Format(time.DateOnly), fmt.Sprintf("scale %v", max(s.Data.Scale, s.Tables.Scale, s.TPCH.Scale)), fmt.Sprintf("%d cores", runtime.NumCPU())}
	if cpus, err := cpu.Info(); err == nil && len(cpus) > 0 {
		facts = append(facts, cpus[0].ModelName)
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		facts = append(facts, fmt.Sprintf("%.0f GiB", float64(memory.Total)/(1<<30)))
	}
	facts = append(facts, runtime.Version())
	for _, peer := range [][2]string{{Spark, s.Lab.Peers.Spark()}, {DuckDB, s.Lab.Peers.DuckDB()}, {Polars, s.Lab.Peers.Polars()}} {
		if slices.ContainsFunc(s.runs, func(r run) bool { return r.engine == peer[0] }) {
			facts = append(facts, peer[0]+" "+peer[1])
		}
	}
	if len(s.Wick.Submit) > 0 {
		facts = append(facts, "submitted with `"+strings.Join(s.Wick.Submit, " ")+"`")
	}
	if s.Wick.Profiles != "" {
		facts = append(facts, "with the CPU profiler on")
	}
	fmt.Fprintf(s.Report, "\n%s.\n", strings.Join(facts, ", "))
}

// printTargets has a line for each job that both Wick and a peer have run.
func (s *Sitting) printTargets(jobs []Job) {
	var lines [][]string
	for _, job := range where(jobs, func(j Job) bool { return j.must > 0 }) {
		lines = append(lines, s.speedTarget(job, job.Name))
		if job.Name == "trivial" {
			lines = append(lines, s.speedTarget(job, trivialAgain))
		}
	}
	lines = append(lines, s.memoryTarget(idleFresh, 4), s.memoryTarget(idleAfter, 3))
	s.printTable([]string{"Work", "Wick", "Spark", "Ratio", "Must reach", "Aim"}, where(lines, func(l []string) bool { return l != nil }))
}

func (s *Sitting) speedTarget(job Job, work string) []string {
	wick, spark, form := s.median(row{work, Wick}, timeOf), s.median(row{job.Name, Spark}, timeOf), ""
	if job.frame {
		// If either form is missing, Spark's best is unknown, and min says so.
		frame := s.median(row{job.Name, sparkFrame}, timeOf)
		if spark = min(spark, frame); spark == frame {
			form = " (DataFrame)"
		}
	}
	rival := s.median(row{job.Name, job.rival}, timeOf)
	if math.IsNaN(wick) || math.IsNaN(spark) && math.IsNaN(rival) {
		return nil
	}
	aim := ""
	if job.aim > 0 {
		aim = atLeast(spark/wick, job.aim)
	} else if job.rival != "" {
		aim = fmt.Sprintf("within %v× %s's time (%s): %s", job.rivalTimes, job.rival, seconds(rival), verdict(job.rivalTimes*rival-wick))
	}
	return []string{work, seconds(wick), seconds(spark) + form, times(spark / wick), atLeast(spark/wick, job.must), aim}
}

func (s *Sitting) memoryTarget(work string, must float64) []string {
	wick, spark := s.median(row{work, Wick}, memoryOf), s.median(row{idleFresh, Spark}, memoryOf)
	if math.IsNaN(spark / wick) {
		return nil
	}
	return []string{work, mebibytes(wick), mebibytes(spark), times(spark / wick), atLeast(spark/wick, must), atLeast(spark/wick, 10)}
}

// printTableTargets has a line for each job on tables that Wick has run.
func (s *Sitting) printTableTargets(jobs []Job) {
	var lines [][]string
	for _, job := range jobs {
		took := func(engine string) float64 { return s.median(row{job.Name, engine}, timeOf) }
		if math.IsNaN(took(Wick)) {
			continue
		}
		ratio, written := took(Wick)/took(DuckDB), ""
		if job.table.Output != query.Lines {
			size := func(r run) float64 { return r.OutputMiB }
			written = mebibytes(s.median(row{job.Name, Wick}, size)) + ", " + mebibytes(s.median(row{job.Name, DuckDB}, size))
		}
		lines = append(lines, []string{
			job.Name, seconds(took(Wick)), seconds(took(DuckDB)), times(ratio), atMost(ratio, job.table.Target),
			seconds(took(Polars)), seconds(took(Spark)), seconds(took(Plain)), written,
		})
	}
	s.printTable([]string{"Work", "Wick", "DuckDB", "Wick over DuckDB", "At most", "Polars", "Spark", "Floor", "Written: Wick, DuckDB"}, lines)
}

// printRuns has a line of medians for each work and engine.
func (s *Sitting) printRuns() {
	var works []string
	var rows []row
	for _, r := range s.runs {
		if !slices.Contains(rows, r.row) {
			works, rows = append(works, r.work), append(rows, r.row)
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return slices.Index(works, a.work) - slices.Index(works, b.work) })
	var lines [][]string
	for _, at := range rows {
		all, spread := s.figures(at, timeOf), ""
		if len(all) > 1 && all[0] > 0 {
			spread = seconds(all[0]) + " to " + seconds(all[len(all)-1])
		}
		disturbed := where(s.runs, func(r run) bool { return r.row == at && r.Disturbed() })
		lines = append(lines, []string{
			at.work, at.engine, seconds(s.median(at, timeOf)), spread,
			seconds(s.median(at, func(r run) float64 { return r.Wall.Seconds() })), seconds(s.median(at, cpuOf)),
			mebibytes(s.median(at, memoryOf)), fmt.Sprint(len(all)), fmt.Sprint(len(disturbed)),
		})
	}
	s.printTable([]string{"Work", "Engine", "Median", "Range", "Wall", "CPU", "Peak RSS", "Runs", "Disturbed"}, lines)
}

func (s *Sitting) printTable(heading []string, lines [][]string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(s.Report)
	for _, cells := range append([][]string{heading, slices.Repeat([]string{"---"}, len(heading))}, lines...) {
		fmt.Fprintf(s.Report, "| %s |\n", strings.Join(cells, " | "))
	}
}

func atLeast(ratio, target float64) string {
	return fmt.Sprintf("%v×: %s", target, verdict(ratio-target))
}

func atMost(ratio, target float64) string {
	return fmt.Sprintf("%v×: %s", target, verdict(target-ratio))
}

// verdict judges a target by the margin with which it was reached.
func verdict(margin float64) string {
	switch {
	case margin >= 0:
		return "met"
	case margin < 0:
		return "**missed**"
	}
	return "not measured"
}

func seconds(s float64) string {
	if s < 1 {
		return figure(s*1000, " ms")
	}
	return figure(s, " s")
}

func mebibytes(mib float64) string { return figure(mib, " MiB") }
func times(ratio float64) string   { return figure(ratio, "×") }

// figure gives at least three digits.
func figure(v float64, unit string) string {
	if !(v > 0) || math.IsInf(v, 0) {
		return unknown
	}
	return fmt.Sprintf("%.*f%s", max(0, 2-int(math.Floor(math.Log10(v)))), v, unit)
}
