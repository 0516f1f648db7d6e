package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/storage"
)

// maxListings bounds the listings of an input that writes keep changing.
const maxListings = 10

// errUnsettled ends a listing from under which a folder or a journal has gone.
var errUnsettled = errors.New("the input is changing")

// settled returns files of which those from any one output are a whole version of it.
//
// A listing takes time. The journals, which are read after it, set it right for a swap that is under way or
// was killed, as long as the old files still count. Once the new ones do, it may be older than some of them.
// But then a second listing has those, so the first is sound if the second has no part that it lacks. Old
// files that it has kept by mistake are gone, and cannot be read.
func (s search) settled() (listing, error) {
	var last *view
	cleared := map[tableLog]bool{}
	for range maxListings {
		v, err := s.view(cleared)
		switch {
		case errors.Is(err, errUnsettled):
			last = nil
		case err != nil:
			return listing{}, err
		case last == nil && !v.written:
			return v.listing, nil
		case last != nil && v.confirms(last):
			return last.listing, nil
		default:
			last = v
		}
	}
	return listing{}, fmt.Errorf("input %s changed each of the %d times that it was listed; run the job again once the writes to it have finished",
		storage.Resolve(s.workDir, s.pattern), maxListings)
}

// view is one listing, less the files that the journals say do not count.
type view struct {
	listing
	// written says that there were traces of a write, so that one may have been at work.
	written bool
}

// confirms reports whether an earlier view had all the parts that this has, and no file that has gone since.
// Other files may have been added, as logs are.
func (v *view) confirms(earlier *view) bool {
	had := make(map[string]bool, len(earlier.Files))
	for _, f := range earlier.Files {
		had[f.Path] = true
	}
	for _, f := range v.Files {
		if !had[f.Path] && commit.IsPart(f.Path) {
			return false
		}
		delete(had, f.Path)
	}
	return len(had) == 0
}

func (s search) view(cleared map[tableLog]bool) (*view, error) {
	l := &lister{search: s, seen: map[string]commit.Signs{}, logs: map[tableLog]bool{}, cleared: cleared}
	err := l.walk()
	skipped := s.skipper.count()
	if err != nil {
		return nil, err
	}
	w := &writes{lister: l, swapping: map[string]string{}, void: map[string]bool{}, finished: map[string]bool{}}
	for _, f := range l.finds {
		if err := l.mustBeInNoTable(f); err != nil {
			return nil, err
		}
		if err := w.sift(f); err != nil {
			return nil, err
		}
		f.files = slices.DeleteFunc(f.files, func(file found) bool { return file.skipped }) // which show an unfinished write as well as any
	}
	files := once(l.finds)
	v := &view{listing: listing{Files: make([]File, len(files)), Skipped: skipped, Missing: l.missing}, written: w.traces}
	for i, f := range files {
		v.Files[i] = fileOf(f.path, f.entry)
		v.Files[i].SkippedBy = s.skipper.skippedBy(f.path)
		v.written = v.written || commit.IsPart(f.real)
	}
	return v, nil
}

// writes is what has been learnt, after a walk, of the writes to the folders on its way.
type writes struct {
	*lister
	// swapping has, for each folder, the nearest at or above it that has a journal, if any does.
	swapping map[string]string
	void     map[string]bool
	// finished has the folders that are known to be in no unfinished resumable write.
	finished map[string]bool
	traces   bool
}

// sift drops the files that do not count. It fails if what is left is only the start of a write.
func (w *writes) sift(f *find) error {
	var unfinished string
	folders := f.folders
	for _, file := range f.files {
		if dir := storage.Parent(file.real); len(folders) == 0 || dir != folders[len(folders)-1] {
			folders = append(folders, dir)
		}
	}
	for _, dir := range folders {
		swapping, err := w.swapAbove(f.store, dir)
		if err != nil {
			return err
		}
		s, listed := w.seen[dir]
		w.traces = w.traces || swapping != "" || s.Temporary || s.Success || listed && !s.Data
		if (s.Temporary || s.Manifest) && !s.Success {
			unfinished = dir
		} else if swapping != "" && !w.seen[swapping].Success {
			unfinished = swapping
		}
	}
	f.files = slices.DeleteFunc(f.files, func(file found) bool { return w.void[file.real] || w.void[file.path] })
	if len(f.files) == 0 && unfinished != "" {
		return fmt.Errorf("input %s is still being written, or its write was killed; finish that first: %w", unfinished, fs.ErrNotExist)
	}
	if strings.HasPrefix(path.Base(f.written), "part-") { // which asks for what there is
		return nil
	}
	for _, file := range f.files {
		if dir := storage.Parent(file.real); !w.finished[dir] && commit.IsUntaggedPart(file.real) {
			if err := w.mustBeFinished(f.store, dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// swapAbove reads the journals at and above a folder, since a write replaces all that is under its own.
func (w *writes) swapAbove(store storage.Store, dir string) (string, error) {
	if swapping, known := w.swapping[dir]; known || dir == "" || strings.HasSuffix(dir, ":/") {
		return swapping, nil
	}
	swapping, err := w.swapAbove(store, storage.Parent(dir))
	if s, listed := w.seen[dir]; err == nil && (!listed || s.Temporary) {
		var names []string
		var has bool
		switch names, has, err = commit.Void(w.ctx, store, dir); {
		case errors.Is(err, fs.ErrPermission): // a reader need have no right to the folders above its own
			err = nil
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, storage.ErrReplaced):
			err = errUnsettled
		case has:
			swapping = dir
			for _, name := range names {
				w.void[storage.Join(dir, name)] = true
			}
		}
	}
	w.swapping[dir] = swapping
	return swapping, err
}

// mustBeFinished fails if a folder of parts belongs to a resumable write that has more to add.
func (w *writes) mustBeFinished(store storage.Store, dir string) error {
	for ; !w.finished[dir] && w.swapping[dir] == ""; dir = storage.Parent(dir) { // _SUCCESS is away during a swap
		s, listed := w.seen[dir]
		if !listed {
			var err error
			if s.Manifest, err = w.has(store, dir, commit.ManifestName); s.Manifest {
				s.Success, err = w.has(store, dir, commit.SuccessName)
			}
			if err != nil {
				return err
			}
		}
		if s.Manifest && !s.Success {
			return fmt.Errorf("input %s is from a resumable write that has not finished; run that again, or read what there is by a glob that ends in part-*", dir)
		}
		if w.finished[dir] = true; !commit.IsKeyFolder(storage.Entry{Name: path.Base(dir), Kind: storage.Folder}) {
			break
		}
	}
	return nil
}

// has opens the file, which takes S3 one request where Stat takes two.
func (s search) has(store storage.Store, dir, name string) (bool, error) {
	f, err := store.Open(s.ctx, storage.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, f.Close()
}
