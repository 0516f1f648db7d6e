// Package files reads and writes text, CSV and JSON Lines, plain or compressed with gzip or zstd.
//
// A reader takes a pattern: a file, a folder or a glob (*, **, ?, [a-z], {a,b}), or several with commas
// between. A relative one starts at the folder from which the program was run or submitted. Names that
// start with _ or . are skipped. Files are listed when an action first needs them, and read in the order
// of their paths. Large files are split and small ones share a partition; the records are the same either
// way. Every reader takes [SplitSize], [rdd.Partitions], [Recursive], [AllowMissing] and [MaxRecordSize].
//
// A file that several patterns match is read once. Each choice in braces must match something, unless they
// list endings, as in *.{csv,tsv}. A file is read as it was when listed: what is appended later is left out,
// and if it is replaced the job fails.
//
// A writer takes a folder that does not exist yet. The first action that needs the write runs it. If it
// succeeds, the folder holds the parts and an empty _SUCCESS; if not, the folder is removed. Every writer
// takes [Gzip] or [Zstd]; and for a job that is run again, [Replace], [ReplaceFolders] or [Resumable]. A
// write is refused if another is at work in its folder. One that was killed is cleared away.
package files

import (
	"unsafe"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/libs/rdd"
)

// Part is a file that a write has made.
type Part struct {
	Path    string
	Records int64
	Bytes   int64
}

// Text yields each line, without its LF, CRLF or CR. Bytes that are not UTF-8 pass unchanged, unless the
// file has a byte order mark or [Encoding] names another encoding. Bytes that are not valid in that one fail
// the job, unless there is [AllowDamagedText].
//
// Lines share blocks of memory, so use [strings.Clone] on a small piece that you keep for long.
func Text(p *rdd.Plan, pattern string, opts ...rdd.Option) rdd.RDD[string] {
	n := declareReader(p, "Text", opts)
	return read[string](n, pattern, text.Reader(n))
}

// WriteText writes each record and an LF. Each partition makes a file: part-00000, part-00001 and so on.
func WriteText(r rdd.RDD[string], dir string, opts ...rdd.Option) rdd.RDD[Part] {
	n := declareAfter(r, "WriteText", opts)
	format := text.Format{Append: func(buf []byte, line unsafe.Pointer) ([]byte, error) { return append(buf, *(*string)(line)...), nil }}
	return write(n, dir, format, nil)
}

// WithPath pairs each record with the full path of its file. r must come straight from a reader.
func WithPath[T any](r rdd.RDD[T]) rdd.RDD[rdd.Pair[string, T]] {
	return rdd.RDD[rdd.Pair[string, T]](fileio.WithPath(declareAfter(r, "WithPath", nil), rdd.KV[string, T]))
}

func rawOptions(opts []rdd.Option) []graph.Option {
	raw := make([]graph.Option, len(opts))
	for i, o := range opts {
		raw[i] = graph.Option(o)
	}
	return raw
}

func declareReader(p *rdd.Plan, op string, opts []rdd.Option) *graph.Node {
	return graph.Declare((*graph.Plan)(p), op, rawOptions(opts))
}

func declareAfter[T any](r rdd.RDD[T], op string, opts []rdd.Option) *graph.Node {
	in := graph.NodeOf(graph.RDD[T](r))
	return graph.Declare(in.Plan(), op, rawOptions(opts), in)
}

// read takes a format whose records are of type T.
func read[T any](n *graph.Node, pattern string, format fileio.Reader) rdd.RDD[T] {
	return rdd.RDD[T](graph.Of[T](fileio.Read(n, pattern, format)))
}

func write(n *graph.Node, dir string, format text.Format, folders *fileio.Folders) rdd.RDD[Part] {
	compression, _ := fileio.CompressOption.Of(n)
	writer := format.Writer(compression)
	writer.Folders = folders
	return rdd.RDD[Part](fileio.Write[Part](n, dir, writer))
}
