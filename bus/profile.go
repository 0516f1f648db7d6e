package bus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
)

const (
	maxProfileBytes = 256 << 20
	profilePoll     = 50 * time.Millisecond
	profileTry      = 2 * time.Second
	answerName      = "answer"
)

// Profile writes to w a profile of an executor's worker, of up to 256 MiB. Only a CPU profile has a
// duration, for which the call blocks. Nothing is written until the worker has the whole profile.
//
// It fails with [wire.CodeInvalid] for a bad kind or duration, with [wire.CodeNotFound] if the application or the
// executor is unknown or has ended, and with [wire.CodeRefused] while another profile of that kind is being taken.
func (c *Conn) Profile(ctx context.Context, app wire.AppID, executor wire.ExecutorID, kind wire.ProfileKind, duration time.Duration, w io.Writer) error {
	req := wire.ProfileRequest{ID: rand.Uint64(), Kind: kind, Duration: duration}
	if err := errors.Join(app.Validate(), req.Validate()); err != nil {
		return err
	}
	defer func() {
		req.Abandon = true
		_, _ = c.ProfilePiece(ctx, wire.ExecutorProfile{App: app, Executor: executor, Request: req}) // if it is lost, the executor's patience runs out
	}()
	for heard, started := time.Now(), false; ; {
		piece, err := c.ProfilePiece(ctx, wire.ExecutorProfile{App: app, Executor: executor, Request: req})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, ErrNoAnswer), errors.Is(err, wire.CodeNotRegistered):
			if err := c.checkLive(ctx, app); err != nil {
				return err
			}
			absent := !started && errors.Is(err, wire.CodeNotRegistered)
			if absent || time.Since(heard) > wire.ProfilePatience {
				return wire.Errorf(wire.CodeNotFound, "%s has no running executor %d: it never started, has ended or cannot be reached", app, executor)
			}
		case err != nil:
			return err
		default:
			if req.Offset += int64(len(piece.Data)); req.Offset > maxProfileBytes {
				return fmt.Errorf("the profile is over the limit of %d MiB", maxProfileBytes>>20)
			}
			if len(piece.Data) > 0 {
				_, err = w.Write(piece.Data)
			}
			if err != nil || piece.Last {
				return err
			}
			heard, started = time.Now(), true
		}
		if len(piece.Data) == 0 {
			contexts.Delay(ctx, profilePoll) // the next call sees an ended ctx
		}
	}
}

// ProfilePiece makes one request of a profile. It fails with [wire.CodeNotRegistered] if no such executor listens.
func (c *Conn) ProfilePiece(ctx context.Context, p wire.ExecutorProfile) (piece wire.ProfilePiece, err error) {
	ctx, cancel := context.WithTimeout(ctx, profileTry)
	defer cancel()
	route := wire.ProfileRoute(p.App, p.Executor)
	switch {
	case c.mediated() && p.Request.Abandon:
		return piece, Publish(ctx, c, wire.Topic[wire.ExecutorProfile](wire.WorkerRoute), p)
	case c.mediated():
		return Call(ctx, c, wire.WorkerRoute, p)
	case p.Request.Abandon:
		return piece, Publish(ctx, c, wire.Topic[wire.ProfileRequest](route), p.Request)
	}
	// The answer comes on a subject of the application's own, since it can publish on no other.
	answers, err := c.nats.SubscribeSync(p.App.Subject(fmt.Sprint(answerName, ".", rand.Uint64())))
	if err != nil {
		return piece, err
	}
	defer func() { _ = answers.Unsubscribe() }() // fails only if the connection is closed
	piece, err = callBy(ctx, c, func(ctx context.Context, msg *nats.Msg) (*nats.Msg, error) {
		msg.Reply = answers.Subject
		if err := c.nats.PublishMsg(msg); err != nil {
			return nil, err
		}
		return answers.NextMsgWithContext(ctx)
	}, route, p.Request)
	if errors.Is(err, nats.ErrNoResponders) {
		err = wire.Errorf(wire.CodeNotRegistered, "%s has no executor %d", p.App, p.Executor)
	}
	return piece, err
}

// checkLive fails if the ResourceManager answers that the application has no workers to profile.
func (c *Conn) checkLive(ctx context.Context, app wire.AppID) error {
	ctx, cancel := context.WithTimeout(ctx, profileTry)
	defer cancel()
	switch report, err := Call(ctx, c, wire.AppRoute, wire.AppRef{ID: app}); {
	case errors.Is(err, wire.CodeNotFound):
		return err
	case report.State.Ended():
		return wire.Errorf(wire.CodeNotFound, "%s has ended (%s), and only a running worker can be profiled", app, report.FinalStatus)
	}
	return nil
}
