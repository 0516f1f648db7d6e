package graph

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/wick/wick/internal/engine/codec"
)

// Pipeline is a registered pipeline function, with its types hidden.
type Pipeline struct {
	Name   string
	site   string
	inTest bool // a test function defined it
	bind   func(args []byte) (func(*Plan), error)
}

var registry = struct {
	sync.Mutex
	byName  map[string]*Pipeline
	closed  bool
	relaxed bool
}{byName: map[string]*Pipeline{}}

// Define registers a pipeline function under a name by which workers will find it. It panics on a
// repeated name, and after [CloseRegistry].
func Define(name string, argType reflect.Type, build func(p *Plan, args unsafe.Pointer) *Node) *Pipeline {
	pl := &Pipeline{Name: name, site: CallSite()}
	pl.bind = func(encoded []byte) (func(*Plan), error) {
		c, err := codec.OfArguments(argType)
		if err != nil {
			return nil, err
		}
		args := c.New()
		c.Decode(encoded, args)
		return func(p *Plan) {
			p.arguments = func() []byte { return c.Canonical(args) }
			p.result = declareResult(p, pl, build(p, args))
		}, nil
	}

	registry.Lock()
	defer registry.Unlock()
	if registry.closed {
		panic(fmt.Sprintf("%s: rdd.Define(%q) was called after rdd.Main, where workers would never see it; "+
			"call it at package level", pl.site, name))
	}
	if first, taken := registry.byName[name]; taken {
		if !registry.relaxed {
			panic(fmt.Sprintf("%s: rdd.Define: the name %q is taken by the pipeline at %s; choose another", pl.site, name, first.site))
		}
		pl.Name = fmt.Sprintf("%s#%d", name, len(registry.byName))
	}
	pl.inTest = registry.relaxed && bytes.Contains(debug.Stack(), []byte("\ntesting.tRunner("))
	registry.byName[pl.Name] = pl
	return pl
}

// CloseRegistry marks the point that a worker's main never passes.
func CloseRegistry() {
	registry.Lock()
	defer registry.Unlock()
	registry.closed = true
}

// RelaxRegistry gives a repeated name a suffix, for tests that define pipelines as they go.
func RelaxRegistry() {
	registry.Lock()
	defer registry.Unlock()
	registry.relaxed = true
}

// ForgetTestPipelines is for a worker that is a copy of a test binary. It has run other tests than its
// driver, so a name that one of them defined may stand for another function.
func ForgetTestPipelines() {
	registry.Lock()
	defer registry.Unlock()
	maps.DeleteFunc(registry.byName, func(_ string, pl *Pipeline) bool { return pl.inTest })
}

// Lookup finds the pipeline that the driver has named.
func Lookup(name string) (*Pipeline, error) {
	registry.Lock()
	defer registry.Unlock()
	pl, ok := registry.byName[name]
	if !ok {
		return nil, fmt.Errorf("pipeline %q is defined in the driver but not in the worker; call rdd.Define at package level", name)
	}
	return pl, nil
}

// Bound is a pipeline with decoded arguments, which all its builds share.
type Bound struct {
	pipeline *Pipeline
	dataset  int
	declare  func(*Plan)
}

// Bind decodes a Dataset's arguments.
func (pl *Pipeline) Bind(dataset int, args []byte) (*Bound, error) {
	b := &Bound{pipeline: pl, dataset: dataset}
	err := Catch(func() (err error) {
		b.declare, err = pl.bind(args)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the arguments of pipeline %q: %w", pl.Name, err)
	}
	return b, nil
}

// Build calls the pipeline function. The slot is nil on the driver.
func (b *Bound) Build(slot *Slot) (*Plan, error) {
	p := &Plan{dataset: b.dataset, pipeline: b.pipeline.Name}
	err := Catch(func() error {
		b.declare(p)
		return nil
	})
	if err != nil {
		p.Fail(fmt.Errorf("pipeline %q: %w", p.pipeline, err))
	}
	if p.err == nil {
		p.check()
	}
	if p.err != nil {
		return nil, p.err
	}
	if p.built, p.slot = true, slot; slot != nil {
		for _, c := range p.counters {
			c.tally = &slot.Tally
		}
	}
	return p, nil
}

// BuildMatching is Build for a worker, which must arrive at the driver's fingerprint.
func (b *Bound) BuildMatching(slot *Slot, driver []string) (*Plan, error) {
	p, err := b.Build(slot)
	if err != nil {
		return nil, fmt.Errorf("pipeline %q was built on the driver but not on the worker: %w; %s", b.pipeline.Name, err, determinismAdvice)
	}
	return p, p.Match(driver)
}

// In brings another Dataset's result into a plan. A worker builds that Dataset only if a task reads it.
// It returns the node, and the flow that it is to yield.
func In(p *Plan, dataset codec.Handle, record reflect.Type) (*Node, Flow) {
	n := Declare(p, "In", nil)
	n.source, n.Detail, n.Resolve = dataset.ID, fmt.Sprint("dataset ", dataset.ID), KeepPartitioner
	n.PerRecord, n.Needs = true, func(_ int, own Need) Need { return own | Returned }
	switch {
	case dataset.ID == 0:
		n.Refuse(errors.New("the Dataset is the zero value; make it with On, or test it with IsZero"))
	case dataset.Owner != nil:
		n.Refuse(errors.New("the Dataset did not come through the pipeline's arguments, so workers cannot find it; pass it in them"))
	}
	return n, func(t *Task, partition int, emit func(unsafe.Pointer)) {
		source := t.Worker.Plan(t, dataset.ID).result.Inputs[0]
		if source.record != record {
			t.Fail(Final(n.Wrap(fmt.Errorf("dataset %d holds %v, not %v; use only the Datasets in this call's arguments", dataset.ID, source.record, record))))
		}
		source.Each(t, partition, emit)
	}
}
