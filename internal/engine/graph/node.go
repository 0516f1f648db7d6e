package graph

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/scheduler"
)

// NodeID names a node in every process.
type NodeID = scheduler.NodeID

// Node is one declared operator. Its exported fields are set while the pipeline is being built.
type Node struct {
	ID     NodeID
	Op     string
	Site   string // the user's file and line
	Inputs []*Node
	// Resolve runs on the driver when an action first needs the node, after its inputs are resolved.
	// It runs again only if it failed. Nil means the partitions of the only input, without its
	// partitioner.
	Resolve func(*Resolver) (Layout, error)
	// Find and Check, if set, run on the driver before the action runs any job, and change nothing. A source
	// finds its input. Then each node checks what would fail its Resolve, or harm another node. See [Survey].
	Find  func(*Survey) ([]byte, error)
	Check func(*Survey) error
	// Output, if set, returns the folder in which the node writes while it is resolved, or when it settles a [debt].
	Output func(*Application) string
	// HasEffect refuses a pipeline whose result does not depend on the node.
	HasEffect bool
	// Escapes says that the node passes records to the world outside, where no failure can take them back.
	Escapes bool
	// Pinned keeps a cached node's blocks for as long as any lineage holds it, since nothing can compute
	// them again.
	Pinned bool
	// Ephemeral says that what it resolves to goes with the application, so a replay resolves it again.
	Ephemeral bool
	// Skims says that a source heeds [Task.Skim], and PerRecord that what a node yields for a record of its
	// only input depends on that record alone. Only a chain of such nodes may be skimmed.
	Skims, PerRecord bool
	// Peeks says that a source runs no function of the user's, and always gives a partition in one order. See [Peek].
	Peeks bool
	// Thins says that it probably yields far fewer records than it reads, and Expands that it may yield far more.
	Thins, Expands bool
	// Measures says that its Resolve may run map stages, to learn the sizes of its inputs.
	Measures bool
	// Needs, if set, says what it needs of an input, given what is needed of itself. See [Need] for the default.
	Needs func(input int, own Need) Need
	// Fresh says that each record is newly decoded, so that a consumer may keep it without a copy.
	Fresh bool
	// Detail joins the fingerprint: what, besides types and options, driver and worker must agree on.
	Detail string
	// Lasting, if set, returns what a later run over the same input would repeat of Layout.Data. It may run jobs.
	Lasting func(r *Resolver, data []byte) ([]byte, error)
	// Shared is something typed that other nodes may look up by [Task.Node], such as a partitioner's
	// function. Its type varies with the operator's type parameters.
	Shared any

	plan      *Plan
	record    reflect.Type
	flow      Flow
	options   []givenOption
	routines  []Routine
	listeners []Listener
	maxTasks  int
	values    string
	source    int // the Dataset that an In node reads

	layout     *Layout // on a worker, once fetched
	resolution resolution
}

// Routine is where a task starts. It handles one partition and returns the task's result, if any.
type Routine func(t *Task, partition int, arg []byte) []byte

// RoutineID names a routine in every process.
type RoutineID struct {
	Node  NodeID
	Index int
}

// Call is a routine and its argument.
type Call struct {
	Routine RoutineID
	Arg     []byte
}

// Declare adds a node to the plan. Each option must be read, by [OptionKey.Of], before the pipeline
// function returns.
func Declare(p *Plan, op string, opts []Option, inputs ...*Node) *Node {
	p.mustBeBuilding(op)
	n := &Node{ID: NodeID{Dataset: p.dataset, Ordinal: len(p.nodes)}, Op: op, Site: CallSite(), Inputs: inputs, plan: p}
	n.resolution.turn = make(chan struct{}, 1)
	for _, in := range inputs {
		if in.Plan() != p {
			panic(op + " was given an RDD that this pipeline did not declare; pass a Dataset in the arguments and call its In")
		}
	}
	for _, o := range opts {
		if o.name != "" {
			n.options = append(n.options, givenOption{Option: o})
		}
	}
	p.nodes = append(p.nodes, n)
	return n
}

// Plan returns the plan that declared the node, or nil for the node of a zero RDD.
func (n *Node) Plan() *Plan {
	if n == nil {
		return nil
	}
	return n.plan
}

// Source returns the Dataset that the node brings in, or 0.
func (n *Node) Source() int { return n.source }

// AddRoutine gives the node a routine for its Resolve to use.
func (n *Node) AddRoutine(r Routine) RoutineID {
	n.routines = append(n.routines, r)
	return RoutineID{Node: n.ID, Index: len(n.routines) - 1}
}

// String names the node as errors and stages do: "Map at main.go:12".
func (n *Node) String() string { return n.Op + " at " + n.Site }

// Wrap says that err arose in this node.
func (n *Node) Wrap(err error) error { return fmt.Errorf("%s: %s: %w", n.Site, n.Op, err) }

// Refuse fails the plan because of this node. The pipeline function goes on, but no task will run.
func (n *Node) Refuse(err error) { n.plan.Fail(n.Wrap(err)) }

// Holds adds a slice of the user's values to the fingerprint, since each process makes its own.
func (n *Node) Holds(slice any) {
	n.values += fmt.Sprintf(" with values whose checksum is %016x", codec.Checksum(slice))
}

func (n *Node) fingerprint() string {
	inputs := make([]int, len(n.Inputs))
	for i, in := range n.Inputs {
		inputs[i] = in.ID.Ordinal
	}
	return n.describe(inputs) + " at " + n.Site + n.values
}

// describe gives the operator, its type and its options. inputs has a number for each of its inputs.
func (n *Node) describe(inputs []int) string {
	var b strings.Builder
	b.WriteString(n.Op)
	if n.record != nil {
		fmt.Fprintf(&b, "[%v]", n.record)
	}
	var args []string
	for _, in := range inputs {
		args = append(args, fmt.Sprint("#", in))
	}
	for _, o := range n.options {
		args = append(args, o.text)
	}
	if n.Detail != "" {
		args = append(args, n.Detail)
	}
	fmt.Fprintf(&b, "(%s)", strings.Join(args, ", "))
	return b.String()
}
