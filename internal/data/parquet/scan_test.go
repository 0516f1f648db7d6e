package parquet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/fileio"
	internal "github.com/wick/wick/internal/data/parquet"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/parquet"
	"github.com/wick/wick/libs/rdd"
	"github.com/wick/wick/libs/rddtest"
)

type (
	// mixed is written by parquet-go, which has every encoding and both versions of page.
	mixed struct {
		Row    int64
		Flag   bool
		Maybe  *bool
		Small  int32
		Large  *uint64
		Single float32
		Double *float64
		Text   string
		Note   *string
		Bytes  []byte
		Fixed  [5]byte
		Place  *place
		Grid   [][]int32 `parquet:",list"`
		Stops  []stop    `parquet:",list"`
		Counts map[string]int64
	}
	place struct {
		Name *string
		Zone int32
		Tags []string `parquet:",list"`
	}
	stop struct {
		Minutes *int64
		Place   *place
	}
)

// mixer makes values whose nulls, repeats and lengths differ from seed to seed.
type mixer struct {
	*rand.Rand
	nulls            float64
	variety, longest int
}

func maybe[T any](m mixer, value func() T) *T {
	if m.Float64() < m.nulls {
		return nil
	}
	return new(value())
}

func some[T any](m mixer, element func() T) []T {
	list := make([]T, m.IntN(4)*min(m.IntN(4), 1))
	for i := range list {
		list[i] = element()
	}
	return list
}

func (m mixer) integer() int64 { return int64(uint64(m.IntN(m.variety)) * 0x9e3779b97f4a7c15) }

func (m mixer) small() int32 { return int32(m.integer()) }

func (m mixer) flag() bool { return m.integer()&1 == 1 }

func (m mixer) text() string {
	n := m.IntN(m.variety)
	return strings.Repeat("é", n%m.longest) + strings.Repeat(fmt.Sprint(n), n%3)
}

func (m mixer) place() place { return place{maybe(m, m.text), m.small(), some(m, m.text)} }

func (m mixer) record(row int) mixed {
	record := mixed{
		Row: int64(row), Flag: m.flag(), Maybe: maybe(m, m.flag), Small: m.small(), Large: maybe(m, func() uint64 { return uint64(m.integer()) }),
		Single: float32(m.small()), Double: maybe(m, func() float64 { return float64(m.integer()) }),
		Text: m.text(), Note: maybe(m, m.text), Bytes: []byte(m.text()), Fixed: [5]byte{0: 1, 3: byte(m.small()), 4: byte(m.small())},
		Place: maybe(m, m.place), Grid: some(m, func() []int32 { return some(m, m.small) }),
		Stops:  some(m, func() stop { return stop{maybe(m, m.integer), maybe(m, m.place)} }),
		Counts: map[string]int64{},
	}
	for _, key := range some(m, m.text) {
		record.Counts[key] = m.integer()
	}
	if m.IntN(2000) == 0 { // a row that is larger than a batch
		record.Grid = append(record.Grid, slices.Repeat([]int32{m.small()}, 20_000))
	}
	return record
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomFile returns a file that has the records, in a layout of r's choice.
func randomFile(t *testing.T, r *rand.Rand, records []mixed) []byte {
	options := []pq.WriterOption{
		pq.Compression(oneOf[compress.Codec](r, &pq.Uncompressed, &pq.Snappy, &pq.Snappy, &pq.Zstd, &pq.Lz4Raw)),
		pq.PageBufferSize(oneOf(r, 300, 5000, 1<<20)), pq.DataPageVersion(1 + r.IntN(2)),
		pq.MaxRowsPerRowGroup(oneOf[int64](r, 700, 2500, 1<<20)),
	}
	for kind, choices := range [][]encoding.Encoding{
		pq.Boolean: {&pq.Plain, &pq.RLE}, pq.Int32: {&pq.Plain, &pq.RLEDictionary, &pq.DeltaBinaryPacked, &pq.ByteStreamSplit},
		pq.Int64: {&pq.Plain, &pq.RLEDictionary, &pq.DeltaBinaryPacked, &pq.ByteStreamSplit}, pq.Int96: {&pq.Plain},
		pq.Float: {&pq.Plain, &pq.RLEDictionary, &pq.ByteStreamSplit}, pq.Double: {&pq.Plain, &pq.RLEDictionary, &pq.ByteStreamSplit},
		pq.ByteArray:         {&pq.Plain, &pq.RLEDictionary, &pq.DeltaLengthByteArray, &pq.DeltaByteArray},
		pq.FixedLenByteArray: {&pq.Plain, &pq.RLEDictionary, &pq.DeltaByteArray, &pq.ByteStreamSplit},
	} {
		options = append(options, pq.DefaultEncodingFor(pq.Kind(kind), oneOf(r, choices...)))
	}
	var file bytes.Buffer
	must(t, pq.Write(&file, records, options...))
	if r.IntN(2) == 0 {
		return file.Bytes()
	}
	return editFooter(t, file.Bytes(), func(chunk *format.ColumnChunk) { chunk.OffsetIndexOffset, chunk.OffsetIndexLength = 0, 0 })
}

func editFooter(t *testing.T, file []byte, edit func(*format.ColumnChunk)) []byte {
	f, err := pq.OpenFile(bytes.NewReader(file), int64(len(file)))
	must(t, err)
	for _, group := range f.Metadata().RowGroups {
		for i := range group.Columns {
			edit(&group.Columns[i])
		}
	}
	return slices.Concat(file, withFooter(string(marshal(t, f.Metadata())))[len("PAR1"):])
}

func saved(t *testing.T, content []byte) string {
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "input.parquet"))
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestAnyLayoutAndSplitSizeGivesTheRecordsThatWereWritten(t *testing.T) {
	for seed := range 24 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			m := mixer{r, oneOf(r, 0, 0.01, 0.5, 0.99, 1), oneOf(r, 1, 3, 300, 1<<30), oneOf(r, 1, 8, 60)}
			want := make([]mixed, 1+r.IntN(6000))
			for i := range want {
				want[i] = m.record(i)
			}
			content, path := randomFile(t, r, want), remotePath
			if seed%3 == 0 {
				serveObject(t, content, nil)
			} else {
				path = saved(t, content)
			}
			// The records are held until their partition ends, and compared as the reader made them.
			differing := rdd.Define("compare", func(p *rdd.Plan, splitSize int64) rdd.RDD[int64] {
				return rdd.MapPartitions(parquet.Read[mixed](p, path, files.SplitSize(splitSize)), func(_ *rdd.Task, in iter.Seq[mixed], emit func(int64)) error {
					for _, got := range slices.Collect(in) {
						if emit(got.Row); !reflect.DeepEqual(got, want[got.Row]) {
							return fmt.Errorf("got %+v, want %+v", got, want[got.Row])
						}
					}
					return nil
				})
			})
			s := rddtest.SessionWith(t, rdd.Set("wick.executor.memory", oneOf(r, "16m", "1g")))
			rows := collect(t, differing.On(s, 1+int64(len(content)/(1+r.IntN(8)))))
			equal(t, len(rows), len(want))
			for i, row := range rows {
				if row != int64(i) {
					t.Fatalf("row %d came in place of %d", row, i)
				}
			}
		})
	}
}

func TestSplitsShareALargeRowGroupAndKeepItsRowNumbers(t *testing.T) {
	s, rows := rddtest.Session(t), make([]plain[[]int64], 40_000)
	for i := range rows {
		rows[i].V = []int64{1, 2}
	}
	rows[33_333].V[1] = 300
	path := foreign(t, rows, pq.PageBufferSize(8<<10))
	sizes := collect(t, rdd.Define("sizes", func(p *rdd.Plan, _ struct{}) rdd.RDD[int] {
		all := parquet.Read[plain[[]int64]](p, path, rdd.Partitions(4))
		return rdd.MapPartitions(all, func(_ *rdd.Task, in iter.Seq[plain[[]int64]], emit func(int)) error {
			emit(len(slices.Collect(in)))
			return nil
		})
	}).On(s, struct{}{}))
	if len(sizes) != 4 || slices.Min(sizes) < 8000 {
		t.Errorf("the partitions have %v rows", sizes)
	}
	fails(t, reading[plain[[]int8]](s, path, rdd.Partitions(4)), `row 33334, column "V": 300 does not fit`)
}

// Earlier releases gave a split whole row groups, and noted only its bytes, as text's splits still are.
func TestAResumableWriteNotesHowRowGroupsAreShared(t *testing.T) {
	s, path := rddtest.Session(t), foreign(t, entries(100))
	layoutOf := func(read func(*rdd.Plan, rdd.Option) rdd.RDD[int64], partitions int) string {
		dir := newDir(t)
		collect(t, rdd.Define("resumable", func(p *rdd.Plan, _ struct{}) rdd.RDD[files.Part] {
			return files.WriteJSONL(read(p, rdd.Partitions(partitions)), dir, files.Resumable())
		}).On(s, struct{}{}))
		encoded, err := os.ReadFile(dir + "/_MANIFEST.json")
		must(t, err)
		var manifest struct{ Steps []struct{ Layout string } }
		must(t, json.Unmarshal(encoded, &manifest))
		return manifest.Steps[0].Layout
	}
	rows := func(p *rdd.Plan, o rdd.Option) rdd.RDD[int64] {
		return rdd.Map(parquet.Read[entry](p, path, o), func(e entry) int64 { return e.N })
	}
	onlyBytes := func(p *rdd.Plan, o rdd.Option) rdd.RDD[int64] {
		n := graph.Declare((*graph.Plan)(p), "parquet.Read", []graph.Option{graph.Option(o)})
		fileio.Read(n, path, internal.Reader(n, reflect.TypeFor[entry]()))
		return rdd.Map(rdd.RDD[entry](graph.Of[entry](n)), func(e entry) int64 { return e.N })
	}
	equal(t, layoutOf(rows, 1), layoutOf(onlyBytes, 1))
	equal(t, layoutOf(rows, 2) == layoutOf(onlyBytes, 2), false)
}

func TestAnUnsoundOffsetIndexIsPassedOver(t *testing.T) {
	want := entries(5000)
	content, err := os.ReadFile(foreign(t, want, pq.PageBufferSize(4<<10)))
	must(t, err)
	var previous format.ColumnChunk
	content = editFooter(t, content, func(chunk *format.ColumnChunk) { // each gets that of the column before
		chunk.OffsetIndexOffset, chunk.OffsetIndexLength, previous = max(previous.OffsetIndexOffset, 4), max(previous.OffsetIndexLength, 99), *chunk
	})
	sameEntries(t, collect(t, reading[entry](rddtest.Session(t), saved(t, content), rdd.Partitions(3))), want)
}

func TestOnlyTheUsedValuesOfADictionaryMustFit(t *testing.T) {
	dictionary := dictionaryPage(t, 2, []byte{0, 1, 0, 0, 0, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0, 0})
	read := func(index byte) ([]plain[int8], error) {
		return readChunkAs[int64, int8](t, 8, format.Uncompressed, dictionary, dataPage(t, format.RLEDictionary, 1, 0, slices.Concat([]byte{2}, run(1, index))))
	}
	rows, err := read(1)
	must(t, err)
	equal(t, rows, []plain[int8]{{7}})
	for index, phrase := range map[byte]string{0: "256 does not fit", 2: "beyond the 2 of its dictionary"} {
		if _, err := read(index); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want %q, got %v", phrase, err)
		}
	}
}

func TestARowMayGoOnThroughPages(t *testing.T) {
	element := func(repetition, definition, value byte) []byte {
		return dataPage(t, format.Plain, 1, 0, slices.Concat(prefixed(run(1, repetition)), prefixed(run(1, definition)), []byte{value, 0, 0, 0}))
	}
	rows, err := readChunk[[]int32](t, 8, format.Uncompressed, element(0, 1, 7), element(1, 1, 8), element(1, 1, 9))
	must(t, err)
	equal(t, rows, []plain[[]int32]{{[]int32{7, 8, 9}}})
	refusal[[]int32](t, 8, "do not add up", element(1, 1, 7))
	refusal[[]int32](t, 8, "do not add up", element(0, 0, 7), element(1, 1, 8))
	refusal[[]int32](t, 8, "do not add up", element(0, 2, 7))
}

func TestLevelsAreReadInTheOldEncodingAndMustBeWhole(t *testing.T) {
	seven := []byte{7, 0, 0, 0}
	h := format.PageHeader{Type: format.DataPage, UncompressedPageSize: 5, CompressedPageSize: 5}
	h.DataPageHeader.Set(format.DataPageHeader{NumValues: 1, DefinitionLevelEncoding: format.BitPacked})
	rows, err := readChunk[*int32](t, 8, format.Uncompressed, marshal(t, &h), []byte{0x80}, seven)
	must(t, err)
	equal(t, rows, []plain[*int32]{{new(int32(7))}})
	for _, levels := range [][]byte{prefixed([]byte{2<<1 | 1, 1}), {99, 0, 0, 0, 2, 0}} {
		refusal[*int32](t, 8, "ends inside a run", dataPage(t, format.Plain, 1, 0, slices.Concat(levels, seven)))
	}
}

func TestAStringWhoseLengthLeavesAPartOfItsPageIsDamage(t *testing.T) {
	refusal[string](t, 8, "damaged", dataPage(t, format.Plain, 1, 0, []byte("\x01\x00\x00\x00abc")))
}

func TestColumnsThatDisagreeAboutTheirListAreDamage(t *testing.T) {
	type pairs struct{ V []struct{ A, B int32 } }
	type apart struct{ A, B []int32 }
	content, err := os.ReadFile(foreign(t, []apart{{[]int32{1, 2}, []int32{3}}, {[]int32{4}, []int32{5, 6}}}))
	must(t, err)
	footer := open(t, saved(t, content)).Metadata()
	footer.Schema = open(t, foreign(t, []pairs{{}})).Metadata().Schema
	path := saved(t, append(content, withFooter(string(marshal(t, footer)))[len("PAR1"):]...))
	fails(t, reading[pairs](rddtest.Session(t), path), "damaged", `column "V.B"`)
}

func TestRemoteChunksAreFetchedInFewRequests(t *testing.T) {
	s, want := rddtest.Session(t), entries(30_000)
	content, err := os.ReadFile(foreign(t, want, pq.MaxRowsPerRowGroup(3000)))
	must(t, err)
	store := serveObject(t, content, nil)
	sameEntries(t, collect(t, reading[entry](s, remotePath, rdd.Partitions(1))), want)
	if requests := store.requests.Load(); requests > 4 {
		t.Errorf("30 neighbouring chunks took %d requests", requests)
	}
	store.bytes.Store(0)
	equal(t, len(collect(t, reading[struct{ N int }](s, remotePath, rdd.Partitions(1)))), len(want))
	if fetched := store.bytes.Load(); fetched > int64(len(content)/4) {
		t.Errorf("the smallest column took %d of %d bytes", fetched, len(content))
	}
}

func TestSplitsOfARemoteRowGroupFetchOnlyTheirPages(t *testing.T) {
	want := entries(40_000)
	content, err := os.ReadFile(foreign(t, want, pq.PageBufferSize(8<<10)))
	must(t, err)
	store := serveObject(t, content, nil)
	sameEntries(t, collect(t, reading[entry](rddtest.Session(t), remotePath, rdd.Partitions(4))), want)
	if fetched := store.bytes.Load(); fetched > int64(len(content)*5/4) {
		t.Errorf("four splits took %d bytes of a file of %d", fetched, len(content))
	}
}

func TestAFailureOfTheStoreIsNotCalledDamage(t *testing.T) {
	content, err := os.ReadFile(foreign(t, entries(5000)))
	must(t, err)
	serveObject(t, content, func(start int64) int {
		if start == int64(len("PAR1")) {
			return http.StatusPreconditionFailed
		}
		return 0
	})
	fails(t, reading[entry](rddtest.Session(t), remotePath, rdd.Partitions(1)), remotePath+" has changed since it was listed")
}

func TestListsOfOneBatchDoNotGrowIntoEachOther(t *testing.T) {
	type lists struct {
		Numbers []int64
		Bytes   []byte
	}
	s, want := rddtest.Session(t), []lists{{[]int64{1}, []byte{2}}, {[]int64{3}, []byte{4}}}
	path := written(t, s, want...)
	equal(t, collect(t, rdd.Define("grow", func(p *rdd.Plan, _ struct{}) rdd.RDD[lists] {
		return rdd.Map(parquet.Read[lists](p, path), func(l lists) lists { return lists{append(l.Numbers, 0)[:1], append(l.Bytes, 0)[:1]} })
	}).On(s, struct{}{})), want)
}

// sameEntries is much quicker than equal.
func sameEntries(t *testing.T, got, want []entry) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the %d records differ from the %d that were written", len(got), len(want))
	}
}
