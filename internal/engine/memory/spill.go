package memory

import (
	"fmt"
	"os"
)

// Spill is chunks of bytes on disk. The file holds nothing else: only an [Extent] says where one is.
type Spill struct {
	budget *Budget
	file   *os.File // made by the first Append
	size   int64
}

// Extent is where a chunk is in its [Spill].
type Extent struct {
	Offset int64
	Length int
}

// NewSpill returns a Spill, which costs nothing until it is used.
func (b *Budget) NewSpill() *Spill { return &Spill{budget: b} }

// Append writes a chunk, and counts it as spilled.
func (s *Spill) Append(chunk []byte) (e Extent, err error) {
	if s.file == nil {
		if s.file, err = s.budget.CreateSpill(); err != nil {
			return e, err
		}
	}
	if _, err := s.file.Write(chunk); err != nil {
		return e, fmt.Errorf("spill to disk: %w", err)
	}
	e = Extent{s.size, len(chunk)}
	s.size += int64(len(chunk))
	s.budget.Spilled += int64(len(chunk))
	return e, nil
}

// Read returns a chunk in fresh memory, so decoded strings may point into it.
func (s *Spill) Read(e Extent) ([]byte, error) {
	chunk := make([]byte, e.Length)
	if _, err := s.file.ReadAt(chunk, e.Offset); err != nil {
		return nil, fmt.Errorf("read back what was spilled to %s: %w", s.file.Name(), err)
	}
	return chunk, nil
}

// Close frees the disk before the task ends, when the budget would.
func (s *Spill) Close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
