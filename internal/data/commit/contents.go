package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/wick/wick/internal/data/storage"
)

// unlinkBatch is the number of files that are removed on one check of the hold.
const unlinkBatch = 1000

// contents returns the size of each file under a folder of the output, "." for all, by its path in the output.
// It leaves out the claim's own files, and fails if another write is at work further down.
func (c *claim) contents(ctx context.Context, folder string) (map[string]int64, error) {
	sizes := map[string]int64{}
	return sizes, c.walk(ctx, folder, nil, sizes)
}

// folder is [claim.path] for a name that may be ".".
func (c *claim) folder(name string) string { return strings.TrimSuffix(c.path(name), "/.") }

func (c *claim) walk(ctx context.Context, folder string, known *[]storage.Entry, sizes map[string]int64) (err error) {
	var entries []storage.Entry
	dir := c.folder(folder)
	if searcher, ok := c.store.(storage.Searcher); known != nil {
		entries = *known
	} else if ok {
		entries, err = searcher.Search(ctx, dir, "", true)
	} else {
		entries, err = c.store.List(ctx, dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, e := range entries {
		name := path.Join(folder, e.Name)
		switch {
		case name == temporaryName:
		case e.Name == "." || !fs.ValidPath(e.Name) || e.Kind == storage.Folder && e.Link:
			return fmt.Errorf("output %s holds %q, a link to a folder or a name that cannot be recorded; move that away first", dir, e.Name)
		case e.Kind == storage.Folder:
			err = c.walk(ctx, name, e.Children, sizes)
		case path.Base(folder) == temporaryName && writerName.MatchString(e.Name):
			err = c.evict(ctx, c.path(name))
		default:
			sizes[name] = e.Size
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// put makes a small file, or replaces it, in one step. The draft is older than the check, so whoever
// evicts this write after the check drops it.
func (c *claim) put(ctx context.Context, name string, content []byte) error {
	draft, err := c.store.Create(ctx, c.path(name), c.scratch())
	if err != nil {
		return errors.Join(c.check(ctx), err)
	}
	var ticket storage.Ticket
	if len(content) > 0 {
		if _, err = draft.Write(content); err == nil {
			err = draft.Sync()
		}
	}
	if err == nil {
		ticket, err = draft.Finish()
	}
	if err == nil {
		err = c.check(ctx)
	}
	if err != nil {
		draft.Discard()
		return err
	}
	return c.store.Publish(storage.Under(ctx, c.hold), c.path(name), ticket)
}

// unlink removes files of the output.
func (c *claim) unlink(ctx context.Context, names ...string) error {
	for batch := range slices.Chunk(names, unlinkBatch) {
		paths := make([]string, len(batch))
		for i, name := range batch {
			paths[i] = c.path(name)
		}
		if err := c.check(ctx); err != nil {
			return err
		}
		if err := c.store.Unlink(storage.Under(ctx, c.hold), paths...); err != nil {
			return err
		}
	}
	return nil
}

// prune removes the folders that the files gone have left empty, and asks about none that has a kept one.
func (c *claim) prune(ctx context.Context, gone, kept []string) {
	inUse := foldersAbove(kept)
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(foldersAbove(gone)))) {
		if !inUse[folder] {
			c.store.Prune(ctx, c.path(folder))
		}
	}
}

func foldersAbove(names []string) map[string]bool {
	folders := map[string]bool{}
	for _, name := range names {
		for folder := path.Dir(name); folder != "." && !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return folders
}

func (c *claim) exists(ctx context.Context, path string) (bool, error) {
	_, err := c.store.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
