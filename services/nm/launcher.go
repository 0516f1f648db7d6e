package nm

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	containerfile "github.com/wick/wick/internal/node/containerfile"
	"github.com/wick/wick/internal/node/fetch"
	"github.com/wick/wick/internal/node/host"
	"github.com/wick/wick/services/nm/internal/cgroup"
	"github.com/wick/wick/services/nm/internal/process"
	"github.com/wick/wick/services/nm/internal/record"
	"github.com/wick/wick/services/nm/internal/sandbox"
)

const containerFile = "container.json"

// launcher takes containers from their orders to their exits. It is safe for concurrent use.
type launcher struct {
	conn         *bus.Conn
	tracer       trace.Tracer
	node         wire.NodeInfo
	natsURL      string
	blockAddress string
	logLimit     int64
	restartGrace time.Duration
	dir          *dataDir
	programs     *fetch.Cache
	memory       memoryWatch
	isolation    isolation
	saved        identity // the agent's loop alone uses it

	mu   sync.Mutex
	apps map[wire.AppID]*appFiles
}

type appFiles struct {
	cache    *fetch.Cache
	keepLogs atomic.Bool // JetStream lacks some
}

// container is what one launch has acquired so far.
type container struct {
	wire.Container
	app     *appFiles
	release func() // its hold on cached files, if it has any
	logs    *host.Logs
	tree    *process.Tree
	cgroup  cgroup.Group  // empty if its memory is sampled
	user    *sandbox.User // nil for the node's own
}

// Run returns once the container's processes and files have gone and its logs are shipped.
// Cancelling ctx with a [host.Stop] stops it.
func (l *launcher) Run(ctx context.Context, spec wire.ContainerSpec) wire.ContainerExit {
	c := &container{Container: wire.Container{
		Version: wire.Version, ContainerSpec: spec, Node: l.node, NATSURL: l.natsURL, BlockAddress: l.blockAddress,
		BlockDir: l.dir.blocks(spec.App), ScratchDir: filepath.Join(l.dir.container(spec.ID), "scratch"),
		DiagnosticsFile: filepath.Join(l.dir.container(spec.ID), "diagnostics"),
	}}
	ctx = telemetry.WithTraceParent(ctx, spec.TraceParent)
	if err := l.launch(ctx, c); err != nil {
		order := host.StopOf(ctx)
		if order == nil {
			order = &host.Stop{Status: wire.ExitUnknownCause, Why: fmt.Sprintf("node %s cannot start the container: %v", l.node.ID, err)}
		}
		return l.finish(ctx, c, *order, process.Ending{})
	}
	slog.InfoContext(ctx, "container started", "container", c.ID, "app", c.App, "role", c.Role, "group", c.tree.PID)
	return l.supervise(ctx, c)
}

// supervise is the rest of [launcher.Run], for a container that has started.
func (l *launcher) supervise(ctx context.Context, c *container) wire.ContainerExit {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go l.memory.enforce(ctx, c, stop)
	ending, stopped := c.tree.Wait(ctx.Done())
	var end host.Stop
	switch killed := c.killedByKernel(); {
	case stopped:
		end = *host.StopOf(ctx)
	case killed != nil:
		end = *killed
	case ending.Abandoned:
		end = host.Stop{Status: wire.ExitAborted, Why: fmt.Sprintf("it ended while node %s had no NodeManager", l.node.ID)}
	case ending.Status != 0:
		end = host.Ended(c.Role, ending.Status)
	}
	return l.finish(ctx, c, end, ending)
}

func (l *launcher) finish(ctx context.Context, c *container, end host.Stop, ending process.Ending) wire.ContainerExit {
	exit := host.Exit(c.Container, end, ending.Stderr.Tail, c.closeLogs(ctx, ending))
	_ = record.Write(l.dir.exit(c.ID), exit) // without it, a successor would only report the container as aborted
	removeTree(l.dir.container(c.ID))
	c.removeCgroup()
	if c.release != nil {
		c.release()
	}
	slog.InfoContext(telemetry.WithTraceParent(context.Background(), c.TraceParent), "container exited", "container", c.ID, "app", c.App, "status", end.Status)
	return exit
}

func (l *launcher) launch(ctx context.Context, c *container) (err error) {
	ctx, endSpan := host.TraceLaunch(ctx, l.tracer, l.node.ID, &c.ContainerSpec)
	defer func() { endSpan(err) }()

	daemon, err := host.FindDaemon(c.Role)
	if err != nil {
		return err
	}
	if c.user, err = l.isolation.users.lookUp(c.Submission.User); err != nil {
		return err
	}
	if c.app, err = l.openApp(c.App); err != nil {
		return err
	}
	dir := l.dir.container(c.ID)
	workDir, file := filepath.Join(dir, "work"), filepath.Join(dir, containerFile)
	for _, path := range []string{workDir, c.ScratchDir, c.BlockDir, l.dir.logs(c.App)} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
	}
	if c.release, err = host.Provision(ctx, l.conn, &c.Container, l.programsOf(c), c.app.cache, workDir, l.opener(c)); err != nil {
		return err
	}
	inZone, err := host.TakeZone(&c.Container, dir)
	if err != nil {
		return err
	}
	if err := containerfile.Write(file, c.Container); err != nil {
		return err
	}
	if err := l.shipLogs(c); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	l.memory.confine(c)
	confined, err := l.sandboxOf(c, daemon, workDir, inZone)
	if err != nil {
		return err
	}
	env := append(containerEnv(inZone), "TMPDIR="+c.ScratchDir, wire.ContainerFileEnv+"="+file)
	if c.user != nil {
		env = append(env, "HOME="+cmp.Or(c.user.Home, workDir)) // the last of a name counts
	}
	c.tree, err = process.Start(process.Command{
		Path: daemon, Dir: workDir, Env: env, Sandbox: confined,
		Folder: dir, Stdout: l.logPath(c, wire.Stdout), Stderr: l.logPath(c, wire.Stderr), OutputLimit: l.logLimit,
		Traced: trace.SpanFromContext(ctx).IsRecording(), Cgroup: c.cgroup, Unattended: l.restartGrace,
	}, c.logs.Wake)
	return err
}

func (l *launcher) programsOf(c *container) *fetch.Cache {
	if c.Submission.Program.SHA256 == "" { // nothing says that another application means the same bytes
		return c.app.cache
	}
	return l.programs
}

// containerEnv adds to an application's time zone, if it has one, the part of the node's environment that containers may see.
func containerEnv(inZone []string) []string {
	env := append(inZone, telemetry.ForContainers(os.Environ())...)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if name == "PATH" || name == "HOME" || name == "TZ" && inZone == nil {
			env = append(env, variable)
		}
	}
	return env
}

func (l *launcher) openApp(id wire.AppID) (*appFiles, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.apps[id] == nil {
		cache, err := fetch.OpenCache(l.dir.files(id), math.MaxInt64) // it goes with the application
		if err != nil {
			return nil, err
		}
		cache.Trust()
		l.apps[id] = &appFiles{cache: cache}
	}
	return l.apps[id], nil
}

// RemoveApp deletes the files of an application that has no container left.
func (l *launcher) RemoveApp(id wire.AppID) {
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
