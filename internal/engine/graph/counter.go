package graph

import "sync"

// Counter is one slot's share of a named total.
type Counter struct {
	id      CounterID
	tally   *Tally // nil until the plan is built, and on the driver
	pending int64
	listed  bool
	direct  bool // it is listed, and only the task's goroutine adds to it
}

// CounterID names a counter in every process.
type CounterID struct {
	Dataset int
	Name    string
	Builtin bool // Wick keeps it, and not the program
}

// Count is what one task added to one counter.
type Count struct {
	Counter CounterID
	N       int64
}

// Counter returns the plan's counter of that name, declaring it if it is new.
func (p *Plan) Counter(name string) *Counter {
	return p.counter(CounterID{Dataset: p.dataset, Name: name})
}

// BuiltinCounter returns a counter that the summary, `natsctl status` and the web page show under its name,
// a plural such as "rejected rows". Unlike the program's counters it counts in every job, so add to it only
// in a pass that runs once, as a write does.
func (p *Plan) BuiltinCounter(name string) *Counter {
	return p.counter(CounterID{Dataset: p.dataset, Name: name, Builtin: true})
}

func (p *Plan) counter(id CounterID) *Counter {
	p.mustBeBuilding("Counter")
	for _, c := range p.counters {
		if c.id == id {
			return c
		}
	}
	c := &Counter{id: id}
	p.counters = append(p.counters, c)
	return c
}

// CounterNames lists the program's counters that the plan declared.
func (p *Plan) CounterNames() []string {
	var names []string
	for _, c := range p.counters {
		if !c.id.Builtin {
			names = append(names, c.id.Name)
		}
	}
	return names
}

// Add adds to the running task's share. Outside a task it does nothing.
func (c *Counter) Add(n int64) {
	if c.direct {
		c.pending += n
	} else {
		c.addLocked(n)
	}
}

func (c *Counter) addLocked(n int64) {
	t := c.tally
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !c.listed {
		c.listed, t.touched = true, append(t.touched, c)
	}
	if t.sharers == 0 {
		c.direct = true
	}
	c.pending += n
}

// untold is what the driver has counted since a job last ended.
type untold struct {
	mu     sync.Mutex
	counts []Count
}

// Count is [Plan.BuiltinCounter] for a [Listener]. The next job to end tells of it.
func (app *Application) Count(name string, n int64) {
	u := StateOf[untold](app)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.counts = append(u.counts, Count{CounterID{Name: name, Builtin: true}, n})
}

// TakeCounts returns what has been given to Count since the last call.
func (app *Application) TakeCounts() (counts []Count) {
	u := StateOf[untold](app)
	u.mu.Lock()
	defer u.mu.Unlock()
	counts, u.counts = u.counts, nil
	return counts
}

// Tally tracks the counters that a slot's running task has added to.
type Tally struct {
	mu      sync.Mutex
	touched []*Counter
	sharers int            // operators that run user code on other goroutines now
	calls   sync.WaitGroup // those goroutines
}

// share makes the counters safe for any goroutine, until the result is called.
func (t *Tally) share() (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sharers++; t.sharers == 1 {
		for _, c := range t.touched {
			c.direct = false
		}
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.sharers--
	}
}

// Drain appends what has been added since the last call. It first waits for the calls in flight, whose
// counts would otherwise pass for those of what comes next.
func (t *Tally) Drain(counts []Count) []Count {
	t.calls.Wait()
	for _, c := range t.touched {
		counts = append(counts, Count{Counter: c.id, N: c.pending})
		c.pending, c.listed, c.direct = 0, false, false
	}
	t.touched = t.touched[:0]
	return counts
}
