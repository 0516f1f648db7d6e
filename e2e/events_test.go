package e2e

import (
	"maps"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

// A word count on two nodes fetches blocks from the other node. Its events tell all that happened,
// and they and its logs are the same after the cluster has been restarted.
func TestEventsTellTheWholeStoryAndAreReplayed(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up()
	s.Write("input/a.txt", "wick wax wick\nflame wick\n")
	s.Write("input/b.txt", "smoke wax wick\nflame ash\n")

	before := map[[2]string]string{}
	for _, mode := range deployModes {
		// An executor fills a node, and the scenario's two map tasks wait for each other.
		app := start(t, s, "words", mode, "--num-executors=2", "--executor-cores=1").Wait().Succeeds().
			PrintsOnly("map[ash:1 flame:2 smoke:1 wax:2 wick:4]\n").App()
		events := s.Events(app)
		wantWholeStory(t, events)
		wantShuffleAcrossNodes(t, events)
		awaitIdle(t, s)
		harness.Eventually(t, "the logs are complete", func() bool { return s.Status(app).Containers == 0 })
		before[[2]string{"events", string(app)}] = s.Natsctl("events", string(app)).Succeeds().Stdout
		before[[2]string{"logs", string(app)}] = s.Natsctl("logs", string(app)).Succeeds().Prints("splitting partition 0", "splitting partition 1").Stdout
	}
	s.Natsctl("down").Succeeds()
	s.Up()
	for command, want := range before {
		s.Natsctl(command[:]...).Succeeds().PrintsOnly(want)
	}
}

func wantWholeStory(t *testing.T, events []wire.Event) {
	t.Helper()
	got := map[wire.EventType]int{}
	for i, e := range events {
		got[e.Type]++
		if e.Seq != uint64(i+1) || e.Version != wire.Version || e.Time.IsZero() {
			t.Errorf("event %d = %+v", i+1, e)
		}
		if got[wire.TaskEnd] > got[wire.TaskStart] || got[wire.StageCompleted] > got[wire.StageSubmitted] || got[wire.JobEnd] > got[wire.JobStart] {
			t.Errorf("event %d ends something that has not started: %+v", i+1, e)
		}
	}
	want := map[wire.EventType]int{
		wire.ApplicationStart: 1, wire.ApplicationEnd: 1, wire.ExecutorAdded: 2, wire.ExecutorRemoved: 2, wire.JobStart: 2, wire.JobEnd: 2,
		wire.StageSubmitted: 2, wire.StageCompleted: 2, wire.TaskStart: 4, wire.TaskEnd: 4,
	}
	if !maps.Equal(got, want) {
		t.Fatalf("events = %v, want %v", got, want)
	}
	first, last := events[0], events[len(events)-1]
	if first.Type != wire.ApplicationStart || last.Type != wire.ApplicationEnd || last.Application.Outcome.Status != wire.StatusSucceeded {
		t.Errorf("the events run from %+v to %+v", first, last)
	}
}

func wantShuffleAcrossNodes(t *testing.T, events []wire.Event) {
	t.Helper()
	var total wire.TaskMetrics
	nodes := map[wire.NodeID]bool{}
	for _, e := range ofType(events, wire.TaskEnd) {
		m := e.Task.Metrics
		if e.Task.Reason != "Success" || m == nil || m.RunTime <= 0 {
			t.Fatalf("task = %+v", e.Task)
		}
		nodes[e.Task.Node] = true
		total.InputRecords += m.InputRecords
		total.InputBytes += m.InputBytes
		total.ShuffleWriteRecords += m.ShuffleWriteRecords
		total.ShuffleReadRecords += m.ShuffleReadRecords
		total.ShuffleReadPeerBytes += m.ShuffleReadPeerBytes
		total.ResultBytes += m.ResultBytes
	}
	// Each file's words are combined before the shuffle: three in one, five in the other.
	if len(nodes) != 2 || total.InputRecords != 4 || total.InputBytes != 50 || total.ShuffleWriteRecords != 8 || total.ShuffleReadRecords != 8 ||
		total.ShuffleReadPeerBytes == 0 || total.ResultBytes == 0 {
		t.Errorf("tasks on %v did %+v", nodes, total)
	}
}
