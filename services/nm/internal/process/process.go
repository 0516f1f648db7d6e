// Package process runs a container's processes, measures them, and sees that none outlives it.
//
// Each container has a keeper: the NodeManager's own binary, started again under another name. The
// keeper leads the container's process group, starts the real command, and exits with that
// command's status once every descendant has gone. It holds one end of a pipe, and stops the
// container when the other end closes. The NodeManager closes it to order a stop, and the kernel
// does if the NodeManager dies, however it dies.
//
// On Linux the keeper also inherits the container's orphans, so a process that leaves the group or
// its parent is still counted and still killed. macOS cannot do that, and there such a process escapes.
package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/wick/wick/services/nm/internal/cgroup"
)

const (
	// keeperPatience is how long a keeper may take over a stop before it is killed too.
	keeperPatience = 3 * time.Second
	// drainPatience bounds the wait for the end of output, which an escaped process may hold open.
	drainPatience = 5 * time.Second
)

// Command describes a container's first process.
type Command struct {
	Path           string
	Dir            string
	Env            []string
	Stdout, Stderr io.Writer    // must accept every write
	Traced         bool         // it exports spans, and so gets longer to stop
	Cgroup         cgroup.Group // if any, gets all its processes but the keeper, which removes it if the caller dies
}

// Tree is a running command and its descendants.
type Tree struct {
	keeper   *exec.Cmd
	lifeline *os.File
	exited   chan struct{}
	outputs  []*os.File
	copying  sync.WaitGroup
}

var starting sync.RWMutex

// AwaitStarts returns once no process is half started. Until it has executed its program, a new
// process holds all our descriptors. So call this between writing a program and having it run,
// which might otherwise fail with ETXTBSY.
func AwaitStarts() {
	starting.Lock()
	defer starting.Unlock()
}

// Start starts c in a new process group. The caller must call [Tree.Wait].
func Start(c Command) (*Tree, error) {
	self, err := selfPath()
	if err != nil {
		return nil, err
	}
	watched, lifeline, lifelineErr := os.Pipe()
	stdout, theirStdout, stdoutErr := os.Pipe()
	stderr, theirStderr, stderrErr := os.Pipe()
	defer closeAll(watched, theirStdout, theirStderr)
	keeper := &exec.Cmd{
		Path: self, Args: []string{keeperName}, Dir: c.Dir, Env: append([]string{commandEnv + "=" + c.Path, cgroupEnv + "=" + string(c.Cgroup)}, c.Env...),
		Stdout: theirStdout, Stderr: theirStderr, ExtraFiles: []*os.File{watched},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if c.Traced {
		keeper.Env = append(keeper.Env, tracedEnv+"=1")
	}
	if err = errors.Join(lifelineErr, stdoutErr, stderrErr); err == nil {
		starting.RLock()
		err = keeper.Start()
		starting.RUnlock()
	}
	if err != nil {
		closeAll(lifeline, stdout, stderr)
		return nil, err
	}
	t := &Tree{keeper: keeper, lifeline: lifeline, exited: make(chan struct{}), outputs: []*os.File{stdout, stderr}}
	t.copying.Go(func() { _, _ = io.Copy(c.Stdout, stdout) })
	t.copying.Go(func() { _, _ = io.Copy(c.Stderr, stderr) })
	go func() {
		_ = keeper.Wait()                           // the status is in ProcessState
		_ = syscall.Kill(-t.PID(), syscall.SIGKILL) // in case the keeper itself was killed
		close(t.exited)
	}()
	return t, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// PID returns the keeper's process id, which is also the group's.
func (t *Tree) PID() int { return t.keeper.Process.Pid }

// Wait returns the command's exit status (128 + the signal's number if it was signalled) once all
// its processes have ended and their output is delivered. If stop closes first, the group gets
// SIGTERM, whatever is left 250 ms later (2.5 s if traced) gets SIGKILL, and stopped is true.
func (t *Tree) Wait(stop <-chan struct{}) (status int, stopped bool) {
	select {
	case <-t.exited:
	case <-stop:
		stopped = true
	}
	_, _ = t.lifeline.WriteString("stop") // tells an order from our death; it fails if the keeper has gone
	t.lifeline.Close()
	select {
	case <-t.exited:
	case <-time.After(keeperPatience): // frozen, perhaps with its whole group
		killDescendants(t.PID())
		_ = t.keeper.Process.Kill()
		<-t.exited
	}
	for _, f := range t.outputs {
		_ = f.SetReadDeadline(time.Now().Add(drainPatience))
	}
	t.copying.Wait()
	closeAll(t.outputs...)
	return exitStatus(t.keeper.ProcessState.Sys().(syscall.WaitStatus)), stopped
}

func exitStatus(s syscall.WaitStatus) int {
	if s.Signaled() {
		return 128 + int(s.Signal())
	}
	return s.ExitStatus()
}
