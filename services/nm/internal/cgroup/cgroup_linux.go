package cgroup

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/cgroups/v3"
	"github.com/containerd/cgroups/v3/cgroup1"
	"github.com/containerd/cgroups/v3/cgroup2"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const (
	mountV2 = Mount
	mountV1 = mountV2 + "/memory"
	// probeBytes is any limit that the kernel takes.
	probeBytes = 64 << 20
)

func unified() bool { return cgroups.Mode() == cgroups.Unified }

// Open returns the parent of a node's groups, or the reason why the node cannot use any. The groups are
// named after the node's folder, which it has locked, and those that an earlier run left empty are removed.
func Open(dataDir string) (*Parent, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dataDir, &disk); err != nil || disk.Type == unix.TMPFS_MAGIC {
		return nil, errors.Join(err, fmt.Errorf("%s is not on a disk, so files would count as a container's memory", dataDir))
	}
	dir, alone, err := ownDir()
	if err != nil {
		return nil, err
	}
	p := &Parent{dir: dir, prefix: fmt.Sprintf("wick-%.6x-", sha256.Sum256([]byte(dataDir)))}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), p.prefix) {
			_ = Group(filepath.Join(dir, entry.Name())).Remove() // this fails for one that is still in use
		}
	}
	if unified() {
		err = p.stepAside(alone)
	}
	if err == nil {
		err = p.probe()
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// ownDir finds this process's memory cgroup, and says whether it has no other process. Inside a
// container the mount may begin at that cgroup, whatever its path.
func ownDir() (dir string, alone bool, err error) {
	v1, path, err := cgroups.ParseCgroupFileUnified("/proc/self/cgroup")
	if err != nil {
		return "", false, err
	}
	mount := mountV2
	if !unified() {
		mount, path = mountV1, v1["memory"]
	}
	for _, dir := range []string{filepath.Join(mount, path), mount} {
		text, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		if pids := strings.Fields(string(text)); slices.Contains(pids, strconv.Itoa(os.Getpid())) {
			return dir, len(pids) == 1, nil
		}
	}
	return "", false, errors.New("this process's memory cgroup is not under " + mount)
}

// stepAside empties a v2 cgroup that is this process's alone, as systemd's Delegate=yes makes one.
func (p *Parent) stepAside(alone bool) error {
	if !alone {
		return fmt.Errorf("other processes share the cgroup %s", p.dir)
	}
	refuge := Group(filepath.Join(p.dir, p.prefix+"node"))
	if err := os.Mkdir(string(refuge), 0o755); err != nil {
		return err
	}
	p.refuge = refuge
	return refuge.Add(os.Getpid())
}

func (p *Parent) probe() error {
	g, err := p.Create("probe", probeBytes)
	if err != nil {
		return err
	}
	_, err = g.Usage()
	return errors.Join(err, g.Remove())
}

// Close undoes [Open], once every group has been removed. What it cannot undo goes with the parent.
func (p *Parent) Close() {
	if p.refuge == "" {
		return
	}
	if m, err := p.refuge.v2(); err == nil {
		_ = m.ToggleControllers([]string{"memory"}, cgroup2.Disable) // for the parent's children
	}
	if Group(p.dir).Add(os.Getpid()) == nil {
		_ = p.refuge.Remove()
	}
}

// Create makes a group that may use limit bytes, and no swap.
func (p *Parent) Create(name string, limit int64) (Group, error) {
	g := Group(filepath.Join(p.dir, p.prefix+name))
	if !unified() {
		memory := &specs.LinuxMemory{Limit: &limit, Swappiness: new(uint64(0)), DisableOOMKiller: new(false)}
		if _, err := cgroup1.New(g.pathV1(), &specs.LinuxResources{Memory: memory}, memoryOnly); err != nil {
			_ = os.Remove(string(g)) // it may be half made
			return "", err
		}
		return g, nil
	}
	// With the parent as its mount point, the library changes nothing above that.
	m, err := cgroup2.NewManager(p.dir, "/"+p.prefix+name, &cgroup2.Resources{Memory: &cgroup2.Memory{Max: &limit}})
	if err != nil {
		return "", err
	}
	_ = m.Update(&cgroup2.Resources{Memory: &cgroup2.Memory{Swap: new(int64(0))}}) // a kernel may not count swap
	return g, nil
}

var memoryOnly = cgroup1.WithHierarchy(func() ([]cgroup1.Subsystem, error) {
	return []cgroup1.Subsystem{cgroup1.NewMemory(mountV2, cgroup1.IgnoreModules("memsw", "kmem", "kmem.tcp"))}, nil
})

func (g Group) pathV1() cgroup1.Path {
	return cgroup1.StaticPath(strings.TrimPrefix(string(g), mountV1))
}

func (g Group) v1() (cgroup1.Cgroup, error) { return cgroup1.Load(g.pathV1(), memoryOnly) }

func (g Group) v2() (*cgroup2.Manager, error) {
	return cgroup2.Load("/"+filepath.Base(string(g)), cgroup2.WithMountpoint(filepath.Dir(string(g))))
}

// Add moves a process into the group. Its later children are born there.
func (g Group) Add(pid int) error {
	return os.WriteFile(filepath.Join(string(g), "cgroup.procs"), []byte(strconv.Itoa(pid)), 0)
}

// Usage reads the group's counters.
func (g Group) Usage() (Usage, error) {
	if unified() {
		m, err := g.v2()
		if err != nil {
			return Usage{}, err
		}
		stats, err := m.StatFiltered(cgroup2.StatMemory | cgroup2.StatMemoryEvents)
		return Usage{int64(stats.GetMemory().GetMaxUsage()), stats.GetMemoryEvents().GetOomKill() > 0}, err
	}
	c, err := g.v1()
	if err != nil {
		return Usage{}, err
	}
	stats, err := c.Stat()
	return Usage{int64(stats.GetMemory().GetUsage().GetMax()), stats.GetMemoryOomControl().GetOomKill() > 0}, err
}

// Remove removes a group that has no process left.
func (g Group) Remove() error {
	if unified() {
		m, err := g.v2()
		if err != nil {
			return err
		}
		return m.Delete()
	}
	c, err := g.v1()
	if err != nil {
		return err
	}
	return c.Delete()
}
