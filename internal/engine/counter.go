package engine

// Counter is one slot's share of a named total.
type Counter struct {
	id      CounterID
	tally   *Tally // nil until the plan is built, and on the driver
	pending int64
	listed  bool
}

// CounterID names a counter in every process.
type CounterID struct {
	Dataset int
	Name    string
}

// Count is what one task added to one counter.
type Count struct {
	Counter CounterID
	N       int64
}

// Counter returns the plan's counter of that name, declaring it if it is new.
func (p *Plan) Counter(name string) *Counter {
	p.mustBeBuilding("Counter")
	for _, c := range p.counters {
		if c.id.Name == name {
			return c
		}
	}
	c := &Counter{id: CounterID{Dataset: p.Dataset, Name: name}}
	p.counters = append(p.counters, c)
	return c
}

// CounterNames lists the counters that the plan declared.
func (p *Plan) CounterNames() []string {
	names := make([]string, len(p.counters))
	for i, c := range p.counters {
		names[i] = c.id.Name
	}
	return names
}

// Add adds to the running task's share. Outside a task it does nothing.
func (c *Counter) Add(n int64) {
	if !c.listed {
		if c.tally == nil {
			return
		}
		c.listed = true
		c.tally.touched = append(c.tally.touched, c)
	}
	c.pending += n
}

// Tally tracks the counters that a slot's running task has added to.
type Tally struct{ touched []*Counter }

// Drain appends what has been added since the last call.
func (t *Tally) Drain(counts []Count) []Count {
	for _, c := range t.touched {
		counts = append(counts, Count{Counter: c.id, N: c.pending})
		c.pending, c.listed = 0, false
	}
	t.touched = t.touched[:0]
	return counts
}
