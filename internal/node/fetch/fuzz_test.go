package fetch

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func FuzzAnArchiveStaysInItsFolderAndItsLimits(f *testing.F) {
	members := fstest.MapFS{"a/b": {Data: []byte("text"), Mode: 0o600}, "link": {Data: []byte("a"), Mode: fs.ModeSymlink}}
	var tarred, zipped bytes.Buffer
	tw, zw := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	if err := errors.Join(tw.AddFS(members), tw.Close(), zw.AddFS(fstest.MapFS{"a/b": members["a/b"]}), zw.Close()); err != nil {
		f.Fatal(err)
	}
	f.Add(tarred.Bytes())
	f.Add(zipped.Bytes())
	f.Fuzz(func(t *testing.T, archive []byte) {
		parent, bound := t.TempDir(), limits{bytes: 1 << 10, members: 8}
		path := filepath.Join(parent, "archive")
		if err := os.WriteFile(path, archive, 0o600); err != nil {
			t.Fatal(err)
		}
		_ = unpack(t.Context(), path, filepath.Join(parent, "out"), bound) // a failure must keep to them too
		if entries, err := os.ReadDir(parent); err != nil || len(entries) != 2 {
			t.Fatalf("beside the archive are %v (%v)", entries, err)
		}
		err := filepath.Walk(filepath.Join(parent, "out"), func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() && info.Size() > bound.bytes {
				t.Errorf("%s has %d bytes", path, info.Size())
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
