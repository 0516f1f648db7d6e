package fileio

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/storage"
)

const (
	temporaryName = "_temporary"
	successName   = "_SUCCESS"
	ownerName     = "_owner"
	// publishers bounds the files that are published at once.
	publishers = 8
	// cleanUpTime bounds the removal of a failed write, which goes on after its context has ended.
	cleanUpTime = time.Minute
)

// Output is a folder that one write has claimed. While it lasts, the folder holds
//
//	_temporary/APP.ATTEMPT/_owner    an empty file, by which a later attempt knows the folder as its own
//	_temporary/APP.ATTEMPT/...       drafts, if the store keeps them in files
type Output struct {
	Dir     string
	Scratch string
}

// Part is a file that a write has made.
type Part struct {
	Path    string
	Records int64
	Bytes   int64
}

// drafted is a part that is yet to be published. A writing task's result is a list of them.
type drafted struct {
	Part
	Ticket storage.Ticket
}

// Commit claims the folder dir, calls run, and publishes the files of the tasks whose results that
// returns; each is a result of [Writer.WritePartition]. If anything fails, it removes the folder.
//
// If an earlier attempt of the application has committed the folder, its files stay as they are and are
// the result. The tasks still run, so that their counters are right, and their drafts are dropped.
func Commit(n *engine.Node, r *engine.Resolver, dir string, run func(Output) ([][]byte, error)) (parts []Part, err error) {
	if dir == "" {
		return nil, n.Wrap(errors.New("the output path is empty; name a folder that does not exist yet"))
	}
	c := &claim{app: r.App, dir: storage.Resolve(r.App.WorkDir, dir)}
	if c.store, err = storage.For(c.dir); err != nil {
		return nil, n.Wrap(err)
	}
	if err := c.take(r.Ctx); err != nil {
		return nil, n.Wrap(err)
	}
	defer func() {
		if err == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Ctx), cleanUpTime)
		defer cancel()
		if left := c.abandon(ctx); left != nil {
			err = fmt.Errorf("%w; the unfinished output %s could not be removed: %w", err, c.dir, left)
		}
	}()

	if err := c.sign(r.Ctx); err != nil {
		return nil, n.Wrap(err)
	}
	results, err := run(c.output())
	if err != nil {
		return nil, err
	}
	if parts, err = c.publish(r.Ctx, results); err != nil {
		return nil, n.Wrap(err)
	}
	return parts, nil
}

func (c *claim) publish(ctx context.Context, results [][]byte) ([]Part, error) {
	if c.superseded(ctx) {
		return nil, c.errSuperseded()
	}
	if c.inherited != nil {
		if err := c.tidy(ctx); err != nil {
			return nil, err
		}
		return c.inherited.Parts, c.leaveNote(ctx, c.inherited.Parts) // so that this attempt cannot write it twice
	}
	var parts []Part
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(publishers)
	for _, result := range results {
		for _, d := range engine.Decode[[]drafted](result) {
			parts = append(parts, d.Part)
			group.Go(func() error {
				if groupCtx.Err() != nil {
					return context.Cause(groupCtx)
				}
				return c.store.Publish(groupCtx, d.Path, d.Ticket)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := c.output().checkCase(ctx, c.store, parts); err != nil {
		return nil, err
	}
	if err := c.leaveNote(ctx, parts); err != nil {
		return nil, err
	}
	if err := c.tidy(ctx); err != nil {
		return nil, err
	}
	return parts, touch(ctx, c.store, storage.Join(c.dir, successName), c.dir)
}

// checkCase fails if the store has made one folder of two, such as city=Oslo and city=OSLO, as the usual
// file systems of macOS and Windows do. One part would then have replaced another.
func (o Output) checkCase(ctx context.Context, store storage.Store, parts []Part) error {
	spellings := map[string]string{} // the first folder seen, by its path in lower case
	checked := map[string]bool{}
	for _, part := range parts {
		for dir := parent(part.Path); len(dir) > len(o.Dir) && !checked[dir]; dir = parent(dir) {
			checked[dir] = true
			first, clash := spellings[strings.ToLower(dir)]
			if !clash {
				spellings[strings.ToLower(dir)] = dir
				continue
			}
			for _, folder := range []string{first, dir} {
				entries, err := store.List(ctx, parent(folder))
				if err != nil {
					return err
				}
				if !slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == path.Base(folder) }) {
					return fmt.Errorf("%s and %s are one folder on this file system, which ignores case; "+
						"put the column's values in one case before writing", first, dir)
				}
			}
			return nil // the store tells them apart
		}
	}
	return nil
}

func parent(path string) string { return path[:strings.LastIndexByte(path, '/')] }

// touch makes an empty file.
func touch(ctx context.Context, store storage.Store, path, scratch string) error {
	draft, err := store.Create(ctx, path, scratch)
	if err != nil {
		return err
	}
	ticket, err := draft.Finish()
	if err != nil {
		return err
	}
	return store.Publish(ctx, path, ticket)
}
