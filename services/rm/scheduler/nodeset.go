package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
)

// node is one run of a NodeManager. A node that comes back is a new value under the same id.
type node struct {
	wire.NodeInfo
	instance  string
	retired   []string // the last few instances that this one replaced
	state     wire.NodeState
	awaited   bool   // known only from the store: presumed to run, and given nothing
	gone      bool   // lost, or shut down
	unhealthy string // why, in its own words

	used       wire.Resources
	masterMiB  int64 // the part of used that ApplicationMasters hold
	containers map[wire.ContainerID]*container
	apps       []wire.AppID // those whose files it holds
	stalled    map[wire.ContainerID]string

	users     map[string]int // how many containers, and applications' files, each has here
	fileUsers []string       // the user of each of apps

	reserved    wire.Resources
	reservedFor *app

	lastHeard time.Time
	lastSeq   uint64
	beats     uint64 // heartbeats applied
	dirty     bool
}

func (n *node) free() wire.Resources { return minus(n.Capacity, n.used) }

// offers reports whether a container fits beside what is reserved.
func (n *node) offers(size wire.Resources) bool { return fits(plus(size, n.reserved), n.free()) }

// present reports whether the node takes orders.
func (n *node) present() bool { return !n.gone && !n.awaited }

func (n *node) schedulable() bool { return n.state == wire.NodeRunning && !n.awaited }

func (n *node) report() wire.NodeReport {
	return wire.NodeReport{
		NodeInfo: n.NodeInfo, State: n.state, Used: n.used, Containers: len(n.containers), LastHeartbeat: n.lastHeard, Diagnostics: n.unhealthy,
	}
}

func byNodeID(a, b *node) int { return cmp.Compare(a.ID, b.ID) }

// nodeSet holds the nodes, with the totals and indexes that spare a grant from visiting them all.
type nodeSet struct {
	byID    map[wire.NodeID]*node
	awaited int
	// sizes counts the schedulable nodes of each capacity, and keeps a zero for those that have gone.
	sizes map[wire.Resources]int
	// generation rises whenever the room that applications are sized for changes.
	generation uint64

	// The rest covers the schedulable nodes only.
	running        int
	unshared       int
	capacity, used wire.Resources
	anywhere       freeIndex
	racks          map[string]freeIndex
}

func newNodeSet() *nodeSet {
	return &nodeSet{byID: map[wire.NodeID]*node{}, sizes: map[wire.Resources]int{}, racks: map[string]freeIndex{}, generation: 1}
}

// await adds a node that takes no containers until it has been heard from.
func (ns *nodeSet) await(info wire.NodeInfo, instance string, now time.Time) *node {
	n := &node{
		NodeInfo: info, instance: instance, state: wire.NodeRunning, awaited: true,
		containers: map[wire.ContainerID]*container{}, users: map[string]int{}, lastHeard: now,
	}
	ns.byID[info.ID] = n
	ns.sizes[info.Capacity] += 0
	ns.awaited++
	return n
}

// update applies a change to a node's state or capacity, and keeps the totals and indexes in step.
func (ns *nodeSet) update(n *node, change func()) {
	ns.generation++
	ns.tally(n, -1)
	ns.reindex(n, change)
	ns.tally(n, +1)
}

// reindex keeps a node out of the indexes while it changes.
func (ns *nodeSet) reindex(n *node, change func()) {
	if n.schedulable() {
		ns.anywhere, ns.racks[n.Rack] = ns.anywhere.without(n), ns.racks[n.Rack].without(n)
	}
	if change(); n.schedulable() {
		ns.anywhere, ns.racks[n.Rack] = ns.anywhere.with(n), ns.racks[n.Rack].with(n)
	} else if len(ns.racks[n.Rack]) == 0 {
		delete(ns.racks, n.Rack)
	}
}

func (ns *nodeSet) tally(n *node, sign int) {
	if n.awaited {
		ns.awaited += sign
	}
	if n.schedulable() {
		ns.running += sign
		if !n.Isolation.Shared {
			ns.unshared += sign
		}
		ns.sizes[n.Capacity] += sign
		ns.capacity, ns.used = plus(ns.capacity, times(n.Capacity, sign)), plus(ns.used, times(n.used, sign))
	}
}

func (ns *nodeSet) setUsed(n *node, used wire.Resources) {
	if n.schedulable() {
		ns.used = plus(minus(ns.used, n.used), used)
	}
	ns.reindex(n, func() { n.used = used })
}

// largest says whether a container fits some node when that is empty, and if not, gives the node with
// the most memory. Nodes that have gone count only if asked for.
func (ns *nodeSet) largest(size wire.Resources, withGone bool) (largest wire.Resources, ok bool) {
	for capacity, running := range ns.sizes {
		if running == 0 && !withGone {
			continue
		}
		if fits(size, capacity) {
			return capacity, true
		}
		if largerFirst(capacity, largest) < 0 {
			largest = capacity
		}
	}
	return largest, false
}

// reports describes the nodes in order of id, but for those of which only the name was recovered.
func (ns *nodeSet) reports() []wire.NodeReport {
	reports := make([]wire.NodeReport, 0, len(ns.byID))
	for _, n := range slices.SortedFunc(maps.Values(ns.byID), byNodeID) {
		if n.instance != "" {
			reports = append(reports, n.report())
		}
	}
	return reports
}

func (ns *nodeSet) runningReports() []wire.NodeReport {
	return slices.DeleteFunc(ns.reports(), func(r wire.NodeReport) bool { return r.State != wire.NodeRunning })
}
