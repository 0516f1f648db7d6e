// Package nm is the NodeManager. It starts and stops containers as the ResourceManager orders,
// holds them to their memory, ships their logs and serves their shuffle blocks.
package nm

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/monitoring"
	"github.com/wick/wick/internal/node/agent"
	"github.com/wick/wick/internal/node/fetch"
)

// Run is the NodeManager. When ctx ends it leaves its containers and their files for the next one to
// adopt, unless SIGINT ended it: then it stops every container and reports their exits.
// The program's main must have called process.KeeperMain.
func Run(ctx context.Context, cfg Config, tel *telemetry.Provider) error {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	info, err := cfg.nodeInfo()
	if err != nil {
		return err
	}
	dir, err := claimDataDir(cfg.DataDir, info.ID)
	if err != nil {
		return fmt.Errorf("WICK_DATA_DIR: %w", err)
	}
	defer dir.release()
	isolation, reported, err := cfg.isolate(dir)
	if err != nil {
		return err
	}
	info.Isolation = reported
	operator, err := cfg.Start("wick-nm")
	if err != nil {
		return err
	}
	defer operator.Close()
	before, err := dir.openLive()
	if err != nil {
		return fmt.Errorf("WICK_DATA_DIR: %w", err)
	}
	programs, err := fetch.OpenCache(dir.programs(), cfg.ProgramCache.Bytes())
	if err != nil {
		return fmt.Errorf("WICK_DATA_DIR: %w", err)
	}
	conn, own, err := cfg.Connect(ctx, "wick-nm "+string(info.ID))
	if err != nil {
		return err
	}
	defer conn.Close()
	natsURL, err := cfg.URLForContainers(conn)
	if err != nil {
		return err
	}
	server, err := serveBlocks(conn, own, cfg.BlockAddress, before.BlockAddress, dir.blocks(""))
	if err != nil {
		return fmt.Errorf("WICK_BLOCK_ADDRESS: %w", err)
	}
	defer server.Close()

	l := &launcher{
		conn: conn, tracer: tel.Tracer(), node: info, natsURL: natsURL, blockAddress: server.Address(),
		logLimit: cfg.LogLimit.Bytes(), restartGrace: cfg.RestartGrace, dir: dir, programs: programs, apps: map[wire.AppID]*appFiles{},
		isolation: isolation,
	}
	slog.Info("node started", "node", info.ID, "cores", info.Capacity.Cores, "memoryMiB", info.Capacity.MemoryMiB,
		"blocks", server.Address(), "data", dir.path, "isolation", info.Isolation.String())
	undoCgroups := func() {}
	if cfg.Cgroups {
		undoCgroups = l.memory.useCgroups(dir)
	}
	limits := diskLimits{cfg.DiskMaxPercent, cfg.DiskMinFree.Bytes()}
	unhealthy := limits.check(dir, false)
	agent := agent.NewAgent(conn, info, l, unhealthy, operator, "wick_nm")
	operator.Register(monitoring.Gauge("wick_nm_disk_healthy", "1 while the node's disk can take new containers.",
		func() float64 { return monitoring.Flag(agent.Healthy()) }))
	l.inherit(agent, before)
	go l.watchDisk(ctx, agent, limits, unhealthy)
	if err := agent.Serve(ctx); err != nil {
		return err
	}
	signal.Stop(interrupted) // which waits for a signal that is being delivered
	if len(interrupted) == 0 && cfg.RestartGrace > 0 && agent.InUse() {
		slog.Info("leaving containers for the next NodeManager", "within", cfg.RestartGrace)
		return nil
	}
	agent.ShutDown(context.WithoutCancel(ctx))
	_ = os.Remove(dir.identity())
	removeTree(dir.exit(""))
	undoCgroups()
	return nil
}
