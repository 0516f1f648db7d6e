package nm

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/wick/wick/bus/bustest"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/program"
)

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to hold %q", got, want)
	}
}

func needOrphanAdoption(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lets a keeper adopt orphans")
	}
}

// Containers get the program and their files by alias, and nothing else of the
// node's environment. Blocks outlive their container, and all goes when the application ends.
func TestAnApplicationFromStartToEnd(t *testing.T) {
	r := newRig(t, "SECRET=x", "TZ=UTC", "OTEL_RESOURCE_ATTRIBUTES=a=b", "WICK_CORES=3", "WICK_MEMORY=2g", "WICK_RACK=r1")
	want := wire.NodeInfo{ID: testNode, Rack: "r1", Platform: program.HostPlatform, Capacity: wire.Resources{MemoryMiB: 2048, Cores: 3}}
	want.Isolation = r.last().Node.Isolation
	if got := r.last().Node; got != want {
		t.Errorf("registered as %+v", got)
	}
	source := filepath.Join(t.TempDir(), "source.txt")
	must(t, os.WriteFile(source, []byte("content"), 0o600))
	file, err := r.conn.PutFile(t.Context(), testApp, source)
	must(t, err)
	file.Alias = "lookup.txt"
	binary, err := r.conn.PutProgram(t.Context(), self())
	must(t, err)

	first := scripted("c1", "describe", "run-program", "write-block")
	first.Role, first.Submission.Program, first.Submission.Files = wire.RoleExecutor, binary, []wire.File{file}
	first.TraceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	second := first
	second.ID, second.Submission.Args = "c2", []string{"run-program"}
	r.start(first, second)
	r.exit("c1", 0)
	r.exit("c2", 0)

	v := r.view("c1") // which fails if the repeated orders ran it twice
	if v.Files["lookup.txt"] != "content" || v.Node != want || v.NATSURL != r.url || v.TraceParent != first.TraceParent {
		t.Errorf("the container saw %+v", v)
	}
	wantEnv := []string{"OTEL_RESOURCE_ATTRIBUTES=a=b", "PATH=" + r.binDir, "TMPDIR=" + v.ScratchDir, "TZ=UTC",
		wire.ContainerFileEnv + "=" + filepath.Join(filepath.Dir(v.ScratchDir), "container.json")}
	if slices.Sort(v.Env); !slices.Equal(v.Env, wantEnv) {
		t.Errorf("environment %q, want %q", v.Env, wantEnv)
	}
	if _, err := os.Stat(v.ScratchDir); err == nil {
		t.Error("the scratch folder outlived its container")
	}
	wantText(t, r.fetchBlock(v.BlockAddress), "block")

	r.order(wire.NodeOrders{ExitsSeen: []wire.ContainerID{"c1", "c2"}, EndedApps: []wire.AppID{testApp}})
	await(t, "the application to be forgotten", func() bool { return len(r.last().Apps)+len(r.last().Exited) == 0 })
	if _, err := os.Stat(v.Program); err != nil || len(r.liveFiles()) != 0 {
		t.Errorf("want only the program kept; left %v, program %v", r.liveFiles(), err)
	}
}

// An exit carries the process's code, or 128 + its signal, and the end of its stderr.
func TestExitCarriesItsStatusAndTheEndOfStderr(t *testing.T) {
	r := newRig(t)
	missing, unknown := scripted("missing"), scripted("unknown")
	missing.Role, missing.Submission.Program = wire.RoleExecutor, wire.File{Object: "nothing"}
	unknown.Role = "../../bin/sh"
	r.start(scripted("failed", "fail"), scripted("crashed", "crash"), missing, unknown)

	if got := r.exit("failed", 3); !strings.HasPrefix(got, "wick-am exited with status 3") || !strings.HasSuffix(got, "last words") {
		t.Errorf("diagnostics: %q", got)
	}
	r.exit("crashed", 128+9)
	wantText(t, r.exit("missing", wire.ExitUnknownCause), `no object "nothing"`)
	wantText(t, r.exit("unknown", wire.ExitUnknownCause), "does not know the role")
}

// All of stdout is in JetStream, byte for byte, by the time that the exit is reported.
// Output beyond the limit is dropped, and that is said.
func TestLogsAreCompleteBeforeTheExit(t *testing.T) {
	r := newRig(t, "WICK_LOG_LIMIT=2m")
	r.start(scripted("c1", "flood"), scripted("c2", "flood", "flood"))
	if diagnostics := r.exit("c1", 0); diagnostics != "" || !bytes.Equal(r.log("c1", wire.Stdout), flood()) {
		t.Errorf("stdout differs; diagnostics %q", diagnostics)
	}
	wantText(t, r.exit("c2", 0), "only the first 2097152 of its")
	wantText(t, string(r.log("c2", wire.Stderr)), "stdout is incomplete")
	if !bytes.Equal(r.log("c2", wire.Stdout), append(flood(), flood()...)[:2<<20]) {
		t.Error("the kept part of stdout differs")
	}
}

func TestContainersAndLogsOutlastARestartOfNATS(t *testing.T) {
	dir := t.TempDir()
	server, err := natsserver.Start(natsserver.Options{Dir: dir})
	must(t, err)
	t.Cleanup(func() { server.Stop() })
	must(t, bustest.Connect(t, server.URL()).Provision(t.Context()))
	r := newRigAt(t, server.URL())
	r.start(scripted("c1", "pid", "await-term", "flood", "write-block", "hang"))
	pid := r.pids("c1", 1)[0]

	server.Stop()
	must(t, syscall.Kill(pid, syscall.SIGTERM))
	await(t, "the container to have written", func() bool {
		found, _ := filepath.Glob(filepath.Join(r.dataDir, "live", "blocks", "*", "*.blocks"))
		return len(found) > 0
	})
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(r.url, "nats://"))
	number, _ := strconv.Atoi(port)
	restarted, err := natsserver.Start(natsserver.Options{Dir: dir, Port: number})
	must(t, err)
	server = restarted
	want := append([]byte(strconv.Itoa(pid)+"\n"), flood()...)
	var got []byte
	await(t, "the rest of stdout", func() bool { got = r.log("c1", wire.Stdout); return len(got) >= len(want) })
	if !bytes.Equal(got, want) || !anyAlive([]int{pid}) {
		t.Errorf("got %d bytes of %d, or the container has died", len(got), len(want))
	}
}

// No process survives its container, however that ends, even an orphan that left the group
// and ignores SIGTERM. A stopped container reports the status that was ordered.
func TestNoProcessOutlivesItsContainer(t *testing.T) {
	needOrphanAdoption(t)
	r := newRig(t)
	r.start(scripted("stopped", "orphan", "pid", "hang"), scripted("finished", "orphan", "pid"), scripted("greedy", "orphan", "pid", "hang"))
	greedy := r.pids("greedy", 2)
	pids := slices.Concat(r.pids("stopped", 2), r.pids("finished", 2), greedy)
	must(t, syscall.Kill(greedy[0], gorgeSignal))
	r.order(wire.NodeOrders{Stop: []wire.ContainerExit{{ID: "stopped", Status: wire.ExitStoppedByAM, Diagnostics: "not needed"}}})

	wantText(t, r.exit("stopped", wire.ExitStoppedByAM), "not needed")
	r.exit("finished", 0)
	wantText(t, r.exit("greedy", wire.ExitOverMemory), "MiB of memory, over its limit of 200 MiB")
	if anyAlive(pids) {
		t.Errorf("one of %v survives", pids)
	}
}

func TestAFrozenContainerCanBeStopped(t *testing.T) {
	r := newRig(t)
	r.start(scripted("c1", "pid", "hang"))
	group, err := syscall.Getpgid(r.pids("c1", 1)[0])
	must(t, err)
	if group == syscall.Getpgrp() {
		t.Fatal("the container has no process group of its own")
	}
	must(t, syscall.Kill(-group, syscall.SIGSTOP))
	r.order(wire.NodeOrders{Stop: []wire.ContainerExit{{ID: "c1", Status: wire.ExitStoppedByRM}}})
	r.exit("c1", wire.ExitStoppedByRM)
}

// A node that was declared lost kills its containers and registers afresh, with none.
func TestALostNodeStartsAfresh(t *testing.T) {
	r := newRig(t)
	r.start(scripted("c1", "pid", "hang"))
	pids, before := r.pids("c1", 1), r.last().Instance
	r.order(wire.NodeOrders{Afresh: true})
	await(t, "a new instance", func() bool { return r.last().Instance != before })
	if beat := r.last(); len(beat.Running)+len(beat.Exited) != 0 || anyAlive(pids) {
		t.Errorf("registered with %+v, or the container survives", beat)
	}
}

func TestSIGINTStopsContainersAndReportsThem(t *testing.T) {
	r := newRig(t)
	r.start(scripted("c1", "pid", "hang"))
	pids := r.pids("c1", 1)
	must(t, r.nm.Process.Signal(syscall.SIGINT))
	must(t, r.nm.Wait())
	wantText(t, r.exit("c1", wire.ExitAborted), "node node-1 is shutting down")
	if !r.last().Stopping || anyAlive(pids) || len(r.liveFiles()) != 0 {
		t.Errorf("last heartbeat %+v, files %v", r.last(), r.liveFiles())
	}
}

func TestBadConfigurationIsRefused(t *testing.T) {
	r := newRig(t)
	for variable, want := range map[string]string{
		"WICK_RACK=any":           "another wick-nm is using " + r.dataDir,
		"WICK_NODE_ID=a.b":        "not a valid node id",
		"WICK_MEMORY=plenty":      "WICK_MEMORY",
		"WICK_CORES=-1":           "WICK_CORES is -1",
		"WICK_DATA_DIR=" + self(): "not a directory",
	} {
		out, err := r.command(variable).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v, %q; want %q", variable, err, out, want)
		}
	}
}

func BenchmarkContainerFromOrderToExit(b *testing.B) {
	r := newRig(b)
	var previous []wire.ContainerID
	for i := 0; b.Loop(); i++ {
		id := wire.ContainerID("c" + strconv.Itoa(i))
		r.order(wire.NodeOrders{Start: []wire.ContainerSpec{scripted(id, "pid")}, ExitsSeen: previous})
		r.exit(id, 0)
		previous = []wire.ContainerID{id}
	}
}
