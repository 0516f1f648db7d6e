// Package scheduler is the ResourceManager's state machine: it tracks applications, nodes and
// containers, and decides which container goes where.
//
// It does no I/O, starts no goroutine and reads no clock. The caller passes each event with the time,
// sends the reply that the method returns, and then carries out [Scheduler.Actions]. Containers are
// granted during the event that makes room for them. A Scheduler is not safe for concurrent use.
package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/queues"
)

// TickInterval is how often the caller should call [Scheduler.Tick].
const TickInterval = 100 * time.Millisecond

// sweepInterval spaces the checks that visit every node and live application.
const sweepInterval = 500 * time.Millisecond

// Config holds the scheduler's limits. Start from [DefaultConfig].
type Config struct {
	NodeTimeout   time.Duration // silence after which a node is lost
	PoolTimeout   time.Duration // the same for a pool, whose pods run on while its daemon is replaced
	MasterTimeout time.Duration // silence after which a registered ApplicationMaster has failed
	// FetchTimeout is added to an application's own wait time to bound its ApplicationMaster's start.
	FetchTimeout time.Duration
	// ExitWait is how long an ApplicationMaster gets to exit by itself, and again once it is stopped.
	ExitWait        time.Duration
	DeadlockWait    time.Duration // how long ApplicationMasters may block each other's executors
	ContainerExpiry time.Duration // how long a granted container may stay unstarted
	PreemptionWait  time.Duration // how long a container runs on after its warning
	MaxAttempts     int           // failures that end an application, which may ask for fewer
	MaxLiveApps     int
	MaxEndedApps    int
	// Trace, if set, is told of each grant, and returns the W3C context for the container's launch.
	Trace func(Placement) (traceParent string)
	// Ended, if set, is told of each application whose outcome is decided.
	Ended func(Ending)
	// Link, if set, turns the id of an application's trace into the address that its reports give.
	Link func(traceID string) string
}

// DefaultConfig returns the limits that the daemon runs with.
func DefaultConfig() Config {
	return Config{
		NodeTimeout:     8 * time.Second,
		PoolTimeout:     time.Minute,
		MasterTimeout:   8 * time.Second,
		FetchTimeout:    5 * time.Minute,
		ExitWait:        5 * time.Second,
		DeadlockWait:    10 * time.Second,
		ContainerExpiry: 10 * time.Minute,
		PreemptionWait:  15 * time.Second,
		MaxAttempts:     2,
		MaxLiveApps:     10000,
		MaxEndedApps:    1000,
	}
}

// Placement describes one grant to [Config.Trace].
type Placement struct {
	wire.RunningContainer
	Role           wire.ContainerRole
	Node           wire.NodeID
	Asked, Granted time.Time
	Queue          string
	Waiting        string // the last reason that was given for the wait
	TraceParent    string // the application's
}

// Ending describes the end of an application to [Config.Ended].
type Ending struct {
	Report      wire.AppReport // as it will be shown, but Waiting is what it was still waiting for
	Queued      time.Time      // since when it was waiting for an ApplicationMaster, if it was
	TraceParent string
}

// Scheduler is the state of one cluster.
type Scheduler struct {
	cfg     Config
	cluster ClusterRecord
	now     time.Time // of the event in hand

	nodes *nodeSet
	apps  map[wire.AppID]*app
	live  map[wire.AppID]*app
	ended []*app // oldest first
	// byEvent finds the application of a submit event that is delivered again.
	byEvent map[uint64]*app

	accounts []*app // the last tenant of each, from number 1

	keys       map[string]keyUse
	keyWaiters []*app // not in their queues until their keys are free

	root      *queue
	queueList []*queue // the whole tree, depth first
	leaves    map[string]*queue
	admitted  appList // the applications of all queues that have an ApplicationMaster
	shapes    map[wire.Resources]*shape
	choosy    []*tier // the priorities that turned a node down in the last pass
	reserved  []*node // in the last pass

	preemption     bool
	lastPreemption time.Time
	warnings       map[*container]warning

	lastAppNumber int
	lastArrival   uint64
	ordersSeq     uint64
	recoveredLive int       // applications from before the restart that have not ended
	listening     time.Time // nobody's silence counts before this
	lastSweep     time.Time
	sweeps        uint64 // from 1
	doubts        bool   // some attempt has doubted containers
	reschedule    bool   // room or demand has changed since the last pass

	actions    []Action
	dirtyApps  []*app
	dirtyNodes []*node
}

// New returns a scheduler that goes on from what an earlier one stored, which may be nothing. It
// has the queues that were last set, or else the default one. The caller must store
// [Scheduler.Cluster] before it passes any event, so that ids never repeat.
func New(cfg Config, now time.Time, stored Snapshot) *Scheduler {
	s := &Scheduler{
		cfg:       cfg,
		cluster:   ClusterRecord{Version: RecordVersion, StartMillis: now.UnixMilli(), Drains: map[wire.NodeID]time.Time{}},
		sweeps:    1,
		now:       now,
		listening: now,
		lastSweep: now,
		nodes:     newNodeSet(),
		shapes:    map[wire.Resources]*shape{},
		apps:      map[wire.AppID]*app{},
		live:      map[wire.AppID]*app{},
		byEvent:   map[uint64]*app{},
		keys:      map[string]keyUse{},
	}
	s.plant(queues.Default())
	s.restore(stored)
	return s
}

// Cluster returns the cluster's record, as a copy that later events leave alone.
func (s *Scheduler) Cluster() ClusterRecord {
	r := s.cluster
	r.Drains = maps.Clone(r.Drains)
	return r
}

// Tick applies the passing of time: locality waits, silences and other deadlines.
func (s *Scheduler) Tick(now time.Time) {
	s.now = now
	s.passOver(s.nodes.running, func(wire.Resources) bool { return true })
	if now.Sub(s.lastSweep) < sweepInterval {
		s.schedule()
		return
	}
	s.lastSweep = now
	s.sweeps++
	s.reschedule = true // reservations may be searched for again
	s.sweepNodes()
	live := sortedApps(s.live)
	for _, a := range live {
		s.checkTimeout(a)
		s.checkDeadlines(a)
	}
	s.pruneQueues()
	for _, q := range s.queueList {
		s.breakDeadlock(q)
	}
	s.preempt()
	s.schedule()
	for _, a := range live {
		s.announceWait(a)
	}
}

// Resume says that the caller could hear nobody until now, because it was paused or cut off from
// the bus. Silence is counted afresh, so that its own trouble is not taken for everyone else's.
func (s *Scheduler) Resume(now time.Time) { s.listening = now }

func (s *Scheduler) silence(lastHeard time.Time) time.Duration {
	return min(s.now.Sub(lastHeard), s.now.Sub(s.listening))
}

// recovering reports whether grants are held back until every node has said what it runs.
func (s *Scheduler) recovering() bool { return s.recoveredLive > 0 && s.nodes.awaited > 0 }

func sortedApps(apps map[wire.AppID]*app) []*app {
	list := make([]*app, 0, len(apps))
	for _, a := range apps {
		list = append(list, a)
	}
	slices.SortFunc(list, byArrival)
	return list
}
