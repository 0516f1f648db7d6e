// Package parquet reads and writes Parquet files as structs.
//
// Patterns, output folders and options are those of package [files]. Every value that is read is converted exactly, or
// the job fails with the file, the column and what to change.
//
// Each exported field is a column. A slice is a list, a map a map, and a struct a group. The fields of an embedded
// struct count as the outer one's. A pointer, slice or map is nil for a null, and an [rdd.Optional] or an sql.Null type
// is its value or a null. A pointer or such a type is null too where a file lacks its column. A tag gives the
// column's name, or "-" for none, and then any of these:
//
//	decimal(2:18)            scale and precision; an integer counts the last place, so 1234 is 12.34
//	date                     a time.Time at midnight, or an integer of days since 1970
//	timestamp(millisecond)   or microsecond, the default, or nanosecond; add :local for one with no zone
//	uuid, json               the annotation of a [16]byte, or of a string
//	dict                     always write a dictionary; without it, a column has one where that makes it smaller
//	optional                 a null reads as the zero value, and the zero value is written as a null
//	missingok                a file may lack the column, which then reads as the zero value
//
// On a slice or a map, the first four describe the elements or values. The options of the wick tag apply too.
//
// A time with no date or timestamp option is written in microseconds, and its nanoseconds are dropped. With one, a
// time that is finer than its column fails the write. A [time.Duration] takes its unit from what Arrow or Spark has
// noted in the file, and otherwise counts nanoseconds.
package parquet

import (
	"reflect"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/parquet"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rdd"
)

// Read yields a T, which is a struct, for each row. It fetches only T's columns, and splits large files
// even inside a row group. A field that no column matches is filled from a key=value folder on the file's path.
// It takes [files.SplitSize], [rdd.Partitions] and [files.Recursive].
// With [files.Rejects], a row is set aside if one of its values does not fit its field.
//
// The strings, slices and pointers of neighbouring records share blocks of memory, which are never reused. So clone
// any of a few that you keep for long.
func Read[T any](p *rdd.Plan, pattern string, opts ...rdd.Option) rdd.RDD[T] {
	n := graph.Declare((*graph.Plan)(p), "parquet.Read", rawOptions(opts))
	return rdd.RDD[T](graph.Of[T](parquet.Read(n, reflect.TypeFor[T](), pattern)))
}

// Write writes each partition to a file in the folder dir: part-00000.snappy.parquet and so on. It
// compresses with Snappy unless given [files.Gzip] or [files.Zstd]. With [files.PartitionBy], the columns
// that name the folders are left out of the files. It also takes [files.Replace],
// [files.ReplaceFolders] or [files.Resumable].
func Write[T any](r rdd.RDD[T], dir string, opts ...rdd.Option) rdd.RDD[files.Part] {
	return write(graph.NodeOf(graph.RDD[T](r)), dir, opts)
}

func write(in *graph.Node, dir string, opts []rdd.Option) rdd.RDD[files.Part] {
	n := graph.Declare(in.Plan(), "parquet.Write", rawOptions(opts), in)
	writer, err := parquet.NewWriter(n)
	if err != nil {
		n.Refuse(err)
	}
	return rdd.RDD[files.Part](fileio.Write[files.Part](n, dir, writer))
}

func rawOptions(opts []rdd.Option) []graph.Option {
	raw := make([]graph.Option, len(opts))
	for i, o := range opts {
		raw[i] = graph.Option(o)
	}
	return raw
}
