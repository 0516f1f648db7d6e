package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/e2e/harness"
)

var (
	replayCommand = regexp.MustCompile(`(?m)^\s*(cd .*WICK_REPLAY=.*)$`)
	poisonDigest  = regexp.MustCompile(`poisoned by <\w+>`)
)

// The task is in a later job, and reads shuffles, a cache and a checkpoint of data that no second run of
// the driver would make.
func TestAFailedTaskPrintsACommandThatRunsItAgain(t *testing.T) {
	t.Parallel()
	const password = "correct horse"
	cluster := harness.New(t)
	cluster.Up()
	files := "--files=" + cluster.Write("2026.db", "data") + "#alias"
	for _, c := range []struct{ scenario, mode string }{
		{"poison-write", "--deploy-mode=cluster"},
		{"poison-map", "--deploy-mode=client"},
		{"poison-map", "--master=local[2]"},
	} {
		t.Run(c.mode, func(t *testing.T) {
			s := cluster.In(t)
			without := slices.Clone(s.Env)
			s.Env = append(s.Env, "DB_PASSWORD="+password)
			run := start(t, s, c.scenario, c.mode, files, "--env=DB_PASSWORD", "--conf=wick.checkpoint.dir="+t.TempDir(), "--conf=wick.task.timeout=10m")
			failed := run.Wait().Exits(1, "partition 2", "Delve").Says(0, password)
			command := replayCommand.FindStringSubmatch(failed.Stderr)
			if command == nil {
				t.Fatalf("no command in %v", failed)
			}
			shell := func() harness.Result { return s.Start("/bin/sh", "-c", command[1]).Wait() }
			s.Env = without
			if unset := shell(); unset.Code == 0 || strings.Contains(unset.Stderr, "replaying") {
				t.Fatalf("it ran without its secrets: %v", unset)
			}
			s.Env = append(s.Env, "GATES="+run.gates, "DB_PASSWORD="+password)
			shell().Exits(1, poisonDigest.FindString(failed.Stderr), "tried once").Says(0, password).PrintsOnly("")

			s.Env = append(s.Env, "CURED=1")
			shell().Exits(0, "ran to its end").PrintsOnly("partition 2\n")
			if _, err := os.Stat(filepath.Join(s.Work, "out")); !os.IsNotExist(err) {
				t.Fatalf("the replay touched the job's output: %v", err)
			}
		})
	}
}

func TestWorkersShareResourcesAndOutliveAStuckTask(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up()

	run := start(t, s, "resource")
	run.Wait().Succeeds()
	var workers []string
	harness.Eventually(t, "each resource is closed", func() bool {
		workers, _ = filepath.Glob(filepath.Join(run.gates, "open-*"))
		return !slices.ContainsFunc(workers, func(path string) bool { return !strings.HasSuffix(path, ".closed") })
	})
	for i, path := range workers {
		workers[i] = strings.Split(filepath.Base(path), "-")[1]
	}
	if opened := len(workers); opened == 0 || len(slices.Compact(workers)) != opened {
		t.Fatalf("it was opened %d times, by the processes %v", opened, workers)
	}

	start(t, s, "oversleep", "--conf=wick.task.timeout=1s", "--conf=wick.task.reaper.killTimeout=1ms", "--conf=wick.task.maxFailures=2").Wait().
		Exits(1, "longer than wick.task.timeout (1s)", "tried 2 times", "time.Sleep", "jobs/outside.go:")
}
