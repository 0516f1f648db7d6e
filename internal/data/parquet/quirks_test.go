package parquet_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/parquet"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rddtest"
)

func TestLz4InHadoopsFrames(t *testing.T) {
	size := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	literals := func(content ...byte) []byte { return append([]byte{byte(len(content) << 4)}, content...) }
	block := func(content ...byte) []byte { return append(size(len(content)+1), literals(content...)...) }
	read := func(parts ...[]byte) ([]plain[int64], error) {
		const hadoopLz4 = 5
		return readChunk[int64](t, 8, hadoopLz4, dataPage(t, format.Plain, 1, 8, slices.Concat(parts...)))
	}
	first, second := block(7, 0, 0), block(0, 1, 0, 0, 0)
	for _, parts := range [][][]byte{{size(8), first, second}, {size(3), first, size(5), second}, {literals(7, 0, 0, 0, 1, 0, 0, 0)}} {
		rows, err := read(parts...)
		must(t, err)
		equal(t, rows, []plain[int64]{{1<<32 + 7}})
	}
	for _, parts := range [][][]byte{{size(8), first}, {size(3), first}, {size(9), first, second}, {size(8), second, second}, {size(8), first, second, {0}}, {size(8), size(99)}} {
		if _, err := read(parts...); err == nil || !strings.Contains(err.Error(), "the 8 bytes that its header says") {
			t.Errorf("%v gave %v", parts, err)
		}
	}
}

// refoot replaces a file's footer with what change makes of it, and drops its page indexes.
func refoot(t *testing.T, path string, change func(footer *format.FileMetaData) []byte) {
	data, err := os.ReadFile(path)
	must(t, err)
	footer, end := open(t, path).Metadata(), int64(0)
	for _, group := range footer.RowGroups {
		for i, c := range group.Columns {
			group.Columns[i] = format.ColumnChunk{MetaData: c.MetaData}
			end = cmp.Or(c.MetaData.DictionaryPageOffset, c.MetaData.DataPageOffset) + c.MetaData.TotalCompressedSize
		}
	}
	must(t, os.WriteFile(path, append(data[:end], withFooter(string(change(footer)))[4:]...), 0o600))
}

func describe(t *testing.T, path string) parquet.Description {
	listed, err := fileio.List(t.Context(), "", path, false)
	must(t, err)
	d, err := parquet.Describe(&graph.Task{Ctx: t.Context(), Memory: memory.NewBudget(16<<20, "")}, listed[0])
	must(t, err)
	return d
}

func TestAFooterThatLeavesItsCountOfRowsZero(t *testing.T) {
	type phones struct{ Phone []plain[int64] } // repeated, with no LIST group
	want := []plain[*phones]{{}, {&phones{[]plain[int64]{}}}, {&phones{[]plain[int64]{{1}, {2}}}}}
	path := foreign(t, want)
	refoot(t, path, func(footer *format.FileMetaData) []byte {
		footer.NumRows = 0
		return marshal(t, footer)
	})
	equal(t, collect(t, reading[plain[*phones]](rddtest.Session(t), path)), want)
	equal(t, describe(t, path).Rows, 3)
}

func TestChunksWhoseSizeLeavesOutTheDictionarysHeader(t *testing.T) {
	type names struct {
		First, Last string `parquet:",dict"`
	}
	s, want := rddtest.Session(t), []names{{"a", "b"}, {"a", "c"}}
	for writer, reads := range map[string]bool{"parquet-mr": true, "parquet-mr version 1.2.8": true, "parquet-mr version 1.2.10": false} {
		path := foreign(t, want)
		refoot(t, path, func(footer *format.FileMetaData) []byte {
			footer.CreatedBy = writer
			for i := range footer.RowGroups[0].Columns {
				m := &footer.RowGroups[0].Columns[i].MetaData
				m.TotalCompressedSize -= 13
				m.DataPageOffset, m.DictionaryPageOffset = m.DictionaryPageOffset, 0
			}
			return marshal(t, footer)
		})
		if reads {
			equal(t, collect(t, reading[names](s, path)), want)
		} else {
			fails(t, reading[names](s, path), "damaged")
		}
	}
}

func TestNotesThatHaveNoValue(t *testing.T) {
	path := foreign(t, []plain[int64]{{1}, {2}}, pq.MaxRowsPerRowGroup(1))
	refoot(t, path, func(footer *format.FileMetaData) []byte {
		footer.KeyValueMetadata = []format.KeyValue{{Key: "bare"}}
		for _, group := range footer.RowGroups {
			group.Columns[0].MetaData.KeyValueMetadata = footer.KeyValueMetadata
		}
		const key, emptyValue = "bare", "\x18\x00"
		encoded := marshal(t, footer)
		equal(t, bytes.Count(encoded, []byte(key+emptyValue)), 3)
		return bytes.ReplaceAll(encoded, []byte(key+emptyValue), []byte(key))
	})
	skips(t, path, files.Equal[int64]("V", 2), plain[int64]{2})
	equal(t, describe(t, path).Rows, 2)
}
