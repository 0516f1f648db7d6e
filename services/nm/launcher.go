package nm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/telemetry"
	"github.com/wick/wick/services/nm/internal/cgroup"
	"github.com/wick/wick/services/nm/internal/fetch"
	"github.com/wick/wick/services/nm/internal/output"
	"github.com/wick/wick/services/nm/internal/process"
)

// logPatience is how long an exit waits for logs that JetStream is not taking. An election takes up to 9 s.
const logPatience = 10 * time.Second

// launcher takes containers from their orders to their exits. It is safe for concurrent use.
type launcher struct {
	conn         *bus.Conn
	tracer       trace.Tracer
	node         bus.NodeInfo
	natsURL      string
	blockAddress string
	logLimit     int64
	dir          *dataDir
	programs     *fetch.Cache
	memory       memoryWatch

	mu   sync.Mutex
	apps map[bus.AppID]*appFiles
}

type appFiles struct {
	cache    *fetch.Cache
	keepLogs atomic.Bool // JetStream lacks some
}

// stopOrder is the cause with which a container's context is cancelled.
type stopOrder struct {
	status bus.ExitStatus
	why    string
}

func (s *stopOrder) Error() string { return s.why }

// container is what one launch has acquired so far.
type container struct {
	bus.Container
	app            *appFiles
	releases       []func()
	stdout, stderr *output.Log
	tree           *process.Tree
	cgroup         cgroup.Group // empty if its memory is sampled
}

// run returns once the container's processes and files have gone and its logs are shipped.
// Cancelling ctx with a [stopOrder] stops it.
func (l *launcher) run(ctx context.Context, spec bus.ContainerSpec) bus.ContainerExit {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &container{Container: bus.Container{
		Version: bus.Version, ContainerSpec: spec, Node: l.node, NATSURL: l.natsURL, BlockAddress: l.blockAddress,
		BlockDir: l.dir.blocks(spec.App), ScratchDir: filepath.Join(l.dir.container(spec.ID), "scratch"),
		DiagnosticsFile: filepath.Join(l.dir.container(spec.ID), "diagnostics"),
	}}

	var status bus.ExitStatus
	var why string
	var stopped bool
	if err := l.launch(ctx, c); err != nil {
		status, why = bus.ExitUnknownCause, fmt.Sprintf("node %s cannot start the container: %v", l.node.ID, err)
		stopped = ctx.Err() != nil
	} else {
		slog.Info("container started", "container", c.ID, "role", c.Role, "group", c.tree.PID())
		go l.memory.enforce(ctx, c, stop)
		var code int
		if code, stopped = c.tree.Wait(ctx.Done()); code != 0 {
			status, why = bus.ExitStatus(code), fmt.Sprintf("wick-%s exited with status %d", c.Role, code)
		}
	}
	if order, ok := errors.AsType[*stopOrder](context.Cause(ctx)); ok && stopped {
		status, why = order.status, order.why
	} else if order := c.killedByKernel(); order != nil {
		status, why = order.status, order.why
	}

	lines := append([]string{why}, c.closeLogs()...)
	if own := c.ownDiagnostics(); status > 0 && own != "" {
		lines[0] = own
	} else if failed := status > 0 || status == bus.ExitOverMemory; failed && c.stderr != nil && c.stderr.Tail() != "" {
		lines = append(lines, "Its stderr ends:", c.stderr.Tail())
	}
	removeTree(l.dir.container(c.ID))
	for _, release := range c.releases {
		release()
	}
	return bus.ContainerExit{ID: c.ID, Status: status, Diagnostics: strings.TrimSpace(strings.Join(lines, "\n"))}
}

// ownDiagnostics returns the start of what the container wrote about its failure, if anything.
func (c *container) ownDiagnostics() string {
	f, err := os.Open(c.DiagnosticsFile)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, fullDiagnostics)) // a part is better than none
	return strings.ToValidUTF8(string(text), "")
}

func (l *launcher) launch(ctx context.Context, c *container) (err error) {
	ctx, span := l.tracer.Start(telemetry.WithTraceParent(ctx, c.TraceParent), "launch container", trace.WithAttributes(
		attribute.String("wick.app", string(c.App)), attribute.String("wick.container", string(c.ID)),
		attribute.String("wick.node", string(l.node.ID)), attribute.String("wick.role", string(c.Role))))
	defer func() {
		if err != nil {
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
	}()
	c.TraceParent = telemetry.TraceParent(ctx)

	daemon, err := findDaemon(c.Role)
	if err != nil {
		return err
	}
	if c.app, err = l.openApp(c.App); err != nil {
		return err
	}
	dir := l.dir.container(c.ID)
	workDir, file := filepath.Join(dir, "work"), filepath.Join(dir, "container.json")
	for _, path := range []string{workDir, c.ScratchDir, c.BlockDir, l.dir.logs(c.App)} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
	}
	if runsProgram := c.Role != bus.RoleMaster || c.Submission.DeployMode != bus.ClientMode; runsProgram {
		if err := l.fetch(ctx, c, workDir); err != nil {
			return err
		}
	}
	content, err := json.Marshal(c.Container)
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return err
	}
	if c.stdout, err = l.createLog(c, bus.Stdout); err != nil {
		return err
	}
	if c.stderr, err = l.createLog(c, bus.Stderr); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	l.memory.confine(c)
	c.tree, err = process.Start(process.Command{
		Path: daemon, Dir: workDir, Stdout: c.stdout, Stderr: c.stderr, Traced: span.IsRecording(), Cgroup: c.cgroup,
		Env: append(inheritedEnv(), "TMPDIR="+c.ScratchDir, bus.ContainerFileEnv+"="+file),
	})
	return err
}

func (l *launcher) fetch(ctx context.Context, c *container, workDir string) error {
	programs := l.programs
	if c.Submission.Program.SHA256 == "" { // nothing says that another application means the same bytes
		programs = c.app.cache
	}
	path, release, err := programs.Program(ctx, l.conn, c.Submission.Program)
	if err != nil {
		return err
	}
	c.Program, c.releases = path, append(c.releases, release)
	for _, f := range c.Submission.Files {
		release, err := c.app.cache.Link(ctx, l.conn, f, workDir)
		if err != nil {
			return err
		}
		c.releases = append(c.releases, release)
	}
	return nil
}

func findDaemon(role bus.ContainerRole) (string, error) {
	if role != bus.RoleMaster && role != bus.RoleExecutor {
		return "", fmt.Errorf("this wick-nm does not know the role %.40q; upgrade it", role)
	}
	name := "wick-" + string(role)
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is neither beside %s nor on its PATH; run `make install`", name, self)
}

// inheritedEnv is the part of the node's environment that containers may see.
func inheritedEnv() (env []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if name == "PATH" || name == "HOME" || name == "TZ" || strings.HasPrefix(name, "OTEL_") {
			env = append(env, variable)
		}
	}
	return env
}

func (l *launcher) createLog(c *container, out bus.Output) (*output.Log, error) {
	return output.Create(output.Config{
		Path: filepath.Join(l.dir.logs(c.App), string(c.ID)+"."+string(out)), Limit: l.logLimit, Patience: logPatience,
		Ship: func(ctx context.Context, data []byte) error { return l.conn.AppendLog(ctx, c.App, c.ID, out, data) },
	})
}

// closeLogs returns a line for each output that is incomplete in JetStream.
func (c *container) closeLogs() (problems []string) {
	closeLog := func(log *output.Log, out bus.Output) {
		if log == nil {
			return
		}
		err := log.Close()
		if errors.Is(err, output.ErrNotShipped) {
			c.app.keepLogs.Store(true)
		}
		if err != nil {
			problem := fmt.Sprintf("The container's %s is incomplete: %v", out, err)
			slog.Warn(problem, "container", c.ID)
			problems = append(problems, problem)
		}
	}
	closeLog(c.stdout, bus.Stdout)
	if len(problems) > 0 && c.stderr != nil { // the diagnostics of a container that succeeds are seldom read
		fmt.Fprintln(c.stderr, "wick-nm:", problems[0])
	}
	closeLog(c.stderr, bus.Stderr)
	return problems
}

func (l *launcher) openApp(id bus.AppID) (*appFiles, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.apps[id] == nil {
		cache, err := fetch.OpenCache(l.dir.files(id), math.MaxInt64) // it goes with the application
		if err != nil {
			return nil, err
		}
		l.apps[id] = &appFiles{cache: cache}
	}
	return l.apps[id], nil
}

// removeApp deletes the files of an application that has no container left.
func (l *launcher) removeApp(id bus.AppID) {
	l.mu.Lock()
	app := l.apps[id]
	delete(l.apps, id)
	l.mu.Unlock()
	removeTree(l.dir.blocks(id))
	removeTree(l.dir.files(id))
	if app != nil && app.keepLogs.Load() {
		_ = os.Chtimes(l.dir.logs(id), time.Time{}, time.Now()) // their age counts from here
	} else {
		removeTree(l.dir.logs(id))
	}
}

// removeKeptLogs deletes the logs that ended applications left, if those applications ended before a time.
func (l *launcher) removeKeptLogs(before time.Time) {
	entries, _ := os.ReadDir(l.dir.logs(""))
	for _, entry := range entries {
		id := bus.AppID(entry.Name())
		l.mu.Lock()
		if info, err := entry.Info(); err == nil && l.apps[id] == nil && info.ModTime().Before(before) {
			removeTree(l.dir.logs(id))
		}
		l.mu.Unlock()
	}
}
