package submitcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
	"github.com/wick/wick/internal/client/program"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/config/timezone"
	"github.com/wick/wick/internal/report/display"
	"github.com/wick/wick/internal/spark/sparklog"
	"github.com/wick/wick/internal/spark/sparkrest"
)

const (
	// The protocol has no way to wait, so a status is polled, ever less often.
	firstPoll, lastPoll = 50 * time.Millisecond, time.Second
	// restPatience is how long the server may be away before its application is lost from sight.
	restPatience = 15 * time.Minute
	restKillWait = 20 * time.Second
)

// REST is the path to a standalone master by Spark's REST protocol.
type REST struct{ client *sparkrest.Client }

// FindREST reports whether the plan asks for the REST protocol and a server answers. If none does, it
// writes a warning, and the caller goes on by NATS.
func (p Plan) FindREST(ctx context.Context, warnings io.Writer) (_ REST, found bool, err error) {
	if !p.Master.Standalone || !settings.RESTSubmission.Get(p.Settings) {
		return REST{}, false, nil
	}
	client, err := sparkrest.Find(ctx, p.Master.Addresses(), func(address string) (string, error) { return p.restToken(ctx, address) })
	if errors.Is(err, sparkrest.ErrNoServer) {
		fmt.Fprintf(warnings, "natsctl: warning: %v; trying NATS there\n", err)
		return REST{}, false, nil
	}
	return REST{client}, err == nil, err
}

// restToken returns the master's token, or else that of a file, or else a new one if the server is the home's own.
func (p Plan) restToken(ctx context.Context, address string) (string, error) {
	if p.Master.Token != "" {
		return p.Master.Token, nil
	}
	if path := os.Getenv(sparkrest.TokenFileEnv); path != "" {
		token, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", sparkrest.TokenFileEnv, err)
		}
		return strings.TrimSpace(string(token)), nil
	}
	at, err := p.home.Addresses()
	if err != nil || at.REST != "spark://"+address {
		return "", nil // the server says what it needs
	}
	conn, err := submit.Connect(ctx, at.URL)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	token, err := submit.Ask(ctx, conn, wire.TokenRoute, wire.TokenRequest{Lifetime: wire.DefaultTokenLifetime})
	return token.Text, err
}

// Status writes a submission's state.
func (r REST) Status(ctx context.Context, id string, w io.Writer) error {
	status, err := r.client.Status(ctx, id)
	if err == nil {
		_, err = fmt.Fprintln(w, describe(status))
	}
	return err
}

// Kill ends a submission, unless it has ended, and writes its final state.
func (r REST) Kill(ctx context.Context, id string, w io.Writer) error {
	if _, err := r.client.Kill(ctx, id); err != nil {
		if status, _ := r.client.Status(ctx, id); !status.State.Ended() {
			return err
		}
	}
	status, err := r.await(ctx, id, func(sparkrest.Reply) {})
	if err == nil {
		_, err = fmt.Fprintln(w, describe(status))
	}
	return err
}

func describe(status sparkrest.Reply) string {
	return display.Block(strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", status.ID, status.State, status.Message), ": "))
}

// await returns the final status, and calls changed with each new state before that.
func (r REST) await(ctx context.Context, id string, changed func(sparkrest.Reply)) (last sparkrest.Reply, err error) {
	answered := time.Now()
	for pause := firstPoll; ; pause = min(2*pause, lastPoll) {
		switch status, err := r.client.Status(ctx, id); {
		case errors.Is(err, sparkrest.ErrNoServer) && time.Since(answered) < restPatience:
		case err != nil || status.State.Ended():
			return status, err
		default:
			if status.State != last.State {
				changed(status)
			}
			last, answered = status, time.Now()
		}
		if !contexts.Delay(ctx, pause) {
			return last, context.Cause(ctx)
		}
	}
}

// runByREST uploads nothing: the protocol names files by paths, which the nodes must share.
func (l *launch) runByREST(ctx context.Context, rest REST) error {
	binary, err := l.source.Build(ctx, program.HostPlatform, l.home.Path(buildCache))
	if err != nil {
		return err
	}
	needed := false // by a node, for this attempt or the next; a later build then removes it
	defer func() {
		if !needed {
			binary.Release()
		}
	}()
	req, err := l.restRequest(binary.Path)
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	// A request on its way cannot be called back, and only its answer says what to kill.
	created, err := rest.client.Create(context.WithoutCancel(ctx), req)
	needed = err == nil || errors.Is(err, sparkrest.ErrNoServer)
	if errors.Is(err, sparkrest.ErrNoServer) {
		return fmt.Errorf("the application may or may not have been submitted: %w", err)
	}
	if err != nil {
		return err
	}
	l.handedOver()
	ended, err := l.stayWithREST(ctx, rest, created.ID)
	needed = !ended
	return err
}

func (l *launch) restRequest(binary string) (req sparkrest.CreateRequest, err error) {
	if err := program.Check(binary, program.HostPlatform); err != nil {
		return req, err
	}
	if err := submit.CheckText(l.args, l.Env); err != nil {
		return req, err
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return req, err
	}
	req = sparkrest.CreateRequest{
		ClientVersion: sparklog.SparkVersion, Program: (&url.URL{Scheme: "file", Path: binary}).String(),
		Args: append([]string{}, l.args...), Env: maps.Clone(l.Env), Properties: l.Settings.ForSpark(),
	}
	req.Env[sparkrest.UserEnv] = cmp.Or(req.Env[sparkrest.UserEnv], submit.UserName())
	req.Env[submit.WorkDirEnv], err = submit.WorkDir()
	return req, errors.Join(err, timezone.Attach(req.Env))
}

// stayWithREST takes signals as [launch.stayWith] does.
func (l *launch) stayWithREST(ctx context.Context, rest REST, id string) (ended bool, err error) {
	console := &console{w: l.Err, quiet: settings.Quiet.Get(l.Settings)}
	console.say(id)
	show := func(status sparkrest.Reply) {
		if !console.quiet || status.State.Ended() && status.State != sparkrest.Finished {
			console.say(describe(status))
		}
	}
	var last sparkrest.Reply
	if settings.WaitAppCompletion.Get(l.Settings) {
		last, err = rest.await(ctx, id, show)
	} else {
		last, err = rest.client.Status(ctx, id)
	}
	switch cause, signalled := contexts.SignalOf(ctx); {
	case err == nil:
		if show(last); last.State.Ended() && last.State != sparkrest.Finished {
			return true, Exit(1)
		}
		return last.State.Ended(), nil
	case contexts.Terminated(ctx):
		killing, cancel := context.WithTimeout(context.WithoutCancel(ctx), restKillWait)
		defer cancel()
		if err = rest.Kill(killing, id, l.Err); err != nil {
			console.say(fmt.Sprintf("natsctl: %s may still be running: %v", id, err))
		}
		return err == nil, Exit(cause.ExitCode())
	case signalled:
		console.say("Detached; the application goes on. To end it, run this command with --kill " + id + " in place of the program.")
		return false, Exit(cause.ExitCode())
	}
	return false, fmt.Errorf("following %s: %w", id, err)
}
