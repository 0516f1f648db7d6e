package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// Machine returns the rules that close the machine's own ways out, for containers that run as a given user.
func Machine(uid int) []Rule {
	session := fmt.Sprint("/run/user/", uid)
	rules := slices.Concat(
		Limit(ReadOnly, "/proc", "/sys"),
		Limit(Hidden, "/dev/pts"), // the user's terminals
		// The services behind these sockets start a process, outside any sandbox, for whoever may connect.
		Limit(Hidden, session+"/bus", session+"/systemd", session+"/docker.sock", session+"/podman",
			"/run/systemd/private", "/run/dbus", "/run/docker.sock", "/run/containerd", "/run/podman"),
	)
	if uid != 0 {
		return rules
	}
	// Even with no privilege, root owns the disks' devices and what the machine runs.
	return slices.Concat(rules, Limit(Hidden, "/dev"), Show(Writable, publicDevices()...),
		Limit(ReadOnly, "/bin", "/boot", "/etc", "/lib", "/lib64", "/sbin", "/run/systemd", "/var/spool/cron",
			"/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/sbin", "/usr/local/bin", "/usr/local/lib", "/usr/local/sbin"))
}

// publicDevices lists shared memory, graphics cards, and the devices that any user may read and write.
func publicDevices() []string {
	paths := []string{"/dev/shm", "/dev/dri", "/dev/kfd"}
	entries, _ := os.ReadDir("/dev")
	for _, entry := range entries {
		if entry.Type()&fs.ModeCharDevice == 0 || entry.Name() == "ptmx" {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o006 == 0o006 {
			paths = append(paths, "/dev/"+entry.Name())
		}
	}
	return paths
}
