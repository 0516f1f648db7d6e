package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
)

// TestScripts plays the scripts in testdata, whose README gives their language.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, body := range strings.Split("\n"+string(text), "\n== ")[1:] {
			lines := strings.Split(body, "\n")
			t.Run(lines[0], func(t *testing.T) { newScript(t).play(file, lines[1:]) })
		}
	}
}

var errBoom = errors.New("boom")

type script struct {
	*audited
	shown    map[string]bool
	nodes    map[string]*Node
	names    map[NodeID]string
	shuffles []*Shuffle // by id, from 1
	finals   map[JobID]*Node
	errs     map[JobID]error
	versions map[JobID]int
	tasks    []*scriptTask // by id
}

type scriptTask struct {
	Launch
	name  string // node.partition
	ended bool
}

func newScript(t *testing.T) *script {
	s := &script{
		audited: newAudited(t, Config{MaxTaskFailures: 4, LocalityWait: 3 * time.Second, LossReasonTimeout: 10 * time.Second}),
		shown:   map[string]bool{}, nodes: map[string]*Node{}, names: map[NodeID]string{},
		finals: map[JobID]*Node{}, errs: map[JobID]error{}, versions: map[JobID]int{},
	}
	s.Scheduler.tasks.shuffle = func(int, func(i, j int)) {}
	return s
}

func (s *script) play(file string, lines []string) {
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		for strings.HasSuffix(line, ",") {
			i++
			line += " " + strings.TrimSpace(lines[i])
		}
		if line == "" || line[0] == '#' {
			continue
		}
		command, want, _ := strings.Cut(line, "=>")
		if got := strings.Join(s.run(parseCommand(command)), ", "); got != strings.TrimSpace(want) {
			s.t.Fatalf("%s: %s\n got: %s\nwant: %s", file, command, got, strings.TrimSpace(want))
		}
	}
	s.send(Stopped{Cause: errBoom})
	for _, t := range s.tasks {
		s.send(TaskEnded{Task: t.Task, Reason: Killed})
	}
	for _, e := range slices.Clone(s.Scheduler.tasks.present) {
		s.send(ExecutorLost{ExecutorExit: wire.ExecutorExit{Executor: e.id}})
	}
	s.wait(2 * time.Hour) // for exclusions to lapse
	s.requireIdle()
}

// command is a verb, its words, and its key=value options.
type command struct {
	verb    string
	words   []string
	options map[string]string
}

func parseCommand(text string) command {
	fields := strings.Fields(text)
	c := command{verb: fields[0], options: map[string]string{}}
	for _, field := range fields[1:] {
		if key, value, ok := strings.Cut(field, "="); ok {
			c.options[key] = value
		} else {
			c.words = append(c.words, field)
		}
	}
	return c
}

func (c command) has(word string) bool { return slices.Contains(c.words, word) }
func (c command) number(i int) int     { return must(strconv.Atoi(c.words[i])) }
func (c command) list(key string) []string {
	return strings.FieldsFunc(c.options[key], func(r rune) bool { return r == ',' })
}

func (c command) option(key string, otherwise int) int {
	return must(strconv.Atoi(cmp.Or(c.options[key], strconv.Itoa(otherwise))))
}

func (c command) duration(key string, otherwise time.Duration) time.Duration {
	return must(time.ParseDuration(cmp.Or(c.options[key], otherwise.String())))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func (s *script) run(c command) []string {
	switch c.verb {
	case "show":
		for _, word := range c.words {
			s.shown[word] = true
		}
	case "set":
		cfg := &s.Scheduler.tasks.cfg
		cfg.MaxTaskFailures = c.option("failures", cfg.MaxTaskFailures)
		cfg.RetryWait = c.duration("retry", cfg.RetryWait)
		cfg.LocalityWait = c.duration("wait", cfg.LocalityWait)
		cfg.StarvationTimeout = c.duration("starvation", cfg.StarvationTimeout)
	case "enable", "pool":
		s.enable(c)
	case "rdd":
		s.declare(c)
	case "wait":
		return s.wait(must(time.ParseDuration(c.words[0])))
	case "ask":
		return s.ask(c)
	default:
		return s.describe(s.send(s.events(c)...))
	}
	return nil
}

func (s *script) enable(c command) {
	cfg := &s.Scheduler.tasks.cfg
	switch name := c.words[0]; {
	case c.verb == "pool":
		cfg.Pools[name] = Pool{MinShare: c.option("min", 0), Weight: c.option("weight", 1), Fair: c.has("fair")}
	case name == "pools":
		cfg.Fair, cfg.Pools = true, map[string]Pool{}
	case name == "exclusion":
		cfg.Exclusion = &Exclusion{Timeout: time.Hour, BlockedTimeout: c.duration("blocked", 2*time.Minute)}
	case name == "speculation":
		cfg.Speculation = &Speculation{Quantile: 0.75, Multiplier: 1.5, SmallSetThreshold: c.duration("threshold", 0)}
	case name == "dynamic":
		cfg.Elasticity = &Elasticity{
			Min: c.option("min", 0), Initial: c.option("initial", 0), Max: c.option("max", 100),
			Backlog: time.Second, Idle: time.Minute, CachedIdle: c.duration("cached", 0),
		}
		s.Scheduler.tasks.demand = newDemand(cfg.Elasticity)
		s.send(ExecutorsPlanned{c.option("slots", 1)})
	default:
		s.t.Fatalf("unknown feature %q", name)
	}
}

// wait moves the clock, and sends Tick only when the scheduler has asked for one.
func (s *script) wait(d time.Duration) (out []string) {
	end := s.now.Add(d)
	for due, ok := s.Deadline(); ok && !due.After(end); due, ok = s.Deadline() {
		s.now = due
		out = append(out, s.describe(s.send(Tick{}))...)
	}
	s.now = end
	return out
}

func (s *script) declare(c command) {
	n := &Node{ID: NodeID{Ordinal: len(s.nodes)}, Partitions: c.number(1), Cached: c.has("cached"), OrderSensitive: c.has("sensitive")}
	n.MaxTasks = c.option("cap", 0)
	for _, name := range c.list("narrow") {
		n.Narrow = append(n.Narrow, Narrow{Parent: s.nodes[name]})
	}
	for _, name := range c.list("coalesce") {
		parent := s.nodes[name]
		n.Narrow = append(n.Narrow, Narrow{parent, func(int) []int { return upTo(parent.Partitions) }})
	}
	for _, kind := range []string{"shuffle", "repartition"} {
		for _, name := range c.list(kind) {
			dep := &Shuffle{ID: ShuffleID(len(s.shuffles) + 1), Name: name, Parent: s.nodes[name], Reducers: n.Partitions, OrderSensitive: kind == "repartition"}
			s.shuffles = append(s.shuffles, dep)
			n.Shuffles = append(n.Shuffles, dep)
		}
	}
	if hosts := c.list("prefers"); len(hosts) > 0 {
		n.Preferred = func(p int) []wire.NodeID {
			switch host := hosts[p%len(hosts)]; host {
			case "-":
				return nil
			case "panic":
				panic("boom")
			default:
				return []wire.NodeID{wire.NodeID(host)}
			}
		}
	}
	s.nodes[c.words[0]], s.names[n.ID] = n, c.words[0]
}

func (s *script) shuffleOf(name string) ShuffleID {
	return s.shuffles[slices.IndexFunc(s.shuffles, func(dep *Shuffle) bool { return dep.Name == name })].ID
}

func (s *script) blocks(names ...string) (blocks []Block) {
	for _, name := range names {
		node, partition, _ := strings.Cut(name, ".")
		blocks = append(blocks, Block{s.nodes[node].ID, must(strconv.Atoi(partition))})
	}
	return blocks
}

// task finds the oldest task of that name that the script has not ended, or else the newest.
func (s *script) task(name string) (found *scriptTask) {
	for _, t := range s.tasks {
		if t.name == name || s.taskName(t.Task) == name {
			if found = t; !t.ended {
				break
			}
		}
	}
	s.require(found != nil, "the script names a launched task", name)
	return found
}

func (s *script) taskName(id TaskID) string {
	return fmt.Sprintf("%s@%d", s.tasks[id].name, s.tasks[id].Executor)
}

func (s *script) events(c command) []Event {
	executor := func() wire.ExecutorID { return wire.ExecutorID(c.number(0)) }
	switch c.verb {
	case "executor":
		return []Event{ExecutorReady{executor(), wire.NodeID(c.words[1]), cmp.Or(c.options["rack"], "r1"), c.option("slots", 1), c.has("pod")}}
	case "drain":
		return []Event{ExecutorLeaving{executor(), "drained"}}
	case "silent":
		return []Event{ExecutorSilent{executor()}}
	case "lose":
		return []Event{ExecutorLost{wire.ExecutorExit{Executor: executor(), Reason: "gone", AppsFault: c.has("fault")}, c.has("node")}}
	case "crash", "restart":
		return []Event{WorkerLost{executor(), wire.WorkerLost{Crashed: c.verb == "crash", Reason: "exit 2"}}}
	case "awaited":
		return []Event{ExecutorsAwaited{strings.Join(c.words, " ")}}
	case "job":
		return []Event{s.job(c)}
	case "cancel":
		return []Event{JobCancelled{JobID(c.number(0)), errBoom}}
	case "stop":
		return []Event{Stopped{errBoom}}
	case "release":
		var ev Released
		for _, name := range c.list("outputs") {
			ev.Shuffles = append(ev.Shuffles, s.shuffleOf(name))
		}
		for _, name := range c.list("cache") {
			ev.Cached = append(ev.Cached, s.nodes[name].ID)
		}
		return []Event{ev}
	}
	var events []Event
	for _, name := range c.words {
		events = append(events, s.taskEvent(c, s.task(name)))
	}
	return events
}

func (s *script) job(c command) JobSubmitted {
	ev := JobSubmitted{
		Job: JobID(c.number(0)), Final: s.nodes[c.words[1]], MaxResultBytes: int64(c.option("limit", 0)),
		Info: wire.JobInfo{Name: "Collect", CallSite: "main.go:7", Pool: c.options["pool"]}, HeldResultBytes: int64(c.option("held", 0)),
	}
	for _, job := range c.list("follows") {
		id := JobID(must(strconv.Atoi(job)))
		ev.Follows = append(ev.Follows, Reading{s.finals[id], s.versions[id]})
	}
	for _, p := range c.list("parts") {
		ev.Partitions = append(ev.Partitions, must(strconv.Atoi(p)))
	}
	if _, some := c.options["parts"]; !some {
		ev.Partitions = upTo(ev.Final.Partitions)
	}
	s.finals[ev.Job] = ev.Final
	return ev
}

func (s *script) taskEvent(c command, t *scriptTask) Event {
	ev := TaskEnded{Task: t.Task, Stored: s.blocks(c.list("stored")...), Evicted: s.blocks(c.list("evicted")...), Counters: []byte(c.options["counters"])}
	switch c.verb {
	case "start":
		return TaskRunning{t.Task}
	case "progress":
		return TaskProgressed{t.Task, int64(c.option("records", 0)), c.duration("took", time.Second)}
	case "commit":
		return CommitAsked{t.Task}
	case "done":
		ev.Reason, ev.Metrics.RunTime = Success, c.duration("took", time.Minute)
		ev.Metrics.InputRecords = int64(c.option("records", 0))
		ev.Result = make([]byte, c.option("bytes", 1))
		for _, n := range c.list("sizes") {
			ev.ReducerBytes = append(ev.ReducerBytes, int64(must(strconv.Atoi(n))))
		}
	case "hold":
		ev.Reason, ev.Metrics = Success, wire.TaskMetrics{RunTime: time.Minute, ResultBytes: int64(c.option("bytes", 1))}
		return ev
	case "fail", "fatal", "outage":
		ev.Reason, ev.Err, ev.Stack, ev.Final = Failed, errBoom, c.options["stack"], c.verb == "fatal"
		ev.MayPass = c.verb == "outage"
	case "killed":
		ev.Reason = Killed
		if n := s.nodes[c.options["lacks"]]; n != nil {
			ev.Lacks = Cap{n.ID, n.MaxTasks}
		}
	case "denied":
		ev.Reason = CommitDenied
	case "noresult":
		ev.Reason = ResultLost
	case "nofetch":
		ev.Reason, ev.Err, ev.Fetch = FetchFailed, errBoom, s.fetchFailure(c.options["from"])
	default:
		s.t.Fatalf("unknown command %q", c.verb)
	}
	t.ended = true
	return ev
}

func (s *script) fetchFailure(from string) FetchFailure {
	node, rest, known := strings.Cut(from, ".")
	failure := FetchFailure{Shuffle: s.shuffleOf(node), Map: -1}
	if known {
		writer := s.task(node + "." + rest)
		failure.Map, failure.Task = writer.Partition, writer.Task
	}
	return failure
}

func (s *script) ask(c command) (out []string) {
	switch c.words[0] {
	case "outputs":
		for _, o := range s.MapOutputs(s.shuffleOf(c.words[1])) {
			if o.Task < 0 {
				out = append(out, "missing")
			} else {
				out = append(out, s.taskName(o.Task))
			}
		}
	case "complete":
		out = append(out, fmt.Sprint(s.Complete(s.shuffleOf(c.words[1]))))
	case "holders":
		out = append(out, fmt.Sprint(s.CacheLocations(s.blocks(c.words[1])[0])))
	case "stored":
		out = append(out, fmt.Sprint(s.Stored(s.nodes[c.words[1]])))
	case "pending":
		out = append(out, fmt.Sprint(s.PendingByNode()))
	case "excluded":
		out = append(out, fmt.Sprint(s.Excluded(wire.NodeID(c.words[1]))))
	case "idle":
		out = append(out, fmt.Sprint(s.Idle()))
	case "error":
		err := s.errs[JobID(c.number(1))]
		out = append(out, strings.NewReplacer("\n\t", " | ", "\n", " | ").Replace(err.Error()))
	case "wraps":
		out = append(out, fmt.Sprint(errors.Is(s.errs[JobID(c.number(1))], errBoom)))
	default:
		s.t.Fatalf("unknown question %q", c.words[0])
	}
	return out
}

func (s *script) describe(actions []Action) (out []string) {
	say := func(format string, args ...any) { out = append(out, fmt.Sprintf(format, args...)) }
	for _, action := range actions {
		switch a := action.(type) {
		case Launch:
			say("run %s", s.launched(a))
		case Kill:
			say("%s %s", map[bool]string{false: "kill", true: "recall"}[a.IfQueued], s.taskName(a.Task))
		case FetchResult:
			say("fetch %s", s.taskName(a.Task))
		case DropResult:
			say("drop %s", s.taskName(a.Task))
		case AnswerCommit:
			say("%s %s", map[bool]string{false: "deny", true: "allow"}[a.Allowed], s.taskName(a.Task))
		case CountUpdates:
			say("count %s for job %d%s", a.Counters, a.Job, map[bool]string{true: " (map)"}[a.Map])
		case JobEnded:
			s.errs[a.Job], s.versions[a.Job] = a.Err, a.Version
			say("job %d %s", a.Job, map[bool]string{false: "failed", true: "ok"}[a.Err == nil])
		case Free:
			out = append(out, s.freed(a)...)
		case Decommission:
			say("decommission %d", a.Executor)
		case Dismiss:
			say("dismiss %d", a.Executor)
		case WantExecutors:
			say("want %d", a.Count)
		case AvoidNodes:
			say("avoid %v", a.Nodes)
		case Warn:
			say("warn %s", a.Message)
		case Deliver:
			if s.shown["results"] {
				say("deliver %d", a.Index)
			}
		case SetEnded:
			if s.shown["sets"] {
				say("set %d.%d ended", a.Set.Stage, a.Set.Attempt)
			}
		case Emit:
			if text := s.event(a.Event); text != "" {
				say("%s %s", a.Event.Type, text)
			}
		}
	}
	return out
}

func (s *script) launched(a Launch) string {
	node := s.finals[a.Set.Job]
	if a.Set.Shuffle != nil {
		node = a.Set.Shuffle.Parent
	}
	s.tasks = append(s.tasks, &scriptTask{Launch: a, name: fmt.Sprintf("%s.%d", s.names[node.ID], a.Partition)})
	words := []string{s.taskName(a.Task)}
	for _, detail := range [][2]string{
		{"locality", a.Locality},
		{"attempts", fmt.Sprintf("attempt=%d", a.Attempt)},
		{"epochs", fmt.Sprintf("epoch=%d", a.Epoch)},
		{"owners", fmt.Sprintf("job=%d", a.Set.Job)},
	} {
		if s.shown[detail[0]] {
			words = append(words, detail[1])
		}
	}
	return strings.Join(words, " ")
}

func (s *script) freed(a Free) (out []string) {
	for _, id := range slices.Sorted(maps.Keys(a.Outputs)) {
		for _, o := range a.Outputs[id] {
			out = append(out, "free "+s.taskName(o.Task))
		}
	}
	for _, id := range a.Cached {
		out = append(out, "uncache "+s.names[id])
	}
	for _, o := range a.Orphans {
		out = append(out, fmt.Sprintf("delete %d@%d on %s", o.Partition, o.Executor, o.Node))
	}
	return out
}

func (s *script) event(e wire.Event) string {
	switch {
	case e.Task != nil && s.shown["tasks"]:
		return strings.TrimSpace(s.taskName(TaskID(e.Task.ID)) + " " + map[bool]string{true: "copy "}[e.Task.Speculative] + e.Task.Reason)
	case e.Stage != nil && s.shown["stages"]:
		return fmt.Sprintf("%d.%d%s", e.Stage.ID, e.Stage.Attempt, map[bool]string{true: " failed"}[e.Stage.Error != ""])
	case e.Type == wire.JobStart && s.shown["jobs"]:
		var stages []string
		for _, st := range e.Job.Stages {
			stages = append(stages, fmt.Sprintf("%d:%s%v", st.ID, st.Name, st.Parents))
		}
		return "(" + strings.Join(stages, " ") + ")"
	case e.Type == wire.JobEnd && s.shown["jobs"]:
		return fmt.Sprintf("%s skipped=%v", e.Job.Status, e.Job.Skipped)
	}
	return ""
}
