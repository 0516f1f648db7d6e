package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// local is the file system. A draft is a file in the scratch folder, and its ticket is that file's path.
type local struct{}

func (local) Stat(_ context.Context, path string) (Entry, error) {
	info, err := os.Stat(path)
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) {
		err = &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	if err != nil {
		return Entry{}, err
	}
	return describe(info), nil
}

func describe(info fs.FileInfo) Entry {
	switch {
	case info.IsDir():
		return Entry{Name: info.Name(), Kind: Folder}
	case info.Mode().IsRegular():
		return Entry{Name: info.Name(), Size: info.Size()}
	}
	return Entry{Name: info.Name(), Kind: Special}
}

func (local) List(ctx context.Context, dir string) ([]Entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	infos, err := f.Readdir(0)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(infos))
	for i, info := range infos {
		link := info.Mode()&fs.ModeSymlink != 0
		if link {
			if target, err := os.Stat(Join(dir, info.Name())); err == nil {
				info = target
			}
		}
		entries[i] = describe(info)
		entries[i].Link = link
	}
	return entries, nil
}

func (local) Open(_ context.Context, path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (local) MakeDir(_ context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	return os.Mkdir(dir, 0o777)
}

// Create makes no folder, so a task that outlives its write cannot bring the output back.
func (local) Create(_ context.Context, _, scratch string) (Draft, error) {
	f, err := os.OpenFile(Join(scratch, rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return localDraft{f}, nil
}

func (local) Publish(_ context.Context, path string, ticket Ticket) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.Rename(string(ticket), path)
}

func (local) Seal(context.Context, string) error { return nil }

// removeTries bounds the wait for killed tasks, which may still add a draft or hold one open.
const removeTries = 8

func (local) Remove(ctx context.Context, path string) error {
	for try := 1; ; try++ {
		err := os.RemoveAll(path)
		if err == nil || try == removeTries {
			return err
		}
		select {
		case <-time.After(5 * time.Millisecond << try):
		case <-ctx.Done():
			return err
		}
	}
}

type localDraft struct{ *os.File }

func (d localDraft) Finish() (Ticket, error) { return Ticket(d.Name()), d.Close() }

func (d localDraft) Discard() {
	d.Close()
	os.Remove(d.Name())
}
