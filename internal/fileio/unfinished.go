package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/wick/wick/internal/storage"
)

// signs is what a folder's listing shows of the writes to it.
type signs struct{ temporary, manifest, success bool }

func signsOf(entries []storage.Entry) (s signs) {
	for _, e := range entries {
		s.temporary = s.temporary || e.Name == temporaryName
		s.manifest = s.manifest || e.Name == manifestName
		s.success = s.success || e.Name == successName
	}
	return s
}

// committed calls list, and returns those of its files that count. Where a write is in the middle of its
// commit, or died there, they are either all the old ones or all the new.
func (l *lister) committed(list func() error) ([]File, error) {
	l.files, l.claimed, l.seen = nil, nil, map[string]signs{}
	if err := list(); err != nil {
		return nil, err
	}
	void, again := map[string]bool{}, false
	for _, dir := range l.mayBeCommitting() {
		j, err := readJournal(l.ctx, l.store, dir)
		if err != nil && !errors.Is(err, fs.ErrPermission) { // a reader need have no right to the folders above its own
			return nil, err
		} else if j == nil {
			l.quiet[dir] = true
			continue
		}
		l.claimed = append(l.claimed, dir)
		again = again || j.Committed // the listing may be older than some of the new files
		_, names := j.sets()
		for _, name := range names {
			void[storage.Join(dir, name)] = true
		}
	}
	if again {
		l.files = nil
		if err := list(); err != nil {
			return nil, err
		}
	}
	files := slices.DeleteFunc(sortedOnce(l.files), func(f File) bool { return void[f.Path] })
	for _, dir := range l.claimed {
		if len(files) == 0 && !l.seen[dir].success {
			return nil, fmt.Errorf("input %s is still being written, or its write was killed; finish that first: %w", dir, fs.ErrNotExist)
		}
	}
	return files, nil
}

// mayBeCommitting returns the folders in which a listing showed a write, and those that were not listed and
// could be the output that a file belongs to.
func (l *lister) mayBeCommitting() []string {
	dirs := slices.Clone(l.claimed)
	for _, f := range l.files {
		for dir := parent(f.Path); dir != ""; dir = parent(dir) {
			if _, seen := l.seen[dir]; !seen && !l.quiet[dir] {
				l.seen[dir], dirs = signs{}, append(dirs, dir)
			}
			if !isKeyFolder(storage.Entry{Name: path.Base(dir), Kind: storage.Folder}) {
				break
			}
		}
	}
	return dirs
}
