package rejects

import (
	"bufio"
	"encoding/json"
	"io"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/wick/wick/internal/data/commit"
	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
)

// writing is the argument of the job that stores rejects.
type writing struct {
	Output commit.Output
	Parts  [][]badSplit
}

// badSplit is a split that has bad rows, or a damaged file, which counts none.
type badSplit struct {
	Split   fileio.Split
	Before  int64 // lines
	Rows    int64
	Rejects []byte // as in its [report]
}

func (a *aside) writePart(t *graph.Task, partition int, w writing) []byte {
	return writer.WritePartition(t, a.Node, w.Output, partition, func(emit func(unsafe.Pointer)) {
		for _, s := range w.Parts[partition] {
			if s.Rows > 0 {
				a.stored.Add(s.Rows)
			} else {
				a.storedFiles.Add(1)
			}
			fileio.Must(t, a.Node, a.eachReject(t, s, func(r reject) {
				r.Path, r.Line = s.Split.Path, s.Before+r.Line
				emit(unsafe.Pointer(&r))
			}))
		}
	})
}

func (a *aside) eachReject(t *graph.Task, s badSplit, use func(reject)) error {
	if len(s.Rejects) == 0 {
		_, err := a.format.Read(t, s.Split, func(unsafe.Pointer) {}, func(row Row) error {
			use(row.reject())
			return nil
		})
		return err
	}
	encoded, err := s2.Decode(nil, s.Rejects)
	if err != nil {
		return err
	}
	for _, r := range graph.Decode[[]reject](encoded) {
		use(r)
	}
	return nil
}

var writer = fileio.Writer{Suffix: ".jsonl", NewEncoder: func(_ *graph.Task, w io.Writer) (fileio.Encoder, error) {
	buffer := bufio.NewWriterSize(w, 32<<10)
	return encoder{json.NewEncoder(buffer), buffer}, nil
}}

type encoder struct {
	json   *json.Encoder
	buffer *bufio.Writer
}

func (e encoder) Encode(r unsafe.Pointer) error { return e.json.Encode((*reject)(r)) }
func (e encoder) Close() error                  { return e.buffer.Flush() }
