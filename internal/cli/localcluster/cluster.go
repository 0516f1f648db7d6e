// Package localcluster runs a whole cluster on this machine: a NATS server inside this process, and
// the real ResourceManager, NodeManagers and web server as its children.
package localcluster

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/node/child"
	"github.com/wick/wick/internal/node/containerfile"
)

const (
	// startTimeout includes the wait for the lease of a ResourceManager that was killed.
	startTimeout = time.Minute
	startPoll    = 5 * time.Millisecond
	// adoptTimeout bounds the wait for a NodeManager that is started only to stop containers.
	adoptTimeout = 5 * time.Second
	// targetsFolder has a file for each daemon, which gives Prometheus its address.
	targetsFolder = "targets"
)

// Cluster is a running cluster.
type Cluster struct {
	dir          string
	keys         authority.Folder
	log          *slog.Logger
	server       *natsserver.Server
	manager, web *daemon
	webSocket    socket
	restSocket   socket // if asked for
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
	for _, name := range []string{"wick-rm", "wick-nm", "wick-web", "wick-am", "wick-executor"} {
		path, err := child.FindDaemon(name)
		if err != nil {
			return nil, err
		}
		paths[name] = path
	}
	keys := authority.Folder(filepath.Join(cfg.Dir, credsfile.HomeFolder))
	if err := keys.Make(nil); err != nil {
		return nil, err
	}
	options := natsserver.Options{Port: cfg.Port, Dir: filepath.Join(cfg.Dir, "nats"), Accounts: keys.Path(authority.AccountsFile)}
	if keys.HasTLS() {
		options.Certificate, options.Key = keys.Path(authority.ServerCertificateFile), keys.Path(authority.ServerKeyFile)
	}
	server, err := natsserver.Start(options)
	if err != nil {
		if strings.Contains(err.Error(), syscall.EADDRINUSE.Error()) { // the server gives only text
			err = portInUse(cfg.Port, "--port")
		}
		return nil, err
	}
	upkeepCtx, stopUpkeep := context.WithCancel(context.Background())
	c := &Cluster{dir: cfg.Dir, keys: keys, log: log, server: server, stopUpkeep: stopUpkeep}
	c.upkeepIsDone.Go(func() { c.upkeep(upkeepCtx) })
	if err := c.startDaemons(ctx, cfg, paths); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// URL is the address of the cluster's NATS server.
func (c *Cluster) URL() string { return c.server.URL() }

// Addresses is where the cluster is reached.
func (c *Cluster) Addresses() home.Addresses {
	return home.Addresses{URL: c.URL(), Web: c.webSocket.url, REST: strings.Replace(c.restSocket.url, "http", "spark", 1)}
}

// OperatorFile is the path of the credentials that clients need.
func (c *Cluster) OperatorFile() string { return c.keys.Path(credsfile.OperatorFile) }

// Stop ends the nodes with their containers, then the ResourceManager, which must hear of that, and
// then NATS. It returns when all have ended.
func (c *Cluster) Stop() {
	var nodes sync.WaitGroup
	for _, node := range c.nodes {
		nodes.Go(func() { c.stopNode(node) })
	}
	if c.web != nil {
		nodes.Go(c.web.stop)
	}
	nodes.Wait()
	c.webSocket.file.Close()
	c.restSocket.file.Close()
	if c.manager != nil {
		c.manager.stop()
	}
	c.stopUpkeep()
	c.upkeepIsDone.Wait()
	c.server.Stop()
}

// stopNode starts a NodeManager once more if the last had died or been sent SIGTERM, since only one that has
// adopted the containers can stop them.
func (c *Cluster) stopNode(node *daemon) {
	defer node.output.Close()
	node.halt()
	if _, err := os.Stat(filepath.Join(c.nodeDir(node.name), containerfile.NodeIdentity)); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), adoptTimeout)
	defer cancel()
	conn, err := c.connect(ctx)
	if err != nil {
		return
	}
	defer conn.Close()
	started := time.Now()
	node.start()
	_ = awaitNodes(ctx, conn, []wire.NodeID{wire.NodeID(node.name)}, started) // it adopts with no ResourceManager too
	node.halt()
}

func (c *Cluster) nodeDir(id string) string { return filepath.Join(c.dir, "nodes", id) }

func (c *Cluster) connect(ctx context.Context) (*bus.Conn, error) {
	operator, err := credsfile.Read(c.OperatorFile())
	if err != nil {
		return nil, err
	}
	return bus.Connect(ctx, c.URL(), "natsctl", operator.Credentials)
}

func (c *Cluster) startDaemons(ctx context.Context, cfg Config, paths map[string]string) (err error) {
	if c.webSocket, err = openSocket(cfg.WebPort, "--web-port"); err != nil {
		return err
	}
	webSockets := []*os.File{c.webSocket.file}
	if cfg.RESTPort != nil {
		if c.restSocket, err = openSocket(*cfg.RESTPort, "--rest-port"); err != nil {
			return err
		}
		webSockets, cfg.RESTAddress = append(webSockets, c.restSocket.file), "fd:4"
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("the cluster was not ready in %v; see the logs in %s", startTimeout, LogDir(c.dir)))
	defer cancel()
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	// The ResourceManager comes first: a node that finds none waits a whole heartbeat to try again.
	if c.manager, err = c.startDaemon("wick-rm", paths["wick-rm"], credsfile.ManagerFile, fail, nil, "WICK_QUEUES="+cfg.QueueFile); err != nil {
		return err
	}
	if err := awaitNodes(ctx, conn, nil, time.Now()); err != nil {
		return err
	}
	var ids []wire.NodeID
	started := time.Now()
	for i := range cfg.Nodes {
		id := "node-" + strconv.Itoa(i+1)
		node, err := c.startDaemon(id, paths["wick-nm"], credsfile.NodeFile, fail, nil,
			"WICK_NODE_ID="+id,
			"WICK_CORES="+strconv.Itoa(cfg.Node.Cores),
			fmt.Sprintf("WICK_MEMORY=%dm", cfg.Node.MemoryMiB),
			"WICK_DATA_DIR="+c.nodeDir(id), home.Env+"="+c.dir, "WICK_HIDE="+hiddenBeside(cfg))
		if err != nil {
			return err
		}
		c.nodes, ids = append(c.nodes, node), append(ids, wire.NodeID(id))
	}
	if c.web, err = c.startDaemon("wick-web", paths["wick-web"], credsfile.OperatorFile, fail, webSockets,
		"WICK_WEB_ADDRESS=fd:3", "WICK_REST_ADDRESS="+cfg.RESTAddress); err != nil {
		return err
	}
	return awaitNodes(ctx, conn, ids, started)
}

// startDaemon gives each unexpected exit to died, which matters only until the cluster is ready.
func (c *Cluster) startDaemon(name, path, role string, died func(error), sockets []*os.File, env ...string) (*daemon, error) {
	output, err := OpenLog(c.dir, name)
	if err != nil {
		return nil, err
	}
	env = slices.Concat(os.Environ(), env, []string{
		submit.URLEnv + "=" + c.URL(), credsfile.Env + "=" + c.keys.Path(role),
		"WICK_ADMIN_ADDRESS=127.0.0.1:0", "WICK_ADMIN_TARGET_FILE=" + filepath.Join(c.dir, targetsFolder, name+".json"),
	})
	d := &daemon{name: name, path: path, dir: c.dir, env: env, sockets: sockets, output: output, log: c.log, died: died}
	d.start()
	return d, nil
}

// awaitNodes waits until the ResourceManager answers, and has heard from each node since a given time.
func awaitNodes(ctx context.Context, conn *bus.Conn, ids []wire.NodeID, since time.Time) error {
	for {
		reports, err := bus.Call(ctx, conn, wire.NodesRoute, wire.Empty{})
		missing := func(id wire.NodeID) bool {
			return !slices.ContainsFunc(reports, func(n wire.NodeReport) bool {
				return n.ID == id && !n.LastHeartbeat.Before(since)
			})
		}
		if err == nil && !slices.ContainsFunc(ids, missing) {
			return nil
		}
		if !contexts.Delay(ctx, startPoll) {
			return context.Cause(ctx)
		}
	}
}
