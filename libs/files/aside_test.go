package files_test

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type numbered struct{ ID int }

func wantRejectedFiles(t *testing.T, s *rdd.Session, dir string, want ...string) {
	t.Helper()
	var got []string
	for _, r := range mustRead(t, s, files.JSONL[files.Reject], dir) {
		if got = append(got, fmt.Sprint(path.Base(r.Path), ":", r.Line)); r.Line == 0 && !strings.Contains(r.Reason, r.Path) {
			t.Errorf("the reason for %s is %q", r.Path, r.Reason)
		}
	}
	wantEqual(t, got, want)
}

func TestDamagedTextIsSetAsideWhole(t *testing.T) {
	dir := t.TempDir()
	many, _ := numberedLines(10, 100_000)
	packed := gzipped(t, "id\n"+many)
	save(t, dir, "in/a.gz", gzipped(t, "id\n1\n"))
	save(t, dir, "in/cut.gz", packed[:len(packed)-100])
	save(t, dir, "in/sum", packed[:len(packed)-8]+"\x00\x00\x00\x00"+packed[len(packed)-4:])
	save(t, dir, "in/z.csv", "id\nx\n2\n")
	_, counts := summaryOf(t, func(s *rdd.Session) {
		wantEqual(t, mustRead(t, s, files.CSV[numbered], dir+"/in", files.RejectFiles(dir+"/csv"), files.Rejects(dir+"/csv")), []numbered{{1}, {2}})
		wantRejectedFiles(t, s, dir+"/csv", "cut.gz:0", "sum:0", "z.csv:2")
	})
	wantEqual(t, counts, wire.Counts{"rejected files": 2, "rejected rows": 1})

	s := rddtest.Session(t)
	wantEqual(t, mustRead(t, s, files.Text, dir+"/in", files.RejectFiles(dir+"/text"), files.SplitSize(3)), strings.Fields("id 1 id x 2"))
	wantRejectedFiles(t, s, dir+"/text", "cut.gz:0", "sum:0")
	wantEqual(t, len(mustRead(t, s, files.WholeText, dir+"/in", files.RejectFiles(dir+"/text"), files.Replace())), 2)
	wantRecords(t, mustRead(t, s, files.JSONL[int], dir+"/in/cut.gz", files.RejectFiles(dir+"/json")), nil)
	wantEqual(t, len(mustRead(t, s, files.Text, dir+"/in/a.gz", files.RejectFiles(dir+"/none"))), 2)
	wantRejectedFiles(t, s, dir+"/none")

	_, err := tryRead(s, files.CSV[numbered], dir+"/in", files.RejectFiles(dir+"/rows"))
	wantMention(t, err, "z.csv, line 2")
	_, err = tryRead(s, files.CSV[numbered], dir+"/in", files.RejectFiles(dir+"/one"), files.Rejects(dir+"/two"))
	wantMention(t, err, "give Rejects and RejectFiles the same")
}

func TestAParquetFileThatIsDamagedInOneSplitIsSetAsideWhole(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	many := make([]numbered, 300_000)
	for i := range many {
		many[i].ID = i * 7919 << 20
	}
	content, err := os.ReadFile(saveParquet(t, s, dir+"/large", many...))
	must(t, err)
	save(t, dir, "in/cut", string(content[:len(content)/2]))
	save(t, dir, "in/empty", "")
	clear(content[len(content)*3/4:][:100])
	save(t, dir, "in/page", string(content))
	good := saveParquet(t, s, dir+"/small", numbered{1})
	wantEqual(t, mustRead(t, s, parquet.Read[numbered], dir+"/in,"+good, files.RejectFiles(dir+"/bad"), rdd.Partitions(8)), []numbered{{1}})
	wantRejectedFiles(t, s, dir+"/bad", "cut:0", "empty:0", "page:0")

	_, err = tryRead(s, parquet.Read[struct{ ID bool }], good, files.RejectFiles(dir+"/type"))
	wantMention(t, err, `column "ID"`)
}

func TestDamagedFilesNeverCostData(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	cut := gzipped(t, "new\n")[:15]
	save(t, dir, "table/old", "old\n")
	save(t, dir, "in/0.gz", cut)
	replace := func(pattern string) error {
		bad := t.TempDir() + "/bad"
		_, err := collect(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
			return files.WriteText(files.Text(p, pattern, files.RejectFiles(bad)), dir+"/table", files.Replace())
		})
		wantEqual(t, contents(t, dir+"/table")["old"], "old\n")
		return err
	}
	wantMention(t, replace(dir+"/in"), "is not replaced", "rejected 1 of 1 files")
	for i := range 101 {
		save(t, dir, fmt.Sprint("in/", i, ".gz"), cut)
	}
	wantMention(t, replace(dir+"/in,"+save(t, dir, "good", "new\n")), "rejected 101 of 102 files", "MaxRejectShare")
	save(t, dir, "table/cut.gz", cut)
	wantMention(t, replace(dir+"/table"), "cut.gz cannot be decompressed", "would remove it unread")
}

func TestAMissingInputMayBeEmpty(t *testing.T) {
	dir := t.TempDir()
	here := save(t, dir, "in/a.txt", "a\n")
	_, counts := summaryOf(t, func(s *rdd.Session) {
		wantRecords(t, mustRead(t, s, files.Text, dir+"/gone", files.AllowMissing()), nil)
	})
	wantEqual(t, counts, wire.Counts{"missing inputs": 1})

	s := rddtest.Session(t)
	for _, pattern := range []string{dir + "/gone," + here, dir + "/{in,gone}/*.txt", dir + "/in/*.csv," + here} {
		wantEqual(t, mustRead(t, s, files.Text, pattern, files.AllowMissing()), []string{"a"})
	}
	save(t, dir, "killed/_temporary/draft", "")
	for _, pattern := range []string{dir + "/killed", dir + "/killed/*.txt"} {
		_, err := tryRead(s, files.Text, pattern, files.AllowMissing())
		wantMention(t, err, "still being written")
	}
}

func TestAMissingInputDoesNotEmptyATable(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()
	table, here := dir+"/table", save(t, dir, "in", "a\n")
	replace := func(from func(gone, here rdd.RDD[string]) rdd.RDD[string]) error {
		_, err := collect(s, func(p *rdd.Plan) rdd.RDD[files.Part] {
			return files.WriteText(from(files.Text(p, dir+"/gone", files.AllowMissing()), files.Text(p, here)), table, files.Replace())
		})
		return err
	}
	alone := func(gone, _ rdd.RDD[string]) rdd.RDD[string] { return gone }
	must(t, replace(alone))
	must(t, replace(alone))
	must(t, replace(func(gone, here rdd.RDD[string]) rdd.RDD[string] { return rdd.Union(gone, here) }))
	for _, from := range []func(gone, here rdd.RDD[string]) rdd.RDD[string]{
		alone,
		func(gone, here rdd.RDD[string]) rdd.RDD[string] {
			return rdd.Filter(rdd.Union(gone, here), func(string) bool { return false })
		},
		func(gone, _ rdd.RDD[string]) rdd.RDD[string] {
			total := rdd.Stats(rdd.Map(gone, func(string) float64 { return 1 }))
			return rdd.Map(total, func(s rdd.Summary) string { return fmt.Sprint(s.Count) })
		},
	} {
		wantMention(t, replace(from), "is not replaced", "gone", "is missing")
		wantEqual(t, mustRead(t, s, files.Text, table), []string{"a"})
	}
}
