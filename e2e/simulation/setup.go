package simulation

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/engine/scheduler"
)

// setup is the cluster and the work that a seed stands for.
type setup struct {
	nodes  []wire.NodeInfo
	queues int // an index of queueFiles
	apps   []appSetup
}

// queueFiles all have the leaves a and b.
var queueFiles = []string{
	"queues: [{name: a, capacity: 50}, {name: b, capacity: 50}]",
	"{preemption: true, queues: [{name: a, capacity: 30}, {name: b, capacity: 70}]}",
	"{preemption: true, queues: [{name: a, capacity: 50, maximum-capacity: 75}, {name: b, capacity: 50}]}",
	"queues: [{name: p, capacity: 70, maximum-capacity: 80, queues: [{name: a, capacity: 80}, {name: b, capacity: 20}]}, {name: c, capacity: 30}]",
}

type appSetup struct {
	submitAt  time.Duration
	late      bool // it is submitted once the cluster has recovered instead
	mode      wire.DeployMode
	settings  settings.Settings
	executors int // that it asks for at first
	rules     scheduler.Config
	graph     graph
	taskTime  time.Duration // the longest that is usual
	threads   [][]action    // which run side by side
}

// action computes all of a dataset.
type action struct {
	dataset     int
	pause       time.Duration // before it
	inTwo       bool          // as two jobs, which must see the same data
	commits     bool          // its tasks ask before they publish
	large       bool          // its results are held, and fetched
	cancelAfter time.Duration // if not zero
	measures    []int         // the datasets whose map stages are run first, each by a job of its own
	release     []int         // the datasets whose shuffles and caches are released after it
}

func newSetup(seed uint64) setup {
	r := newDice(seed, setupStream)
	s := setup{queues: r.IntN(len(queueFiles))}
	var hosts []wire.NodeID
	leastCores := pick(r, 1, 1, 2)
	for i := range 2 + r.IntN(3) {
		hosts = append(hosts, wire.NodeID("n"+strconv.Itoa(i)))
		s.nodes = append(s.nodes, wire.NodeInfo{
			ID: hosts[i], Rack: pick(r, "r0", "r1"),
			Capacity: wire.Resources{MemoryMiB: pick[int64](r, 2048, 3072, 4096), Cores: leastCores + r.IntN(3)},
		})
	}
	for i := range pick(r, 1, 1, 2, 2, 3) {
		a := appSetup{
			submitAt: r.between(100*ms, 3*time.Second), late: i > 0 && r.oneIn(8), mode: pick(r, wire.ClusterMode, wire.ClientMode),
			graph: randomGraph(r, hosts), taskTime: pick(r, 3*ms, 200*ms, 600*ms, 1200*ms),
		}
		a.configure(r, leastCores)
		for range 1 + r.IntN(2) {
			a.threads = append(a.threads, randomActions(r, len(a.graph)))
		}
		s.apps = append(s.apps, a)
	}
	for i := 0; i < len(s.apps) && seed%3 == 0; i++ {
		s.apps[i].adapt(newDice(seed+uint64(i), adaptingStream))
	}
	return s
}

// adapt has the application measure shuffles, and use the plans that come of that.
func (a *appSetup) adapt(r dice) {
	a.graph.adapt(r)
	for _, actions := range a.threads {
		for i := range actions {
			for _, d := range a.graph[:actions[i].dataset+1] {
				if d.shuffled() && r.oneIn(2) {
					actions[i].measures = append(actions[i].measures, d.index)
				}
			}
		}
	}
}

func (a *appSetup) configure(r dice, mostCores int) {
	a.executors = 1 + r.IntN(4)
	a.settings = settings.Settings{
		settings.Queue.Name():             pick(r, "a", "b"),
		settings.Priority.Name():          pick(r, "0", "0", "1"),
		settings.DriverMemory.Name():      pick(r, "512m", "1g"),
		settings.ExecutorMemory.Name():    pick(r, "512m", "1g"),
		settings.ExecutorCores.Name():     strconv.Itoa(1 + r.IntN(mostCores)),
		settings.ExecutorInstances.Name(): strconv.Itoa(a.executors),
		settings.Decommission.Name():      pick(r, "true", "true", "false"),
	}
	a.rules = scheduler.Config{
		MaxTaskFailures: 4, LocalityWait: pick(r, 0, 300*ms, 3*time.Second), StarvationTimeout: 15 * time.Second,
		LossReasonTimeout: networkTimeout, Seed: r.Uint64(), Fair: r.oneIn(3),
		Pools: map[string]scheduler.Pool{"0": {Weight: 2, MinShare: 1, Fair: true}},
	}
	if r.oneIn(3) {
		a.rules.Exclusion = &scheduler.Exclusion{Timeout: pick(r, 3*time.Second, 20*time.Second), BlockedTimeout: 30 * time.Second}
	}
	if r.oneIn(3) {
		a.rules.Speculation = &scheduler.Speculation{Quantile: 0.5, Multiplier: 1.5, SmallSetThreshold: pick(r, 0, 300*ms)}
	}
	if r.oneIn(3) {
		e := &scheduler.Elasticity{
			Min: r.IntN(2), Initial: a.executors, Max: a.executors + r.IntN(3),
			Backlog: 300 * ms, Idle: pick(r, 200*ms, 2*time.Second), CachedIdle: pick(r, 0, 2*time.Second),
		}
		a.rules.Elasticity = e
		a.settings[settings.DynamicAllocation.Name()] = "true"
		a.settings[settings.MinExecutors.Name()] = strconv.Itoa(e.Min)
		a.settings[settings.MaxExecutors.Name()] = strconv.Itoa(e.Max)
	}
}

func randomActions(r dice, datasets int) (actions []action) {
	for range 1 + r.IntN(3) {
		a := action{
			dataset: pick(r, datasets-1, r.IntN(datasets)), pause: r.between(0, pick(r, 10*ms, 10*ms, time.Second, 2*time.Second, 7*time.Second)),
			inTwo: r.oneIn(4), commits: r.oneIn(4), large: r.oneIn(4),
		}
		if r.oneIn(10) {
			a.cancelAfter = r.between(ms, 2*time.Second)
		}
		for r.oneIn(6) {
			a.release = append(a.release, r.IntN(datasets))
		}
		actions = append(actions, a)
	}
	return actions
}

// String describes it in the comments of a script.
func (s setup) String() string {
	var b strings.Builder
	for _, n := range s.nodes {
		fmt.Fprintf(&b, "# node %s: %d MiB, %d cores\n", n.ID, n.Capacity.MemoryMiB, n.Capacity.Cores)
	}
	fmt.Fprintf(&b, "# %s\n", queueFiles[s.queues])
	for i, a := range s.apps {
		fmt.Fprintf(&b, "# app%d: %s mode, queue %s, exclusion %t, speculation %t, dynamic %t\n#   %v\n", i, a.mode,
			settings.Queue.Get(a.settings), a.rules.Exclusion != nil, a.rules.Speculation != nil, a.rules.Elasticity != nil, a.graph)
	}
	return b.String()
}
