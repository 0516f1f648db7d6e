package bus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/wick/wick/internal/await"
)

// ProfileKind says what to learn of a worker.
type ProfileKind string

// The kinds of profile. The first two are in pprof's format, and the last is text.
const (
	ProfileCPU       ProfileKind = "cpu"
	ProfileHeap      ProfileKind = "heap"
	ProfileGoroutine ProfileKind = "goroutine"
)

const (
	// MaxProfileDuration bounds a CPU profile.
	MaxProfileDuration = 5 * time.Minute
	// ProfilePieceBytes bounds the data of a [ProfilePiece], which JSON makes a third longer.
	ProfilePieceBytes = 512 << 10
	// ProfilePatience is how long each side of a profile waits for the other's next message.
	ProfilePatience = 10 * time.Second

	maxProfileBytes = 256 << 20
	profilePoll     = 50 * time.Millisecond
	profileTry      = 2 * time.Second
)

// The frames between an executor and its worker that make a profile. Neither is relayed.
const (
	FrameProfile  FrameKind = 18 // to the worker: a ProfileOrder, which ends any earlier one of its kind
	FrameProfiled FrameKind = 37 // from the worker: a ProfileResult
)

// ProfileRoute is served by a registered executor.
func ProfileRoute(a AppID, e ExecutorID) Route[ProfileRequest, ProfilePiece] {
	return Route[ProfileRequest, ProfilePiece](a.subject("executor." + strconv.Itoa(int(e)) + ".profile"))
}

// ProfileRequest asks for a piece of a profile, and the first with its ID starts that profile. It may
// be repeated.
type ProfileRequest struct {
	ID       uint64        `json:"id,string"` // random
	Kind     ProfileKind   `json:"kind"`
	Duration time.Duration `json:"duration,omitempty"` // of a CPU profile, in nanoseconds
	Offset   int64         `json:"offset,omitempty"`
	// Abandon asks for nothing, and lets another profile of the kind start at once.
	Abandon bool `json:"abandon,omitempty"`
}

// Validate refuses a profile that no worker would take.
func (r ProfileRequest) Validate() error {
	switch {
	case r.Kind != ProfileCPU && r.Kind != ProfileHeap && r.Kind != ProfileGoroutine:
		return Errorf(CodeInvalid, "%.40q is not a kind of profile: use %s, %s or %s", r.Kind, ProfileCPU, ProfileHeap, ProfileGoroutine)
	case r.Kind == ProfileCPU && (r.Duration <= 0 || r.Duration > MaxProfileDuration):
		return Errorf(CodeInvalid, "a CPU profile cannot last %v: give a time above zero and up to %v", r.Duration, MaxProfileDuration)
	case r.Offset < 0:
		return Errorf(CodeInvalid, "a profile has no offset %d", r.Offset)
	}
	return nil
}

// ProfilePiece is what follows the offset that was asked for. It is empty until the profile is ready.
type ProfilePiece struct {
	Data []byte `json:"data,omitempty"`
	Last bool   `json:"last,omitempty"`
}

// ProfileOrder is the JSON body of [FrameProfile]. The profile goes through a file, so that the
// executor needs no memory for it.
type ProfileOrder struct {
	ID       uint64        `json:"id,string"`
	Kind     ProfileKind   `json:"kind"`
	Duration time.Duration `json:"duration,omitempty"`
	Path     string        `json:"path"` // an empty file
}

// ProfileResult is the JSON body of [FrameProfiled].
type ProfileResult struct {
	ID    uint64 `json:"id,string"`
	Error string `json:"error,omitempty"`
}

// Profile writes to w a profile of an executor's worker, of up to 256 MiB. Only a CPU profile has a
// duration, for which the call blocks. Nothing is written until the worker has the whole profile.
//
// It fails with [CodeInvalid] for a bad kind or duration, with [CodeNotFound] if the application or the
// executor is unknown or has ended, and with [CodeRefused] while another profile of that kind is being taken.
func (c *Conn) Profile(ctx context.Context, app AppID, executor ExecutorID, kind ProfileKind, duration time.Duration, w io.Writer) error {
	req := ProfileRequest{ID: rand.Uint64(), Kind: kind, Duration: duration}
	if err := errors.Join(app.Validate(), req.Validate()); err != nil {
		return err
	}
	route := ProfileRoute(app, executor)
	defer func() {
		req.Abandon = true
		_ = Topic[ProfileRequest](route).Publish(ctx, c, req) // if it is lost, the executor's patience runs out
	}()
	for heard, started := time.Now(), false; ; {
		try, cancel := context.WithTimeout(ctx, profileTry)
		piece, err := route.Call(try, c, req)
		cancel()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, ErrNoAnswer):
			if err := c.checkLive(ctx, app); err != nil {
				return err
			}
			absent := !started && errors.Is(err, nats.ErrNoResponders)
			if absent || time.Since(heard) > ProfilePatience {
				return Errorf(CodeNotFound, "%s has no running executor %d: it never started, has ended or cannot be reached", app, executor)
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
			await.Delay(ctx, profilePoll) // the next call sees an ended ctx
		}
	}
}

// checkLive fails if the ResourceManager answers that the application has no workers to profile.
func (c *Conn) checkLive(ctx context.Context, app AppID) error {
	ctx, cancel := context.WithTimeout(ctx, profileTry)
	defer cancel()
	switch report, err := AppRoute.Call(ctx, c, AppRef{ID: app}); {
	case errors.Is(err, CodeNotFound):
		return err
	case report.State.Ended():
		return Errorf(CodeNotFound, "%s has ended (%s), and only a running worker can be profiled", app, report.FinalStatus)
	}
	return nil
}
