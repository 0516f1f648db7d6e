package files_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"flag"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding"

	"github.com/wick/wick/libs/rdd"
)

// TestMain fixes the seed of the property tests. -rapid.seed=0 draws a new one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// reporter is a *testing.T or a *rapid.T.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// reader is files.Text, files.CSV[T] or the like.
type reader[T any] = func(*rdd.Plan, string, ...rdd.Option) rdd.RDD[T]

// datasetOf makes a Dataset from a pipeline that takes no arguments. Its closures may capture the test's
// variables, because a test's worker shares its process.
func datasetOf[T any](s *rdd.Session, build func(p *rdd.Plan) rdd.RDD[T]) rdd.Dataset[T] {
	return rdd.Define("test", func(p *rdd.Plan, _ struct{}) rdd.RDD[T] { return build(p) }).On(s, struct{}{})
}

func collect[T any](s *rdd.Session, build func(p *rdd.Plan) rdd.RDD[T]) ([]T, error) {
	return datasetOf(s, build).Collect(context.Background())
}

func mustCollect[T any](t reporter, s *rdd.Session, build func(p *rdd.Plan) rdd.RDD[T]) []T {
	t.Helper()
	records, err := collect(s, build)
	must(t, err)
	return records
}

func tryRead[T any](s *rdd.Session, read reader[T], pattern string, opts ...rdd.Option) ([]T, error) {
	return collect(s, func(p *rdd.Plan) rdd.RDD[T] { return read(p, pattern, opts...) })
}

func mustRead[T any](t reporter, s *rdd.Session, read reader[T], pattern string, opts ...rdd.Option) []T {
	t.Helper()
	records, err := tryRead(s, read, pattern, opts...)
	must(t, err)
	return records
}

// partitionSizes yields the number of records in each partition.
func partitionSizes[T any](r rdd.RDD[T]) rdd.RDD[int] {
	return rdd.MapPartitions(r, func(_ *rdd.Task, in iter.Seq[T], emit func(int)) error {
		count := 0
		for range in {
			count++
		}
		emit(count)
		return nil
	})
}

func must(t reporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantEqual[T any](t reporter, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// wantRecords takes no records as equal to nil, but nothing else.
func wantRecords[T any](t reporter, got, want []T) {
	t.Helper()
	if len(got) > 0 || len(want) > 0 {
		wantEqual(t, got, want)
	}
}

func wantMention(t reporter, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error does not mention %q: %v", part, err)
		}
	}
}

// save writes a file, with its folders, and returns its path.
func save(t reporter, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
	return filepath.ToSlash(path)
}

// contents returns each file under dir by its relative path.
func contents(t reporter, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		found[path] = string(content)
		return err
	}))
	return found
}

func wantAbsent(t reporter, path string) {
	t.Helper()
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		t.Fatalf("%s is still there, or cannot be checked: %v", path, err)
	}
}

// gzipped makes a member of each text.
func gzipped(t reporter, members ...string) string {
	var packed bytes.Buffer
	for _, text := range members {
		w := gzip.NewWriter(&packed)
		_, err := w.Write([]byte(text))
		must(t, err)
		must(t, w.Close())
	}
	return packed.String()
}

// zstded makes a frame of each text.
func zstded(t reporter, frames ...string) string {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	must(t, err)
	var packed []byte
	for _, text := range frames {
		packed = w.EncodeAll([]byte(text), packed)
	}
	return string(packed)
}

func encoded(t reporter, enc encoding.Encoding, text string) string {
	text, err := enc.NewEncoder().String(text)
	must(t, err)
	return text
}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}
