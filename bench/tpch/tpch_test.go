// The tests are a package of their own, so that the queries are compiled only once.
package tpch_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wick/wick/bench/internal/query"
	"github.com/wick/wick/bench/tpch"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// answersFile has a digest of what DuckDB made of each query's SQL, on the tables of writeTables.
const answersFile = "testdata/answers.txt"

var duckDB = flag.String("duckdb", "", "`path` of DuckDB, to compare with its rows and record them in "+answersFile)

func TestEachQueryGivesTheAnswerOfItsSQL(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	writeTables(t, s, dir)
	var answers strings.Builder
	for number := 1; number <= 22; number++ {
		job := query.Named(fmt.Sprint("tpch-", number))
		pipeline := rdd.Define(job.Name, func(p *rdd.Plan, dir string) rdd.RDD[string] { return tpch.Queries[number](tpch.DB{Plan: p, Dir: dir}) })
		rows, err := pipeline.On(s, dir).Collect(t.Context())
		check(t, err)
		if *duckDB != "" {
			want := askDuckDB(t, job, dir)
			if diff := cmp.Diff(want, rows); diff != "" {
				t.Errorf("%s (-DuckDB +Wick):\n%s", job.Name, diff)
			}
			rows = want
		}
		all := strings.Join(rows, "\n")
		if strings.Trim(all, "0.") == "" {
			t.Errorf("%s finds nothing in these tables", job.Name)
		}
		fmt.Fprintf(&answers, "%s rows:%d crc:%d\n", job.Name, len(rows), crc32.ChecksumIEEE([]byte(all)))
	}
	if *duckDB != "" {
		check(t, os.WriteFile(answersFile, []byte(answers.String()), 0o644))
	}
	want, err := os.ReadFile(answersFile)
	check(t, err)
	if diff := cmp.Diff(string(want), answers.String()); diff != "" {
		t.Errorf("(-DuckDB +Wick); give -duckdb to see the rows:\n%s", diff)
	}
}

func askDuckDB(t *testing.T, job *query.Job, dir string) []string {
	var script strings.Builder
	for _, file := range job.Inputs {
		fmt.Fprintf(&script, "CREATE VIEW %s AS FROM '%s/*.parquet';\n", file.Table(), file)
	}
	cmd := exec.CommandContext(t.Context(), *duckDB, "-bail", "-list", "-noheader", "-separator", "\t", "-c", script.String()+job.SQL())
	cmd.Dir, cmd.Stderr = dir, t.Output()
	out, err := cmd.Output()
	check(t, err)
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
