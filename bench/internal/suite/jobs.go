// Package suite says what the benchmark runs and what Wick must reach, takes the measurements, and prints
// them as Markdown.
package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/bench/internal/answer"
	"github.com/wick/wick/bench/internal/query"
)

// The engines, as flags and tables name them.
const (
	Wick      = "wick"
	WickLocal = "wick-local"
	Spark     = "spark"
	DuckDB    = "duckdb"
	Polars    = "polars"
	Plain     = "go"
)

// Engines lists them all.
var Engines = []string{Wick, WickLocal, Spark, DuckDB, Polars, Plain}

// Job is a piece of work with one right answer.
type Job struct {
	Name string
	// A data job has a digest of its output files. Any other prints its answer.
	digest answer.Digest
	prints string
	// frame and sql say that it has a Spark DataFrame form, and a DuckDB form.
	frame, sql bool
	// must and aim are how many times faster than Spark Wick is to be.
	must, aim float64
	// rival sets the aim instead: at most rivalTimes that engine's time.
	rival      string
	rivalTimes float64
	// table is all that there is to say of a job on tables.
	table *query.Job
}

// idle is not a program, but is chosen like one: it weighs each cluster's daemons.
const idle = "idle"

// compared are the jobs that have targets, in the order in which they run. trivial is first, so that it
// meets a cluster that has never seen the program.
var compared = []Job{
	{Name: "trivial", prints: "3", must: 40, aim: 100},
	{Name: "wordcount", digest: answer.Unordered, frame: true, sql: true, must: 4.5, rival: DuckDB, rivalTimes: 1},
	{Name: "sort", digest: answer.ByKey, sql: true, must: 6, rival: DuckDB, rivalTimes: 1},
	{Name: "join", digest: answer.Unordered, frame: true, sql: true, must: 3, rival: DuckDB, rivalTimes: 1},
	{Name: "pagerank", digest: answer.Ranks, must: 12, rival: Plain, rivalTimes: 1.5},
	{Name: "longkeys", digest: answer.Unordered, must: 4},
	{Name: "structkeys", digest: answer.Unordered, must: 4},
	{Name: "slices", digest: answer.Unordered, must: 4},
	{Name: "order", digest: answer.Ordered, must: 4},
	{Name: "skew", digest: answer.Unordered, must: 4},
	{Name: "tasks", prints: "10000", must: 50, aim: 200},
	{Name: "latency", prints: "200", must: 30, aim: 100},
	{Name: idle},
}

// onTables are the jobs that have targets against DuckDB.
var onTables = func() (jobs []Job) {
	for i, job := range query.Jobs {
		jobs = append(jobs, Job{Name: job.Name, table: &query.Jobs[i]})
	}
	return jobs
}()

// catalogue adds the jobs that have no Spark form.
var catalogue = slices.Concat(compared, onTables, []Job{
	{Name: "groupsort", digest: answer.Ordered},
	{Name: "tasks-100k", prints: "100000"},
	{Name: "tasks-1m", prints: "1000000"},
})

// These names stand for several jobs.
const (
	CoreJobs  = "core"
	TableJobs = "tables"
	TPCHJobs  = "tpch"
)

var groups = map[string][]Job{CoreJobs: compared, TableJobs: where(onTables, Job.OnOwnTables), TPCHJobs: where(onTables, Job.OnTPCH)}

// JobNames lists every job, and then the groups.
func JobNames() []string { return append(names(catalogue), CoreJobs, TableJobs, TPCHJobs) }

func names(jobs []Job) (all []string) {
	for _, j := range jobs {
		all = append(all, j.Name)
	}
	return all
}

// Jobs looks jobs up by name, and returns them in the order in which they run.
func Jobs(wanted ...string) ([]Job, error) {
	for _, name := range wanted {
		wanted = slices.Concat(wanted, names(groups[name]))
		if !slices.Contains(JobNames(), name) {
			return nil, fmt.Errorf("there is no job %q; choose from %s", name, strings.Join(JobNames(), ", "))
		}
	}
	return where(catalogue, func(j Job) bool { return slices.Contains(wanted, j.Name) }), nil
}

func jobNamed(name string) Job { return catalogue[slices.Index(JobNames(), name)] }

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

// OnTables reports whether the job reads tables that DuckDB writes: the benchmark's own, or TPC-H's.
func (j Job) OnTables() bool { return j.table != nil }

// OnOwnTables reports whether it reads the benchmark's own.
func (j Job) OnOwnTables() bool { return j.OnTables() && j.table.TPCH == 0 }

// OnTPCH reports whether it reads TPC-H's.
func (j Job) OnTPCH() bool { return j.OnTables() && j.table.TPCH > 0 }

func (j Job) isData() bool    { return j.digest != nil }
func (j Job) isProgram() bool { return j.Name != idle }
