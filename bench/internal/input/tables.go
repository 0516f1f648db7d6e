package input

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed tables.sql
var tablesSQL string

// OpenTables returns the tables, which are in a folder inside dir. Unless they are there, the program duckdb
// writes them first, as tables.sql says.
func OpenTables(ctx context.Context, dir string, scale float64, duckdb string) (Set, error) {
	return openSet(filepath.Join(dir, "tables"), scale, func(s Set) error { return s.runScript(ctx, duckdb, tablesSQL) })
}

// runScript has DuckDB run SQL in the set's folder.
func (s Set) runScript(ctx context.Context, duckdb, script string) error {
	cmd := exec.CommandContext(ctx, duckdb, "-bail")
	cmd.Dir, cmd.Env, cmd.Stdin = s.Dir, append(os.Environ(), fmt.Sprint("SCALE=", s.Scale)), strings.NewReader(script)
	if printed, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("write the tables in %s: %w\n%s", s.Dir, err, printed)
	}
	return nil
}
