package bus

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
)

// lateRenewal stores one just after the first read.
type lateRenewal struct {
	jetstream.KeyValue
	done bool
}

func (b *lateRenewal) Get(ctx context.Context, key string) (jetstream.KeyValueEntry, error) {
	entry, err := b.KeyValue.Get(ctx, key)
	if err == nil && !b.done {
		b.done = true
		_, err = b.Put(ctx, key, entry.Value())
	}
	return entry, err
}

func TestALeaseIsReleasedThoughARenewalWasOnItsWay(t *testing.T) {
	server, err := natsserver.Start(natsserver.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	c, err := Connect(t.Context(), server.URL(), "test", wire.Credentials{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if err := c.Provision(t.Context()); err != nil {
		t.Fatal(err)
	}
	lease, err := c.AcquireLease(t.Context(), "test")
	if err != nil {
		t.Fatal(err)
	}
	lease.stop()
	<-lease.stopped
	bucket := lease.bucket
	lease.bucket = &lateRenewal{KeyValue: bucket}
	lease.Release()
	if _, err := bucket.Get(t.Context(), leaseKey); !errors.Is(err, jetstream.ErrKeyNotFound) {
		t.Errorf("the lease is still held: %v", err)
	}
}
