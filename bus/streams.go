package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// What JetStream keeps. The names are part of the wire format.
const (
	submitStream = "WICK_SUBMISSIONS"
	eventStream  = "WICK_EVENTS"
	logStream    = "WICK_LOGS"
	objectBucket = "wick-objects"
	objectStream = "OBJ_" + objectBucket
	objectChunks = "$O." + objectBucket + ".C."
	objectMeta   = "$O." + objectBucket + ".M."
	stateBucket  = "wick-state"
	leaseBucket  = "wick-lease"
)

const (
	day = 24 * time.Hour
	// provisionTimeout allows for a slow disk: the server syncs several files for each stream.
	provisionTimeout = 30 * time.Second
	// retryWait separates requests that got no answer.
	retryWait = 100 * time.Millisecond
)

// streamConfigs bounds each stream. When full, submissions and objects refuse what is new, while
// events and logs drop what is oldest. Only submissions are synced before they are acknowledged.
func streamConfigs() []jetstream.StreamConfig {
	return []jetstream.StreamConfig{{
		Name: submitStream, Subjects: []string{SubmitSubject},
		MaxBytes: 256 << 20, MaxAge: 7 * day, Discard: jetstream.DiscardNew, Retention: jetstream.WorkQueuePolicy,
	}, {
		Name: eventStream, Subjects: []string{AnyApp.EventsSubject()},
		MaxBytes: 2 << 30, MaxAge: 30 * day, PersistMode: jetstream.AsyncPersistMode,
	}, {
		Name: logStream, Subjects: []string{AnyApp.LogSubject("*", "*")},
		MaxBytes: 4 << 30, MaxAge: 7 * day, PersistMode: jetstream.AsyncPersistMode,
	}, {
		// An ordinary object store, spelled out because ObjectStoreConfig has no PersistMode.
		Name: objectStream, Subjects: []string{objectChunks + ">", objectMeta + ">"},
		MaxBytes: 8 << 30, MaxAge: 30 * day, Discard: jetstream.DiscardNew, PersistMode: jetstream.AsyncPersistMode,
		AllowRollup: true, AllowDirect: true,
	}}
}

func bucketConfigs() []jetstream.KeyValueConfig {
	return []jetstream.KeyValueConfig{
		{Bucket: stateBucket, MaxBytes: 1 << 30, TTL: 365 * day},
		{Bucket: leaseBucket, MaxBytes: 1 << 20, TTL: leaseTTL},
	}
}

// Provision creates the streams and buckets that are missing. Those that exist keep their contents
// and their limits, so an operator may change them.
func (c *Conn) Provision(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, provisionTimeout)
	defer cancel()
	var group errgroup.Group
	for _, cfg := range streamConfigs() {
		group.Go(func() error {
			if _, err := c.js.CreateStream(ctx, cfg); err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
				return fmt.Errorf("create the JetStream stream %s: %w", cfg.Name, err)
			}
			return nil
		})
	}
	for _, cfg := range bucketConfigs() {
		group.Go(func() error {
			if _, err := c.js.CreateKeyValue(ctx, cfg); err != nil && !errors.Is(err, jetstream.ErrBucketExists) {
				return fmt.Errorf("create the JetStream bucket %s: %w", cfg.Bucket, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// store returns once JetStream has msg. While there is no answer it tries again until ctx ends,
// and id keeps a repeat from being stored twice.
func (c *Conn) store(ctx context.Context, msg *nats.Msg, id string) error {
	for {
		try, cancel := context.WithTimeout(ctx, answerTimeout)
		_, err := c.js.PublishMsg(try, msg, jetstream.WithMsgID(id), jetstream.WithRetryAttempts(0))
		cancel()
		if !unanswered(err) {
			return err
		}
		if pause(ctx, retryWait) != nil {
			return fmt.Errorf("%w from JetStream on %s: %w", ErrNoAnswer, msg.Subject, err)
		}
	}
}

// explainMissing says what to do about a stream or bucket that does not exist.
func explainMissing(name string, err error) error {
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrBucketNotFound) {
		return fmt.Errorf("this NATS server has no %s; wick-rm creates it when it starts: %w", name, err)
	}
	return fmt.Errorf("open %s in JetStream: %w", name, err)
}
