package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/wick/wick/internal/data/schema"
)

// Parquet has no type for some values, such as durations. Arrow and Spark store those as bare integers, and put a
// schema of their own among the footer's notes, which alone says what the integers count.

// notes are a footer's keys and values. They are good until the file is closed.
type notes map[string]string

type sense uint8

const (
	bareNumber sense = iota
	duration         // or a time of day
	instant
	months
	periods
	unclear // the schema that would tell cannot be read, or is not that of the column
)

var senseNames = map[sense]string{
	duration: "durations", instant: "times", months: "a count of months, which have no one length",
	periods: "the ordinals of pandas' periods", unclear: "integers whose unit is in metadata that Wick cannot read",
}

// meaning is what a column of integers counts.
type meaning struct {
	sense sense
	unit  time.Duration // of a duration or an instant
}

// declared has the meanings of the leaves of each column of another program's schema, depth first.
type declared map[string][]meaning

// meanings is what the notes add to a file's schema.
type meanings struct {
	byLeaf    []meaning // nil if all are bare
	calendars calendars
}

func (m meanings) equal(other meanings) bool {
	return m.calendars == other.calendars && slices.Equal(m.byLeaf, other.byLeaf)
}

func (m meanings) of(leaf *pq.Column) meaning {
	if i := leaf.Index(); i >= 0 && i < len(m.byLeaf) {
		return m.byLeaf[i]
	}
	return meaning{}
}

// readMeanings does not fail, since most fields need nothing from the notes.
func (f *footer) readMeanings() meanings {
	m := meanings{calendars: calendarsOf(f.notes, f.createdBy)}
	for _, read := range []func(notes) (declared, error){sparkColumns, arrowColumns} {
		columns, err := read(f.notes)
		if err != nil {
			m.byLeaf = slices.Repeat([]meaning{{sense: unclear}}, f.leaves)
		} else if len(columns) > 0 {
			m.add(columns, f.root, f.leaves)
		}
	}
	return m
}

// add matches columns by name, since a program that rewrites a file may drop some and keep the notes. Within a column
// it goes by the order of the leaves, which is the same in every layout of lists and maps.
func (m *meanings) add(columns declared, root *pq.Column, leaves int) {
	first := 0
	for _, c := range root.Columns() {
		own, count := columns[c.Name()], countLeaves(c)
		if own != nil && len(own) != count {
			own = slices.Repeat([]meaning{{sense: unclear}}, count)
		}
		for i, leaf := range own {
			if m.byLeaf == nil {
				m.byLeaf = make([]meaning, leaves)
			}
			m.byLeaf[first+i] = cmp.Or(leaf, m.byLeaf[first+i])
		}
		first += count
	}
}

// declare leaves out a column that has nothing to add.
func (d declared) declare(name string, leaves []meaning) {
	if slices.ContainsFunc(leaves, func(m meaning) bool { return m.sense != bareNumber }) {
		d[name] = slices.Clone(leaves)
	}
}

var errNestedTooDeep = errors.New("the schema nests too deep")

func (c *columnType) isInteger() bool { return c.Class == schema.Signed || c.Class == schema.Unsigned }

// countsUnits reports whether the column is one of integers that its field takes as so many of its Unit.
func (c *columnType) countsUnits() bool { return c.isInteger() && c.Unit > 0 }

func isDuration(field *schema.Type) bool {
	return field.Go == reflect.TypeFor[time.Duration]() && field.Column.Class == schema.Signed
}

func isMoment(class schema.Class) bool { return class == schema.Date || class == schema.Timestamp }

// unitFor returns the unit in which a field takes the integers, or 0 if it takes them as they are.
func (m meaning) unitFor(field *schema.Type) (time.Duration, error) {
	wantsTime, wantsDuration := isMoment(field.Column.Class), isDuration(field)
	switch {
	case m.sense == bareNumber, m.sense == unclear && !wantsDuration:
		return field.Epoch, nil
	case m.sense == duration && m.unit == time.Nanosecond && !wantsTime:
		return 0, nil
	case m.sense == duration && wantsDuration, m.sense == instant && wantsTime:
		return m.unit, nil
	case wantsTime || wantsDuration:
		return 0, fmt.Errorf("it holds %s, and field %s is a %v; make that an int64 to read the numbers as they are stored",
			senseNames[m.sense], field.Where, field.Go)
	case m.sense == duration && field.Go.Kind() == reflect.Int64 && field.Go.PkgPath() != "": // it may be defined from time.Duration
		return 0, fmt.Errorf("it holds durations in units of %v, and field %s is a %v, whose unit Wick cannot tell; "+
			"make that a time.Duration, or an int64 to count the file's units", m.unit, field.Where, field.Go)
	}
	return 0, nil
}

// interpret completes the type of a leaf, as a field is to read it.
func (m meanings) interpret(c *columnType, leaf *pq.Column, field *schema.Type) (err error) {
	if c.calendar = m.calendars.of(c); c.isInteger() {
		c.Unit, err = m.of(leaf).unitFor(field)
	}
	return err
}

// scalarOf returns the type of a leaf, as the field that suits it best would have it.
func (m meanings) scalarOf(leaf *pq.Column) schema.Scalar {
	c := typeOfColumn(leaf.Type())
	switch own := m.of(leaf); {
	case c.isInteger() && own.sense == duration:
		return schema.Scalar{Class: schema.Duration, Unit: own.unit}
	case c.isInteger() && own.sense == instant:
		return schema.Scalar{Class: schema.Timestamp, Unit: min(own.unit, time.Millisecond)}
	}
	return c.Scalar
}
