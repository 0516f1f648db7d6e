package scheduler

import (
	"context"

	"github.com/wick/wick/bus/wire"
)

// NodeID names an RDD: the Dataset whose pipeline declared it, and its place among that
// pipeline's declarations.
type NodeID struct{ Dataset, Ordinal int }

// ShuffleID counts an application's shuffles from 1.
type ShuffleID int

// Node is an RDD as the scheduler sees it. It never changes once a job has named it.
type Node struct {
	ID NodeID
	// Op and Site are the call that declared it.
	Op, Site   string
	Partitions int
	Narrow     []Narrow
	Shuffles   []*Shuffle
	// Cached says that tasks report the partitions of this node that they store.
	Cached bool
	// Store names the files of its cached partitions.
	Store ShuffleID
	// OrderSensitive says that its output depends on the order of its input.
	OrderSensitive bool
	// MaxTasks, unless it is zero, is its [Cap].
	MaxTasks int
	// Preferred, if set, gives the hosts near a partition's data. A panic in it fails the job.
	Preferred func(partition int) []wire.NodeID
	// Reducer, if set, gives a reducer of its Shuffles that a partition reads, or -1 if it reads all. Nil means the same one.
	Reducer func(partition int) int
	// Decision says what was decided from true sizes, and why.
	Decision string
	// Filters and SkippedFolders are those of a reader. Foresee, if set, reads files to say what more its tasks would
	// skip, so it is for Explain and never for the scheduler.
	Filters        string
	SkippedFolders int
	Foresee        func(context.Context) string

	// determinism is worked out once by the scheduler, so that no job walks the whole lineage.
	determinism determinism
}

func (n *Node) info() wire.OperatorInfo {
	return wire.OperatorInfo{
		RDD: wire.RDDID(n.ID), Name: n.Op, CallSite: n.Site, Partitions: n.Partitions, Cached: n.Cached,
		Filters: n.Filters, SkippedFolders: n.SkippedFolders, Decision: n.Decision,
	}
}

// Narrow is a dependency that is computed in the same task.
type Narrow struct {
	Parent *Node
	// Partitions gives the parent's partitions that one of the child's reads. Nil means the same one.
	Partitions func(partition int) []int
}

// Shuffle is a dependency that cuts a stage: one map task runs for each partition of Parent.
type Shuffle struct {
	ID       ShuffleID
	Name     string // of its map stage
	Parent   *Node
	Reducers int
	// OrderSensitive says that where a record goes depends on the order of the input.
	OrderSensitive bool
	// Cut lists, in order, the map partitions whose records are divided among readers by their positions. It may be set
	// after the job that measured the shuffle, but before any job reads it.
	Cut []int

	// digests has the [TaskEnded.Digest] of each map partition's latest output. It outlives a release, as what was
	// computed from that output does.
	digests []uint64
}

// Block is a cached partition.
type Block struct {
	Node      NodeID
	Partition int
}

// BlockSize is the size of a cached partition's records.
type BlockSize struct {
	Block
	Bytes int64
}
