package fileio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/storage"
)

const (
	temporaryName = "_temporary"
	successName   = "_SUCCESS"
	// replaceablePrefix, and then APP.ATTEMPT, names the empty file of [Output.MarkReplaceable].
	replaceablePrefix = "_by."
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
func Commit(n *engine.Node, r *engine.Resolver, dir string, run func(Output) ([][]byte, error)) (parts []Part, err error) {
	if dir == "" {
		return nil, n.Wrap(errors.New("the output path is empty; name a folder that does not exist yet"))
	}
	dir = storage.Resolve(r.App.WorkDir, dir)
	store, err := storage.For(dir)
	if err != nil {
		return nil, n.Wrap(err)
	}
	if err := claim(r.Ctx, store, dir, r.App); err != nil {
		return nil, n.Wrap(err)
	}
	defer func() {
		if err == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Ctx), cleanUpTime)
		defer cancel()
		if left := store.Remove(ctx, dir); left != nil {
			err = fmt.Errorf("%w; the unfinished output %s could not be removed: %w", err, dir, left)
		}
	}()

	out := Output{Dir: dir, Scratch: storage.Join(dir, temporaryName+"/"+ownerPrefix(r.App)+strconv.Itoa(r.App.Attempt))}
	if err := store.MakeDir(r.Ctx, out.Scratch); err != nil {
		return nil, n.Wrap(err)
	}
	if err := touch(r.Ctx, store, storage.Join(out.Scratch, "_owner"), out.Scratch); err != nil {
		return nil, n.Wrap(err)
	}
	results, err := run(out)
	if err != nil {
		return nil, err
	}
	if parts, err = out.publish(r.Ctx, store, results); err != nil {
		return nil, n.Wrap(err)
	}
	return parts, nil
}

func ownerPrefix(app *engine.Application) string { return url.PathEscape(string(app.ID)) + "." }

func claim(ctx context.Context, store storage.Store, dir string, app *engine.Application) error {
	err := store.MakeDir(ctx, dir)
	if errors.Is(err, fs.ErrExist) && leftByEarlierAttempt(ctx, store, dir, app) {
		if err = store.Remove(ctx, dir); err == nil {
			err = store.MakeDir(ctx, dir)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("output %s: %w; Wick never overwrites, so remove it or name another folder", dir, fs.ErrExist)
	}
	return err
}

func leftByEarlierAttempt(ctx context.Context, store storage.Store, dir string, app *engine.Application) bool {
	holdsSign := func(dir, prefix string) bool {
		entries, err := store.List(ctx, dir)
		return err == nil && slices.ContainsFunc(entries, func(e storage.Entry) bool {
			number, ours := strings.CutPrefix(e.Name, prefix+ownerPrefix(app))
			attempt, err := strconv.Atoi(number)
			return ours && err == nil && attempt < app.Attempt
		})
	}
	return app.Attempt > 0 && (holdsSign(storage.Join(dir, temporaryName), "") || holdsSign(dir, replaceablePrefix))
}

// MarkReplaceable lets a later attempt of the application replace the folder even once it is committed. It
// is for a by-product, which must not stop that attempt from doing the real work.
func (o Output) MarkReplaceable(ctx context.Context) error {
	store, err := storage.For(o.Dir)
	if err != nil {
		return err
	}
	return touch(ctx, store, storage.Join(o.Dir, replaceablePrefix+path.Base(o.Scratch)), o.Scratch)
}

func (o Output) publish(ctx context.Context, store storage.Store, results [][]byte) ([]Part, error) {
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
				return store.Publish(groupCtx, d.Path, d.Ticket)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := o.checkCase(ctx, store, parts); err != nil {
		return nil, err
	}
	if err := store.Remove(ctx, storage.Join(o.Dir, temporaryName)); err != nil {
		return nil, err
	}
	if err := store.Seal(ctx, o.Dir); err != nil {
		return nil, err
	}
	return parts, touch(ctx, store, storage.Join(o.Dir, successName), o.Dir)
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
