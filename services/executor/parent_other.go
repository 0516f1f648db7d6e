//go:build !linux

package executor

import "syscall"

// dieWithParent has no help from this kernel. A worker ends when its socket to the executor closes.
func dieWithParent() *syscall.SysProcAttr { return nil }
