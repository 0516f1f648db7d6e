package nm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/program"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/internal/node/agent"
	"github.com/wick/wick/internal/node/blocks"
	containerfile "github.com/wick/wick/internal/node/containerfile"
	"github.com/wick/wick/services/nm/internal/process"
)

// gorgeSignal makes an orphan take more memory than its container has. Unasked, it could get the
// container killed before the test has learnt its process id.
const gorgeSignal = syscall.SIGUSR1

// The test binary plays every process, by the name under which it is started.
func TestMain(m *testing.M) {
	process.KeeperMain()
	switch filepath.Base(os.Args[0]) {
	case "wick-nm":
		startup.Main("wick-nm", "", Run)
	case "wick-am", "wick-executor":
		os.Exit(playContainer())
	case "stray":
		signal.Ignore(syscall.SIGTERM)
		told := make(chan os.Signal, 1)
		signal.Notify(told, gorgeSignal)
		fmt.Print(outerPID())
		os.Stdout.Close()
		<-told
		held := bytes.Repeat([]byte{1}, 300<<20)
		time.Sleep(time.Hour)
		os.Exit(int(held[0]))
	case "straying-parent":
		stray := &exec.Cmd{Path: self(), Args: []string{"stray"}, Env: []string{"PATH=" + os.Getenv("PATH")}, Stdout: os.Stdout, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
		check(stray.Start())
		os.Exit(0)
	}
	program.Mark() // and it is the user's program too
	goleak.VerifyTestMain(m)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func self() string {
	path, err := os.Executable()
	check(err)
	return path
}

// view is what a container sees.
type view struct {
	wire.Container
	Env   []string
	Files map[string]string
}

// playContainer takes the submission's arguments as steps.
func playContainer() int {
	c, err := containerfile.Load()
	check(err)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	for _, step := range c.Submission.Args {
		switch step {
		case "describe":
			v := view{Container: c, Env: os.Environ(), Files: map[string]string{}}
			for _, f := range c.Submission.Files {
				data, err := os.ReadFile(f.Alias)
				check(err)
				v.Files[f.Alias] = string(data)
			}
			check(json.NewEncoder(os.Stdout).Encode(v))
		case "run-program":
			check(exec.Command(c.Program, "-test.list=^$").Run())
		case "write-block":
			w, err := blocks.Create(filepath.Join(c.BlockDir, blocks.FileName(0, 0)), 1)
			check(err)
			check(w.Append(0, []byte("block")))
			_, err = w.Commit()
			check(err)
		case "flood":
			os.Stdout.Write(flood())
		case "orphan": // it leaves the group, loses its parent and ignores SIGTERM
			pid, err := (&exec.Cmd{Path: self(), Args: []string{"straying-parent"}}).Output()
			check(err)
			fmt.Printf("%s\n", pid)
		case "fill-cache": // more than its memory
			f, err := os.Create(filepath.Join(c.ScratchDir, "large"))
			check(err)
			for block, left := make([]byte, 1<<20), 3*c.Resources.MemoryMiB; left > 0; left-- {
				_, err = f.Write(block)
				check(err)
			}
		case "gorge":
			fmt.Println(len(bytes.Repeat([]byte{1}, 300<<20)))
		case "pid":
			fmt.Println(outerPID())
		case "await-term":
			<-terminated
			fmt.Fprint(os.Stderr, "terminated")
		case "whoami":
			check(os.WriteFile("/dev/stdout", fmt.Append(nil, os.Getuid(), os.Getgid(), os.Getenv("HOME") == filepath.Join(c.ScratchDir, "../work")), 0))
		case "hang":
			time.Sleep(time.Hour)
		case "fail":
			fmt.Fprintf(os.Stderr, "%s\nlast words\n", bytes.Repeat([]byte("chatter "), 5000))
			return 3
		case "crash":
			check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
			time.Sleep(time.Hour)
		}
	}
	return 0
}

func flood() (data []byte) {
	for i := range 200_000 {
		data = append(strconv.AppendInt(data, int64(i), 10), 0xff, 0, '\r')
	}
	return data
}

const (
	testApp  wire.AppID  = "application_1_0001"
	testNode wire.NodeID = "node-1"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// rig is a real NATS server, a real wick-nm, and a ResourceManager that orders what the test says.
type rig struct {
	testing.TB
	url, dataDir, binDir string
	conn                 *bus.Conn
	nm                   *exec.Cmd

	mu     sync.Mutex
	beat   wire.NodeHeartbeat
	orders wire.NodeOrders
}

func newRig(t testing.TB, env ...string) *rig { return newRigAt(t, bustest.Start(t), env...) }

func newRigAt(t testing.TB, url string, env ...string) *rig {
	r := &rig{TB: t, url: url, dataDir: t.TempDir(), binDir: t.TempDir(), conn: bustest.Connect(t, url)}
	for _, name := range []string{"wick-am", "wick-executor"} {
		must(t, os.Symlink(self(), filepath.Join(r.binDir, name)))
	}
	tellPIDs(t, r.binDir)
	sub, err := bus.Serve(r.conn, wire.NodeHeartbeatRoute, func(_ context.Context, beat wire.NodeHeartbeat) (wire.NodeOrders, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.beat = beat
		return r.orders, nil
	})
	must(t, err)
	t.Cleanup(sub.Close)
	r.startNM(env...)
	return r
}

func (r *rig) command(env ...string) *exec.Cmd {
	return &exec.Cmd{Path: self(), Args: []string{"wick-nm"}, Env: append([]string{
		"PATH=" + r.binDir, "WICK_NATS_URL=" + r.url, "WICK_NODE_ID=" + string(testNode), "WICK_DATA_DIR=" + r.dataDir,
	}, env...)}
}

func (r *rig) startNM(env ...string) {
	before, nm := r.last(), r.command(env...)
	nm.Stderr = r.Output()
	must(r, nm.Start())
	r.Cleanup(func() {
		_ = nm.Process.Signal(syscall.SIGINT)
		_ = nm.Wait()
	})
	r.nm = nm
	await(r, "the node to register", func() bool {
		return r.last().Instance != before.Instance || r.last().Seq/agent.SeqsPerRun > before.Seq/agent.SeqsPerRun
	})
}

func (r *rig) last() wire.NodeHeartbeat {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.beat
}

// order publishes orders, and answers every heartbeat with them until the next.
func (r *rig) order(o wire.NodeOrders) {
	r.mu.Lock()
	defer r.mu.Unlock()
	o.Instance, o.Seq = r.beat.Instance, r.orders.Seq+1
	r.orders = o
	must(r, bus.Publish(r.Context(), r.conn, wire.OrdersTopic(testNode), o))
}

func (r *rig) start(specs ...wire.ContainerSpec) { r.order(wire.NodeOrders{Start: specs}) }

// scripted describes a container that needs no program.
func scripted(id wire.ContainerID, steps ...string) wire.ContainerSpec {
	return wire.ContainerSpec{
		RunningContainer: wire.RunningContainer{ID: id, App: testApp, Attempt: 1, Resources: wire.Resources{MemoryMiB: 200}},
		Role:             wire.RoleMaster,
		Submission:       wire.Submission{DeployMode: wire.ClientMode, Args: steps},
	}
}

func (r *rig) exit(id wire.ContainerID, want wire.ExitStatus) (diagnostics string) {
	r.Helper()
	var exit wire.ContainerExit
	await(r, "the exit of "+string(id), func() bool {
		return slices.ContainsFunc(r.last().Exited, func(e wire.ContainerExit) bool { exit = e; return e.ID == id })
	})
	if exit.Status != want {
		r.Fatalf("%s: status %d, want %d: %s", id, exit.Status, want, exit.Diagnostics)
	}
	return exit.Diagnostics
}

func (r *rig) log(id wire.ContainerID, out wire.Output) (data []byte) {
	must(r, r.conn.ReadLogs(r.Context(), bus.LogQuery{App: testApp, Container: id, Output: out}, nil, func(c bus.LogChunk) error {
		data = append(data, c.Data...)
		return nil
	}))
	return data
}

func (r *rig) view(id wire.ContainerID) (v view) {
	must(r, json.Unmarshal(r.log(id, wire.Stdout), &v))
	return v
}

// pids waits for a container to have printed n process ids.
func (r *rig) pids(id wire.ContainerID, n int) (pids []int) {
	await(r, "process ids", func() bool {
		pids = nil
		for line := range bytes.Lines(r.log(id, wire.Stdout)) {
			pid, err := strconv.Atoi(string(bytes.TrimSpace(line)))
			must(r, err)
			pids = append(pids, pid)
		}
		return len(pids) == n
	})
	return pids
}

func anyAlive(pids []int) bool {
	return slices.ContainsFunc(pids, func(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) })
}

// liveFiles lists the files that the node holds for applications.
func (r *rig) liveFiles() (names []string) {
	must(r, filepath.WalkDir(filepath.Join(r.dataDir, "live"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "node.json" {
			names = append(names, entry.Name())
		}
		return err
	}))
	return names
}

func (r *rig) fetchBlock(address string) string {
	var client blocks.Client
	defer client.Close()
	resp, err := client.Fetch(r.Context(), address, blocks.Request{App: string(testApp), Tasks: []int64{0}})
	must(r, err)
	defer resp.Close()
	_, err = resp.Next()
	must(r, err)
	data, err := io.ReadAll(resp)
	must(r, err)
	return string(data)
}
