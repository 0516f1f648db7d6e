package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// newNamespaces makes the keeper the first process of its own. Its user stays who it was.
func newNamespaces() (attr *syscall.SysProcAttr, err error) {
	attr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_RESOURCE} // over the new namespaces only
		return attr, nil
	}
	setgroups, _ := os.ReadFile("/proc/self/setgroups")
	attr.GidMappingsEnableSetgroups = string(setgroups) == "allow\n"
	if attr.UidMappings, err = everyID("/proc/self/uid_map"); err == nil {
		attr.GidMappings, err = everyID("/proc/self/gid_map")
	}
	return attr, err
}

// everyID maps each id that this process knows to itself.
func everyID(file string) (same []syscall.SysProcIDMap, err error) {
	text, err := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		same = append(same, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return same, err
}

func enterNamespaces() (outerPID int, err error) {
	if os.Getpid() != 1 {
		return 0, errors.New("the keeper has no namespaces of its own")
	}
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return 0, err
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return 0, failed("mount", "/proc", err)
	}
	// This limit is the new user namespace's own. In a further one a container could mount its cgroup afresh, and
	// move the folders that are pinned in this one.
	if err := os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
		return 0, err
	}
	return strconv.Atoi(self)
}

// mountView gives this thread mounts of its own, in which the rules hold. They include that of [Machine] for /proc.
func mountView(rules Rules) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	defer unix.Umask(unix.Umask(0))
	// What is to be shown is taken first, while it can be reached.
	mounts := make([]mount, len(rules))
	for i, rule := range rules {
		var err error
		if mounts[i], err = prepare(rule); err != nil {
			return err
		}
		defer unix.Close(mounts[i].tree)
	}
	if err := pinFolders(rules); err != nil {
		return err
	}
	for i, m := range mounts {
		if err := m.attach(rules[:i].At(m.Path) == Hidden); err != nil {
			return err
		}
	}
	if err := furnishDev(rules.At("/dev") == Hidden); err != nil {
		return err
	}
	for _, m := range mounts {
		// What was written in a cover would be lost, and a listing of it would pass for an empty folder's.
		if m.tree == noTree && m.Path != "/dev/pts" {
			err := cmp.Or(unix.Chmod(m.Path, 0o111), unix.MountSetattr(unix.AT_FDCWD, m.Path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
			if err != nil {
				return failed("seal", m.Path, err)
			}
		}
	}
	return nil
}

// noTree stands for a cover: an empty file system, on a hidden folder.
const noTree = -1

type mount struct {
	Rule
	isDir bool
	tree  int // what goes on the path
}

func prepare(rule Rule) (mount, error) {
	info, err := os.Stat(rule.Path)
	if err != nil {
		return mount{}, err
	}
	m, source, attr := mount{rule, info.IsDir(), noTree}, rule.Path, unix.MountAttr{}
	switch {
	case rule.Access == Hidden && m.isDir:
		return m, nil
	case rule.Access == Hidden: // by a device that cannot be opened
		source, attr.Attr_set = os.DevNull, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV
	case rule.Access == ReadOnly:
		attr.Attr_set = unix.MOUNT_ATTR_RDONLY
	}
	if m.tree, err = unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE); err != nil {
		return m, failed("open_tree", source, err)
	}
	return m, failed("mount_setattr", source, unix.MountSetattr(m.tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr))
}

// attach first makes the path, if it is in a cover.
func (m mount) attach(covered bool) (err error) {
	if covered && m.isDir {
		err = os.MkdirAll(m.Path, 0o711)
	} else if covered {
		err = cmp.Or(os.MkdirAll(filepath.Dir(m.Path), 0o711), os.WriteFile(m.Path, nil, 0o600))
	}
	switch {
	case err != nil:
		return err
	case m.tree == noTree:
		return failed("cover", m.Path, unix.Mount("wick-hidden", m.Path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=711"))
	}
	return failed("move_mount", m.Path, unix.MoveMount(m.tree, "", unix.AT_FDCWD, m.Path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// pinFolders keeps a container from renaming the folders above a rule's path, which would leave the path free for a
// forgery, and the real thing in the next container's sight.
//
// The kernel refuses to rename a folder that has a mount on it, by whichever path. A mount at its own path would
// stop files from being renamed into it. So the folders are stacked on /proc, each on the last, and the rule for
// /proc then buries them.
func pinFolders(rules Rules) error {
	pinned := map[string]bool{"/": true}
	for _, rule := range rules {
		for dir := filepath.Dir(rule.Path); !pinned[dir]; dir = filepath.Dir(dir) {
			if pinned[dir] = true; rules.At(dir) != Writable || isMount(dir) {
				continue
			}
			if err := unix.Mount(dir, "/proc", "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
				return failed("pin", dir, err)
			}
		}
	}
	return nil
}

func isMount(dir string) bool {
	var stat unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, dir, 0, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// furnishDev gives the container terminals of its own, and a covered /dev the usual links.
func furnishDev(covered bool) error {
	if covered {
		err := os.Mkdir("/dev/pts", 0o711)
		for name, target := range map[string]string{
			"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2",
		} {
			err = cmp.Or(err, os.Symlink(target, "/dev/"+name))
		}
		if err != nil {
			return err
		}
	}
	err := unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "ptmxmode=666")
	if errors.Is(err, unix.ENOENT) { // the machine has no terminals either
		return nil
	}
	return failed("mount", "/dev/pts", err)
}

func failed(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: op, Path: path, Err: err}
}
