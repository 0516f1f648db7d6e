package csv

import (
	"github.com/wick/wick/internal/data/rejects"
	"github.com/wick/wick/internal/data/schema"
)

// roll declares the columns that a header may lack, and the members that a struct's cell may.
func (r *reader) roll() *rejects.Roll {
	for _, c := range r.columns {
		r.record.Fields = append(r.record.Fields, c.Field)
	}
	return rejects.RollOf(&r.record, func(in *schema.Type, f schema.Field) bool { return f.MissingOK || f.Nullable && in != &r.record })
}

// noteColumns tells the roll which columns a file fills.
func (r *reader) noteColumns(d *dialect) {
	for _, b := range d.bound {
		r.record.Note(b.column.Name)
	}
	for _, f := range d.fromFolders {
		r.record.Note(f.Column.Name)
	}
}
