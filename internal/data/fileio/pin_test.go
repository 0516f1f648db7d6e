package fileio

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wick/wick/internal/data/storage"
	"github.com/wick/wick/internal/engine/graph"
)

var (
	oldText  = strings.Repeat("old line\n", 40_000)
	newText  = strings.Repeat("new line\n", 40_000)
	edited   = oldText[:200_000] + "X" + oldText[200_001:] // between two samples
	lastWeek = time.Date(2026, 1, 24, 1, 2, 3, 456789123, time.UTC)
)

func rewrite(text string) func(string) error {
	return func(path string) error { return os.WriteFile(path, []byte(text), 0o666) }
}

func renameOver(text string, modified time.Time) func(string) error {
	return func(path string) error {
		return errors.Join(rewrite(text)(path+".new"), os.Chtimes(path+".new", modified, modified), os.Rename(path+".new", path))
	}
}

func grow(path string) error {
	f, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString("more\n")
	return errors.Join(err, f.Close())
}

// pinned lists a file of oldText.
func pinned(t *testing.T, b budget) File {
	path := tree(t) + "/file"
	must(t, renameOver(oldText, lastWeek)(path))
	found, err := search{ctx: t.Context(), pattern: path, storeFor: storage.For}.settled()
	must(t, err)
	must(t, pin(t.Context(), found.Files, b))
	return found.Files[0]
}

// readsOld reports whether the file reads as oldText, with meanwhile called after the first bytes. All else
// that it may do is to fail for good, having given nothing but old bytes.
func readsOld(t *testing.T, f File, meanwhile func() error) bool {
	t.Helper()
	var text strings.Builder
	opened, err := f.Open(t.Context())
	if err == nil {
		defer opened.Close()
		if _, err = io.CopyN(&text, opened, 100); err == nil {
			must(t, meanwhile())
			_, err = io.Copy(&text, opened)
		}
	}
	if !strings.HasPrefix(oldText, text.String()) || err == nil && text.Len() < len(oldText) {
		t.Fatalf("read %d bytes that are not the listed version, and %v", text.Len(), err)
	}
	if err != nil && (!graph.IsFinal(err) || !strings.Contains(err.Error(), "was listed")) {
		t.Fatalf("%v would be retried, or does not say what happened", err)
	}
	return err == nil
}

func TestAFileReadsAsListedOrFails(t *testing.T) {
	budgets := map[string]budget{"summed": sumBudget, "sampled": {1, 16 << 10}, "bare": {}}
	const all = "summed sampled bare"
	for name, c := range map[string]struct {
		change func(path string) error
		// The budgets under which it still reads, when changed before it is opened and after.
		before, during string
	}{
		"appended to":                 {grow, "summed sampled", "summed sampled"},
		"touched":                     {func(path string) error { return os.Chtimes(path, time.Now(), time.Now()) }, "summed", "summed"},
		"chmod":                       {func(path string) error { return os.Chmod(path, 0o400) }, all, all},
		"saved unchanged":             {rewrite(oldText), "summed", "summed"},
		"rewritten":                   {rewrite(newText), "", ""},
		"edited":                      {rewrite(edited), "", ""},
		"longer":                      {rewrite(newText + "more\n"), "", ""},
		"longer, with the same start": {rewrite(oldText[:300_000] + newText), "", ""},
		"shorter":                     {rewrite(oldText[:300_000]), "", ""},
		"removed":                     {os.Remove, "", all},
		"made again":                  {func(path string) error { return errors.Join(os.Remove(path), rewrite(newText+"more\n")(path)) }, "", all},
		"renamed over":                {renameOver(edited+"more\n", time.Now()), "", all},
		"renamed over, with its time": {renameOver(edited, lastWeek), "", all},
	} {
		for kind, b := range budgets {
			t.Run(name+"/"+kind, func(t *testing.T) {
				t.Parallel()
				f := pinned(t, b)
				f.Pin.Changed-- // as if the clock had ticked since
				must(t, c.change(f.Path))
				if got := readsOld(t, f, goOn); got != strings.Contains(c.before, kind) {
					t.Errorf("changed before it is opened, it reads: %v", got)
				}
				f = pinned(t, b)
				if got := readsOld(t, f, func() error { return c.change(f.Path) }); got != strings.Contains(c.during, kind) {
					t.Errorf("changed while it is open, it reads: %v", got)
				}
			})
		}
	}
}

func TestARewriteThatLeavesNoTraceInTheTimesIsFound(t *testing.T) {
	f := pinned(t, sumBudget)
	must(t, errors.Join(rewrite(edited)(f.Path), os.Chtimes(f.Path, lastWeek, lastWeek)))
	now, err := List(t.Context(), "", f.Path, false)
	must(t, err)
	f.Pin.Changed, f.Pin.Recent = now[0].Pin.Changed, true // both fell in one tick of the clock
	if readsOld(t, f, goOn) {
		t.Error("it was read")
	}
}

func TestAnotherMachineMayHaveOtherInodesAndCoarserTimes(t *testing.T) {
	for _, b := range []budget{sumBudget, {1, 16 << 10}, {}} {
		f := pinned(t, b)
		f.Pin.Host++
		if must(t, renameOver(oldText, lastWeek.Truncate(time.Second))(f.Path)); !readsOld(t, f, goOn) {
			t.Errorf("under %+v it was refused", b)
		}
		if must(t, renameOver(newText, time.Now())(f.Path)); readsOld(t, f, goOn) {
			t.Errorf("under %+v another version was read", b)
		}
		must(t, os.Remove(f.Path))
		if _, err := f.Open(t.Context()); err == nil || graph.IsFinal(err) {
			t.Errorf("got %v, which leaves no try to a node that shares the disk", err)
		}
	}
}

func TestSumsGoToTheNewestFilesAndCoverTheSmallOnes(t *testing.T) {
	dir := tree(t)
	must(t, errors.Join(renameOver("old", lastWeek)(dir+"/a"), rewrite(oldText)(dir+"/b"), rewrite(oldText[:50_000])(dir+"/c")))
	found, err := search{ctx: t.Context(), pattern: dir, storeFor: storage.For}.settled()
	must(t, err)
	must(t, pin(t.Context(), found.Files, budget{files: 2, bytes: 100_000}))
	if a, b, c := found.Files[0], found.Files[1], found.Files[2]; a.sums() != 0 || b.sums() != 50_000/sampleSize || !c.isSummedInFull() {
		t.Errorf("the files have %d, %d and %d sums", a.sums(), b.sums(), c.sums())
	}
}

func TestAnObjectReadsAsListedOrFails(t *testing.T) {
	var current atomic.Pointer[string]
	var heedsIfMatch atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := current.Load()
		if text == nil || r.URL.Path != "/bucket/key" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		if !heedsIfMatch.Load() {
			r.Header.Del("If-Match")
		}
		w.Header().Set("ETag", `"`+(*text)[:3]+`"`)
		http.ServeContent(w, r, "", lastWeek, strings.NewReader(*text))
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "eu-north-1", "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_EC2_METADATA_DISABLED": "true", "HOME": t.TempDir(),
	} {
		t.Setenv(name, value)
	}
	for _, heeds := range []bool{true, false} {
		for _, next := range []*string{&newText, new(newText + "more\n"), nil} {
			heedsIfMatch.Store(heeds)
			current.Store(&oldText)
			files, err := List(t.Context(), "", "s3://bucket/key", false)
			if must(t, err); !readsOld(t, files[0], goOn) {
				t.Fatal("the listed version was refused")
			}
			opened, err := files[0].Open(t.Context())
			must(t, err)
			current.Store(next)
			if _, err := opened.ReadAt(make([]byte, 3), 9); !graph.IsFinal(err) || readsOld(t, files[0], goOn) {
				t.Errorf("another version was read, or %v would be retried", err)
			}
			must(t, opened.Close())
		}
	}
}

// The first release gave these bytes, and its manifests hold their digest.
func TestManifestsDigestSplitsWithoutTheirPins(t *testing.T) {
	const want = "\x03\x02\x05/in/a,\x01\x00\x00\x00\x00\x00\x00\x142026-01-31T00:00:00Z\x00\x00\x00\x00\x00\x00\x00\x00\xc8\x00\x00\x00\x00\x00\x00\x00" +
		"\x01\x00\x00\x00\x00\x00\x00\x00\x03\x05/in/a,\x01\x00\x00\x00\x00\x00\x00\x142026-01-31T00:00:00Z\xc8\x00\x00\x00\x00\x00\x00\x00,\x01\x00\x00\x00\x00\x00\x00" +
		"\a\x00\x00\x00\x00\x00\x00\x00\x05/in/b\x01\x00\x00\x00\x00\x00\x00\x00\x01e\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00"
	a, b := File{Path: "/in/a", Size: 300, Stamp: "2026-01-31T00:00:00Z", Pin: Pin{Host: 1, Inode: 2, Sums: "12345678"}}, File{Path: "/in/b", Size: 1, Stamp: "e"}
	if got := withoutPins([][]Split{{{a, 0, 200, 1, 200, false}}, {{a, 200, 300, 7, 200, true}, {b, 0, 1, 1, 0, false}}}); string(got) != want {
		t.Errorf("got %q", got)
	}
}

func goOn() error { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
