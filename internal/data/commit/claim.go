package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	mathrand "math/rand/v2"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	temporaryName = "_temporary"
	// SuccessName is the empty file that a finished write leaves.
	SuccessName = "_SUCCESS"
	ownerSuffix = ".owner"
	// Writers that arrive together step back for up to tiePause, tieTries times at most.
	tiePause = 100 * time.Millisecond
	tieTries = 8
	// cleanUpTime bounds the end of a write, which goes on after its context has ended.
	cleanUpTime = time.Minute
)

// writerName matches APP.ATTEMPT.RANDOM, and that with [ownerSuffix].
var writerName = regexp.MustCompile(`^(.+)\.(\d+)\.[A-Z2-7]{26,}(\.owner)?$`)

// claim is one write's hold on an output folder. While it lasts, the folder has
//
//	_temporary/APP.ATTEMPT.RANDOM.owner   a file that the driver holds, to show that it is alive
//	_temporary/APP.ATTEMPT.RANDOM/...     drafts, if the store keeps them in files
//	_temporary/commit.json                the [journal], while parts are being published
//
// A writer makes its owner file first, and then looks for others, so of any two at least one sees the
// other. It evicts the dead, and earlier attempts of its own application, and yields to the rest.
//
// One that was evicted may only have been cut off, and run on. Its drafts have been dropped, so it can
// publish none, and it checks its hold before each change: unless that succeeds, it touches nothing.
type claim struct {
	app   *graph.Application
	store storage.Store
	dir   string
	// author and writer are set for a write that may commit.
	author  author
	writer  writer
	respell Respell

	name string
	hold storage.Hold
	// keepDir spares a folder that was there before, if the write leaves it empty.
	keepDir bool
	// unsettled says that this write's journal may be there.
	unsettled bool
}

func newClaim(app *graph.Application, dir string) (c *claim, err error) {
	if dir == "" {
		return nil, errors.New("the output path is empty; name a folder")
	}
	c = &claim{app: app, dir: storage.Resolve(app.WorkDir, dir)}
	c.store, err = storage.For(c.dir)
	return c, err
}

func (c *claim) path(name string) string     { return storage.Join(c.dir, name) }
func (c *claim) relative(path string) string { return strings.TrimPrefix(path, c.path("")) }
func (c *claim) temporary() string           { return c.path(temporaryName) }
func (c *claim) scratch() string             { return storage.Join(c.temporary(), c.name) }

// busyError says that another write has the folder.
type busyError struct{ dir, ownerFile, app string }

func (e busyError) Error() string {
	return fmt.Sprintf("output %s is being written by %s; wait until that ends, or kill it", e.dir, e.app)
}

func (busyError) Is(target error) bool { return target == fs.ErrExist }

// during calls write while it has the folder to itself, with all that dead writers left cleared away.
func (c *claim) during(ctx context.Context, write func() error) (err error) {
	if err := c.take(ctx); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
		defer cancel()
		if left := errors.Join(c.tidy(ctx), c.leave(ctx)); left != nil && !errors.Is(left, storage.ErrEvicted) {
			slog.Warn("the next write to this folder will clear what is left of this one", "folder", c.dir, "error", left)
		}
	}()
	if err := c.store.MakeDir(ctx, c.scratch()); err != nil {
		return err
	}
	if err := c.recover(ctx); err != nil {
		return err
	}
	return write()
}

func (c *claim) take(ctx context.Context) (err error) {
	for try := 1; ; try++ {
		c.name = fmt.Sprintf("%s.%d.%s", url.PathEscape(string(c.app.ID)), c.app.Attempt, rand.Text())
		c.markIfMissing(ctx)
		c.hold, err = c.store.Hold(ctx, c.scratch()+ownerSuffix)
		if c.unmark(ctx); err != nil {
			return err
		}
		if err = c.evictOthers(ctx); err == nil {
			return nil
		}
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
		_ = c.leave(leaving) // an owner file that nobody holds blocks nobody
		cancel()
		busy, isBusy := errors.AsType[busyError](err)
		if !isBusy && !errors.Is(err, storage.ErrEvicted) || try == tieTries {
			return err
		}
		time.Sleep(mathrand.N(tiePause))
		if isBusy {
			if _, gone := c.store.Stat(ctx, busy.ownerFile); gone == nil && try > 1 {
				return err
			}
		}
	}
}

func (c *claim) evictOthers(ctx context.Context) error {
	entries, err := c.store.List(ctx, c.temporary())
	if errors.Is(err, fs.ErrNotExist) {
		return storage.ErrEvicted
	} else if err != nil {
		return err
	}
	var scratches []string
	for _, e := range entries {
		path := storage.Join(c.temporary(), e.Name)
		switch {
		case e.Name == c.name+ownerSuffix, e.Name == journalName, strings.HasPrefix(e.Name, "."): // NFS leaves such files
		case !writerName.MatchString(e.Name):
			return fmt.Errorf("output %s: %w, and %s is not Wick's; name another folder, or move that away once no other program is writing there", c.dir, fs.ErrExist, path)
		case e.Kind == storage.Folder:
			scratches = append(scratches, path)
		default:
			if err := c.evict(ctx, path); err != nil {
				return err
			}
		}
	}
	for _, scratch := range scratches {
		if err := c.store.Remove(ctx, scratch); err != nil {
			return err
		}
	}
	return c.check(ctx)
}

func (c *claim) evict(ctx context.Context, ownerFile string) error {
	name := writerName.FindStringSubmatch(ownerFile[len(storage.Parent(ownerFile))+1:])
	attempt, _ := strconv.Atoi(name[2])
	writtenOff := name[1] == url.PathEscape(string(c.app.ID)) && attempt < c.app.Attempt
	err := c.store.Evict(ctx, ownerFile, writtenOff)
	if errors.Is(err, storage.ErrHeld) {
		return busyError{dir: storage.Parent(storage.Parent(ownerFile)), ownerFile: ownerFile, app: name[1]}
	}
	return err
}

// check fails unless the folder is known to be this write's still.
func (c *claim) check(ctx context.Context) error {
	if err := c.hold.Check(ctx); err != nil {
		return fmt.Errorf("output %s: %w", c.dir, err)
	}
	return nil
}

// recover finishes or undoes a commit that was cut short. The drafts go first, so that none appears later.
func (c *claim) recover(ctx context.Context) error {
	if err := c.dropDrafts(ctx); err != nil {
		return err
	}
	j, err := readJournal(ctx, c.store, c.dir)
	if j == nil {
		return err
	}
	return c.settle(ctx, j)
}

func (c *claim) dropDrafts(ctx context.Context) error {
	if err := c.check(ctx); err != nil {
		return err
	}
	return c.store.DropDrafts(storage.Under(ctx, c.hold), c.dir)
}

func (c *claim) tidy(ctx context.Context) error {
	if c.unsettled {
		return c.recover(ctx)
	}
	return c.dropDrafts(ctx)
}

// leave removes only what bears this write's name, and empty folders, so it needs no hold.
func (c *claim) leave(ctx context.Context) error {
	err := c.store.Remove(ctx, c.scratch())
	c.hold.Close()
	err = errors.Join(err, c.store.Unlink(ctx, c.scratch()+ownerSuffix))
	if c.keepDir {
		c.store.Prune(ctx, c.temporary())
		return err
	}
	c.markIfBare(ctx)
	c.store.Prune(ctx, c.temporary())
	c.store.Prune(ctx, c.dir)
	c.unmark(ctx)
	return err
}
