package fileio

import (
	"context"
	"path"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	// maxSkippingTests is the number of bits in File.SkippedBy.
	maxSkippingTests = 64
	// listers bounds the folders that are listed at once.
	listers = 16
)

// skipper keeps a listing out of the key=value folders whose value fails a filter.
//
// A folder's name is not always its rows' value: a column in the file comes first, and so does a folder of the same
// key further down. What is not listed cannot be checked, so the files of one table are taken to be alike. A folder
// that fails is put off until the rest has been listed. It is skipped if the first and the last file found under its
// key take their value from it, and listed if not. Tasks then check that every row which they read bears this out.
type skipper struct {
	Filters
	record reflect.Type
	app    *graph.Application
	// levels is by [levelOf].
	levels map[string]*level

	waiting []putOff
	skipped []string
}

// level is the folders of one key in one table.
type level struct {
	first, last      File // of those found in them
	judged, reliable bool
	test             int // one that a folder has failed, once it is judged
}

// putOff is a folder that fails a test, and the way to go on into it.
type putOff struct {
	path  string
	entry storage.Entry
	test  int
	list  func(storage.Entry) error
}

// levelOf drops the values from a folder's path: /sales/year=/month=.
func levelOf(dir string) string {
	names := strings.Split(dir, "/")
	for i, name := range names {
		if key, _, is := strings.Cut(name, "="); is && key != "" {
			names[i] = key + "="
		}
	}
	return strings.Join(names, "/")
}

// keyFolders returns the key=value folders above a file, innermost first.
func keyFolders(file string) (dirs []string) {
	for end := strings.LastIndexByte(file, '/'); end > 0; end = strings.LastIndexByte(file[:end], '/') {
		if isKeyFolder(file[:end]) {
			dirs = append(dirs, file[:end])
		}
	}
	return dirs
}

func isKeyFolder(dir string) bool {
	return commit.IsKeyFolder(storage.Entry{Name: path.Base(dir), Kind: storage.Folder})
}

// failedBy returns a test that a folder's value fails, or -1. A value that does not fit is for a task to report.
func (s *skipper) failedBy(name string) int {
	if s == nil || !isKeyFolder(name) {
		return -1
	}
	for i := range s.Tests[:min(len(s.Tests), maxSkippingTests)] {
		record := reflect.New(s.record).UnsafePointer()
		found, err := s.FromFolders(s.Tests[i].Field, name+"/", record)
		if found && (FolderValues(name + "/")[0].For(s.Tests[i].Field.Type).Null || err == nil && !s.Tests[i].Passes(record)) {
			return i
		}
	}
	return -1
}

// saw notes a file that has been found.
func (s *skipper) saw(path string, e storage.Entry) {
	if s == nil || e.Size == 0 {
		return
	}
	for _, dir := range keyFolders(path) {
		key, file := levelOf(dir), fileOf(path, e)
		switch at := s.levels[key]; {
		case at == nil:
			s.levels[key] = &level{first: file, last: file}
		case path < at.first.Path:
			at.first = file
		case path > at.last.Path:
			at.last = file
		}
	}
}

// skipFolders skips or lists each folder that has been put off.
func (l *lister) skipFolders() error {
	s := l.skipper
	if s == nil {
		return nil
	}
	waiting := s.waiting
	s.waiting = nil
	slices.SortStableFunc(waiting, func(a, b putOff) int { return strings.Compare(a.path, b.path) })
	for i := range waiting {
		folder, hand := &waiting[i], l.inHand()
		files, skipped := len(hand.files), len(s.skipped)
		if !l.maySkip(folder) {
			if err := l.listAhead(waiting[i:]); err != nil {
				return err
			}
			if err := folder.list(folder.entry); err != nil {
				return err
			}
			if err := l.skipFolders(); err != nil {
				return err
			}
		}
		if l.maySkip(folder) { // perhaps only now, if no folder that passes had a file to judge by
			for j := range hand.files[files:] {
				hand.files[files+j].skipped = true
			}
			s.skipped, hand.matched = append(s.skipped[:skipped], folder.path), true
		}
	}
	return nil
}

func (l *lister) maySkip(folder *putOff) bool {
	at := l.skipper.levels[levelOf(folder.path)]
	if at != nil && !at.judged {
		at.judged, at.test = true, folder.test
		at.reliable = l.goesByFolder(at.first, folder) && (at.last == at.first || l.goesByFolder(at.last, folder))
	}
	return at != nil && at.reliable && l.skipper.Tests[at.test].Field.Name == l.skipper.Tests[folder.test].Field.Name
}

// goesByFolder reports whether a file's records get their value from its folder of the same level as like. A file
// that cannot be read shows nothing.
func (l *lister) goesByFolder(file File, like *putOff) bool {
	s := l.skipper
	field, dirs := s.Tests[like.test].Field, keyFolders(file.Path)
	i := slices.IndexFunc(dirs, func(dir string) bool { return levelOf(dir) == levelOf(like.path) })
	if below, _ := s.FromFolders(field, file.Path[len(dirs[i]):], reflect.New(s.record).UnsafePointer()); below {
		return false
	}
	origin, err := s.Origin(driverTask(l.ctx, s.app), file, field, FolderValues(dirs[i] + "/")[0].For(field.Type))
	return err == nil && (origin == InFolder || origin == InBoth && l.wasPartitioned(file.Path, dirs[i]))
}

// wasPartitioned reports whether a file is from a write that made the folder dir itself, and so named it after the
// records. The mark of that write's success is then above the folder, and not in it.
func (l *lister) wasPartitioned(file, dir string) bool {
	for at := storage.Parent(file); commit.IsPart(file); at = storage.Parent(at) {
		if marked, err := l.has(l.store, at, commit.SuccessName); marked || err != nil || !isKeyFolder(at) {
			return marked && len(at) < len(dir)
		}
	}
	return false
}

// count returns the number of folders that a walk has skipped, and is then ready for another.
func (s *skipper) count() int {
	if s == nil {
		return 0
	}
	skipped := s.skipped
	s.waiting, s.skipped = nil, nil
	slices.Sort(skipped)
	return len(slices.Compact(skipped)) // patterns may overlap
}

// skippedBy returns a file's [File.SkippedBy].
func (s *skipper) skippedBy(file string) (tests uint64) {
	if s == nil {
		return 0
	}
	for _, dir := range keyFolders(file) {
		if at := s.levels[levelOf(dir)]; at != nil && at.reliable {
			tests |= 1 << at.test
		}
	}
	return tests
}

// listAhead lists together the folders of a level that has turned out not to be reliable.
func (l *lister) listAhead(waiting []putOff) error {
	searcher, slow := l.store.(storage.Searcher)
	key := levelOf(waiting[0].path)
	if !slow || waiting[0].entry.Children != nil || l.skipper.levels[key] == nil {
		return nil
	}
	var folders []branch
	for i, folder := range waiting {
		if levelOf(folder.path) == key {
			folders = append(folders, branch{path: folder.path, entry: &waiting[i].entry})
		}
	}
	return l.skipper.grow(l.ctx, searcher, folders)
}

// search is a deep search that leaves the folders which fail without their Children.
func (s *skipper) search(ctx context.Context, store storage.Searcher, dir, prefix string) ([]storage.Entry, error) {
	var root storage.Entry
	if err := s.grow(ctx, store, []branch{{dir, prefix, &root}}); err != nil {
		return nil, err
	}
	return *root.Children, nil
}

// branch is a folder whose Children are wanted.
type branch struct {
	path, prefix string
	entry        *storage.Entry
}

// grow lists a depth at a time, since one deep request would go into the folders that fail too.
func (s *skipper) grow(ctx context.Context, store storage.Searcher, folders []branch) error {
	for len(folders) > 0 {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(listers)
		for _, folder := range folders {
			group.Go(func() error {
				entries, err := store.Search(ctx, folder.path, folder.prefix, false)
				folder.entry.Children = &entries
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		var next []branch
		for _, folder := range folders {
			for i, child := range *folder.entry.Children {
				if child.Kind == storage.Folder && !commit.IsHidden(child) && s.failedBy(child.Name) < 0 {
					next = append(next, branch{path: storage.Join(folder.path, child.Name), entry: &(*folder.entry.Children)[i]})
				}
			}
		}
		folders = next
	}
	return nil
}
