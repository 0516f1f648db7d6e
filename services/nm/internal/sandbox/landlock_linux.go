package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that first control each thing.
const (
	abiTruncate = 3 // Linux 6.2
	abiSignals  = 6 // Linux 6.12
	abiSockets  = 9
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	fileRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	allRights  = fileRights | unix.LANDLOCK_ACCESS_FS_REFER | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
)

func landlockABI() (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno != 0:
		return 0, fmt.Errorf("the kernel does not offer it: %w", errno)
	case abi < abiTruncate:
		return 0, errors.New("it needs Linux 6.2")
	}
	return int(abi), nil
}

// LandlockLacks says why this kernel's Landlock is not enough to keep users apart, or nothing.
func LandlockLacks() string {
	if abi, _ := landlockABI(); abi < abiSignals {
		return "before Linux 6.12 Landlock does not stop signals"
	}
	return ""
}

// restrictByLandlock confines this thread alone, which Landlock's Go library does not offer. Any Landlock domain also
// closes the memory and environment of the processes outside it.
//
// Listing folders is left free, since a right to list one holds for all beneath it.
func restrictByLandlock(rules Rules) error {
	abi, err := landlockABI()
	if err != nil {
		return err
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allRights | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK}
	if abi < abiSockets {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if abi >= abiSignals {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	defer unix.Close(int(fd))
	set := ruleset{fd, attr.Handled_access_fs, rules}
	for _, rule := range append(Show(Writable, "/"), rules...) {
		if err := set.allow(rule.Path, rule.Access); err != nil {
			return err
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}

type ruleset struct {
	fd      uintptr
	handled uint64
	rules   Rules
}

// allow gives access to a path, down to the next rules. Landlock can only add rights, for whole trees. So a folder
// above a stricter rule gets no more than that rule, and each entry that it has now gets the rest.
func (r ruleset) allow(path string, access Access) error {
	least := r.rules.StrictestIn(path).Access
	if err := r.add(path, least); err != nil || least == access {
		return err
	}
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if slices.ContainsFunc(r.rules, func(rule Rule) bool { return rule.Path == child }) {
			continue
		}
		if err := r.allow(child, access); err != nil {
			return err
		}
	}
	return nil
}

func (r ruleset) add(path string, access Access) error {
	if access == Hidden {
		return nil
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // it has gone, or the container could not reach it either
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil //nolint:nilerr // likewise; and a link is judged by where it leads
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: r.handled & allRights, Parent_fd: int32(fd)}
	if access == ReadOnly {
		rule.Allowed_access &= readRights
	} else if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rule.Allowed_access &= fileRights
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // which is for the kernel's own file systems, such as a mounted namespace
		return failed("landlock_add_rule", path, errno)
	}
	return nil
}
