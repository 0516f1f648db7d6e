package engines

import (
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/wick/wick/bench/internal/answer"
	"github.com/wick/wick/bench/internal/query"
)

//go:embed duckdb/*.sql
var queries embed.FS

// DuckDB runs the queries in duckdb/ and those of package query, on two threads.
func (l *Lab) DuckDB(context.Context) (*Engine, error) {
	e, err := l.newEngine()
	if err != nil {
		return nil, err
	}
	e.command = func(ctx context.Context, program, data, out string) (*exec.Cmd, error) {
		statement, err := l.statement(ctx, program, data)
		if err != nil {
			return nil, err
		}
		cmd := e.process(ctx, l.Peers.DuckDBProgram(), "-bail", "-c", "SET threads = 2", "-c", ".timer on", "-c", statement)
		cmd.Env = append(cmd.Env, "PEER_DATA="+data)
		return cmd, os.Mkdir(out, 0o755) // the queries know it as "out" in their working directory
	}
	return e, nil
}

// duckDBOutputs let each thread write a file of a table, as each of Wick's tasks does.
var duckDBOutputs = map[query.Format]string{
	query.Lines:   `'out/part-0' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '')`,
	query.CSV:     `'out' (FORMAT csv, PER_THREAD_OUTPUT, FILENAME_PATTERN 'part-{i}')`,
	query.Parquet: `'out' (FORMAT parquet, PER_THREAD_OUTPUT, FILENAME_PATTERN 'part-{i}')`,
}

// statement is the whole of a program, since the timer covers one.
func (l *Lab) statement(ctx context.Context, program, data string) (string, error) {
	job := query.Named(program)
	if job == nil {
		text, err := queries.ReadFile("duckdb/" + program + ".sql")
		return string(text), err
	}
	var tables []string
	for _, file := range job.Inputs {
		path := file.In(data)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, "*")
		}
		columns, err := l.columns(ctx, file.Typed().In(data), `%s: ''%s''`)
		if err != nil {
			return "", err
		}
		reader := map[query.Format]string{
			query.Parquet: "read_parquet(" + quoted(path) + ")",
			query.CSV:     "read_csv(" + quoted(path) + `, header = true, escape = '"', auto_detect = false, columns = {` + columns + "})",
			query.JSONL:   "read_ndjson(" + quoted(path) + ", columns = {" + columns + "})",
		}
		tables = append(tables, file.Table()+" AS NOT MATERIALIZED (FROM "+reader[file.Format()]+")")
	}
	sql := job.SQL()
	if rest, found := strings.CutPrefix(sql, "WITH "); found {
		sql = ", " + rest
	}
	return fmt.Sprintf("COPY (WITH %s %s) TO %s", strings.Join(tables, ", "), sql, duckDBOutputs[job.Output]), nil
}

// columns lists those of a Parquet file. format is given each one's name and type.
func (l *Lab) columns(ctx context.Context, path, format string) (string, error) {
	return l.ask(ctx, "SELECT string_agg(printf('"+format+"', column_name, column_type), ', ') FROM (DESCRIBE FROM "+quoted(path)+")")
}

func (l *Lab) ask(ctx context.Context, sql string) (string, error) {
	return output(exec.CommandContext(ctx, l.Peers.DuckDBProgram(), "-list", "-noheader", "-c", sql))
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Digest returns the digest of a job's output. DuckDB reads a table back, and adds up a hash of each row.
func (l *Lab) Digest(ctx context.Context, job *query.Job, data string) answer.Digest {
	switch {
	case job.Output == query.Lines && strings.Contains(job.SQL(), "ORDER BY"):
		return answer.Ordered
	case job.Output == query.Lines:
		return answer.Unordered
	}
	return func(dir string) (string, error) {
		parts := quoted(filepath.Join(dir, "part-*"))
		table := "read_parquet(" + parts + ")"
		if job.Output == query.CSV {
			table = "read_csv(" + parts + `, header = true, delim = ',', quote = '"', all_varchar = true)`
		}
		values, err := l.columns(ctx, job.Inputs[0].Typed().In(data), "%s::%s")
		if err != nil {
			return "", err
		}
		return l.ask(ctx, "SELECT 'rows:' || count(*) || ',hashsum:' || sum(hash("+values+")) FROM "+table)
	}
}
