// Package memory counts the bytes that one task holds, so that it spills to disk instead of
// outgrowing its container.
package memory

import (
	"fmt"
	"os"
)

// Budget is one task's allowance, shared by its operators. It only counts: callers allocate.
// Use it on the task's goroutine alone.
type Budget struct {
	// Spilled is the number of bytes written to disk for want of memory. Whoever spills adds to it.
	Spilled int64

	limit, used, peak int64
	scratchDir        string
	spills            []*os.File

	steady int // calls of Steady that have not returned
}

// NewBudget allows that many bytes. Spill files go in scratchDir, or in the system's temporary
// folder if it is empty.
func NewBudget(bytes int64, scratchDir string) *Budget {
	return &Budget{limit: bytes, scratchDir: scratchDir}
}

// Reserve takes n bytes if they fit. When it returns false, spill and [Budget.Free] something.
func (b *Budget) Reserve(n int64) bool {
	if n > b.Available() {
		return false
	}
	b.Force(n)
	return true
}

// Force takes n bytes even beyond the limit, for the least that an operator needs to make progress.
func (b *Budget) Force(n int64) {
	b.used += n
	b.peak = max(b.peak, b.used)
}

// Free gives back n bytes that were reserved or forced.
func (b *Budget) Free(n int64) { b.used -= n }

// Available returns the most that [Budget.Reserve] would grant now.
func (b *Budget) Available() int64 { return max(0, b.limit-b.used) }

// Limit returns the whole allowance.
func (b *Budget) Limit() int64 { return b.limit }

// Peak returns the most that was ever held at once.
func (b *Budget) Peak() int64 { return b.peak }

// CreateSpill returns an empty file that lasts until [Budget.Close]. The caller may close or remove
// it sooner.
func (b *Budget) CreateSpill() (*os.File, error) {
	f, err := os.CreateTemp(b.scratchDir, "spill-*")
	if err != nil {
		return nil, fmt.Errorf("spill to disk: %w", err)
	}
	b.spills = append(b.spills, f)
	return f, nil
}

// Close removes the spill files. One that cannot be removed goes with the scratch folder.
func (b *Budget) Close() {
	for _, f := range b.spills {
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
	b.spills = nil
}
