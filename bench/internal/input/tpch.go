package input

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed tpch.sql
var tpchSQL string

// OpenTPCH returns the eight tables of TPC-H as Parquet, in a folder inside dir. Unless they are there, the checkout's
// bench/dbgen first writes their rows as text, and the program duckdb converts that, as tpch.sql says.
func OpenTPCH(ctx context.Context, dir string, scale float64, duckdb, checkout string) (Set, error) {
	return openSet(filepath.Join(dir, "tpch"), scale, func(s Set) error {
		text := filepath.Join(s.Dir, "text")
		if err := os.MkdirAll(text, 0o755); err != nil {
			return err
		}
		defer os.RemoveAll(text)
		cmd := exec.CommandContext(ctx, "go", "run", ".", fmt.Sprint(scale), text)
		cmd.Dir, cmd.Env = filepath.Join(checkout, "bench", "dbgen"), append(os.Environ(), "GOWORK=off")
		if printed, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("write the rows of TPC-H in %s: %w\n%s", text, err, printed)
		}
		return s.runScript(ctx, duckdb, tpchSQL)
	})
}
