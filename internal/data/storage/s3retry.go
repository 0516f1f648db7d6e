package storage

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/wick/wick/internal/base/contexts"
)

const (
	firstBackoff   = 100 * time.Millisecond
	longestBackoff = 5 * time.Second
)

// patience bounds the wait for a store that throttles, and for a download that makes no progress.
var patience = time.Minute

// on is [s3.at] for a path.
func (s *s3) on(ctx context.Context, op, path string, do func(object) error) error {
	o, err := parseObject(path)
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return s.at(ctx, op, o, do)
}

// at calls do, and explains its failure. It calls do again while the store throttles, once in the region
// that the store names, and once with fresh credentials.
func (s *s3) at(ctx context.Context, op string, o object, do func(object) error) error {
	var retry backoff
	var moved, doubted bool
	for {
		o.api = s.clientFor(o.bucket)
		err := do(o)
		switch status := statusOf(err); {
		case err == nil:
			return nil
		case !moved && s.relocate(ctx, o, err):
			moved = true
		// The answer to a HEAD has no body that could say "expired".
		case !doubted && (status == http.StatusBadRequest || status == http.StatusForbidden) && s.keys.doubt():
			doubted = true
		case !isThrottled(err) || !retry.wait(ctx):
			return &fs.PathError{Op: op, Path: o.path(), Err: s.explain(err, o.bucket)}
		}
	}
}

func isThrottled(err error) bool {
	return statusOf(err) == http.StatusServiceUnavailable || statusOf(err) == http.StatusTooManyRequests
}

// outage is a failure that may pass. Only a download waits for that: its endpoint has answered before, and
// its task has work to lose.
type outage struct{ error }

func isOutage(err error) bool { return errors.As(err, new(outage)) }

// backoff spaces tries ever wider, and at random, so that tasks do not come back together.
type backoff struct {
	since time.Time
	step  time.Duration
}

// wait reports whether to try again, which the first time is at once.
func (b *backoff) wait(ctx context.Context) bool {
	if b.since.IsZero() {
		b.since, b.step = time.Now(), firstBackoff
		return ctx.Err() == nil
	}
	if time.Since(b.since) >= patience {
		return false
	}
	pause := b.step/2 + rand.N(b.step/2)
	b.step = min(2*b.step, longestBackoff)
	return contexts.Delay(ctx, pause)
}
