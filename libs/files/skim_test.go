package files_test

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// A sort samples a large text file from a part of it, where that is safe and gives enough records. Its
// answer is the same either way, and its ranges are even although the file is in reverse order.
func TestSortSkimsLargeText(t *testing.T) {
	const lines, ranges = 90_000, 6
	var text []byte
	for i := range lines {
		text = fmt.Appendf(text, "%06d%s\n", lines-1-i, strings.Repeat(".", 193))
	}
	path := filepath.Join(t.TempDir(), "large.txt")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		step    func(rdd.RDD[string]) rdd.RDD[string]
		every   int // of the lines that it keeps
		skimmed bool
	}{
		"record by record": {func(r rdd.RDD[string]) rdd.RDD[string] { return r }, 1, true},
		"few records": {func(r rdd.RDD[string]) rdd.RDD[string] {
			return rdd.Filter(r, func(key string) bool { return strings.HasSuffix(key, "00") })
		}, 100, false},
		"whole partitions": {func(r rdd.RDD[string]) rdd.RDD[string] {
			return rdd.MapPartitions(r, func(_ *rdd.Task, in iter.Seq[string], emit func(string)) error {
				for key := range in {
					emit(key)
				}
				return nil
			})
		}, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			var read atomic.Int64
			parts, err := rdd.Define("skim", func(p *rdd.Plan, _ int) rdd.RDD[[]string] {
				keys := rdd.Map(files.Text(p, path), func(line string) string { read.Add(1); return line[:6] })
				return rdd.Glom(rdd.SortFunc(c.step(keys), strings.Compare, rdd.Partitions(ranges)))
			}).On(rddtest.Session(t), 0).Collect(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			var want []string
			for i := 0; i < lines; i += c.every {
				want = append(want, fmt.Sprintf("%06d", i))
			}
			if !slices.Equal(slices.Concat(parts...), want) {
				t.Error("the records are wrong")
			}
			for _, part := range parts {
				if even := len(want) / ranges; len(part) < even*3/4 || len(part) > even*5/4 {
					t.Errorf("a range has %d of %d records", len(part), len(want))
				}
			}
			if skimmed := read.Load() < lines*3/2; skimmed != c.skimmed {
				t.Errorf("%d lines were read, of %d", read.Load(), lines)
			}
		})
	}
}
