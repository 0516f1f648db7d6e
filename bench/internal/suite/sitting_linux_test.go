package suite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/wick/wick/bench/internal/answer"
	"github.com/wick/wick/bench/internal/engines"
	"github.com/wick/wick/bench/internal/input"
	"github.com/wick/wick/bench/internal/meter"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnRealProcesses(t *testing.T) {
	data, err := input.Open(t.TempDir(), 0.01)
	check(t, err)
	lab, err := engines.NewLab(t.Context(), engines.Peers(t.TempDir()), false)
	check(t, err)
	t.Cleanup(func() {
		check(t, lab.Close())
		if left := meter.Look([]int{os.Getpid()}); len(left) != 1 {
			t.Errorf("processes outlived the test: %v", left)
		}
	})
	sit := func(t *testing.T, data input.Set) *Sitting {
		return &Sitting{Lab: lab, Data: data, Repeats: 1, Progress: t.Output(), Report: t.Output()}
	}

	t.Run("every job gives the recorded answer", func(t *testing.T) {
		jobs := append(where(compared, Job.isProgram), jobNamed("groupsort"))
		s := sit(t, data)
		check(t, s.Compare(t.Context(), Comparison{Jobs: jobs, Engines: []string{WickLocal, Wick, Plain}}))
		check(t, s.Err())
		for _, job := range jobs {
			if _, found := answer.Recorded(job.Name, data.Scale); job.isData() && !found {
				t.Errorf("%s has no recorded answer", job.Name)
			}
			for _, engine := range []string{WickLocal, Wick} {
				if !(s.median(row{job.Name, engine}, timeOf) > 0) {
					t.Errorf("%s has no time on %s", job.Name, engine)
				}
			}
		}
	})

	t.Run("a wrong answer fails the sitting and has no time", func(t *testing.T) {
		other := input.Set{Dir: t.TempDir(), Scale: data.Scale}
		check(t, os.WriteFile(filepath.Join(other.Dir, "corpus.txt"), []byte("other words\n"), 0o600))
		s := sit(t, other)
		check(t, s.Compare(t.Context(), Comparison{Jobs: []Job{jobNamed("wordcount")}, Engines: []string{WickLocal}}))
		if err := s.Err(); err == nil || !strings.Contains(err.Error(), "wordcount on wick-local") || len(s.runs) > 0 {
			t.Errorf("got %d runs and the error %v", len(s.runs), err)
		}
	})

	t.Run("a profiled run at a scale with no recorded answer", func(t *testing.T) {
		tenth, err := data.Tenth()
		check(t, err)
		s := sit(t, tenth)
		var dir string
		s.Wick = engines.WickOptions{Profiles: t.TempDir(), Profiled: func(made string) { dir = made }}
		check(t, s.Compare(t.Context(), Comparison{Jobs: []Job{jobNamed("sort")}, Engines: []string{Wick}}))
		check(t, s.Err())
		for _, pattern := range []string{"driver-*.pprof", "worker-*.pprof", "events.jsonl"} {
			if found, _ := filepath.Glob(filepath.Join(dir, pattern)); len(found) == 0 {
				t.Errorf("%s has no %s", dir, pattern)
			}
		}
	})
}
