package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/queues"
)

// RecordVersion is the format of the stored records. Adding a field does not change it.
const RecordVersion = 1

// ordersPerStart is more orders than a leader sends in years, whatever its clock says.
const ordersPerStart = 1 << 44

// Snapshot is everything that was stored. Executor containers are not in it: nodes report them.
type Snapshot struct {
	Cluster *ClusterRecord // nil before the first start
	Nodes   []NodeRecord
	Apps    []AppRecord
}

// ClusterRecord describes the ResourceManager's latest start, from which new ids are made, and
// what its operator has set.
type ClusterRecord struct {
	Version     int   `json:"version"`
	Restarts    int   `json:"restarts"`
	StartMillis int64 `json:"startMillis"`
	// OrdersFrom is below the number of each order of this start, and above all those of earlier ones.
	OrdersFrom uint64 `json:"ordersFrom,omitempty"`
	// Queues is the text of the queue file in force.
	Queues string `json:"queues,omitempty"`
	// Drains holds the deadline of each node that has been told to drain.
	Drains map[wire.NodeID]time.Time `json:"drains,omitempty"`
}

// NodeRecord describes a running node, which a restarted ResourceManager expects to hear from.
type NodeRecord struct {
	Version  int           `json:"version"`
	Node     wire.NodeInfo `json:"node"`
	Instance string        `json:"instance"`
}

// AppRecord is what must outlast the ResourceManager of one application.
type AppRecord struct {
	Version int        `json:"version"`
	ID      wire.AppID `json:"id"`
	Event   uint64     `json:"event"` // the submit event's place in its stream
	Name    string     `json:"name"`
	User    string     `json:"user"`
	// Credential is that of the person who submitted it, unless that was the cluster's operator.
	Credential wire.CredentialID `json:"credential,omitempty"`
	// Account numbers the NATS account that it has while it lives.
	Account    int             `json:"account,omitempty"`
	Queue      string          `json:"queue"`
	Priority   int             `json:"priority,omitempty"`
	DeployMode wire.DeployMode `json:"deployMode"`
	Submitted  time.Time       `json:"submitted"`
	Key        string          `json:"key,omitempty"`
	Timeout    time.Duration   `json:"timeout,omitempty"` // in nanoseconds, from Submitted
	Tags       string          `json:"tags,omitempty"`
	// AttachedTo is the application that held the key, so that this one ended without running.
	AttachedTo wire.AppID `json:"attachedTo,omitempty"`
	// Submission is dropped when the application ends, since it may hold secrets.
	Submission  *wire.Submission `json:"submission,omitempty"`
	TraceParent string           `json:"traceParent,omitempty"`
	TraceID     string           `json:"traceId,omitempty"`
	Attempts    []AttemptRecord  `json:"attempts,omitempty"`
	Usage       wire.Usage       `json:"usage,omitzero"`
	End         *EndRecord       `json:"end,omitempty"`
}

// AttemptRecord describes one run of an ApplicationMaster. It is stored before the container starts.
type AttemptRecord struct {
	Container  wire.ContainerID `json:"container"`
	Node       wire.NodeID      `json:"node"`
	MemoryMiB  int64            `json:"memoryMiB"`
	Started    time.Time        `json:"started,omitzero"`
	Registered bool             `json:"registered,omitempty"`
	Failure    *FailureRecord   `json:"failure,omitempty"`
}

// FailureRecord says how an attempt failed.
type FailureRecord struct {
	Time        time.Time       `json:"time"`
	Status      wire.ExitStatus `json:"status"`
	Diagnostics string          `json:"diagnostics,omitempty"`
	Counted     bool            `json:"counted"` // towards the limit on attempts
}

// EndRecord says how an application ended.
type EndRecord struct {
	Time  time.Time     `json:"time"`
	State wire.AppState `json:"state"`
	wire.Outcome
}

// Whole reports whether a record has all that [New] relies on.
func (r AppRecord) Whole() bool {
	for i, at := range r.Attempts {
		if at.Failure == nil && i < len(r.Attempts)-1 {
			return false
		}
	}
	return r.End != nil || r.Submission != nil
}

// record returns a copy that later events leave alone.
func (a *app) record() AppRecord {
	r := a.AppRecord
	r.Attempts = slices.Clone(r.Attempts)
	return r
}

// restore takes up the stored state. Each stored node counts as running, with the ApplicationMasters
// that were put on it, until its first heartbeat says what is true or its silence makes it lost.
func (s *Scheduler) restore(stored Snapshot) {
	s.cluster.OrdersFrom = uint64(s.cluster.StartMillis) << 20
	if last := stored.Cluster; last != nil {
		s.cluster.Restarts = last.Restarts + 1
		s.cluster.StartMillis = max(s.cluster.StartMillis, last.StartMillis+1) // the clock may have gone back
		s.cluster.OrdersFrom = max(s.cluster.OrdersFrom, last.OrdersFrom+ordersPerStart)
		maps.Copy(s.cluster.Drains, last.Drains)
		if plan, err := queues.Parse(last.Queues); err == nil { // else the default queue stands
			s.plant(plan)
		}
	}
	s.ordersSeq = s.cluster.OrdersFrom
	for _, r := range stored.Nodes {
		s.review(s.nodes.await(r.Node, r.Instance, s.now))
	}
	records := slices.SortedFunc(slices.Values(stored.Apps), func(a, b AppRecord) int {
		return cmp.Or(a.Submitted.Compare(b.Submitted), cmp.Compare(a.Event, b.Event), cmp.Compare(a.ID, b.ID))
	})
	for _, r := range records {
		a := s.addApp(r)
		a.accepted = true
		s.holdAccount(a)
		if r.End != nil {
			s.retire(a)
		} else {
			s.restoreLive(a)
		}
		a.published = s.report(a)
	}
	for _, a := range sortedApps(s.live) {
		if a.Account == 0 { // its record is from before there were accounts
			s.takeAccount(a)
			s.store(a)
		}
	}
	slices.SortStableFunc(s.ended, func(a, b *app) int { return a.End.Time.Compare(b.End.Time) })
	s.forgetOldest()
}

func (s *Scheduler) restoreLive(a *app) {
	a.recovered = true
	s.recoveredLive++
	if s.leaves[a.Queue] == nil {
		s.attachRemoved(&queue{}, a.Queue)
	}
	a.join(s.leaves[a.Queue])
	a.submissionBytes = encodedSize(a.Submission)
	number := len(a.Attempts)
	if number == 0 || a.Attempts[number-1].Failure != nil {
		s.enqueue(a)
		return
	}
	last := a.Attempts[number-1]
	n := s.nodes.byID[last.Node]
	if n == nil {
		n = s.nodes.await(wire.NodeInfo{ID: last.Node}, "", s.now)
	}
	a.masterSize = wire.Resources{MemoryMiB: last.MemoryMiB}
	s.beginAttempt(a, number, n, last.Container)
	a.attempt.recovered = true
	a.attempt.master.state = running
}
