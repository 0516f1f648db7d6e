package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// selfPath still works after the binary has been replaced by an upgrade.
func selfPath() (string, error) { return "/proc/self/exe", nil }

// becomeKeeper adopts the container's orphans.
func becomeKeeper() error {
	_ = os.WriteFile("/proc/self/comm", []byte(keeperName), 0) // or ps would show "exe"
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// ReadTable lists the processes that can be seen.
func ReadTable() Table {
	table := Table{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// "pid (name) state parent ...", where the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err == nil {
			table[parent] = append(table[parent], pid)
		}
	}
	return table
}

// Memory returns a process's anonymous resident bytes, or 0 if it has gone. Pages that files back
// are left out, since the kernel can take them back.
func Memory(pid int) int64 {
	statm, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/statm")
	var size, resident, fileBacked int64
	if _, err := fmt.Sscan(string(statm), &size, &resident, &fileBacked); err != nil {
		return 0
	}
	return (resident - fileBacked) * int64(os.Getpagesize())
}
