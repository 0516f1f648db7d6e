package simulation

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sort"
	"time"
)

const (
	ms   = time.Millisecond
	beat = time.Second
	// networkTimeout is the silence after which a peer is given up.
	networkTimeout = 8 * time.Second
	callTimeout    = 2 * time.Second
	retryPause     = 250 * ms
	longestDelay   = 3 * time.Second // of a message
)

var origin = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// world is the clock, the network, and all that runs on them.
type world struct {
	dice
	elapsed time.Duration
	agenda  []*event // the next is last
	events  int
	trace   io.Writer // nil unless the run is traced
	failure string    // the first
	tally   tally

	// Until these times, messages are dropped, repeated and delayed.
	dropUntil, repeatUntil, delayUntil time.Duration
	// calm is when the last fault is over, and harmless says that none of them may make anything fail.
	calm     time.Duration
	harmless bool

	outside *process // the operator, the clients and JetStream
	setup   setup
	rm      *manager // nil while there is none
	store   store
	nodes   []*node
	apps    []*application
}

// tally counts what happened, to show what a run of many seeds has exercised.
type tally map[string]int

type dice struct{ *rand.Rand }

// Separate streams keep the setup of a seed the same whatever its faults are.
const (
	setupStream = iota
	faultStream
	timingStream
	adaptingStream
)

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(mix(seed, stream), stream))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64((most-least)/ms)+1))*ms
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// process is something that can die, freeze or be cut off.
type process struct {
	host                  *process // its machine's NodeManager, if it is in a container
	dead                  bool
	frozenUntil, cutUntil time.Duration
	frozen                bool
	held                  []func() // what came due while it was frozen
}

func (p *process) reconnects() time.Duration {
	if p.host != nil {
		return max(p.cutUntil, p.host.cutUntil)
	}
	return p.cutUntil
}

func (w *world) cutOff(p *process) bool { return w.elapsed < p.reconnects() }

func (w *world) answers(p *process) bool { return !p.dead && !p.frozen && !w.cutOff(p) }

type event struct {
	at time.Duration
	on *process
	do func()
}

func (w *world) now() time.Time { return origin.Add(w.elapsed) }

// after has a process do something later, if it is still alive. What is due at one time is done in the order of the calls.
func (w *world) after(d time.Duration, on *process, do func()) {
	w.events++
	e := &event{w.elapsed + d, on, do}
	w.agenda = slices.Insert(w.agenda, sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at <= e.at }), e)
}

func (w *world) every(d time.Duration, on *process, do func()) {
	var again func()
	again = func() {
		do()
		w.after(d, on, again)
	}
	w.after(d, on, again)
}

func (w *world) advance() {
	e := w.agenda[len(w.agenda)-1]
	w.elapsed, w.agenda = e.at, w.agenda[:len(w.agenda)-1]
	e.on.run(e.do)
}

func (p *process) run(do func()) {
	switch {
	case p.dead:
	case p.frozen:
		p.held = append(p.held, do)
	default:
		do()
	}
}

func (w *world) freeze(p *process, d time.Duration) {
	p.frozen, p.frozenUntil = true, max(p.frozenUntil, w.elapsed+d)
	w.after(d, w.outside, func() {
		if w.elapsed < p.frozenUntil {
			return
		}
		held := p.held
		p.frozen, p.held = false, nil
		for _, do := range held {
			p.run(do)
		}
	})
}

func (w *world) latency() time.Duration {
	if w.elapsed < w.delayUntil && w.oneIn(2) {
		return w.between(ms, 1500*ms)
	}
	return w.between(ms, 4*ms)
}

// send is core NATS at its worst: a message may be lost, late, repeated or overtaken. Its receiver is
// whoever listens when it arrives, and nil is nobody.
func (w *world) send(from *process, to func() *process, deliver func()) {
	if w.cutOff(from) || w.elapsed < w.dropUntil && w.oneIn(3) {
		return
	}
	arrive := func() {
		if p := to(); p != nil && !w.cutOff(p) {
			p.run(deliver)
		}
	}
	w.after(w.latency(), w.outside, arrive)
	if w.elapsed < w.repeatUntil && w.oneIn(2) {
		w.after(w.between(ms, longestDelay), w.outside, arrive)
	}
}

func (p *process) self() *process { return p }

// call repeats a request until one of its tries is answered in time.
func call[R any](w *world, from *process, to func() *process, serve func(answer func(R, error)), done func(R, error)) {
	open, patience := true, callTimeout
	if to() == nil {
		patience = retryPause // NATS says at once that nobody listens
	}
	w.send(from, to, func() {
		server := to()
		serve(func(reply R, err error) {
			w.send(server, from.self, func() {
				if open {
					open = false
					done(reply, err)
				}
			})
		})
	})
	w.after(patience, from, func() {
		if open {
			open = false
			call(w, from, to, serve, done)
		}
	})
}

// link is one direction of a bus.Link, which loses nothing and keeps order.
type link struct {
	from, to *process
	last     time.Duration // when the latest frame arrives
	silence  time.Duration // of from, as to counts it
}

func (w *world) relay(l *link, deliver func()) {
	l.last = max(l.last, max(w.elapsed, l.from.reconnects(), l.to.reconnects())+w.latency())
	w.after(l.last-w.elapsed, l.to, deliver)
}

// timedOut stands for the keep-alives. The receiver calls it at each beat.
func (w *world) timedOut(l *link) bool {
	if l.silence += beat; w.answers(l.from) && !w.cutOff(l.to) {
		l.silence = 0
	}
	return l.silence > networkTimeout
}

func (w *world) failf(format string, args ...any) {
	if w.failure == "" {
		w.failure = fmt.Sprintf("at %v: ", w.elapsed) + fmt.Sprintf(format, args...)
	}
}

// note adds a line to the trace. JSON shows what pointers lead to, and maps in order.
func note[T any](w *world, who, what string, detail T) {
	if w.trace == nil {
		return
	}
	text, err := json.Marshal(detail)
	if err != nil {
		w.failf("cannot trace %s of %s: %v", what, who, err)
	}
	fmt.Fprintf(w.trace, "%8.3f %s %s %s\n", w.elapsed.Seconds(), who, what, text)
}
