package files_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type keyed[K any] struct {
	ID int
	K  K
}

type wrappedDay struct{ time.Time }

type tableFormat[T any] struct {
	read  reader[T]
	write func(rdd.RDD[T], string, ...rdd.Option) rdd.RDD[files.Part]
}

func tableFormats[T any]() map[string]tableFormat[T] {
	return map[string]tableFormat[T]{
		"csv": {files.CSV[T], files.WriteCSV[T]}, "jsonl": {files.JSONL[T], files.WriteJSONL[T]}, "parquet": {parquet.Read[T], parquet.Write[T]},
	}
}

func foldersIn(t *testing.T, dir string) []string {
	folders := map[string]bool{}
	for name := range contents(t, dir) {
		if strings.Contains(name, "/") {
			folders[path.Dir(name)] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// wantFolder writes a record in every format, and reads it back. It then gives its folder each other name, which a
// reader must take for the same value, and ReplaceFolders must replace. A name after "csv:" is only for that format.
func wantFolder[T any](t *testing.T, s *rdd.Session, record T, name string, others ...string) {
	t.Helper()
	for format, f := range tableFormats[T]() {
		dir := t.TempDir() + "/table"
		mustWrite(t, s, f.write, []T{record}, dir, files.PartitionBy("K"))
		for _, other := range append([]string{name}, others...) {
			if only, rest, is := strings.Cut(other, ":"); is && only != format {
				continue
			} else if is {
				other = rest
			}
			wantEqual(t, foldersIn(t, dir), []string{name})
			if other != name {
				must(t, os.Rename(dir+"/"+name, dir+"/"+other))
			}
			wantEqual(t, mustRead(t, s, f.read, dir), []T{record})
			mustWrite(t, s, f.write, []T{record}, dir, files.PartitionBy("K"), files.ReplaceFolders())
		}
		wantEqual(t, foldersIn(t, dir), []string{name})
		wantEqual(t, len(contents(t, dir)), 2)
	}
}

func TestFoldersHaveNamesThatOthersReadAndReplaceTheirFormerOnes(t *testing.T) {
	const null, midnight = "K=__HIVE_DEFAULT_PARTITION__", "K=2026-03-01%2000%3A00%3A00"
	s, day := rddtest.Session(t), date(2026, time.March, 1)
	wantFolder(t, s, keyed[string]{1, "Zürich 東京"}, "K=Zürich%20東京", "K=Z%C3%BCrich%20%E6%9D%B1%E4%BA%AC", "K=Zürich 東京")
	wantFolder(t, s, keyed[string]{1, ""}, null, "K=")
	wantFolder(t, s, keyed[string]{1, "null"}, "K=%6Eull", "K=null")
	wantFolder(t, s, keyed[*string]{1, nil}, null)
	wantFolder(t, s, keyed[*int]{1, nil}, null, "K=NULL")
	wantFolder(t, s, keyed[time.Time]{1, day}, "K=2026-03-01", midnight)
	wantFolder(t, s, keyed[wrappedDay]{1, wrappedDay{day}}, "K=2026-03-01", "K=2026-03-01T00%3A00%3A00Z")
	wantFolder(t, s, keyed[sql.NullTime]{1, sql.NullTime{Time: day, Valid: true}}, "K=2026-03-01")
	wantFolder(t, s, keyed[sql.NullString]{1, sql.NullString{}}, null, "csv:K=%7B%27String%27%3A%20%27%27%2C%20%27Valid%27%3A%20false%7D")
	wantFolder(t, s, keyed[rdd.Optional[int]]{1, rdd.Optional[int]{Present: true}}, "K=0",
		"csv:K=%7B%27Value%27%3A%200%2C%20%27Present%27%3A%20true%7D", "jsonl:K=%7B%27Value%27%3A%200%2C%20%27Present%27%3A%20true%7D")
	type counted struct {
		ID int
		K  time.Time `wick:"unixmilli"`
	}
	wantFolder(t, s, counted{1, day}, "K=2026-03-01", fmt.Sprint("K=", day.UnixMilli()))
}

func TestAnEmptyStringIsFoundInItsFolderUnlessItCouldBeNull(t *testing.T) {
	s := rddtest.Session(t)
	for _, f := range tableFormats[keyed[string]]() {
		dir := t.TempDir() + "/table"
		mustWrite(t, s, f.write, []keyed[string]{{1, ""}, {2, "é"}, {3, "x"}}, dir+"/old", files.PartitionBy("K"))
		must(t, os.Rename(dir+"/old/K=é", dir+"/old/K=%C3%A9"))
		must(t, os.Rename(dir+"/old/K=__HIVE_DEFAULT_PARTITION__", dir+"/old/K="))
		mustWrite(t, s, f.write, []keyed[string]{{4, ""}, {5, "é"}, {6, "x"}}, dir+"/new", files.PartitionBy("K"))
		got := mustRead(t, s, f.read, dir+"/*", files.Equal("K", "", "é"))
		slices.SortFunc(got, func(a, b keyed[string]) int { return cmp.Compare(a.ID, b.ID) })
		wantEqual(t, got, []keyed[string]{{1, ""}, {2, "é"}, {4, ""}, {5, "é"}})
	}
	for _, f := range tableFormats[keyed[*string]]() {
		dir := t.TempDir() + "/table"
		_, err := tryWrite(s, f.write, []keyed[*string]{{1, new("")}}, dir, files.PartitionBy("K"))
		wantMention(t, err, `column "K"`, "would read back as null")
		wantAbsent(t, dir)
	}
	// The last release kept the two apart.
	dir := t.TempDir()
	save(t, dir, "K=/part-00000.csv", "ID\n1\n")
	mustWrite(t, s, files.WriteCSV, []keyed[*string]{{2, nil}}, dir, files.PartitionBy("K"), files.ReplaceFolders())
	wantEqual(t, mustRead(t, s, files.CSV[keyed[*string]], dir), []keyed[*string]{{1, new("")}, {2, nil}})
}

func TestReplaceFoldersFindsFormerNamesAtEveryDepth(t *testing.T) {
	type row struct {
		ID    int
		Town  string `csv:"home town"`
		Month int    `wick:"optional"`
	}
	s, dir := rddtest.Session(t), t.TempDir()
	kept := []string{"home town=Malmö/Month=__HIVE_DEFAULT_PARTITION__", "home%20town=Malm%C3%B6/Month=4", "home%20town=Oslo/Month=3"}
	for _, folder := range append([]string{"home%20town=Malm%C3%B6/Month=3", "home town=Malmö/Month=03"}, kept...) {
		save(t, dir, folder+"/part-00000.csv", "ID\n1\n")
	}
	write := func(columns ...string) error {
		_, err := tryWrite(s, files.WriteCSV, []row{{2, "Malmö", 3}, {2, "Malmö", 0}}, dir, files.PartitionBy(columns...), files.ReplaceFolders())
		return err
	}
	wantMention(t, write("home town", "ID"), `not partitioned by "ID"`)
	must(t, write("home town", "Month"))
	wantEqual(t, foldersIn(t, dir), append([]string{"home town=Malmö/Month=0", "home town=Malmö/Month=3"}, kept...))
}

func TestAResumableWriteKeepsThePartsInFoldersOfFormerNames(t *testing.T) {
	s, dir := rddtest.Session(t), t.TempDir()+"/table"
	records := []keyed[string]{{1, "é"}, {2, "é"}}
	write := rdd.Define("towns", func(p *rdd.Plan, _ struct{}) rdd.RDD[files.Part] {
		return files.WriteCSV(rdd.Parallelize(p, records, rdd.Partitions(2)), dir, files.PartitionBy("K"), files.Resumable())
	})
	must(t, write.On(s, struct{}{}).Run(t.Context()))
	must(t, os.Remove(dir+"/K=é/part-00001.csv"))
	must(t, os.Rename(dir+"/K=é", dir+"/K=%C3%A9"))
	save(t, dir, "_MANIFEST.json", strings.ReplaceAll(contents(t, dir)["_MANIFEST.json"], "é", "%C3%A9"))

	must(t, write.On(s, struct{}{}).Run(t.Context()))
	wantEqual(t, foldersIn(t, dir), []string{"K=%C3%A9", "K=é"})
	wantEqual(t, mustRead(t, s, files.CSV[keyed[string]], dir, files.Equal("K", "é")), records)
}
