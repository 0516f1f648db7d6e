package process

import "syscall"

// Table maps each of the machine's processes to its children, at about one moment.
type Table map[int][]int

// Descendants returns pid's children, their children and so on.
func (t Table) Descendants(pid int) []int {
	found := []int{pid}
	for i := 0; i < len(found); i++ {
		for _, child := range t[found[i]] {
			if child != pid { // an id that was reused while the table was read could close a loop
				found = append(found, child)
			}
		}
	}
	return found[1:]
}

func killDescendants(pid int) {
	for _, victim := range ReadTable().Descendants(pid) {
		_ = syscall.Kill(victim, syscall.SIGKILL)
	}
}

// Meter judges one container's memory from successive samples.
type Meter struct {
	Limit int64
	seen  map[int]bool
}

// Sample adds up the memory of pids and says whether it is over the limit. A process that has just
// been forked seems to hold all its parent's memory, so those that are new since the last sample
// count only towards twice the limit.
func (m *Meter) Sample(pids []int, memoryOf func(pid int) int64) (used int64, over bool) {
	var settled int64
	seen := make(map[int]bool, len(pids))
	for _, pid := range pids {
		n := memoryOf(pid)
		used += n
		if m.seen[pid] {
			settled += n
		}
		seen[pid] = true
	}
	m.seen = seen
	return used, settled > m.Limit || used > 2*m.Limit
}
