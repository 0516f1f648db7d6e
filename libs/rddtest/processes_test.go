package rddtest_test

import (
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// setLate stands for a variable that a driver sets, and its workers never do.
var setLate int64

// probe yields one fact about each of two tasks.
var probe = rdd.Define("probe", func(p *rdd.Plan, fact string) numbers {
	tasks := p.Counter("tasks")
	return rdd.MapPartitions(rdd.Range(p, 0, 0, rdd.Partitions(2)), func(t *rdd.Task, _ iter.Seq[int64], emit func(int64)) error {
		tasks.Add(1)
		switch fact {
		case "process":
			emit(int64(os.Getpid()))
		case "attempt":
			emit(int64(t.Attempt()))
		case "variable":
			emit(setLate)
		case "exit":
			os.Exit(3)
		default:
			text, err := os.ReadFile(fact)
			emit(int64(len(text)))
			return err
		}
		return nil
	})
})

var shuffled = rdd.Define("shuffled", func(p *rdd.Plan, n int64) numbers {
	return rdd.Repartition(rdd.Range(p, 0, n, rdd.Partitions(3)).Cache(), 4)
})

func TestProcessesRunEachTaskTwiceAwayFromTheDriver(t *testing.T) {
	s := rddtest.Processes(t)
	setLate = 7
	defer func() { setLate = 0 }()
	wantRecords(t, probe.On(s, "variable"), []int64{0, 0})

	attempts := probe.On(s, "attempt")
	wantRecords(t, attempts, []int64{1, 1})
	wantCount(t, attempts, "tasks", 2)

	got, err := shuffled.On(s, 100).Collect(t.Context())
	if slices.Sort(got); err != nil || !slices.Equal(got, upTo(100)) {
		t.Fatalf("got %v, %v", got, err)
	}
	wantError(t, dataset(s, func(p *rdd.Plan) numbers { return rdd.Range(p, 0, 1) }).Run(t.Context()), "call rdd.Define at package level")
}

func TestProcessesShareTheTasksOfASubtest(t *testing.T) {
	t.Run("with (odd) name[s]", func(t *testing.T) {
		ids, err := probe.On(rddtest.Processes(t, rdd.Set("wick.task.forceRetry", "false")), "process").Collect(t.Context())
		if err != nil || ids[0] == ids[1] || slices.Contains(ids, int64(os.Getpid())) {
			t.Fatalf("the tasks ran in %v, %v", ids, err)
		}
	})
}

func TestAWorkerThatCrashesFailsItsTest(t *testing.T) {
	const inner = "WICK_TEST_CRASH"
	if os.Getenv(inner) != "" {
		t.Log(probe.On(rddtest.Processes(t), "exit").Run(t.Context()))
		return
	}
	test := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	test.Env = append(os.Environ(), inner+"=1")
	if out, err := test.CombinedOutput(); err == nil || !strings.Contains(string(out), "a worker process has ended (exit status 3)") {
		t.Fatalf("the test ended with %v:\n%s", err, out)
	}
}

func TestFilesAreFoundByTheirAliases(t *testing.T) {
	for i, start := range []func(*testing.T, ...rdd.Setting) *rdd.Session{
		func(t *testing.T, with ...rdd.Setting) *rdd.Session { return rddtest.SessionWith(t, with...) },
		rddtest.Processes,
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "2026.db")
			if err := os.WriteFile(path, []byte("abc"), 0o600); err != nil {
				t.Fatal(err)
			}
			wantRecords(t, probe.On(start(t, rdd.Set("wick.files", path+"#geo.db,rddtest.go")), "geo.db"), []int64{3, 3})
		})
	}
}
