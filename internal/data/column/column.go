// Package column turns the values of a struct's columns into text and back. It serves the cells of a CSV
// file and the names of key=value folders.
//
// Reading takes the spellings that people use, as long as a text has one meaning. One that has two is an
// [Ambiguous] error, which names the option that settles it.
package column

import "github.com/wick/wick/internal/data/schema"

// Column is a field with its form as text. It has none if the field has an Err.
type Column struct {
	schema.Field
	form
}

// Style settles what a text alone cannot.
type Style struct {
	// Decimal is '.' or ',', or 0 if it was not given.
	Decimal byte
	// DoubtsPoint, if it is not nil, is asked whether the point in a number such as 1.234 may group digits.
	DoubtsPoint func() bool
	Order       DateOrder
	Percent     Percent
	// Layout, if it is not empty, is the one form of times.
	Layout string
	// Notation is 0 if it was not given. NotationShown, if it is not nil, is asked when a cell leaves it open.
	Notation      Notation
	NotationShown func() Notation
	cell          string // of a style for the items of one
}

// Ambiguous is an error that an option would settle, so the row is not simply bad.
type Ambiguous string

func (a Ambiguous) Error() string { return string(a) }

// Unfit is an error for a value that is sound, but that its field cannot take. Its row is a bad one, and it says
// itself what to do.
type Unfit string

func (u Unfit) Error() string { return string(u) }

// Of returns the columns of a record or of a struct in it.
func Of(s *schema.Type) []Column {
	columns := make([]Column, len(s.Fields))
	for i, f := range s.Fields {
		if columns[i].Field = f; f.Err == nil {
			columns[i].form = formOf(f.Type)
		}
	}
	return columns
}
