package parquet

import (
	"bytes"
	"io"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/filter"
	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	maxBloomHeader = 64
	// A Bloom filter is fetched whole if it has no more than bloomBytesPerProbe for each value that is sought, which is
	// about what a request costs. Otherwise a block is fetched for each, unless there are over maxBloomProbes.
	bloomBytesPerProbe = 16 << 10
	maxBloomProbes     = 16
)

func filtersOf(n *graph.Node, record *schema.Type) fileio.Filters {
	if record == nil {
		return fileio.Filters{}
	}
	tests := filter.Of(n, record.Fields)
	return fileio.Filters{
		Tests: tests, CanSift: true, FromFolders: setFromFolders, Origin: originOf,
		Foresee: func(t *graph.Task, file fileio.File) (fileio.Skipping, error) {
			return newScanner(record, tests).foresee(t, file)
		},
	}
}

func setFromFolders(f schema.Field, path string, record unsafe.Pointer) (found bool, err error) {
	folder, found := folderFor(f, fileio.FolderValues(path))
	if !found {
		return false, nil
	}
	return true, setFromFolder(f, folder, record)
}

func setFromFolder(f schema.Field, folder fileio.FolderValue, record unsafe.Pointer) (misfit error) {
	fill, err := folderFiller(f, folder, func(_ int, f fault) { misfit = f.cause })
	if err != nil || fill == nil {
		return err
	}
	fill(slots{base: unsafe.Add(record, f.Offset), at: counting(1)})
	return misfit
}

func originOf(t *graph.Task, listed fileio.File, field schema.Field, _ fileio.FolderValue) (fileio.Origin, error) {
	var f file
	defer f.close()
	if err := f.open(t, listed, listed.Size); err != nil || len(schema.IndexOf(childNames(f.footer.root)).Match(field.Name)) > 0 {
		return fileio.InFile, err
	}
	return fileio.InFolder, nil
}

func (s *scanner) foresee(t *graph.Task, listed fileio.File) (fileio.Skipping, error) {
	defer s.file.close()
	err := s.file.open(t, listed, listed.Size)
	if err == nil {
		err = s.bindRecord()
	}
	if err != nil {
		return fileio.Skipping{}, err
	}
	var all fileio.Skipping
	for i := range s.file.footer.groups {
		if g := &s.file.footer.groups[i]; g.rows > 0 {
			all.Groups, all.Rows = all.Groups+1, all.Rows+g.rows
			s.file.narrow(g, rowRange{0, g.rows}, s.sieves)
		}
	}
	all.SkippedGroups, all.SkippedRows = t.Metrics.SkippedRowGroups, t.Metrics.SkippedRecords
	return all, s.file.err
}

// bindSieves places the filters among the fields and columns of a schema. A field that is from a folder, or nowhere, gets no sieve.
func (s *scanner) bindSieves() {
	s.sieves = nil
	for i, test := range s.tests {
		f := &s.fields[slices.IndexFunc(s.fields, func(f boundField) bool { return f.Name == test.Field.Name })]
		if f.tests = append(f.tests, test); f.cursor != nil {
			s.sieves = append(s.sieves, newSieve(&s.tests[i], f.cursor.leaf, &f.cursor.from))
		}
	}
}

// provenance is what a footer says of how its statistics were made.
type provenance struct {
	Schema       thrift.Slice[format.SchemaElement] `thrift:"2"`
	CreatedBy    string                             `thrift:"6"`
	ColumnOrders thrift.Slice[format.ColumnOrder]   `thrift:"7"`
}

// judgeBounds tells each sieve whether it may trust the bounds in the open file.
func (s *scanner) judgeBounds() {
	var made provenance
	known := len(s.sieves) > 0 && decodeThrift(s.file.footer.encoded, &made) == nil
	for _, sieve := range s.sieves {
		sieve.ordered = known && made.hasSoundBounds(sieve.leaf, sieve.column)
	}
}

// narrow returns those of some rows of a group that may pass, and counts the rest. It fetches nothing until the
// footer has had its say. Statistics that cannot be read skip nothing, and a failure of the store is in f.err.
func (f *file) narrow(g *rowGroup, own rowRange, sieves []*sieve) (ranges []rowRange) {
	ranges = f.passing(g, sieves)
	if len(ranges) == 0 && own.start == 0 {
		f.task.Metrics.SkippedRowGroups++
	}
	ranges = intersect(ranges, []rowRange{own})
	f.task.Metrics.SkippedRecords += own.end - own.start
	for _, r := range ranges {
		f.task.Metrics.SkippedRecords -= r.end - r.start
	}
	return ranges
}

func (f *file) passing(g *rowGroup, sieves []*sieve) []rowRange {
	type lead struct {
		*sieve
		chunk  *chunkFacts
		sought []point
		// paged says that the chunk's bounds are sound, and that some of what is between them fails.
		paged bool
	}
	var leads []lead
	for _, s := range sieves {
		chunk, err := g.chunks[s.leaf].described()
		if err != nil {
			continue
		}
		l, stats := lead{sieve: s, chunk: chunk, sought: s.points}, &chunk.MetaData.Statistics
		if e, known := s.chunkInterval(stats); known {
			l.sought, l.paged = s.within(e), !s.covers(e) || stats.NullCount > 0
		}
		if stats.NullCount == g.rows || s.placed && len(l.sought) == 0 {
			return nil
		}
		leads = append(leads, l)
	}
	ranges := []rowRange{{0, g.rows}}
	for _, l := range leads {
		if l.op == filter.Equal && l.placed && f.bloomLacks(l.chunk, l.column, l.sought) {
			return nil
		}
		var index format.ColumnIndex
		if l.paged && f.readColumnIndex(l.chunk, &index) {
			ranges = intersect(ranges, l.pages(&index, f.pageLocations(&g.chunks[l.leaf], g.rows), g.rows))
		}
		if len(ranges) == 0 {
			break
		}
	}
	return ranges
}

func (f *file) readColumnIndex(c *chunkFacts, index *format.ColumnIndex) bool {
	at := chunk{indexStart: c.ColumnIndexOffset, indexSize: int64(c.ColumnIndexLength)}
	if !f.hasIndex(&at) {
		return false
	}
	encoded := make([]byte, at.indexSize)
	_, err := f.ReadAt(encoded, at.indexStart)
	return err == nil && decodeThrift(encoded, index) == nil
}

// bloomLacks reports whether a chunk has a Bloom filter, and that has none of the points.
func (f *file) bloomLacks(chunk *chunkFacts, column *columnType, points []point) bool {
	c := &chunk.MetaData
	if c.BloomFilterOffset <= 0 || c.BloomFilterOffset >= f.Size || len(column.spellings(points[0])) == 0 {
		return false
	}
	var header format.BloomFilterHeader
	encoded := make([]byte, min(maxBloomHeader, f.Size-c.BloomFilterOffset))
	if _, err := f.ReadAt(encoded, c.BloomFilterOffset); err != nil || decodeThrift(encoded, &header) != nil {
		return false
	}
	after := thriftReader{data: encoded}
	after.skip(thrift.STRUCT, 0)
	start, size := c.BloomFilterOffset+int64(len(encoded)-len(after.data)), int64(header.NumBytes)
	_, split := header.Algorithm.Value.(*format.SplitBlockAlgorithm)
	_, xxHash := header.Hash.Value.(*format.XxHash)
	_, plain := header.Compression.Value.(*format.BloomFilterUncompressed)
	if !split || !xxHash || !plain || size <= 0 || size%bloom.BlockSize != 0 || size > f.Size-start {
		return false
	}
	var bits io.ReaderAt = io.NewSectionReader(f, start, size)
	if size <= min(int64(len(points))*bloomBytesPerProbe, f.maxIndexSize()) {
		whole := make([]byte, size)
		if _, err := f.ReadAt(whole, start); err != nil {
			return false
		}
		bits = bytes.NewReader(whole)
	} else if len(points) > maxBloomProbes {
		return false
	}
	for _, p := range points {
		for _, value := range column.spellings(p) {
			if has, err := bloom.CheckSplitBlock(bits, size, bloom.XXH64{}.Sum64(value)); has || err != nil {
				return false
			}
		}
	}
	return true
}
