package driver

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"
	"weak"

	"github.com/wick/wick/internal/engine/codec"
	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
)

// Dataset is what the program holds of a Dataset. The session refers to it only weakly, and so learns
// when the program can no longer name it.
type Dataset struct {
	session *Session
	lineage *lineage

	mu     sync.Mutex
	totals map[graph.CounterID]int64 // of the last finished action
}

// lineage is what the session keeps of a Dataset, for as long as it or a descendant can be named.
type lineage struct {
	id     int
	handle weak.Pointer[Dataset]
	plan   *graph.Plan
	err    error // why there is no plan
	// definition is the frame that gives workers the pipeline's name and arguments.
	definition []byte
	counters   map[string]bool // its own names, and those of the Datasets that it reads

	// Guarded by datasets.mu:
	shuffles  []scheduler.ShuffleID
	cleanUps  []func()
	reliances []*reliance
	inUse     bool // tasks may have left something of it on the executors
}

// datasets is the session's registry.
type datasets struct {
	mu     sync.Mutex
	byID   map[int]*lineage
	lastID int
	// writers has what each shuffle's map tasks run.
	writers     map[scheduler.ShuffleID]graph.Call
	lastShuffle scheduler.ShuffleID
	sweptAt     int // lastID at the last sweep
}

func newDatasets() *datasets {
	return &datasets{byID: map[int]*lineage{}, writers: map[scheduler.ShuffleID]graph.Call{}}
}

// maxArgumentBytes bounds a Dataset's encoded arguments, which travel as one frame.
const maxArgumentBytes = 1 << 30

// On makes a Dataset from a pointer to its arguments. What is wrong with it is reported by its actions.
func On(s *Session, pipeline *graph.Pipeline, args any) codec.Handle {
	graph.MustNotBeInTask("On")
	site := graph.CallSite()
	l := &lineage{id: s.datasets.newID()}
	d := &Dataset{session: s, lineage: l}
	l.handle = weak.Make(d)

	encoded, err := encodeArguments(s, reflect.ValueOf(args))
	if err != nil {
		l.err = fmt.Errorf("%s: the arguments of pipeline %q: %w", site, pipeline.Name, err)
	} else {
		l.err = l.build(s.datasets, pipeline, encoded)
	}
	s.datasets.mu.Lock()
	s.datasets.byID[l.id] = l
	s.datasets.mu.Unlock()
	runtime.KeepAlive(args) // its Datasets must not be swept before this one refers to them
	return codec.Handle{ID: l.id, Owner: unsafe.Pointer(d)}
}

// Of returns the Dataset behind a handle.
func Of(h codec.Handle) (*Dataset, error) {
	switch {
	case h.ID == 0:
		return nil, errors.New("the Dataset is the zero value; make it with a Pipeline's On")
	case h.Owner == nil:
		return nil, errors.New("inside a pipeline a Dataset can only be read with In; run actions in the driver")
	}
	return (*Dataset)(h.Owner), nil
}

func encodeArguments(s *Session, pointer reflect.Value) (encoded []byte, err error) {
	args := pointer.UnsafePointer()
	c, err := codec.OfArguments(pointer.Type().Elem())
	if err != nil {
		return nil, err
	}
	if err := graph.Catch(func() error { encoded = c.Append(nil, args); return nil }); err != nil {
		return nil, err
	}
	if len(encoded) > maxArgumentBytes {
		return nil, fmt.Errorf("they take %d MiB and the limit is %d; read data of that size from files", len(encoded)>>20, maxArgumentBytes>>20)
	}
	for _, h := range c.Handles(args) {
		if d, err := Of(h); err != nil || d.session != s {
			return nil, errors.New("they hold a Dataset that this session did not make")
		}
	}
	return encoded, nil
}

// build defines the Dataset, and lists the counters that it may be asked for.
func (l *lineage) build(all *datasets, pipeline *graph.Pipeline, args []byte) error {
	if err := l.define(pipeline, args); err != nil {
		return err
	}
	l.counters = map[string]bool{}
	for _, n := range l.plan.Nodes() {
		if n.Source() != 0 {
			source, err := all.get(n.Source())
			if err != nil {
				l.plan = nil
				return err
			}
			maps.Copy(l.counters, source.counters)
		}
	}
	for _, name := range l.plan.CounterNames() {
		l.counters[name] = true
	}
	return nil
}

// define builds the graph from the encoded arguments, as a worker will.
func (l *lineage) define(pipeline *graph.Pipeline, args []byte) error {
	bound, err := pipeline.Bind(l.id, args)
	if err != nil {
		return err
	}
	if l.plan, err = bound.Build(nil); err != nil {
		return err
	}
	l.definition = protocol.Provide(protocol.DatasetKey(l.id), protocol.Datasets.Encode(protocol.Dataset{
		Pipeline:    pipeline.Name,
		Fingerprint: l.plan.Fingerprint(),
		Flags:       protocol.ParsedFlags(flag.CommandLine, os.Args[1:]),
	}), args)
	return nil
}

func (ds *datasets) newID() int {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.lastID++
	return ds.lastID
}

// get returns a Dataset that has a plan, or why it has none.
func (ds *datasets) get(id int) (*lineage, error) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	l := ds.byID[id]
	if l == nil {
		return nil, fmt.Errorf("dataset %d is unknown; a pipeline must get its Datasets from its own arguments", id)
	}
	return l, l.err
}

// forWorker is get for a Dataset that is about to be sent.
func (ds *datasets) forWorker(id int) *lineage {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	l := ds.byID[id]
	if l == nil || l.err != nil {
		return nil
	}
	l.inUse = true
	return l
}

func (ds *datasets) writer(id scheduler.ShuffleID) graph.Call {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	return ds.writers[id]
}

// Counter returns a total of the last finished action. A name that the Dataset's own pipeline does not
// declare is summed over the Datasets that it reads.
func (d *Dataset) Counter(name string) (int64, error) {
	l := d.lineage
	if l.err != nil {
		return 0, l.err
	}
	if !l.counters[name] {
		known := "none"
		if len(l.counters) > 0 {
			known = strings.Join(slices.Sorted(maps.Keys(l.counters)), ", ")
		}
		return 0, fmt.Errorf("the Dataset has no counter %q; its counters are: %s", name, known)
	}
	own := slices.Contains(l.plan.CounterNames(), name)
	d.mu.Lock()
	defer d.mu.Unlock()
	var total int64
	for id, n := range d.totals {
		if id.Name == name && (!own || id.Dataset == l.id) {
			total += n
		}
	}
	return total, nil
}

// Release frees the Dataset's own shuffle files and cached blocks, once no job needs them.
func (d *Dataset) Release() {
	s := d.session
	s.loop.post(func() {
		s.datasets.mu.Lock()
		defer s.datasets.mu.Unlock()
		s.loop.release(d.lineage, false)
	})
}
