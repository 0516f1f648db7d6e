package engines

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/wick/wick/bench/internal/query"
)

//go:embed polars.py
var polarsProgram string

// Polars runs the jobs of package query, on two threads.
func (l *Lab) Polars(context.Context) (*Engine, error) {
	e, err := l.newEngine()
	if err != nil {
		return nil, err
	}
	e.env = append(e.env, "POLARS_MAX_THREADS=2")
	e.command = func(ctx context.Context, program, data, out string) (*exec.Cmd, error) {
		cmd := e.process(ctx, l.Peers.find("bin/python"), "-I", "-c", polarsProgram, out)
		for name, value := range describe(query.Named(program), data) {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		return cmd, os.Mkdir(out, 0o755)
	}
	return e, nil
}

// describe gives a job to Polars's or Spark's program, as variables. PEER_INPUTS has a line for each input, with
// tabs between its table, its format, its path and that of the Parquet file which has its types.
func describe(job *query.Job, data string) map[string]string {
	var inputs []string
	for _, file := range job.Inputs {
		inputs = append(inputs, fmt.Sprintf("%s\t%s\t%s\t%s", file.Table(), file.Format(), file.In(data), file.Typed().In(data)))
	}
	return map[string]string{"PEER_SQL": job.SQL(), "PEER_INPUTS": strings.Join(inputs, "\n"), "PEER_OUTPUT": string(job.Output)}
}
