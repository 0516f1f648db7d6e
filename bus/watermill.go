package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// sequenceKey is the metadata that holds a received message's place in its stream.
	sequenceKey = "wick-sequence"
	// ackWait is how soon a message comes again when the process that had it has died.
	ackWait         = 3 * time.Second
	redeliveryDelay = time.Second
)

func watermillLogger() watermill.LoggerAdapter {
	return watermill.NewSlogLoggerWithLevelMapping(slog.Default(), map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
}

// newMessage makes a Watermill message that ctx bounds, and whose metadata is its trace context.
func newMessage(ctx context.Context, id string, payload []byte) *message.Message {
	msg := message.NewMessage(id, payload)
	msg.Metadata = traceFields(ctx)
	msg.SetContext(ctx)
	return msg
}

// streamPublisher is a Watermill publisher over JetStream. A topic is a subject, metadata become
// headers, and a message's UUID keeps it from being stored twice.
type streamPublisher struct{ conn *Conn }

func (p streamPublisher) Publish(topic string, messages ...*message.Message) error {
	for _, m := range messages {
		msg := &nats.Msg{Subject: topic, Header: headerOf(m.Metadata), Data: m.Payload}
		if err := p.conn.store(m.Context(), msg, m.UUID); err != nil {
			return err
		}
	}
	return nil
}

// Close leaves the connection, which is shared, open.
func (streamPublisher) Close() error { return nil }

// streamSubscriber is a Watermill subscriber over a durable JetStream consumer. It hands over one
// message at a time, in order. The consumer outlives it.
type streamSubscriber struct {
	conn            *Conn
	stream, durable string

	closed  context.Context
	cancel  context.CancelCauseFunc // with the reason, if delivery failed
	running sync.WaitGroup
}

func newStreamSubscriber(conn *Conn, stream, durable string) *streamSubscriber {
	closed, cancel := context.WithCancelCause(context.Background())
	return &streamSubscriber{conn: conn, stream: stream, durable: durable, closed: closed, cancel: cancel}
}

// Subscribe leaves a failure for Close to return. A router whose subscription fails waits out its
// close time-out and leaks goroutines, while one whose channel closes stops at once.
func (s *streamSubscriber) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	out := make(chan *message.Message)
	if err := s.start(ctx, topic, out); err != nil {
		s.cancel(err)
		close(out)
	}
	return out, nil
}

func (s *streamSubscriber) start(ctx context.Context, topic string, out chan<- *message.Message) error {
	consumer, err := ask(ctx, func(try context.Context) (jetstream.Consumer, error) {
		return s.conn.js.CreateOrUpdateConsumer(try, s.stream, jetstream.ConsumerConfig{
			Durable: s.durable, FilterSubject: topic,
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: 1,
		})
	})
	if err != nil {
		return explainMissing(s.stream, err)
	}
	// A server that dies takes the request for messages with it. Missed heartbeats have it sent again.
	messages, err := consumer.Messages(jetstream.PullHeartbeat(pingInterval), jetstream.WithMessagesErrOnMissingHeartbeat(false))
	if err != nil {
		return fmt.Errorf("consume %s: %w", s.stream, err)
	}
	s.running.Go(func() {
		defer close(out)
		defer messages.Stop()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.closed, cancel)()
		for ctx.Err() == nil {
			msg, err := messages.Next(jetstream.NextContext(ctx))
			if err == nil {
				deliver(ctx, msg, out)
			} else if ctx.Err() == nil {
				s.cancel(fmt.Errorf("consume %s: %w", s.stream, err))
				return
			}
		}
	})
	return nil
}

// deliver passes on the handler's verdict. If that is lost, the message comes again after ackWait.
func deliver(ctx context.Context, msg jetstream.Msg, out chan<- *message.Message) {
	meta, err := msg.Metadata()
	if err != nil {
		slog.Warn("skipped a message that is not from JetStream", "subject", msg.Subject(), "error", err)
		return
	}
	m := message.NewMessage(msg.Headers().Get(jetstream.MsgIDHeader), msg.Data())
	m.Metadata.Set(sequenceKey, strconv.FormatUint(meta.Sequence.Stream, 10))
	m.SetContext(withTrace(ctx, msg.Headers()))
	select {
	case out <- m:
	case <-ctx.Done():
		_ = msg.Nak()
		return
	}
	for {
		select {
		case <-m.Acked():
			_ = msg.Ack()
			return
		case <-m.Nacked():
			_ = msg.NakWithDelay(redeliveryDelay)
			return
		case <-ctx.Done():
			_ = msg.Nak() // so that the next subscriber need not wait for it
			return
		case <-time.After(ackWait / 3):
			_ = msg.InProgress()
		}
	}
}

// Close returns the failure that ended delivery, if one did.
func (s *streamSubscriber) Close() error {
	s.cancel(nil)
	s.running.Wait()
	if err := context.Cause(s.closed); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
