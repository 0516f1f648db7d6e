package executor

import "syscall"

// dieWithParent has the kernel kill a worker whose executor was itself killed.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
