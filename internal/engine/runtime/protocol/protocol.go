// Package protocol holds the messages between a driver and its workers. Both are the same binary, so
// these are not versioned: to the executor that relays them they are the opaque bodies of frames.
//
// Apart from launches, kills and statuses, nearly everything is an item: something with a [Key] that a
// worker asks for and waits on. The driver provides a small one unasked, ahead of the first launch
// that needs it, which saves the round trip.
package protocol

import (
	"reflect"
	"unsafe"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/scheduler"
	"github.com/wick/wick/internal/engine/shuffle"
)

// Launch is the body of wire.FrameLaunchTask.
type Launch struct {
	Task      scheduler.TaskID
	Stage     int // the A of its StageItem
	Partition int
	Attempt   int
	Epoch     int
	Locality  string
	Caps      []scheduler.Cap
}

// Kill is the body of wire.FrameKillTask.
type Kill struct {
	Task     scheduler.TaskID
	Reason   string
	IfQueued bool
}

// Status is the body of wire.FrameStatusUpdate.
type Status struct {
	Task scheduler.TaskID
	End  *End // nil when the task has just started
}

// End is how a task ended. See scheduler.TaskEnded.
type End struct {
	Reason          scheduler.EndReason
	Failure         *Failure
	Fetch           scheduler.FetchFailure
	Lacks           scheduler.Cap
	Metrics         wire.TaskMetrics
	Result          []byte // nil if it is large, and the worker holds it
	ReducerBytes    []int64
	Digest          uint64
	Counters        []byte // an encoded []Counts: the task's own and its Fills, for every job that shares the stage
	Stored, Evicted []scheduler.Block
	Written         []scheduler.BlockSize
	HotKey          *wire.HotKey
	// Fills is what was counted while filling cache blocks. It stands however the task ended, since a
	// retry reads those blocks and counts nothing.
	Fills []Counts
}

// Counts is what was counted while one partition was computed.
type Counts struct {
	Job    scheduler.JobID
	Work   Work
	Counts []graph.Count
}

// Work names a partition's computation, which an action counts once however often it runs.
type Work struct {
	Routine   graph.RoutineID // for a cache block, its node with Index -1
	Partition int
}

// Progress is the body of wire.FrameHeartbeat.
type Progress struct {
	Running []RunningTask
}

// RunningTask is a task that has started and not ended.
type RunningTask struct {
	Task    scheduler.TaskID
	Metrics wire.TaskMetrics
}

// ToDriver is the body of wire.FrameToDriver. It has one of its fields, or a Listener and the key of its answer.
type ToDriver struct {
	Ask   Key
	Piece *Piece
	// Listener says that a message for it follows.
	Listener *graph.ListenerID
}

// Piece says that bytes of a result follow. A worker answers SendResult with all of a result's pieces, in
// order and before any of another's, or else with a status that says it is lost.
type Piece struct {
	Job           scheduler.JobID
	Task          scheduler.TaskID
	Offset, Total int64
}

// ToWorker is the body of wire.FrameToWorker. After Provide, the item's bytes follow.
type ToWorker struct {
	Provide Key
	Gone    bool // the driver no longer has that item
	Forget  []Key
	// SendResult and DropResult settle results that the worker holds.
	SendResult, DropResult []scheduler.TaskID
	// RemoveOutputs lists map outputs on the worker's node, and DropCached nodes whose blocks can go.
	RemoveOutputs map[scheduler.ShuffleID][]int64
	DropCached    []graph.NodeID
}

// Key names an item. The zero Key names none.
type Key struct {
	Kind    ItemKind
	A, B, C int
}

// ItemKind says what an item's bytes decode to.
type ItemKind uint8

// The kinds of item.
const (
	StageItem   ItemKind = iota + 1 // a Stage
	DatasetItem                     // a Dataset, and then its arguments
	LayoutItem                      // an graph.Layout
	OutputsItem                     // Sources: a shuffle's map outputs as of an epoch
	HoldersItem                     // Sources: the executors that have a cache block
	CommitItem                      // a bool: whether the task may publish its output
	AnswerItem                      // a listener's answer to a task
)

// StageKey names the description of a task set.
func StageKey(set int) Key { return Key{Kind: StageItem, A: set} }

// DatasetKey names a Dataset's definition.
func DatasetKey(id int) Key { return Key{Kind: DatasetItem, A: id} }

// LayoutKey names a node's layout.
func LayoutKey(n graph.NodeID) Key { return Key{Kind: LayoutItem, A: n.Dataset, B: n.Ordinal} }

// OutputsKey names the locations of a shuffle's map outputs.
func OutputsKey(id scheduler.ShuffleID, epoch int) Key {
	return Key{Kind: OutputsItem, A: int(id), B: epoch}
}

// HoldersKey names the locations of a cache block.
func HoldersKey(b scheduler.Block) Key {
	return Key{Kind: HoldersItem, A: b.Node.Dataset, B: b.Node.Ordinal, C: b.Partition}
}

// CommitKey names the answer to a task's request to commit.
func CommitKey(task scheduler.TaskID) Key { return Key{Kind: CommitItem, A: int(task)} }

// AnswerKey names a listener's answer to a task, which asks one thing at a time.
func AnswerKey(task scheduler.TaskID) Key { return Key{Kind: AnswerItem, A: int(task)} }

// Node returns the node of a layout's key, or of a cache block's.
func (k Key) Node() graph.NodeID { return graph.NodeID{Dataset: k.A, Ordinal: k.B} }

// Stage is what all the tasks of a set have in common.
type Stage struct {
	Job         scheduler.JobID
	ID          scheduler.StageID
	Attempt     int
	Routine     graph.RoutineID
	Arg         []byte
	Shuffle     scheduler.ShuffleID // that its tasks write, or 0
	Reducers    int
	TraceParent string
	// MaxResultBytes is the size past which the driver will refuse a task's result, or 0.
	MaxResultBytes int64
	Escapes        bool // its job's
}

// Dataset is what a worker needs, besides the arguments, to build a Dataset's graph.
type Dataset struct {
	Pipeline    string
	Fingerprint []string
	Flags       *Flags
}

// Sources lists block files. A map output that is missing has Task -1.
type Sources = []shuffle.Source

// CacheFile returns what stands for the task in the name of an executor's copy of a cache block.
func CacheFile(e wire.ExecutorID, partition int) int64 { return int64(e)<<32 | int64(partition) }

// Codec encodes one type of message.
type Codec[M any] struct{ c *codec.Type }

func newCodec[M any]() Codec[M] { return Codec[M]{codec.MustOf(reflect.TypeFor[M]())} }

// The codecs of the frames' bodies.
var (
	Launches = newCodec[Launch]()
	Kills    = newCodec[Kill]()
	Statuses = newCodec[Status]()
	Beats    = newCodec[Progress]()
	Asks     = newCodec[ToDriver]()
	Orders   = newCodec[ToWorker]()
	Datasets = newCodec[Dataset]()
)

// Encode returns a message's bytes.
func (c Codec[M]) Encode(m M) []byte { return c.c.Append(make([]byte, 0, 64), unsafe.Pointer(&m)) }

// Decode returns the message at the start of data, and what follows it.
func (c Codec[M]) Decode(data []byte) (m M, rest []byte, err error) {
	err = graph.Catch(func() error {
		rest = c.c.Decode(data, unsafe.Pointer(&m))
		return nil
	})
	return m, rest, err
}

// Provide returns the body of the frame that carries an item, whose bytes are the parts joined.
func Provide(key Key, parts ...[]byte) []byte {
	body := Orders.Encode(ToWorker{Provide: key})
	for _, part := range parts {
		body = append(body, part...)
	}
	return body
}
