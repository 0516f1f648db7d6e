// Package process runs a container's processes, measures them, and sees that none outlives it.
//
// Each container has a keeper: the NodeManager's own binary, started again under another name. The
// keeper leads the container's process group, starts the real command, writes its output to files, and
// ends once every descendant has gone. SIGTERM tells it to stop them. It needs no NodeManager meanwhile,
// so a new one can adopt it, through three files in the container's folder:
//
//	keeper.json   its process id and cgroup, written before the command starts
//	news          a FIFO that it alone writes: a byte for each piece of output, and four a second besides
//	ending.json   how the command ended
//
// The end of news tells the NodeManager that the keeper has gone. A write that finds no reader tells
// the keeper that the NodeManager has, and if none comes in time it stops the container.
//
// On Linux the keeper also inherits the container's orphans, so a process that leaves the group or
// its parent is still counted and still killed. macOS cannot do that, and there such a process escapes.
// With namespaces the keeper is the first process in them, and the kernel ends the rest with it.
package process

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/wick/wick/internal/node/child"
	"github.com/wick/wick/internal/node/output"
	"github.com/wick/wick/services/nm/internal/cgroup"
	"github.com/wick/wick/services/nm/internal/record"
	"github.com/wick/wick/services/nm/internal/sandbox"
)

const (
	identityFile = "keeper.json"
	newsFile     = "news"
	endingFile   = "ending.json"

	// keeperPatience is how long a keeper may take over a stop before it is killed too.
	keeperPatience = tracedGrace + drainPatience + time.Second
)

// Command describes a container's first process.
type Command struct {
	Path, Dir string
	Env       []string `json:"-"`
	// Folder is the container's own, for the keeper's files.
	Folder         string
	Stdout, Stderr string // files that exist
	OutputLimit    int64
	Traced         bool          // it exports spans, and so gets longer to stop
	Cgroup         cgroup.Group  // if any, gets all its processes but the keeper
	Unattended     time.Duration // how long it runs on with no NodeManager
	Sandbox        sandbox.Spec
}

// Ending is what a keeper leaves.
type Ending struct {
	// Status is the command's, or 128 + the number of the signal that ended it.
	Status int            `json:"status"`
	Stdout output.Summary `json:"stdout"`
	Stderr output.Summary `json:"stderr"`
	// Abandoned says that it was stopped for want of a NodeManager, or ended unseen with its keeper.
	Abandoned bool `json:"abandoned,omitempty"`
}

type identity struct {
	PID    int          `json:"pid"`
	Cgroup cgroup.Group `json:"cgroup,omitempty"`
}

// Tree is a running command and its descendants.
type Tree struct {
	identity
	folder string
	child  *exec.Cmd // nil if the keeper was adopted
	// alert closes with the first news. Until then the keeper may not be listening for SIGTERM.
	alert  chan struct{}
	exited chan struct{}
}

// Start starts c in a new process group, and calls grew whenever it may have written output. The
// caller must call [Tree.Wait].
func Start(c Command, grew func()) (*Tree, error) {
	keeper, err := keeperFor(c)
	if err != nil {
		return nil, err
	}
	if err := syscall.Mkfifo(filepath.Join(c.Folder, newsFile), 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: filepath.Join(c.Folder, newsFile), Err: err}
	}
	news, err := openNews(c.Folder)
	if err != nil {
		return nil, err
	}
	theirs, err := os.OpenFile(news.Name(), os.O_WRONLY, 0)
	if err != nil {
		news.Close()
		return nil, err
	}
	defer theirs.Close()
	keeper.ExtraFiles = []*os.File{theirs}
	if err := child.Start(keeper); err != nil {
		news.Close()
		return nil, err
	}
	t := &Tree{identity: identity{keeper.Process.Pid, c.Cgroup}, folder: c.Folder, child: keeper, alert: make(chan struct{}), exited: make(chan struct{})}
	go t.follow(news, grew)
	return t, nil
}

func keeperFor(c Command) (*exec.Cmd, error) {
	self, selfErr := selfPath()
	order, orderErr := json.Marshal(c)
	attr, attrErr := c.Sandbox.KeeperAttr()
	if err := errors.Join(selfErr, orderErr, attrErr); err != nil {
		return nil, err
	}
	attr.Setsid = true
	return &exec.Cmd{Path: self, Args: []string{keeperName}, Dir: c.Dir, Env: append([]string{commandEnv + "=" + string(order)}, c.Env...), SysProcAttr: attr}, nil
}

// Try has a keeper set up a sandbox and start nothing in it, and returns what went wrong.
func Try(spec sandbox.Spec) error {
	keeper, err := keeperFor(Command{Sandbox: spec})
	if err != nil {
		return err
	}
	why, err := keeper.Output()
	if refused, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("the kernel refuses: %w", refused.Err)
	}
	if len(why) > 0 {
		return errors.New(string(why))
	}
	return err
}

// Adopt takes over what another process started, which may have ended since. It fails if that never started.
func Adopt(folder string, grew func()) (*Tree, error) {
	id, err := record.Read[identity](filepath.Join(folder, identityFile))
	if err != nil {
		return nil, err
	}
	if id.PID <= 1 {
		return nil, errors.New(identityFile + " names no process")
	}
	news, err := openNews(folder)
	if err != nil {
		return nil, err
	}
	t := &Tree{identity: id, folder: folder, alert: make(chan struct{}), exited: make(chan struct{})}
	if !hasWriter(news) {
		news.Close() // and its process id, which may be another's by now, is never used
		close(t.exited)
		return t, nil
	}
	go t.follow(news, grew)
	return t, nil
}

// openNews does not wait for a writer. Reads block, since macOS cannot poll a FIFO for its end.
func openNews(folder string) (*os.File, error) {
	path := filepath.Join(folder, newsFile)
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	_ = syscall.SetNonblock(fd, false)
	return os.NewFile(uintptr(fd), path), nil
}

// hasWriter drains a FIFO without blocking, and so finds its end if it has one.
func hasWriter(news *os.File) bool {
	fd, buf := int(news.Fd()), make([]byte, 4096)
	_ = syscall.SetNonblock(fd, true)
	defer func() { _ = syscall.SetNonblock(fd, false) }()
	for {
		if n, err := syscall.Read(fd, buf); n <= 0 {
			return err != nil
		}
	}
}

func (t *Tree) follow(news *os.File, grew func()) {
	defer close(t.exited)
	defer news.Close()
	heard := sync.OnceFunc(func() { close(t.alert) })
	for buf := make([]byte, 512); ; {
		grew()
		_, err := news.Read(buf)
		if heard(); err != nil {
			break
		}
	}
	if _, err := os.Stat(filepath.Join(t.folder, endingFile)); err == nil && t.child != nil {
		go func() { _ = t.child.Wait() }() // all else has ended, and the kernel is slow to take namespaces down
		return
	}
	if t.child != nil {
		_ = t.child.Wait() // the status is in ProcessState
	}
	_ = syscall.Kill(-t.PID, syscall.SIGKILL) // in case the keeper itself was killed
}

// Wait returns once all the processes have ended and their output is in its files. If stop closes first,
// the group gets SIGTERM, whatever is left 250 ms later (2.5 s if traced) gets SIGKILL, and stopped is true.
func (t *Tree) Wait(stop <-chan struct{}) (ending Ending, stopped bool) {
	select {
	case <-t.exited:
	case <-stop:
		stopped = t.stop()
	}
	ending, err := record.Read[Ending](filepath.Join(t.folder, endingFile))
	if err == nil {
		return ending, stopped
	}
	ending = Ending{Abandoned: t.child == nil, Stdout: output.Summary{Loss: "its end was not recorded: the node's disk is full, or wick-keeper was killed"}}
	if t.child != nil {
		ending.Status = child.ExitStatus(t.child.ProcessState.Sys().(syscall.WaitStatus))
	}
	return ending, stopped
}

// stop reports whether there was anything to stop.
func (t *Tree) stop() bool {
	select {
	case <-t.exited:
		return false
	default:
	}
	_ = syscall.Kill(t.PID, syscall.SIGCONT) // a frozen keeper must wake to kill the rest
	select {
	case <-t.alert:
	case <-time.After(keeperPatience):
	}
	_ = syscall.Kill(t.PID, syscall.SIGTERM)
	select {
	case <-t.exited:
	case <-time.After(keeperPatience):
		killDescendants(t.PID)
		_ = syscall.Kill(t.PID, syscall.SIGKILL)
		<-t.exited
	}
	return true
}
