package executor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
	"github.com/wick/wick/internal/container"
	"github.com/wick/wick/internal/daemon"
	"github.com/wick/wick/internal/telemetry"
)

const traceID = "0102030405060708090a0b0c0d0e0f10"

// The test binary is also the executor and the worker, chosen by its environment.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv(bus.WorkerSocketEnv) != "":
		runFakeWorker()
	case os.Getenv(bus.ContainerFileEnv) != "":
		daemon.Main("wick-executor", "", func(ctx context.Context, _ struct{}, tel *telemetry.Provider) error {
			return Run(ctx, must(container.Load()), tel)
		})
	default:
		goleak.VerifyTestMain(m)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// workerReport is the body of the fake worker's LaunchedExecutor.
type workerReport struct {
	Config  bus.WorkerConfig
	Args    []string
	Env     map[string]string
	Scratch int // files found in its scratch folder
}

// runFakeWorker takes each task's body as a command, and echoes every other frame.
func runFakeWorker() {
	pipe := bus.NewPipe(os.NewFile(uintptr(must(strconv.Atoi(os.Getenv(bus.WorkerSocketEnv)))), "executor"))
	send := func(kind bus.FrameKind, body string) { pipe.Send(bus.Frame{Kind: kind, Body: []byte(body)}) }
	var silent atomic.Bool
	for {
		frames, err := pipe.Receive()
		if err != nil {
			os.Exit(1)
		}
		for _, f := range frames {
			switch command := string(f.Body); {
			case f.Kind == bus.FrameConfigure && os.Getenv("NEVER_LAUNCH") == "":
				send(bus.FrameLaunchedExecutor, describeWorker(f.Body))
				go func() {
					for ; !silent.Load(); time.Sleep(20 * time.Millisecond) {
						send(bus.FrameHeartbeat, "")
					}
				}()
			case f.Kind == bus.FrameShutdown:
				fmt.Println("worker shut down")
				os.Exit(0)
			case f.Kind == bus.FrameToWorker:
				send(bus.FrameToDriver, command)
			case command == "panic":
				for i := range 1000 {
					send(bus.FrameStatusUpdate, strconv.Itoa(i))
					go func() { select {} }() // lengthens the stacks
				}
				check(pipe.Drain(context.Background()))
				panic("the user's message")
			case command == "stuck":
				send(bus.FrameStuckTask, "task 7 ignores its kill")
			case command == "freeze":
				silent.Store(true)
			case command == "deaf":
				send(bus.FrameStatusUpdate, command)
				time.Sleep(time.Hour)
			case f.Kind != bus.FrameConfigure:
				send(bus.FrameStatusUpdate, command)
			}
		}
	}
}

func describeWorker(config []byte) string {
	report := workerReport{Args: os.Args[1:], Env: map[string]string{}}
	check(json.Unmarshal(config, &report.Config))
	for _, name := range []string{"GOMAXPROCS", "GOMEMLIMIT", "COLOUR", bus.ContainerFileEnv} {
		if value, ok := os.LookupEnv(name); ok {
			report.Env[name] = value
		}
	}
	report.Scratch = len(must(os.ReadDir(report.Config.ScratchDir)))
	check(os.WriteFile(filepath.Join(report.Config.ScratchDir, "spill"), nil, 0o600))
	return string(must(json.Marshal(report)))
}

// rig is a fake driver, and the executor process that it talks to.
type rig struct {
	t         testing.TB
	conn      *bus.Conn
	container bus.Container
	process   *exec.Cmd
	output    bytes.Buffer
	request   bus.RegisterExecutor
	trace     string
	pipe      *bus.Pipe
	pending   []bus.Frame
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return prepareRig(t)
}

func prepareRig(t testing.TB) *rig {
	url := bustest.Start(t)
	return &rig{t: t, conn: bustest.Connect(t, url), container: bus.Container{
		Version: bus.Version, NATSURL: url, Node: bus.NodeInfo{ID: "node-1", Rack: "/rack"},
		Program: must(os.Executable()), BlockDir: "/blocks", BlockAddress: "127.0.0.1:1", ScratchDir: t.TempDir(),
		ContainerSpec: bus.ContainerSpec{
			RunningContainer: bus.RunningContainer{ID: "container_1", App: "application_1_0001", Attempt: 2, Resources: bus.Resources{MemoryMiB: 128, Cores: 3}},
			Role:             bus.RoleExecutor, Executor: 5, TraceParent: "00-" + traceID + "-0102030405060708-01",
			Submission: bus.Submission{
				Args: []string{"-n", "a b"}, Env: map[string]string{"COLOUR": "red", "GOTRACEBACK": "all"},
				Settings: map[string]string{"wick.network.timeout": "60s"},
			},
		},
	}}
}

func (r *rig) start() {
	file := filepath.Join(r.t.TempDir(), "container.json")
	check(os.WriteFile(file, must(json.Marshal(r.container)), 0o600))
	r.process = exec.CommandContext(r.t.Context(), must(os.Executable()))
	r.process.Env = []string{bus.ContainerFileEnv + "=" + file}
	r.process.Stdout, r.process.Stderr = &r.output, &r.output
	check(r.process.Start())
	r.t.Cleanup(func() { _ = r.process.Wait() }) // the test's context has killed it by then
}

func (r *rig) serve(driver int, handle func(context.Context, bus.RegisterExecutor) (bus.RegisteredExecutor, error)) {
	r.t.Cleanup(must(bus.RegisterExecutorRoute(r.container.App, driver).Serve(r.conn, handle)).Close)
}

// accept starts the executor, answers its registration with these settings, and opens the link.
func (r *rig) accept(settings ...string) {
	answer := bus.RegisteredExecutor{Settings: map[string]string{"wick.network.timeout": "60s"}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		answer.Settings[key] = value
	}
	var registered atomic.Bool
	done := make(chan struct{})
	r.serve(r.container.Attempt, func(ctx context.Context, req bus.RegisterExecutor) (bus.RegisteredExecutor, error) {
		if !registered.Swap(true) {
			r.request, r.trace = req, trace.SpanContextFromContext(ctx).TraceID().String()
			close(done)
		}
		return answer, nil
	})
	r.start()
	select {
	case <-done:
	case <-time.After(time.Minute):
		r.t.Fatal("the executor did not register")
	}
	link := bus.LinkConfig{Instance: r.request.Instance, KeepAlive: 20 * time.Millisecond, Timeout: time.Minute}
	link.Send, link.Receive = r.container.App.ExecutorLink(r.container.Executor)
	r.pipe = bus.NewPipe(must(r.conn.OpenLink(r.t.Context(), link)))
	r.t.Cleanup(func() { r.pipe.Close() })
}

func (r *rig) send(kind bus.FrameKind, generation uint32, body string) {
	r.pipe.Send(bus.Frame{Kind: kind, Generation: generation, Body: []byte(body)})
}

// expect returns the body of the next frame. It skips heartbeats, unless it is asked for one.
func (r *rig) expect(kind bus.FrameKind, generation uint32) string {
	for {
		if len(r.pending) == 0 {
			var err error
			if r.pending, err = r.pipe.Receive(); err != nil {
				r.t.Fatalf("waiting for a frame of kind %d: %v", kind, err)
			}
		}
		f := r.pending[0]
		r.pending = r.pending[1:]
		if f.Kind == kind && f.Generation == generation {
			return string(f.Body)
		}
		if f.Kind != bus.FrameHeartbeat {
			r.t.Fatalf("got kind %d of generation %d (%.200q), want kind %d of generation %d", f.Kind, f.Generation, f.Body, kind, generation)
		}
	}
}

func (r *rig) expectLaunch(generation uint32) (report workerReport) {
	r.t.Helper()
	check(json.Unmarshal([]byte(r.expect(bus.FrameLaunchedExecutor, generation)), &report))
	return report
}

func (r *rig) expectLoss(generation uint32) (lost bus.WorkerLost) {
	r.t.Helper()
	check(json.Unmarshal([]byte(r.expect(bus.FrameWorkerLost, generation)), &lost))
	return lost
}

func (r *rig) expectClose() {
	r.t.Helper()
	var err error
	for err == nil {
		_, err = r.pipe.Receive()
	}
	if !errors.Is(err, io.EOF) {
		r.t.Errorf("the link ended with %v", err)
	}
}

// expectExit also shows that no worker is left, since one would keep the executor's output open.
func (r *rig) expectExit(code int, text string) {
	r.t.Helper()
	_ = r.process.Wait()
	if got := r.process.ProcessState.ExitCode(); got != code || !strings.Contains(r.output.String(), text) {
		r.t.Errorf("exit %d, want %d and %q in:\n%.3000s", got, code, text, &r.output)
	}
	if left := must(os.ReadDir(r.container.ScratchDir)); len(left) > 0 && code >= 0 {
		r.t.Errorf("temporary files are left: %v", left)
	}
}
