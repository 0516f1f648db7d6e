package files

import (
	"reflect"
	"slices"

	"github.com/wick/wick/internal/data/column"
	"github.com/wick/wick/internal/data/jsonl"
	"github.com/wick/wick/libs/rdd"
)

// JSONL yields a T for each line that is not blank, as encoding/json decodes it. It also reads objects that are
// indented or run together, and the items of an array, unless T could hold the array itself; see [RecordsIn].
//
// At any depth, keys match fields whatever their case, spaces, _ and -, and numbers, booleans and times may be
// spelled as [CSV] would take them. A field that a record lacks is zero, or comes from a key=value folder above the
// file. A null for a number, a boolean or a time needs a pointer, an [rdd.Optional] or the tag `wick:"optional"`.
// A bad record fails the job, unless there is [Rejects].
//
// Neighbouring records share blocks of memory, so use [strings.Clone] on a string that you keep for long.
//
// It also takes [Encoding], [DecimalPoint], [DecimalComma], [DayFirst], [MonthFirst] and [TimeLayout].
func JSONL[T any](p *rdd.Plan, pattern string, opts ...rdd.Option) rdd.RDD[T] {
	n := declareReader(p, "JSONL", opts)
	return read[T](n, pattern, jsonl.Reader(n, reflect.TypeFor[T]()))
}

// RecordsIn has [JSONL] read the records that a file keeps under a key, as CloudTrail does under "Records".
// Several keys lead through nested objects, and are spelled exactly. What they lead to is an array of records, one
// record, or null. With no keys it reads the items of an array even if the record's type could hold that whole.
//
// Each file is read by one task, a record at a time.
func RecordsIn(keys ...string) rdd.Option {
	return rdd.Option(jsonl.RecordsInOption.With(slices.Clone(keys)))
}

// WriteJSONL writes part-00000.jsonl and so on, with a line for each record as encoding/json encodes it. But an
// [rdd.Optional] or an sql.Null type is its value or null, a type that only wraps a time is a time, and a time with a
// tag such as `wick:"unixmilli"` is a number. A value that JSON cannot hold, such as NaN or a string that is not UTF-8,
// fails the job.
//
// Both this and [JSONL] refuse a type of which encoding/json would lose a field: one with two fields of one
// name, or that has MarshalJSON or the like only from an embedded field, as struct{ time.Time; User string } has.
//
// It also takes [PartitionBy], whose columns stay in the lines too.
func WriteJSONL[T any](r rdd.RDD[T], dir string, opts ...rdd.Option) rdd.RDD[Part] {
	n := declareAfter(r, "WriteJSONL", opts)
	folders, _ := column.PartitionBy(n, jsonl.Tag)
	return write(n, dir, jsonl.Format(n), folders)
}
