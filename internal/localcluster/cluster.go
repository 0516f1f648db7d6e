// Package localcluster runs a whole cluster on this machine: a NATS server inside this process, and
// the real ResourceManager and NodeManagers as its children.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/internal/submit"
)

const (
	// startTimeout includes the wait for the lease of a ResourceManager that was killed.
	startTimeout = time.Minute
	startPoll    = 5 * time.Millisecond
)

// Cluster is a running cluster.
type Cluster struct {
	dir          string
	log          *slog.Logger
	server       *natsserver.Server
	manager      *daemon
	nodes        []*daemon
	stopUpkeep   context.CancelFunc
	upkeepIsDone sync.WaitGroup
}

// Start returns once every node has registered. From then on it restarts a daemon that dies, and tells
// log. It also limits this process's memory to what the server needs. After an error nothing is running.
func Start(ctx context.Context, cfg Config, log *slog.Logger) (*Cluster, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	paths := map[string]string{}
	// A node finds the last two for itself, but would miss them only when an application starts.
	for _, name := range []string{"wick-rm", "wick-nm", "wick-am", "wick-executor"} {
		path, err := findDaemon(name)
		if err != nil {
			return nil, err
		}
		paths[name] = path
	}
	server, err := natsserver.Start(natsserver.Options{Port: cfg.Port, Dir: filepath.Join(cfg.Dir, "nats")})
	if err != nil {
		if strings.Contains(err.Error(), syscall.EADDRINUSE.Error()) { // the server gives only text
			err = fmt.Errorf("port %d is already in use; stop what listens there, or give another --port (0 picks a free one)", cfg.Port)
		}
		return nil, err
	}
	upkeepCtx, stopUpkeep := context.WithCancel(context.Background())
	c := &Cluster{dir: cfg.Dir, log: log, server: server, stopUpkeep: stopUpkeep}
	c.upkeepIsDone.Go(func() { c.upkeep(upkeepCtx) })
	if err := c.startDaemons(ctx, cfg, paths["wick-rm"], paths["wick-nm"]); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// URL is the address of the cluster's NATS server.
func (c *Cluster) URL() string { return c.server.URL() }

// Stop ends the nodes with their containers, then the ResourceManager, which must hear of that, and
// then NATS. It returns when all have ended.
func (c *Cluster) Stop() {
	var nodes sync.WaitGroup
	for _, node := range c.nodes {
		nodes.Go(node.stop)
	}
	nodes.Wait()
	if c.manager != nil {
		c.manager.stop()
	}
	c.stopUpkeep()
	c.upkeepIsDone.Wait()
	c.server.Stop()
}

func (c *Cluster) startDaemons(ctx context.Context, cfg Config, rmPath, nmPath string) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("the cluster was not ready in %v; see the logs in %s", startTimeout, LogDir(c.dir)))
	defer cancel()
	conn, err := bus.Connect(ctx, c.URL(), "natsctl")
	if err != nil {
		return err
	}
	defer conn.Close()

	// The ResourceManager comes first: a node that finds none waits a whole heartbeat to try again.
	if c.manager, err = c.startDaemon("wick-rm", rmPath, fail, "WICK_QUEUES="+cfg.QueueFile); err != nil {
		return err
	}
	if err := awaitNodes(ctx, conn, nil, time.Now()); err != nil {
		return err
	}
	var ids []bus.NodeID
	started := time.Now()
	for i := range cfg.Nodes {
		id := "node-" + strconv.Itoa(i+1)
		node, err := c.startDaemon(id, nmPath, fail,
			"WICK_NODE_ID="+id,
			"WICK_CORES="+strconv.Itoa(cfg.Node.Cores),
			fmt.Sprintf("WICK_MEMORY=%dm", cfg.Node.MemoryMiB),
			"WICK_DATA_DIR="+filepath.Join(c.dir, "nodes", id))
		if err != nil {
			return err
		}
		c.nodes, ids = append(c.nodes, node), append(ids, bus.NodeID(id))
	}
	return awaitNodes(ctx, conn, ids, started)
}

// startDaemon gives each unexpected exit to died, which matters only until the cluster is ready.
func (c *Cluster) startDaemon(name, path string, died func(error), env ...string) (*daemon, error) {
	output, err := OpenLog(c.dir, name)
	if err != nil {
		return nil, err
	}
	env = slices.Concat(os.Environ(), env, []string{submit.URLEnv + "=" + c.URL()})
	d := &daemon{name: name, path: path, dir: c.dir, env: env, output: output, log: c.log, died: died}
	d.start()
	return d, nil
}

// awaitNodes waits until the ResourceManager answers, and has heard from each node since a given time.
func awaitNodes(ctx context.Context, conn *bus.Conn, ids []bus.NodeID, since time.Time) error {
	for {
		reports, err := bus.NodesRoute.Call(ctx, conn, bus.Empty{})
		missing := func(id bus.NodeID) bool {
			return !slices.ContainsFunc(reports, func(n bus.NodeReport) bool {
				return n.ID == id && !n.LastHeartbeat.Before(since)
			})
		}
		if err == nil && !slices.ContainsFunc(ids, missing) {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(startPoll):
		}
	}
}

func findDaemon(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("find this program's folder: %w", err)
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", errors.New(name + " is neither in " + filepath.Dir(self) + " nor on the PATH; " +
		"`make install` in a checkout of Wick installs the daemons")
}
