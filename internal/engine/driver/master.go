package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/settings"
	"github.com/wick/wick/internal/sizing"
)

// masterPatience is how long a driver goes on without any ApplicationMaster, once it has had one. It
// covers a wait for room to start the next attempt.
const masterPatience = 15 * time.Minute

// masterLink keeps the driver's state published, and acts on the ApplicationMaster's.
type masterLink struct {
	session *Session
	conn    *bus.Conn
	ctx     context.Context // carries the trace
	cancel  func()
	states  *bus.Subscription
	beating sync.WaitGroup

	planned chan bus.ExecutorPlan // gets the first plan
	over    chan struct{}         // closed when the ApplicationMaster has taken the outcome

	mu     sync.Mutex
	state  bus.DriverState
	isOver bool

	// These are the loop's:
	last      bus.MasterState
	lastHeard time.Time
	exited    map[bus.ExecutorID]bool
}

func newMasterLink(ctx context.Context, s *Session, conn *bus.Conn, driver int) *masterLink {
	m := &masterLink{
		session: s,
		conn:    conn,
		planned: make(chan bus.ExecutorPlan, 1),
		over:    make(chan struct{}),
		state:   bus.DriverState{Driver: driver, Settings: s.app.Settings},
		exited:  map[bus.ExecutorID]bool{},
	}
	m.ctx, m.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return m
}

func (m *masterLink) start() (err error) {
	l := m.session.loop
	l.post(func() { l.tellMaster = m.update })
	m.states, err = bus.MasterStateTopic(m.session.app.ID).Subscribe(m.conn, func(_ context.Context, state bus.MasterState) {
		switch {
		case !m.hasOutcome(): // with one, the loop has ended
		case state.OutcomeSeen:
			m.end()
		default: // perhaps a new attempt, which would otherwise wait for the next beat
			m.update(func(*bus.DriverState) {})
		}
		l.post(func() { m.receive(state) })
	})
	if err != nil {
		return err
	}
	m.update(func(*bus.DriverState) {})
	m.beating.Go(m.beat)
	return nil
}

func (m *masterLink) close() {
	m.cancel()
	if m.states != nil {
		m.states.Close()
	}
	m.beating.Wait()
}

// update changes the driver's state and publishes it. A lost message is repaired by the next beat.
func (m *masterLink) update(change func(*bus.DriverState)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.state)
	m.state.Seq++
	_ = bus.DriverStateTopic(m.session.app.ID).Publish(m.ctx, m.conn, m.state)
}

func (m *masterLink) hasOutcome() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.Outcome != nil
}

func (m *masterLink) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.isOver {
		m.isOver = true
		close(m.over)
	}
}

// beat does not wait for the loop, so a driver that is only busy is not taken for frozen.
func (m *masterLink) beat() {
	l := m.session.loop
	ticker := time.NewTicker(settings.HeartbeatInterval.Get(m.session.app.Settings))
	defer ticker.Stop()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
		}
		m.update(func(*bus.DriverState) {})
		select {
		case l.inbox <- m.review:
		default:
		}
	}
}

// review runs on the loop at each beat.
func (m *masterLink) review() {
	l := m.session.loop
	m.mu.Lock()
	m.state.PendingByNode = l.scheduler.PendingByNode()
	m.mu.Unlock()

	if silence := time.Since(m.lastHeard); !m.lastHeard.IsZero() && silence > settings.NetworkTimeout.Get(m.session.app.Settings) {
		reason := fmt.Sprintf("the ApplicationMaster has been silent for %v", silence.Round(time.Second))
		l.tell(scheduler.ExecutorsAwaited{Reason: reason})
		if silence > masterPatience {
			l.abort(errors.New(reason))
		}
	}
}

// receive runs on the loop.
func (m *masterLink) receive(state bus.MasterState) {
	l := m.session.loop
	driver := m.state.Driver
	stale := state.Attempt < m.last.Attempt || state.Attempt == m.last.Attempt && state.Seq <= m.last.Seq
	if stale || state.Attempt < 1 || driver != 0 && state.Attempt != driver {
		return
	}
	newAttempt := state.Attempt > m.last.Attempt
	if newAttempt && m.last.Attempt > 0 {
		for id := range l.executors {
			m.remove(bus.ExecutorExit{Executor: id, Status: bus.ExitStoppedByRM, Reason: "its ApplicationMaster was replaced"})
		}
	}
	knownUnserved := m.last.Unserved
	m.last, m.lastHeard = state, time.Now()

	if state.Failure != "" {
		// The goodbye still waits to be taken: a master that sees the exit first prints the error again.
		l.abort(errors.New(state.Failure))
	}
	if state.Executors != nil {
		l.tell(scheduler.ExecutorsPlanned{Slots: sizing.Divide(state.Executors.Resources, m.session.app.Settings).Slots})
		select {
		case m.planned <- *state.Executors:
		default:
		}
	}
	l.tell(scheduler.ExecutorsAwaited{Reason: state.Waiting})
	var seen []bus.ExecutorID
	for _, exit := range state.Exits {
		m.remove(exit)
		seen = append(seen, exit.Executor)
	}
	m.decommissionReclaimed()
	for _, id := range state.Unserved {
		if m.exited[id] && !slices.Contains(knownUnserved, id) {
			l.tell(scheduler.ExecutorLost{ExecutorExit: bus.ExecutorExit{Executor: id}, NodeLost: true})
		}
	}
	m.heardOf(state.LastExecutor)
	if newAttempt || seen != nil {
		m.update(func(s *bus.DriverState) { s.ExitsSeen = seen })
	}
}

// decommissionReclaimed runs on the loop.
func (m *masterLink) decommissionReclaimed() {
	l := m.session.loop
	for _, r := range m.last.Reclaimed {
		if e := l.executors[r.Executor]; e != nil && e.leaving == "" {
			e.leaving = cmp.Or(r.Reason, "the cluster wants it back")
			announce(fmt.Sprintf("wick: executor %d on %s is being decommissioned: %s", r.Executor, e.info.Node, e.leaving))
			l.tell(scheduler.ExecutorLeaving{Executor: r.Executor, Reason: e.leaving})
		}
	}
}

func (m *masterLink) remove(exit bus.ExecutorExit) {
	l := m.session.loop
	if m.exited[exit.Executor] {
		return
	}
	m.exited[exit.Executor] = true
	m.mu.Lock()
	silent := slices.Contains(m.state.Silent, exit.Executor)
	m.state.Silent = slices.DeleteFunc(m.state.Silent, func(id bus.ExecutorID) bool { return id == exit.Executor })
	left := slices.Contains(m.state.Leaving, exit.Executor) && exit.Status == 0
	m.state.Leaving = slices.DeleteFunc(m.state.Leaving, func(id bus.ExecutorID) bool { return id == exit.Executor })
	stopping := m.state.Stopping
	m.mu.Unlock()
	if !stopping && !silent && !left {
		warn(fmt.Sprintf("executor %d was lost: %s", exit.Executor, exit.Reason))
	}
	// A container that nobody asked to stop is aborted only with its node.
	l.removeExecutor(exit, exit.Status == bus.ExitAborted && !silent)
}

func (m *masterLink) hasExited(id bus.ExecutorID) bool { return m.exited[id] }

func (m *masterLink) heardOf(id bus.ExecutorID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.LastExecutor = max(m.state.LastExecutor, id)
}
