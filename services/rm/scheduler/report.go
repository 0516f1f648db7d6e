package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wick/wick/bus"
)

// App describes one application.
func (s *Scheduler) App(id bus.AppID) (bus.AppReport, error) {
	a, err := s.find(id)
	if err != nil {
		return bus.AppReport{}, err
	}
	return s.report(a), nil
}

// Apps describes every application, oldest first, with diagnostics cut to diagnosticsBytes.
func (s *Scheduler) Apps(diagnosticsBytes int) []bus.AppReport {
	reports := make([]bus.AppReport, 0, len(s.apps))
	for _, a := range sortedApps(s.apps) {
		r := s.report(a)
		r.Diagnostics = clip(r.Diagnostics, diagnosticsBytes)
		for i := range r.Attempts {
			r.Attempts[i].Diagnostics = clip(r.Attempts[i].Diagnostics, diagnosticsBytes)
		}
		reports = append(reports, r)
	}
	return reports
}

func (s *Scheduler) report(a *app) bus.AppReport {
	r := bus.AppReport{
		ID: a.ID, Name: a.Name, User: a.User, Queue: a.Queue, DeployMode: a.DeployMode,
		State: bus.AppAccepted, FinalStatus: bus.StatusUndefined, Submitted: a.Submitted,
		Attempts: make([]bus.AttemptReport, len(a.Attempts)), Used: a.used, Containers: a.containers, TraceID: a.TraceID,
	}
	for i, at := range a.Attempts {
		r.Attempts[i] = bus.AttemptReport{ID: attemptID(a.ID, i+1), Number: i + 1, Container: at.Container, Node: at.Node}
		if at.Failure != nil {
			r.Attempts[i].Diagnostics = at.Failure.Diagnostics
		}
	}
	switch at := a.attempt; {
	case a.shown:
		r.State, r.FinalStatus, r.Finished, r.Diagnostics = a.End.State, a.End.Status, a.End.Time, a.End.Diagnostics
		if r.FinalStatus != bus.StatusSucceeded {
			r.Diagnostics = joinLines(a.failureHistory(), r.Diagnostics)
		}
	case !a.accepted:
		r.State = bus.AppNewSaving
	case a.End != nil:
		r.State = a.stateAtEnd
	case at == nil:
		r.Diagnostics = joinLines(a.failureHistory(), s.masterWait(a))
	case at.registered:
		r.State, r.Diagnostics = bus.AppRunning, s.executorsWait(at)
	default:
		r.Diagnostics = a.failureHistory()
	}
	return r
}

// sameReport compares the parts of two reports that can change.
func sameReport(a, b bus.AppReport) bool {
	return a.State == b.State && a.Diagnostics == b.Diagnostics && a.Used == b.Used &&
		a.Containers == b.Containers && slices.Equal(a.Attempts, b.Attempts)
}

// announceWait refreshes the numbers in a waiting application's diagnostics, which other applications change.
func (s *Scheduler) announceWait(a *app) {
	if a.End == nil && (a.attempt == nil || len(a.attempt.tiers) > 0) {
		s.touch(a)
	}
}

// failureHistory tells how the failed attempts ended. Each one's own words come first, and only once.
func (a *app) failureHistory() string {
	history, last := "", ""
	for i, at := range a.Attempts {
		if f := at.Failure; f != nil {
			if f.Diagnostics != last {
				history, last = joinLines(history, f.Diagnostics), f.Diagnostics
			}
			history = joinLines(history, fmt.Sprintf("(attempt %d ended with exit status %d on node %s)", i+1, f.Status, at.Node))
		}
	}
	return history
}

func (s *Scheduler) recoveryWait() string {
	return fmt.Sprintf("the ResourceManager has restarted, and gives %s up to %v to register again", count(s.nodes.awaited, "node"), s.cfg.NodeTimeout)
}

// masterWait says why an application has no ApplicationMaster.
func (s *Scheduler) masterWait(a *app) string {
	const prefix = "waiting to start: "
	q, mib := &s.queue, a.masterSize.MemoryMiB
	ahead, _ := slices.BinarySearchFunc(q.waiting, a, byArrival)
	switch {
	case s.recovering():
		return prefix + s.recoveryWait()
	case s.nodes.running == 0:
		return prefix + "the cluster has 0 running nodes; start one with `natsctl up` or wick-nm"
	case a.holdup == tooLarge:
		return prefix + fmt.Sprintf("it does not fit the %s now running: %v", count(s.nodes.running, "node"), a.unfit)
	case a.holdup == overShare:
		return prefix + fmt.Sprintf("its ApplicationMaster needs %d MiB, and those of %s hold %d of the %d MiB (%d%% of the cluster) that they may share",
			mib, count(len(q.admitted), "running application"), q.masterMiB, s.masterShareMiB(), s.cfg.MasterPercent)
	case a.holdup == noRoom:
		return prefix + fmt.Sprintf("no node has the %d MiB free that its ApplicationMaster needs; %s", mib, s.usage())
	case a.holdup == wouldBlock:
		return prefix + fmt.Sprintf("its ApplicationMaster's %d MiB would take the room that its own executors (%s each) or those of %s need; %s",
			mib, describe(a.plan.Resources), count(len(q.admitted), "running application"), s.usage())
	default:
		return prefix + fmt.Sprintf("it is behind %s in the queue %q; %s", count(ahead, "waiting application"), q.name, s.usage())
	}
}

// executorsWait says why an attempt's first open ask is not granted, or nothing if it has none.
func (s *Scheduler) executorsWait(at *attempt) string {
	if len(at.tiers) == 0 {
		return ""
	}
	t := at.tiers[0]
	ask := t.asks[0]
	prefix := fmt.Sprintf("waiting for %s of %s: ", count(t.open(), "executor"), describe(ask.Resources))
	largest, possible := s.nodes.largest(ask.Resources, false)
	switch {
	case s.recovering():
		return prefix + s.recoveryWait()
	case !possible:
		return prefix + fmt.Sprintf("no running node is that large; the largest has %s", describe(largest))
	case s.nodes.anywhere.first(ask.Resources, nil) == nil:
		return prefix + fmt.Sprintf("no node has that much free; %s, of which this application holds %s", s.usage(), describe(at.app.used))
	case s.nodes.anywhere.first(ask.Resources, at.excluded) == nil:
		return prefix + fmt.Sprintf("the application has excluded %s, and no other has room", count(len(at.excluded), "node"))
	case ask.Strict:
		return prefix + fmt.Sprintf("there is no room on the %s and %s that it insists on", count(len(ask.Nodes), "node"), count(len(ask.Racks), "rack"))
	default:
		return prefix + fmt.Sprintf("there is no room on the %s and %s that it prefers, and it takes another node within %v",
			count(len(ask.Nodes), "node"), count(len(ask.Racks), "rack"), 2*TickInterval)
	}
}

func (s *Scheduler) usage() string {
	used, capacity := s.nodes.used, s.nodes.capacity
	return fmt.Sprintf("%d of %d MiB and %d of %s are in use on %s",
		used.MemoryMiB, capacity.MemoryMiB, used.Cores, count(capacity.Cores, "core"), count(s.nodes.running, "node"))
}

func describe(r bus.Resources) string {
	return fmt.Sprintf("%d MiB and %s", r.MemoryMiB, count(r.Cores, "core"))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func joinLines(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return strings.TrimRight(first, "\n") + "\n" + second
}
