package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
)

const (
	// A reader asks for more when it has visited half of a pull. Given only bytes, the client would make
	// a queue of a million places for each reader.
	pullMessages, pullBytes = 512, 4 << 20
	// readPatience is how long a reader waits for a stored message before it checks that the
	// message has not been removed meanwhile.
	readPatience = 2 * time.Second
	// readerLifetime is how long the server remembers a reader that has gone without a word.
	readerLifetime = 10 * time.Second
	// readerHeartbeat is how often the server shows an idle reader that it is still remembered.
	readerHeartbeat = 500 * time.Millisecond
)

// streamReader goes once, in order, through the messages of a stream that match a subject. It
// does the work of the client's ordered consumer, which cannot be stopped while NATS is away.
type streamReader struct {
	conn      *Conn
	stream    jetstream.Stream
	subject   string
	visit     func(jetstream.Msg) error
	consumer  string                    // the name of the one that the server may have
	messages  jetstream.MessagesContext // nil until needed
	delivered uint64                    // how many of them have been visited
	position  uint64                    // the stream sequence last visited
}

// read visits what is stored on subject. If until is not nil, it first follows until that closes.
func (c *Conn) read(ctx context.Context, name, subject string, until <-chan struct{}, visit func(jetstream.Msg) error) error {
	stream, err := c.stream(ctx, name)
	if err != nil {
		return explainMissing(name, err)
	}
	r := &streamReader{conn: c, stream: stream, subject: subject, visit: visit}
	defer r.close()
	if until != nil {
		if err := r.follow(ctx, until); err != nil {
			return err
		}
	}
	return r.catchUp(ctx)
}

func (r *streamReader) follow(ctx context.Context, until <-chan struct{}) error {
	following, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-until:
			stop()
		case <-following.Done():
		}
	}()
	for following.Err() == nil {
		if _, err := r.step(ctx, following); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *streamReader) catchUp(ctx context.Context) error {
	for {
		last, err := lastMessage(ctx, r.stream, r.subject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return r.explain(err)
		}
		for arrived := true; arrived; {
			if r.position >= last.Sequence {
				return nil
			}
			wait, cancel := context.WithTimeout(ctx, readPatience)
			arrived, err = r.step(ctx, wait)
			cancel()
			if err != nil {
				return err
			}
		}
	}
}

// step visits the next message, if it arrives before wait ends.
func (r *streamReader) step(ctx, wait context.Context) (arrived bool, err error) {
	for wait.Err() == nil {
		if r.messages == nil {
			if err := r.open(wait); err != nil {
				r.close()
				if wait.Err() == nil && !unanswered(err) && !r.conn.isBeingRemade(wait, r.stream.CachedInfo().Config.Name, err) {
					return false, r.explain(err)
				}
				contexts.Delay(wait, retryWait)
				continue
			}
		}
		var meta *jetstream.MsgMetadata
		msg, err := r.messages.Next(jetstream.NextContext(wait))
		if err == nil {
			meta, err = msg.Metadata()
		}
		if err == nil && meta.Sequence.Consumer == r.delivered+1 {
			r.delivered, r.position = meta.Sequence.Consumer, meta.Sequence.Stream
			return true, r.visit(msg)
		}
		r.close() // a message or the consumer may have been lost
	}
	return false, ctx.Err()
}

func (r *streamReader) explain(err error) error {
	if r.conn.refused.Load() {
		return r.conn.errRefused()
	}
	if errors.Is(err, wire.CodeForbidden) {
		return err
	}
	return fmt.Errorf("read %s: %w", r.subject, err)
}

// open makes a consumer that starts after the last message visited.
func (r *streamReader) open(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	r.consumer = rand.Text()
	consumer, err := r.stream.CreateConsumer(ctx, readerConfig(r.consumer, r.subject, r.position+1))
	if err != nil {
		return unwrapForbidden(err)
	}
	r.delivered = 0
	r.messages, err = consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(pullMessages, pullBytes), jetstream.PullHeartbeat(readerHeartbeat))
	return err
}

func readerConfig(name, subject string, start uint64) jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{
		Name: name, FilterSubject: subject, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: start,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: readerLifetime,
	}
}

// close gives the consumer back, since a stream allows only so many. It waits for no answer, as NATS may be away.
func (r *streamReader) close() {
	if r.messages != nil {
		r.messages.Stop()
		r.messages = nil
	}
	if r.consumer != "" {
		_ = r.conn.nats.Publish(r.conn.api()+"CONSUMER.DELETE."+r.stream.CachedInfo().Config.Name+"."+r.consumer, nil) // else it expires
		r.consumer = ""
	}
}
