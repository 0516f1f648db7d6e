package am

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// digestBytes bounds each part of a digest. It leaves room for an explanation in a failed
// container's diagnostics.
const digestBytes = 1500

// crashLine matches the lines with which the Go runtime opens a crash.
var crashLine = regexp.MustCompile(`^(panic: |fatal error: |runtime: |unexpected fault address |SIG[A-Z]+: )`)

// stderrDigest keeps the useful part of a program's stderr, in constant space. That is usually the
// end. But a Go crash prints its message first and may follow it with megabytes of stacks, so the
// start of the last crash is kept too.
type stderrDigest struct {
	mu       sync.Mutex
	line     []byte // the start of the line being written
	tail     []byte // the last whole lines
	crash    []byte
	full     bool // crash takes no more
	inStacks bool // crash is past its message
}

func (d *stderrDigest) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for piece := range bytes.Lines(p) {
		text, complete := bytes.CutSuffix(piece, []byte("\n"))
		d.line = append(d.line, text[:min(len(text), digestBytes-1-len(d.line))]...)
		if complete {
			d.take(append(d.line, '\n'))
			d.line = d.line[:0]
		}
	}
	return len(p), nil
}

func (d *stderrDigest) take(line []byte) {
	d.tail = append(d.tail, line...)
	for len(d.tail) > digestBytes {
		_, d.tail, _ = bytes.Cut(d.tail, []byte("\n"))
	}
	// One crash may open with several such lines.
	if crashLine.Match(line) && (d.crash == nil || d.inStacks || d.full) {
		d.crash, d.full, d.inStacks = []byte{}, false, false
	}
	d.full = d.full || len(d.crash)+len(line) > digestBytes
	if d.crash != nil && !d.full {
		d.crash = append(d.crash, line...)
		d.inStacks = d.inStacks || bytes.HasPrefix(line, []byte("goroutine "))
	}
}

// lastWords returns the start of the crash, if the program crashed and printed one, or else the end.
func (d *stderrDigest) lastWords(crashed bool) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	words := string(d.tail) + string(d.line)
	if crashed && len(d.crash) > 0 {
		words = string(d.crash)
	}
	return strings.TrimSpace(strings.ToValidUTF8(words, "\uFFFD"))
}

func (d *stderrDigest) endsMidLine() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.line) > 0
}
