package files_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// readCutAndWhole returns the records of a file, if it has no fault, having compared them with those of its splits.
func readCutAndWhole[T any](t *testing.T, read reader[T], dir, content string, pieces uint8) ([]T, error) {
	s, path := rddtest.Session(t), save(t, dir, "input", content)
	whole, wholeErr := tryRead(s, read, path, files.SplitSize(1<<30))
	cut, cutErr := tryRead(s, read, path, files.SplitSize(int64(1+len(content)/(2+int(pieces%8)))))
	if (wholeErr == nil) != (cutErr == nil) || strings.Contains(fmt.Sprint(wholeErr, cutErr), "runtime error") {
		t.Fatalf("whole: %v\ncut: %v", wholeErr, cutErr)
	}
	if wholeErr == nil {
		wantRecords(t, cut, whole)
	}
	return whole, wholeErr
}

func FuzzLinesAreTheSameHoweverTheFileIsCut(f *testing.F) {
	f.Add("a\r\nb\r\rc\n\nd", uint8(5))
	f.Add("\xef\xbb\xbfa\nb\n", uint8(7))
	f.Add("\xff\xfea\x00\n\x00b\x00", uint8(1))
	dir, ending := f.TempDir(), regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, content string, pieces uint8) {
		got, err := readCutAndWhole(t, files.Text, dir, content, pieces)
		if err != nil || content == "" || content[0] == 0 || content[0] >= 0xef { // it may have a byte order mark
			return
		}
		want := ending.Split(content, -1)
		if want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		wantRecords(t, got, want)
	})
}

func FuzzCSVIsTheSameHoweverTheFileIsCut(f *testing.F) {
	type row struct {
		A string
		B *float64
	}
	f.Add("a,b\r\n\"x\r\ny\",1.5\r\n\"\"\"\",\r\n,\r\nz\"z,2", uint8(6))
	f.Add("title\n\nb;a;\n1,5;\"\n;\n\";\n2; x;\n", uint8(3))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string, pieces uint8) {
		_, _ = readCutAndWhole(t, files.CSV[row], dir, content, pieces)
	})
}

func FuzzJSONLinesAreTheSameHoweverTheFileIsCut(f *testing.F) {
	type row struct {
		A any
		B int
		C *time.Time
	}
	f.Add("{\"a\":[1,{}],\"b\":\"1,234.0\"}\n\n\ufeff{\"c\":\"31 Jan 2024\",\"b\":2.0}\r\n", uint8(4))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string, pieces uint8) {
		_, _ = readCutAndWhole(t, files.JSONL[row], dir, content, pieces)
	})
}

func TestJSONOfTheGreatestDepthTravelsAndDeeperIsRefused(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	nested := func(depth int) string {
		return save(t, dir, "input", strings.Repeat("[", depth)+strings.Repeat("]", depth))
	}
	if got := mustRead(t, s, files.JSONL[any], nested(10_000)); len(got) != 1 {
		t.Errorf("got %d records", len(got))
	}
	_, err := tryRead(s, files.JSONL[any], nested(10_001))
	wantMention(t, err, "line 1", "depth")
}

func TestACompressedLineWithNoEndIsRefusedAtTheLimit(t *testing.T) {
	member := gzipped(t, strings.Repeat("a", 1<<20))
	path := save(t, t.TempDir(), "input.gz", strings.Repeat(member, 8<<10)) // 8 GiB
	_, err := collect(rddtest.Session(t), func(p *rdd.Plan) rdd.RDD[string] { return files.Text(p, path, files.MaxRecordSize(1<<20)) })
	wantMention(t, err, "line 1", "longer than the limit")
}
