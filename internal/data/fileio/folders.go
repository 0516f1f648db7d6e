package fileio

import (
	"bufio"
	"encoding/binary"
	"hash/maphash"
	"io"
	"maps"
	"os"
	"slices"
	"unsafe"

	"github.com/wick/wick/internal/engine/graph"
)

const (
	// MaxOpenParts bounds the parts that a task has open, each with its encoder's memory.
	MaxOpenParts = 16
	// spillFanOut is the number of files among which the records of further folders wait.
	spillFanOut = 16
	spillBuffer = 32 << 10
)

// writeFolders gives each folder one part, with its records in their order. The first few folders are
// written at once. Records of the rest are spread over spill files by folder, and each of those is then
// handled in the same way.
func (w *partitionWriter) writeFolders(records func(emit func(unsafe.Pointer))) {
	folders := w.format.Folders
	open := map[string]*partFile{}
	var spills [spillFanOut]*spill
	seed := maphash.MakeSeed()
	var folder, encoded []byte
	records(func(v unsafe.Pointer) {
		var err error
		if folder, err = folders.appendPath(folder[:0], v); err != nil {
			w.must(graph.Final(err))
		}
		file := open[string(folder)]
		if file == nil && len(open) < MaxOpenParts {
			file = w.create(string(folder) + w.name)
			open[string(folder)] = file
		}
		if file != nil {
			w.add(file, v)
			return
		}
		i := maphash.Bytes(seed, folder) % spillFanOut
		if spills[i] == nil {
			f, err := w.task.Memory.CreateSpill()
			w.must(err)
			spills[i] = &spill{file: f, out: bufio.NewWriterSize(f, spillBuffer)}
		}
		encoded = folders.codec.Append(encoded[:0], v)
		w.must(spills[i].add(encoded))
	})
	for _, folder := range slices.Sorted(maps.Keys(open)) {
		w.finish(open[folder])
	}
	clear(open)

	for _, s := range spills {
		if s == nil {
			continue
		}
		w.writeFolders(func(emit func(unsafe.Pointer)) {
			v := folders.codec.New()
			w.must(s.drain(func(record []byte) {
				w.task.Check()
				folders.codec.Decode(record, v)
				emit(v)
			}))
		})
	}
}

// spill is a file of records, each after its length as a uvarint.
type spill struct {
	file    *os.File
	out     *bufio.Writer
	records int64
}

func (s *spill) add(record []byte) error {
	s.records++
	if _, err := s.out.Write(binary.AppendUvarint(s.out.AvailableBuffer(), uint64(len(record)))); err != nil {
		return err
	}
	_, err := s.out.Write(record)
	return err
}

// drain passes on each record, in fresh memory, and removes the file.
func (s *spill) drain(each func(record []byte)) error {
	defer os.Remove(s.file.Name())
	defer s.file.Close()
	if err := s.out.Flush(); err != nil {
		return err
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	in := bufio.NewReaderSize(s.file, spillBuffer)
	for range s.records {
		size, err := binary.ReadUvarint(in)
		if err != nil {
			return err
		}
		record := make([]byte, size)
		if _, err := io.ReadFull(in, record); err != nil {
			return err
		}
		each(record)
	}
	return nil
}
