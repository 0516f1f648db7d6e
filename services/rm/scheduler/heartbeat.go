package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
)

const (
	// One message of orders holds this much, and the rest follows with the next heartbeat.
	maxStartBytes   = 600 << 10
	specBytes       = 512 // of a start order, without its submission
	maxOrdersOfKind = 500

	maxMemoryMiB     = 1 << 32
	maxCores         = 1 << 16
	retiredInstances = 8
	maxHealthBytes   = 500
	// goneNodeMemory is how long a node that was lost or shut down stays listed.
	goneNodeMemory = 24 * time.Hour
)

// NodeHeartbeat takes a node's whole state, and returns all that it has yet to do.
func (s *Scheduler) NodeHeartbeat(now time.Time, hb wire.NodeHeartbeat) (wire.NodeOrders, error) {
	s.now = now
	if err := s.checkHeartbeat(hb); err != nil {
		return wire.NodeOrders{}, wire.Errorf(wire.CodeInvalid, "heartbeat of node %.80q: %v", hb.Node.ID, err)
	}
	n := s.sender(hb)
	if n == nil {
		s.ordersSeq++
		return wire.NodeOrders{Instance: hb.Instance, Seq: s.ordersSeq, Afresh: !hb.Stopping, ExitsSeen: exitIDs(hb)}, nil
	}
	n.lastHeard = now
	if hb.Seq >= n.lastSeq { // else a newer one has overtaken it
		n.lastSeq, n.unhealthy = hb.Seq, clip(hb.Unhealthy, maxHealthBytes)
		s.noteFiles(n, hb.Apps)
		s.reconcile(n, hb)
		s.noteStalled(n, hb.Stalled)
		if hb.Stopping {
			s.dropNode(n, wire.NodeShutdown, fmt.Sprintf("node %s shut down", n.ID))
		} else {
			s.review(n)
			s.passOver(1, func(size wire.Resources) bool { return n.schedulable() && fits(size, n.free()) })
		}
	}
	s.settleDoubts()
	s.schedule()
	orders := s.orders(n)
	orders.ExitsSeen = exitIDs(hb)
	return orders, nil
}

func exitIDs(hb wire.NodeHeartbeat) (ids []wire.ContainerID) {
	for _, exit := range hb.Exited[:min(len(hb.Exited), maxOrdersOfKind)] {
		ids = append(ids, exit.ID)
	}
	return ids
}

// checkHeartbeat skips the ids that are already known, since checking them would be most of a heartbeat's cost.
func (s *Scheduler) checkHeartbeat(hb wire.NodeHeartbeat) error {
	var known map[wire.ContainerID]*container
	if n := s.nodes.byID[hb.Node.ID]; n == nil {
		if err := hb.Node.ID.Validate(); err != nil {
			return err
		}
	} else {
		known = n.containers
	}
	if hb.Instance == "" || max(len(hb.Instance), len(hb.Node.Rack), len(hb.Node.Platform), len(hb.Node.Pool.Namespace)) > maxNameBytes {
		return fmt.Errorf("it needs an instance, and that, the rack, the platform and the namespace may each have %d bytes", maxNameBytes)
	}
	if isolation := hb.Node.Isolation; len(isolation.Kind) > maxNameBytes || len(isolation.Lacks) > wire.MaxIsolationLacks {
		return fmt.Errorf("its isolation's kind may have %d bytes, and what it lacks %d", maxNameBytes, wire.MaxIsolationLacks)
	}
	if size := hb.Node.Capacity; !plausible(size) || size.MemoryMiB == 0 || size.Cores == 0 {
		return fmt.Errorf("a node cannot have %s", describe(size))
	}
	for _, c := range hb.Running {
		if !plausible(c.Resources) {
			return fmt.Errorf("container %.80q cannot have %s", c.ID, describe(c.Resources))
		}
		if known[c.ID] != nil {
			continue
		}
		if err := c.ID.Validate(); err != nil {
			return err
		}
	}
	for _, exit := range hb.Exited {
		if known[exit.ID] != nil {
			continue
		}
		if err := exit.ID.Validate(); err != nil {
			return err
		}
	}
	for _, id := range hb.Apps {
		if s.apps[id] != nil {
			continue
		}
		if err := id.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func plausible(r wire.Resources) bool {
	return fits(wire.Resources{}, r) && fits(r, wire.Resources{MemoryMiB: maxMemoryMiB, Cores: maxCores})
}

// sender returns the node that a heartbeat speaks for, registering it if need be, or nil if that
// instance has been written off.
func (s *Scheduler) sender(hb wire.NodeHeartbeat) *node {
	old := s.nodes.byID[hb.Node.ID]
	var retired []string
	switch {
	case old == nil:
	case old.awaited && (old.instance == hb.Instance || old.instance == ""):
		return s.register(old, hb)
	case old.instance == hb.Instance && !old.gone:
		return old
	case old.instance == hb.Instance || slices.Contains(old.retired, hb.Instance):
		return nil
	default:
		s.dropNode(old, wire.NodeLost, fmt.Sprintf("node %s restarted", old.ID))
		retired = append(old.retired[max(0, len(old.retired)-retiredInstances):], old.instance)
	}
	n := s.nodes.await(hb.Node, "", s.now)
	n.retired = retired
	return s.register(n, hb)
}

func (s *Scheduler) register(n *node, hb wire.NodeHeartbeat) *node {
	if n.instance != hb.Instance || n.NodeInfo != hb.Node {
		n.NodeInfo, n.instance = hb.Node, hb.Instance
		s.actions = append(s.actions, StoreNode{NodeRecord{Version: RecordVersion, Node: n.NodeInfo, Instance: n.instance}})
	}
	s.changeNode(n, func() { n.awaited = false })
	return n
}

// dropNode withdraws a node, and completes whatever ran there.
func (s *Scheduler) dropNode(n *node, state wire.NodeState, why string) {
	if n.gone {
		return
	}
	if n.state == wire.NodeDecommissioned { // it was free to go
		state = n.state
	}
	s.changeNode(n, func() { n.state, n.gone, n.awaited, n.unhealthy = state, true, false, "" })
	s.actions = append(s.actions, ForgetNode{n.ID})
	for _, id := range slices.Sorted(maps.Keys(n.containers)) {
		if c := n.containers[id]; c != nil { // a master's end takes its unstarted executors with it
			s.complete(c, wire.ContainerExit{ID: id, Status: wire.ExitAborted, Diagnostics: why})
		}
	}
}

func (s *Scheduler) timeoutOf(n *node) time.Duration {
	if n.IsPool() {
		return s.cfg.PoolTimeout
	}
	return s.cfg.NodeTimeout
}

// sweepNodes drops the silent nodes, forgets those that went long ago, and moves drains along.
func (s *Scheduler) sweepNodes() {
	var silent []*node
	for id, n := range s.nodes.byID {
		_, drained := s.cluster.Drains[id]
		switch {
		case !n.gone && s.silence(n.lastHeard) >= s.timeoutOf(n):
			silent = append(silent, n)
		case n.gone && !drained && s.now.Sub(n.lastHeard) >= goneNodeMemory:
			delete(s.nodes.byID, id)
		}
	}
	slices.SortFunc(silent, byNodeID)
	for _, n := range silent {
		s.dropNode(n, wire.NodeLost, fmt.Sprintf("node %s was lost: it was silent for %v", n.ID, s.timeoutOf(n)))
	}
	for _, id := range slices.Sorted(maps.Keys(s.cluster.Drains)) {
		if n := s.nodes.byID[id]; n != nil {
			s.review(n)
		}
	}
	s.settleDoubts()
}

// reconcile brings the scheduler's picture of a node's containers into line with the node's own.
func (s *Scheduler) reconcile(n *node, hb wire.NodeHeartbeat) {
	n.beats++
	for _, listed := range hb.Running {
		c := n.containers[listed.ID]
		if c == nil {
			c = s.adopt(n, listed)
		}
		if c.listedAt = n.beats; c.state == starting {
			c.state = running
		}
	}
	for _, exit := range hb.Exited {
		if c := n.containers[exit.ID]; c != nil {
			s.complete(c, exit)
		} else if at := s.inheritor(exit.ID); at != nil && at.executors[exit.ID] == nil {
			s.tellExit(at, exit)
		}
	}
	var gone []wire.ContainerID
	for id, c := range n.containers {
		// A node answers every stop with an exit, even for a container that it never started.
		if c.state == running && c.listedAt != n.beats {
			gone = append(gone, id)
		}
	}
	slices.Sort(gone)
	for _, id := range gone {
		why := fmt.Sprintf("node %s has no trace of the container", n.ID)
		s.complete(n.containers[id], wire.ContainerExit{ID: id, Status: wire.ExitAborted, Diagnostics: why})
	}
}

// adopt takes on a container that a node runs and the scheduler does not know: an executor from before
// a restart, or else a stray, which is charged to the node until it has been stopped.
func (s *Scheduler) adopt(n *node, listed wire.RunningContainer) *container {
	at := s.inheritor(listed.ID)
	if at != nil && (at.executors[listed.ID] != nil || at.master.id == listed.ID) {
		at = nil // another node has it
	}
	c := s.addContainer(listed.ID, listed.Resources, n, at, wire.RoleExecutor)
	c.state = running
	if at == nil {
		c.user = s.userOf(listed.App)
		n.hold(c.user, +1)
		if a := s.apps[listed.App]; a != nil {
			s.holdKey(c, a.Key)
		}
		s.stop(c, wire.ExitStoppedByRM, "its application, or that attempt at it, has ended")
	} else if at.doubted[c.id] {
		s.release(c)
	}
	return c
}

// orders lists what a node has been asked to do and has not been seen to have done.
func (s *Scheduler) orders(n *node) wire.NodeOrders {
	s.ordersSeq++
	n.dirty = false
	orders := wire.NodeOrders{Instance: n.instance, Seq: s.ordersSeq}
	var pending []wire.ContainerID
	for id, c := range n.containers {
		if c.state == starting || c.state == stopping {
			pending = append(pending, id)
		}
	}
	slices.Sort(pending)
	startBytes := 0
	for _, id := range pending {
		c := n.containers[id]
		if c.state == stopping {
			if len(orders.Stop) < maxOrdersOfKind {
				orders.Stop = append(orders.Stop, c.exit)
			}
			continue
		}
		a := c.attempt.app
		if startBytes += specBytes + a.submissionBytes; startBytes <= maxStartBytes && a.End == nil {
			orders.Start = append(orders.Start, wire.ContainerSpec{
				RunningContainer: c.describe(), Role: c.role, Executor: c.executor,
				Submission: *a.Submission, TraceParent: c.traceParent,
			})
		}
	}
	for _, id := range n.apps {
		if s.live[id] == nil && len(orders.EndedApps) < maxOrdersOfKind {
			orders.EndedApps = append(orders.EndedApps, id)
		}
	}
	return orders
}
