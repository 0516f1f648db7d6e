package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/wick/wick/services/nm/internal/cgroup"
)

const (
	keeperName = "wick-keeper"
	// commandEnv is no argument, so that a search of command lines for a daemon finds only the daemon.
	commandEnv = "WICK_KEEPER_COMMAND"
	// tracedEnv is set for a command that exports spans.
	tracedEnv  = "WICK_KEEPER_TRACED"
	cgroupEnv  = "WICK_KEEPER_CGROUP"
	lifelineFD = 3

	grace = 250 * time.Millisecond
	// tracedGrace leaves time to export the spans that are open, whose children other processes hold.
	tracedGrace = 2500 * time.Millisecond
	// killAgain catches a process that was born while its parent was being killed.
	killAgain = 20 * time.Millisecond

	exitCannotStart = 126 // as a shell says it
)

// KeeperMain never returns in a process that [Start] made, and does nothing in any other. A program
// that uses Start calls it first.
func KeeperMain() {
	if os.Args[0] != keeperName {
		return
	}
	path := os.Getenv(commandEnv)
	status, err := keep(path)
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot start %s: %v\n", path, err)
		status = exitCannotStart
	}
	os.Exit(status)
}

func keep(path string) (int, error) {
	runtime.LockOSThread() // the parent-death signal follows the thread that forked
	syscall.CloseOnExec(lifelineFD)
	wait := grace
	if os.Getenv(tracedEnv) != "" {
		wait = tracedGrace
	}
	group := cgroup.Group(os.Getenv(cgroupEnv))
	attr, err := becomeKeeper()
	if err = errors.Join(err, os.Unsetenv(commandEnv), os.Unsetenv(tracedEnv), os.Unsetenv(cgroupEnv)); err != nil {
		return 0, err
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	first, err := syscall.ForkExec(path, []string{path}, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: attr})
	if err != nil {
		return 0, err
	}
	if err := confine(group, first); err != nil {
		killDescendants(os.Getpid())
		return 0, err
	}

	var orphaned atomic.Bool
	cut, firstEnded, allEnded := make(chan struct{}), make(chan struct{}), make(chan int)
	go func() {
		said, _ := io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		orphaned.Store(said == 0)
		close(cut)
	}()
	go func() { allEnded <- reap(first, firstEnded) }()
	select {
	case <-stop:
	case <-cut:
	case <-firstEnded:
	}

	_ = syscall.Kill(-os.Getpid(), syscall.SIGTERM)
	for ; ; wait = killAgain {
		select {
		case status := <-allEnded:
			if group != "" && orphaned.Load() {
				_ = group.Remove() // else the next NodeManager does
			}
			return status, nil
		case <-time.After(wait):
			killDescendants(os.Getpid())
		}
	}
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
			status, first = exitStatus(ended), 0
			close(firstEnded)
		}
	}
}
