package nm

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// A container's own idea of a process id is of no use outside its namespace. So it asks the test, through a socket in
// the one folder on its PATH.
const pidSocket = "pid"

func tellPIDs(t testing.TB, dir string) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, pidSocket)})
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			raw, _ := conn.SyscallConn()
			_ = raw.Control(func(fd uintptr) {
				if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
					fmt.Fprintln(conn, peer.Pid)
				}
			})
			conn.Close()
		}
	}()
}

func outerPID() (pid int) {
	conn, err := net.Dial("unix", filepath.Join(os.Getenv("PATH"), pidSocket))
	check(err)
	defer conn.Close()
	_, err = fmt.Fscan(conn, &pid)
	check(err)
	return pid
}
