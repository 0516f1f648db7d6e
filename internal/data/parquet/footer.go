package parquet

import (
	"bytes"
	endian "encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/engine/memory"
)

const (
	maxFooterBytes = 256 << 20
	// footerCopies is how often a footer's bytes are held once parquet-go has parsed it, besides its lists.
	footerCopies = 2

	trailerSize = 8 // the footer's length and the magic
)

// footerTooLarge is the error for a footer that may be sound, but takes more memory than a task has.
type footerTooLarge struct{ bytes, limit int64 }

func (e footerTooLarge) Error() string {
	return fmt.Sprintf("has a footer that would take %s or more once parsed, and a task has %s for it; %s, or write the file with fewer row groups",
		humanize.IBytes(uint64(e.bytes)), humanize.IBytes(uint64(e.limit)), memory.MoreMemory)
}

// footer is the little that reading rows needs of a file's metadata. It can be parsed into again, and then keeps
// its root if the schema is the same. The numbers of fields here are those in the format's parquet.thrift.
type footer struct {
	encoded   []byte
	groups    []rowGroup
	notes     notes
	createdBy string

	root   *pq.Column
	leaves int
	schema string // that root was made of
	chunks []chunk
}

type rowGroup struct {
	// first is the number of rows before it in the file.
	first, rows int64
	chunks      []chunk
}

// chunk is a column in a row group.
type chunk struct {
	encoded     []byte
	codec       format.CompressionCodec
	start, size int64

	indexStart, indexSize int64
	pages                 []format.PageLocation // of the offset index, once that has been read
}

// chunkFacts is what a footer says of a chunk's values. parquet-go's own struct refuses a note that has no value,
// which the format allows.
type chunkFacts struct {
	MetaData struct {
		Statistics        format.Statistics `thrift:"12"`
		BloomFilterOffset int64             `thrift:"14"`
	} `thrift:"3"`
	ColumnIndexOffset int64 `thrift:"6"`
	ColumnIndexLength int32 `thrift:"7"`
}

// described is good until the file is closed.
func (c *chunk) described() (*chunkFacts, error) {
	facts := new(chunkFacts)
	return facts, decodeThrift(c.encoded, facts)
}

func (f *footer) parse(encoded []byte, maxParsed int64) error {
	r := thriftReader{data: encoded, parsed: footerCopies * int64(len(encoded))}
	if r.skip(thrift.STRUCT, 0); r.err != nil {
		return r.err
	} else if r.parsed > maxParsed {
		return footerTooLarge{r.parsed, maxParsed}
	} else if len(r.data) > 0 {
		return fmt.Errorf("its footer has %d bytes after its end, such as the signature of an encrypted file", len(r.data))
	}
	f.encoded, f.groups, f.chunks, r.data = encoded, f.groups[:0], f.chunks[:0], encoded
	f.notes, f.createdBy = nil, ""
	var counted, rows int64
	for id, kind := range r.fields(thrift.STRUCT, 1<<1|1<<2|1<<3|1<<4) {
		switch start := r.data; id {
		case 2:
			r.expect(kind, thrift.LIST)
			if r.skip(kind, 0); r.err == nil && string(r.since(start)) != f.schema {
				if err := f.parseSchema(r.since(start)); err != nil {
					return err
				}
			}
		case 3:
			counted = r.int64(kind)
		case 4:
			for range r.structs(kind) {
				f.groups = append(f.groups, f.parseGroup(&r))
			}
		case 5:
			f.notes = parseNotes(&r, kind)
		case 6:
			f.createdBy = r.text(kind)
		default:
			r.skip(kind, 0)
		}
	}
	if r.err != nil {
		return r.err
	}
	for i := range f.groups {
		g := &f.groups[i]
		if len(g.chunks) != f.leaves || g.rows < 0 || g.rows > math.MaxInt64-rows {
			return fmt.Errorf("a row group claims %d rows of %d columns, and its schema has %d columns", g.rows, len(g.chunks), f.leaves)
		}
		g.first, rows = rows, rows+g.rows
	}
	if rows != counted && counted != 0 { // early versions of the Rust library left it 0
		return fmt.Errorf("its row groups have %d rows, and its footer counts %d", rows, counted)
	}
	return nil
}

func parseNotes(r *thriftReader, kind thrift.Type) notes {
	all := notes{}
	for range r.structs(kind) {
		var key, value string
		for id, kind := range r.fields(thrift.STRUCT, 0) {
			switch id {
			case 1:
				key = r.text(kind)
			case 2:
				value = r.text(kind)
			default:
				r.skip(kind, 0)
			}
		}
		all[key] = value
	}
	return all
}

// shortChunks are the writers that left the header of a dictionary's page out of its chunk's size: parquet-mr before 1.2.9.
var shortChunks = regexp.MustCompile(`^parquet-mr($| version 1\.([01]\.|2\.[0-8]\b))`)

// mendSizes makes each chunk of such a writer reach to the next, and the last to the footer, which starts at end.
func (f *footer) mendSizes(end int64) {
	const maxDictionaryHeader = 100
	if !shortChunks.MatchString(f.createdBy) {
		return
	}
	for _, g := range slices.Backward(f.groups) {
		for i := range slices.Backward(g.chunks) {
			c := &g.chunks[i]
			if gap := end - c.start - c.size; gap > 0 && gap <= maxDictionaryHeader && c.indexSize == 0 { // those writers had no indexes
				c.size += gap
			}
			end = c.start
		}
	}
}

func (f *footer) parseGroup(r *thriftReader) (g rowGroup) {
	first := len(f.chunks)
	for id, kind := range r.fields(thrift.STRUCT, 1<<1|1<<2|1<<3) {
		switch id {
		case 1:
			for range r.structs(kind) {
				f.chunks = append(f.chunks, parseChunk(r))
			}
		case 3:
			g.rows = r.int64(kind)
		default:
			r.skip(kind, 0)
		}
	}
	g.chunks = f.chunks[first:]
	return g
}

func parseChunk(r *thriftReader) (c chunk) {
	start := r.data
	for id, kind := range r.fields(thrift.STRUCT, 1<<2) {
		switch id {
		case 3:
			c.parseMetadata(r, kind)
		case 4:
			c.indexStart = r.int64(kind)
		case 5:
			c.indexSize = int64(r.int32(kind))
		default:
			r.skip(kind, 0)
		}
	}
	c.encoded = r.since(start)
	return c
}

func (c *chunk) parseMetadata(r *thriftReader, kind thrift.Type) {
	var dictionary int64
	for id, kind := range r.fields(kind, 1<<1|1<<2|1<<3|1<<4|1<<5|1<<6|1<<7|1<<9) {
		switch id {
		case 4:
			c.codec = format.CompressionCodec(r.int32(kind))
		case 7:
			c.size = r.int64(kind)
		case 9:
			c.start = r.int64(kind)
		case 11:
			dictionary = r.int64(kind)
		default:
			r.skip(kind, 0)
		}
	}
	if dictionary != 0 {
		c.start = dictionary
	}
}

// parseSchema has parquet-go make the tree of columns. That takes a whole file, so it is given one with no rows.
func (f *footer) parseSchema(list []byte) error {
	const before, after = "\x15\x02\x19", "\x16\x00\x19\x0c\x00" // version 1 and the schema; 0 rows and no row groups
	empty := slices.Concat([]byte(before), list, []byte(after))
	var metadata format.FileMetaData
	if err := decodeThrift(empty, &metadata); err != nil {
		return err
	}
	var awaited []int32 // the children still to come, of each open group
	for _, element := range metadata.Schema {
		if len(awaited) > 0 {
			awaited[len(awaited)-1]--
		}
		if awaited = append(awaited, element.NumChildren.V); len(awaited) > maxNesting {
			return fmt.Errorf("its columns nest over %d deep", maxNesting)
		}
		for len(awaited) > 0 && awaited[len(awaited)-1] <= 0 {
			awaited = awaited[:len(awaited)-1]
		}
	}
	empty = append(endian.LittleEndian.AppendUint32(empty, uint32(len(empty))), magic...)
	return guarded(func() error {
		parsed, err := pq.OpenFile(bytes.NewReader(empty), int64(len(empty)), pq.SkipMagicBytes(true), pq.SkipPageIndex(true), pq.SkipBloomFilters(true))
		if err == nil {
			f.root, f.leaves, f.schema = parsed.Root(), countLeaves(parsed.Root()), string(list)
		}
		return err
	})
}

func countLeaves(c *pq.Column) (count int) {
	if c.Leaf() {
		return 1
	}
	for _, child := range c.Columns() {
		count += countLeaves(child)
	}
	return count
}
