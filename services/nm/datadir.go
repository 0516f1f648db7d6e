package nm

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/wick/wick/bus"
)

// dataDir is the node's folder.
//
//	nm.lock, disk-probe
//	programs/SHA256                     shared by applications, and kept across restarts
//	live/                               emptied at each start
//	  blocks/APP/                       shuffle files; the block server sees nothing else
//	  logs/APP/CONTAINER.stdout         and .stderr
//	  files/APP/                        fetched files and unpacked archives
//	  containers/CONTAINER/             container.json, diagnostics, work/ and scratch/
type dataDir struct {
	path string
	lock *os.File
}

// claimDataDir takes the folder for this process alone, and removes what an earlier one left.
func claimDataDir(path string, node bus.NodeID) (*dataDir, error) {
	if path == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(cache, "wick", string(node))
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(path, "nm.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	d := &dataDir{path: path, lock: lock}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another wick-nm is using %s; give each its own folder", path)
	}
	if err == nil {
		removeTree(d.live())
		err = os.MkdirAll(d.blocks(""), 0o700)
	}
	if err != nil {
		d.release()
		return nil, err
	}
	return d, nil
}

func (d *dataDir) release() { d.lock.Close() }

func (d *dataDir) programs() string            { return filepath.Join(d.path, "programs") }
func (d *dataDir) live() string                { return filepath.Join(d.path, "live") }
func (d *dataDir) blocks(app bus.AppID) string { return filepath.Join(d.live(), "blocks", string(app)) }
func (d *dataDir) logs(app bus.AppID) string   { return filepath.Join(d.live(), "logs", string(app)) }
func (d *dataDir) files(app bus.AppID) string  { return filepath.Join(d.live(), "files", string(app)) }

func (d *dataDir) container(id bus.ContainerID) string {
	return filepath.Join(d.live(), "containers", string(id))
}

// removeTree also removes folders that a program has made read-only. A failure is only logged: the
// next start tries again.
func removeTree(path string) {
	if os.RemoveAll(path) == nil {
		return
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(path); err != nil {
		slog.Warn("cannot remove files", "error", err)
	}
}
