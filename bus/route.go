package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
)

// ErrNoAnswer says that a request timed out or that nobody serves its subject. The request may
// still have been acted on.
var ErrNoAnswer = errors.New("no answer")

// ErrWithheld, returned by a handler, sends no reply, so that another server of the subject may answer.
var ErrWithheld = errors.New("the answer was withheld")

// passingErrCodes are JetStream's answers while its servers start or choose a leader.
var passingErrCodes = []jetstream.ErrorCode{
	10004, // the cluster's results are incomplete
	10005, // too few servers are up for the replicas
	10008, // temporarily unavailable
	10009, // not the leader
	10118, // the stream is offline
	10158, // a message with this id is still being stored
}

// unanswered reports whether a request that failed with err is worth repeating.
func unanswered(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return slices.Contains(passingErrCodes, refusal.ErrorCode)
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) ||
		errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, nats.ErrReconnectBufExceeded) ||
		errors.Is(err, nats.ErrTimeout) || errors.Is(err, nats.ErrDisconnected)
}

// answer is the body of a reply. It has at most one field: none stands for the zero Reply.
type answer[Reply any] struct {
	Reply Reply       `json:"reply,omitzero"`
	Error *wire.Error `json:"error,omitempty"`
}

// Call sends the request once, and waits until ctx's deadline or, if it has none, for 5 s. It fails
// with [ErrNoAnswer], with the server's [*wire.Error], or with the error of a cancelled ctx.
func Call[Req, Reply any](ctx context.Context, c *Conn, r wire.Route[Req, Reply], req Req) (Reply, error) {
	return callBy(ctx, c, c.nats.RequestMsgWithContext, r, req)
}

func callBy[Req, Reply any](ctx context.Context, c *Conn, request func(context.Context, *nats.Msg) (*nats.Msg, error), r wire.Route[Req, Reply], req Req) (Reply, error) {
	var none Reply
	msg, err := encodeMessage(ctx, string(r), req, maxRequest)
	if err != nil {
		return none, err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, answerTimeout)
		defer cancel()
	}
	msg, err = request(ctx, msg)
	switch {
	case err != nil && c.refused.Load():
		return none, c.errRefused()
	case unanswered(err):
		return none, fmt.Errorf("%w on %s: %w", ErrNoAnswer, r, err)
	case err != nil:
		return none, fmt.Errorf("call %s: %w", r, err)
	}
	got, err := decodeMessage[answer[Reply]](msg, maxReply)
	switch {
	case err != nil:
		return none, fmt.Errorf("%w on %s, only a malformed one: %w", ErrNoAnswer, r, err)
	case got.Error != nil:
		return none, got.Error
	}
	return got.Reply, nil
}

// callPatiently repeats a call that is safe to repeat, for as long as an outage may last.
func callPatiently[Req, Reply any](ctx context.Context, c *Conn, r wire.Route[Req, Reply], req Req) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, maxOutage)
	defer cancel()
	return insist(ctx, func(try context.Context) (Reply, error) { return Call(try, c, r, req) })
}

// Serve answers requests in order, one at a time, and returns once the server has the interest. A
// malformed request is refused. An error that is not an [*wire.Error], or a panic, reaches the caller
// as [wire.CodeInternal].
func Serve[Req, Reply any](c *Conn, r wire.Route[Req, Reply], handle func(context.Context, Req) (Reply, error)) (*Subscription, error) {
	return c.listen(string(r), func(ctx context.Context, msg *nats.Msg) { respond(ctx, c, msg, handle) })
}

func respond[Req, Reply any](ctx context.Context, c *Conn, msg *nats.Msg, handle func(context.Context, Req) (Reply, error)) {
	var reply Reply
	err := dispatch(ctx, msg, func(ctx context.Context, req Req) (err error) {
		reply, err = handle(ctx, req)
		return err
	})
	if msg.Reply == "" || errors.Is(err, ErrWithheld) {
		return
	}
	var out *nats.Msg
	if err == nil {
		out, err = encodeMessage(ctx, msg.Reply, answer[Reply]{Reply: reply}, maxReply)
	}
	if err != nil {
		out, err = encodeMessage(ctx, msg.Reply, answer[Reply]{Error: asError(err)}, maxReply)
	}
	if err == nil {
		err = c.nats.PublishMsg(out)
	}
	if err != nil && !c.nats.IsClosed() {
		slog.Warn("cannot answer a request", "subject", msg.Subject, "error", err)
	}
}

func asError(err error) *wire.Error {
	code := wire.CodeInternal
	if coded, ok := errors.AsType[*wire.Error](err); ok {
		code = coded.Code
	}
	return &wire.Error{Code: code, Message: err.Error()}
}

// Publish sends m at most once, and does not wait for the server.
func Publish[M any](ctx context.Context, c *Conn, t wire.Topic[M], m M) error {
	msg, err := encodeMessage(ctx, string(t), m, maxRequest)
	if err != nil {
		return err
	}
	if err := c.nats.PublishMsg(msg); err != nil {
		return fmt.Errorf("publish on %s: %w", t, err)
	}
	return nil
}

// Subscribe handles messages in order, one at a time, and returns once the server has the interest.
// A malformed message, or a handler's panic, is logged.
func Subscribe[M any](c *Conn, t wire.Topic[M], handle func(context.Context, M)) (*Subscription, error) {
	return c.listen(string(t), func(ctx context.Context, msg *nats.Msg) {
		_ = dispatch(ctx, msg, func(ctx context.Context, m M) error { // it logs, and there is nobody to answer
			handle(ctx, m)
			return nil
		})
	})
}

// dispatch decodes msg for handle, and shields the process from both.
func dispatch[M any](ctx context.Context, msg *nats.Msg, handle func(context.Context, M) error) (err error) {
	m, err := decodeMessage[M](msg, maxRequest)
	if app, ok := wire.AppOfSubject(msg.Subject); ok && err == nil {
		ctx, err = context.WithValue(ctx, appKey{}, app), app.Validate()
	}
	if err != nil {
		slog.Warn("refused a malformed message", "subject", msg.Subject, "error", err)
		return wire.Errorf(wire.CodeInvalid, "malformed message on %s: %v", msg.Subject, err)
	}
	defer func() {
		if p := recover(); p != nil {
			slog.Error("a handler panicked", "subject", msg.Subject, "panic", p, "stack", string(debug.Stack()))
			err = wire.Errorf(wire.CodeInternal, "the handler of %s panicked: %v", msg.Subject, p)
		}
	}()
	return handle(ctx, m)
}

type appKey struct{}

// AppOf returns, in a handler, the valid id of the application on whose subject the message came.
func AppOf(ctx context.Context) wire.AppID {
	app, _ := ctx.Value(appKey{}).(wire.AppID)
	return app
}

// Subscription is a running [Serve] or [Subscribe]. Up to 64 MiB of messages wait for
// its handler; more are dropped, with a warning.
type Subscription struct {
	sub    *nats.Subscription
	cancel context.CancelFunc
}

func (c *Conn) listen(subject string, handle func(context.Context, *nats.Msg)) (*Subscription, error) {
	ctx, cancel := context.WithCancel(context.Background())
	sub, err := c.subscribe(subject, func(msg *nats.Msg) { handle(withTrace(ctx, msg.Header), msg) })
	if err != nil {
		cancel()
		return nil, err
	}
	return &Subscription{sub: sub, cancel: cancel}, nil
}

// Close stops delivery and cancels the context of a running handler, without waiting for it.
func (s *Subscription) Close() {
	_ = s.sub.Unsubscribe() // fails only if already closed
	s.cancel()
}

// AwaitHandlers returns once every message that has arrived has been handled, or ctx has ended. It
// makes no round trip.
func (c *Conn) AwaitHandlers(ctx context.Context) {
	handled := make(chan struct{})
	if c.nats.Barrier(func() { close(handled) }) != nil {
		return // the connection is closed
	}
	select {
	case <-handled:
	case <-ctx.Done():
	}
}
