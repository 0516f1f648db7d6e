package fileio

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/wick/wick/internal/engine"
	"github.com/wick/wick/internal/storage"
)

// RDD-34: a new attempt clears what its predecessor left unfinished, or marked as replaceable, and nothing
// else.
func TestOnlyALaterAttemptTakesOverAFolder(t *testing.T) {
	crash := func(Output) ([][]byte, error) { panic("the driver dies") }
	finish := func(Output) ([][]byte, error) { return nil, nil }
	finishReplaceable := func(out Output) ([][]byte, error) { return nil, out.MarkReplaceable(t.Context()) }
	first := engine.Application{ID: "app-1", Attempt: 1}
	for name, c := range map[string]struct {
		before    func(Output) ([][]byte, error)
		next      engine.Application
		takesOver bool
	}{
		"unfinished":               {crash, engine.Application{ID: "app-1", Attempt: 2}, true},
		"still being written":      {crash, first, false},
		"another application's":    {crash, engine.Application{ID: "app-2", Attempt: 2}, false},
		"finished":                 {finish, engine.Application{ID: "app-1", Attempt: 2}, false},
		"replaceable":              {finishReplaceable, engine.Application{ID: "app-1", Attempt: 2}, true},
		"replaceable, by a second": {finishReplaceable, engine.Application{ID: "app-2", Attempt: 2}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir() + "/out"
			commit := func(app engine.Application, run func(Output) ([][]byte, error)) error {
				return engine.Catch(func() error {
					_, err := Commit(&engine.Node{}, &engine.Resolver{Ctx: t.Context(), App: &app}, dir, run)
					return err
				})
			}
			if err := commit(first, c.before); err != nil && !strings.Contains(err.Error(), "the driver dies") {
				t.Fatal(err)
			}
			if err := os.WriteFile(dir+"/part-00000", nil, 0o666); err != nil {
				t.Fatal(err)
			}
			err := commit(c.next, finish)
			_, oldPart := os.Stat(dir + "/part-00000")
			if c.takesOver && (err != nil || oldPart == nil) || !c.takesOver && (!errors.Is(err, fs.ErrExist) || oldPart != nil) {
				t.Errorf("the write gave %v, and looking for the old part gave %v", err, oldPart)
			}
		})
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
