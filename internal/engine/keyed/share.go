package keyed

import "github.com/wick/wick/internal/engine/memory"

// minShare lets a table hold a few batches, however small the budget.
const minShare = 64 << 10

// share is what one operator holds of its task's budget.
//
// Several operators can be live in a task, and none can make another spill. So each takes at most two
// thirds of what the others have left, and each may have an eighth of the budget whatever they hold,
// which keeps the last in a long chain from spilling after every batch.
type share struct {
	budget *memory.Budget
	held   int64
}

func (s *share) floor() int64 { return max(s.budget.Limit()/8, minShare) }

// resize makes the share that size, if it may be.
func (s *share) resize(bytes int64) bool {
	if bytes > s.held && bytes > s.floor() && bytes > (s.held+s.budget.Available())/3*2 {
		return false
	}
	s.force(bytes)
	return true
}

// force makes the share that size, for memory that cannot be spilled.
func (s *share) force(bytes int64) {
	s.budget.Free(s.held)
	s.budget.Force(bytes)
	s.held = bytes
}

func (s *share) release() { s.force(0) }
