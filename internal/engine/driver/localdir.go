package driver

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	localDirPrefix = "wick-local-"
	localDirLock   = "lock"
)

// localDir holds a local session's shuffle, cache and spill files.
//
// A program that crashes or calls os.Exit, as log.Fatal does, cannot remove it. So its owner holds a lock
// in it, and each new session removes the folders whose locks are free.
type localDir struct {
	path string
	lock *flock.Flock
}

func newLocalDir() (*localDir, error) {
	path, err := os.MkdirTemp("", localDirPrefix)
	if err != nil {
		return nil, err
	}
	// Locked before it has the name that others look for.
	unnamed := filepath.Join(path, "new")
	d := &localDir{path: path, lock: flock.New(unnamed)}
	if d.lock.Lock() == nil { // a file system without locks only goes without the sweep
		_ = os.Rename(unnamed, filepath.Join(path, localDirLock))
	}
	return d, nil
}

func (d *localDir) remove() error { return errors.Join(d.lock.Unlock(), os.RemoveAll(d.path)) }

// removeAbandonedDirs does what it can: another user's folders are not its business.
func removeAbandonedDirs() {
	locks, _ := filepath.Glob(filepath.Join(os.TempDir(), localDirPrefix+"*", localDirLock))
	for _, path := range locks {
		d := &localDir{path: filepath.Dir(path), lock: flock.New(path, flock.SetFlag(os.O_RDONLY))}
		if free, _ := d.lock.TryLock(); free {
			_ = d.remove()
		}
	}
}
