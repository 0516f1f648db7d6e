// Package query describes the jobs on tables, once for every engine. The peers run a job's SQL, and Wick runs the
// pipeline that bench/tables has for it.
package query

import (
	"embed"
	"path/filepath"
	"slices"
	"strings"
)

// Format is that of a job's input or output.
type Format string

// The formats. Lines have a tab between values, nothing for a null, and no header.
const (
	Parquet Format = "parquet"
	CSV     Format = "csv"
	JSONL   Format = "jsonl"
	Lines   Format = "lines"
)

// Job is a query on some files.
type Job struct {
	Name   string
	query  string // its file in sql/
	Inputs []File
	Output Format
	// Target is the most that Wick's time may be, over DuckDB's.
	Target float64
	// Floor says that bench/plain has it, as a loop over structs that are already decoded.
	Floor bool
	// TPCH is the number of a query of TPC-H, which has tables of its own, or else 0.
	TPCH int
}

// Jobs are in the order in which they run.
var Jobs = append([]Job{
	{Name: "q1-parquet", query: "q1", Inputs: []File{"lineitem.parquet"}, Output: Lines, Target: 1.5, Floor: true},
	{Name: "q1-jsonl", query: "q1", Inputs: []File{"lineitem.jsonl"}, Output: Lines, Target: 1},
	{Name: "q1-csv", query: "q1", Inputs: []File{"lineitem.csv"}, Output: Lines, Target: 1},
	{Name: "q3", query: "q3", Inputs: []File{"customer.parquet", "orders.parquet", "lineitem.parquet"}, Output: Lines, Target: 3, Floor: true},
	{Name: "csv-to-parquet", query: "copy", Inputs: []File{"lineitem.csv"}, Output: Parquet, Target: 1},
	{Name: "parquet-to-csv", query: "copy", Inputs: []File{"lineitem.parquet"}, Output: CSV, Target: 1},
	{Name: "q1-zstd", query: "q1", Inputs: []File{"lineitem.zstd.parquet"}, Output: Lines, Target: 1.5},
	{Name: "q1-gzip", query: "q1", Inputs: []File{"lineitem.gzip.parquet"}, Output: Lines, Target: 1.5},
	{Name: "q1-csv-gz", query: "q1", Inputs: []File{"lineitem.csv.gz"}, Output: Lines, Target: 1.5},
	{Name: "q1-nulls", query: "q1", Inputs: []File{"lineitem-nulls.parquet"}, Output: Lines, Target: 1.5},
	{Name: "q1-small-files", query: "q1", Inputs: []File{"lineitem.small.parquet"}, Output: Lines, Target: 1.5},
	{Name: "q1-wide-csv", query: "q1", Inputs: []File{"lineitem-wide.csv"}, Output: Lines, Target: 1.5},
	{Name: "wide-copy", query: "copy", Inputs: []File{"lineitem-wide.parquet"}, Output: Parquet, Target: 1.5},
	{Name: "events-jsonl", query: "events", Inputs: []File{"events.jsonl"}, Output: Lines, Target: 1.5},
	{Name: "events-parquet", query: "events", Inputs: []File{"events.parquet"}, Output: Lines, Target: 1.5},
	{Name: "strings-parquet", query: "articles", Inputs: []File{"articles.parquet"}, Output: Lines, Target: 1.5},
	{Name: "strings-csv", query: "articles", Inputs: []File{"articles.csv"}, Output: Lines, Target: 1.5},
}, tpchJobs()...)

// Named returns the job of that name, or nil.
func Named(name string) *Job {
	if i := slices.IndexFunc(Jobs, func(j Job) bool { return j.Name == name }); i >= 0 {
		return &Jobs[i]
	}
	return nil
}

//go:embed sql
var queries embed.FS

// SQL is the job's query, which DuckDB and Spark understand. So does Polars, unless it is of TPC-H.
func (j Job) SQL() string {
	text, _ := queries.ReadFile("sql/" + j.query + ".sql") // a name that is wrong gives an empty query, which fails
	return string(text)
}

// File is the name of a file or a folder among the tables: TABLE[-VARIANT][.NOTE].FORMAT[.gz].
type File string

// Table is its name in a query.
func (f File) Table() string { return string(f[:strings.IndexAny(string(f), "-.")]) }

// Format is that of its rows.
func (f File) Format() Format {
	return Format(filepath.Ext(strings.TrimSuffix(string(f), ".gz"))[1:])
}

// Typed is the Parquet file with the same columns. From it a peer learns the types that Wick has from a struct.
func (f File) Typed() File { return f[:strings.IndexByte(string(f), '.')] + ".parquet" }

// In returns its path.
func (f File) In(dir string) string { return filepath.Join(dir, string(f)) }
