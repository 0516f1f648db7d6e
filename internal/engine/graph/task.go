package graph

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/engine/memory"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/engine/shuffle"
)

// Task is one attempt at one partition. Apart from Kill and Poll, it is used on one goroutine.
type Task struct {
	Ctx       context.Context // carries the task's span, and is cancelled by a kill
	ID        scheduler.TaskID
	Partition int
	Attempt   int
	Host      wire.NodeID
	Caps      []scheduler.Cap // that it counts towards
	// Metrics is where sources and sinks count their records and bytes. The worker counts the rest.
	Metrics wire.TaskMetrics
	// HotKey is the most frequent key that it has read from a shuffle, if one stood out.
	HotKey HotKey
	// Memory is the task's share of the container. Its spill files go when the task ends.
	Memory *memory.Budget
	// Output is the shuffle that a map task writes. The worker commits it.
	Output *shuffle.Writer
	// Skim, if set, lets a source read only runs from all over its partition. A sample sets it.
	Skim *Skim
	// Certain forbids sources to guess: the task's effects may escape, or an earlier attempt has guessed wrongly.
	Certain bool
	Worker  Worker

	// Return takes a part of the task's result out of memory; what the routine returns comes last. It reports
	// false once the result is too large for the driver, which will refuse it.
	Return func(part []byte) (more bool)
	// Polled is called on the task's goroutine, soon after each Poll.
	Polled func()
	// IdleSlots counts the executor's slots that have no task. Any goroutine may call it. It is nil on the driver.
	IdleSlots func() int

	attention atomic.Uint32 // the bits stopped and polled, which one load tests together
	failure   error
	unwinding *signal
	guesses   []func() error // that are yet to be confirmed
	tap       tap            // for the next source that it starts
}

const (
	stopped = 1 << iota // killed or failed
	polled
)

// HotKey is a key, and an estimate of how many records had it.
type HotKey struct {
	Records int64
	Text    func() string
}

// Skim is where a source says how much it passed over.
type Skim struct{ ReadBytes, TotalBytes int64 }

// Worker is what a task needs from its surroundings. A method that cannot do its work fails the task.
type Worker interface {
	// Plan returns this slot's build of a Dataset.
	Plan(t *Task, dataset int) *Plan
	// Layout returns what the driver resolved for a node.
	Layout(t *Task, node NodeID) *Layout
	// Once remembers what build returns for a node whose layout the worker has. See [Derive].
	Once(node NodeID, build func() any) any
	// ReadShuffle passes on a reducer's records, in the order of the map partitions. A chunk holds whole
	// records and never changes, so decoded strings may point into it.
	ReadShuffle(t *Task, id scheduler.ShuffleID, reducer int, chunk func(data []byte, records int))
	// ReadMaps is ReadShuffle for the map partitions from from up to to. chunk says how many of its records count as read.
	ReadMaps(t *Task, id scheduler.ShuffleID, reducer, from, to int, chunk func(data []byte, records int) (used int))
	// OnceOver remembers what build makes from all of a shuffle, while its map outputs stay the same and a stage uses it.
	OnceOver(t *Task, id scheduler.ShuffleID, build func() any) any
	// ReadCached is ReadShuffle for a partition of a cached node. If no executor has the partition, it
	// first calls fill, once, to compute it.
	ReadCached(t *Task, n *Node, partition int, fill func(write func(record []byte)), chunk func(data []byte))
	// AskCommit returns only if the driver lets this task publish its partition's output.
	AskCommit(t *Task)
	// Tell sends a message to a listener on the driver.
	Tell(to ListenerID, message []byte)
	// Ask is Tell, and waits for the answer. It never unwinds the task, so it serves after a failure too.
	Ask(t *Task, to ListenerID, message []byte) ([]byte, error)
}

// signal is the private panic by which a task unwinds. It has a size so that each is distinct.
type signal struct{ _ byte }

// Error is seen only by user code that recovers the signal, or lets it escape on another goroutine.
func (*signal) Error() string {
	return "wick: the task is unwinding; use in and emit only on the goroutine that was given them"
}

var taskOver = new(signal)

// ErrKilled is the outcome of a task that stopped because it was killed.
var ErrKilled = errors.New("the task was killed")

// Fail ends the task with err, whatever user code does about it. It does not return.
func (t *Task) Fail(err error) {
	t.record(err)
	t.unwind(taskOver)
}

// Must fails the task if err is not nil.
func (t *Task) Must(err error) {
	if err != nil {
		t.Fail(err)
	}
}

// Check unwinds the task if it has been killed, has failed, or was already unwinding. It costs about a
// nanosecond.
func (t *Task) Check() {
	if t.unwinding != nil || t.attention.Load() != 0 {
		t.attend()
	}
}

func (t *Task) attend() {
	switch {
	case t.attention.And(^uint32(polled))&stopped != 0:
		t.Fail(ErrKilled) // an earlier failure stands
	case t.unwinding != nil:
		panic(t.unwinding)
	}
	t.Polled()
}

// Poll makes the next Check call Polled, which can then read the metrics without a lock or an atomic
// for each record. Any goroutine may call it.
func (t *Task) Poll() { t.attention.Or(polled) }

// Kill makes the next Check unwind. Any goroutine may call it.
func (t *Task) Kill() { t.attention.Or(stopped) }

func (t *Task) record(err error) {
	if t.failure == nil {
		t.failure = err
	}
	t.attention.Or(stopped)
}

func (t *Task) unwind(s *signal) {
	t.unwinding = s
	panic(s)
}

// Run runs f as the whole of the task, and returns how it failed.
func (t *Task) Run(f func()) (err error) {
	defer func() {
		if value := recover(); value != nil && t.failure == nil {
			t.record(Recovered(value))
		}
		if t.failure != nil {
			err = t.reconsider(t.failure)
		}
	}()
	f()
	return nil
}

// Call runs a routine for the task's partition.
func (t *Task) Call(id RoutineID, arg []byte) []byte {
	return t.Node(id.Node).routines[id.Index](t, t.Partition, arg)
}

// Node returns this slot's build of a node, which may be another Dataset's.
func (t *Task) Node(id NodeID) *Node { return t.Worker.Plan(t, id.Dataset).nodes[id.Ordinal] }

// Layout returns what the driver resolved for the node. A job that the node's own Resolve runs must
// not ask for it.
func (t *Task) Layout(n *Node) *Layout {
	if n.layout == nil {
		n.layout = t.Worker.Layout(t, n.ID)
	}
	return n.layout
}

// finalError is a failure that no retry can mend.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks a task's failure as one that aborts its job at once, such as a bad row in a file.
func Final(err error) error { return finalError{err} }

// IsFinal reports whether err was marked by [Final].
func IsFinal(err error) bool { return errors.As(err, new(finalError)) }
