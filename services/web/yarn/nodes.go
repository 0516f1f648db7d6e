package yarn

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/wick/wick/bus/wire"
)

type nodeInfo struct {
	ID             string         `json:"id"`
	Host           wire.NodeID    `json:"nodeHostName"`
	HTTPAddress    string         `json:"nodeHTTPAddress"`
	Rack           string         `json:"rack"`
	State          wire.NodeState `json:"state"`
	Health         string         `json:"healthReport"`
	HealthUpdated  int64          `json:"lastHealthUpdate"`
	Version        string         `json:"version"`
	Containers     int            `json:"numContainers"`
	UsedMiB        int64          `json:"usedMemoryMB"`
	AvailableMiB   int64          `json:"availMemoryMB"`
	UsedCores      int            `json:"usedVirtualCores"`
	AvailableCores int            `json:"availableVirtualCores"`
}

var nodeStates = []string{"NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONING", "DECOMMISSIONED", "LOST", "REBOOTED", "SHUTDOWN"}

// nodeID has the host:port form that YARN's clients split. A node is reached through NATS, and has no port.
func nodeID(node wire.NodeID) string { return string(node) + ":0" }

// available is what a node could still grant.
func available(node wire.NodeReport) (none wire.Resources) {
	if node.State != wire.NodeRunning {
		return none
	}
	return wire.Resources{MemoryMiB: max(0, node.Capacity.MemoryMiB-node.Used.MemoryMiB), Cores: max(0, node.Capacity.Cores-node.Used.Cores)}
}

func describeNode(r *http.Request, node wire.NodeReport) nodeInfo {
	free := available(node)
	info := nodeInfo{
		ID: nodeID(node.ID), Host: node.ID, Rack: node.Rack, State: node.State, Version: hadoopVersion,
		Health: node.Diagnostics, HealthUpdated: millis(node.LastHeartbeat), Containers: node.Containers,
		UsedMiB: node.Used.MemoryMiB, AvailableMiB: free.MemoryMiB, UsedCores: node.Used.Cores, AvailableCores: free.Cores,
	}
	if node.State != wire.NodeLost && node.State != wire.NodeShutdown && node.State != wire.NodeDecommissioned {
		info.HTTPAddress = r.Host // which serves every node's logs
	}
	return info
}

func (a *api) nodes(r *http.Request) (map[string][]nodeInfo, error) {
	q := query{values: r.URL.Query()}
	states := q.list(nodeStates, "states")
	if q.err != nil {
		return nil, q.err
	}
	nodes, err := ask(r.Context(), wire.NodesRoute)
	list := []nodeInfo{}
	for _, node := range nodes {
		if states.allows(string(node.State)) {
			list = append(list, describeNode(r, node))
		}
	}
	return map[string][]nodeInfo{"node": list}, err
}

func (a *api) node(r *http.Request) (none nodeInfo, err error) {
	id := r.PathValue("node")
	host, port, _ := strings.Cut(id, ":")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
		return none, wire.Errorf(wire.CodeInvalid, "%.200q is not a node's id, which is like node-1:0", id)
	}
	nodes, err := ask(r.Context(), wire.NodesRoute)
	if err != nil {
		return none, err
	}
	for _, node := range nodes {
		if nodeID(node.ID) == id {
			return describeNode(r, node), nil
		}
	}
	return none, wire.Errorf(wire.CodeNotFound, "there is no node %.200q", id)
}
