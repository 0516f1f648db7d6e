package parquet

import (
	"bytes"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"
)

// maxBound is about the most bytes that a column's least or greatest value takes in the footer.
const maxBound = 256

// shortBounds is a type of strings or bytes whose statistics are cut short. parquet-go would hold two whole
// values of every row group until the file ends, which for large values is much of the file. Turning the
// statistics off is no cure: it then writes an index that says every value is empty.
type shortBounds struct{ pq.Type }

func (t shortBounds) NewColumnBuffer(column, values int) pq.ColumnBuffer {
	return shortBoundsBuffer{t.Type.NewColumnBuffer(column, values)}
}

type shortBoundsBuffer struct{ pq.ColumnBuffer }

func (b shortBoundsBuffer) Page() pq.Page { return shortBoundsPage{b.ColumnBuffer.Page()} }

type shortBoundsPage struct{ pq.Page }

func (p shortBoundsPage) Bounds() (least, greatest pq.Value, ok bool) {
	least, greatest, ok = p.Page.Bounds()
	if low := least.ByteArray(); len(low) > maxBound {
		end := maxBound
		for end > 0 && !utf8.RuneStart(low[end]) {
			end--
		}
		least = pq.ByteArrayValue(low[:end])
	}
	if high := greatest.ByteArray(); len(high) > maxBound {
		greatest = pq.ByteArrayValue(shortAbove(high))
	}
	return least, greatest, ok
}

// shortAbove returns a short value that sorts after a long one, and is UTF-8 if that is. It returns the
// long one if it finds none.
func shortAbove(long []byte) []byte {
	for end := maxBound; end > 0; end-- {
		if last, size := utf8.DecodeLastRune(long[:end]); last != utf8.RuneError && utf8.ValidRune(last+1) {
			return utf8.AppendRune(bytes.Clone(long[:end-size]), last+1)
		}
	}
	return long
}
