package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/safeio"
	"github.com/wick/wick/internal/client/program"
	"github.com/wick/wick/internal/node/child"
)

const (
	maxFileSize   = 8 << 30
	partialSuffix = safeio.DraftSuffix // so that one sweep finds files and folders
	// fileMode lets containers share a file and run it, but not change it by accident.
	fileMode = 0o500
)

// Objects is the cluster's object store.
type Objects interface {
	GetObject(ctx context.Context, name string, w io.Writer) error
}

// Guarded is [Objects] for a node that opens only some paths on a submitter's behalf.
type Guarded struct {
	Objects
	Open func(path string) (*os.File, error)
}

// Program returns the path of a verified program that this machine can run. It stays until release
// is called. A cache that applications share must be given only files that have a SHA256.
func (c *Cache) Program(ctx context.Context, from Objects, f wire.File) (path string, release func(), err error) {
	key := strings.ToLower(f.SHA256)
	if !isDigest(key) { // absent, or malformed and about to be refused
		key = keyOf("program", f)
	}
	path, release, err = c.acquire(ctx, key, func(ctx context.Context, path string) error {
		if copyVerified(ctx, io.Discard, nil, wire.File{Path: path, SHA256: key}) != nil {
			if err := download(ctx, path, from, f); err != nil {
				return err
			}
		}
		return cmp.Or(program.Check(path, program.HostPlatform), program.CheckLoader(path))
	})
	if unfit, ok := errors.AsType[*program.Error](err); ok {
		return "", nil, program.Errorf(nameOf(f), "%s", unfit.Problem) // the cache's path would tell the user nothing
	}
	if err != nil {
		return "", nil, fmt.Errorf("fetch program %s: %w", nameOf(f), err)
	}
	return path, release, nil
}

// Link makes a file, or the folder that an archive unpacks to, appear in workDir under its alias.
// It stays until release is called.
func (c *Cache) Link(ctx context.Context, from Objects, f wire.File, workDir string) (release func(), err error) {
	alias := cmp.Or(f.Alias, filepath.Base(nameOf(f)))
	if alias == "." || !filepath.IsLocal(alias) || filepath.Base(alias) != alias {
		return nil, fmt.Errorf("the alias %q is not a plain file name", alias)
	}
	path, release, err := c.acquire(ctx, keyOf("file", f), func(ctx context.Context, path string) error {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		if !f.Archive {
			return download(ctx, path, from, f)
		}
		packed := path + ".archive"
		if err := download(ctx, packed, from, f); err != nil {
			return err
		}
		defer os.Remove(packed)
		defer child.AwaitStarts()
		if err := unpack(ctx, packed, path+partialSuffix, archiveLimits); err != nil {
			return errors.Join(err, os.RemoveAll(path+partialSuffix))
		}
		return os.Rename(path+partialSuffix, path)
	})
	if err != nil {
		return nil, fmt.Errorf("fetch %s: %w", alias, err)
	}
	if err := os.Symlink(path, filepath.Join(workDir, alias)); err != nil {
		release()
		if errors.Is(err, os.ErrExist) {
			return nil, fmt.Errorf("two files are named %s; rename one with FILE#ALIAS", alias)
		}
		return nil, err
	}
	return release, nil
}

func nameOf(f wire.File) string { return cmp.Or(f.Alias, f.Path, f.Object) }

func keyOf(use string, f wire.File) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %q %t", use, f.Object, f.Path, f.SHA256, f.Archive))
	return hex.EncodeToString(sum[:])
}

func isDigest(s string) bool {
	sum, err := hex.DecodeString(s)
	return err == nil && len(sum) == sha256.Size
}

// download puts f at path, whole and verified or not at all.
func download(ctx context.Context, path string, from Objects, f wire.File) error {
	defer child.AwaitStarts()
	return safeio.ReplaceFileWith(path, fileMode, func(out *os.File) error { return copyVerified(ctx, out, from, f) })
}

func copyVerified(ctx context.Context, out io.Writer, from Objects, f wire.File) error {
	if f.SHA256 != "" && !isDigest(f.SHA256) {
		return fmt.Errorf("its sha256 %q is not 64 hexadecimal digits", f.SHA256)
	}
	hash := sha256.New()
	out = &boundedWriter{ctx: ctx, out: io.MultiWriter(out, hash), limit: maxFileSize}
	var err error
	switch {
	case f.Object != "":
		err = from.GetObject(ctx, f.Object, out)
	case filepath.IsAbs(f.Path):
		err = copyFile(out, from, f.Path)
	default:
		err = errors.New("the submission must give it an object or an absolute path")
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); err == nil && f.SHA256 != "" && !strings.EqualFold(sum, f.SHA256) {
		return fmt.Errorf("it has changed since it was submitted: its SHA-256 is %s, not %s; submit again", sum, f.SHA256)
	}
	return err
}

func copyFile(out io.Writer, from Objects, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	open := os.Open
	if guarded, ok := from.(Guarded); ok {
		open = guarded.Open
	}
	in, err := open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(out, in)
	return err
}

// boundedWriter ends a copy that grows too large or is no longer wanted.
type boundedWriter struct {
	ctx            context.Context
	out            io.Writer
	written, limit int64
}

func (w *boundedWriter) Write(p []byte) (int, error) {
	if w.written += int64(len(p)); w.written > w.limit {
		return 0, fmt.Errorf("it comes to more than the limit of %d MiB", w.limit>>20)
	}
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}
