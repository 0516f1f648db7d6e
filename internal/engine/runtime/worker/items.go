package worker

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"weak"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
)

// items holds what the driver has provided, until the driver or the worker itself says to forget it.
type items struct {
	ask func(protocol.Key)

	mu    sync.Mutex
	byKey map[protocol.Key]*item
	epoch int // of the newest map locations
	built map[scheduler.ShuffleID]weak.Pointer[built]
}

type item struct {
	arrived chan struct{}
	data    []byte
	gone    bool

	decoded, derived lazy
	keeps            []*built // for the tasks of a stage
}

// built is something made from all of one version of a shuffle.
type built struct {
	lazy
	from protocol.Sources
}

// builtFrom returns the place for it. It is kept as long as the stage, and a later stage finds it until it is collected.
func (s *items) builtFrom(id scheduler.ShuffleID, from protocol.Sources, stage *item) *built {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.built[id].Value()
	if b == nil || !slices.Equal(b.from, from) {
		maps.DeleteFunc(s.built, func(_ scheduler.ShuffleID, old weak.Pointer[built]) bool { return old.Value() == nil })
		stage.keeps = slices.DeleteFunc(stage.keeps, func(kept *built) bool { return kept == b })
		b = &built{from: from}
		s.built[id] = weak.Make(b)
	}
	if !slices.Contains(stage.keeps, b) {
		stage.keeps = append(stage.keeps, b)
	}
	return b
}

// lazy is a value that the first task to need it builds, while others wait. If that task unwinds
// instead, the next one tries.
type lazy struct {
	mu    sync.Mutex
	value any // its type follows from the item's kind, or from its operator's type parameters
}

func (l *lazy) get(build func() any) any {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value == nil {
		l.value = build()
	}
	return l.value
}

func newItems(ask func(protocol.Key)) *items {
	return &items{ask: ask, byKey: map[protocol.Key]*item{}, built: map[scheduler.ShuffleID]weak.Pointer[built]{}}
}

var errGone = errors.New("the driver has dropped something that the task needs, because its job has ended")

// await returns an item, asking for it unless another task has.
func (s *items) await(t *graph.Task, key protocol.Key) *item {
	it, err := s.wait(t, key, s.ask)
	t.Must(err)
	return it
}

func (s *items) wait(t *graph.Task, key protocol.Key, ask func(protocol.Key)) (*item, error) {
	s.mu.Lock()
	it, known := s.byKey[key]
	if !known {
		s.forgetOlderOutputs(key)
		it = &item{arrived: make(chan struct{})}
		s.byKey[key] = it
		ask(key)
	}
	s.mu.Unlock()

	select {
	case <-it.arrived:
	case <-t.Ctx.Done():
		return nil, graph.ErrKilled
	}
	if it.gone {
		return nil, errGone
	}
	return it, nil
}

// fetch returns an item's value, which is decoded once.
func fetch[V any](t *graph.Task, s *items, key protocol.Key, decode func([]byte) V) V {
	it := s.await(t, key)
	return it.decoded.get(func() any {
		v := decode(it.data)
		it.data = nil
		return v
	}).(V)
}

func (s *items) provide(key protocol.Key, data []byte, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	it := s.byKey[key]
	if it == nil {
		it = &item{arrived: make(chan struct{})}
		s.byKey[key] = it
	} else if it.hasArrived() {
		return
	}
	it.data, it.gone = data, gone
	close(it.arrived)
	// The tasks that wait for these have the item; a later one must ask again.
	if gone || key.Kind == protocol.HoldersItem || key.Kind == protocol.CommitItem || key.Kind == protocol.AnswerItem {
		delete(s.byKey, key)
	}
}

func (it *item) hasArrived() bool {
	select {
	case <-it.arrived:
		return true
	default:
		return false
	}
}

// forget spares an item that is on its way, whose tasks would otherwise wait for ever.
func (s *items) forget(keys ...protocol.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		if it := s.byKey[key]; it != nil && it.hasArrived() {
			delete(s.byKey, key)
		}
	}
}

// forgetOlderOutputs drops map locations when a task brings word of a newer epoch.
func (s *items) forgetOlderOutputs(wanted protocol.Key) {
	if wanted.Kind != protocol.OutputsItem || wanted.B <= s.epoch {
		return
	}
	s.epoch = wanted.B
	for key, it := range s.byKey {
		if key.Kind == protocol.OutputsItem && it.hasArrived() {
			delete(s.byKey, key)
		}
	}
}
