package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/engine/worker"
	"github.com/wick/wick/internal/settings"
)

const (
	localNode bus.NodeID = "local"
	// localSlotMiB is the memory that a local slot may count on, unless wick.executor.memory says.
	localSlotMiB = 512
	// localGrace is how long killed tasks get to unwind, before their files are removed under them.
	localGrace = 2 * time.Second
)

// local runs one worker beside the driver.
type local struct {
	dir     *localDir
	running sync.WaitGroup
}

// StartLocal starts a session that needs no other process.
func StartLocal(ctx context.Context, cfg Config, master settings.MasterURL) (*Session, error) {
	size := bus.Resources{Cores: master.Slots, MemoryMiB: localSlotMiB * int64(max(2, master.Slots))}
	if mib, set := settings.ExecutorMemory.Lookup(cfg.Settings); set {
		size.MemoryMiB = mib
	}
	if cpus := settings.TaskCPUs.Get(cfg.Settings); cpus > size.Cores {
		return nil, fmt.Errorf("%s is %d and the master has %d cores, so no task could run", settings.TaskCPUs.Name(), cpus, size.Cores)
	}
	rules, err := schedulingRules(cfg)
	if err != nil {
		return nil, err
	}
	rules.MaxTaskFailures = master.MaxFailures
	dir, err := newLocalDir()
	if err != nil {
		return nil, fmt.Errorf("making a folder for shuffle files (set TMPDIR to choose where): %w", err)
	}
	id := bus.AppID(fmt.Sprintf("local_%d_%d", time.Now().UnixNano(), os.Getpid()))
	config, err := json.Marshal(bus.WorkerConfig{
		Version: bus.Version, App: id, Executor: 1, Node: localNode, Resources: size, Settings: cfg.Settings, BlockDir: dir.path, ScratchDir: dir.path,
	})
	if err != nil {
		return nil, err
	}

	ctx, span := cfg.Telemetry.Tracer().Start(ctx, "start driver")
	defer span.End()
	b := &local{dir: dir}
	s := newSession(ctx, cfg, id, 0, bus.NewLocalEventLog(), rules)
	s.backend = b
	s.begin(bus.ExecutorPlan{Count: 1, Resources: size}, 1)

	b.running.Go(removeAbandonedDirs)
	near, far := net.Pipe()
	b.running.Go(func() {
		if err := worker.Run(context.Background(), bus.NewPipe(far), cfg.Telemetry, localGrace); err != nil {
			s.Abort(fmt.Errorf("the local worker has stopped: %w", err))
		}
	})
	pipe := bus.NewPipe(near)
	pipe.Send(bus.Frame{Kind: bus.FrameConfigure, Body: config})
	s.loop.post(func() { s.loop.addExecutor(bus.RegisterExecutor{Executor: 1, Node: localNode, Resources: size}, pipe) })
	return s, nil
}

func (*local) stopping() {}

func (b *local) close(*bus.Outcome) {
	b.running.Wait()
	if err := b.dir.remove(); err != nil {
		warn(err.Error())
	}
}
