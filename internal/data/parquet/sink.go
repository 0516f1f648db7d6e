package parquet

import (
	"bufio"
	endian "encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// createdBy has the form that parquet-java parses before it trusts statistics. It names no release, so that the
// same records make the same file.
const createdBy = "wick version 1"

// fileSink writes a file in order, and remembers what goes at its end:
//
//	PAR1 | row groups | column indexes | offset indexes | footer | its length | PAR1
type fileSink struct {
	to io.Writer
	// buffer is shared between files, so it is empty between calls. It keeps the first error until then.
	buffer *bufio.Writer
	offset int64

	// These are encoded, since a file may have many small row groups, and their structs take several times as much.
	// The indexes are in the order of the chunks, which do not yet say where they are.
	groups                       [][]byte
	columnIndexes, offsetIndexes []byte
	hasNaN                       bool
	groupBytes                   int
}

// held is about the memory that the end of the file takes so far.
func (s *fileSink) held() int64 {
	return int64(s.groupBytes + cap(s.columnIndexes) + cap(s.offsetIndexes))
}

// start returns where the next byte goes.
func (s *fileSink) start() int64 {
	if s.buffer.Reset(s.to); s.offset == 0 {
		s.put([]byte(magic))
	}
	return s.offset
}

func (s *fileSink) put(data []byte) (offset int64) {
	_, _ = s.buffer.Write(data)
	s.offset += int64(len(data))
	return s.offset - int64(len(data))
}

// writeGroup writes chunks whose dictionaries are settled.
func (s *fileSink) writeGroup(chunks []chunkWriter, rows int) error {
	group := format.RowGroup{NumRows: int64(rows), FileOffset: s.start(), Ordinal: int16(len(s.groups)), Columns: make([]format.ColumnChunk, len(chunks))}
	for i := range chunks {
		if err := s.writeChunk(&chunks[i], &group.Columns[i]); err != nil {
			return err
		}
		meta := &group.Columns[i].MetaData
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
	}
	encoded, err := marshal(&group)
	if err != nil {
		return err
	}
	s.groups, s.groupBytes = append(s.groups, encoded), s.groupBytes+cap(encoded)
	return s.buffer.Flush()
}

func (s *fileSink) writeChunk(w *chunkWriter, described *format.ColumnChunk) error {
	start, meta := s.offset, &described.MetaData
	*meta = format.ColumnMetaData{Type: format.Type(w.physical), PathInSchema: w.path, Codec: w.codec.CompressionCodec(), Encoding: []format.Encoding{format.RLE}}
	count := func(page packedPage, kind format.PageType, encoding format.Encoding) {
		if last := len(meta.EncodingStats) - 1; last < 0 || meta.EncodingStats[last].Encoding != encoding {
			meta.EncodingStats = append(meta.EncodingStats, format.PageEncodingStats{PageType: kind, Encoding: encoding})
		}
		if meta.EncodingStats[len(meta.EncodingStats)-1].Count++; !slices.Contains(meta.Encoding, encoding) {
			meta.Encoding = append(meta.Encoding, encoding)
		}
		meta.TotalUncompressedSize += int64(page.unpacked)
	}
	if w.dictionary.data != nil {
		meta.DictionaryPageOffset = s.put(w.dictionary.data)
		count(w.dictionary, format.DictionaryPage, format.Plain)
	}
	meta.DataPageOffset = s.offset
	var offsets format.OffsetIndex
	for _, page := range w.pages {
		location := format.PageLocation{Offset: s.put(page.data), CompressedPageSize: int32(len(page.data)), FirstRowIndex: int64(page.firstRow)}
		offsets.PageLocations = append(offsets.PageLocations, location)
		count(page.packedPage, format.DataPage, page.encoding)
		meta.NumValues += int64(page.entries)
	}
	meta.TotalCompressedSize = s.offset - start

	offsetIndex, err := marshal(&offsets)
	var columnIndex []byte
	var bounds *format.ColumnIndex
	if meta.Statistics, bounds = w.summarize(w.pages); bounds == nil {
		s.hasNaN = true
	} else if err == nil {
		columnIndex, err = marshal(bounds)
	}
	described.ColumnIndexLength, described.OffsetIndexLength = int32(len(columnIndex)), int32(len(offsetIndex))
	s.columnIndexes, s.offsetIndexes = append(s.columnIndexes, columnIndex...), append(s.offsetIndexes, offsetIndex...)
	return err
}

func (s *fileSink) close(l *layout) error {
	s.start()
	// Floats with a NaN can have no column index, and parquet-go misreads a file in which only some chunks have one.
	if s.hasNaN {
		s.columnIndexes = nil
	}
	columnIndex, offsetIndex := s.put(s.columnIndexes), s.put(s.offsetIndexes)
	metadata := format.FileMetaData{Version: 1, Schema: l.elements, RowGroups: make([]format.RowGroup, len(s.groups)), CreatedBy: createdBy, KeyValueMetadata: l.notes}
	metadata.ColumnOrders = slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, len(l.leaves))
	for g, encoded := range s.groups {
		group := &metadata.RowGroups[g]
		if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, group); err != nil {
			return err
		}
		metadata.NumRows += group.NumRows
		for i := range group.Columns {
			c := &group.Columns[i]
			c.ColumnIndexOffset, columnIndex = columnIndex, columnIndex+int64(c.ColumnIndexLength)
			c.OffsetIndexOffset, offsetIndex = offsetIndex, offsetIndex+int64(c.OffsetIndexLength)
			if s.hasNaN {
				c.ColumnIndexOffset, c.ColumnIndexLength = 0, 0
			}
		}
	}
	footer, err := marshal(&metadata)
	if err != nil {
		return err
	}
	s.put(append(endian.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return s.buffer.Flush()
}
