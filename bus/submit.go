package bus

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/wick/wick/bus/wire"
)

const (
	submitConsumer = "wick-rm"
	// maxSubmission leaves room for the records and orders that wrap a submission.
	maxSubmission = 512 << 10
)

// SubmissionEvent is a submit event as the ResourceManager gets it.
type SubmissionEvent struct {
	wire.Submission
	// Seq is the event's place in the stream. It rises, and is the same when an event comes again.
	Seq uint64
	// Err says why the event cannot be used. Submission then holds whatever could be read.
	Err error
}

// Submit returns once the event is on disk. Its JSON may take up to 512 KiB.
func (c *Conn) Submit(ctx context.Context, s wire.Submission) error {
	s.Version = wire.Version
	payload, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := checkSubmissionSize(payload); err != nil {
		return err
	}
	if c.mediated() {
		_, err := callManager(ctx, c, wire.SubmitRoute, s)
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, failoverPatience)
	defer cancel()
	if err := (streamPublisher{c}).Publish(wire.SubmitSubject, newMessage(ctx, rand.Text(), payload)); err != nil {
		return fmt.Errorf("store the submit event: %w", err)
	}
	return nil
}

func checkSubmissionSize(payload []byte) error {
	if len(payload) > maxSubmission {
		return wire.Errorf(wire.CodeInvalid, "the submission's arguments, settings and variables take %d bytes, and the limit is %d; pass large values in a file",
			len(payload), maxSubmission)
	}
	return nil
}

// ConsumeSubmissions hands over submit events one at a time, in order, and blocks until ctx ends,
// when it returns nil. An event comes again, ahead of all later ones, until handle returns nil for
// it, and may come again after a restart. One that makes handle panic is logged and dropped.
func (c *Conn) ConsumeSubmissions(ctx context.Context, handle func(context.Context, SubmissionEvent) error) error {
	logger := watermillLogger()
	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: answerTimeout}, logger)
	if err != nil {
		return err
	}
	retry := middleware.Retry{MaxRetries: 3, InitialInterval: 50 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2}
	router.AddMiddleware(retry.Middleware, dropOnPanic, middleware.Recoverer)
	subscriber := newStreamSubscriber(c, submitStream, submitConsumer)
	router.AddConsumerHandler("submissions", wire.SubmitSubject, subscriber, func(m *message.Message) error {
		return handle(m.Context(), decodeSubmission(m))
	})
	if err = router.Run(ctx); err != nil {
		_ = router.Close() // it never started, and err says why
	}
	if err = errors.Join(err, subscriber.Close()); ctx.Err() != nil {
		return nil
	}
	return err
}

// dropOnPanic keeps one event from blocking all those behind it for ever.
func dropOnPanic(next message.HandlerFunc) message.HandlerFunc {
	return func(m *message.Message) ([]*message.Message, error) {
		out, err := next(m)
		if _, panicked := errors.AsType[middleware.RecoveredPanicError](err); panicked {
			slog.Error("dropped a submit event whose handler panicked", "seq", m.Metadata.Get(sequenceKey), "error", err)
			return nil, nil
		}
		return out, err
	}
}

func decodeSubmission(m *message.Message) SubmissionEvent {
	var event SubmissionEvent
	event.Seq, _ = strconv.ParseUint(m.Metadata.Get(sequenceKey), 10, 64) // the subscriber wrote it
	switch err := json.Unmarshal(m.Payload, &event.Submission); {
	case err != nil:
		event.Err = wire.Errorf(wire.CodeInvalid, "the submit event is not the JSON of a submission: %v", err)
	case event.Version < 0 || event.Version > wire.Version:
		event.Err = wire.Errorf(wire.CodeInvalid, "the submit event has version %d, and this cluster reads version %d", event.Version, wire.Version)
	default:
		event.Err = checkSubmissionSize(m.Payload)
	}
	return event
}
