package fileio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/storage"
)

// claim is one attempt's hold on an output folder.
//
// A driver may die at any step, and its next attempt must know the folder from anyone else's. While the
// write lasts, the name of its scratch folder tells. A committed folder holds only parts and _SUCCESS, so
// the driver leaves a note with the cluster before it removes the scratch folder.
type claim struct {
	app   *engine.Application
	store storage.Store
	dir   string
	// inherited is set if an earlier attempt has committed the folder.
	inherited *commitNote
	signed    bool // this attempt's owner file should be there
}

// commitNote says that an attempt has published all of a folder's parts. Only the same program reads it.
type commitNote struct {
	Attempt int
	Parts   []Part
	// Again says that the attempt had committed this path before. A later attempt must not take the
	// folder for the output of its first write there.
	Again bool
}

func (c *claim) ownerPrefix() string { return url.PathEscape(string(c.app.ID)) + "." }
func (c *claim) temporary() string   { return storage.Join(c.dir, temporaryName) }

func (c *claim) output() Output {
	return Output{Dir: c.dir, Scratch: storage.Join(c.temporary(), c.ownerPrefix()+strconv.Itoa(c.app.Attempt))}
}

func (c *claim) take(ctx context.Context) error {
	err := c.store.MakeDir(ctx, c.dir)
	if errors.Is(err, fs.ErrExist) && c.app.Attempt > 1 {
		err = c.takeOver(ctx)
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("output %s: %w; Wick never overwrites, so remove it or name another folder", c.dir, fs.ErrExist)
	}
	return err
}

// takeOver fails with [fs.ErrExist] unless the folder is an earlier attempt's.
func (c *claim) takeOver(ctx context.Context) error {
	note, err := c.earlierNote(ctx)
	if err != nil {
		return err
	}
	entries, err := c.store.List(ctx, c.dir)
	if err != nil {
		return fmt.Errorf("%w: %w", fs.ErrExist, err)
	}
	holds := func(name string) bool {
		return slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == name })
	}
	var owners []storage.Entry
	if holds(temporaryName) {
		if owners, err = c.store.List(ctx, c.temporary()); err != nil {
			return err
		}
	}
	blank := len(entries) == 0 || len(entries) == 1 && holds(temporaryName)
	switch {
	case holds(successName) && note != nil:
		c.inherited = note
		return c.store.Remove(ctx, c.temporary())
	case holds(successName), slices.ContainsFunc(owners, c.isStranger), len(owners) == 0 && note == nil && !blank:
		return fs.ErrExist
	}
	// The owner goes last, in case this attempt dies too.
	for _, e := range entries {
		if e.Name != temporaryName {
			if err := c.store.Remove(ctx, storage.Join(c.dir, e.Name)); err != nil {
				return err
			}
		}
	}
	if err := c.store.Remove(ctx, c.dir); err != nil {
		return err
	}
	return c.store.MakeDir(ctx, c.dir)
}

// isStranger reports whether a scratch folder is not an earlier attempt's.
func (c *claim) isStranger(scratch storage.Entry) bool {
	number, ours := strings.CutPrefix(scratch.Name, c.ownerPrefix())
	attempt, err := strconv.Atoi(number)
	return !ours || err != nil || attempt >= c.app.Attempt
}

// earlierNote returns nil unless an earlier attempt has left one, and the parts are still as it says.
func (c *claim) earlierNote(ctx context.Context) (*commitNote, error) {
	data, err := c.app.Notes.Get(ctx, c.dir)
	if err != nil {
		return nil, fmt.Errorf("find out whether an earlier attempt wrote %s: %w", c.dir, err)
	}
	if len(data) == 0 {
		return nil, nil
	}
	note := engine.Decode[commitNote](data)
	if note.Attempt >= c.app.Attempt || note.Again {
		return nil, nil
	}
	for _, part := range note.Parts {
		entry, err := c.store.Stat(ctx, part.Path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && entry.Size != part.Bytes {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return &note, nil
}

func (c *claim) leaveNote(ctx context.Context, parts []Part) error {
	if c.app.Notes == nil {
		return nil
	}
	_, again := c.app.Noted.LoadOrStore(c.dir, true)
	if err := c.app.Notes.Put(ctx, c.dir, engine.Encode(commitNote{c.app.Attempt, parts, again})); err != nil {
		return fmt.Errorf("record the commit of %s: %w", c.dir, err)
	}
	return nil
}

func (c *claim) sign(ctx context.Context) error {
	scratch := c.output().Scratch
	err := c.store.MakeDir(ctx, scratch)
	if err == nil {
		err = touch(ctx, c.store, storage.Join(scratch, ownerName), scratch)
	}
	c.signed = err == nil
	return err
}

// superseded reports whether the folder may be a later attempt's by now. A driver that was cut off
// runs on for a while beside its successor.
func (c *claim) superseded(ctx context.Context) bool {
	if !c.signed || c.app.Notes == nil {
		return false
	}
	_, err := c.store.Stat(ctx, storage.Join(c.output().Scratch, ownerName))
	return errors.Is(err, fs.ErrNotExist)
}

func (c *claim) errSuperseded() error {
	return fmt.Errorf("output %s has been removed, or taken over by a later attempt", c.dir)
}

// tidy removes all that is not output.
func (c *claim) tidy(ctx context.Context) error {
	if c.superseded(ctx) {
		return c.errSuperseded()
	}
	c.signed = false
	if err := c.store.Remove(ctx, c.temporary()); err != nil {
		return err
	}
	return c.store.Seal(ctx, c.dir)
}

// abandon removes what this attempt has added.
func (c *claim) abandon(ctx context.Context) error {
	switch {
	case c.superseded(ctx):
		return nil
	case c.inherited != nil:
		return c.tidy(ctx)
	}
	return c.store.Remove(ctx, c.dir)
}
