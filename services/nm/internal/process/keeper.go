package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

const (
	keeperName = "wick-keeper"
	// commandEnv is no argument, so that a search of command lines for a daemon finds only the daemon.
	commandEnv = "WICK_KEEPER_COMMAND"
	// tracedEnv is set for a command that exports spans.
	tracedEnv  = "WICK_KEEPER_TRACED"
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
	attr, err := becomeKeeper()
	if err = errors.Join(err, os.Unsetenv(commandEnv), os.Unsetenv(tracedEnv)); err != nil {
		return 0, err
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	first, err := syscall.ForkExec(path, []string{path}, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: attr})
	if err != nil {
		return 0, err
	}

	cut, firstEnded, allEnded := make(chan struct{}), make(chan struct{}), make(chan int)
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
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
			return status, nil
		case <-time.After(wait):
			killDescendants(os.Getpid())
		}
	}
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
