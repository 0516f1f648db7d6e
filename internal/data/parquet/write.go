package parquet

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/klauspost/compress/s2"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/gzip"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
)

const (
	// The files that a task is writing share a quarter of its budget, within these bounds.
	minWriteMemory = 1 << 20
	maxWriteMemory = 64 << 20

	// Readers skip row groups and pages, so both have few rows. The pages of all columns end at the same ones.
	maxGroupRows = 1 << 17
	maxPageRows  = 1 << 12
	// A batch of large rows ends sooner, at a size between these: the first is for each column.
	minStagedBytes = 4 << 10
	maxStagedBytes = 8 << 20

	// maxGroups is the most that a footer can number.
	maxGroups = math.MaxInt16
	// maxLevel is the most that a batch can hold.
	maxLevel = math.MaxUint8
)

var codecs = map[fileio.Compression]struct {
	codec  compress.Codec
	suffix string
}{
	fileio.Uncompressed: {quickSnappy{&pq.Snappy}, ".snappy.parquet"}, // no option was given
	fileio.Gzip:         {&gzip.Codec{Level: gzipLevel}, ".gz.parquet"},
	fileio.Zstd:         {&pq.Zstd, ".zstd.parquet"},
}

// gzipLevel is the first at which this library makes text less than a tenth larger than zlib does by default.
const gzipLevel = 8

// quickSnappy compresses about as well as Google's Snappy does. parquet-go's takes twice as long to do a little better.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// output is what the files of one write have in common, on one slot.
type output struct {
	*layout
	steps []step
	codec compress.Codec
	// maxOpen is the most files that a task has open at once.
	maxOpen int
	open    *openFiles
}

// openFiles are those that a task is writing.
type openFiles struct {
	task   *graph.Task
	files  []*fileWriter
	packer packer
	buffer *bufio.Writer
	// batchBytes is for the batch of each file, and groupBytes for the row groups of all.
	batchBytes, groupBytes int
}

// NewWriter writes each of n's records as a row, as n's options say.
func NewWriter(n *graph.Node) (fileio.Writer, error) {
	compression, _ := fileio.CompressOption.Of(n)
	folderColumns, _ := fileio.PartitionByOption.Of(n)
	record, err := recordOf(n.Inputs[0].Record())
	if err != nil {
		return fileio.Writer{}, err
	}
	keys, err := takeFolderKeys(record, folderColumns)
	if err != nil {
		return fileio.Writer{}, err
	}
	out := &output{codec: codecs[compression].codec, maxOpen: 1}
	out.layout, out.steps = layOut(record)
	out.notes = arrowNotes(record)
	for _, leaf := range out.leaves {
		if leaf.deepest.definition > maxLevel {
			return fileio.Writer{}, fmt.Errorf("column %q has more than %d levels of nulls and lists; flatten it", leaf.path[0], maxLevel)
		}
	}
	if len(keys) > 0 {
		out.maxOpen = fileio.MaxOpenParts
	}
	return fileio.Writer{Suffix: codecs[compression].suffix, Folders: fileio.NewFolders(n, keys), NewEncoder: out.newFile}, nil
}

func (o *output) newFile(t *graph.Task, to io.Writer) (fileio.Encoder, error) {
	if o.open == nil || o.open.task != t { // a task that failed has closed nothing
		// Row groups get three quarters. Batches get an eighth, which their spare room and the packer may double.
		memory := int(min(max(t.Memory.Limit()/4, minWriteMemory), maxWriteMemory))
		o.open = &openFiles{task: t, packer: packer{codec: o.codec}, buffer: bufio.NewWriterSize(nil, 64<<10), groupBytes: memory / 4 * 3}
		o.open.batchBytes = max(min(memory/8/o.maxOpen, maxStagedBytes), minStagedBytes*len(o.leaves))
		t.Memory.Force(int64(o.open.groupBytes))
	}
	t.Memory.Force(2 * int64(o.open.batchBytes))
	w := &fileWriter{output: o, sink: fileSink{to: to, buffer: o.open.buffer}, batch: batch{columns: make([]staged, len(o.leaves))}}
	for _, leaf := range o.leaves {
		w.chunks = append(w.chunks, chunkWriter{leafColumn: leaf, packer: &o.open.packer})
	}
	o.open.files = append(o.open.files, w)
	return w, nil
}

// fileWriter writes one file. Records are shredded into a batch, each batch becomes a page of every column, and
// pages stay in memory until their row group is complete.
type fileWriter struct {
	*output
	batch  batch
	chunks []chunkWriter
	// The row group so far, without the batch.
	groupRows, groupBytes int
	sink                  fileSink
}

func (w *fileWriter) Encode(v unsafe.Pointer) error {
	if err := w.batch.shred(w.steps, v, 0); err != nil {
		return graph.Final(err)
	}
	if w.batch.rows++; w.batch.rows < maxPageRows && w.batch.size < w.open.batchBytes {
		return nil
	}
	if err := w.endPage(); err != nil {
		return err
	}
	if w.groupRows >= maxGroupRows {
		return w.endGroup()
	}
	return w.open.makeRoom()
}

// makeRoom ends the largest row groups until the rest fit.
func (o *openFiles) makeRoom() error {
	for {
		held := 0
		for _, w := range o.files {
			held += w.groupBytes
		}
		if held <= o.groupBytes {
			return nil
		}
		largest := slices.MaxFunc(o.files, func(a, b *fileWriter) int { return cmp.Compare(a.groupBytes, b.groupBytes) })
		if err := largest.endGroup(); err != nil {
			return err
		}
	}
}

func (w *fileWriter) endPage() error {
	if w.batch.rows == 0 {
		return nil
	}
	w.groupBytes = 0
	for i := range w.chunks {
		if err := w.chunks[i].add(&w.batch.columns[i], w.groupRows); err != nil {
			return err
		}
		w.groupBytes += w.chunks[i].size()
	}
	w.groupRows += w.batch.rows
	w.batch.empty()
	return nil
}

func (w *fileWriter) endGroup() error {
	if err := w.endPage(); err != nil || w.groupRows == 0 {
		return err
	}
	if len(w.sink.groups) == maxGroups {
		return graph.Final(fmt.Errorf("the file would have more than %d row groups; use more partitions, or raise --executor-memory", maxGroups))
	}
	for i := range w.chunks {
		if c := &w.chunks[i]; c.coder != nil {
			if err := c.settle(); err != nil {
				return err
			}
		}
	}
	before := w.sink.held()
	err := w.sink.writeGroup(w.chunks, w.groupRows)
	w.open.task.Memory.Force(w.sink.held() - before)
	for i := range w.chunks {
		c := &w.chunks[i]
		c.pages, c.pageBytes, c.dictionary = nil, 0, packedPage{}
	}
	w.groupRows, w.groupBytes = 0, 0
	return err
}

func (w *fileWriter) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	open := w.open
	open.task.Memory.Free(w.sink.held() + 2*int64(open.batchBytes))
	if open.files = slices.DeleteFunc(open.files, func(other *fileWriter) bool { return other == w }); len(open.files) == 0 {
		open.task.Memory.Free(int64(open.groupBytes))
		w.open = nil
	}
	return w.sink.close(w.layout)
}
