package e2e

import (
	"strings"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

func TestJoinsAdaptAcrossNodesAndAreReplayedAsTheyWerePlanned(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	collector := s.Collect("grpc")
	s.Up()
	app := start(t, s, "both adapt", "--num-executors=2", "--executor-cores=1", "--executor-memory=256m").Wait().Succeeds().Prints("[59050]\n").App()
	var inEvents, inTrace string
	for _, e := range ofType(s.Events(app), wire.StageSubmitted) {
		for _, op := range e.Stage.Operators {
			inEvents += op.Decision
		}
	}

	failed := start(t, s, "adapt-poison").Wait().Exits(1, "poisoned by 50007")
	command := replayCommand.FindStringSubmatch(failed.Stderr)
	if command == nil {
		t.Fatalf("no command in %v", failed)
	}
	s.Env = append(s.Env, "GATES="+t.TempDir())
	s.Start("/bin/sh", "-c", command[1]).Wait().Exits(1, "poisoned by 50007", "tried once")
	s.Env = append(s.Env, "CURED=1")
	s.Start("/bin/sh", "-c", command[1]).Wait().Exits(0, "ran to its end")

	s.Natsctl("down").Succeeds()
	for _, span := range collector.Spans() {
		inTrace += span.Attributes["wick.stage.decisions"]
	}
	for _, decision := range []string{"the left side is not shuffled", "A filter of its keys", "the frequent keys are spread"} {
		if !strings.Contains(inEvents, decision) || !strings.Contains(inTrace, decision) {
			t.Errorf("%q is missing from the events' %q or the trace's %q", decision, inEvents, inTrace)
		}
	}
}
