package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/queues"
)

// epsilon keeps rounding errors from deciding a comparison of shares.
const epsilon = 1e-9

// queue is a node of the tree that divides the cluster. Its totals include the queues beneath it.
type queue struct {
	queues.Queue
	parent   *queue
	children []*queue
	// guarantee and maximum are fractions of the cluster.
	guarantee, maximum float64
	// removed marks a leaf that has left the plan. It hangs under the root until it is empty.
	removed bool

	load
	blockedSince time.Time // since when no admitted application has had room for an executor
	served       bool      // the pass in hand has nothing more for it

	line // of a leaf
}

// load is what applications put on a queue.
type load struct {
	used      wire.Resources
	masterMiB int64
	live      int // applications whose outcome is open
}

// line holds a leaf's applications.
type line struct {
	waiting  appList // for an ApplicationMaster's container
	admitted appList // those that have one
	hungry   appList // those with open asks

	// The pass in hand has dealt with the applications before these, and may have reserved a node.
	nextWaiting, nextHungry int
	reserving               bool
}

// appList is a set of applications, by falling priority and then by age.
type appList []*app

func byTurn(a, b *app) int { return cmp.Or(cmp.Compare(b.Priority, a.Priority), byArrival(a, b)) }

func (l *appList) add(a *app) {
	if i, found := slices.BinarySearchFunc(*l, a, byTurn); !found {
		*l = slices.Insert(*l, i, a)
	}
}

func (l *appList) remove(a *app) {
	if i, found := slices.BinarySearchFunc(*l, a, byTurn); found {
		*l = slices.Delete(*l, i, i+1)
	}
}

func (q *queue) isLeaf() bool { return len(q.Children) == 0 }

func (q *queue) path() string {
	if q.parent == nil {
		return q.Name
	}
	return q.parent.path() + "." + q.Name
}

// charge adds to the load of a queue and of those above it.
func (q *queue) charge(l load) {
	for ; q != nil; q = q.parent {
		q.load = load{plus(q.used, l.used), q.masterMiB + l.masterMiB, q.live + l.live}
	}
}

// below returns the queue and all beneath it, depth first.
func (q *queue) below() []*queue {
	all := []*queue{q}
	for _, child := range q.children {
		all = append(all, child.below()...)
	}
	return all
}

// admittedBelow returns the applications that have an ApplicationMaster, in no useful order.
func (q *queue) admittedBelow() (apps []*app) {
	for _, leaf := range q.below() {
		apps = append(apps, leaf.admitted...)
	}
	return apps
}

// SetQueues puts a plan in force. No container is stopped: a queue above its new maximum gets no more,
// and one that is no longer a leaf of the plan finishes its applications with no guarantee.
func (s *Scheduler) SetQueues(now time.Time, plan queues.Plan) {
	s.now = now
	s.plant(plan)
	s.actions = append(s.actions, StoreCluster{s.Cluster()})
	s.schedule()
}

// plant builds the tree. A leaf keeps its identity, since applications point to it.
func (s *Scheduler) plant(plan queues.Plan) {
	old := s.leaves
	s.leaves, s.preemption, s.cluster.Queues = map[string]*queue{}, plan.Preemption, plan.Text
	s.root = &queue{Queue: plan.Root, guarantee: 1, maximum: 1}
	var grow func(parent *queue)
	grow = func(parent *queue) {
		for _, spec := range parent.Children {
			q := &queue{}
			if kept := old[spec.Name]; kept != nil && len(spec.Children) == 0 {
				q = kept
			}
			s.attach(q, spec, parent)
			grow(q)
		}
	}
	grow(s.root)
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if q := old[name]; s.leaves[name] == nil && q.load != (load{}) {
			s.attachRemoved(q, name)
		}
	}
	s.queueList = s.root.below()
	s.nodes.generation++ // what fits a queue has changed
	s.reschedule = true
}

func (s *Scheduler) attach(q *queue, spec queues.Queue, parent *queue) {
	q.Queue, q.parent, q.removed = spec, parent, false
	q.guarantee, q.maximum = parent.guarantee*spec.Capacity/100, parent.maximum*spec.Maximum/100
	parent.children = append(parent.children, q)
	parent.charge(q.load)
	if q.isLeaf() {
		s.leaves[q.Name] = q
	}
}

func (s *Scheduler) attachRemoved(q *queue, name string) {
	s.attach(q, queues.Queue{Name: name, Maximum: 100, MasterPercent: s.root.MasterPercent}, s.root)
	q.removed = true
	s.queueList = append(s.queueList, q)
}

func (s *Scheduler) pruneQueues() {
	spent := func(q *queue) bool { return q.removed && q.load == load{} }
	maps.DeleteFunc(s.leaves, func(_ string, q *queue) bool { return spent(q) })
	s.root.children, s.queueList = slices.DeleteFunc(s.root.children, spent), slices.DeleteFunc(s.queueList, spent)
}

// join makes a live application a member of a leaf.
func (a *app) join(q *queue) {
	a.queue, a.Queue = q, q.Name
	q.charge(load{live: 1})
}

// openQueue returns the leaf with a name or path, if it takes another application.
func (s *Scheduler) openQueue(name string) (*queue, error) {
	i := slices.IndexFunc(s.queueList, func(q *queue) bool {
		return !q.removed && (q.Name == name || q.path() == name || q.path() == queues.Root+"."+name)
	})
	if i < 0 {
		return nil, fmt.Errorf("there is no queue %q; %s", name, suggestQueues(s.root))
	}
	leaf := s.queueList[i]
	switch {
	case !leaf.isLeaf():
		return nil, fmt.Errorf("queue %s is divided into other queues, and takes no applications itself; %s", leaf.Name, suggestQueues(leaf))
	case leaf.Stopped:
		return nil, fmt.Errorf("queue %s is STOPPED; %s", leaf.Name, suggestQueues(s.root))
	}
	for q := leaf; q != nil; q = q.parent {
		if q.MaxApplications > 0 && q.live >= q.MaxApplications {
			return nil, fmt.Errorf("queue %s already has %s, and its maximum-applications is %d; submit again when some have ended",
				q.Name, count(q.live, "live application"), q.MaxApplications)
		}
	}
	return leaf, nil
}

func suggestQueues(under *queue) string {
	var names []string
	for _, q := range under.below() {
		if q.isLeaf() && !q.Stopped && !q.removed {
			names = append(names, q.Name)
		}
	}
	if len(names) == 0 {
		return "`natsctl queues` shows the queues"
	}
	return "give --queue one of: " + clip(strings.Join(names, ", "), maxNameBytes)
}

// limit returns the most that a queue may hold. Cores round up, so that every queue can have one.
func (s *Scheduler) limit(q *queue) wire.Resources { return q.limitIn(s.nodes.capacity) }

func (q *queue) limitIn(cluster wire.Resources) wire.Resources {
	return wire.Resources{
		MemoryMiB: int64(q.maximum*float64(cluster.MemoryMiB) + 1e-3),
		Cores:     int(math.Ceil(q.maximum*float64(cluster.Cores) - 1e-6)),
	}
}

// capped reports whether anything but the nodes themselves limits a queue.
func (q *queue) capped() bool { return q.maximum < 1 }

// atMaximum returns the leaf, or the queue above it, that more would take past its maximum, or nil.
func (s *Scheduler) atMaximum(leaf *queue, more wire.Resources) *queue {
	for q := leaf; q.capped(); q = q.parent {
		if !fits(more, spare(s.limit(q), q.used)) {
			return q
		}
	}
	return nil
}

// share returns the larger of the fractions of the cluster's memory and cores that used is.
func (s *Scheduler) share(used wire.Resources) float64 {
	capacity := s.nodes.capacity
	return max(float64(used.MemoryMiB)/float64(max(1, capacity.MemoryMiB)), float64(used.Cores)/float64(max(1, capacity.Cores)))
}

// neediestFirst orders siblings by the ratio of use to guarantee. Those with no guarantee come last.
func (s *Scheduler) neediestFirst(a, b *queue) int {
	ratio := func(q *queue) float64 { return (s.share(q.used) + epsilon) / max(q.guarantee, epsilon*epsilon) }
	return cmp.Compare(ratio(a), ratio(b))
}

// nodesFor returns the running nodes in scope, with their capacities cut down, largest node first, to a queue's
// maximum. An application that is sized by them fits its queue.
func (s *Scheduler) nodesFor(a *app) []wire.NodeReport {
	q, nodes := a.queue, s.nodes.runningReports()
	if !q.capped() {
		return a.scope.Among(nodes)
	}
	slices.SortStableFunc(nodes, func(a, b wire.NodeReport) int { return largerFirst(a.Capacity, b.Capacity) })
	var cluster wire.Resources // with the nodes that have yet to report after a restart
	for _, n := range nodes {
		cluster = plus(cluster, n.Capacity)
	}
	left := q.limitIn(cluster)
	nodes = a.scope.Among(nodes)
	for i := range nodes {
		capacity := &nodes[i].Capacity
		*capacity = minus(*capacity, spare(*capacity, left))
		left = minus(left, *capacity)
	}
	return nodes
}

// Queues describes the queues.
func (s *Scheduler) Queues() wire.QueuesReport {
	percent := func(fraction float64) float64 { return math.Round(fraction*1e4) / 100 }
	report := wire.QueuesReport{Preemption: s.preemption}
	for _, q := range s.queueList[1:] {
		r := wire.QueueReport{
			Submitters: q.Submitters, Administrators: q.Administrators,
			Name: q.Name, Path: q.path(), Leaf: q.isLeaf(), State: wire.QueueRunning,
			Capacity: percent(q.guarantee), MaximumCapacity: percent(q.maximum), Maximum: s.limit(q), Used: q.used,
			MaxApplications: q.MaxApplications,
		}
		switch {
		case q.removed:
			r.State = wire.QueueRemoved
		case q.Stopped:
			r.State = wire.QueueStopped
		}
		for _, leaf := range q.below() {
			r.Running, r.Waiting = r.Running+len(leaf.admitted), r.Waiting+len(leaf.waiting)
			for _, a := range slices.Concat(leaf.waiting, leaf.hungry) {
				for _, ask := range a.wants() {
					r.Pending = plus(r.Pending, times(ask.Resources, ask.Count))
				}
			}
		}
		report.Queues = append(report.Queues, r)
	}
	return report
}
