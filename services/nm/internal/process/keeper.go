package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/wick/wick/internal/node/child"
	"github.com/wick/wick/internal/node/output"
	"github.com/wick/wick/services/nm/internal/cgroup"
	"github.com/wick/wick/services/nm/internal/record"
	"github.com/wick/wick/services/nm/internal/sandbox"
)

const (
	keeperName = "wick-keeper"
	// commandEnv is no argument, so that a search of command lines for a daemon finds only the daemon.
	commandEnv = "WICK_KEEPER_COMMAND"
	newsFD     = 3
	newsEvery  = 250 * time.Millisecond

	grace = 250 * time.Millisecond
	// tracedGrace leaves time to export the spans that are open, whose children other processes hold.
	tracedGrace = 2500 * time.Millisecond
	// killAgain catches a process that was born while its parent was being killed.
	killAgain = 20 * time.Millisecond
	// drainPatience bounds the wait for the end of output, which an escaped process may hold open.
	drainPatience = 2 * time.Second

	exitCannotStart = 126 // as a shell says it
)

// KeeperMain never returns in a process that [Start] made, and does nothing in any other. A program
// that uses Start calls it first.
func KeeperMain() {
	if os.Args[0] != keeperName {
		return
	}
	runtime.LockOSThread() // the parent-death signal follows the thread that forked
	var c Command
	if errors.Join(json.Unmarshal([]byte(os.Getenv(commandEnv)), &c), os.Unsetenv(commandEnv)) != nil {
		os.Exit(exitCannotStart)
	}
	if c.Path == "" {
		tryOut(c.Sandbox)
	}
	syscall.CloseOnExec(newsFD)
	_ = syscall.SetNonblock(newsFD, true) // a frozen NodeManager holds nobody up
	ending, err := keep(c)
	if err != nil {
		ending = Ending{Status: exitCannotStart, Stderr: output.Summary{Tail: fmt.Sprintf("cannot start %s: %v", c.Path, err)}}
	}
	if ending.Abandoned && c.Cgroup != "" {
		_ = c.Cgroup.Remove() // else the next NodeManager does
	}
	_ = record.Write(filepath.Join(c.Folder, endingFile), ending)
	os.Exit(ending.Status)
}

// tryOut is the keeper's side of [Try].
func tryOut(spec sandbox.Spec) {
	_, err := spec.Enter()
	if err == nil {
		err = spec.Confined(func(*syscall.SysProcAttr) error { return nil })
	}
	if err != nil {
		fmt.Print(err)
	}
	os.Exit(0)
}

// tell wakes the NodeManager, and reports whether there is one.
func tell() bool {
	_, err := syscall.Write(newsFD, []byte{0})
	return !errors.Is(err, syscall.EPIPE)
}

func keep(c Command) (ending Ending, err error) {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	tell()
	pid, err := c.Sandbox.Enter()
	if err = errors.Join(err, becomeKeeper(), record.Write(filepath.Join(c.Folder, identityFile), identity{pid, c.Cgroup})); err != nil {
		return ending, err
	}
	stdout, outErr := capture(c.Stdout, c.OutputLimit)
	stderr, errErr := capture(c.Stderr, c.OutputLimit)
	if err := errors.Join(outErr, errErr); err != nil {
		return ending, err
	}
	files := []uintptr{0, stdout.File.Fd(), stderr.File.Fd()}
	if user := c.Sandbox.User; user != nil { // or it could not open /dev/stdout
		_, _ = stdout.File.Chown(int(user.UID), int(user.GID)), stderr.File.Chown(int(user.UID), int(user.GID))
	}
	var first int
	err = c.Sandbox.Confined(func(attr *syscall.SysProcAttr) (err error) {
		// It enters its folder afresh, since the keeper's way in leads back out to what is hidden.
		first, err = syscall.ForkExec(c.Path, []string{c.Path}, &syscall.ProcAttr{Dir: c.Dir, Env: os.Environ(), Files: files, Sys: attr})
		if user := c.Sandbox.User; user != nil && errors.Is(err, syscall.EACCES) {
			err = fmt.Errorf("%w: Unix user %d must be able to run it, and to enter the folders above it and above WICK_DATA_DIR", err, user.UID)
		}
		return err
	})
	if err != nil {
		return ending, err
	}
	if err := confine(c.Cgroup, first); err != nil {
		killDescendants(os.Getpid())
		return ending, err
	}

	firstEnded, allEnded := make(chan struct{}), make(chan int)
	go func() { allEnded <- reap(first, firstEnded) }()
	select {
	case <-stop:
	case <-firstEnded:
	case <-abandoned(c.Unattended):
		ending.Abandoned = true
	}
	ending.Status = endAll(c.Traced, allEnded)
	deadline := time.Now().Add(drainPatience)
	ending.Stdout, ending.Stderr = stdout.close(deadline), stderr.close(deadline)
	return ending, nil
}

// abandoned closes once there has been no NodeManager for that long.
func abandoned(limit time.Duration) <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		for seen := time.Now(); ; time.Sleep(newsEvery) {
			if tell() {
				seen = time.Now()
			} else if time.Since(seen) > limit {
				return
			}
		}
	}()
	return gone
}

// endAll asks the container's processes to end, then kills them, and returns the status of the first.
func endAll(traced bool, allEnded <-chan int) int {
	wait := grace
	if traced {
		wait = tracedGrace
	}
	_ = syscall.Kill(0, syscall.SIGTERM) // the keeper's group
	for ; ; wait = killAgain {
		select {
		case status := <-allEnded:
			return status
		case <-time.After(wait):
			killDescendants(os.Getpid())
		}
	}
}

// pipe carries one output to its file.
type pipe struct {
	*child.Output
	sink *output.Sink
}

func capture(path string, limit int64) (p pipe, err error) {
	if p.sink, err = output.OpenSink(path, limit, func() { tell() }); err == nil {
		p.Output, err = child.Capture(p.sink)
	}
	return p, err
}

func (p pipe) close(deadline time.Time) output.Summary {
	p.Close(deadline)
	return p.sink.Close()
}

// confine moves the first process into a cgroup, if there is one, and then any that it has started
// meanwhile. The keeper stays outside, where the kernel will not kill it for the container's sake.
func confine(group cgroup.Group, first int) error {
	moved := map[int]bool{}
	for pending := []int{first}; group != "" && len(pending) > 0; {
		for _, pid := range pending {
			if err := group.Add(pid); err != nil && !errors.Is(err, syscall.ESRCH) {
				return fmt.Errorf("%w; set WICK_CGROUPS=false for wick-nm to do without", err)
			}
			moved[pid] = true
		}
		pending = slices.DeleteFunc(ReadTable().Descendants(os.Getpid()), func(pid int) bool { return moved[pid] })
	}
	return nil
}

// reap collects children until there are none, and returns the status of the first.
func reap(first int, firstEnded chan<- struct{}) (status int) {
	for {
		var ended syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ended, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return status
		case pid == first:
			status, first = child.ExitStatus(ended), 0
			close(firstEnded)
		}
	}
}
