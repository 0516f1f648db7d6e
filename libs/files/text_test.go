package files_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

// Every kind of line ending, an empty line and a last line with no ending come out the
// same wherever the file is cut.
func TestTextAtEverySplitSize(t *testing.T) {
	s := rddtest.Session(t)
	content := "\ufeffa\r\nb\rc\n\nd"
	path := save(t, t.TempDir(), "in.txt", content)
	for size := range int64(len(content) + 1) {
		wantEqual(t, mustRead(t, s, files.Text, path, files.SplitSize(size+1)), []string{"a", "b", "c", "", "d"})
	}
}

var lineEnding = regexp.MustCompile("\r\n|\r|\n")

func plainLines(content string) []string {
	lines := lineEnding.Split(strings.TrimPrefix(content, "\ufeff"), -1)
	if last := len(lines) - 1; last >= 0 && lines[last] == "" {
		return lines[:last]
	}
	return lines
}

// Bytes that are not UTF-8 pass unchanged, and a byte order mark goes only at the start.
func TestTextMatchesAPlainSplit(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "bcd", "\n", "\r", "\r\n", "\ufeff", "\xe9", "é"}), 0, 40)
		content := strings.Join(pieces.Draw(t, "pieces"), "")
		path := save(t, dir, "in.txt", content)
		wantRecords(t, mustRead(t, s, files.Text, path, files.SplitSize(rapid.Int64Range(1, 60).Draw(t, "split"))), plainLines(content))
	})
}

func TestTextAcrossBlocks(t *testing.T) {
	s := rddtest.Session(t)
	// With lines of three bytes, some block ends between a CR and its LF.
	content := strings.Repeat("x\r\n", 200_000) + strings.Repeat("long", 300_000) + "\rend"
	path := save(t, t.TempDir(), "in.txt", content)
	want := append(slices.Repeat([]string{"x"}, 200_000), strings.Repeat("long", 300_000), "end")
	for _, size := range []int64{100_001, 1 << 30} {
		if !slices.Equal(mustRead(t, s, files.Text, path, files.SplitSize(size)), want) {
			t.Errorf("splits of %d bytes give other lines", size)
		}
	}
}

func TestTextDecodesAndDecompresses(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	const content = "première ligne\r\nsecond\n"
	wide := encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), content)
	for name, file := range map[string]struct {
		content string
		option  rdd.Option
	}{
		"little.txt":    {content: wide},
		"big.txt":       {content: encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), content)},
		"utf32.txt":     {content: encoded(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), content)},
		"unmarked.txt":  {wide[2:], files.Encoding("utf-16le")},
		"latin.txt":     {encoded(t, charmap.Windows1252, content), files.Encoding("latin1")},
		"overruled.txt": {"\ufeff" + content, files.Encoding("latin1")},
		"members.gz":    {content: gzipped(t, content[:6], "", content[6:])},
		"wide.GZ":       {content: gzipped(t, wide)},
		"frames.zst":    {content: zstded(t, content[:6], content[6:])},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustRead(t, s, files.Text, save(t, dir, name, file.content), files.SplitSize(3), file.option)
			wantEqual(t, got, []string{"première ligne", "second"})
		})
	}
	path := save(t, dir, "japanese.txt", encoded(t, japanese.ShiftJIS, "表\n能\n"))
	wantEqual(t, mustRead(t, s, files.Text, path, files.SplitSize(1), files.Encoding("shift_jis")), []string{"表", "能"})
}

// A compressed file that is cut short fails the job, and one of no bytes is empty.
func TestTruncatedCompressedFileFailsTheJob(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	text := strings.Repeat("some line\n", 1000)
	gz, zst := gzipped(t, text), zstded(t, text)
	for name, content := range map[string]string{"short.gz": gz[:len(gz)-5], "stub.gz": gz[:3], "short.zst": zst[:len(zst)-5], "plain.gz": text} {
		_, err := tryRead(s, files.Text, save(t, dir, name, content))
		wantMention(t, err, name, "cannot be decompressed")
	}
	wantRecords(t, mustRead(t, s, files.Text, save(t, dir, "empty.gz", "")), nil)
}

func TestLongLineIsRefusedWithItsNumber(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	before := strings.Repeat("short\r\n", 20)
	atLimit := save(t, dir, "fits.txt", "\ufeff"+strings.Repeat("x", 100)+"\r\n"+before)
	over := save(t, dir, "over.txt", before+strings.Repeat("x", 101)+"\nshort\n")
	endless := save(t, dir, "endless.txt", before+strings.Repeat("x", 2000))
	for _, size := range []int64{1, 30, 1000} {
		wantEqual(t, len(mustRead(t, s, files.Text, atLimit, files.SplitSize(size), files.MaxRecordSize(100))), 21)
		for _, path := range []string{over, endless} {
			_, err := tryRead(s, files.Text, path, files.SplitSize(size), files.MaxRecordSize(100))
			wantMention(t, err, path+", line 21:", "100 bytes", "files.MaxRecordSize")
		}
	}
}

// A large file is cut evenly among the cores, small neighbours share a partition, and empty files
// make none.
func TestLargeFilesAreCutAndSmallOnesShareAPartition(t *testing.T) {
	s, dir := rddtest.SessionWith(t, rdd.Set("wick.master", "local[4]")), t.TempDir()
	sizes := func(pattern string, opts ...rdd.Option) []int {
		return mustCollect(t, s, func(p *rdd.Plan) rdd.RDD[int] { return partitionSizes(files.Text(p, pattern, opts...)) })
	}
	large := save(t, dir, "large.txt", strings.Repeat(strings.Repeat("x", 9999)+"\n", 400))
	wantEqual(t, sizes(large), []int{101, 100, 100, 99})
	wantEqual(t, sizes(large, rdd.Partitions(2)), []int{201, 199})
	wantEqual(t, sizes(large, files.SplitSize(3_700_000)), []int{400})
	for i := range 200 {
		save(t, dir, fmt.Sprintf("small/%03d", i), "123456789\n")
	}
	wantEqual(t, sizes(dir+"/small"), []int{50, 50, 50, 50})
	wantEqual(t, sizes(dir+"/small", files.SplitSize(800)), []int{80, 80, 40})
	wantRecords(t, sizes(save(t, dir, "empty.txt", "")), nil)
}

func TestFileThatChangesAfterListing(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	path := save(t, dir, "log.txt", "a\nb\n")
	lines := datasetOf(s, func(p *rdd.Plan) rdd.RDD[string] { return files.Text(p, path) })
	must(t, lines.Run(t.Context()))

	save(t, dir, "log.txt", "a\nb\nc\n")
	got, err := lines.Collect(t.Context())
	must(t, err)
	wantEqual(t, got, []string{"a", "b"})

	save(t, dir, "log.txt", "a\n")
	wantMention(t, lines.Run(t.Context()), path, "shorter than when it was listed")
	must(t, os.Remove(path))
	wantMention(t, lines.Run(t.Context()), path, "removed")
}

func TestRelativePathStartsAtTheSessionsFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd [name]")
	save(t, dir, "in/a.txt", "a\n")
	t.Chdir(dir)
	s := rddtest.Session(t)
	t.Chdir(t.TempDir()) // as a container's folder differs from the submitter's
	mustCollect(t, s, func(p *rdd.Plan) rdd.RDD[files.Part] { return files.WriteText(files.Text(p, "in/*.txt"), "out") })
	wantEqual(t, contents(t, dir+"/out"), map[string]string{"part-00000": "a\n", "_SUCCESS": ""})
}

func TestInputAndOutputMetrics(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	totals := watchMetrics(t, s)
	path := save(t, dir, "in.txt", strings.Repeat("1234\r\n", 10))
	mustCollect(t, s, func(p *rdd.Plan) rdd.RDD[files.Part] {
		return files.WriteText(files.Text(p, path, files.SplitSize(16)), dir+"/out")
	})
	wantEqual(t, <-totals, wire.TaskMetrics{InputBytes: 60, InputRecords: 10, OutputBytes: 50, OutputRecords: 10})
}

func TestOptionsThatAreRefused(t *testing.T) {
	s := rddtest.Session(t)
	for mention, opts := range map[string][]rdd.Option{
		"at least 1 byte":          {files.SplitSize(0)},
		"give only one":            {files.SplitSize(1), rdd.Partitions(2)},
		"1 GiB":                    {files.MaxRecordSize(2 << 30)},
		"no such encoding":         {files.Encoding("klingon")},
		"Delimiter does not apply": {files.Delimiter(';')},
		"Gzip or Zstd does not":    {files.Gzip()},
	} {
		_, err := tryRead(s, files.Text, "unread", opts...)
		wantMention(t, err, mention)
	}
}

// Each file is one record with its path, and small files share a partition.
func TestEachWholeFileIsOneRecord(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	packed := gzipped(t, "b\n")
	a, b, c := save(t, dir, "a.txt", "\ufeffone\r\ntwo"), save(t, dir, "b.gz", packed), save(t, dir, "c.gz", "")
	wantEqual(t, mustRead(t, s, files.WholeText, dir, files.SplitSize(1)),
		[]rdd.Pair[string, string]{{Key: a, Value: "one\r\ntwo"}, {Key: b, Value: "b\n"}, {Key: c}})
	wantEqual(t, mustRead(t, s, files.WholeBytes, dir),
		[]rdd.Pair[string, []byte]{{Key: a, Value: []byte("\ufeffone\r\ntwo")}, {Key: b, Value: []byte(packed)}, {Key: c, Value: []byte{}}})
	wantEqual(t, mustCollect(t, s, func(p *rdd.Plan) rdd.RDD[int] { return partitionSizes(files.WholeBytes(p, dir)) }), []int{3})

	_, err := tryRead(s, files.WholeBytes, a, files.MaxRecordSize(5))
	wantMention(t, err, a, "files.MaxRecordSize")
	_, err = tryRead(s, files.WholeText, save(t, dir, "grows.gz", gzipped(t, strings.Repeat("x", 10_000))), files.MaxRecordSize(1000))
	wantMention(t, err, "grows.gz", "files.MaxRecordSize")
}

func TestWithPath(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	a, b := save(t, dir, "a", "1\n2\n"), save(t, dir, "b", "3\n")
	got := mustCollect(t, s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[string, string]] { return files.WithPath(files.Text(p, dir)) })
	wantEqual(t, got, []rdd.Pair[string, string]{rdd.KV(a, "1"), rdd.KV(a, "2"), rdd.KV(b, "3")})

	_, err := collect(s, func(p *rdd.Plan) rdd.RDD[rdd.Pair[string, string]] {
		return files.WithPath(rdd.Map(files.Text(p, dir), strings.ToUpper))
	})
	wantMention(t, err, "text_test.go", "WithPath", "its input is Map")
}

func TestOwnSource(t *testing.T) {
	s := rddtest.Session(t)
	type span struct{ from, to int }
	listed := 0
	spans := func(context.Context) ([]span, error) {
		listed++
		return []span{{0, 2}, {2, 2}, {2, 5}}, nil
	}
	count := func(_ context.Context, s span, emit func(int)) error {
		for i := s.from; i < s.to; i++ {
			emit(i)
		}
		return nil
	}
	numbers := datasetOf(s, func(p *rdd.Plan) rdd.RDD[int] { return files.Source(p, spans, count) })
	first, err := numbers.Take(t.Context(), 1)
	must(t, err)
	all, err := numbers.Collect(t.Context())
	must(t, err)
	wantEqual(t, [][]int{first, all, {listed}}, [][]int{{0}, {0, 1, 2, 3, 4}, {1}})

	_, err = collect(s, func(p *rdd.Plan) rdd.RDD[int] {
		return files.Source(p, func(context.Context) ([]span, error) { return nil, errors.New("no such table") }, count)
	})
	wantMention(t, err, "Source", "no such table")
	_, err = collect(s, func(p *rdd.Plan) rdd.RDD[int] {
		return files.Source(p, spans, func(context.Context, span, func(int)) error { return errors.New("no connection") })
	})
	wantMention(t, err, "Source", "no connection")
	_, err = collect(s, func(p *rdd.Plan) rdd.RDD[int] {
		return files.Source(p, func(context.Context) ([]func(), error) { return nil, nil }, func(context.Context, func(), func(int)) error { return nil })
	})
	wantMention(t, err, "Source", "func()")
}

func TestOtherCompressionsAreReadOrRefused(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	const stream = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x3c\x85\x41\x12\x00\x00\x01\x41\x00\x00\x10" +
		"\x30\x00\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x03\xc8\x54\x11\x20"
	wantEqual(t, mustRead(t, s, files.Text, save(t, dir, "in.bz2", stream+stream), files.SplitSize(5)), []string{"a", "b", "a", "b"})
	for content, mention := range map[string]string{"PK\x03\x04...": "zip archive", "\xfd7zXZ\x00": "xz", "\x04\x22\x4d\x18...": "LZ4"} {
		_, err := tryRead(s, files.Text, save(t, dir, "packed", content))
		wantMention(t, err, "packed", mention)
	}
}
