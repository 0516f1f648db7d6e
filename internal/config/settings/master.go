package settings

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/config/machine"
)

// MasterKind says where an application's tasks run.
type MasterKind int

// The kinds of master.
const (
	Local        MasterKind = iota // in the driver's process
	LocalCluster                   // on a private cluster on this machine
	Cluster                        // on a running cluster
)

// MasterURL is a parsed master. Only the fields of its Kind are set.
type MasterURL struct {
	Kind MasterKind

	Slots       int // Local: cores for tasks
	MaxFailures int // Local: tries for each task

	Nodes     int   // LocalCluster
	Cores     int   // LocalCluster: of each node
	MemoryMiB int64 // LocalCluster: of each node

	URL string // Cluster: its NATS servers, or "" for the configured cluster
	// Standalone says that they were written as spark://, so that a REST server may be there instead.
	Standalone bool
	Token      string // with Standalone: for that server, from spark://host:port/TOKEN

	Pods      bool   // Cluster: every container must be a pod
	Namespace string // with Pods: where, or "" to leave that to KubernetesNamespace
	APIServer string // with Pods: the address that Spark's form has instead, which is not used
}

// maxLocal bounds the slots and nodes of one machine, each of which costs memory up front.
const maxLocal = 4096

// leastToken is the length of the shortest token that a REST server takes.
const leastToken = 16

// Nine digits always fit an int.
var (
	localForm        = pattern(`^local\[\s*(\*|\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\]$`)
	localClusterForm = pattern(`^local-cluster\[\s*(\d{1,9})\s*,\s*(\d{1,9})\s*,\s*(\d{1,9})\s*\]$`)
)

const masterForms = "local, local[N], local[*], local[N,F], local-cluster[nodes,cores,MiB], yarn, k8s://namespace, nats://host:port or spark://host:port"

// ParseMaster reads a master: local, local[N], local[*], local[N,F], local-cluster[nodes,cores,MiB],
// yarn (the configured cluster), k8s://namespace (its pods), a comma list of nats://host:port, or
// spark://host:port[/token][,host:port].
func ParseMaster(text string) (MasterURL, error) {
	master, err := parseMaster(text)
	if err != nil && WithoutUser(text) != text {
		err = fmt.Errorf("the master is not valid, and is not shown since it may hold a password: use %s", masterForms)
	}
	return master, err
}

func parseMaster(text string) (MasterURL, error) {
	switch {
	case text == "local":
		return MasterURL{Kind: Local, Slots: 1, MaxFailures: 1}, nil
	case text == "yarn":
		return MasterURL{Kind: Cluster}, nil
	case strings.HasPrefix(text, "nats://"):
		return parseServers(text)
	case strings.HasPrefix(text, kubernetesScheme):
		return parseKubernetes(text)
	case strings.HasPrefix(text, "spark://"):
		return parseStandalone(text)
	}
	if m := localForm().FindStringSubmatch(text); m != nil {
		master := MasterURL{Kind: Local, Slots: numberOr(m[1], machine.Cores()), MaxFailures: numberOr(m[2], 1)}
		if master.Slots < 1 || master.Slots > maxLocal || master.MaxFailures < 1 {
			return MasterURL{}, fmt.Errorf("master %q: give from 1 to %d slots, and at least 1 try", text, maxLocal)
		}
		return master, nil
	}
	if m := localClusterForm().FindStringSubmatch(text); m != nil {
		master := MasterURL{Kind: LocalCluster, Nodes: numberOr(m[1], 0), Cores: numberOr(m[2], 0), MemoryMiB: int64(numberOr(m[3], 0))}
		if min(master.Nodes, master.Cores) < 1 || max(master.Nodes, master.Cores) > maxLocal || master.MemoryMiB < 1 {
			return MasterURL{}, fmt.Errorf("master %q: give from 1 to %d nodes and cores, and some memory", text, maxLocal)
		}
		return master, nil
	}
	return MasterURL{}, fmt.Errorf("%q is not a master: use %s", text, masterForms)
}

func parseServers(list string) (MasterURL, error) {
	for server := range strings.SplitSeq(list, ",") {
		if u, err := url.Parse(strings.TrimSpace(server)); err != nil || u.Scheme != "nats" || u.Hostname() == "" {
			return MasterURL{}, fmt.Errorf("master %q: write each server as nats://host:port", list)
		}
	}
	return MasterURL{Kind: Cluster, URL: list}, nil
}

func parseStandalone(list string) (MasterURL, error) {
	var servers []string
	var token string
	for address := range strings.SplitSeq(list, ",") {
		address, given, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(address), "spark://"), "/")
		token = cmp.Or(token, given)
		if u, err := url.Parse("nats://" + address); err != nil || u.Host != address || u.Hostname() == "" || u.Port() == "" || given != "" && len(given) < leastToken {
			return MasterURL{}, fmt.Errorf("master %q: write it as spark://host:port, with ,host:port for each further server", list)
		}
		servers = append(servers, "nats://"+address)
	}
	return MasterURL{Kind: Cluster, URL: strings.Join(servers, ","), Standalone: true, Token: token}, nil
}

// Addresses returns each host:port of a standalone master.
func (m MasterURL) Addresses() []string {
	return strings.Split(strings.ReplaceAll(m.URL, "nats://", ""), ",")
}

func numberOr(digits string, otherwise int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return otherwise
}
