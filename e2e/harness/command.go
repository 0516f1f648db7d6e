package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/node/child"
)

// pipeGrace is how long a command's output may stay open after its exit, before that is an error.
const pipeGrace = 10 * time.Second

var appID = regexp.MustCompile(`application_\d+_\d+`)

// Result is what a command has printed, and how it ended.
type Result struct {
	Stdout, Stderr string
	Code           int // -1 if a signal ended it

	t    testing.TB
	args []string
}

func (r Result) String() string {
	return fmt.Sprintf("%q: exit code %d\n--- stdout\n%.4000s\n--- stderr\n%.8000s", r.args, r.Code, r.Stdout, r.Stderr)
}

// Succeeds ends the test unless the exit code is 0.
func (r Result) Succeeds() Result {
	r.t.Helper()
	return r.Exits(0)
}

// Exits ends the test unless the command exited with code, and its stderr holds every phrase.
func (r Result) Exits(code int, phrases ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit code %d from %v", code, r)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stderr, phrase) {
			r.t.Fatalf("want %q on the stderr of %v", phrase, r)
		}
	}
	return r
}

// Prints ends the test unless stdout holds every phrase.
func (r Result) Prints(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout, phrase) {
			r.t.Fatalf("want %q on the stdout of %v", phrase, r)
		}
	}
	return r
}

// PrintsOnly ends the test unless stdout is exactly want.
func (r Result) PrintsOnly(want string) Result {
	r.t.Helper()
	if r.Stdout != want {
		r.t.Fatalf("want %q as the stdout of %v", want, r)
	}
	return r
}

// Says ends the test unless stderr holds each phrase that many times.
func (r Result) Says(times int, phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		if n := strings.Count(r.Stderr, phrase); n != times {
			r.t.Fatalf("want %q %d times, not %d, on the stderr of %v", phrase, times, n, r)
		}
	}
	return r
}

// App returns the first application id on stderr.
func (r Result) App() wire.AppID {
	r.t.Helper()
	id := appID.FindString(r.Stderr)
	if id == "" {
		r.t.Fatalf("want an application id on the stderr of %v", r)
	}
	return wire.AppID(id)
}

// Running is a command in the background. It is killed if the test ends first.
type Running struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
	err            error // set before ended closes
}

// Natsctl runs natsctl to its end.
func (s *Sandbox) Natsctl(args ...string) Result {
	s.t.Helper()
	return s.StartNatsctl(args...).Wait()
}

// StartNatsctl starts natsctl.
func (s *Sandbox) StartNatsctl(args ...string) *Running {
	s.t.Helper()
	return s.Start(filepath.Join(s.Bin, "natsctl"), args...)
}

// Start starts any program in Work, with Env and with no terminal.
func (s *Sandbox) Start(path string, args ...string) *Running {
	s.t.Helper()
	ctx, kill := context.WithTimeout(context.Background(), Patience)
	r := &Running{t: s.t, cmd: exec.CommandContext(ctx, path, args...), ended: make(chan struct{})}
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = s.Work, s.Env, &r.stdout, &r.stderr
	r.cmd.SysProcAttr = child.Tied(syscall.SIGKILL) // the test binary may crash or time out
	r.cmd.SysProcAttr.Setsid, r.cmd.SysProcAttr.Credential = true, s.User
	r.cmd.WaitDelay = pipeGrace
	if err := r.cmd.Start(); err != nil {
		kill()
		s.t.Fatal(err)
	}
	go func() {
		defer close(r.ended)
		err := r.cmd.Wait()
		if _, exited := errors.AsType[*exec.ExitError](err); exited {
			err = ctx.Err()
		}
		r.err = err
	}()
	s.t.Cleanup(func() {
		kill()
		<-r.ended
	})
	return r
}

// Signal sends a signal to the command alone.
func (r *Running) Signal(sig os.Signal) {
	r.t.Helper()
	check(r.t, r.cmd.Process.Signal(sig))
}

// PID is the command's process id.
func (r *Running) PID() int { return r.cmd.Process.Pid }

// Kill returns once the command has died, if it had not already.
func (r *Running) Kill() {
	_ = r.cmd.Process.Signal(syscall.SIGKILL) // fails only if it has ended
	<-r.ended
}

// Await returns the output so far, once stdout or stderr holds phrase.
func (r *Running) Await(phrase string) Result {
	r.t.Helper()
	var sofar Result
	printed := func() bool {
		sofar = r.result()
		return strings.Contains(sofar.Stdout, phrase) || strings.Contains(sofar.Stderr, phrase)
	}
	for !printed() {
		select {
		case <-time.After(pollInterval):
		case <-r.ended:
			if !printed() {
				r.t.Fatalf("want %q from %v", phrase, r.Wait())
			}
		}
	}
	return sofar
}

// Wait returns once the command has ended and nothing holds its output open.
func (r *Running) Wait() Result {
	r.t.Helper()
	<-r.ended
	result := r.result()
	result.Code = r.cmd.ProcessState.ExitCode()
	if r.err != nil {
		r.t.Errorf("%v: %v", r.err, result)
	}
	return result
}

func (r *Running) result() Result {
	return Result{Stdout: r.stdout.String(), Stderr: r.stderr.String(), t: r.t, args: r.cmd.Args}
}

// output may be read while it is written.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
