package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/config/sizing"
)

// These bounds keep an application's record and report inside one bus message.
const (
	maxAttemptsOfAnyKind = 20
	maxDiagnosticsBytes  = 16 << 10
	oldDiagnosticsBytes  = 1 << 10 // of an attempt before the last two
)

// app is one application. It ends in two steps: End is set when the outcome is decided, and shown
// once that is stored and the ApplicationMaster's container has gone.
type app struct {
	AppRecord
	arrival         uint64 // its place in line
	submissionBytes int
	accepted        bool // its record has been stored at least once
	shown           bool
	stateAtEnd      wire.AppState // what its report goes on saying until then
	recovered       bool

	// revision counts changes to the record, of which handedOut have gone to the caller and stored are durable.
	revision, handedOut, stored uint64

	queue   *queue    // nil if it was refused
	attempt *attempt  // nil while it waits for an ApplicationMaster's container
	queued  time.Time // when that wait began
	holdup  holdup    // why it waits, as of the last time that it was first in line
	reservation

	scope      sizing.Scope
	masterSize wire.Resources
	plan       wire.ExecutorPlan // the executors that it is expected to ask for
	planAsked  bool              // plan comes from its own asks, which outrank its submission
	fittedTo   uint64            // the generation of nodes for which these were worked out
	sized      bool              // they were worked out for real nodes
	unfit      error

	used       wire.Resources
	metered    time.Time // up to when Usage counts it
	containers int
	ranOn      map[*node]bool

	dirty     bool
	published wire.AppReport
}

// attempt is one run of an application's ApplicationMaster.
type attempt struct {
	app        *app
	number     int
	master     *container
	executors  map[wire.ContainerID]*container
	lastSerial int
	// stalled holds the executors that a node has said it cannot start yet. Some may have started since.
	stalled map[wire.ContainerID]*container
	// startsAt is the revision that names the master's container, which starts once that is stored.
	startsAt uint64

	registered bool
	lastHeard  time.Time
	// closed says that it gets nothing more, and only its container's exit is awaited, until deadline.
	closed   bool
	deadline time.Time
	// verdict is the failure that the ResourceManager found, which outranks the container's exit.
	verdict *FailureRecord

	recovered bool
	// settled holds the containers from before a restart whose end the master has been told of.
	settled map[wire.ContainerID]bool
	// doubted holds those that the master has named and no node has yet, and whether it released them.
	doubted map[wire.ContainerID]bool

	mailbox
	demand
}

// serving reports whether the master may call allocate.
func (at *attempt) serving() bool { return at.registered && !at.closed }

// hasRegistered is also true of a master that did so only before a restart.
func (at *attempt) hasRegistered() bool { return at.app.Attempts[at.number-1].Registered }

// usage stops growing when the outcome is decided, since the record is then stored for the last time.
func (a *app) usage(now time.Time) wire.Usage {
	if a.End != nil || a.containers == 0 {
		return a.Usage
	}
	seconds := max(0, now.Sub(a.metered).Seconds())
	return wire.Usage{
		MiBSeconds:  a.Usage.MiBSeconds + seconds*float64(a.used.MemoryMiB),
		CoreSeconds: a.Usage.CoreSeconds + seconds*float64(a.used.Cores),
	}
}

// meter comes before each change to what the application holds.
func (a *app) meter(now time.Time) { a.Usage, a.metered = a.usage(now), now }

func byArrival(a, b *app) int { return cmp.Compare(a.arrival, b.arrival) }

func (s *Scheduler) addApp(r AppRecord) *app {
	s.lastArrival++
	a := &app{AppRecord: r, arrival: s.lastArrival}
	if r.Submission != nil {
		a.scope = sizing.ScopeOf(r.Submission.Settings)
	}
	s.apps[a.ID], s.live[a.ID] = a, a
	s.useKey(a.Key, func(use *keyUse) { use.live = append(use.live, a) })
	if a.Event != 0 {
		s.byEvent[a.Event] = a
	}
	return a
}

func (s *Scheduler) find(id wire.AppID) (*app, error) {
	if a := s.apps[id]; a != nil {
		return a, nil
	}
	return nil, wire.Errorf(wire.CodeNotFound, "there is no application %.80q; `natsctl apps` lists those that the cluster knows", id)
}

// Stored says that the record of a [StoreApp] is durable.
func (s *Scheduler) Stored(now time.Time, id wire.AppID, revision uint64) {
	s.now = now
	a := s.live[id]
	if a == nil {
		return
	}
	a.stored, a.accepted = max(a.stored, revision), true
	s.touch(a)
	if at := a.attempt; at != nil && at.master.state == allocated && a.stored >= at.startsAt {
		at.lastHeard = now
		s.start(at.master)
	}
	s.showEnd(a)
	s.schedule()
}

// Durable reports whether all that has been decided about an application is stored.
func (s *Scheduler) Durable(id wire.AppID) bool {
	a := s.live[id]
	return a == nil || a.stored == a.revision
}

// Decided reports whether an application's outcome is, though its report may not show that yet.
func (s *Scheduler) Decided(id wire.AppID) bool {
	a := s.live[id]
	return a == nil || a.End != nil
}

// Kill ends an application, unless its outcome is already decided.
func (s *Scheduler) Kill(now time.Time, id wire.AppID) error {
	s.now = now
	a, err := s.find(id)
	if err != nil || a.End != nil {
		return err
	}
	s.kill(a, "the application was killed on request")
	s.schedule()
	return nil
}

func (s *Scheduler) kill(a *app, why string) {
	s.end(a, wire.AppKilled, wire.Outcome{Status: wire.StatusKilled, Diagnostics: why})
	if at := a.attempt; at != nil {
		s.stop(at.master, wire.ExitStoppedByRM, "the application was killed")
	}
}

// beginAttempt gives an application its ApplicationMaster's container.
func (s *Scheduler) beginAttempt(a *app, number int, n *node, id wire.ContainerID) {
	at := &attempt{
		app: a, number: number, lastSerial: 1, lastHeard: s.now,
		executors: map[wire.ContainerID]*container{}, settled: map[wire.ContainerID]bool{}, doubted: map[wire.ContainerID]bool{},
	}
	a.attempt = at
	at.master = s.addContainer(id, a.masterSize, n, at, wire.RoleMaster)
	s.admit(a, n)
}

// closeAttempt stops an attempt's executors and starts the wait for its master's exit.
func (s *Scheduler) closeAttempt(at *attempt, status wire.ExitStatus, why string) {
	if at.closed {
		return
	}
	at.closed, at.deadline = true, s.now.Add(s.cfg.ExitWait)
	at.mailbox = mailbox{}
	s.setAsks(at, nil)
	for _, id := range slices.Sorted(maps.Keys(at.executors)) {
		s.stop(at.executors[id], status, why)
	}
}

// condemn fails an attempt whose master still runs. The next one waits for that container's exit, so
// that two drivers do not write the same output.
func (s *Scheduler) condemn(at *attempt, status wire.ExitStatus, counted bool, why string) {
	at.verdict = &FailureRecord{Status: status, Diagnostics: why, Counted: counted}
	s.closeAttempt(at, wire.ExitStoppedByRM, "its ApplicationMaster failed")
	s.stop(at.master, status, why)
}

// masterEnded ends an attempt, and with it the application unless it may try again.
func (s *Scheduler) masterEnded(at *attempt, exit wire.ContainerExit) {
	a := at.app
	s.closeAttempt(at, wire.ExitStoppedByRM, "its ApplicationMaster failed")
	s.dismiss(a, at.master.node)
	a.attempt = nil
	s.touch(a)
	if a.End != nil {
		s.showEnd(a)
		return
	}
	failure := at.verdict
	if failure == nil {
		failure = &FailureRecord{Status: exit.Status, Diagnostics: exit.Diagnostics, Counted: countsAsFailure(exit.Status)}
	}
	failure.Time = s.now
	if failure.Status == 0 || failure.Diagnostics == "" {
		failure.Diagnostics = joinLines(failure.Diagnostics, "the ApplicationMaster exited without reporting an outcome")
	}
	a.Attempts[at.number-1].Failure = failure
	if old := at.number - 3; old >= 0 {
		short := *a.Attempts[old].Failure
		short.Diagnostics = clip(short.Diagnostics, oldDiagnosticsBytes)
		a.Attempts[old].Failure = &short
	}
	if limit := s.attemptLimit(a); limit == 1 || s.failures(a) >= limit || at.number >= maxAttemptsOfAnyKind {
		s.end(a, wire.AppFailed, wire.Outcome{
			Status: wire.StatusFailed, Diagnostics: "the application failed after " + count(at.number, "attempt"),
		})
		return
	}
	s.store(a)
	s.enqueue(a)
}

func countsAsFailure(status wire.ExitStatus) bool {
	switch status {
	case wire.ExitAborted, wire.ExitDisksFailed, wire.ExitPreempted, wire.ExitStoppedByRM:
		return false
	default:
		return true
	}
}

func (s *Scheduler) attemptLimit(a *app) int {
	given, most := settings.Settings(a.Submission.Settings), s.cfg.MaxAttempts
	supervised := a.DeployMode == wire.ClusterMode && settings.Supervise.Get(given)
	if supervised {
		most = maxAttemptsOfAnyKind
	}
	if asked, ok := settings.MaxAppAttempts.Lookup(given); ok {
		return max(1, min(asked, most))
	}
	if master, err := settings.ParseMaster(settings.Master.Get(given)); err == nil && master.Standalone && !supervised {
		return 1
	}
	return most
}

// failures counts the failed attempts that are held against an application.
func (s *Scheduler) failures(a *app) int {
	validity := settings.AttemptFailuresValidity.Get(a.Submission.Settings)
	n := 0
	for _, r := range a.Attempts {
		if f := r.Failure; f != nil && f.Counted && (validity <= 0 || s.now.Sub(f.Time) <= validity) {
			n++
		}
	}
	return n
}

// end decides an application's outcome. Its master, if it has one, is left to exit or to be stopped.
func (s *Scheduler) end(a *app, state wire.AppState, outcome wire.Outcome) {
	outcome.Diagnostics = clip(outcome.Diagnostics, maxDiagnosticsBytes)
	a.meter(s.now)
	a.End = &EndRecord{Time: s.now, State: state, Outcome: outcome}
	a.Submission, a.stateAtEnd = nil, wire.AppAccepted
	s.tellEnd(a)
	s.store(a)
	if a.queue != nil {
		a.queue.waiting.remove(a)
		a.queue.charge(load{live: -1})
	}
	s.reschedule = true
	if a.recovered {
		s.recoveredLive--
	}
	if at := a.attempt; at != nil {
		if at.hasRegistered() {
			a.stateAtEnd = wire.AppRunning
		}
		s.closeAttempt(at, wire.ExitAppEnded, "the application has ended")
	}
}

func (s *Scheduler) tellEnd(a *app) {
	if s.cfg.Ended == nil || a.AttachedTo != "" {
		return
	}
	e := Ending{Report: s.report(a), TraceParent: a.TraceParent}
	a.describeEnd(&e.Report)
	if e.Report.Waiting = a.published.Waiting; a.attempt == nil && e.Report.Waiting != "" {
		e.Queued = a.queued
	}
	s.cfg.Ended(e)
}

// showEnd makes an outcome public, if it is stored and the master's logs are complete.
func (s *Scheduler) showEnd(a *app) {
	if a.End == nil || a.stored < a.revision || a.attempt != nil {
		return
	}
	s.actions = append(s.actions, RemoveStaged{a.ID})
	for _, n := range slices.SortedFunc(maps.Keys(a.ranOn), byNodeID) {
		s.notify(n)
	}
	s.touch(a)
	s.retire(a)
	s.forgetOldest()
}

func (s *Scheduler) retire(a *app) {
	a.shown, a.ranOn = true, nil
	delete(s.live, a.ID)
	s.useKey(a.Key, func(use *keyUse) { use.live = slices.DeleteFunc(use.live, func(other *app) bool { return other == a }) })
	s.ended = append(s.ended, a)
}

func (s *Scheduler) forgetOldest() {
	for len(s.ended) > s.cfg.MaxEndedApps {
		a := s.ended[0]
		s.ended = s.ended[1:]
		delete(s.apps, a.ID)
		delete(s.byEvent, a.Event)
		s.actions = append(s.actions, ForgetApp{a.ID})
	}
}

// checkDeadlines acts on a master that is silent or slow to exit, and on grants that nobody started.
func (s *Scheduler) checkDeadlines(a *app) {
	at := a.attempt
	switch {
	case at == nil || at.master.state == allocated:
	case at.closed:
		s.hurryExit(at)
	case s.silence(at.master.node.lastHeard) > s.cfg.NodeTimeout/2:
		// The whole node is quiet. If it is lost, that is no fault of the application.
	case at.master.stalled() != "":
		at.lastHeard = s.now // it waits as it would in a queue
	case at.hasRegistered() && s.silence(at.lastHeard) >= s.cfg.MasterTimeout:
		s.condemn(at, wire.ExitStoppedByRM, true, fmt.Sprintf("the ApplicationMaster was silent for %v", s.cfg.MasterTimeout))
	case at.registered:
		s.expireGrants(at)
	default:
		if limit := s.registerLimit(a); s.silence(at.lastHeard) >= limit {
			s.condemn(at, wire.ExitStoppedByRM, true, fmt.Sprintf("the ApplicationMaster did not register within %v", limit))
		}
	}
}

func (s *Scheduler) registerLimit(a *app) time.Duration {
	return settings.MasterWaitTime.Get(a.Submission.Settings) + s.cfg.FetchTimeout
}

func (s *Scheduler) hurryExit(at *attempt) {
	switch {
	case s.now.Before(at.deadline):
	case at.master.state != stopping:
		at.deadline = s.now.Add(s.cfg.ExitWait)
		s.stop(at.master, wire.ExitAppEnded, fmt.Sprintf("still running %v after the application ended", s.cfg.ExitWait))
	case at.verdict != nil && at.app.End == nil && s.silence(at.master.node.lastHeard) > s.cfg.NodeTimeout/2:
		// The node may not have had the order. Its loss, or its return, comes soon.
	default:
		s.masterEnded(at, at.master.exit) // the container stays charged to its node until it has gone
	}
}
