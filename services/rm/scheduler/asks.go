package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
)

const (
	maxAskCount = 1 << 20
	// rackDelay is the most chances that a request passes over before it takes its rack.
	rackDelay = 40
)

// demand is what an ApplicationMaster wants and has not been granted.
type demand struct {
	tiers    []*tier // by priority
	excluded map[wire.NodeID]bool
}

// mayUse reports whether an application's next container may go to a node.
func (a *app) mayUse(n *node) bool {
	return a.scope.Has(n.NodeInfo) && n.admits(a.User) && (a.attempt == nil || !a.attempt.excluded[n.ID])
}

// tier holds the open asks of one priority.
type tier struct {
	priority int
	asks     []wire.Ask // none has a count of 0
	since    time.Time
	// passed counts the chances that were passed over since the last grant on a named node.
	passed int
}

func (t *tier) open() int {
	n := 0
	for _, ask := range t.asks {
		n += ask.Count
	}
	return n
}

func prefers(ask wire.Ask) bool { return len(ask.Nodes)+len(ask.Racks) > 0 }

// checkAsks returns the asks that want something, rounded up and in order of priority.
func (s *Scheduler) checkAsks(raw []wire.Ask) ([]wire.Ask, error) {
	var asks []wire.Ask
	strict := map[int]bool{}
	for _, ask := range raw {
		if ask.Count < 0 || ask.Count > maxAskCount || !plausible(ask.Resources) {
			return nil, wire.Errorf(wire.CodeInvalid, "cannot ask for %d containers of %s", ask.Count, describe(ask.Resources))
		}
		if ask.Count == 0 {
			continue
		}
		if ask.Strict && !prefers(ask) {
			return nil, wire.Errorf(wire.CodeInvalid, "a strict ask must name a node or a rack")
		}
		if other, seen := strict[ask.Priority]; seen && other != ask.Strict {
			return nil, wire.Errorf(wire.CodeInvalid, "priority %d has both strict and relaxed asks; give them different priorities", ask.Priority)
		}
		strict[ask.Priority] = ask.Strict
		ask.Resources = roundExecutor(ask.Resources)
		// A node that has gone may come back, so an ask that only it can serve waits and says so.
		if largest, ok := s.nodes.largest(ask.Resources, true); !ok && s.nodes.awaited == 0 {
			return nil, wire.Errorf(wire.CodeInvalid, "a container of %s fits no node: the largest has %s; lower --executor-memory or --executor-cores",
				describe(ask.Resources), describe(largest))
		}
		asks = append(asks, ask)
	}
	slices.SortStableFunc(asks, func(a, b wire.Ask) int { return cmp.Compare(a.Priority, b.Priority) })
	return asks, nil
}

// discount takes the grants that the master has not yet seen off its asks, matching by node, then rack,
// then anywhere. It takes back those that are no longer wanted.
func (s *Scheduler) discount(at *attempt, asks []wire.Ask) []wire.Ask {
	at.grants = slices.DeleteFunc(at.grants, func(c *container) bool { return c.state != allocated })
	unmatched := slices.Clone(at.grants)
	for _, matches := range []func(wire.Ask, *node) bool{
		func(ask wire.Ask, n *node) bool { return slices.Contains(ask.Nodes, n.ID) },
		func(ask wire.Ask, n *node) bool { return slices.Contains(s.racksOf(ask), n.Rack) },
		func(ask wire.Ask, _ *node) bool { return !ask.Strict },
	} {
		unmatched = slices.DeleteFunc(unmatched, func(c *container) bool {
			i := slices.IndexFunc(asks, func(ask wire.Ask) bool {
				return ask.Count > 0 && ask.Priority == c.priority && ask.Resources == c.size && matches(ask, c.node)
			})
			if i < 0 || at.excluded[c.node.ID] {
				return false
			}
			asks[i].Count--
			return true
		})
	}
	for _, c := range unmatched {
		s.stop(c, wire.ExitAborted, "no longer wanted")
	}
	return slices.DeleteFunc(asks, func(ask wire.Ask) bool { return ask.Count == 0 })
}

// setAsks replaces an attempt's asks. A priority that stays open keeps its age and its tally.
func (s *Scheduler) setAsks(at *attempt, asks []wire.Ask) {
	var tiers []*tier
	for _, ask := range asks {
		if len(tiers) == 0 || tiers[len(tiers)-1].priority != ask.Priority {
			t := &tier{priority: ask.Priority, since: s.now}
			if i, ok := slices.BinarySearchFunc(at.tiers, t.priority, func(t *tier, p int) int { return cmp.Compare(t.priority, p) }); ok {
				t.since, t.passed = at.tiers[i].since, at.tiers[i].passed
			}
			tiers = append(tiers, t)
		}
		t := tiers[len(tiers)-1]
		t.asks = append(t.asks, ask)
	}
	at.tiers = tiers
	if len(tiers) == 0 {
		at.app.queue.hungry.remove(at.app)
		at.app.reservation = reservation{}
		s.reschedule = s.reschedule || len(s.reserved) > 0
		return
	}
	at.app.queue.hungry.add(at.app)
	s.reschedule = true
}

// racksOf returns the racks that an ask names or, if it is relaxed, implies.
func (s *Scheduler) racksOf(ask wire.Ask) []string {
	racks := slices.Clone(ask.Racks)
	for _, id := range ask.Nodes {
		if n := s.nodes.byID[id]; n != nil && !ask.Strict {
			racks = append(racks, n.Rack)
		}
	}
	slices.Sort(racks)
	return slices.Compact(racks)
}

// passOver adds chances to the tally of each priority that is holding out for a better place. A
// heartbeat from a node with room is one chance. Since grants do not wait for heartbeats, each tick
// also offers every node once, so that no relaxed ask holds out for more than two ticks.
func (s *Scheduler) passOver(chances int, offered func(size wire.Resources) bool) {
	for _, t := range s.choosy {
		if len(t.asks) > 0 && offered(t.asks[0].Resources) {
			t.passed += chances
			s.reschedule = true
		}
	}
}

// grantExecutors gives an attempt all that it asks for and can have now, and returns false if it
// became another queue's turn first. A priority with open asks does not hold back a later one that fits.
func (s *Scheduler) grantExecutors(at *attempt) bool {
	defer func() { at.tiers = slices.DeleteFunc(at.tiers, func(t *tier) bool { return len(t.asks) == 0 }) }()
	var choosy []*tier
	for _, t := range at.tiers {
		// Named nodes go first, so that an ask that could go anywhere does not take them.
		named := func(ask wire.Ask) *node { return s.namedNode(at, t, ask) }
		other := func(ask wire.Ask) *node {
			n, passedOver := s.otherNode(at, t, ask)
			if passedOver && !slices.Contains(choosy, t) {
				choosy = append(choosy, t)
			}
			return n
		}
		if !s.grantTier(at, t, named) || !s.grantTier(at, t, other) {
			return false
		}
	}
	s.choosy = append(s.choosy, choosy...)
	return true
}

func (s *Scheduler) grantTier(at *attempt, t *tier, choose func(wire.Ask) *node) (stillItsTurn bool) {
	q, stillItsTurn := at.app.queue, true
	for i := range t.asks {
		for ask := &t.asks[i]; stillItsTurn && ask.Count > 0 && s.atMaximum(q, ask.Resources) == nil; ask.Count-- {
			n := choose(*ask)
			if n == nil {
				break
			}
			at.lastSerial++
			c := s.addContainer(s.containerID(at.app.ID, at.number, at.lastSerial), ask.Resources, n, at, wire.RoleExecutor)
			c.priority = t.priority
			at.grants = append(at.grants, c)
			s.trace(c, t.since)
			if i := slices.Index(at.app.claimed, n); i >= 0 {
				at.app.claimed = slices.Delete(at.app.claimed, i, i+1)
			}
			stillItsTurn = s.nextLeaf(s.root) == q
		}
	}
	t.asks = slices.DeleteFunc(t.asks, func(ask wire.Ask) bool { return ask.Count == 0 })
	return stillItsTurn
}

// namedNode returns the emptiest of an ask's own nodes that has room, or nil.
func (s *Scheduler) namedNode(at *attempt, t *tier, ask wire.Ask) (best *node) {
	for _, id := range ask.Nodes {
		n := s.nodes.byID[id]
		if n != nil && n.schedulable() && at.app.mayUse(n) && n.offers(ask.Resources) && (best == nil || emptierFirst(n, best) < 0) {
			best = n
		}
	}
	if best != nil {
		t.passed = 0
	}
	return best
}

// otherNode returns a node for an ask whose own nodes are full: one in its racks, or else any, each
// once the ask has passed over enough chances. With no node, it says whether it passed one over.
func (s *Scheduler) otherNode(at *attempt, t *tier, ask wire.Ask) (n *node, passedOver bool) {
	anywhere := s.nodes.anywhere.first(ask.Resources, at.app)
	if anywhere == nil || !prefers(ask) {
		return anywhere, false
	}
	racks := s.racksOf(ask)
	var inRack *node
	for _, name := range racks {
		if n := s.nodes.racks[name].first(ask.Resources, at.app); n != nil && (inRack == nil || emptierFirst(n, inRack) < 0) {
			inRack = n
		}
	}
	if ask.Strict {
		return inRack, false
	}
	nodes := s.nodes.running
	mayTakeAny := t.passed > nodes || t.passed*nodes > t.open()*min(len(ask.Nodes)+len(racks), nodes)
	switch {
	case inRack != nil && (len(ask.Nodes) == 0 || mayTakeAny || t.passed > min(rackDelay, nodes)):
		return inRack, false
	case mayTakeAny:
		return anywhere, false
	default:
		return nil, true
	}
}
