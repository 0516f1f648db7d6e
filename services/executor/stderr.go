package executor

import (
	"bytes"
	"regexp"
	"strings"
)

const (
	maxExcerptLine = 1 << 10
	maxTail        = 2 << 10
	// crashContext is kept from before a crash's first line, where the runtime may give the cause.
	crashContext = 512
	maxCrash     = 4 << 10
)

// crashStart matches the first line of a Go crash, even after output that had no newline.
var crashStart = regexp.MustCompile(`panic: |fatal error: |^SIG[A-Z]+: `)

// stderrExcerpt keeps what is worth showing of a stream of any length. Usually that is its end. But
// a Go crash prints its message first and then stacks without limit, so there it is the start.
type stderrExcerpt struct {
	line  []byte // the start of the line being written
	tail  []byte // the last lines
	crash []byte // the start of the last thing that looked like a crash
}

func (s *stderrExcerpt) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		s.line = append(s.line, text[:min(len(text), maxExcerptLine-len(s.line))]...)
		if whole {
			s.endLine()
		}
	}
	return len(data), nil
}

func (s *stderrExcerpt) endLine() {
	line := append(s.line, '\n')
	s.line = line[:0]
	if crashStart.Match(line) {
		s.crash = append(bytes.Clone(lastLines(s.tail, crashContext)), line...)
	} else if s.crash != nil && len(s.crash) < maxCrash {
		s.crash = append(s.crash, line...)
	}
	if s.tail = append(s.tail, line...); len(s.tail) > 2*maxTail {
		s.tail = append(s.tail[:0], lastLines(s.tail, maxTail)...)
	}
}

// lastLines returns as many whole lines from the end as fit in limit bytes.
func lastLines(lines []byte, limit int) []byte {
	if len(lines) <= limit {
		return lines
	}
	_, whole, _ := bytes.Cut(lines[len(lines)-limit-1:], []byte("\n"))
	return whole
}

// text returns the excerpt of a stream that has ended.
func (s *stderrExcerpt) text(crashed bool) string {
	if len(s.line) > 0 {
		s.endLine()
	}
	excerpt := lastLines(s.tail, maxTail)
	if crashed && s.crash != nil {
		excerpt = s.crash
	}
	return strings.TrimSpace(string(excerpt))
}
