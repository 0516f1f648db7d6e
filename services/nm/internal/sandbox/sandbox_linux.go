package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wick/wick/bus/wire"
)

// KeeperAttr returns the attributes with which to start the keeper.
func (s Spec) KeeperAttr() (*syscall.SysProcAttr, error) {
	if s.Kind == wire.IsolationNamespaces {
		return newNamespaces()
	}
	return &syscall.SysProcAttr{}, nil
}

// Enter is the keeper's first step. It returns the keeper's process id as the node knows it.
func (s Spec) Enter() (pid int, err error) {
	if s.Kind == wire.IsolationNamespaces {
		return enterNamespaces()
	}
	return os.Getpid(), nil
}

// Confined calls start in the sandbox, with the attributes of a container's first process. Call it from a
// goroutine that is locked to its thread for good.
func (s Spec) Confined(start func(*syscall.SysProcAttr) error) error {
	var restrict func(Rules) error
	switch s.Kind {
	case wire.IsolationNamespaces:
		restrict = mountView
	case wire.IsolationLandlock:
		restrict = restrictByLandlock
	default:
		return start(&syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL})
	}
	attr := &syscall.SysProcAttr{}
	if u := s.User; u != nil {
		attr.Credential = &syscall.Credential{Uid: u.UID, Gid: u.GID, Groups: u.Groups}
	}
	// While the thread lasts it is the container's equal, and shares the keeper's memory.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	thread, err := onSpareThread(func() error {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return fmt.Errorf("forgo new privileges: %w", err)
		}
		if err := cmp.Or(restrict(s.Rules), s.dropCapabilities()); err != nil {
			return err
		}
		return start(attr)
	})
	go func() {
		for unix.Tgkill(os.Getpid(), thread, 0) == nil {
			time.Sleep(time.Millisecond)
		}
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0) // or its own user could not inspect it
	}()
	return err
}

// onSpareThread calls f on a thread that then ends, with whatever f has done to it.
func onSpareThread(f func() error) (thread int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if thread = unix.Gettid(); thread != os.Getpid() {
			err = f()
			return
		}
		defer runtime.UnlockOSThread() // the main thread never ends
		thread, err = onSpareThread(f)
	}()
	<-done
	return thread, err
}

// dropCapabilities leaves root its access to other users' data, and no other privilege. No program that the thread
// starts can gain one, since it has forgone new privileges.
func (s Spec) dropCapabilities() error {
	var keep uint32
	switch {
	case s.User != nil:
		keep = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID // which go with the change of user
	case os.Geteuid() == 0:
		keep = 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN
	}
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	keep &= sets[0].Permitted
	sets = [2]unix.CapUserData{{Effective: keep, Permitted: keep}}
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}

// Reads calls f with the user's rights to files, in a process that is root.
func (u *User) Reads(f func() error) error {
	groups := make([]int, len(u.Groups))
	for i, id := range u.Groups {
		groups[i] = int(id)
	}
	_, err := onSpareThread(func() error { // these three calls change one thread
		if err := cmp.Or(unix.Setgroups(groups), unix.Setfsgid(int(u.GID)), unix.Setfsuid(int(u.UID))); err != nil {
			return err
		}
		if now, _ := unix.SetfsuidRetUid(-1); now != int(u.UID) { // setfsuid reports no failure
			return fmt.Errorf("cannot act as Unix user %d", u.UID)
		}
		return f()
	})
	return err
}
