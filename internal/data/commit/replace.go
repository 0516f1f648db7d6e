package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/data/storage"
)

// tagLength gives 60 random bits.
const tagLength = 12

// replace writes in place of the whole folder, or of the key=value folders that get parts.
func (c *claim) replace(ctx context.Context, mode Mode, run Tasks) (parts []Part, err error) {
	if err := c.mayReplace(ctx, mode); err != nil {
		return nil, err
	}
	err = c.during(ctx, func() error {
		if mode == ReplaceFolders {
			if err := c.mustBeWhole(ctx); err != nil {
				return err
			}
		}
		results, err := run(c.replacement())
		if err != nil {
			return err
		}
		drafts, folders := draftsOf(results...), []string{"."}
		parts = partsOf(drafts)
		if mode == ReplaceFolders {
			if folders, err = c.foldersOf(ctx, parts); err != nil {
				return err
			}
		}
		old, err := c.filesIn(ctx, folders)
		if err != nil {
			return err
		}
		return c.swapNoted(ctx, &commitNote{Mode: mode, Parts: parts, Content: contentOf(drafts)}, folders, drafts, old)
	})
	return parts, err
}

// replacement is the output of a write whose parts are to take the place of others.
func (c *claim) replacement() Output {
	return Output{Dir: c.dir, Scratch: c.scratch(), Tag: "-" + strings.ToLower(rand.Text()[:tagLength]), Durable: true}
}

// mayReplace refuses what an empty variable in a path is likely to make of it.
func (c *claim) mayReplace(ctx context.Context, mode Mode) error {
	isBucket := strings.HasSuffix(storage.Parent(c.dir), ":/")
	known := storage.Places{}
	if mode == Replace && (isBucket || known.Of(c.dir).Subtree().Holds(known.Of(storage.Resolve(c.app.WorkDir, ".")))) {
		return fmt.Errorf("output %s is a whole bucket, or holds the folder that the program was run from; replace only a folder of its own", c.dir)
	}
	entry, err := c.store.Stat(ctx, c.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && entry.Kind != storage.Folder:
		return fmt.Errorf("output %s: %w, and is not a folder; name another", c.dir, fs.ErrExist)
	}
	c.keepDir = true
	return err
}

// foldersOf returns the folders of the parts, and those that have the same values in another spelling. It fails if the
// output, at any level above them, has data that is laid out otherwise, which would stay beside its replacement.
func (c *claim) foldersOf(ctx context.Context, parts []Part) ([]string, error) {
	folders, keys := map[string]bool{}, map[string]string{} // keys has the column that divides each folder above
	for _, part := range parts {
		folder := path.Dir(c.relative(part.Path))
		folders[folder] = true
		for ; folder != "."; folder = path.Dir(folder) {
			keys[path.Dir(folder)], _, _ = strings.Cut(path.Base(folder), "=")
		}
	}
	var others []string
	level, respelled := []string{"."}, map[string]string{".": "."}
	for depth := 0; len(level) > 0 && len(parts) > 0; depth++ {
		listings, err := c.listAll(ctx, level)
		if err != nil {
			return nil, err
		}
		var next []string
		for i, dir := range level {
			for _, e := range slices.DeleteFunc(listings[i], IsHidden) {
				name, hasKey := c.respell(depth, e.Name)
				if !hasKey {
					column, _ := url.PathUnescape(keys[respelled[dir]]) // which this write escaped
					return nil, fmt.Errorf("output %s holds %s, so it was not partitioned by %q there; give the same columns as before, or name another folder",
						c.folder(dir), e.Name, column)
				}
				switch found, ours := path.Join(dir, e.Name), path.Join(respelled[dir], name); {
				case e.Kind != storage.Folder:
				case keys[ours] != "":
					next, respelled[found] = append(next, found), ours
				case folders[ours] && found != ours:
					others = append(others, found)
				}
			}
		}
		level = next
	}
	all := slices.AppendSeq(others, maps.Keys(folders))
	slices.Sort(all)
	return slices.Compact(all), nil
}

func (c *claim) listAll(ctx context.Context, folders []string) ([][]storage.Entry, error) {
	listings := make([][]storage.Entry, len(folders))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(publishers)
	for i, folder := range folders {
		group.Go(func() (err error) {
			if listings[i], err = c.store.List(ctx, c.folder(folder)); errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
	}
	return listings, group.Wait()
}

// mustBeWhole refuses the folder of an unfinished resumable write, which a _SUCCESS would pass off as complete.
func (c *claim) mustBeWhole(ctx context.Context) error {
	if resumable, err := c.exists(ctx, c.path(ManifestName)); !resumable {
		return err
	}
	if finished, err := c.exists(ctx, c.path(SuccessName)); finished || err != nil {
		return err
	}
	return fmt.Errorf("output %s is from a resumable write that has not finished; run that again first, or name another folder", c.dir)
}

// filesIn lists all that is under the folders, but for the output's own _SUCCESS.
func (c *claim) filesIn(ctx context.Context, folders []string) ([]string, error) {
	found := make([][]string, len(folders))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(publishers)
	for i, folder := range folders {
		group.Go(func() error {
			sizes, err := c.contents(ctx, folder)
			delete(sizes, SuccessName)
			found[i] = slices.Sorted(maps.Keys(sizes))
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}
