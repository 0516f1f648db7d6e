package engines

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/bench/internal/answer"
	"github.com/wick/wick/bench/internal/meter"
)

const (
	poll = 20 * time.Millisecond
	// runLimit catches a run that hangs.
	runLimit = 30 * time.Minute
	// exitLimit bounds the wait for an application's executors to end, before the next one starts.
	exitLimit = 10 * time.Second
)

var (
	// reportedSeconds matches the programs' own line, and that of DuckDB's timer.
	reportedSeconds = regexp.MustCompile(`(?m)^(?:RESULT seconds=|Run Time \(s\): real )([0-9.]+)`)
	reportedAnswer  = regexp.MustCompile(`(?m)^RESULT .*answer=(\S+)`)
)

// Engine runs programs, one at a time.
type Engine struct {
	dir     string
	env     []string
	daemons []daemon
	// command prepares a program that reads the folder data, and creates the folder out.
	command func(ctx context.Context, program, data, out string) (*exec.Cmd, error)
	// serve, if set, has a daemon run the program in place of a command, and returns what that printed.
	serve func(ctx context.Context, program, data, out string) (string, error)
	// after, if set, is given the standard error of each program that succeeds.
	after func(ctx context.Context, stderr string) error
}

type daemon struct {
	pid  int
	stop func()
}

// Result is one run of a program.
type Result struct {
	meter.Usage
	// Seconds is the time that the program reports, or else the whole command's.
	Seconds float64
	Answer  string
	// OutputMiB is the size of the part-* files that it wrote.
	OutputMiB float64
}

// Run measures a program. Its answer is the digest of its output, or what it prints if digest is nil.
func (e *Engine) Run(ctx context.Context, program, data string, digest answer.Digest) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	dir, err := os.MkdirTemp(e.dir, "run-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "out")
	defer e.settle(ctx, len(e.look()))
	usage, stdout, stderr, err := e.execute(ctx, program, data, out)
	if err != nil {
		return Result{}, fmt.Errorf("%w\n%s", errors.Join(err, ctx.Err()), tail(stderr))
	}
	r := Result{Usage: usage, Seconds: usage.Wall.Seconds()}
	if m := reportedSeconds.FindStringSubmatch(stdout); m != nil {
		if r.Seconds, err = strconv.ParseFloat(m[1], 64); err != nil {
			return Result{}, err
		}
	}
	if digest != nil {
		r.OutputMiB = sizeOfParts(out)
		r.Answer, err = digest(out)
	} else if m := reportedAnswer.FindStringSubmatch(stdout); m != nil {
		r.Answer = m[1]
	}
	if err == nil && e.after != nil {
		err = e.after(ctx, stderr)
	}
	return r, err
}

func (e *Engine) execute(ctx context.Context, program, data, out string) (usage meter.Usage, stdout, stderr string, err error) {
	if e.serve != nil {
		usage, err = meter.During(e.pids(), func() (err error) {
			stdout, err = e.serve(ctx, program, data, out)
			return err
		})
		return usage, stdout, "", err
	}
	cmd, err := e.command(ctx, program, data, out)
	if err != nil {
		return usage, "", "", err
	}
	var printed, logged strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Dir(out), &printed, &logged
	usage, err = meter.Run(cmd, e.pids())
	return usage, printed.String(), logged.String(), err
}

func sizeOfParts(dir string) (mib float64) {
	entries, _ := os.ReadDir(dir) // the digest reports a folder that cannot be read
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "part-") {
			mib += float64(info.Size()) / (1 << 20)
		}
	}
	return mib
}

// ResidentMiB is the memory of the engine's daemons and their descendants, summed.
func (e *Engine) ResidentMiB() float64 { return e.look().MiB() }

// Stop ends the engine's daemons, the last one first, and removes its files.
func (e *Engine) Stop() {
	for _, d := range slices.Backward(e.daemons) {
		d.stop()
	}
	os.RemoveAll(e.dir)
}

func (e *Engine) look() meter.Tree { return meter.Look(e.pids()) }

func (e *Engine) pids() (pids []int) {
	for _, d := range e.daemons {
		pids = append(pids, d.pid)
	}
	return pids
}

// settle waits until the daemons are down to that many processes again.
func (e *Engine) settle(ctx context.Context, processes int) {
	for deadline := time.Now().Add(exitLimit); len(e.look()) > processes && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(poll)
	}
}

// startDaemon returns the first match of ready in what the daemon prints.
func (e *Engine) startDaemon(ctx context.Context, ready *regexp.Regexp, path string, args ...string) (string, error) {
	log, err := os.CreateTemp(e.dir, "daemon-*.log")
	if err != nil {
		return "", err
	}
	defer log.Close()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	cmd := e.process(running, path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		stop()
		return "", err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // an early end shows in the log, or in the runs that fail
	}()
	e.daemons = append(e.daemons, daemon{cmd.Process.Pid, func() { stop(); <-ended }})

	for timeout := time.After(patience); ; {
		problem := ""
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-ended:
			problem = "ended as it started"
		case <-timeout:
			problem = fmt.Sprintf("is not ready after %v", patience)
		case <-time.After(poll):
		}
		printed, err := os.ReadFile(log.Name())
		if err != nil {
			return "", err
		}
		if problem != "" {
			return "", fmt.Errorf("%s %s:\n%s", filepath.Base(path), problem, tail(string(printed)))
		}
		if match := ready.Find(printed); match != nil {
			return string(match), nil
		}
	}
}
