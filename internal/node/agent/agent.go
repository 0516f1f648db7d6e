// Package agent is how a daemon is a node to the ResourceManager: it sends heartbeats, takes orders and
// keeps the books. What a container is, a process or a pod, is left to a [Runner].
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/daemon/monitoring"
	"github.com/wick/wick/internal/node/host"
	"github.com/wick/wick/internal/node/seal"
)

const (
	heartbeatEvery   = time.Second
	heartbeatTimeout = 2 * time.Second
	// An unanswered heartbeat is repeated after firstRetry, then twice that, up to heartbeatEvery.
	firstRetry = 20 * time.Millisecond
)

// Runner does what a node is ordered to.
type Runner interface {
	// Run returns once a container has gone and its logs are stored. ctx ends with a [host.Stop] to stop it.
	Run(ctx context.Context, spec wire.ContainerSpec) wire.ContainerExit
	// Forget says that an exit need no longer be kept for a successor. It must not block.
	Forget(id wire.ContainerID)
	// RemoveApp deletes what is kept for an application that has no container left.
	RemoveApp(id wire.AppID)
	// Remember is given the instance before each heartbeat, to keep for a successor. It must not block.
	Remember(instance string)
}

// SeqsPerRun is more heartbeats than one process sends.
const SeqsPerRun = 1 << 40

// Estate is what an earlier daemon of the node left.
type Estate struct {
	Instance string
	// SeqLimit is above the number of every heartbeat that has been sent.
	SeqLimit   uint64
	Apps       []wire.AppID
	Containers []Adopted
	Exits      []wire.ContainerExit
}

// Adopted is a container that an earlier daemon started.
type Adopted struct {
	wire.RunningContainer
	// Resume is the rest of [Runner.Run].
	Resume func(context.Context) wire.ContainerExit
}

// Agent is the loop around the ledger. Whatever may take time runs beside it and reports by channel.
// Only SetHealth, Healthy and Stall may be called while another method runs.
type Agent struct {
	conn     *bus.Conn
	key      seal.Key
	ledger   *ledger
	monitor  *monitor
	runner   Runner
	stops    map[wire.ContainerID]context.CancelCauseFunc
	removing int
	answered time.Time // the last heartbeat that was

	news    chan func()
	served  chan struct{} // closed once news is no longer read
	exits   chan wire.ContainerExit
	removed chan wire.AppID
	answers chan answer
}

// NewAgent also gives the daemon its readiness, and metrics whose names start with prefix. unhealthy is
// as for [Agent.SetHealth].
func NewAgent(conn *bus.Conn, info wire.NodeInfo, runner Runner, unhealthy string, operator *monitoring.Server, prefix string) *Agent {
	n := &Agent{
		conn:    conn,
		key:     seal.NewKey(),
		ledger:  newLedger(info, rand.Text),
		monitor: newMonitor(conn, prefix, info.Capacity, operator),
		runner:  runner,
		stops:   map[wire.ContainerID]context.CancelCauseFunc{},
		news:    make(chan func()),
		served:  make(chan struct{}),
		exits:   make(chan wire.ContainerExit),
		removed: make(chan wire.AppID),
		answers: make(chan answer, 1),
	}
	n.setHealth(unhealthy)
	return n
}

// Inherit goes on where a predecessor stopped. Unless this is the same node to others, its containers
// are stopped.
func (n *Agent) Inherit(before Estate, sameNode bool) {
	for _, c := range before.Containers {
		n.spawn(c.ID, c.Resume)
	}
	n.act(n.ledger.inherit(before, sameNode))
}

// SetHealth says why the node should get no new container, or nothing.
func (n *Agent) SetHealth(why string) { n.tell(func() { n.setHealth(why) }) }

// Healthy reports whether the last word on its health was good.
func (n *Agent) Healthy() bool { return n.monitor.condition().unhealthy == "" }

// Stall says why a container cannot start yet, or nothing.
func (n *Agent) Stall(id wire.ContainerID, why string) { n.tell(func() { n.ledger.stall(id, why) }) }

func (n *Agent) tell(apply func()) {
	select {
	case n.news <- apply:
	case <-n.served:
	}
}

// InUse reports whether any application has containers or files here.
func (n *Agent) InUse() bool { return len(n.ledger.apps) > 0 }

type answer struct {
	orders wire.NodeOrders
	err    error
}

// Serve returns when ctx ends, and leaves the containers running.
func (n *Agent) Serve(ctx context.Context) error {
	sub, err := bus.Subscribe(n.conn, wire.OrdersTopic(n.ledger.node.ID), func(_ context.Context, orders wire.NodeOrders) {
		if n.open(orders) == nil { // else they were sealed for a predecessor, and will answer the next heartbeat
			n.tell(func() { n.act(n.ledger.obey(orders)) })
		}
	})
	if err != nil {
		return err
	}
	defer sub.Close()
	defer close(n.served)
	var calls sync.WaitGroup
	defer calls.Wait()
	timer := time.NewTimer(heartbeatEvery)
	defer timer.Stop()
	due, calling, retry := false, false, firstRetry
	for {
		if (due || n.ledger.changed) && !calling && n.ledger.phase == serving {
			due, calling = false, true
			timer.Reset(heartbeatEvery)
			n.runner.Remember(n.ledger.instance)
			beat := n.ledger.heartbeat()
			calls.Go(func() { n.answers <- n.call(ctx, beat) })
		}
		n.monitor.note(n.ledger, n.answered)
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
			due = true
		case got := <-n.answers:
			calling = false
			if got.err == nil {
				retry, n.answered = firstRetry, time.Now()
				n.act(n.ledger.obey(got.orders))
			} else if retry < heartbeatEvery {
				timer.Reset(retry)
				if retry *= 2; retry >= heartbeatEvery {
					slog.Warn("the ResourceManager is not taking heartbeats; containers go on", "error", got.err)
				}
			}
		case apply := <-n.news:
			apply()
		case exit := <-n.exits:
			n.containerExited(exit)
		case app := <-n.removed:
			n.appRemoved(app)
		}
	}
}

// setHealth takes effect with the next heartbeat.
func (n *Agent) setHealth(why string) {
	switch was := n.ledger.unhealthy; {
	case was == "" && why != "":
		slog.Warn("the node is unhealthy, and will get no new container", "why", why)
	case was != "" && why == "":
		slog.Info("the node is healthy again")
	}
	n.ledger.unhealthy = why
}

func (n *Agent) call(ctx context.Context, beat wire.NodeHeartbeat) answer {
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	beat.SealKey = n.key.Public()
	orders, err := bus.Call(ctx, n.conn, wire.NodeHeartbeatRoute, beat)
	return answer{orders, cmp.Or(err, n.open(orders))}
}

func (n *Agent) open(orders wire.NodeOrders) (err error) {
	for i := range orders.Start {
		err = cmp.Or(err, n.key.Open(&orders.Start[i]))
	}
	return err
}

func (n *Agent) spawn(id wire.ContainerID, run func(context.Context) wire.ContainerExit) {
	ctx, stop := context.WithCancelCause(context.Background())
	n.stops[id] = stop
	go func() { n.exits <- run(ctx) }()
}

func (n *Agent) act(do actions) {
	for _, spec := range do.start {
		n.spawn(spec.ID, func(ctx context.Context) wire.ContainerExit { return n.runner.Run(ctx, spec) })
	}
	for _, id := range do.forget {
		n.runner.Forget(id)
	}
	for _, exit := range do.stop {
		n.stops[exit.ID](&host.Stop{Status: exit.Status, Why: exit.Diagnostics})
	}
	for _, app := range do.remove {
		n.removing++
		go func() {
			n.runner.RemoveApp(app)
			n.removed <- app
		}()
	}
}

func (n *Agent) containerExited(exit wire.ContainerExit) {
	n.monitor.exits.WithLabelValues(causeOf(exit.Status)).Inc()
	n.stops[exit.ID](nil)
	delete(n.stops, exit.ID)
	n.act(n.ledger.containerExited(exit))
}

func (n *Agent) appRemoved(app wire.AppID) {
	n.removing--
	n.ledger.appRemoved(app)
	if len(n.ledger.apps) == 0 {
		debug.FreeOSMemory() // an idle process would keep a download's buffers for minutes
	}
}

// ShutDown, after Serve, stops every container and tells the ResourceManager that the node has gone.
func (n *Agent) ShutDown(ctx context.Context) {
	n.act(n.ledger.shutDown())
	n.monitor.note(n.ledger, n.answered)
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
		n.runner.RemoveApp(app)
	}
}
