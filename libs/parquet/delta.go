package parquet

import (
	"bytes"
	endian "encoding/binary"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// DuckDB works out the deltas of an INT32 column in 64 bits, so one may take 33, and parquet-go's 32-bit
// decoder then gives wrong values without an error. Deltas are laid out alike for both sizes, so Wick
// decodes such a chunk as INT64 and uses the low half of each value. That is right for any writer.

// isInt32Deltas reports whether all of a chunk's values are INT32 deltas. The other encodings are of levels.
func isInt32Deltas(chunk *format.ColumnMetaData) bool {
	return chunk.Type == format.Int32 && slices.Contains(chunk.Encoding, format.DeltaBinaryPacked) &&
		!slices.ContainsFunc(chunk.Encoding, func(e format.Encoding) bool {
			return e != format.DeltaBinaryPacked && e != format.RLE && e != format.BitPacked
		})
}

// widened returns the chunks of a row group as they would be if every INT32 column were INT64. parquet-go
// takes types only from a footer, so it is given one that says so.
func widened(schema []format.SchemaElement, group format.RowGroup, buffer int) ([]pq.ColumnChunk, error) {
	schema, group.Ordinal = slices.Clone(schema), 0
	for i, element := range schema {
		if element.Type.Valid && element.Type.V == format.Int32 {
			schema[i] = format.SchemaElement{Name: element.Name, RepetitionType: element.RepetitionType, Type: element.Type}
			schema[i].Type.V = format.Int64
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{Schema: schema, RowGroups: []format.RowGroup{group}})
	if err != nil {
		return nil, err
	}
	footer = append(endian.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)
	parsed, err := openFooter(bytes.NewReader(footer), int64(len(footer)), buffer)
	if err != nil {
		return nil, err
	}
	return parsed.RowGroups()[0].ColumnChunks(), nil
}

// openGroup points each cursor at its chunk of a row group.
func (f *file) openGroup(index int, cursors []*cursor) error {
	footer := f.parsed.Metadata()
	var wide []pq.ColumnChunk
	for _, c := range cursors {
		chunks, column := f.parsed.RowGroups()[index].ColumnChunks(), c.column.Index()
		if isInt32Deltas(&footer.RowGroups[index].Columns[column].MetaData) {
			if wide == nil {
				var err error
				if wide, err = widened(footer.Schema, footer.RowGroups[index], f.buffer); err != nil {
					return f.damaged(err)
				}
			}
			chunks = wide
		}
		c.open(chunks[column].(*pq.FileColumnChunk).PagesFrom(f))
	}
	return nil
}
