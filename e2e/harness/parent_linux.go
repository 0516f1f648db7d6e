package harness

import "syscall"

// dieWithParent leaves no process behind a test binary that crashes or times out.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
