package parquet

import (
	"slices"
	"unsafe"

	"github.com/wick/wick/internal/data/filter"
	"github.com/wick/wick/internal/data/schema"
)

// Most fields are flat: a number, a string or a time of the record itself, with no null in the batch. Their filters are
// tested on the column before any record is made, and on a dictionary only once. Then the other flat fields are stored
// just for the rows that are left. Every value is still converted, so a bad row is found whether or not it passes.

// mayBeFlat takes the type of a field that has a leaf column to itself.
func mayBeFlat(t *schema.Type) bool {
	return littleEndian && !t.Pointer && t.Flagged == nil && !t.OwnText && t.Holds != schema.Binary
}

func (f *boundField) isFlat() bool { return f.flat && f.cursor.full }

// fillBatch makes the records of the rows that may pass, and leaves those rows in s.kept.
func (s *scanner) fillBatch(rows int) {
	s.kept = counting(rows)
	records := slots{s.batch.UnsafePointer(), s.record.Go.Size(), s.kept}
	for i := range s.fields {
		if !s.fields[i].isFlat() { // a flat field is overwritten whole
			s.batch.Slice(0, rows).Clear()
			break
		}
	}
	for _, sifted := range [...]bool{true, false} {
		for i := range s.fields {
			switch f := &s.fields[i]; {
			case sifted != s.siftsBy(f):
			case f.isFlat():
				s.fillFlat(f, records.field(f.Offset))
			case f.fill != nil:
				f.fill(records.field(f.Offset))
			}
		}
	}
	if len(s.faults) > 0 && len(s.kept) < rows {
		s.kept = slices.DeleteFunc(countTo(rows), func(row int32) bool {
			_, kept := slices.BinarySearch(s.kept, row)
			return !kept && s.faults[row].cause == nil
		})
	}
}

func (s *scanner) siftsBy(f *boundField) bool { return s.sifts && f.Filtered && f.isFlat() }

func (s *scanner) fillFlat(f *boundField, to slots) {
	c := f.cursor
	values, err := c.takeValues(len(to.at))
	if err != nil {
		s.fail(c, err)
		return
	}
	c.converter.refuseMisfits(values, func(row int, value string, cause error) { s.refuse(row, fault{c.name, value, cause}) })
	if s.siftsBy(f) {
		s.sift(f, values)
	}
	indexes := values.indexes
	if len(s.kept) <= len(to.at)/2 { // otherwise it is quicker to store them all
		to.at, indexes = s.kept, gather(s.keptIndexes[:0], indexes, s.kept)
	}
	c.converter.place(to, values.table, indexes, nil)
}

// sift drops from s.kept the rows whose values fail the field's tests.
func (s *scanner) sift(f *boundField, values picks) {
	kept, n, indexes := s.keptRows[:len(s.kept)], 0, values.indexes
	if d := &f.cursor.dictionary; values.table == &d.vector {
		for i := len(d.verdicts); i < d.len(); i++ {
			d.verdicts = append(d.verdicts, uint8(oneIf(allHold(f.tests, d.address(int32(i))))))
		}
		verdicts := d.verdicts
		for _, row := range s.kept {
			kept[n] = row
			n += int(verdicts[indexes[row]])
		}
	} else {
		for _, row := range s.kept {
			kept[n] = row
			n += oneIf(allHold(f.tests, values.table.address(indexes[row])))
		}
	}
	s.kept = kept[:n]
}

func allHold(tests filter.Set, value unsafe.Pointer) bool {
	for i := range tests {
		if !tests[i].Holds(value) {
			return false
		}
	}
	return true
}

// unsifted returns the filtered fields for which each kept record must still be looked at.
func (s *scanner) unsifted() (fields []*boundField) {
	for i := range s.fields {
		if f := &s.fields[i]; f.Filtered && !f.isFlat() {
			fields = append(fields, f)
		}
	}
	return fields
}

// passes is false for a null, which the record may not show. It tests the values too if the scanner sifts.
func (s *scanner) passes(fields []*boundField, row int32, record unsafe.Pointer) bool {
	for _, f := range fields {
		if c := f.cursor; f.fill == nil || c != nil && !c.full && int(c.definitions[row]) < c.top.definition || s.sifts && !f.tests.Passes(record) {
			return false
		}
	}
	return true
}
