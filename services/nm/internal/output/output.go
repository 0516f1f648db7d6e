// Package output keeps one of a container's outputs in a file and ships it as it is written.
package output

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

const (
	tailSize  = 4 << 10
	shipPiece = 256 << 10
	// shipDeadline lets a single call outlast an outage. A second call could store a piece twice.
	shipDeadline = 7 * 24 * time.Hour
	refusedPause = 500 * time.Millisecond
)

// Config describes a [Log].
type Config struct {
	Path  string
	Limit int64 // bytes beyond it are dropped, and Close says so
	// Ship stores the next piece. It is called again with the same piece if it fails.
	Ship func(ctx context.Context, data []byte) error
	// Patience is how long Close waits for shipping that makes no progress.
	Patience time.Duration
}

// Log is one output. The file is the queue of what is yet to be shipped, so a slow or absent store
// costs no memory and never blocks the container.
type Log struct {
	cfg  Config
	file *os.File

	// The writer's own.
	tail    []byte
	offered int64
	cut     error // why bytes are being dropped

	kept, shipped atomic.Int64
	grew          chan struct{} // closed by Close
	stop          context.CancelFunc
	stopped       chan struct{}
}

// ErrNotShipped says that the end of an output is only in its file.
var ErrNotShipped = errors.New("JetStream did not take all of it")

// Create starts an empty log.
func Create(cfg Config) (*Log, error) {
	file, err := os.Create(cfg.Path)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &Log{cfg: cfg, file: file, grew: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
	go func() {
		defer close(l.stopped)
		l.shipAll(ctx)
	}()
	return l, nil
}

// Write never fails, since that would break the container's pipe. Use it from one goroutine.
func (l *Log) Write(p []byte) (int, error) {
	l.offered += int64(len(p))
	l.tail = append(l.tail, p[max(0, len(p)-tailSize):]...)
	l.tail = l.tail[max(0, len(l.tail)-tailSize):]
	if l.cut != nil {
		return len(p), nil
	}
	n, err := l.file.Write(p[:min(int64(len(p)), l.cfg.Limit-l.kept.Load())])
	if l.cut = err; err == nil && n < len(p) {
		l.cut = errors.New("that is the limit; write large results to files")
	}
	l.kept.Add(int64(n))
	select {
	case l.grew <- struct{}{}:
	default:
	}
	return len(p), nil
}

// Tail returns the last 4 KiB that were written, even if they were dropped.
func (l *Log) Tail() string { return strings.TrimSpace(strings.ToValidUTF8(string(l.tail), "")) }

func (l *Log) shipAll(ctx context.Context) {
	for range l.grew {
		for l.shipped.Load() < l.kept.Load() {
			if l.shipNext(ctx) == nil {
				continue
			}
			select {
			case <-time.After(refusedPause):
			case <-ctx.Done():
				return
			}
		}
	}
}

func (l *Log) shipNext(ctx context.Context) error {
	from := l.shipped.Load()
	piece := make([]byte, min(l.kept.Load()-from, shipPiece))
	if _, err := l.file.ReadAt(piece, from); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, shipDeadline)
	defer cancel()
	if err := l.cfg.Ship(ctx, piece); err != nil {
		return err
	}
	l.shipped.Add(int64(len(piece)))
	return nil
}

// Close returns once everything is shipped, or shipping has stalled for the configured patience.
// Its error says what a reader of the shipped log is missing.
func (l *Log) Close() error {
	defer l.file.Close()
	close(l.grew)
	for waiting := true; waiting; {
		before := l.shipped.Load()
		select {
		case <-l.stopped:
			waiting = false
		case <-time.After(l.cfg.Patience):
			waiting = l.shipped.Load() > before
		}
	}
	l.stop()
	<-l.stopped

	var errs []error
	if l.cut != nil {
		errs = append(errs, fmt.Errorf("only the first %d of its %d bytes were kept: %w", l.kept.Load(), l.offered, l.cut))
	}
	if l.shipped.Load() < l.kept.Load() {
		errs = append(errs, fmt.Errorf("%w; it is in %s until the node restarts", ErrNotShipped, l.cfg.Path))
	}
	return errors.Join(errs...)
}
