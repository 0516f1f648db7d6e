package nm

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/program"
	"github.com/wick/wick/internal/config/machine"
	"github.com/wick/wick/internal/daemon/monitoring"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/internal/node/agent"
)

// Config is read from WICK_* variables.
type Config struct {
	startup.Bus
	NodeID         string        `split_words:"true" desc:"this node's name (default: the host name up to its first dot)"`
	Rack           string        `default:"default" desc:"the rack that this node is in"`
	Cores          int           `desc:"cores to offer (default: all, or its cgroup's quota)"`
	Memory         agent.Size    `desc:"memory to offer, such as 8g (default: three quarters of the machine's, or of its cgroup's limit)"`
	DataDir        string        `split_words:"true" desc:"folder for programs, logs and shuffle files (default: wick/NODE_ID in the user's cache folder)"`
	BlockAddress   string        `split_words:"true" default:"127.0.0.1:0" desc:"where to serve shuffle blocks, as other nodes reach it; port 0 picks a free one, and an empty host the address that leads to NATS"`
	ProgramCache   agent.Size    `split_words:"true" default:"2g" desc:"disk kept for programs that are not in use"`
	LogLimit       agent.Size    `split_words:"true" default:"1g" desc:"how much of a container's stdout, and of its stderr, is kept"`
	RestartGrace   time.Duration `split_words:"true" default:"15s" desc:"how long containers run on after this daemon ends, for the next one to adopt; with 0s they end with it"`
	Cgroups        bool          `default:"true" desc:"limit memory with cgroups where this process may; otherwise it is sampled"`
	DiskMaxPercent float64       `split_words:"true" default:"90" desc:"a disk fuller than this, with less than WICK_DISK_MIN_FREE free, makes the node UNHEALTHY"`
	DiskMinFree    agent.Size    `split_words:"true" default:"1g" desc:"a disk with this much free is good, however full it is"`

	Isolation       string            `default:"auto" desc:"what isolates containers: namespaces, landlock, none, or auto for the first of these that works"`
	Hide            string            `desc:"further files and folders to hide from containers, with colons between"`
	ShareUnisolated bool              `split_words:"true" default:"false" desc:"run several users' applications at once, even without full isolation"`
	RunAsUsers      bool              `split_words:"true" default:"false" desc:"run each user's containers as the Unix user of that name; needs root"`
	UserMap         map[string]string `split_words:"true" desc:"other Unix users for those, by name or number, such as ann:etl,bob:2001"`
	monitoring.Options
}

// nodeInfo fills in what the configuration leaves to the machine.
func (c Config) nodeInfo() (wire.NodeInfo, error) {
	host, _ := os.Hostname() // without one, the id is refused below
	host, _, _ = strings.Cut(host, ".")
	id := wire.NodeID(cmp.Or(c.NodeID, host))
	if err := id.Validate(); err != nil {
		return wire.NodeInfo{}, fmt.Errorf("WICK_NODE_ID: %w", err)
	}
	if c.Cores < 0 {
		return wire.NodeInfo{}, fmt.Errorf("WICK_CORES is %d; give 1 or more, or leave it unset for all", c.Cores)
	}
	if inRange := c.DiskMaxPercent >= 0 && c.DiskMaxPercent <= 100; !inRange {
		return wire.NodeInfo{}, fmt.Errorf("WICK_DISK_MAX_PERCENT is %v; give 0 to 100", c.DiskMaxPercent)
	}
	capacity := wire.Resources{MemoryMiB: int64(c.Memory), Cores: cmp.Or(c.Cores, machine.Cores())}
	if capacity.MemoryMiB == 0 {
		capacity.MemoryMiB = (machine.Memory() >> 20) / 4 * 3
	}
	return wire.NodeInfo{ID: id, Rack: c.Rack, Platform: program.HostPlatform, Capacity: capacity}, nil
}
