package text

import (
	"io"
	"unsafe"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/data/rejects"
	"github.com/wick/wick/internal/engine/graph"
)

// Verify is a [rejects.Format.Verify]. Only a compressed file can show that it is damaged, and it is never cut.
func (c Config) Verify(t *graph.Task, s fileio.Split) error {
	if !s.IsWhole() {
		return nil
	}
	stream, err := c.Open(t, s.File)
	if err != nil {
		return err
	}
	defer stream.Close()
	for err == nil && stream.unpacked != nil {
		t.Check()
		_, err = io.CopyN(io.Discard, stream, blockSize)
	}
	if err == io.EOF { //nolint:errorlint // a reader ends with io.EOF itself
		return nil
	}
	return err
}

// Verified gives a reader that has no bad rows the option RejectFiles, and those that go with it.
//
//go:noinline
func (c Config) Verified(n *graph.Node, reader fileio.Reader) fileio.Reader {
	read := reader.Read
	return rejects.Format{Verify: c.Verify, Read: func(t *graph.Task, s fileio.Split, emit func(unsafe.Pointer), _ func(BadRow) error) (int64, error) {
		return 0, read(t, s, emit)
	}}.Reader(n, reader)
}
