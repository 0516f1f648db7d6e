// Package fetch brings programs, files and archives to a node, verifies them and keeps them for reuse.
package fetch

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Cache is a folder of fetched things. Those who want one at the same time share one download,
// and the least recently used are removed when it is over its limit, unless they are in use.
type Cache struct {
	dir   string
	limit int64

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	users    int
	lastUsed time.Time
	size     int64
	verified fs.FileInfo // how it looked when it was last known to be sound
	filling  *filling
}

type filling struct {
	done      chan struct{}
	err       error
	cancel    context.CancelFunc
	abandoned bool // cancelled because all who wanted it left
}

// fillFunc makes sure that the right thing is at path, where an unverified one may be already.
type fillFunc func(ctx context.Context, path string) error

// OpenCache takes over what an earlier run left in dir, and verifies each entry when it is first used.
func OpenCache(dir string, limit int64) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	found, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{dir: dir, limit: limit, entries: map[string]*entry{}}
	for _, f := range found {
		if filepath.Ext(f.Name()) == partialSuffix {
			_ = os.RemoveAll(filepath.Join(dir, f.Name()))
		} else if info, err := f.Info(); err == nil && isDigest(f.Name()) {
			c.entries[f.Name()] = &entry{lastUsed: info.ModTime(), size: info.Size()}
		}
	}
	c.trim()
	return c, nil
}

// Trust takes what an earlier run left as sound, for a cache that running containers still use.
func (c *Cache) Trust() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, e := range c.entries {
		e.verified, _ = os.Stat(filepath.Join(c.dir, key))
	}
}

// acquire returns the path of a sound entry, which stays until release is called.
func (c *Cache) acquire(ctx context.Context, key string, fill fillFunc) (path string, release func(), err error) {
	path = filepath.Join(c.dir, key)
	c.mu.Lock()
	e := c.entries[key]
	if e == nil {
		e = &entry{}
		c.entries[key] = e
	}
	if e.users == 0 && e.verified != nil && !looksLike(path, e.verified) {
		e.verified = nil
	}
	e.users++
	for e.verified == nil && err == nil {
		if e.filling == nil {
			c.startFilling(ctx, e, path, fill)
		}
		f := e.filling
		c.mu.Unlock()
		select {
		case <-f.done:
		case <-ctx.Done():
		}
		c.mu.Lock()
		if err = ctx.Err(); err == nil && !f.abandoned {
			err = f.err
		}
	}
	c.mu.Unlock()
	if err != nil {
		c.release(e)
		return "", nil, err
	}
	return path, func() { c.release(e) }, nil
}

func looksLike(path string, before fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && now.Size() == before.Size() && now.ModTime().Equal(before.ModTime())
}

func (c *Cache) startFilling(ctx context.Context, e *entry, path string, fill fillFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx)) // it serves others besides the first to ask
	f := &filling{done: make(chan struct{}), cancel: cancel}
	e.filling = f
	go func() {
		defer cancel()
		var info fs.FileInfo
		err := fill(ctx, path)
		if err == nil {
			info, err = os.Stat(path)
		}
		if err != nil {
			_ = os.RemoveAll(path)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		f.err, e.filling, e.verified, e.size = err, nil, info, 0
		if err == nil {
			e.size = info.Size()
		}
		c.trim()
		close(f.done)
	}()
}

// release ends a use. The last user ends a download that is under way, and waits for that.
func (c *Cache) release(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.users--
	e.lastUsed = time.Now()
	if f := e.filling; f != nil && e.users == 0 {
		f.abandoned = true
		f.cancel()
		c.mu.Unlock()
		<-f.done
		c.mu.Lock()
	}
	c.trim()
}

func (c *Cache) trim() {
	var total int64
	for _, e := range c.entries {
		total += e.size
	}
	oldestFirst := slices.SortedFunc(maps.Keys(c.entries), func(a, b string) int {
		return c.entries[a].lastUsed.Compare(c.entries[b].lastUsed)
	})
	for _, key := range oldestFirst {
		e := c.entries[key]
		failed := e.verified == nil && e.size == 0
		if e.users == 0 && e.filling == nil && (failed || total > c.limit) {
			_ = os.RemoveAll(filepath.Join(c.dir, key))
			delete(c.entries, key)
			total -= e.size
		}
	}
}
