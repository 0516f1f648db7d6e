package rejects

import (
	"strings"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/wick/wick/internal/data/fileio"
	"github.com/wick/wick/internal/engine/graph"
)

// A split whose bad rows go past either bound is read a second time, when they are stored.
const (
	// maxHeld bounds the bad rows that a task holds for a split.
	maxHeld = 4 << 20
	// maxKept bounds those that the driver keeps for a reader, compressed.
	maxKept = 16 << 20
)

// report is what a task has learnt of a split.
type report struct {
	Split splitID
	// Fields is all that the slot has seen of the [Roll], so that no report needs another.
	Fields []sighting
	// Whole says that the split has no more to show. The rest is only for such a one.
	Whole  bool
	Lines  int64
	Census census
	// Rejects is a compressed []reject, or empty if there are none or too many.
	Rejects []byte
}

type splitID struct {
	Path  string
	Start int64
}

func idOf(s fileio.Split) splitID { return splitID{s.Path, s.Start} }

// read emits a split's records, and reports on it even if the task stops first. Without rejects, a slot falls silent
// once it has told of every field.
func (a *audit) read(t *graph.Task, s fileio.Split, emit func(unsafe.Pointer)) (err error) {
	found := report{Split: idOf(s)}
	if a.takesRows || !a.Roll.isFull() {
		defer func() { a.tell(t, found) }()
	}
	if a.takesRows {
		err = a.aside.read(t, s, emit, &found)
	} else {
		_, err = a.Read(t, s, emit, nil)
	}
	found.Whole = err == nil
	return err
}

func (a *audit) tell(t *graph.Task, r report) {
	if t.Worker != nil { // which a task that runs alone lacks
		r.Fields = a.Roll.sightings()
		t.Worker.Tell(a.listener, graph.Encode(r))
	}
}

// read notes the split's bad rows in found.
func (a *aside) read(t *graph.Task, s fileio.Split, emit func(unsafe.Pointer), found *report) (err error) {
	var held []reject
	var size int64
	defer func() { t.Memory.Free(min(size, maxHeld)) }()
	found.Lines, err = a.format.Read(t, s, func(v unsafe.Pointer) {
		found.Census.Good++
		emit(v)
	}, func(row Row) error {
		if err := row.mustFitAside(t); err != nil {
			return err
		}
		a.passed.Add(row.Rows())
		if found.Census.note(row); size <= maxHeld {
			r := row.reject()
			more := int64(len(r.Value)+len(r.Reason)+len(r.Text)) + int64(unsafe.Sizeof(r))
			t.Memory.Force(min(more, maxHeld-size))
			if size += more; size <= maxHeld { // with copies, which let go of the blocks that they were cut from
				r.Column, r.Value, r.Text = strings.Clone(r.Column), strings.Clone(r.Value), strings.Clone(r.Text)
				held = append(held, r)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if t.Confirm(); 0 < size && size <= maxHeld {
		found.Rejects = s2.Encode(nil, graph.Encode(held))
	}
	return nil
}

// reports is what the driver has heard, from when a reader is resolved until it has no more to learn.
type reports struct {
	roll *Roll
	keep bool // until they are closed, for their bad rows

	mu            sync.Mutex
	app           *graph.Application
	splits, files int
	bySplit       map[splitID]report
	kept          int
}

func (rs *reports) open(app *graph.Application, partitions [][]fileio.Split) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.app, rs.splits, rs.files, rs.bySplit = app, 0, countFiles(partitions), map[splitID]report{}
	for _, partition := range partitions {
		rs.splits += len(partition)
	}
}

func (rs *reports) close() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.bySplit = nil
}

func (rs *reports) hear(message []byte) []byte {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := graph.Decode[report](message)
	rs.roll.merge(r.Fields, r.Split.Path)
	if _, heard := rs.bySplit[r.Split]; r.Whole && !heard && rs.bySplit != nil {
		rs.add(r)
	}
	if !rs.keep && (rs.roll.isFull() || len(rs.bySplit) == rs.splits) {
		rs.bySplit = nil
	}
	return nil
}

func (rs *reports) add(r report) {
	if r.Fields = nil; !rs.keep || rs.kept+len(r.Rejects) > maxKept {
		r.Rejects = nil
		r = graph.Decode[report](graph.Encode(r)) // whose strings would hold on to the message
	}
	rs.bySplit[r.Split], rs.kept = r, rs.kept+len(r.Rejects)
	if len(rs.bySplit) == rs.splits {
		for _, field := range rs.roll.absent() {
			rs.app.Count("files in which nothing fills "+field, int64(rs.files))
		}
	}
}

// lacking returns the splits that have no report, for each partition that has any.
func (rs *reports) lacking(partitions [][]fileio.Split) (unread [][]fileio.Split) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, partition := range partitions {
		var splits []fileio.Split
		for _, s := range partition {
			if _, heard := rs.bySplit[idOf(s)]; !heard && rs.bySplit != nil {
				splits = append(splits, s)
			}
		}
		if splits != nil {
			unread = append(unread, splits)
		}
	}
	return unread
}

// gather returns what to store for each partition, and the census of them all. A file's splits are neighbours.
func (rs *reports) gather(partitions [][]fileio.Split, unit string) (parts [][]badSplit, total census) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	parts = make([][]badSplit, len(partitions))
	var path string
	var before int64
	for i, partition := range partitions {
		for _, s := range partition {
			r, heard := rs.bySplit[idOf(s)]
			if !heard {
				panic("a task has read " + s.Path + " without a report")
			}
			if s.Path != path {
				path, before = s.Path, 0
			}
			if r.Census.Bad > 0 {
				parts[i] = append(parts[i], badSplit{Split: s, Before: before, Rows: r.Census.Bad, Rejects: r.Rejects})
			}
			total.add(r.Census, path+", "+unit, before)
			before += r.Lines
		}
	}
	return parts, total
}
