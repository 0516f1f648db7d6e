package process

import (
	"os"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

func selfPath() (string, error) { return os.Executable() }

func becomeKeeper() error { return nil }

// ReadTable lists the processes that can be seen.
func ReadTable() Table {
	table := Table{}
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		parent := int(all[i].Eproc.Ppid)
		table[parent] = append(table[parent], int(all[i].Proc.P_pid))
	}
	return table
}

// Memory returns a process's resident bytes, or 0 if it has gone. Unlike Linux's figure, this
// includes the pages that files back.
func Memory(pid int) int64 {
	info, err := (&process.Process{Pid: int32(pid)}).MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(info.RSS)
}
