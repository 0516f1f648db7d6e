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

	"github.com/wick/wick/internal/storage"
)

// File is a file as the driver listed it. Bytes added to it later are not read.
type File struct {
	Path string
	Size int64
	// Stamp changes when the file is written again.
	Stamp string
}

const (
	// maxLinks bounds the links to folders along one path, which ends a walk round a loop of them.
	maxLinks = 16
	// maxAlternatives bounds the patterns that the braces of one glob stand for.
	maxAlternatives = 10_000
	// maxBraces bounds the depth of their expansion, each level of which copies the glob.
	maxBraces = 1000
)

// List finds the files of a comma list of files, folders and globs. Those of each item are sorted by
// path, and come in the order of the items.
func List(ctx context.Context, workDir, pattern string, recursive bool) ([]File, error) {
	l := &lister{ctx: ctx, workDir: workDir, recursive: recursive, quiet: map[string]bool{}}
	items := splitOutsideBraces(filepath.ToSlash(pattern))
	if len(items) > 1 {
		if _, _, err := l.stat(pattern); err == nil { // the commas are part of one name
			items = []string{pattern}
		}
	}
	var files []File
	for _, item := range items {
		found, err := l.committed(func() error { return l.item(item) })
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func sortedOnce(files []File) []File {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(files)
}

type lister struct {
	ctx       context.Context
	workDir   string
	recursive bool

	store     storage.Store
	files     []File
	matched   bool
	filesOnly bool // the glob has **, which reaches into folders by itself

	// seen has the folders that were listed in full for the item in hand, and claimed those that show a write.
	seen    map[string]signs
	claimed []string
	// quiet has the folders that are known to have no journal.
	quiet map[string]bool
}

func (l *lister) item(item string) error {
	if item == "" {
		return errors.New("an input path is empty; give a file, a folder or a glob, or several with commas between")
	}
	if found, err := l.literal(item); found || err != nil {
		return err
	}
	resolved := storage.Resolve(l.workDir, item)
	if !strings.ContainsAny(item, `*?[{\`) {
		return fmt.Errorf("input %s: %w", resolved, fs.ErrNotExist)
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
	l.matched = false
	for _, glob := range globs {
		base, rest := doublestar.SplitPattern(glob)
		dir, entry, err := l.stat(base)
		if errors.Is(err, fs.ErrNotExist) {
			if len(globs) == 1 {
				return fmt.Errorf("input %s matches nothing, since there is no folder %s: %w", resolved, dir, fs.ErrNotExist)
			}
			continue
		} else if err != nil {
			return err
		}
		segments := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })
		l.filesOnly = slices.Contains(segments, "**")
		if err := l.match(dir, entry, segments, 0); err != nil {
			return err
		}
	}
	switch {
	case l.matched:
		return nil
	case strings.Contains(item, "**."):
		return fmt.Errorf("input %s matches nothing: %w; ** reaches into folders only between slashes, as in logs/**/*.gz", resolved, fs.ErrNotExist)
	}
	return fmt.Errorf("input %s matches nothing: %w", resolved, fs.ErrNotExist)
}

func (l *lister) stat(written string) (resolved string, entry storage.Entry, err error) {
	resolved = storage.Resolve(l.workDir, written)
	if l.store, err = storage.For(resolved); err == nil {
		entry, err = l.store.Stat(l.ctx, resolved)
	}
	return resolved, entry, err
}

// literal takes a path that exists as it is written, whatever characters it has.
func (l *lister) literal(written string) (found bool, err error) {
	resolved, entry, err := l.stat(written)
	if errors.Is(err, fs.ErrNotExist) || err != nil && filepath.Separator == '\\' && strings.ContainsAny(written, "*?") {
		return false, nil // Windows calls a name with a wildcard invalid, not missing
	} else if err != nil {
		return false, err
	}
	if entry.Name = path.Base(filepath.ToSlash(written)); entry.Name != "." && entry.Name != ".." && isHidden(entry) {
		return true, fmt.Errorf("input %s: names that start with _ or . are never read, so rename it: %w", resolved, fs.ErrNotExist)
	}
	return true, l.take(resolved, entry, 0)
}

// match takes what the rest of a glob finds from an entry that its start has matched.
func (l *lister) match(at string, entry storage.Entry, segments []string, links int) error {
	if len(segments) == 0 {
		if l.filesOnly && entry.Kind == storage.Folder {
			return nil
		}
		l.matched = true
		return l.take(at, entry, links)
	}
	if entry.Kind != storage.Folder {
		return nil
	}
	return l.eachChild(at, entry, segments, links, func(path string, child storage.Entry, links int) error {
		rest := segments
		for len(rest) > 0 && rest[0] == "**" {
			rest = rest[1:]
		}
		if len(rest) < len(segments) {
			if err := l.match(path, child, segments, links); err != nil {
				return err
			}
		}
		if len(rest) == 0 {
			return l.match(path, child, nil, links)
		}
		if doublestar.MatchUnvalidated(rest[0], child.Name) {
			return l.match(path, child, rest[1:], links)
		}
		return nil
	})
}

// take adds a file, or the files of a folder.
func (l *lister) take(at string, entry storage.Entry, links int) error {
	switch entry.Kind {
	case storage.Regular:
		l.files = append(l.files, File{Path: at, Size: entry.Size, Stamp: entry.Stamp})
		return nil
	case storage.Special:
		return fmt.Errorf("input %s is a pipe, a device, a broken link or a key with two slashes in a row; Wick reads only files, which a task can read again", at)
	}
	err := l.eachChild(at, entry, nil, links, func(path string, child storage.Entry, links int) error {
		if child.Kind == storage.Folder && !l.recursive && !isKeyFolder(child) {
			return fmt.Errorf("input %s holds the folder %s; add files.Recursive() to read that too, or give a glob that picks the files",
				at, child.Name)
		}
		return l.take(path, child, links)
	})
	if s := l.seen[at]; err == nil && s.manifest && !s.success {
		return fmt.Errorf("input %s is from a resumable write that has not finished; run that again, or read what there is by a glob such as part-*", at)
	}
	return err
}

// children lists a folder, or at least what the rest of a glob can match there. With no glob, or with
// wildcards for folders, a store that can is asked for the whole tree at once.
func (l *lister) children(dir string, folder storage.Entry, segments []string) (entries []storage.Entry, err error) {
	var prefix string
	switch searcher, ok := l.store.(storage.Searcher); {
	case folder.Children != nil:
		entries = *folder.Children
	case !ok:
		entries, err = l.store.List(l.ctx, dir)
	case len(segments) == 0:
		entries, err = searcher.Search(l.ctx, dir, "", true)
	default:
		prefix = segments[0][:strings.IndexAny(segments[0]+"*", `*?[\`)]
		deep := segments[0] == "**" || len(segments) > 1 && strings.Contains(segments[1], "*")
		entries, err = searcher.Search(l.ctx, dir, prefix, deep)
	}
	if prefix == "" {
		if l.seen[dir] = signsOf(entries); l.seen[dir].temporary || len(entries) == 0 && isMarked(l.ctx, l.store, dir) {
			l.claimed = append(l.claimed, dir)
		}
	}
	return entries, err
}

func (l *lister) eachChild(dir string, folder storage.Entry, segments []string, links int, visit func(path string, child storage.Entry, links int) error) error {
	if links > maxLinks {
		return fmt.Errorf("input %s is behind more than %d links, which probably form a loop; remove the link that leads back", dir, maxLinks)
	}
	children, err := l.children(dir, folder, segments)
	if err != nil {
		return err
	}
	for _, child := range children {
		if isHidden(child) {
			continue
		}
		followed := links
		if child.Link {
			followed++
		}
		if err := visit(storage.Join(dir, child.Name), child, followed); err != nil {
			return err
		}
	}
	return nil
}

func isHidden(e storage.Entry) bool {
	return strings.HasPrefix(e.Name, ".") || strings.HasPrefix(e.Name, "_") && !isKeyFolder(e)
}

func isHiddenFile(name string) bool { return isHidden(storage.Entry{Name: path.Base(name)}) }

func isKeyFolder(e storage.Entry) bool {
	return e.Kind == storage.Folder && strings.Index(e.Name, "=") > 0
}
