package scheduler

import (
	"fmt"
	"slices"

	"github.com/wick/wick/bus/wire"
)

// preference says where a task would best run. It names executors or nodes, never both.
type preference struct {
	executors []wire.ExecutorID // that cache its input
	nodes     []wire.NodeID
	// slight says that it is not worth waiting for: a reducer reads from other nodes in any case.
	slight bool
}

func (p preference) none() bool { return len(p.executors)+len(p.nodes) == 0 }

// preferences gives each part's preference, or nil if nothing in the stage can have one.
func (d *dag) preferences(st *stage, parts []part) (found []preference, err error) {
	placed := false
	d.walkStage(st, func(n *Node) {
		placed = placed || n.Preferred != nil || d.cache.count(n) > 0 ||
			slices.ContainsFunc(n.Shuffles, func(dep *Shuffle) bool {
				o := d.outputs.shuffles[dep.ID]
				return o != nil && len(o.shares) > 0
			})
	})
	if !placed {
		return nil, nil
	}
	defer func() {
		if r := recover(); r != nil {
			found, err = nil, fmt.Errorf("panic while finding where the input of %v is: %v", st, r)
		}
	}()
	search := preferenceSearch{dag: d, seen: map[nodePartition]bool{}}
	found = make([]preference, len(parts))
	for i, p := range parts {
		found[i] = search.from(nodePartition{st.node, p.partition})
	}
	return found, nil
}

type nodePartition struct {
	node      *Node
	partition int
}

// preferenceSearch goes depth first through narrow parents. It keeps its memory between searches.
type preferenceSearch struct {
	dag  *dag
	todo []nodePartition
	seen map[nodePartition]bool
}

func (s *preferenceSearch) from(start nodePartition) preference {
	clear(s.seen)
	s.todo = append(s.todo[:0], start)
	for len(s.todo) > 0 {
		at := s.todo[len(s.todo)-1]
		s.todo = s.todo[:len(s.todo)-1]
		if s.seen[at] {
			continue
		}
		if p := s.dag.ownPreference(at.node, at.partition); !p.none() {
			return p
		}
		if len(s.todo) > 0 { // with no other branch left, nothing can lead here again
			s.seen[at] = true
		}
		for _, dep := range slices.Backward(at.node.Narrow) {
			if dep.Partitions == nil {
				s.todo = append(s.todo, nodePartition{dep.Parent, at.partition})
				continue
			}
			for _, p := range slices.Backward(dep.Partitions(at.partition)) {
				s.todo = append(s.todo, nodePartition{dep.Parent, p})
			}
		}
	}
	return preference{}
}

func (d *dag) ownPreference(n *Node, partition int) preference {
	var p preference
	if n.Cached {
		p.executors = d.cache.locations(Block{n.ID, partition})
	}
	if p.none() && n.Preferred != nil {
		p.nodes = n.Preferred(partition)
	}
	reducer := partition
	if n.Reducer != nil {
		reducer = n.Reducer(partition)
	}
	if p.none() && len(n.Shuffles) > 0 && reducer >= 0 {
		p.nodes, p.slight = d.outputs.nodesNear(n.Shuffles, reducer), true
	}
	return p
}
