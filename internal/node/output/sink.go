// Package output keeps one of a container's outputs in a file, and ships the file as it grows. The
// container's keeper writes it and the NodeManager ships it, so a restart of that loses nothing.
package output

import (
	"fmt"
	"os"
	"strings"
)

const tailSize = 4 << 10

// Sink writes an output to its file, up to a limit. Use it from one goroutine.
type Sink struct {
	file  *os.File
	limit int64
	grew  func()

	tail          []byte
	offered, kept int64
	cut           string // why bytes are being dropped
}

// OpenSink opens the file that [Ship] made. grew is called after each write.
func OpenSink(path string, limit int64, grew func()) (*Sink, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	return &Sink{file: file, limit: limit, grew: grew}, nil
}

// Write never fails, since that would break the container's pipe.
func (s *Sink) Write(p []byte) (int, error) {
	s.offered += int64(len(p))
	s.tail = append(s.tail, p[max(0, len(p)-tailSize):]...)
	s.tail = s.tail[max(0, len(s.tail)-tailSize):]
	if s.cut != "" {
		return len(p), nil
	}
	n, err := s.file.Write(p[:min(int64(len(p)), s.limit-s.kept)])
	if err != nil {
		s.cut = err.Error()
	} else if n < len(p) {
		s.cut = "that is the node's WICK_LOG_LIMIT; write large results to files"
	}
	s.kept += int64(n)
	s.grew()
	return len(p), nil
}

// Summary is what the file does not tell of an output.
type Summary struct {
	Tail string `json:"tail,omitempty"` // the last 4 KiB, even if they were dropped
	Loss string `json:"loss,omitempty"` // what the file lacks, and why
}

// Close ends the output.
func (s *Sink) Close() Summary {
	s.file.Close()
	summary := Summary{Tail: strings.TrimSpace(strings.ToValidUTF8(string(s.tail), ""))}
	if s.cut != "" {
		summary.Loss = fmt.Sprintf("only the first %d of its %d bytes were kept: %s", s.kept, s.offered, s.cut)
	}
	return summary
}
