package standalone

import (
	"context"
	"errors"
	"fmt"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/spark/sparkrest"
	"github.com/wick/wick/services/web/access"
)

func (s *server) status(ctx context.Context, id wire.AppID) (sparkrest.Reply, error) {
	reply := sparkrest.Reply{Action: sparkrest.StatusAction, ID: string(id)}
	switch report, err := submit.Ask(ctx, access.Conn(ctx), wire.AppRoute, wire.AppRef{ID: id}); {
	case errors.Is(err, wire.CodeNotFound):
		reply.Message = err.Error()
	case errors.Is(err, bus.ErrNoAnswer):
		reply.Success, reply.State, reply.Message = true, sparkrest.Unknown, err.Error()
	case err != nil:
		return reply, err
	default:
		reply.Success, reply.State, reply.Message = true, stateOf(report), report.Diagnostics
		reply.Worker = string(lastAttempt(report).Node)
		reply.WorkerAddress = reply.Worker // a node is reached through NATS, and has no port
	}
	return reply, nil
}

func lastAttempt(report wire.AppReport) (none wire.AttemptReport) {
	if n := len(report.Attempts); n > 0 {
		return report.Attempts[n-1]
	}
	return none
}

func stateOf(report wire.AppReport) sparkrest.DriverState {
	switch last := lastAttempt(report); {
	case report.FinalStatus == wire.StatusSucceeded:
		return sparkrest.Finished
	case report.FinalStatus == wire.StatusKilled:
		return sparkrest.Killed
	case report.State == wire.AppFailed && (last.Number == 0 || last.Status == wire.ExitUnknownCause):
		return sparkrest.Error
	case report.State.Ended():
		return sparkrest.Failed
	case report.State == wire.AppRunning:
		return sparkrest.Running
	case last.Number > 1 || last.Diagnostics != "":
		return sparkrest.Relaunching
	}
	return sparkrest.Submitted
}

func (s *server) kill(ctx context.Context, id wire.AppID) (sparkrest.Reply, error) {
	reply := sparkrest.Reply{Action: sparkrest.KillAction, ID: string(id)}
	report, err := submit.Ask(ctx, access.Conn(ctx), wire.AppRoute, wire.AppRef{ID: id})
	if err == nil && !report.State.Ended() {
		report, err = submit.Ask(ctx, access.Conn(ctx), wire.KillRoute, wire.AppRef{ID: id})
		reply.Success = err == nil && (!report.State.Ended() || report.State == wire.AppKilled)
	}
	switch {
	case errors.Is(err, wire.CodeNotFound):
		reply.Message = err.Error()
	case err != nil:
		return reply, err
	case reply.Success:
		reply.Message = fmt.Sprintf("%s is being killed", id)
	default:
		reply.Message = fmt.Sprintf("%s has already ended as %s", id, stateOf(report))
	}
	return reply, nil
}
