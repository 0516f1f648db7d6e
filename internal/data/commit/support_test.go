package commit

import (
	"context"
	"errors"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

// TestMain drops the warnings of the many writers that these tests kill.
func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

type memoryNotes map[string][]byte

func (m memoryNotes) Get(_ context.Context, key string) ([]byte, error) { return m[key], nil }

func (m memoryNotes) Put(_ context.Context, key string, note []byte) error {
	m[key] = note
	return nil
}

// writers are the attempts of applications that all write one folder.
type writers struct {
	t     *testing.T
	dir   string
	notes map[wire.AppID]memoryNotes
}

func newWriters(t *testing.T) writers {
	return writers{t, filepath.ToSlash(t.TempDir()) + "/out", map[wire.AppID]memoryNotes{"ours": {}, "other": {}}}
}

func (w writers) claim(app wire.AppID, attempt int) *claim {
	c, err := newClaim(&graph.Application{ID: app, Attempt: attempt, Notes: w.notes[app], WorkDir: "/nowhere"}, w.dir)
	w.check(err)
	c.store, c.writer = unsynced{c.store}, bare{}
	return c
}

// bare is a write that no graph feeds.
type bare struct{}

func (bare) Counts() []graph.Count  { return nil }
func (bare) Lineage() []*graph.Node { return nil }

// unsynced spares thousands of small writes the wait for the disk.
type unsynced struct{ storage.Store }

type unsyncedDraft struct{ storage.Draft }

func (unsyncedDraft) Sync() error { return nil }

func (u unsynced) Create(ctx context.Context, path, scratch string) (storage.Draft, error) {
	d, err := u.Store.Create(ctx, path, scratch)
	return unsyncedDraft{d}, err
}

// draft is a task's result: a part that holds text.
func draft(out Output, name, text string) ([]byte, error) {
	d := Drafted{Part{Path: out.Dir + "/" + name + out.Tag, Records: 1, Bytes: int64(len(text))}, storage.Ticket(out.Scratch + "/" + url.PathEscape(text)), crc32.ChecksumIEEE([]byte(text))}
	return graph.Encode([]Drafted{d}), os.WriteFile(string(d.Ticket), []byte(text), 0o666)
}

// write drafts a part for each text, in the folder that goes before its colon, calls meanwhile, and commits.
func (w writers) write(c *claim, mode Mode, texts string, meanwhile func() error) ([]Part, error) {
	c.respell = func(depth int, name string) (string, bool) {
		key, _, _ := strings.Cut(strings.Split(texts, "/")[depth], "=")
		return name, strings.HasPrefix(name, key+"=")
	}
	return c.commit(w.t.Context(), mode, func(out Output) (results [][]byte, _ error) {
		for i, text := range strings.Fields(texts) {
			name := "part-" + string(rune('0'+i))
			if folder, _, ok := strings.Cut(text, ":"); ok {
				name = folder + "/" + name
			}
			result, err := draft(out, name, text)
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
		return results, meanwhile()
	})
}

func (w writers) mustWrite(mode Mode, texts string) {
	w.t.Helper()
	_, err := w.write(w.claim("other", 1), mode, texts, goOn)
	w.check(err)
}

func goOn() error   { return nil }
func giveUp() error { return errors.New("the job fails") }

func (w writers) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w writers) wantError(err error, phrase string) {
	w.t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		w.t.Fatalf("got %v, want an error with %q", err, phrase)
	}
}

// ListFiles is the listing of package fileio, which imports this one.
var ListFiles func(ctx context.Context, storeFor func(string) (storage.Store, error), workDir, pattern string) ([]string, error)

// read returns the sorted texts that a reader sees under a path of the folder.
func (w writers) read(pattern string) (string, error) {
	files, err := ListFiles(w.t.Context(), storage.For, "", path.Join(w.dir, pattern))
	var texts []string
	for _, f := range files {
		text, err := os.ReadFile(f)
		w.check(err)
		texts = append(texts, string(text))
	}
	slices.Sort(texts)
	return strings.Join(texts, " "), err
}

// wantOnly checks what any program would see: these parts, _SUCCESS, and nothing else but a manifest.
func (w writers) wantOnly(want string) {
	w.t.Helper()
	var texts []string
	w.check(filepath.WalkDir(w.dir, func(path string, e fs.DirEntry, err error) error {
		if inside, _ := os.ReadDir(path); err == nil && e.IsDir() && len(inside) == 0 {
			texts = append(texts, path)
		} else if err == nil && !e.IsDir() && e.Name() != ManifestName {
			text, _ := os.ReadFile(path)
			if texts = append(texts, strings.TrimSpace(string(text))); len(text) == 0 {
				texts[len(texts)-1] = e.Name()
			}
		}
		return err
	}))
	if beside, _ := os.ReadDir(storage.Parent(w.dir)); len(beside) != 1 {
		w.t.Fatalf("beside the folder are %v", beside)
	}
	slices.Sort(texts)
	if got := strings.Join(texts, " "); got != strings.TrimSpace(SuccessName+" "+want) {
		w.t.Fatalf("the folder holds %q, want %q", got, want)
	}
}

var errDead = errors.New("the driver is dead")

// mortal is the store of a driver that is killed after some number of changes.
type mortal struct {
	storage.Store
	left atomic.Int64
}

func killAfter(c *claim, changes int) *mortal {
	m := &mortal{Store: c.store}
	m.left.Store(int64(changes))
	c.store = m
	return m
}

func (m *mortal) died() bool { return m.left.Load() < 0 }

func (m *mortal) change(do func() error) error {
	if m.left.Add(-1) < 0 {
		return errDead
	}
	return do()
}

func (m *mortal) MakeDir(ctx context.Context, dir string) error {
	return m.change(func() error { return m.Store.MakeDir(ctx, dir) })
}

// Hold may be killed once it has made the output folder.
func (m *mortal) Hold(ctx context.Context, path string) (storage.Hold, error) {
	if err := m.MakeDir(ctx, storage.Parent(storage.Parent(path))); err != nil {
		return nil, err
	}
	if m.left.Add(-1) < 0 {
		return nil, errDead
	}
	return m.Store.Hold(ctx, path)
}

func (m *mortal) Publish(ctx context.Context, path string, ticket storage.Ticket) error {
	return m.change(func() error { return m.Store.Publish(ctx, path, ticket) })
}

func (m *mortal) Remove(ctx context.Context, path string) error {
	return m.change(func() error { return m.Store.Remove(ctx, path) })
}

func (m *mortal) Unlink(ctx context.Context, paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, m.change(func() error { return m.Store.Unlink(ctx, path) }))
	}
	return err
}

func (m *mortal) Prune(ctx context.Context, dir string) {
	_ = m.change(func() error { m.Store.Prune(ctx, dir); return nil })
}

// atEveryStep runs a trial with ever more changes before the kill, until there is none.
func atEveryStep(t *testing.T, trial func(w writers, changes int) *mortal) {
	for changes := 0; trial(newWriters(t), changes).died(); changes++ {
		t.Logf("survived a kill after %d changes", changes)
	}
}
