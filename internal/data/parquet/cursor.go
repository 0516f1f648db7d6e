package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/wick/wick/internal/data/schema"
)

var errOutOfStep = errors.New("its values do not add up to the rows that the footer counts")

// cursor reads one leaf column for one field, a batch of rows at a time.
//
// Each entry of a column has two levels. Its definition level counts the optional and repeated groups
// round it, itself included, that are present: a null or an empty list leaves one entry, with a lower
// level, in every column beneath it. Its repetition level is the depth of the list in which it starts a
// new element, or 0 if it starts a row. So the first column under a group tells what the group holds.
type cursor struct {
	scanner *scanner
	// name is the column's path as a user knows it, and leaf is its place among a row group's chunks.
	name string
	leaf int
	from columnType
	// top has the levels of an entry that has a value and repeats the innermost list.
	top       levels
	converter *converter

	pages
	// row is the next that it will give.
	row        int64
	dictionary dictionary

	// The page in hand has left entries unread, of which it is best to take no more than step at once.
	page                           []byte
	left, step                     int
	repetitionRuns, definitionRuns runs
	values                         pageValues

	// The levels of the batch's entries. full says that each is a whole row and has a value.
	repetitions, definitions []int32
	full                     bool
	// stage is for a column in a list. Any other has a buffer for its levels, and its values are read as they are stored.
	stage       stage
	levelBuffer []int32

	// dictionaryBytes and pageBytes are what those in hand have claimed.
	dictionaryBytes, pageBytes, reserved int64
}

// dictionary is that of the chunk in hand, converted for the field.
type dictionary struct {
	vector
	seen          bool
	text, longest int
	// verdicts has 1 for each value that passes the field's filters, once the scanner has asked.
	verdicts []uint8
}

// open starts a chunk.
func (c *cursor) open(chunk *chunk, blocks []*block) error {
	size := c.scanner.file.Size
	if chunk.start < 0 || chunk.size < 0 || chunk.start > size {
		return fmt.Errorf("its chunk claims %d bytes at %d, which the file does not have", chunk.size, chunk.start)
	}
	c.pages = pages{chunk: chunk, at: chunk.start, end: chunk.start + min(chunk.size, size-chunk.start), blocks: blocks, windowBuffer: c.windowBuffer}
	c.row, c.left, c.dictionaryBytes, c.pageBytes = 0, 0, 0, 0
	c.dictionary.reset()
	c.dictionary = dictionary{vector: c.dictionary.vector, verdicts: c.dictionary.verdicts[:0]}
	c.values.data = nil
	c.stage.clear()
	return nil
}

func (c *cursor) openDictionary() error {
	d, s := &c.dictionary, c.scanner
	d.seen = true
	page, err := c.unpack()
	if err != nil || c.from.Class == schema.OnlyNulls {
		return err
	}
	if err := c.startValues(page); err != nil {
		return err
	}
	for left := c.header.values; left > 0; left -= stepValues {
		if err := c.values.next(min(left, stepValues), &c.from, &s.raw, s.small); err != nil {
			return err
		}
		c.converter.convert(&d.vector, &s.raw, false)
	}
	for _, text := range d.strings {
		d.text, d.longest = d.text+len(text), max(d.longest, len(text))
	}
	if cap(c.page) > maxKeptDictionary {
		c.page = nil
	}
	return c.closePage()
}

// ready returns how many rows, up to most, it can give at once from the given one on. That is 0 at the chunk's end.
func (c *cursor) ready(row int64, most int) (int, error) {
	if c.top.repetition > 0 {
		return c.readyStaged(row, most)
	}
	for c.row+int64(c.left) <= row {
		c.row, c.left = c.row+int64(c.left), 0
		if found, err := c.nextPage(row); !found || err != nil {
			return 0, err
		}
	}
	for c.row < row {
		n := int(min(row-c.row, maxBatchRows))
		if err := c.take(n); err != nil {
			return 0, err
		}
		if err := c.readValues(c.countValues(c.definitions)); err != nil {
			return 0, err
		}
	}
	return min(c.left, c.step, most), nil
}

// take makes the next rows, which are ready, the batch. Their values must then be taken.
func (c *cursor) take(rows int) error {
	c.row += int64(rows)
	if c.top.repetition > 0 {
		c.takeStaged(rows)
		return nil
	}
	c.left -= rows
	if c.top.definition == 0 {
		c.repetitions, c.definitions, c.full = zeros[:rows], zeros[:rows], true
		return nil
	}
	wasFull := c.full
	c.levelBuffer = sized(c.levelBuffer, maxBatchRows)
	c.repetitions, c.definitions = zeros[:rows], c.levelBuffer[:rows]
	if c.full = c.definitionRuns.passes(rows, int32(c.top.definition)); !c.full {
		return readLevels(&c.definitionRuns, c.definitions, c.top.definition)
	} else if !wasFull {
		fillWith(c.levelBuffer, int32(c.top.definition))
	}
	return nil
}

func readLevels(r *runs, dst []int32, top int) error {
	if err := r.read(dst); err != nil {
		return err
	}
	if !allBelow(dst, top+1) {
		return errOutOfStep
	}
	return nil
}

func (c *cursor) countValues(definitions []int32) (count int) {
	if c.full {
		return len(definitions)
	}
	for _, level := range definitions {
		count += oneIf(int(level) == c.top.definition)
	}
	return count
}

// readValues leaves the next n values of the page in the scanner's buffers.
func (c *cursor) readValues(n int) error {
	if n == 0 || c.from.Class == schema.OnlyNulls {
		return nil
	}
	return c.values.next(n, &c.from, &c.scanner.raw, c.scanner.small)
}

// pickValues reads and converts the next n values of the page. They are good until any cursor reads more.
func (c *cursor) pickValues(n int, borrow bool) (picks, error) {
	s, d := c.scanner, &c.dictionary
	s.converted.reset()
	if err := c.readValues(n); err != nil || n == 0 || c.from.Class == schema.OnlyNulls {
		return s.converted.all(), err
	}
	if c.values.form != asIndexes {
		c.converter.convert(&s.converted, &s.raw, borrow)
		return s.converted.all(), nil
	}
	p := picks{table: &d.vector, indexes: s.small[:n]}
	if !allBelow(p.indexes, d.len()) {
		return p, fmt.Errorf("a page refers to a value beyond the %d of its dictionary", d.len())
	}
	for i := 0; len(d.misfits) > 0 && i < n; i++ {
		if at, found := slices.BinarySearchFunc(d.misfits, int(p.indexes[i]), func(m misfit, at int) int { return m.at - at }); found {
			p.misfits = append(p.misfits, misfit{i, d.misfits[at].value})
		}
	}
	return p, nil
}

// takeValues returns the n values of the batch.
func (c *cursor) takeValues(n int) (picks, error) {
	if c.top.repetition > 0 {
		return c.stage.taken, nil
	}
	return c.pickValues(n, c.converter.copies)
}

// mayHave is false if no entry of the batch has a definition level, which is below the top.
func (c *cursor) mayHave(definition int) bool {
	return !c.full && (c.top.repetition == 0 || c.stage.seen>>(definition&63)&1 != 0)
}

// pagesEndRows reports whether a row is known not to go on after the page in hand.
func (c *cursor) pagesEndRows() bool {
	return c.chunk.pages != nil || c.header.kind == format.DataPageV2
}

// rowOf returns a function that gives the row in the batch of the ith thing that is present at those levels.
func (c *cursor) rowOf(at levels) func(i int) int {
	var rows []int32
	return func(i int) int {
		if rows == nil {
			row := int32(-1)
			for e, repetition := range c.repetitions {
				if row += int32(oneIf(repetition == 0)); at.starts(repetition, c.definitions[e]) {
					rows = append(rows, row)
				}
			}
		}
		return int(rows[i])
	}
}
