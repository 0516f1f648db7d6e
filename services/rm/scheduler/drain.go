package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wick/wick/bus"
)

const (
	defaultDrainTimeout = time.Hour
	maxDrainTimeout     = 365 * 24 * time.Hour
)

// Drain starts to empty a node, gives its drain a new deadline, or undoes it. A drain belongs to the
// node's id, so it outlasts restarts of the node. The caller answers once the [StoreCluster] is durable.
func (s *Scheduler) Drain(now time.Time, req bus.Drain) (bus.NodeReport, error) {
	s.now = now
	n := s.nodes.byID[req.Node]
	if n == nil {
		return bus.NodeReport{}, bus.Errorf(bus.CodeNotFound, "there is no node %.80q; `natsctl nodes` lists them", req.Node)
	}
	timeout := defaultDrainTimeout
	if millis := req.TimeoutMillis; millis != nil {
		if *millis < 0 || *millis > maxDrainTimeout.Milliseconds() {
			return bus.NodeReport{}, bus.Errorf(bus.CodeInvalid, "a drain's timeout must be between 0 and a year, not %d ms", *millis)
		}
		timeout = time.Duration(*millis) * time.Millisecond
	}
	if req.Undo {
		delete(s.cluster.Drains, n.ID)
	} else {
		s.cluster.Drains[n.ID] = now.Add(timeout)
	}
	s.actions = append(s.actions, StoreCluster{s.Cluster()})
	s.review(n)
	s.schedule()
	return s.nodeReport(n), nil
}

// review gives a live node the state that its health and its drain call for.
func (s *Scheduler) review(n *node) {
	if n.gone {
		return
	}
	state := bus.NodeRunning
	if deadline, drained := s.cluster.Drains[n.ID]; drained {
		state = bus.NodeDecommissioning
		if s.evict(n, !s.now.Before(deadline)) {
			state = bus.NodeDecommissioned
		}
	} else if n.unhealthy != "" {
		state = bus.NodeUnhealthy
	}
	s.setState(n, state)
}

// evict takes back what has not started on a draining node or, once it is overdue, everything. It
// reports whether the node is no longer needed.
func (s *Scheduler) evict(n *node, overdue bool) bool {
	for _, id := range slices.Sorted(maps.Keys(n.containers)) {
		if c := n.containers[id]; c != nil && (overdue || c.role == bus.RoleExecutor && c.state < starting) {
			s.stop(c, bus.ExitAborted, fmt.Sprintf("node %s was drained", n.ID))
		}
	}
	return !n.awaited && len(n.containers) == 0 && (overdue || s.appsUsing(n) == 0)
}

// appsUsing counts the live applications whose files a node holds.
func (s *Scheduler) appsUsing(n *node) (apps int) {
	for _, id := range n.apps {
		if s.live[id] != nil {
			apps++
		}
	}
	return apps
}

func (s *Scheduler) setState(n *node, state bus.NodeState) {
	if n.state != state {
		s.changeNode(n, func() { n.state = state })
	}
}

// changeNode applies a change that may decide whether a node takes containers, and tells the masters.
func (s *Scheduler) changeNode(n *node, change func()) {
	s.countSlots(n, -1)
	s.nodes.update(n, change)
	s.countSlots(n, +1)
	s.reschedule = true
	for _, a := range s.admitted {
		if at := a.attempt; at.serving() && n.instance != "" {
			if at.changedNodes == nil {
				at.changedNodes = map[bus.NodeID]*node{}
			}
			at.changedNodes[n.ID] = n
			s.touch(a)
		}
	}
}

// Nodes describes every node, in order of id.
func (s *Scheduler) Nodes() []bus.NodeReport {
	reports := s.nodes.reports()
	for i, r := range reports {
		reports[i] = s.nodeReport(s.nodes.byID[r.ID])
	}
	return reports
}

func (s *Scheduler) nodeReport(n *node) bus.NodeReport {
	r := n.report()
	if n.state == bus.NodeDecommissioning {
		r.Diagnostics = fmt.Sprintf("waiting for %s, and for %s with files on it, until %s", count(len(n.containers), "container"),
			count(s.appsUsing(n), "application"), s.cluster.Drains[n.ID].UTC().Format(time.RFC3339))
	}
	return r
}
