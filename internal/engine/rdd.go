package engine

import (
	"errors"
	"reflect"
)

// RDD is a node that yields records of type T.
type RDD[T any] struct {
	_       [0]func() T // forbids conversion to another record type
	node    *Node
	compute func(t *Task, partition int, emit func(T))
}

// Produce gives a node its records. compute must not keep or overwrite a value that it has emitted,
// and one that reads no input must call [Task.Check] between records.
func Produce[T any](n *Node, compute func(t *Task, partition int, emit func(T))) RDD[T] {
	n.record = reflect.TypeFor[T]()
	return RDD[T]{node: n, compute: compute}
}

// Node returns the RDD's node, which is nil for the zero RDD.
func (r RDD[T]) Node() *Node { return r.node }

// Declare adds a node whose first input is r.
func (r RDD[T]) Declare(op string, opts []Option, others ...*Node) *Node {
	return Declare(r.node.Plan(), op, opts, append([]*Node{r.node}, others...)...)
}

// Each pushes a partition's records to emit. It returns only after the last one.
func (r RDD[T]) Each(t *Task, partition int, emit func(T)) { r.compute(t, partition, emit) }

// Until is Each for a consumer that may have enough: when yield returns false, the operators upstream
// are unwound and Until returns.
func (r RDD[T]) Until(t *Task, partition int, yield func(T) bool) {
	enough := new(signal)
	// outer is an unwinding that was under way when yield refused, as when it runs iter.Pull's deferred stop.
	var outer *signal
	func() {
		defer func() {
			if t.unwinding != enough {
				return
			}
			t.unwinding = outer
			if value := recover(); value != nil && value != enough {
				t.record(Recovered(value)) // from a function that was deferred upstream
			}
		}()
		r.compute(t, partition, func(v T) {
			if t.unwinding == enough {
				t.unwind(enough)
			}
			if !yield(v) {
				outer = t.unwinding
				t.unwind(enough)
			}
		})
	}()
	t.Check()
}

// Guard notices user code that recovers a panic which was only passing through it, and so would end a
// partition early without a word. Call Enter and Leave round each call that goes from the user's
// function back into the stage, and Check when that function returns.
type Guard struct {
	Task   *Task
	Node   *Node
	inside bool
}

// Enter marks the start of a call into the stage.
func (g *Guard) Enter() {
	g.Check()
	g.inside = true
}

// Leave marks its normal return.
func (g *Guard) Leave() { g.inside = false }

// Check resumes an unwinding that was recovered.
func (g *Guard) Check() {
	if g.inside {
		g.resume()
	}
}

func (g *Guard) resume() {
	g.Task.Check()
	g.Task.Fail(g.Node.Wrap(errors.New("its function recovered a panic from another operator, or used emit on two goroutines, " +
		"so records may be missing; recover only round your own code, and emit from the calling goroutine")))
}
