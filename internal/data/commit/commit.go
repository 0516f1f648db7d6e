package commit

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// publishers bounds the files that are published at once.
const publishers = 8

// Mode is what a write does about its folder.
type Mode uint8

// The modes of a write.
const (
	Create Mode = iota
	Replace
	ReplaceFolders
	Resume
)

// Output is a folder that one write has claimed.
type Output struct {
	Dir     string
	Scratch string
	// Tag follows the number in each part's name, to tell it from those that it replaces.
	Tag string
	// Durable has parts put on the disk before they count, since something will be given up for them.
	Durable bool
}

// Part is a file that a write has made.
type Part struct {
	Path    string
	Records int64
	Bytes   int64
}

// Drafted is a part that is yet to be published. A writing task's result is a list of them.
type Drafted struct {
	Part
	Ticket storage.Ticket
	Sum    uint32 // CRC-32
}

// Tasks runs a write's tasks, and returns their results.
type Tasks func(Output) ([][]byte, error)

// All claims the target's folder, calls run, and publishes the files of its tasks, all or none. The mode is
// any but [Resume].
func All(t Target, r *graph.Resolver, run Tasks) (parts []Part, err error) {
	c, err := claimFor(t.Node, r, t.Dir)
	if err != nil {
		return nil, t.Node.Wrap(err)
	}
	c.respell = t.Respell
	var jobErr error // which names its node already
	parts, err = c.commit(r.Ctx, t.Mode, func(out Output) (results [][]byte, _ error) {
		results, jobErr = run(out)
		return results, jobErr
	})
	if err != nil && jobErr == nil {
		err = t.Node.Wrap(err)
	}
	return parts, err
}

func (c *claim) commit(ctx context.Context, mode Mode, run Tasks) (parts []Part, err error) {
	if err := c.admit(ctx); err != nil {
		return nil, err
	}
	if mode == Create {
		return c.create(ctx, run)
	}
	return c.replace(ctx, mode, run)
}

// create writes a new folder. If an earlier attempt of the application has committed it, the tasks still run.
// Its files stay if they make the same, and are otherwise replaced, so as to match this attempt's other writes.
func (c *claim) create(ctx context.Context, run Tasks) (parts []Part, err error) {
	earlier, err := c.earlierNotes(ctx)
	if err == nil && earlier == nil {
		err = c.mustBeNew(ctx)
	}
	if err != nil {
		return nil, err
	}
	err = c.during(ctx, func() error {
		sizes, err := c.contents(ctx, ".")
		if err != nil {
			return err
		}
		out, last := Output{Dir: c.dir, Scratch: c.scratch()}, (*commitNote)(nil)
		var old []string
		if len(sizes) > 0 {
			if last, old = c.leftBy(earlier, sizes); last == nil {
				return c.errExists()
			}
			out = c.replacement()
		}
		results, err := run(out)
		if err != nil {
			return err
		}
		drafts := draftsOf(results...)
		note := &commitNote{Mode: Create, Parts: partsOf(drafts), Content: contentOf(drafts)}
		if last != nil && last.Content == note.Content && len(last.Parts) == len(old) {
			parts, note.Parts = last.Parts, last.Parts
			return c.noted(ctx, note, []string{"."}, func() error { return nil })
		}
		parts = note.Parts
		return c.swapNoted(ctx, note, []string{"."}, drafts, old)
	})
	return parts, err
}

// leftBy returns the last of the notes that describes the folder, if any does, and the files that they all account for.
func (c *claim) leftBy(notes []*commitNote, sizes map[string]int64) (last *commitNote, files []string) {
	for _, note := range notes {
		if c.describes(note, sizes) {
			last = note
		}
		for _, part := range note.Parts {
			if size, there := sizes[c.relative(part.Path)]; there && size == part.Bytes {
				files = append(files, c.relative(part.Path))
			}
		}
	}
	slices.Sort(files)
	return last, slices.Compact(files)
}

func (c *claim) swapNoted(ctx context.Context, note *commitNote, folders []string, drafts []Drafted, old []string) error {
	if len(old) > 0 {
		note.Old = old[0]
	}
	return c.noted(ctx, note, folders, func() error { return c.swap(ctx, drafts, old) })
}

// foresee finds, without touching the folder, a store that cannot be reached or a path that is taken.
func (c *claim) foresee(ctx context.Context, mode Mode) error {
	switch mode {
	case Create:
		if notes, err := c.earlierNotes(ctx); notes != nil || err != nil {
			return err
		}
		return c.mustBeNew(ctx)
	case Resume:
		return c.mustBeNew(ctx, ManifestName)
	default:
		_, err := c.exists(ctx, c.dir)
		return err
	}
}

// mustBeNew refuses, without touching it, a path that is taken and has none of the signs of a write.
func (c *claim) mustBeNew(ctx context.Context, signs ...string) error {
	if there, err := c.exists(ctx, c.dir); !there {
		return err
	}
	for _, sign := range append(signs, temporaryName) {
		if there, err := c.exists(ctx, c.path(sign)); there || err != nil {
			return err
		}
	}
	if IsMarked(ctx, c.store, c.dir) {
		return nil
	}
	return c.errExists()
}

// ExistsError says that the folder of that name must be new, and is not.
type ExistsError struct{ Dir string }

func (e ExistsError) Error() string {
	return fmt.Sprintf("output %s already exists; name another folder", e.Dir)
}

func (ExistsError) Unwrap() error { return fs.ErrExist }

func (c *claim) errExists() error { return ExistsError{c.dir} }

func draftsOf(results ...[]byte) (drafts []Drafted) {
	for _, result := range results {
		drafts = append(drafts, graph.Decode[[]Drafted](result)...)
	}
	return drafts
}

func partsOf(drafts []Drafted) (parts []Part) {
	for _, d := range drafts {
		parts = append(parts, d.Part)
	}
	return parts
}

func (c *claim) publish(ctx context.Context, drafts []Drafted) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(publishers)
	for _, d := range drafts {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := c.check(ctx); err != nil {
				return err
			}
			return c.store.Publish(storage.Under(ctx, c.hold), d.Path, d.Ticket)
		})
	}
	return group.Wait()
}

// checkCase fails if the store has made one folder of two, such as city=Oslo and city=OSLO, as the usual
// file systems of macOS and Windows do. One part would then have replaced another.
func (c *claim) checkCase(ctx context.Context, names []string) error {
	spellings := map[string]string{} // the first folder seen, by its path in lower case and composed
	checked := map[string]bool{}
	for _, name := range names {
		for dir := storage.Parent(c.path(name)); len(dir) > len(c.dir) && !checked[dir]; dir = storage.Parent(dir) {
			checked[dir] = true
			folded := norm.NFC.String(strings.ToLower(dir))
			first, clash := spellings[folded]
			if !clash {
				spellings[folded] = dir
				continue
			}
			for _, folder := range []string{first, dir} {
				entries, err := c.store.List(ctx, storage.Parent(folder))
				if err != nil {
					return err
				}
				if !slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == path.Base(folder) }) {
					return fmt.Errorf("%s and %s are one folder on this file system, which ignores case or how accents are encoded; "+
						"put the column's values in one form before writing", first, dir)
				}
			}
			return nil // the store tells them apart
		}
	}
	return nil
}
