package fileio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/wick/wick/internal/base/contexts"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// An append sets a file's time before its size, so one that seems rewritten gets a moment to grow.
const (
	growthPause = 10 * time.Millisecond
	growthTries = 20
)

// OpenFile reads the version of a file that was listed, up to its size then, or fails. A local file can be
// rewritten while it is open, so it is checked after every read.
type OpenFile struct {
	storage.File
	ctx    context.Context
	listed File
	at     int64 // where Read goes on

	// cleared is the last state of the file in which its samples were found unchanged.
	cleared storage.Entry
	// block is the one that was last found unchanged, and starts at blockStart.
	block      []byte
	blockStart int64
}

// Open opens the file.
func (f File) Open(ctx context.Context) (*OpenFile, error) {
	stored, err := f.openStored(ctx)
	if err != nil {
		return nil, f.explain(err)
	}
	o := &OpenFile{File: stored, ctx: ctx, listed: f}
	if err := o.check(nil, 0); err != nil {
		stored.Close()
		return nil, err
	}
	return o, nil
}

func (f *File) openStored(ctx context.Context) (storage.File, error) {
	store, err := storage.For(f.Path)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, f.Path)
}

func (o *OpenFile) Read(p []byte) (int, error) {
	n, err := o.read(p, o.at, func(p []byte, _ int64) (int, error) { return o.File.Read(p) })
	o.at += int64(n)
	return n, err
}

// Seek sets where Read goes on.
func (o *OpenFile) Seek(offset int64, whence int) (_ int64, err error) {
	if whence == io.SeekEnd {
		offset, whence = o.listed.Size+offset, io.SeekStart
	}
	o.at, err = o.File.Seek(offset, whence)
	return o.at, err
}

// ReadAt is for concurrent use only if the file is not local: no other can change while it is open.
func (o *OpenFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := o.read(p, offset, o.File.ReadAt)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (o *OpenFile) read(p []byte, offset int64, from func([]byte, int64) (int, error)) (int, error) {
	if offset >= o.listed.Size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), o.listed.Size-max(offset, 0))]
	n, err := from(p, offset)
	if n < len(p) && err != nil {
		return 0, o.listed.explain(err)
	}
	if err := o.check(p[:n], offset); err != nil {
		return 0, err
	}
	return n, nil
}

// Added returns the first few bytes that have been appended since the listing, if any have.
func (o *OpenFile) Added() ([]byte, error) {
	added := make([]byte, 4)
	n, err := o.File.ReadAt(added, o.listed.Size)
	if n == 0 && errors.Is(err, io.EOF) {
		return nil, nil
	} else if n == 0 {
		return nil, o.listed.explain(err)
	}
	o.block = o.block[:0] // they may be from a longer file in its place
	return added[:n], o.check(make([]byte, min(o.listed.Size, 1)), o.listed.Size-1)
}

// check fails unless the bytes p, which have just been read at offset, are of the listed version.
func (o *OpenFile) check(p []byte, offset int64) error {
	f := &o.listed
	now, err := o.Stat()
	switch {
	case err != nil:
		return err
	case now.Size < f.Size:
		return f.explain(io.EOF)
	case now.Size == f.Size && now.Stamp == f.Stamp && now.Inode == f.Pin.Inode && now.Changed == f.Pin.Changed && !f.Pin.Recent:
		return nil
	case f.isSummedInFull():
		return o.refill(p, offset)
	case now == o.cleared && !f.Pin.Recent:
		return nil
	}
	for try := 0; try < growthTries && f.sums() > 0 && now.Size == f.Size && !f.hasStamp(now.Stamp); try++ {
		if !contexts.Delay(o.ctx, growthPause) {
			return context.Cause(o.ctx)
		}
		if now, err = o.Stat(); err != nil {
			return err
		}
	}
	isAnother := f.Pin.Host == thisHost() && now.Inode != f.Pin.Inode && now.Changed != f.Pin.Changed
	isUnwritten, mayHaveGrown := now.Size == f.Size && f.hasStamp(now.Stamp), now.Size > f.Size && f.sums() > 0
	if isAnother || !isUnwritten && !mayHaveGrown {
		return f.explain(storage.ErrReplaced)
	}
	for i := range f.sums() {
		if err := o.load(i); err != nil {
			return err
		}
	}
	o.cleared = now
	return nil
}

// refill fills p from blocks that match their sums.
func (o *OpenFile) refill(p []byte, offset int64) error {
	for len(p) > 0 {
		if offset < o.blockStart || offset >= o.blockStart+int64(len(o.block)) {
			if err := o.load(offset / o.listed.Pin.Block); err != nil {
				return err
			}
		}
		n := copy(p, o.block[offset-o.blockStart:])
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

// load reads the ith block, and fails unless it matches its sum.
func (o *OpenFile) load(i int64) error {
	f := &o.listed
	if o.block == nil {
		o.block = make([]byte, f.Pin.Block)
	}
	start, end := f.block(i, f.sums())
	block := o.block[:end-start]
	o.block = o.block[:0]
	if n, err := o.File.ReadAt(block, start); n < len(block) {
		return f.explain(err)
	}
	if !f.hasBlock(i, block) {
		return f.explain(storage.ErrReplaced)
	}
	o.block, o.blockStart = block, start
	return nil
}

// damageError is the mark of [Damaged].
type damageError struct{ error }

func (e damageError) Unwrap() error { return e.error }

// Damaged is [graph.Final] for an error which names a file, and says that it is cut short or corrupt.
func Damaged(err error) error { return graph.Final(damageError{err}) }

// IsDamage reports whether err was marked by [Damaged].
func IsDamage(err error) bool { return errors.As(err, new(damageError)) }

// explain words the errors which show that the listed version is no more. No retry can bring it back.
func (f *File) explain(err error) error {
	var fate string
	switch {
	case errors.Is(err, io.EOF):
		fate = "is shorter than when it was listed"
	case errors.Is(err, storage.ErrReplaced):
		fate = "has changed since it was listed"
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case storage.IsLocal(f.Path) && f.Pin.Host != thisHost(): // another node may see it
		return fmt.Errorf("%w; the driver listed it, so it has been removed or is on a disk that this node does not share", err)
	default:
		return graph.Final(fmt.Errorf("%s has been removed since it was listed: %w; run the job again once nothing is replacing it", f.Path, fs.ErrNotExist))
	}
	return graph.Final(fmt.Errorf("%s %s; run the job again once nothing is rewriting it", f.Path, fate))
}
