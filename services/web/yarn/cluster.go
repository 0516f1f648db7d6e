package yarn

import (
	"context"
	"math"
	"net/http"

	"github.com/wick/wick/bus/wire"
)

type clusterInfo struct {
	ID            int64  `json:"id"`
	StartedOn     int64  `json:"startedOn"`
	State         string `json:"state"`
	HAState       string `json:"haState"`
	Version       string `json:"resourceManagerVersion"`
	HadoopVersion string `json:"hadoopVersion"`
}

// info needs no more than an answer, since only a ResourceManager that leads gives one.
func (a *api) info(r *http.Request) (clusterInfo, error) {
	cluster, err := ask(r.Context(), wire.ClusterRoute)
	started := cluster.Started.UnixMilli()
	return clusterInfo{started, started, "STARTED", "ACTIVE", cluster.Version, hadoopVersion}, err
}

type clusterMetrics struct {
	AppsSubmitted int `json:"appsSubmitted"`
	AppsPending   int `json:"appsPending"`
	AppsRunning   int `json:"appsRunning"`
	AppsCompleted int `json:"appsCompleted"`
	AppsFailed    int `json:"appsFailed"`
	AppsKilled    int `json:"appsKilled"`

	TotalMiB       int64 `json:"totalMB"`
	AllocatedMiB   int64 `json:"allocatedMB"`
	AvailableMiB   int64 `json:"availableMB"`
	ReservedMiB    int64 `json:"reservedMB"`
	TotalCores     int   `json:"totalVirtualCores"`
	AllocatedCores int   `json:"allocatedVirtualCores"`
	AvailableCores int   `json:"availableVirtualCores"`
	ReservedCores  int   `json:"reservedVirtualCores"`

	ContainersAllocated int `json:"containersAllocated"`
	ContainersPending   int `json:"containersPending"`
	ContainersReserved  int `json:"containersReserved"`

	TotalNodes           int `json:"totalNodes"`
	ActiveNodes          int `json:"activeNodes"`
	LostNodes            int `json:"lostNodes"`
	UnhealthyNodes       int `json:"unhealthyNodes"`
	DecommissioningNodes int `json:"decommissioningNodes"`
	DecommissionedNodes  int `json:"decommissionedNodes"`
	RebootedNodes        int `json:"rebootedNodes"` // Wick has no such state
	ShutdownNodes        int `json:"shutdownNodes"`
}

func (a *api) metrics(r *http.Request) (none clusterMetrics, err error) {
	v, err := a.survey(r.Context())
	if err != nil {
		return none, err
	}
	apps, nodes := map[wire.AppState]int{}, map[wire.NodeState]int{}
	for _, app := range v.apps {
		apps[app.State]++
	}
	m := clusterMetrics{
		AppsSubmitted: len(v.apps), AppsRunning: apps[wire.AppRunning],
		AppsPending:   apps[wire.AppNew] + apps[wire.AppNewSaving] + apps[wire.AppSubmitted] + apps[wire.AppAccepted],
		AppsCompleted: apps[wire.AppFinished], AppsFailed: apps[wire.AppFailed], AppsKilled: apps[wire.AppKilled],
		ReservedMiB: v.cluster.Reserved.MemoryMiB, ReservedCores: v.cluster.Reserved.Cores,
		ContainersPending: v.cluster.PendingContainers, ContainersReserved: v.cluster.ReservedContainers,
	}
	for _, node := range v.nodes {
		nodes[node.State]++
		free := available(node)
		m.AllocatedMiB, m.AllocatedCores = m.AllocatedMiB+node.Used.MemoryMiB, m.AllocatedCores+node.Used.Cores
		m.AvailableMiB, m.AvailableCores = m.AvailableMiB+free.MemoryMiB, m.AvailableCores+free.Cores
		m.ContainersAllocated += node.Containers
	}
	m.TotalMiB, m.TotalCores = m.AllocatedMiB+m.AvailableMiB, m.AllocatedCores+m.AvailableCores
	m.TotalNodes, m.ActiveNodes, m.LostNodes, m.UnhealthyNodes = len(v.nodes), nodes[wire.NodeRunning], nodes[wire.NodeLost], nodes[wire.NodeUnhealthy]
	m.DecommissioningNodes, m.DecommissionedNodes = nodes[wire.NodeDecommissioning], nodes[wire.NodeDecommissioned]
	m.ShutdownNodes = nodes[wire.NodeShutdown]
	return m, nil
}

// sharing is what percentages are taken of.
type sharing struct {
	nodes    []wire.NodeReport
	queues   []wire.QueueReport
	capacity wire.Resources // of the running nodes
}

func (a *api) sharing(ctx context.Context) (s sharing, err error) {
	if s.nodes, err = ask(ctx, wire.NodesRoute); err != nil {
		return s, err
	}
	for _, node := range s.nodes {
		if node.State == wire.NodeRunning {
			s.capacity.MemoryMiB += node.Capacity.MemoryMiB
			s.capacity.Cores += node.Capacity.Cores
		}
	}
	queues, err := ask(ctx, wire.QueuesRoute)
	s.queues = queues.Queues
	return s, err
}

// share is the percentage of the cluster's memory or of its cores, whichever is larger.
func (s sharing) share(used wire.Resources) float64 {
	return max(percent(float64(used.MemoryMiB), float64(s.capacity.MemoryMiB)), percent(float64(used.Cores), float64(s.capacity.Cores)))
}

// percent is 0 of nothing, since JSON has no infinity.
func percent(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return math.Round(part/whole*1e4) / 100
}

// survey is all that the ResourceManager reports.
type survey struct {
	sharing
	cluster wire.ClusterReport
	apps    []wire.AppReport
}

func (a *api) survey(ctx context.Context) (v survey, err error) {
	if v.sharing, err = a.sharing(ctx); err != nil {
		return v, err
	}
	if v.cluster, err = ask(ctx, wire.ClusterRoute); err != nil {
		return v, err
	}
	v.apps, err = ask(ctx, wire.AppsRoute)
	return v, err
}
