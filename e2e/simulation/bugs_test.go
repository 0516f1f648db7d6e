package simulation

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var plant = flag.Bool("plant", false, "build the simulation with each planted bug, and expect it to fail")

// bugs each replace one piece of a scheduler's source. caughtBy is part of the failure that must follow.
var bugs = []struct{ name, file, right, wrong, caughtBy string }{
	{
		"RMFreesAContainerBeforeItHasStopped", "services/rm/scheduler/container.go",
		"c.state, c.exit = stopping, exit", "s.complete(c, exit)", "is given more than it has",
	},
	{
		"RMDoesNotReplayALostReply", "services/rm/scheduler/master.go",
		"at.lastCall > 0:\n\t\treturn at.lastReply, nil", "at.lastCall > 0:\n\t\treturn wire.Allocation{}, nil", "after the last fault",
	},
	{
		"AllocatorKeepsAGrantThatItDoesNotUse", "services/am/allocator/requests.go",
		"a.release = append(a.release, g.Container)", "_ = g", "it is charged with",
	},
	{
		"AllocatorNamesNoExecutorsToARestartedRM", "services/am/allocator/allocator.go",
		"a.launch = append(a.launch, wire.ExecutorLaunch{Container: id, Executor: e.id})", "continue", "after the last fault",
	},
	{
		"DAGRerunsOnlyTheLostPartOfARepartition", "internal/engine/scheduler/stages.go",
		"st.outputs != nil && st.outputs.shuffle.OrderSensitive", "false", "wrong answer",
	},
	{
		"DAGMixesTwoOrdersOfACutOutput", "internal/engine/scheduler/recovery.go",
		"cut && changed &&", "cut && changed && false &&", "wrong answer",
	},
	{
		"DAGKeepsCachesThroughARollback", "internal/engine/scheduler/recovery.go",
		"\td.purgeCached(cached)\n", "", "wrong answer",
	},
	{
		"TasksForgetResultsHeldByALostExecutor", "internal/engine/scheduler/executors.go",
		"tasks := slices.Clone(e.holding)", "tasks := slices.Clone(e.holding[:0])", "its jobs have not ended",
	},
}

// Without -plant this only checks that each bug still fits the source.
func TestPlantedBugs(t *testing.T) {
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			file, err := filepath.Abs(filepath.Join("..", "..", bug.file))
			if err != nil {
				t.Fatal(err)
			}
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if n := strings.Count(string(source), bug.right); n != 1 {
				t.Fatalf("%s has %q %d times, and should have it once; bring the bug up to date", bug.file, bug.right, n)
			}
			if !*plant {
				return
			}
			output := simulateWith(t, file, strings.Replace(string(source), bug.right, bug.wrong, 1))
			failure := regexp.MustCompile(`(?s)(seed \d+ fails .*?)\n\s*#`).FindStringSubmatch(output)
			if failure == nil || !strings.Contains(failure[1], bug.caughtBy) {
				t.Fatalf("no seed failed with %q:\n%s", bug.caughtBy, output)
			}
			t.Log(strings.TrimSpace(failure[1]))
		})
	}
}

// simulateWith runs the seeds with another text for one file, which is left as it is.
func simulateWith(t *testing.T, file, source string) string {
	t.Helper()
	dir := t.TempDir()
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {file: changed}})
	if err != nil {
		t.Fatal(err)
	}
	for path, data := range map[string][]byte{changed: []byte(source), overlay: replacements} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-run", "TestSeeds", ".", "-seeds", "20000")
	output, _ := cmd.CombinedOutput() // it should fail, and the caller checks how
	return string(output)
}
