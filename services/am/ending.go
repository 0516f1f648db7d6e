package am

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/daemon"
	"github.com/wick/wick/internal/settings"
)

// How long a driver gets to finish its output and spans and exit, before it is killed.
const (
	exitGrace = 5 * time.Second
	stopGrace = time.Second // after SIGTERM
)

// ending is how an attempt ends.
type ending struct {
	code    int
	outcome bus.Outcome
	report  reportWhen
	// forDriver, if not empty, tells a live driver why it must stop.
	forDriver string
	// quiet says that the driver has already printed the diagnostics.
	quiet bool
	// kill says that the program would not hear a request to stop.
	kill bool
}

// reportWhen says whether to unregister, which ends the application. Without that, the
// ResourceManager decides on another attempt, and takes the diagnostics from the end of stderr.
type reportWhen int

const (
	onLastAttempt reportWhen = iota
	always
	never
)

// failed is a failure that another attempt might not have.
func failed(code int, why string) *ending {
	return &ending{code: code, outcome: bus.Outcome{Status: bus.StatusFailed, Diagnostics: why}, forDriver: why}
}

func reported(outcome bus.Outcome) *ending {
	e := &ending{code: ExitDriverFailed, outcome: outcome, report: always, quiet: true}
	switch outcome.Status {
	case bus.StatusSucceeded:
		e.code = 0
	case bus.StatusFailed, bus.StatusKilled:
	default:
		e.outcome = bus.Outcome{Status: bus.StatusFailed,
			Diagnostics: ledBy(outcome.Diagnostics, fmt.Sprintf("the driver reported %q, which is not a final status", outcome.Status))}
	}
	return e
}

func cannotFit(err error) *ending {
	e := failed(ExitNoSession, err.Error())
	e.report = always
	return e
}

func cutOff(err error) *ending {
	e := failed(ExitAllocateFailed, err.Error())
	if errors.Is(err, bus.ErrNoAnswer) || isVerdict(err) {
		e.report = never
	}
	return e
}

func stopped() *ending {
	e := failed(ExitNoOutcome, "stopped by a signal before the application ended")
	e.report, e.forDriver = never, ""
	return e
}

func neverCalledMain(p *program, waited time.Duration) *ending {
	e := failed(ExitNoSession, ledBy(p.stderr.lastWords(false), fmt.Sprintf(
		"the program did not call rdd.Main within %v: call it early in main, or raise %s", waited, settings.MasterWaitTime.Name())))
	e.kill = true
	return e
}

func exitedEarly(p *program, calledMain bool) *ending {
	how, words := p.howItEnded()
	switch {
	case !calledMain:
		return failed(ExitNoSession, ledBy(words, fmt.Sprintf(
			"the program ended (%s) without starting a session: its main must call rdd.Main", how)))
	case p.cmd.ProcessState.Success():
		return failed(ExitNoOutcome,
			"the driver exited with status 0 before it reported an outcome: return from the function given to rdd.Main, and do not call os.Exit")
	}
	return failed(ExitDriverFailed, ledBy(words, fmt.Sprintf("the driver crashed (%s)", how)))
}

func fellSilent(p *program, limit time.Duration) *ending {
	why := fmt.Sprintf("the driver was silent for %v (%s)", limit, settings.NetworkTimeout.Name())
	if p != nil {
		e := failed(ExitDriverFailed, why+", so it was taken for frozen and killed")
		e.kill = true
		return e
	}
	e := failed(ExitDriverGone, why+": it crashed, froze or lost its connection")
	e.report = always // no attempt can bring it back
	return e
}

func ledBy(ownError, explanation string) string {
	if ownError == "" {
		return explanation
	}
	return ownError + "\n" + explanation
}

// endsApplication reports whether the ending is one to unregister with.
func (m *master) endsApplication() bool {
	return m.ending.report == always || m.ending.report == onLastAttempt && m.registration != nil && m.registration.LastAttempt
}

// finish acts on the ending: it tells the driver and the ResourceManager, and waits for both.
func (m *master) finish(ctx context.Context) error {
	e := m.ending
	m.publish(ctx, false)
	var unregistered chan error
	if m.endsApplication() {
		unregistered = make(chan error, 1)
		go func(done chan<- error) { done <- m.rm.unregister(ctx, e.outcome) }(unregistered)
	}
	var exited, stop <-chan struct{}
	if m.program != nil {
		exited, stop = m.program.exited, ctx.Done()
		if e.kill {
			m.program.kill()
		}
	}
	overdue := time.After(exitGrace)
	var unregisterErr error
	for unregistered != nil || exited != nil {
		select {
		case unregisterErr = <-unregistered:
			unregistered = nil
		case <-exited:
			exited, stop = nil, nil
		case state := <-m.states:
			m.hear(state)
			m.publish(ctx, state.Outcome != nil)
		case <-m.beat.C:
			m.publish(ctx, true)
		case <-stop:
			m.program.terminate()
			stop, overdue = nil, time.After(stopGrace)
		case <-overdue:
			if exited != nil {
				slog.Warn("killing the driver, which has not exited in time")
				m.program.kill()
			}
		}
	}
	return e.exit(unregisterErr)
}

func (e *ending) exit(unregisterErr error) error {
	switch {
	case unregisterErr != nil:
		code := e.code
		if code == 0 {
			code = ExitAllocateFailed
		}
		return daemon.ExitError{Code: code, Err: errors.New(ledBy(e.outcome.Diagnostics,
			fmt.Sprintf("the outcome %s could not be reported: %v", e.outcome.Status, unregisterErr)))}
	case e.code == 0:
		return nil
	case e.quiet:
		return daemon.ExitError{Code: e.code}
	}
	return daemon.ExitError{Code: e.code, Err: errors.New(e.outcome.Diagnostics)}
}
