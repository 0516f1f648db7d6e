package parquet

import (
	"fmt"

	"github.com/dustin/go-humanize"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/schema"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	minAllowance = 16 << 20
	// The strings and lists of a batch take about a sixteenth of the budget, within these bounds for each column.
	minColumnRoom, maxColumnRoom = 4 << 10, 256 << 10
	// stagedEntryBytes is about what a [stage] holds for an entry: its levels and its value.
	stagedEntryBytes = 16
)

// decodedWidth is about what is allocated for each value that the page in hand claims.
func (c *cursor) decodedWidth() int64 {
	const word, length = 8, 4
	switch h := &c.header; {
	case h.kind == format.DictionaryPage && c.from.physical == pq.ByteArray:
		return 2 * word
	case h.kind == format.DictionaryPage, h.encoding == format.DeltaBinaryPacked:
		return int64(max(plainWidth(&c.from), word))
	case h.encoding == format.DeltaLengthByteArray, h.encoding == format.DeltaByteArray:
		return length
	}
	return 0 // the values are decoded a step at a time
}

// claim counts the page in hand against what the task may use, before it is allocated. It refuses pages that would
// get the container killed: a page is unpacked whole, and some writers make one of a whole chunk.
func (c *cursor) claim(bytes int64) error {
	s, claimed := c.scanner, &c.pageBytes
	if c.header.kind == format.DictionaryPage {
		claimed = &c.dictionaryBytes
	}
	s.claimed, *claimed = s.claimed+bytes-*claimed, bytes
	allowance := max(2*s.file.task.Memory.Limit(), minAllowance)
	if s.claimed <= allowance {
		return nil
	}
	var largest int64
	var culprit string
	for _, c := range s.cursors {
		if size := c.dictionaryBytes + c.pageBytes; size > largest {
			largest, culprit = size, c.name
		}
	}
	return graph.Final(fmt.Errorf("%s has pages that take at least %s at once, %s of it in column %q, and a task may use %s for them; "+
		"raise --executor-memory, read fewer columns, or write the file with smaller row groups",
		s.file.Path, humanize.IBytes(uint64(s.claimed)), humanize.IBytes(uint64(largest)), culprit, humanize.IBytes(uint64(allowance))))
}

// reserve counts the most that the cursor has held. Giving memory back between pages would let another operator take
// what the next page needs.
func (c *cursor) reserve() {
	v, g := &c.values, &c.stage
	size := int64(cap(c.page)+cap(c.windowBuffer)+cap(v.buffer)+c.dictionary.text+cap(c.dictionary.verdicts)) + c.dictionary.bytes() + g.values.bytes() +
		4*int64(cap(v.lengths)+cap(c.levelBuffer)+cap(g.repetitions)+cap(g.definitions)) + 8*int64(cap(v.wordBuffer)) + 16*int64(cap(g.marks))
	if size > c.reserved {
		c.scanner.file.task.Memory.Force(size - c.reserved)
		c.reserved = size
	}
}

// limitStep keeps the text that is copied from the page in hand, at one time, within the column's room.
func (c *cursor) limitStep() {
	each := 0
	if c.values.form != asIndexes {
		each = len(c.values.data) / max(c.header.values, 1)
	} else if c.converter.copies {
		each = c.dictionary.longest
	}
	c.step = int(min(max(c.scanner.room/int64(max(each, 1)), 1), stepValues))
}

// checkRow bounds the lists and maps of the next row. Pages do not: a list may go on through any number of them,
// and repeat a dictionary's longest value in each element.
func (s *scanner) checkRow(c *cursor, bytes int64) error {
	limit := s.file.task.Memory.ParsedLimit()
	if bytes <= limit {
		return nil
	}
	return s.rowError(s.group.first+c.row+1, c.name, fmt.Errorf("the row's lists and maps take more than the %s that a task may use for them; "+
		"raise --executor-memory, or leave the column out", humanize.IBytes(uint64(limit))))
}

// bytesOf is what a value takes, without the content of its strings, lists and maps.
func bytesOf(s *schema.Type) int {
	size := int(max(s.Go.Size(), s.Size()))
	for _, f := range s.Fields {
		if f.Pointer {
			size += bytesOf(f.Type)
		}
	}
	return size
}
