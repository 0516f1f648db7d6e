package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
)

// What JetStream keeps. The names are part of the wire format.
const (
	submitStream = "WICK_SUBMISSIONS"
	eventStream  = "WICK_EVENTS"
	logStream    = "WICK_LOGS"
	replayStream = "WICK_REPLAYS"
	stagedStream = "WICK_STAGED"
	auditStream  = "WICK_AUDIT"
	objectBucket = "wick-objects"
	objectStream = "OBJ_" + objectBucket
	objectChunks = "$O." + objectBucket + ".C."
	objectMeta   = "$O." + objectBucket + ".M."
	stateBucket  = "wick-state"
	leaseBucket  = "wick-lease"
	bucketPrefix = "KV_" // of the name of a bucket's stream
)

const (
	day = 24 * time.Hour
	// failoverPatience covers JetStream's elections, each of which takes up to 9 s, and a slow disk.
	failoverPatience = 30 * time.Second
	// firstTry is how long a request first waits for its answer. One sent to a dead leader gets none.
	firstTry = 2 * time.Second
	// clusterReplicas lets the streams outlast one server.
	clusterReplicas = 3
	// maxReaders lets each live application be followed. The server's default is 1,000.
	maxReaders = 50_000
	// retryWait separates requests that got no answer.
	retryWait = 100 * time.Millisecond
)

// streamConfigs bounds each stream. When full, submissions, objects and what is staged refuse what is new, while
// the others drop what is oldest.
func streamConfigs(replicas int) []jetstream.StreamConfig {
	return []jetstream.StreamConfig{{
		Name: submitStream, Replicas: replicas, Subjects: []string{wire.SubmitSubject},
		MaxBytes: 256 << 20, MaxAge: 7 * day, Discard: jetstream.DiscardNew, Retention: jetstream.WorkQueuePolicy,
	}, {
		Name: eventStream, Replicas: replicas, Subjects: []string{wire.AnyApp.EventsSubject()},
		MaxBytes: 2 << 30, MaxAge: 30 * day,
	}, {
		Name: logStream, Replicas: replicas, Subjects: []string{wire.AnyApp.LogSubject("*", "*")},
		MaxBytes: 4 << 30, MaxAge: 7 * day,
	}, {
		Name: replayStream, Replicas: replicas, Subjects: []string{wire.AnyApp.ReplaySubject("*")},
		MaxBytes: 1 << 30, MaxAge: 7 * day,
	}, {
		Name: stagedStream, Replicas: replicas, Subjects: []string{wire.AnyApp.StagedSubject(">")},
		MaxBytes: 1 << 30, MaxAge: 30 * day, Discard: jetstream.DiscardNew, MaxMsgsPerSubject: 1,
	}, {
		Name: auditStream, Replicas: replicas, Subjects: []string{wire.AuditSubject("*", "*")},
		MaxBytes: 1 << 30, MaxAge: 400 * day,
	}, {
		// An ordinary object store, spelled out because ObjectStoreConfig cannot turn off direct reads.
		Name: objectStream, Replicas: replicas, Subjects: []string{objectChunks + ">", objectMeta + ">"},
		MaxBytes: 8 << 30, MaxAge: 30 * day, Discard: jetstream.DiscardNew,
		AllowRollup: true, AllowDirect: replicas == 1, // a follower may not have an object yet
	}}
}

func bucketConfigs(replicas int) []jetstream.KeyValueConfig {
	return []jetstream.KeyValueConfig{
		{Bucket: stateBucket, Replicas: replicas, MaxBytes: 1 << 30, TTL: 365 * day},
		{Bucket: leaseBucket, Replicas: replicas, MaxBytes: 1 << 20, TTL: leaseTTL},
	}
}

// insist repeats a request that is safe to repeat, until it is answered or ctx ends.
func insist[T any](ctx context.Context, request func(try context.Context) (T, error)) (T, error) {
	for limit := firstTry; ; {
		try, cancel := context.WithTimeout(ctx, limit)
		reply, err := request(try)
		if try.Err() != nil {
			limit = min(limit+time.Second, answerTimeout) // the server may only be slow
		}
		cancel()
		if !unanswered(err) {
			return reply, unwrapForbidden(err)
		}
		if !contexts.Delay(ctx, retryWait) {
			if errors.Is(err, ErrNoAnswer) {
				return reply, err
			}
			return reply, fmt.Errorf("%w from JetStream: %w", ErrNoAnswer, err)
		}
	}
}

// ask insists for as long as a failover may take.
func ask[T any](ctx context.Context, request func(try context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, failoverPatience)
	defer cancel()
	return insist(ctx, request)
}

// stream opens a stream whose reads all go to its leader, since a follower may be behind.
func (c *Conn) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := ask(ctx, func(try context.Context) (jetstream.Stream, error) {
		stream, err := c.js.Stream(try, name)
		if c.isBeingRemade(try, name, err) {
			err = jetstream.ErrNoStreamResponse
		}
		return stream, err
	})
	if err == nil {
		stream.CachedInfo().Config.AllowDirect = false // the client chooses by this copy
	}
	return stream, err
}

func lastMessage(ctx context.Context, stream jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	return ask(ctx, func(try context.Context) (*jetstream.RawStreamMsg, error) {
		return stream.GetLastMsgForSubject(try, subject)
	})
}

// store returns once JetStream has msg. While there is no answer it tries again until ctx ends,
// and id keeps a repeat from being stored twice.
func (c *Conn) store(ctx context.Context, msg *nats.Msg, id string) error {
	_, err := insist(ctx, func(try context.Context) (*jetstream.PubAck, error) {
		return c.js.PublishMsg(try, msg, jetstream.WithMsgID(id), jetstream.WithRetryAttempts(0))
	})
	return err
}

// explainMissing says what to do about a stream or bucket that does not exist.
func explainMissing(name string, err error) error {
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrBucketNotFound) {
		return fmt.Errorf("this NATS server has no %s; wick-rm creates it when it starts: %w", name, err)
	}
	return fmt.Errorf("open %s in JetStream: %w", name, err)
}
