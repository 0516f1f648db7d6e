// Package inspect looks at files with no record type to go by, and finds one that reads them.
//
// It parses nothing itself. Samples come through the readers, a type fits if the readers' parsers take every
// value, and the type that is found must then read the sample, as it would in a job.
package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/wick/wick/internal/data/csv"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/jsonl"
	"github.com/wick/wick/internal/data/parquet"
	"github.com/wick/wick/internal/data/text"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/memory"
)

// The bounds of a look. The files share the rows and the bytes equally.
const (
	maxFiles    = 16
	sampleRows  = 20_000
	sampleBytes = 16 << 20
	// MaxRows is the most rows that can be shown.
	MaxRows    = 1000
	maxColumns = 10_000
	taskMemory = 1 << 30
)

// Request is what to look at.
type Request struct {
	WorkDir, Pattern string
	// Rows is how many of the first rows to keep.
	Rows int
	// The rest are for what cannot be guessed, or was guessed wrongly. Each may be zero.
	Encoding  string
	Delimiter rune
	Header    *bool
	// RecordsIn has the keys under which JSON keeps its records, or one that is empty if it does not.
	RecordsIn []string
}

type format struct {
	name, tag string
	// call is how a program reads it.
	call   string
	reader func(*graph.Node, reflect.Type) fileio.Reader
}

var (
	csvFormat     = &format{"CSV", csv.Tag, "files.CSV", csv.Reader}
	jsonFormat    = &format{"JSON Lines", jsonl.Tag, "files.JSONL", jsonl.Reader}
	parquetFormat = &format{"Parquet", "parquet", "parquet.Read", parquet.Reader}

	bySuffix = map[string]*format{
		".csv": csvFormat, ".tsv": csvFormat, ".parquet": parquetFormat,
		".json": jsonFormat, ".jsonl": jsonFormat, ".ndjson": jsonFormat,
	}
)

// Report is what a look has found.
type Report struct {
	// Fault is why the record type, which is the best that was found, does not read the sample.
	Fault error

	Request
	ctx    context.Context
	format *format
	// variety, if it is not empty, stands for the format's name, and details follow that.
	variety string
	details []string
	listed  []fileio.File
	sampled []sampled
	// rows counts those of the sample, or of its footers. partial says that the files have more.
	rows    int64
	partial bool

	record  *shape
	options []graph.Option
	// spelled has the options as a program gives them.
	spelled []string
	// leftOut has a sentence for each part of the files that the record type does not read.
	leftOut []string
	first   []reflect.Value
}

// sampled is a file that was looked at, and how many of its rows the record type is tried on.
type sampled struct {
	fileio.File
	rows        int
	compression fileio.Compression
}

// Look fails if it finds no record type at all. See [Report.Fault] too.
func Look(ctx context.Context, request Request) (*Report, error) {
	r := &Report{Request: request, ctx: ctx}
	if r.Encoding != "" {
		r.give(text.EncodingOption.With(r.Encoding), fmt.Sprintf("Encoding(%q)", r.Encoding))
	}
	err := r.choose()
	switch {
	case err != nil:
	case r.format != csvFormat && (r.Delimiter != 0 || r.Header != nil):
		err = fmt.Errorf("%s is %s, and --delimiter and --header are for CSV; leave them out", r.Pattern, r.format.name)
	case r.format != jsonFormat && r.RecordsIn != nil:
		err = fmt.Errorf("%s is %s, and --records-in is for JSON; leave it out", r.Pattern, r.format.name)
	case r.format == csvFormat:
		err = r.sampleCSV()
	case r.format == jsonFormat:
		err = r.sampleJSON()
	case r.Encoding != "":
		err = fmt.Errorf("%s is Parquet, and --encoding is for text; leave it out", r.Pattern)
	default:
		err = r.readFooters()
	}
	if err != nil {
		return nil, withFlag(err)
	}
	r.addFolders()
	if r.name(r.record, "", "record", map[string]bool{}); r.record.isEmpty() {
		return nil, fmt.Errorf("%s has no column that a field can read. %s", r.Pattern, strings.Join(r.leftOut, " "))
	}
	r.Fault = withFlag(cmp.Or(r.try(), r.Fault))
	return r, nil
}

// withFlag says how to follow a reader's advice here.
func withFlag(err error) error {
	for _, option := range []string{"Encoding", "Delimiter"} {
		if err != nil && strings.Contains(err.Error(), "files."+option) {
			return fmt.Errorf("%w; here, files.%s is the flag --%s", err, option, strings.ToLower(option))
		}
	}
	return err
}

func (r *Report) give(option graph.Option, spelled string) {
	r.options, r.spelled = append(r.options, option), append(r.spelled, "files."+spelled)
}

// choose lists the files, and picks some from the first to the last, which must be of one format.
func (r *Report) choose() (err error) {
	if r.listed, err = fileio.List(r.ctx, r.WorkDir, r.Pattern, false); err != nil {
		if !strings.Contains(err.Error(), "files.Recursive") {
			return err
		}
		if r.listed, err = fileio.List(r.ctx, r.WorkDir, r.Pattern, true); err != nil {
			return err
		}
		r.give(fileio.RecursiveOption.With(true), "Recursive()")
	}
	files := slices.DeleteFunc(slices.Clone(r.listed), func(f fileio.File) bool { return f.Size == 0 && formatByName(f.Path) != parquetFormat })
	count := min(len(files), maxFiles)
	r.partial = count < len(files)
	for i := range count {
		f := files[i*(len(files)-1)/max(count-1, 1)]
		switch found, err := r.formatOf(f); {
		case err != nil:
			return err
		case found == nil:
		case r.format != nil && found != r.format:
			return fmt.Errorf("%s looks like %s, and %s like %s; give a pattern that picks one format, as *%s does",
				r.sampled[0].Path, r.format.name, f.Path, found.name, path.Ext(f.Path))
		default:
			compression, err := r.compressionOf(f)
			if err != nil {
				return err
			}
			r.format, r.sampled = found, append(r.sampled, sampled{File: f, compression: compression})
		}
	}
	if r.format == nil {
		return r.errEmpty()
	}
	return nil
}

// compressionOf goes by the first bytes, as the readers do.
func (r *Report) compressionOf(f fileio.File) (fileio.Compression, error) {
	file, err := f.Open(r.ctx)
	if err != nil {
		return fileio.Uncompressed, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.NewSectionReader(file, 0, min(f.Size, fileio.SniffBytes)))
	return f.Sniff(head), err
}

func (r *Report) errEmpty() error {
	return fmt.Errorf("%s is empty, so it has no columns; give a file that has rows", r.Pattern)
}

func formatByName(name string) *format {
	if fileio.CompressionOf(name) != fileio.Uncompressed {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return bySuffix[strings.ToLower(path.Ext(name))]
}

// formatOf goes by the name if that is known, and otherwise by the first bytes. It returns nil for a blank file.
func (r *Report) formatOf(f fileio.File) (*format, error) {
	const sniffed = 4 << 10
	named := formatByName(f.Path)
	if named == parquetFormat {
		return named, nil
	}
	var head []byte
	err := r.open(f, func(_ *graph.Node, content io.Reader) (err error) {
		head, err = io.ReadAll(io.LimitReader(content, sniffed))
		return err
	})
	start, zeros := bytes.TrimSpace(head), bytes.Count(head, []byte{0})
	switch {
	case errors.Is(err, text.ErrParquet):
		return parquetFormat, nil
	case err != nil || len(start) == 0 && len(head) < sniffed:
		return nil, err
	case zeros > 0 && bytes.HasPrefix(head, []byte("PAR")):
		return parquetFormat, nil
	case zeros > len(head)/4 || zeros > 0 && named == nil: // a stray one in a cell is text
		return nil, fmt.Errorf(`%s has zero bytes, so it is not Parquet, CSV or JSON Lines; `+
			`if it is UTF-16 with no byte order mark, give --encoding utf-16le or utf-16be`, f.Path)
	case named != nil:
		return named, nil
	case bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")):
		return jsonFormat, nil
	}
	return csvFormat, nil
}

// run calls f as a task, which a reader may unwind.
func (r *Report) run(f func(*graph.Task) error) error {
	t := &graph.Task{Ctx: r.ctx, Memory: memory.NewBudget(taskMemory, "")}
	return t.Run(func() { t.Must(f(t)) })
}

// open passes on a file as text, with a node that has the options.
func (r *Report) open(f fileio.File, use func(*graph.Node, io.Reader) error) error {
	var err error
	refusal := graph.Alone("inspect", r.options, func(n *graph.Node) {
		err = r.run(func(t *graph.Task) error {
			content, err := text.ConfigOf(n).Open(t, f)
			if err != nil {
				return err
			}
			defer content.Close()
			return use(n, content)
		})
	})
	return cmp.Or(refusal, err)
}

// read passes on a file's records until yield has had enough. Each is valid only during the call.
func (r *Report) read(f fileio.File, typ reflect.Type, yield func(reflect.Value) bool) error {
	var reader fileio.Reader
	if err := graph.Alone("inspect", r.options, func(n *graph.Node) { reader = r.format.reader(n, typ) }); err != nil {
		return err
	}
	return r.run(func(t *graph.Task) error {
		graph.Until(t, func(emit func(unsafe.Pointer)) { t.Must(reader.Read(t, fileio.Split{File: f, End: f.Size}, emit)) },
			func(record unsafe.Pointer) bool { return yield(reflect.NewAt(typ, record).Elem()) })
		return nil
	})
}

// sample passes a file's share of the sample to take, which returns the bytes that it keeps of a record, or 0 for
// an empty row. A bad row ends the file's share.
func (r *Report) sample(f *sampled, typ reflect.Type, take func(reflect.Value) int) {
	left := sampleBytes / len(r.sampled)
	err := r.read(f.File, typ, func(record reflect.Value) bool {
		if f.rows == sampleRows/len(r.sampled) || left <= 0 {
			r.partial = true
			return false
		}
		size := take(record)
		if f.rows, left = f.rows+1, left-size; size > 0 {
			r.rows++
		}
		return true
	})
	r.partial, r.Fault = r.partial || err != nil, cmp.Or(r.Fault, err)
}

// try reads the sample with the record type, and keeps the first rows.
func (r *Report) try() error {
	typ := r.record.reflected()
	for _, f := range r.sampled {
		left := f.rows
		err := r.read(f.File, typ, func(record reflect.Value) bool {
			if len(r.first) < r.Rows {
				kept := reflect.New(typ).Elem()
				kept.Set(record)
				r.first = append(r.first, kept)
			}
			left--
			return left > 0 || len(r.first) < r.Rows
		})
		if err != nil {
			return err
		}
	}
	return nil
}
