package parquet_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type entry struct {
	N    int64
	Text string
	Data []byte
}

// newEntry makes a record that does not compress.
func newEntry(n int64) entry {
	sum := sha256.Sum256(fmt.Append(nil, n))
	return entry{n, fmt.Sprintf("%x", sum[:8]), sum[8:]}
}

func entries(count int) []entry {
	all := make([]entry, count)
	for i := range all {
		all[i] = newEntry(int64(i))
	}
	return all
}

func TestEverySplitSizeGivesEachRowOnce(t *testing.T) {
	s, want := rddtest.Session(t), entries(140)
	path := foreign(t, want, pq.MaxRowsPerRowGroup(10))
	for _, size := range []int64{100, 999, 4096, 1 << 20} {
		equal(t, collect(t, reading[entry](s, path, files.SplitSize(size))), want)
	}
	busy := rdd.Define("busy", func(p *rdd.Plan, _ struct{}) rdd.RDD[int] {
		return rdd.Distinct(rdd.MapPartitions(parquet.Read[entry](p, path, files.SplitSize(100)), func(t *rdd.Task, in iter.Seq[entry], emit func(int)) error {
			for range in {
				emit(t.Partition())
			}
			return nil
		}), rdd.Partitions(1))
	})
	equal(t, len(collect(t, busy.On(s, struct{}{}))), 14) // one for each row group
}

func TestRecordsOutliveThePagesThatTheyCameFrom(t *testing.T) {
	want := entries(1000)
	path := foreign(t, want, pq.PageBufferSize(512), pq.MaxRowsPerRowGroup(300))
	held := rdd.Define("held", func(p *rdd.Plan, _ struct{}) rdd.RDD[[]entry] {
		return rdd.MapPartitions(parquet.Read[entry](p, path, rdd.Partitions(1)), func(_ *rdd.Task, in iter.Seq[entry], emit func([]entry)) error {
			emit(slices.Collect(in))
			return nil
		})
	})
	equal(t, collect(t, held.On(rddtest.Session(t), struct{}{})), [][]entry{want})
}

func TestWriteKeepsNothingOfARecord(t *testing.T) {
	s, dir := rddtest.Session(t), newDir(t)
	collect(t, rdd.Define("reuse", func(p *rdd.Plan, _ struct{}) rdd.RDD[files.Part] {
		shared := make([]byte, 1)
		return parquet.Write(rdd.Map(rdd.Range(p, 0, 2, rdd.Partitions(1)), func(n int64) plain[[]byte] {
			shared[0] = byte(n)
			return plain[[]byte]{shared}
		}), dir)
	}).On(s, struct{}{}))
	equal(t, collect(t, reading[plain[[]byte]](s, dir)), []plain[[]byte]{{[]byte{0}}, {[]byte{1}}})
}

func TestRowGroupsFitASmallBudget(t *testing.T) {
	s, dir := rddtest.SessionWith(t, rdd.Set("wick.executor.memory", "16m")), newDir(t)
	parts := collect(t, rdd.Define("large", func(p *rdd.Plan, _ struct{}) rdd.RDD[files.Part] {
		return parquet.Write(rdd.Map(rdd.Range(p, 0, 150_000, rdd.Partitions(1)), newEntry), dir)
	}).On(s, struct{}{}))
	f := open(t, parts[0].Path)
	equal(t, f.NumRows(), 150_000)
	for _, group := range f.Metadata().RowGroups {
		if group.TotalCompressedSize > 2<<20 {
			t.Errorf("a row group has %d bytes", group.TotalCompressedSize)
		}
	}
}

func TestPagesTooLargeForTheTaskAreRefused(t *testing.T) {
	s := rddtest.SessionWith(t, rdd.Set("wick.executor.memory", "16m"))
	records := slices.Repeat([]plain[[]byte]{{make([]byte, 64<<10)}}, 1100)
	count, err := reading[plain[[]byte]](s, foreign(t, records, pq.Compression(&pq.Snappy))).Count(t.Context())
	must(t, err)
	equal(t, count, 1100)
	onePage := foreign(t, records, pq.Compression(&pq.Snappy), pq.PageBufferSize(80<<20))
	fails(t, reading[plain[[]byte]](s, onePage), onePage, `column "V"`, "--executor-memory")
}

func TestStatisticsOfLongValuesAreShortAndStillBounds(t *testing.T) {
	low, high := strings.Repeat("€", 5000), strings.Repeat("語", 5000)
	path := written(t, rddtest.Session(t), plain[*string]{&high}, plain[*string]{}, plain[*string]{&low})
	stats := open(t, path).Metadata().RowGroups[0].Columns[0].MetaData.Statistics
	equal(t, string(stats.MinValue), strings.Repeat("€", 85))
	equal(t, string(stats.MaxValue), strings.Repeat("語", 84)+string('語'+1))
}

func TestCompressionIsInTheFileAndItsName(t *testing.T) {
	s := rddtest.Session(t)
	for want, option := range map[string]rdd.Option{
		"part-00000.snappy.parquet SNAPPY": {}, "part-00000.gz.parquet GZIP": files.Gzip(), "part-00000.zstd.parquet ZSTD": files.Zstd(),
	} {
		path := collect(t, writing(s, newDir(t), entries(3), option))[0].Path
		equal(t, filepath.Base(path)+" "+open(t, path).Metadata().RowGroups[0].Columns[0].MetaData.Codec.String(), want)
	}
}

func TestOnlyTheStructsColumnsAreRead(t *testing.T) {
	s := rddtest.Session(t)
	path := written(t, s, entries(2)...)
	chunk := open(t, path).Metadata().RowGroups[0].Columns[1].MetaData
	data, err := os.ReadFile(path)
	must(t, err)
	data[chunk.DataPageOffset+chunk.TotalCompressedSize-1]++
	must(t, os.WriteFile(path, data, 0o600))

	equal(t, collect(t, reading[struct{ N int }](s, path)), []struct{ N int }{{0}, {1}})
	fails(t, reading[entry](s, path), path, "damaged", `column "Text"`)
}

func TestFilesThatAreNotWholeParquet(t *testing.T) {
	s := rddtest.Session(t)
	path := written(t, s, entries(20)...)
	whole, err := os.ReadFile(path)
	must(t, err)
	for content, phrase := range map[string]string{
		"":                           "is empty",
		"a\n":                        "not a Parquet file",
		"name,age\nAda,36\n":         "not a Parquet file",
		"PAR1":                       "damaged",
		"PARE....PARE":               "encrypted",
		string(whole[:len(whole)/2]): "cut short",
		string(whole[:len(whole)-1]): "cut short",
		string(whole[:50]) + string(whole[len(whole)-50:]): "damaged",
	} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		fails(t, reading[entry](s, path), path, phrase)
	}
}

func TestAFooterThatMiscountsRowsIsDamage(t *testing.T) {
	s := rddtest.Session(t)
	path := written(t, s, entries(20)...)
	whole, err := os.ReadFile(path)
	must(t, err)
	footer := open(t, path).Metadata()
	for _, rows := range []int64{0, 19, 21} {
		footer.RowGroups[0].NumRows = rows
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), footer)
		must(t, err)
		must(t, os.WriteFile(path, append(binary.LittleEndian.AppendUint32(slices.Concat(whole, encoded), uint32(len(encoded))), "PAR1"...), 0o600))
		fails(t, reading[entry](s, path), path, "damaged")
	}
}

type sale struct {
	Day     time.Time `parquet:"day,date"`
	Country *string   `parquet:"country"`
	Price   int64     `parquet:"price,decimal(2:9)"`
	Units   int
}

func TestFoldersHoldTheirColumns(t *testing.T) {
	s, dir := rddtest.Session(t), newDir(t)
	want := []sale{{midnight, nil, 5, 1}, {midnight, new("a/b"), -150, 2}}
	var folders []string
	for _, part := range collect(t, writing(s, dir, want, files.PartitionBy("day", "country", "price"))) {
		folders = append(folders, strings.TrimPrefix(part.Path, dir))
		equal(t, open(t, part.Path).Schema().Columns(), [][]string{{"Units"}})
	}
	equal(t, folders, []string{
		"/day=1969-07-20/country=__HIVE_DEFAULT_PARTITION__/price=0.05/part-00000.snappy.parquet",
		"/day=1969-07-20/country=a%2Fb/price=-1.50/part-00000.snappy.parquet",
	})
	equal(t, collect(t, reading[sale](s, dir)), want)
	equal(t, len(collect(t, reading[struct{ Day time.Time }](s, dir))), 2)

	equal(t, collect(t, reading[struct{ Country string }](s, dir)), []struct{ Country string }{{""}, {"a/b"}})
	fails(t, reading[struct{ Country int }](s, dir), `folder "country"`, "*int")
	fails(t, reading[struct{ Day int }](s, dir), "day=1969-07-20 does not fit")
	fails(t, writing(s, newDir(t), want, files.PartitionBy("year")), `no column "year"`, "day, country")
	fails(t, writing(s, newDir(t), []plain[int]{{1}}, files.PartitionBy("V")), "none is left")
	fails(t, writing(s, newDir(t), entries(1), files.PartitionBy("Data")), "cannot name a folder")
}

func TestOptionsThatDoNotApplyAreRefused(t *testing.T) {
	s := rddtest.Session(t)
	fails(t, reading[entry](s, "any", files.Encoding("utf-8")), "Encoding", "parquet.Read")
	fails(t, writing(s, newDir(t), entries(1), files.SplitSize(1)), "SplitSize", "parquet.Write")
}

func TestAFileThatWasReplacedAfterListingIsRefused(t *testing.T) {
	s := rddtest.Session(t)
	path := written(t, s, plain[string]{"old"})
	rows := reading[plain[string]](s, path)
	equal(t, collect(t, rows), []plain[string]{{"old"}})
	must(t, os.Rename(written(t, s, plain[string]{"new"}), path))
	fails(t, rows, path+" has changed since it was listed", "tried once")
}
