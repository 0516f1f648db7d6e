package sandbox

import (
	"errors"
	"syscall"

	"github.com/wick/wick/bus/wire"
)

var errNone = errors.New("macOS has none")

// KeeperAttr fails for any isolation.
func (s Spec) KeeperAttr() (*syscall.SysProcAttr, error) {
	if s.Kind != "" && s.Kind != wire.IsolationNone {
		return nil, errNone
	}
	return &syscall.SysProcAttr{}, nil
}

// Enter returns this process's id.
func (Spec) Enter() (pid int, err error) { return syscall.Getpid(), nil }

// Confined calls start.
func (Spec) Confined(start func(*syscall.SysProcAttr) error) error {
	return start(&syscall.SysProcAttr{})
}

// LandlockLacks has nothing to add.
func LandlockLacks() string { return "" }

// Reads always fails.
func (*User) Reads(func() error) error { return errNone }
