package launch

import (
	"context"
	"fmt"
	"io"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/settings"
	"github.com/wick/wick/internal/submit"
)

// ExitInterrupted is how a shell reports Ctrl-C.
const ExitInterrupted Exit = 130

// runOnCluster hands the application to the ResourceManager, and follows it.
func (l *launch) runOnCluster(interrupt context.Context) error {
	conn, err := submit.Connect(interrupt, l.Master.URL)
	if err != nil {
		return err
	}
	defer conn.Close()
	app, err := l.submit(interrupt, conn)
	if err != nil {
		return err
	}
	console := &console{w: l.Err}
	console.say(string(app))
	trace.SpanFromContext(interrupt).SetAttributes(attribute.String("wick.app.id", string(app)))
	l.handedOver()

	ctx, release := submit.WhileClusterRuns(interrupt, l.Master.URL)
	defer release()
	var last bus.AppReport
	if settings.WaitAppCompletion.Get(l.Settings) {
		last, err = l.follow(ctx, conn, app, console)
	} else {
		last, err = firstReport(ctx, conn, app)
	}
	switch {
	case err == nil:
		console.conclude(last)
		if last.State.Ended() && last.FinalStatus != bus.StatusSucceeded {
			return Exit(1)
		}
		return nil
	case interrupt.Err() != nil:
		where := string(app)
		if l.Master.URL != "" {
			where += " --master " + l.Master.URL
		}
		console.say(fmt.Sprintf("Detached; the application goes on.\n  follow it:  natsctl logs -f %s\n  end it:     natsctl kill %[1]s", where))
		return ExitInterrupted
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return fmt.Errorf("following %s: %w", app, err)
}

func (l *launch) submit(ctx context.Context, conn *bus.Conn) (bus.AppID, error) {
	var platform string
	if l.source.NeedsBuild() {
		nodes, err := submit.Ask(ctx, conn, bus.NodesRoute, bus.Empty{})
		if err != nil {
			return "", err
		}
		if platform, err = submit.Platform(nodes); err != nil {
			return "", err
		}
	}
	binary, err := l.source.Build(ctx, platform, l.home.Path(buildCache))
	if err != nil {
		return "", err
	}
	defer binary.Release()
	return submit.Submit(ctx, conn, submit.Request{Program: binary.Path, Args: l.args, Mode: l.Mode, Settings: l.Settings, Env: l.Env})
}

func firstReport(ctx context.Context, conn *bus.Conn, app bus.AppID) (bus.AppReport, error) {
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	report, err := submit.Watch(ctx, conn, app, func(bus.AppReport) { enough() })
	if report.ID == app {
		return report, nil
	}
	return report, err
}

// follow reports changes and relays the driver's output. It returns the final report once all the
// output has been written.
func (l *launch) follow(ctx context.Context, conn *bus.Conn, app bus.AppID, console *console) (bus.AppReport, error) {
	group, ctx := errgroup.WithContext(ctx)
	relay := newRelay(conn, app, l.Out, console)
	var last bus.AppReport
	group.Go(func() (err error) {
		defer func() { relay.finish() }()
		last, err = submit.Watch(ctx, conn, app, func(report bus.AppReport) {
			over := max(0, len(report.Attempts)-1)
			for _, attempt := range report.Attempts[:over] { // their output goes before the news of the next
				relay.add(ctx, group, attempt)
				relay.await(attempt)
			}
			console.progress(report)
			for _, attempt := range report.Attempts[over:] {
				relay.add(ctx, group, attempt)
			}
		})
		return err
	})
	err := group.Wait()
	return last, err
}

// relay copies the output of each attempt's ApplicationMaster container, which is the driver's, one
// attempt after another.
type relay struct {
	conn           *bus.Conn
	app            bus.AppID
	stdout, stderr io.Writer
	attempt        int           // the last one added
	finish         func()        // lets that attempt's copy end once it has read what is stored
	copied         chan struct{} // closed when its output is written
}

func newRelay(conn *bus.Conn, app bus.AppID, stdout, stderr io.Writer) *relay {
	r := &relay{conn: conn, app: app, stdout: stdout, stderr: stderr, finish: func() {}, copied: make(chan struct{})}
	close(r.copied)
	return r
}

// add ignores an attempt that it has seen, or that has no container yet.
func (r *relay) add(ctx context.Context, group *errgroup.Group, attempt bus.AttemptReport) {
	if attempt.Number <= r.attempt || attempt.Container == "" {
		return
	}
	r.finish()
	turn, over, copied := r.copied, make(chan struct{}), make(chan struct{})
	r.attempt, r.finish, r.copied = attempt.Number, sync.OnceFunc(func() { close(over) }), copied
	group.Go(func() error {
		defer close(copied)
		<-turn
		err := r.conn.ReadLogs(ctx, bus.LogQuery{App: r.app, Container: attempt.Container}, over, func(chunk bus.LogChunk) error {
			to := r.stderr
			if chunk.Output == bus.Stdout {
				to = r.stdout
			}
			_, err := to.Write(chunk.Data)
			return err
		})
		if err != nil {
			return fmt.Errorf("relay the driver's output: %w", err)
		}
		return nil
	})
}

// await returns once the output of an attempt that has ended is written.
func (r *relay) await(attempt bus.AttemptReport) {
	if attempt.Number >= r.attempt {
		r.finish()
		<-r.copied
	}
}
