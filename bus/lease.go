package bus

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
)

const (
	leaseKey   = "leader"
	leaseTTL   = 5 * time.Second
	leaseRenew = time.Second
	// leaseSafe is how long after sending a renewal the holder trusts it. It is short of the TTL, so
	// that the holder stops before another can start.
	leaseSafe = leaseTTL - 500*time.Millisecond
	// leaseRecheck is how often a waiter looks for an expired lease, of which no watcher is told.
	leaseRecheck = 250 * time.Millisecond
)

// leaseRecord is the value of the lease's key.
type leaseRecord struct {
	Version int    `json:"version"`
	Holder  string `json:"holder"`
	Token   string `json:"token"` // tells apart two holders of one name
}

// Lease is the right to be the cluster's ResourceManager, or to upload an object. It renews itself
// every second, and passes to another 5 s after its holder has died.
type Lease struct {
	bucket   jetstream.KeyValue
	key      string
	record   []byte
	revision uint64
	renewed  atomic.Pointer[time.Time] // when the last renewal that succeeded was sent
	lost     chan struct{}
	stop     context.CancelFunc
	stopped  chan struct{}
}

// AcquireLease blocks until the lease is free and taken. A released one is taken at once. The
// lease outlives ctx.
func (c *Conn) AcquireLease(ctx context.Context, holder string) (*Lease, error) {
	return c.acquire(ctx, leaseKey, holder)
}

func (c *Conn) acquire(ctx context.Context, key, holder string) (*Lease, error) {
	bucket, err := ask(ctx, func(try context.Context) (jetstream.KeyValue, error) { return c.js.KeyValue(try, leaseBucket) })
	if err != nil {
		return nil, explainMissing(leaseBucket, err)
	}
	record, err := json.Marshal(leaseRecord{Version: wire.Version, Holder: holder, Token: rand.Text()})
	if err != nil {
		return nil, err
	}
	changed := make(chan struct{}, 1)
	watch, err := c.subscribe("$KV."+leaseBucket+"."+key, func(msg *nats.Msg) {
		if len(msg.Data) == 0 { // a release, not a claim or a renewal
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = watch.Unsubscribe() }()
	for {
		sent := time.Now()
		try, cancel := context.WithTimeout(ctx, firstTry)
		revision, err := bucket.Create(try, key, record)
		cancel()
		if err == nil {
			renewing, stop := context.WithCancel(context.Background())
			l := &Lease{bucket: bucket, key: key, record: record, revision: revision, lost: make(chan struct{}), stop: stop, stopped: make(chan struct{})}
			l.renewed.Store(&sent)
			go l.keep(renewing)
			return l, nil
		}
		if c.nats.IsClosed() {
			return nil, fmt.Errorf("take the lease %q: %w", key, err)
		}
		select {
		case <-changed:
		case <-time.After(leaseRecheck):
		case <-ctx.Done():
			return nil, fmt.Errorf("take the lease %q: %w", key, ctx.Err())
		}
	}
}

func (l *Lease) keep(ctx context.Context) {
	defer close(l.stopped)
	for {
		safeUntil := l.Renewed().Add(leaseSafe)
		if !contexts.Delay(ctx, min(leaseRenew, time.Until(safeUntil))) {
			return
		}
		sent := time.Now()
		try, cancel := context.WithTimeout(ctx, min(leaseRenew, safeUntil.Sub(sent)))
		err := l.renew(try)
		cancel()
		switch {
		case err == nil:
			l.renewed.Store(&sent)
		case errors.Is(err, errLeaseGone), !time.Now().Before(safeUntil):
			close(l.lost)
			return
		}
	}
}

var errLeaseGone = errors.New("the lease has expired or has another holder")

func (l *Lease) renew(ctx context.Context) error {
	revision, err := l.bucket.Update(ctx, l.key, l.record, l.revision)
	if errors.Is(err, jetstream.ErrKeyExists) { // the revision is not the last
		if err = l.findRevision(ctx); err == nil {
			revision, err = l.bucket.Update(ctx, l.key, l.record, l.revision)
		}
	}
	if err == nil {
		l.revision = revision
	}
	return err
}

// findRevision catches up with a renewal that was stored although its answer was lost.
func (l *Lease) findRevision(ctx context.Context) error {
	entry, err := l.bucket.Get(ctx, l.key)
	if errors.Is(err, jetstream.ErrKeyNotFound) || err == nil && !bytes.Equal(entry.Value(), l.record) {
		return errLeaseGone
	}
	if err == nil {
		l.revision = entry.Revision()
	}
	return err
}

// Renewed returns when NATS was last known to be within reach.
func (l *Lease) Renewed() time.Time { return *l.renewed.Load() }

// Held reports whether nobody else can have the lease yet. It reads the clock, so unlike
// [Lease.Lost] it is right at the very moment that a frozen process wakes.
func (l *Lease) Held() bool { return time.Since(l.Renewed()) < leaseSafe }

// Lost is closed when the lease could not be renewed in time. The holder must stop acting at once.
func (l *Lease) Lost() <-chan struct{} { return l.lost }

// Release gives the lease up, and takes at most a second. If NATS is away, the lease expires.
func (l *Lease) Release() {
	l.stop()
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	// A renewal that was just abandoned may still be stored between the two calls.
	for l.findRevision(ctx) == nil {
		if err := l.bucket.Delete(ctx, l.key, jetstream.LastRevision(l.revision)); !errors.Is(err, jetstream.ErrKeyExists) {
			return
		}
	}
}
