package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/wick/wick/internal/base/contexts"
)

const (
	// A holder writes its object every beat, and is taken for dead after a lease of silence.
	beat  = 2 * time.Second
	lease = 15 * time.Second
	// trust is how long a holder acts on a beat without asking again, and so how long whoever evicts it waits.
	trust = 2 * beat
	// watchInterval is the time between two looks at another's object.
	watchInterval = beat / 8
	// stampError is how far a difference of two HTTP dates, in whole seconds, can be off.
	stampError = time.Second
)

var errNoSwap = errors.New("the store refuses every conditional put; Wick needs one that heeds If-Match")

// s3Hold is an object that gets new content at every beat. An evictor first empties it. Both write only if
// it is as they last saw it, so a holder can neither miss its eviction nor bring the object back.
type s3Hold struct {
	store *s3
	path  string
	stop  context.CancelFunc
	done  chan struct{}

	mu      sync.Mutex
	renewed time.Time // when the last beat that succeeded was begun
}

func (s *s3) Hold(ctx context.Context, path string) (Hold, error) {
	h := &s3Hold{store: s, path: path, done: make(chan struct{}), renewed: time.Now()}
	if err := s.on(ctx, "create", path, func(o object) error {
		ctx, cancel := settled(ctx)
		defer cancel()
		return o.put(ctx, []byte(rand.Text()), minio.PutObjectOptions{})
	}); err != nil {
		return nil, err
	}
	ctx, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(h.done)
		for contexts.Delay(ctx, beat) {
			// A beat is not cut short by Close, or it might land after the object's removal.
			limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease/3)
			err := h.renew(limited)
			if cancel(); errors.Is(err, ErrEvicted) {
				return
			}
		}
	}()
	return h, nil
}

func (h *s3Hold) renew(ctx context.Context) error {
	begun := time.Now()
	err := h.store.on(ctx, "renew", h.path, func(o object) error {
		for range s3Tries { // a conflict may be with another of this holder's own beats
			info, err := o.api.StatObject(ctx, o.bucket, o.key, minio.StatObjectOptions{})
			if statusOf(err) == http.StatusNotFound || err == nil && info.Size == 0 {
				return ErrEvicted
			} else if err != nil {
				return err
			}
			if swapped, err := o.swap(ctx, info.ETag, []byte(rand.Text())); swapped || err != nil {
				return err
			}
		}
		return errNoSwap
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil && begun.After(h.renewed) {
		h.renewed = begun
	}
	return err
}

// swap writes an object if it still has the ETag.
func (o object) swap(ctx context.Context, etag string, content []byte) (swapped bool, err error) {
	var options minio.PutObjectOptions
	options.SetMatchETag(etag)
	err = o.put(ctx, content, options)
	switch statusOf(err) {
	case http.StatusPreconditionFailed, http.StatusConflict, http.StatusNotFound:
		return false, nil
	}
	return err == nil, err
}

func (h *s3Hold) Check(ctx context.Context) error {
	h.mu.Lock()
	// The wall clock counts the time that a machine is suspended, and the other cannot be set back.
	age := max(time.Since(h.renewed), time.Since(h.renewed.Round(0)))
	h.mu.Unlock()
	if age < trust {
		return nil
	}
	return h.renew(ctx)
}

type holdKey struct{}

// Under returns a context whose requests are each sent only while the hold lasts. One check before a change is
// not enough on S3, where its retries can go on long after a successor has taken over.
func Under(ctx context.Context, hold Hold) context.Context {
	return context.WithValue(ctx, holdKey{}, hold)
}

// heldTransport heeds [Under].
type heldTransport struct{ http.RoundTripper }

func (t heldTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if hold, ok := r.Context().Value(holdKey{}).(Hold); ok {
		if err := hold.Check(Under(r.Context(), nil)); err != nil {
			if r.Body != nil {
				_ = r.Body.Close()
			}
			return nil, err
		}
	}
	return t.RoundTripper.RoundTrip(r)
}

func (h *s3Hold) Close() {
	h.stop()
	<-h.done
}

func (s *s3) Evict(ctx context.Context, path string, force bool) error {
	return s.on(ctx, "evict", path, func(o object) error {
		var etag string
		var seen time.Time
		for {
			info, err := o.api.StatObject(ctx, o.bucket, o.key, minio.StatObjectOptions{})
			if statusOf(err) == http.StatusNotFound {
				return nil
			} else if err != nil {
				return err
			}
			if info.ETag != etag && !seen.IsZero() && info.Size > 0 && !force {
				return ErrHeld
			} else if info.ETag != etag || seen.IsZero() {
				etag, seen = info.ETag, time.Now()
			}
			silence := time.Since(seen)
			if now, err := http.ParseTime(info.Headers.Get("Date")); err == nil { // both times are the store's
				silence = max(silence, now.Sub(info.LastModified)-stampError)
			}
			if force || info.Size == 0 || silence >= lease {
				if swapped, err := o.swap(ctx, etag, nil); err != nil {
					return err
				} else if swapped {
					if !contexts.Delay(ctx, trust-silence) {
						return ctx.Err()
					}
					return o.api.RemoveObject(ctx, o.bucket, o.key, minio.RemoveObjectOptions{})
				} else if time.Since(seen) > 2*lease {
					return errNoSwap
				}
			}
			if !contexts.Delay(ctx, watchInterval) {
				return ctx.Err()
			}
		}
	})
}
