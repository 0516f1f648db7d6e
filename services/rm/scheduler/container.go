package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
)

// memoryStepMiB is the unit in which memory is granted.
const memoryStepMiB = 64

type containerState int

const (
	allocated containerState = iota // it holds resources, and nobody else knows of it
	acquired                        // its ApplicationMaster has been told
	starting                        // its node has been told
	running                         // its node has listed it
	stopping                        // its node has been told to stop it
	completed                       // its resources are back
)

// container is a share of a node. It holds that share until [Scheduler.complete], which for one that
// may be running is only when the node says that it has gone, or is lost.
type container struct {
	id      wire.ContainerID
	size    wire.Resources
	node    *node
	attempt *attempt // nil for a stray, which a node runs and nobody wants
	role    wire.ContainerRole
	state   containerState
	key     string // its application's, which it keeps from being free
	user    string

	priority    int
	executor    wire.ExecutorID
	traceParent string
	acquiredAt  time.Time
	exit        wire.ContainerExit // what a stopping one is to report
	listedAt    uint64             // the node's last heartbeat that showed it
}

func roundMemory(mib int64) int64 {
	return max(1, (mib+memoryStepMiB-1)/memoryStepMiB) * memoryStepMiB
}

func roundExecutor(r wire.Resources) wire.Resources {
	return wire.Resources{MemoryMiB: roundMemory(r.MemoryMiB), Cores: max(1, r.Cores)}
}

func plus(a, b wire.Resources) wire.Resources {
	return wire.Resources{MemoryMiB: a.MemoryMiB + b.MemoryMiB, Cores: a.Cores + b.Cores}
}

func minus(a, b wire.Resources) wire.Resources {
	return wire.Resources{MemoryMiB: a.MemoryMiB - b.MemoryMiB, Cores: a.Cores - b.Cores}
}

func times(r wire.Resources, n int) wire.Resources {
	return wire.Resources{MemoryMiB: r.MemoryMiB * int64(n), Cores: r.Cores * n}
}

// spare returns what is left of a once b is taken, which is never less than nothing.
func spare(a, b wire.Resources) wire.Resources {
	return wire.Resources{MemoryMiB: max(0, a.MemoryMiB-b.MemoryMiB), Cores: max(0, a.Cores-b.Cores)}
}

func largerFirst(a, b wire.Resources) int {
	return cmp.Or(cmp.Compare(b.MemoryMiB, a.MemoryMiB), cmp.Compare(b.Cores, a.Cores))
}

func fits(size, room wire.Resources) bool {
	return size.MemoryMiB <= room.MemoryMiB && size.Cores <= room.Cores
}

func (s *Scheduler) addContainer(id wire.ContainerID, size wire.Resources, n *node, at *attempt, role wire.ContainerRole) *container {
	c := &container{id: id, size: size, node: n, attempt: at, role: role}
	n.containers[id] = c
	s.nodes.setUsed(n, plus(n.used, size))
	if at != nil {
		a := at.app
		a.meter(s.now)
		a.used = plus(a.used, size)
		a.containers++
		s.holdKey(c, a.Key)
		c.user = a.User
		n.hold(c.user, +1)
		a.queue.charge(load{used: size})
		if a.ranOn == nil {
			a.ranOn = map[*node]bool{}
		}
		a.ranOn[n] = true
		if role == wire.RoleExecutor {
			at.executors[id] = c
		}
		s.touch(a)
	}
	return c
}

func (c *container) describe() wire.RunningContainer {
	return wire.RunningContainer{ID: c.id, App: c.attempt.app.ID, Attempt: c.attempt.number, Resources: c.size}
}

// trace reports a grant, and notes the span that its launch continues.
func (s *Scheduler) trace(c *container, asked time.Time) {
	c.traceParent = c.attempt.app.TraceParent
	if s.cfg.Trace != nil {
		c.traceParent = s.cfg.Trace(Placement{
			RunningContainer: c.describe(), Role: c.role, Node: c.node.ID,
			Asked: asked, Granted: s.now, Queue: c.attempt.app.Queue, Waiting: c.attempt.app.published.Waiting, TraceParent: c.traceParent,
		})
	}
}

func (s *Scheduler) start(c *container) {
	c.state = starting
	s.notify(c.node)
}

// stop ends a container: at once if its node has never heard of it, else by an order.
func (s *Scheduler) stop(c *container, status wire.ExitStatus, why string) {
	exit := wire.ContainerExit{ID: c.id, Status: status, Diagnostics: why}
	switch c.state {
	case allocated, acquired:
		exit.Status = wire.ExitAborted
		s.complete(c, exit)
	case starting, running:
		c.state, c.exit = stopping, exit
		s.notify(c.node)
	case stopping, completed:
	}
}

// complete returns a container's resources, and tells whoever is waiting on it.
func (s *Scheduler) complete(c *container, exit wire.ContainerExit) {
	if c.state == completed {
		return
	}
	known := c.state != allocated
	c.state = completed
	delete(c.node.containers, c.id)
	c.node.hold(c.user, -1)
	s.nodes.setUsed(c.node, minus(c.node.used, c.size))
	s.useKey(c.key, func(use *keyUse) { use.containers-- })
	s.reschedule = true
	at := c.attempt
	if at == nil {
		return
	}
	a := at.app
	a.meter(s.now)
	a.used = minus(a.used, c.size)
	a.containers--
	a.queue.charge(load{used: times(c.size, -1)})
	s.touch(a)
	exit.Diagnostics = clip(exit.Diagnostics, maxDiagnosticsBytes)
	switch {
	case c.role == wire.RoleExecutor:
		delete(at.executors, c.id)
		if known {
			s.tellExit(at, exit)
		}
	case a.attempt == at:
		s.masterEnded(at, exit)
	}
}

// tellExit queues an executor's exit for its ApplicationMaster.
func (s *Scheduler) tellExit(at *attempt, exit wire.ContainerExit) {
	if at.closed {
		return
	}
	if at.recovered && s.inheritor(exit.ID) == at {
		at.settled[exit.ID] = true
	}
	exit.Diagnostics = clip(exit.Diagnostics, maxDiagnosticsBytes)
	at.exits = append(at.exits, exit)
	s.touch(at.app)
}

// expireGrants takes back the containers that were handed over and have not started.
func (s *Scheduler) expireGrants(at *attempt) {
	at.unstarted = slices.DeleteFunc(at.unstarted, func(c *container) bool { return c.state > starting })
	for _, c := range at.unstarted {
		if s.now.Sub(c.acquiredAt) >= s.cfg.ContainerExpiry {
			s.stop(c, wire.ExitAborted, fmt.Sprintf("expired: not started within %v of its grant", s.cfg.ContainerExpiry))
		}
	}
}
