package files

import (
	"reflect"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/csv"
	"github.com/wick/wick/libs/rdd"
)

// CSV yields a T for each row. T is a struct, a map[string]string with the header's names for keys, or a []string.
//
// Each exported field is a column, found in the header by its `csv:"name"` tag or its own name, whatever
// the case, spaces, underscores and hyphens. `csv:"-"` skips a field, and `wick:"missingok"` lets a file
// lack it. A column that a file lacks may also come from a key=value folder above it.
//
// A field is a string, a boolean, a number, a [time.Time], a [time.Duration], a type with MarshalText and
// UnmarshalText, or a pointer, [rdd.Optional], sql.Null type, slice, map or struct of those. An empty cell is a
// null or "", and is an error in any other field that is not tagged `wick:"optional"`. A time that is a
// number needs its unit, as in `wick:"unixmilli"`.
//
// The delimiter is found from the header. Titles above the header, other columns and empty rows are
// skipped. A value that could mean two things, such as 01/02/2024 or 1,234, fails the job and names the
// option that settles it. So does a bad row, unless there is [Rejects].
//
// A quoted cell with an apostrophe before a formula, as [WriteCSV] makes, loses that apostrophe. Others are kept.
//
// It also takes [Delimiter], [NoHeader], [Encoding], [BackslashEscapes], [RawFormulas] and [EscapeFormulas]; and for
// a struct [DecimalPoint], [DecimalComma], [DayFirst], [MonthFirst], [TimeLayout], [PercentAsFraction],
// [PercentAsWritten], [PythonLists] and [DatabaseLists].
func CSV[T any](p *rdd.Plan, pattern string, opts ...rdd.Option) rdd.RDD[T] {
	n := declareReader(p, "CSV", opts)
	return read[T](n, pattern, csv.Reader(n, reflect.TypeFor[T]()))
}

// WriteCSV writes part-00000.csv and so on, each with a header, for [CSV] to read back equal. Nil is an
// empty cell, an empty string is "", and a time is in RFC 3339.
//
// Text that a spreadsheet would evaluate, such as =1+1, gets an apostrophe before it, in the header too. The
// job's summary counts such cells below the header. Numbers, phone numbers and plain @names are left alone.
//
// It also takes [PartitionBy], [Delimiter], [NoHeader], [DecimalComma], [TimeLayout], [RawFormulas] and
// [EscapeFormulas].
func WriteCSV[T any](r rdd.RDD[T], dir string, opts ...rdd.Option) rdd.RDD[Part] {
	n := declareAfter(r, "WriteCSV", opts)
	folders, inFolders := column.PartitionBy(n, csv.Tag)
	return write(n, dir, csv.Format(n, inFolders), folders)
}

// Delimiter sets the character between cells. Without it a reader finds a comma, a semicolon, a tab or a
// bar, and a writer uses a comma.
func Delimiter(c rune) rdd.Option { return rdd.Option(csv.DelimiterOption.With(c)) }

// NoHeader reads or writes CSV whose cells are in the order of the fields, with no header.
func NoHeader() rdd.Option { return rdd.Option(csv.NoHeaderOption.With(true)) }

// BackslashEscapes makes [CSV] read \" inside quotes as a quote and \\ as a backslash, which is how Spark
// writes them by default.
func BackslashEscapes() rdd.Option { return rdd.Option(csv.BackslashEscapesOption.With(true)) }

// RawFormulas makes [WriteCSV] write all text as it is, so a spreadsheet will evaluate what looks like a
// formula. Given to [CSV], it keeps every apostrophe.
func RawFormulas() rdd.Option { return rdd.Option(csv.RawFormulasOption.With(true)) }

// EscapeFormulas makes [WriteCSV] escape all text that starts with =, +, -, @, a tab or a line break, so that
// a spreadsheet shows even +1-555-0100 as it is. Fields of numbers are left alone. Give it to [CSV] too, to
// take those apostrophes off again.
func EscapeFormulas() rdd.Option { return rdd.Option(csv.EscapeFormulasOption.With(true)) }

// DecimalPoint says that numbers are written as 1,234.5.
func DecimalPoint() rdd.Option { return rdd.Option(column.DecimalOption.With('.')) }

// DecimalComma says that numbers are written as 1.234,5.
func DecimalComma() rdd.Option { return rdd.Option(column.DecimalOption.With(',')) }

// DayFirst says that 01/02/2024 is in February.
func DayFirst() rdd.Option { return rdd.Option(column.DateOrderOption.With(column.DayFirst)) }

// MonthFirst says that 01/02/2024 is in January.
func MonthFirst() rdd.Option { return rdd.Option(column.DateOrderOption.With(column.MonthFirst)) }

// PercentAsFraction reads 12.5% as 0.125.
func PercentAsFraction() rdd.Option { return rdd.Option(column.PercentOption.With(column.AsFraction)) }

// PercentAsWritten reads 12.5% as 12.5.
func PercentAsWritten() rdd.Option { return rdd.Option(column.PercentOption.With(column.AsWritten)) }

// PythonLists says that Python or pandas wrote the cells that hold lists, so None among strings is a null. It is
// needed only for a file that does not show this itself.
func PythonLists() rdd.Option { return rdd.Option(column.NotationOption.With(column.Python)) }

// DatabaseLists says that DuckDB or Postgres wrote the cells that hold lists, so None among strings is a string. It
// is needed only for a file that does not show this itself.
func DatabaseLists() rdd.Option { return rdd.Option(column.NotationOption.With(column.Database)) }

// TimeLayout gives the one form of all times, as [time.Parse] takes it. A time with no zone is in UTC.
func TimeLayout(layout string) rdd.Option { return rdd.Option(column.TimeLayoutOption.With(layout)) }
