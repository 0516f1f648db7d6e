package simulation

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	firstSeed   = flag.Uint64("first", 1, "the first seed")
	seedCount   = flag.Uint64("seeds", 1000, "how many seeds to run")
	maxFailures = flag.Int("failures", 1, "stop once this many seeds have failed")
	scriptFile  = flag.String("script", "", "replay this script, and not those in testdata")
	traced      = flag.Bool("trace", false, "print all that happens in a replay")
)

func TestSeeds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1600)) // the live heap is tiny
	var (
		taken   atomic.Uint64
		workers sync.WaitGroup
		mu      sync.Mutex
		failed  = map[uint64]string{}
		total   = tally{}
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for enough := false; !enough; {
				n := taken.Add(1)
				if n > *seedCount {
					return
				}
				seed, counts := *firstSeed+n-1, tally{"seeds": 1}
				failure := run(randomScript(seed), nil, counts)
				mu.Lock()
				for what, n := range counts {
					total[what] += n
				}
				if failure != "" {
					failed[seed] = failure
				}
				enough = len(failed) >= *maxFailures
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%9d %s", total[what], what)
	}
	for _, seed := range slices.Sorted(maps.Keys(failed))[:min(len(failed), *maxFailures)] {
		s, failure := shrink(randomScript(seed), failed[seed])
		t.Errorf("seed %d fails %s\n\n%v%v\nSave that script, and replay it with:\n"+
			"go test ./e2e/simulation -run Replay -trace -script \"$PWD/script.txt\"\n"+
			"Or run the seed with all its faults:\ngo test ./e2e/simulation -run Seeds -first %d -seeds 1",
			seed, failure, newSetup(seed), s, seed)
	}
}

func TestReplay(t *testing.T) {
	files := []string{*scriptFile}
	if *scriptFile == "" {
		files, _ = filepath.Glob("testdata/*.txt") // the pattern is valid
	}
	var trace io.Writer
	if *traced {
		trace = os.Stdout
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		s, err := parseScript(string(text))
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		if failure := run(s, trace, tally{}); failure != "" {
			t.Errorf("%s fails %s", file, failure)
		}
	}
}

// The second run is of the script as a failure prints it. Tracing is slow, so this takes one seed in 25.
func TestSameSeedGivesSameTrace(t *testing.T) {
	for i := range *seedCount / 25 {
		s := randomScript(*firstSeed + i)
		printed, err := parseScript(fmt.Sprint(newSetup(s.seed), s))
		if err != nil || !reflect.DeepEqual(printed, s) {
			t.Fatalf("the script\n%v\nis read as\n%v\nwith error %v", s, printed, err)
		}
		var first, second strings.Builder
		run(s, &first, tally{})
		run(printed, &second, tally{})
		if first.Len() == 0 {
			t.Fatalf("seed %d leaves no trace", s.seed)
		}
		a, b := strings.Split(first.String()+"end", "\n"), strings.Split(second.String()+"end", "\n")
		for line := range min(len(a), len(b)) {
			if a[line] != b[line] {
				t.Fatalf("two runs of seed %d differ at line %d:\n%s\n%s", s.seed, line+1, a[line], b[line])
			}
		}
	}
}

func TestBadScriptNamesItsLine(t *testing.T) {
	for _, line := range []string{"seed x", "kill node", "at 1s melt node 0 for 1s", "at soon kill node 0 for 1s", "at 1s kill node -1 for 1s"} {
		if _, err := parseScript("seed 1\n" + line); err == nil || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("%q gives %v", line, err)
		}
	}
}
