package k8s

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/daemon/monitoring"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/internal/node/agent"
)

// Config is read from WICK_* variables.
type Config struct {
	startup.Bus
	Namespace   string     `required:"true" desc:"the namespace to run pods in"`
	Cores       int        `required:"true" desc:"cores to offer, for all executors together"`
	Memory      agent.Size `required:"true" desc:"memory to offer, for all pods together, such as 64g"`
	Image       string     `desc:"the pods' image, with wick-pod, wick-am and wick-executor on its PATH (default: the template's)"`
	PodTemplate string     `split_words:"true" desc:"a YAML file with a Pod that every pod starts from (default: none)"`
	PodCores    int        `split_words:"true" default:"4" desc:"the most cores that an executor gets, unless its application names a number"`
	Kubeconfig  string     `desc:"a kubeconfig file (default: none; the service account of the pod that this runs in)"`
	Arch        string     `desc:"the processor of the machines that get pods, such as arm64 (default: this one's)"`
	NodeID      string     `split_words:"true" desc:"the pool's name among the nodes (default: k8s-NAMESPACE)"`
	LogLimit    agent.Size `split_words:"true" default:"1g" desc:"how much of a container's stdout, and of its stderr, is kept"`
	monitoring.Options
}

var archForm = regexp.MustCompile(`^[a-z0-9]{1,16}$`)

func (c Config) nodeInfo() (wire.NodeInfo, error) {
	arch := cmp.Or(c.Arch, runtime.GOARCH)
	info := wire.NodeInfo{
		ID: wire.NodeID(cmp.Or(c.NodeID, "k8s-"+c.Namespace)), Rack: "k8s-" + c.Namespace, Platform: "linux/" + arch,
		Capacity: wire.Resources{MemoryMiB: int64(c.Memory), Cores: c.Cores}, Pool: wire.Pool{Namespace: c.Namespace, PodCores: c.PodCores},
		Isolation: wire.Isolation{Kind: wire.IsolationPods, Shared: true},
	}
	switch {
	case !settings.IsNamespace(c.Namespace):
		return info, fmt.Errorf("WICK_NAMESPACE is %.80q; give up to 63 small letters, digits and '-'", c.Namespace)
	case c.Cores < 1 || c.PodCores < 1:
		return info, fmt.Errorf("WICK_CORES is %d and WICK_POD_CORES is %d; give each 1 or more", c.Cores, c.PodCores)
	case c.Memory < 1:
		return info, errors.New("WICK_MEMORY is nothing; give a size such as 64g")
	case !archForm.MatchString(arch):
		return info, fmt.Errorf("WICK_ARCH is %.80q; give Go's name for a processor, such as amd64 or arm64", arch)
	case c.Credentials == "":
		return info, errors.New("pods serve their blocks beyond loopback, so set WICK_CREDENTIALS to the cluster's node.creds")
	}
	if err := info.ID.Validate(); err != nil {
		return info, fmt.Errorf("WICK_NODE_ID: %w", err)
	}
	return info, nil
}
