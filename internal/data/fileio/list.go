package fileio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/storage"
)

const (
	// maxLinks bounds the links to folders along one path, which ends a walk round a loop of them.
	maxLinks = 16
	// maxAlternatives bounds the patterns that the braces of one glob stand for.
	maxAlternatives = 10_000
	// maxBraces bounds the depth of their expansion, each level of which copies the glob.
	maxBraces = 1000
)

// List finds the files of a comma list of files, folders and globs. Those of each item are sorted by
// path, and come in the order of the items. Each file comes once, and those of a folder that Wick is
// writing are all from one version of it.
func List(ctx context.Context, workDir, pattern string, recursive bool) ([]File, error) {
	return ListIn(ctx, storage.For, workDir, pattern, recursive)
}

// ListIn is [List] in the stores that storeFor gives.
func ListIn(ctx context.Context, storeFor func(path string) (storage.Store, error), workDir, pattern string, recursive bool) ([]File, error) {
	found, err := search{ctx: ctx, workDir: workDir, pattern: pattern, recursive: recursive, storeFor: storeFor}.pinned()
	return found.Files, err
}

func (s search) pinned() (listing, error) {
	found, err := s.settled()
	if err != nil {
		return listing{}, err
	}
	return found, pin(s.ctx, found.Files, sumBudget)
}

// search is what is to be listed.
type search struct {
	ctx          context.Context
	workDir      string
	pattern      string
	recursive    bool
	storeFor     func(path string) (storage.Store, error)
	skipper      *skipper // nil without filters
	allowMissing bool
}

// lister walks a search's folders once.
type lister struct {
	search
	store storage.Store
	// finds has one for each path or glob that the pattern stands for, and the last is in hand.
	finds     []*find
	filesOnly bool // the glob has **, which reaches into folders by itself
	// seen has the folders that were listed in full, by their real paths.
	seen map[string]commit.Signs
	// logs has what those folders hold that is named like a table's log, and cleared has what is known to be none.
	logs, cleared map[tableLog]bool
	missing       []string // the paths and globs that were excused
}

// find is what one path or glob has found.
type find struct {
	item    int // in the comma list
	written string
	store   storage.Store
	matched bool
	named   bool // it is the path of one file
	files   []found
	folders []string // those of lister.seen that it listed
}

// position is where a walk has got to.
type position struct {
	path  string
	real  string // with links followed
	links int    // those that the walk has followed
}

type found struct {
	position
	entry storage.Entry
	// skipped says that it is in a folder that fails a filter, which was listed only to see what its files are like.
	skipped bool
}

func (l *lister) walk() error {
	items := splitOutsideBraces(filepath.ToSlash(l.pattern))
	if len(items) > 1 {
		if _, _, err := l.stat(l.pattern); err == nil { // the commas are part of one name
			items = []string{l.pattern}
		}
	}
	for i, item := range items {
		if err := l.item(i, item); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) begin(item int, written string) {
	l.finds = append(l.finds, &find{item: item, written: written, store: l.store})
}

func (l *lister) inHand() *find { return l.finds[len(l.finds)-1] }

func (l *lister) item(index int, item string) error {
	if item == "" {
		return errors.New("an input path is empty; give a file, a folder or a glob, or several with commas between")
	}
	if exists, err := l.literal(index, item); exists || err != nil {
		return err
	}
	resolved := storage.Resolve(l.workDir, item)
	if !strings.ContainsAny(item, `*?[{\`) {
		return l.excuse(item, missingError{fmt.Errorf("input %s: %w", resolved, fs.ErrNotExist)})
	}
	if strings.Count(item, "{") > maxBraces {
		return fmt.Errorf("input %.200s has over %d pairs of braces; use * for some of them", resolved, maxBraces)
	}
	if !doublestar.ValidatePattern(item) {
		return fmt.Errorf("input %s does not exist, and is not a glob either: a bracket or a brace has no partner", resolved)
	}
	globs, err := expandBraces(nil, item)
	if err != nil {
		return fmt.Errorf("input %s: %w", resolved, err)
	}
	for _, glob := range globs {
		if err := l.excuse(glob, l.glob(index, glob)); errors.Is(err, fs.ErrNotExist) && len(globs) > 1 {
			return fmt.Errorf("%w; each choice of %s must be there, so leave that one out, or use a wildcard", err, item)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) glob(item int, glob string) error {
	resolved := storage.Resolve(l.workDir, glob)
	base, rest := doublestar.SplitPattern(glob)
	dir, entry, err := l.stat(base)
	if errors.Is(err, fs.ErrNotExist) {
		return missingError{fmt.Errorf("input %s matches nothing, since there is no folder %s: %w", resolved, dir, fs.ErrNotExist)}
	} else if err != nil {
		return err
	}
	segments := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })
	l.filesOnly = slices.Contains(segments, "**")
	l.begin(item, glob)
	if err = l.match(position{path: dir, real: storage.Real(dir)}, entry, segments); err == nil {
		err = l.skipFolders()
	}
	switch {
	case err != nil || l.inHand().matched:
		return err
	case strings.Contains(glob, "**."):
		return fmt.Errorf("input %s matches nothing: %w; ** reaches into folders only between slashes, as in logs/**/*.gz", resolved, fs.ErrNotExist)
	}
	return missingError{fmt.Errorf("input %s matches nothing: %w", resolved, fs.ErrNotExist)}
}

func (l *lister) stat(written string) (resolved string, entry storage.Entry, err error) {
	resolved = storage.Resolve(l.workDir, written)
	if l.store, err = l.storeFor(resolved); err == nil {
		entry, err = l.store.Stat(l.ctx, resolved)
	}
	return resolved, entry, err
}

// literal takes a path that exists as it is written, whatever characters it has.
func (l *lister) literal(item int, written string) (exists bool, err error) {
	resolved, entry, err := l.stat(written)
	if errors.Is(err, fs.ErrNotExist) || err != nil && filepath.Separator == '\\' && strings.ContainsAny(written, "*?") {
		return false, nil // Windows calls a name with a wildcard invalid, not missing
	} else if err != nil {
		return false, err
	}
	if entry.Name = path.Base(filepath.ToSlash(written)); entry.Name != "." && entry.Name != ".." && commit.IsHidden(entry) {
		return true, fmt.Errorf("input %s: names that start with _ or . are never read, nor are markers of folders, so rename it: %w", resolved, fs.ErrNotExist)
	}
	l.begin(item, written)
	l.inHand().named = entry.Kind == storage.Regular
	if err := l.take(position{path: resolved, real: storage.Real(resolved)}, entry); err != nil {
		return true, err
	}
	return true, l.skipFolders()
}

// match takes what the rest of a glob finds from an entry that its start has matched.
func (l *lister) match(at position, entry storage.Entry, segments []string) error {
	if len(segments) == 0 {
		if l.filesOnly && entry.Kind == storage.Folder {
			return nil
		}
		l.inHand().matched = true
		return l.take(at, entry)
	}
	if entry.Kind != storage.Folder {
		return nil
	}
	return l.eachChild(at, entry, segments, func(at position, child storage.Entry) error {
		rest := segments
		for len(rest) > 0 && rest[0] == "**" {
			rest = rest[1:]
		}
		if len(rest) < len(segments) {
			if err := l.match(at, child, segments); err != nil {
				return err
			}
		}
		if len(rest) == 0 {
			return l.match(at, child, nil)
		}
		if doublestar.MatchUnvalidated(rest[0], child.Name) {
			return l.match(at, child, rest[1:])
		}
		return nil
	})
}

// take adds a file, or the files of a folder.
func (l *lister) take(at position, entry storage.Entry) error {
	switch entry.Kind {
	case storage.Regular:
		l.inHand().files = append(l.inHand().files, found{position: at, entry: entry})
		l.skipper.saw(at.path, entry)
		return nil
	case storage.Special:
		return fmt.Errorf("input %s is a pipe, a device, a broken link or a key with two slashes in a row; Wick reads only files, which a task can read again", at.path)
	}
	return l.eachChild(at, entry, nil, func(below position, child storage.Entry) error {
		if child.Kind == storage.Folder && !l.recursive && !commit.IsKeyFolder(child) {
			if err := l.mustBeUnderNoTable(l.store, storage.Join(at.real, "*"), true); err != nil {
				return err
			}
			return fmt.Errorf("input %s holds the folder %s; add files.Recursive() to read that too, or give a glob that picks the files",
				at.path, child.Name)
		}
		return l.take(below, child)
	})
}

// children lists a folder, or at least what the rest of a glob can match there. With no glob, or with
// wildcards for folders, a store that can is asked for the whole tree at once.
func (l *lister) children(dir position, folder storage.Entry, segments []string) (entries []storage.Entry, err error) {
	var prefix string
	switch searcher, ok := l.store.(storage.Searcher); {
	case folder.Children != nil:
		entries = *folder.Children
	case !ok:
		entries, err = l.store.List(l.ctx, dir.path)
	default:
		if len(segments) > 0 {
			prefix = segments[0][:strings.IndexAny(segments[0]+"*", `*?[\`)]
		}
		deep := len(segments) == 0 || segments[0] == "**" || len(segments) > 1 && strings.Contains(segments[1], "*")
		if deep && l.skipper != nil {
			entries, err = l.skipper.search(l.ctx, searcher, dir.path, prefix)
		} else {
			entries, err = searcher.Search(l.ctx, dir.path, prefix, deep)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errUnsettled
	}
	if prefix == "" {
		l.noteLogs(dir.real, entries)
		s := commit.SignsOf(entries)
		s.Temporary = s.Temporary || len(entries) == 0 && commit.IsMarked(l.ctx, l.store, dir.path)
		l.seen[dir.real], l.inHand().folders = s, append(l.inHand().folders, dir.real)
	}
	return entries, err
}

// eachChild visits what is in a folder, unless that fails a filter. It is then left to [lister.skipFolders].
func (l *lister) eachChild(dir position, folder storage.Entry, segments []string, visit func(at position, child storage.Entry) error) error {
	list := func(folder storage.Entry) error { return l.visitChildren(dir, folder, segments, visit) }
	if test := l.skipper.failedBy(path.Base(dir.path)); test >= 0 {
		l.skipper.waiting = append(l.skipper.waiting, putOff{dir.path, folder, test, list})
		return nil
	}
	return list(folder)
}

func (l *lister) visitChildren(dir position, folder storage.Entry, segments []string, visit func(at position, child storage.Entry) error) error {
	if dir.links > maxLinks {
		return fmt.Errorf("input %s is behind more than %d links, which probably form a loop; remove the link that leads back", dir.path, maxLinks)
	}
	children, err := l.children(dir, folder, segments)
	if err != nil {
		return err
	}
	for _, child := range children {
		if commit.IsHidden(child) {
			continue
		}
		if err := visit(dir.child(child), child); err != nil {
			return err
		}
	}
	return nil
}

func (dir position) child(e storage.Entry) position {
	path := storage.Join(dir.path, e.Name)
	switch {
	case e.Link:
		return position{path, storage.Real(path), dir.links + 1}
	case dir.real == dir.path:
		return position{path, path, dir.links}
	}
	return position{path, storage.Join(dir.real, e.Name), dir.links}
}
