package scheduler

import (
	"math"
	"slices"
)

// Cap bounds the tasks that compute one node at once, over all stages and jobs.
//
// A task holds its set's caps from its launch to its outcome, so queued tasks, speculative copies and
// those that are slow to die all count. A set does not take the caps behind a complete cache. If one of
// its tasks finds the block gone and reaches such a node, it ends there and reports [TaskEnded.Lacks].
type Cap struct {
	Node  NodeID
	Tasks int
}

// capUse counts the tasks that hold each cap.
type capUse map[Cap]int

func (u capUse) add(caps []Cap, n int) {
	for _, c := range caps {
		if u[c] += n; u[c] == 0 {
			delete(u, c)
		}
	}
}

// room says how many more tasks a set's caps allow now.
func (set *taskSet) room() int {
	room := math.MaxInt
	for _, c := range set.caps {
		room = min(room, c.Tasks-set.capUse[c])
	}
	return room
}

// adopt makes a set's later tasks hold a cap.
func (set *taskSet) adopt(c Cap) {
	if c.Tasks > 0 && !slices.Contains(set.caps, c) {
		set.caps = append(slices.Clip(set.caps), c) // launched tasks keep the shorter list
	}
}
