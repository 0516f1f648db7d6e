package rdd_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
)

// What the engine does for every record stays inlined in a package that imports only rdd.
func TestSmallStepsAreInlinedInAUsersPackage(t *testing.T) {
	compile := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-gcflags=-S", "./testdata/inlined")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0")
	listing, err := compile.CombinedOutput()
	if err != nil || !regexp.MustCompile(`CALL.*\(\*index\)\.probe\(SB\)`).Match(listing) {
		t.Fatalf("the operators were not compiled: %v\n%.2000s", err, listing)
	}
	small := regexp.MustCompile(`CALL.*/(engine\.\(\*(Task|Guard)\)\.(Check|Must|Enter|Leave)|keyed\.\(\*batch\)\.\w+|shuffle\.\(\*Writer\)\.(Room|Took))\(SB\)`)
	if calls := small.FindAllString(string(listing), -1); len(calls) > 0 {
		t.Errorf("these are calls: %q", slices.Compact(slices.Sorted(slices.Values(calls))))
	}
}
