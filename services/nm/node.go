// Package nm is the NodeManager. It starts and stops containers as the ResourceManager orders,
// holds them to their memory, ships their logs and serves their shuffle blocks.
package nm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/blocks"
	"github.com/wick/wick/internal/telemetry"
	"github.com/wick/wick/services/nm/internal/fetch"
)

const (
	heartbeatEvery   = time.Second
	heartbeatTimeout = 2 * time.Second
	// An unanswered heartbeat is repeated after firstRetry, then twice that, up to heartbeatEvery.
	firstRetry = 20 * time.Millisecond
)

// Run is the NodeManager. When ctx ends it stops every container, reports their exits and returns.
// The program's main must have called process.KeeperMain.
func Run(ctx context.Context, cfg Config, tel *telemetry.Provider) error {
	info, err := cfg.nodeInfo()
	if err != nil {
		return err
	}
	dir, err := claimDataDir(cfg.DataDir, info.ID)
	if err != nil {
		return fmt.Errorf("WICK_DATA_DIR: %w", err)
	}
	defer dir.release()
	programs, err := fetch.OpenCache(dir.programs(), cfg.ProgramCache.bytes())
	if err != nil {
		return fmt.Errorf("WICK_DATA_DIR: %w", err)
	}
	server, err := blocks.Listen(cfg.BlockAddress, dir.blocks(""))
	if err != nil {
		return fmt.Errorf("WICK_BLOCK_ADDRESS: %w", err)
	}
	defer server.Close()
	conn, err := bus.Connect(ctx, cfg.NatsURL, "wick-nm "+string(info.ID))
	if err != nil {
		return fmt.Errorf("WICK_NATS_URL: %w", err)
	}
	defer conn.Close()

	n := &node{
		conn:   conn,
		ledger: newLedger(info, rand.Text),
		launcher: &launcher{
			conn: conn, tracer: tel.Tracer(), node: info, natsURL: cfg.NatsURL, blockAddress: server.Address(),
			logLimit: cfg.LogLimit.bytes(), dir: dir, programs: programs, apps: map[bus.AppID]*appFiles{},
		},
		stops:   map[bus.ContainerID]context.CancelCauseFunc{},
		orders:  make(chan bus.NodeOrders),
		exits:   make(chan bus.ContainerExit),
		removed: make(chan bus.AppID),
		health:  make(chan string),
		answers: make(chan answer, 1),
	}
	sub, err := info.ID.OrdersTopic().Subscribe(conn, func(_ context.Context, orders bus.NodeOrders) {
		select {
		case n.orders <- orders:
		case <-ctx.Done():
		}
	})
	if err != nil {
		return err
	}
	defer sub.Close()
	slog.Info("node started", "node", info.ID, "cores", info.Capacity.Cores, "memoryMiB", info.Capacity.MemoryMiB,
		"blocks", server.Address(), "data", dir.path)
	if cfg.Cgroups {
		defer n.launcher.memory.useCgroups(dir)()
	}
	limits := diskLimits{cfg.DiskMaxPercent, cfg.DiskMinFree.bytes()}
	n.setHealth(limits.check(dir, false))
	go n.watchDisk(ctx, limits, n.ledger.unhealthy)
	n.serve(ctx)
	n.shutDown(context.WithoutCancel(ctx))
	return nil
}

// node is the loop around the ledger. Whatever may take time runs beside it and reports by channel.
type node struct {
	conn     *bus.Conn
	ledger   *ledger
	launcher *launcher
	stops    map[bus.ContainerID]context.CancelCauseFunc
	removing int

	orders  chan bus.NodeOrders
	exits   chan bus.ContainerExit
	removed chan bus.AppID
	health  chan string
	answers chan answer
}

type answer struct {
	orders bus.NodeOrders
	err    error
}

func (n *node) serve(ctx context.Context) {
	var calls sync.WaitGroup
	defer calls.Wait()
	timer := time.NewTimer(heartbeatEvery)
	defer timer.Stop()
	due, calling, retry := false, false, firstRetry
	for {
		if (due || n.ledger.changed) && !calling && n.ledger.phase == serving {
			due, calling = false, true
			timer.Reset(heartbeatEvery)
			beat := n.ledger.heartbeat()
			calls.Go(func() { n.answers <- n.call(ctx, beat) })
		}
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			due = true
		case got := <-n.answers:
			calling = false
			if got.err == nil {
				retry = firstRetry
				n.act(n.ledger.obey(got.orders))
			} else if retry < heartbeatEvery {
				timer.Reset(retry)
				if retry *= 2; retry >= heartbeatEvery {
					slog.Warn("the ResourceManager is not taking heartbeats; containers go on", "error", got.err)
				}
			}
		case orders := <-n.orders:
			n.act(n.ledger.obey(orders))
		case exit := <-n.exits:
			n.containerExited(exit)
		case app := <-n.removed:
			n.appRemoved(app)
		case why := <-n.health:
			n.setHealth(why)
		}
	}
}

// setHealth takes effect with the next heartbeat.
func (n *node) setHealth(why string) {
	switch was := n.ledger.unhealthy; {
	case was == "" && why != "":
		slog.Warn("the node is unhealthy, and will get no new container", "why", why)
	case was != "" && why == "":
		slog.Info("the node is healthy again")
	}
	n.ledger.unhealthy = why
}

func (n *node) call(ctx context.Context, beat bus.NodeHeartbeat) answer {
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	orders, err := bus.NodeHeartbeatRoute.Call(ctx, n.conn, beat)
	return answer{orders, err}
}

func (n *node) act(do actions) {
	for _, spec := range do.start {
		ctx, stop := context.WithCancelCause(context.Background())
		n.stops[spec.ID] = stop
		go func() { n.exits <- n.launcher.run(ctx, spec) }()
	}
	for _, exit := range do.stop {
		n.stops[exit.ID](&stopOrder{exit.Status, exit.Diagnostics})
	}
	for _, app := range do.remove {
		n.removing++
		go func() {
			n.launcher.removeApp(app)
			n.removed <- app
		}()
	}
}

func (n *node) containerExited(exit bus.ContainerExit) {
	slog.Info("container exited", "container", exit.ID, "status", exit.Status)
	n.stops[exit.ID](nil)
	delete(n.stops, exit.ID)
	n.act(n.ledger.containerExited(exit))
}

func (n *node) appRemoved(app bus.AppID) {
	n.removing--
	n.ledger.appRemoved(app)
	if len(n.ledger.apps) == 0 {
		debug.FreeOSMemory() // an idle process would keep a download's buffers for minutes
	}
}

func (n *node) shutDown(ctx context.Context) {
	n.act(n.ledger.shutDown())
	for len(n.stops) > 0 || n.removing > 0 {
		select {
		case exit := <-n.exits:
			n.containerExited(exit)
		case app := <-n.removed:
			n.appRemoved(app)
		}
	}
	// With no ResourceManager there is nobody to tell, and the next one will find the node silent.
	if got := n.call(ctx, n.ledger.heartbeat()); got.err != nil && !errors.Is(got.err, bus.ErrNoAnswer) {
		slog.Warn("the last heartbeat was refused", "error", got.err)
	}
	for app := range n.ledger.apps {
		n.launcher.removeApp(app)
	}
}
