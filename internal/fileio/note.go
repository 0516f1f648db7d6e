package fileio

import (
	"context"
	"fmt"

	"github.com/wick/wick/internal/engine"
)

// commitNote lets a later attempt of the application know a finished folder as its own, and not as one
// that it must not overwrite. The cluster keeps it, and only the same program reads it.
type commitNote struct {
	Attempt int
	Parts   []Part
	// Again says that the attempt had committed this path before. A later attempt must not take the
	// folder for the output of its first write there.
	Again bool
}

// earlierNote returns nil unless an earlier attempt has left one.
func (c *claim) earlierNote(ctx context.Context) (*commitNote, error) {
	if c.app.Notes == nil || c.app.Attempt < 2 {
		return nil, nil
	}
	data, err := c.app.Notes.Get(ctx, c.dir)
	if err != nil {
		return nil, fmt.Errorf("find out whether an earlier attempt wrote %s: %w", c.dir, err)
	}
	if len(data) == 0 {
		return nil, nil
	}
	if note := engine.Decode[commitNote](data); note.Attempt < c.app.Attempt && !note.Again {
		return &note, nil
	}
	return nil, nil
}

// describes reports whether the folder holds the note's parts and _SUCCESS.
func (c *claim) describes(note *commitNote, sizes map[string]int64) bool {
	for _, part := range note.Parts {
		if size, there := sizes[c.relative(part.Path)]; !there || size != part.Bytes {
			return false
		}
	}
	_, finished := sizes[successName]
	return finished
}

func (c *claim) leaveNote(ctx context.Context, parts []Part) error {
	if c.app.Notes == nil {
		return nil
	}
	if err := c.check(ctx); err != nil {
		return err
	}
	_, again := c.app.Noted.LoadOrStore(c.dir, true)
	if err := c.app.Notes.Put(ctx, c.dir, engine.Encode(commitNote{c.app.Attempt, parts, again})); err != nil {
		return fmt.Errorf("record the commit of %s: %w", c.dir, err)
	}
	return nil
}
