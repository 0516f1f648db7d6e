package fileio

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/storage"
)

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
	notes map[bus.AppID]memoryNotes
}

func newWriters(t *testing.T) writers {
	return writers{t, filepath.ToSlash(t.TempDir()) + "/out", map[bus.AppID]memoryNotes{"ours": {}, "other": {}}}
}

// write drafts one part that holds text, calls meanwhile, and commits.
func (w writers) write(app bus.AppID, attempt int, text string, meanwhile func() error) (parts []Part, err error) {
	return w.writeAs(&engine.Application{ID: app, Attempt: attempt, Notes: w.notes[app]}, text, meanwhile)
}

func (w writers) writeAs(app *engine.Application, text string, meanwhile func() error) (parts []Part, err error) {
	r := &engine.Resolver{Ctx: w.t.Context(), App: app}
	err = engine.Catch(func() (err error) {
		parts, err = Commit(&engine.Node{}, r, w.dir, func(out Output) ([][]byte, error) {
			d := drafted{Part{Path: w.dir + "/part", Records: 1, Bytes: int64(len(text))}, storage.Ticket(out.Scratch + "/draft")}
			w.check(os.WriteFile(string(d.Ticket), []byte(text), 0o666))
			return [][]byte{engine.Encode([]drafted{d})}, meanwhile()
		})
		return err
	})
	return parts, err
}

func (w writers) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w writers) wantCommitted(text string) {
	w.t.Helper()
	names, _ := filepath.Glob(w.dir + "/*")
	got, _ := os.ReadFile(w.dir + "/part")
	if len(names) != 2 || filepath.Base(names[0]) != successName || string(got) != text {
		w.t.Errorf("the folder holds %v, with %q; want %q", names, got, text)
	}
}

func goOn() error   { return nil }
func crash() error  { panic("the driver dies") }
func giveUp() error { return errors.New("the job fails") }

// RDD-34: wherever an attempt died, the next ends with one output. It never touches another writer's.
func TestOnlyALaterAttemptTakesOverAFolder(t *testing.T) {
	finished := func(w writers) { _, _ = w.write("ours", 1, "first", goOn) }
	for name, c := range map[string]struct {
		before func(writers)
		want   string // empty if the second attempt is refused
	}{
		"just made":  {func(w writers) { w.check(os.Mkdir(w.dir, 0o777)) }, "second"},
		"unfinished": {func(w writers) { _, _ = w.write("ours", 1, "first", crash) }, "second"},
		"finished but for _SUCCESS": {func(w writers) {
			finished(w)
			w.check(os.Remove(w.dir + "/" + successName))
		}, "second"},
		"finished": {finished, "first"},
		"finished, and then a failure": {func(w writers) {
			finished(w)
			_, _ = w.write("ours", 2, "failed", giveUp)
			w.wantCommitted("first")
		}, "first"},
		"being written by this attempt": {func(w writers) { _, _ = w.write("ours", 2, "first", crash) }, ""},
		"finished by this attempt":      {func(w writers) { _, _ = w.write("ours", 2, "first", goOn) }, ""},
		"being written by another":      {func(w writers) { _, _ = w.write("other", 1, "first", crash) }, ""},
		"finished by another":           {func(w writers) { _, _ = w.write("other", 1, "first", goOn) }, ""},
		"removed and written again": {func(w writers) {
			app := &engine.Application{ID: "ours", Attempt: 1, Notes: w.notes["ours"]}
			_, _ = w.writeAs(app, "round 1", goOn)
			w.check(os.RemoveAll(w.dir))
			_, _ = w.writeAs(app, "round 2", goOn)
		}, ""},
		"replaced by another": {func(w writers) {
			finished(w)
			w.check(os.RemoveAll(w.dir))
			_, _ = w.write("other", 1, "something else", goOn)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWriters(t)
			c.before(w)
			parts, err := w.write("ours", 2, "second", goOn)
			if c.want != "" {
				w.check(err)
				if len(parts) != 1 || parts[0].Bytes != int64(len(c.want)) {
					t.Errorf("the parts are %+v", parts)
				}
				_, err = w.write("ours", 2, "again", goOn)
				w.wantCommitted(c.want)
			}
			if !errors.Is(err, fs.ErrExist) {
				t.Errorf("writing over the folder gave %v", err)
			}
		})
	}
}

func TestAnAttemptThatWasWrittenOffSparesItsSuccessorsOutput(t *testing.T) {
	for _, end := range []func() error{goOn, giveUp} {
		w := newWriters(t)
		_, err := w.write("ours", 1, "first", func() error {
			_, err := w.write("ours", 2, "second", goOn)
			w.check(err)
			return end()
		})
		if err == nil {
			t.Error("both attempts committed")
		}
		w.wantCommitted("second")
	}
}

// fixedListing is a store in which every folder holds the same names.
type fixedListing struct {
	storage.Store
	names []string
}

func (s fixedListing) List(context.Context, string) (entries []storage.Entry, _ error) {
	for _, name := range s.names {
		entries = append(entries, storage.Entry{Name: name, Kind: storage.Folder})
	}
	return entries, nil
}

func TestFoldersThatDifferOnlyInCase(t *testing.T) {
	out := Output{Dir: "/out"}
	parts := []Part{{Path: "/out/city=Oslo/day=1/part-00000"}, {Path: "/out/city=OSLO/day=2/part-00000"}}
	if err := out.checkCase(t.Context(), fixedListing{names: []string{"city=Oslo", "city=OSLO"}}, parts); err != nil {
		t.Error(err)
	}
	if err := out.checkCase(t.Context(), fixedListing{names: []string{"city=Oslo"}}, parts); err == nil || !strings.Contains(err.Error(), "ignores case") {
		t.Errorf("folders that were merged gave %v", err)
	}
}
