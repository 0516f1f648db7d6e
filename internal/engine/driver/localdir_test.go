package driver

import (
	"os"
	"testing"
)

func TestOnlyAbandonedFoldersAreRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var dirs [2]*localDir
	for i := range dirs {
		d, err := newLocalDir()
		if err != nil {
			t.Fatal(err)
		}
		dirs[i] = d
		defer d.remove() //nolint:errcheck // one is gone by then
	}
	live, abandoned := dirs[0], dirs[1]
	if err := abandoned.lock.Unlock(); err != nil { // as the kernel does when a process ends
		t.Fatal(err)
	}
	removeAbandonedDirs()
	if _, err := os.Stat(live.path); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(abandoned.path); err == nil {
		t.Error("the abandoned folder is still there")
	}
}
