package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/config/queues"
)

// runScript plays lines of the form `event => what follows`, where "..." stands for any text. A line
// with no arrow only sets the scene. Applications are capital letters, nodes are small ones, and A2.3
// is the third container of A's second attempt; one granted after a restart ends in '. Sizes are MiB x cores.
//
//	node a 2048x1 [rack=r]   a new instance registers     shutdown a   its last heartbeat
//	submit A [am=512] [executors=2x1024] [KEY=VALUE]      kill A
//	register A [attempt=N]                                finish A STATUS [diagnostics]
//	allocate A [ask=COUNTxSIZE[@NODES][/RACKS][!][#PRIORITY]] [launch=C] [release=C] [exclude=a] [call=N] [term=N] [attempt=N]
//	run A ASK                registers, asks, and launches what is granted
//	exit C STATUS [diagnostics]                           beat a       one heartbeat
//	freeze X, thaw X         silences a node or a master  wait 9s      all that are not frozen heartbeat
//	disk slow, disk fast     holds writes back            restart      of the ResourceManager
//	why A, state A, nodes    queries                      pause 20s    the ResourceManager is stopped
//	queues YAML              sets the queues              usage        of each queue
//	meter A                  its size times time          pending      containers, and those reserved
//	drain a [10s], undrain a                              sick a WHY   its health; with no WHY, good
//	node p 2048x1 namespace=N   a pool                    stall p C WHY   with no WHY, it has started
//	node a 2048x1 isolation=none   it takes one user      submit A user=ann
func runScript(t *testing.T, script string) {
	t.Helper()
	runScriptWith(t, DefaultConfig(), script)
}

func runScriptWith(t *testing.T, cfg Config, script string) {
	t.Helper()
	p := &player{world: newWorld(t, cfg), masters: map[string]*scriptedMaster{}, containers: map[string]wire.ContainerID{}, said: map[string]bool{}}
	p.observe = p.note
	for line := range strings.Lines(script) {
		event, want, checked := strings.Cut(line, "=>")
		words := strings.Fields(event)
		if len(words) == 0 {
			continue
		}
		p.out = nil
		if err := p.play(words[0], words[1:]); err != nil {
			coded, _ := errors.AsType[*wire.Error](err)
			p.say("%s: %s", coded.Code, coded.Message)
		}
		p.settle()
		p.checkBooks()
		pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), `\.\.\.`, ".*") + "$"
		if got := strings.Join(p.out, ", "); checked && !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s\n got: %s\nwant: %s", strings.Join(words, " "), got, strings.TrimSpace(want))
		}
	}
}

type player struct {
	*world
	masters    map[string]*scriptedMaster
	containers map[string]wire.ContainerID
	instances  int
	out        []string
	said       map[string]bool // orders are repeated until they are seen done, and shown once
}

type scriptedMaster struct {
	id      wire.AppID
	state   wire.AppState
	attempt int
	calls   uint64
	frozen  bool
}

func (p *player) say(format string, args ...any) { p.out = append(p.out, fmt.Sprintf(format, args...)) }

func (p *player) sayOnce(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !p.said[text] {
		p.said[text] = true
		p.say("%s", text)
	}
}

func (p *player) appName(id wire.AppID) string {
	for name, m := range p.masters {
		if m.id == id {
			return name
		}
	}
	return string(id)
}

func (p *player) containerName(id wire.ContainerID) string {
	parts := containerIDForm.FindStringSubmatch(string(id))
	name := fmt.Sprintf("%s%d.%d", p.appName(wire.AppID(appPrefix+parts[2])), number(parts[3]), number(string(id[len(id)-6:])))
	name += strings.Repeat("'", number(parts[1]))
	p.containers[name] = id
	return name
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (p *player) note(action Action) {
	switch a := action.(type) {
	case PublishReport:
		if m := p.masters[p.appName(a.Report.ID)]; m.state != a.Report.State {
			if m.state = a.Report.State; m.state != wire.AppNewSaving || p.slowDisk {
				p.say("%s %s", p.appName(m.id), m.state)
			}
		}
	case WakeMaster:
		p.say("wake %s", p.appName(a.App))
	case RemoveStaged:
		p.say("unstage %s", p.appName(a.App))
	case ForgetApp:
		p.say("forget %s", p.appName(a.App))
	case SendOrders:
		if a.Orders.Afresh {
			p.sayOnce("afresh %s", a.Node)
		}
		for _, stop := range a.Orders.Stop {
			p.sayOnce("stop %s %d", p.containerName(stop.ID), stop.Status)
		}
		for _, spec := range a.Orders.Start {
			if m := p.masters[p.appName(spec.App)]; spec.Attempt > m.attempt {
				m.attempt, m.calls, m.frozen = spec.Attempt, 0, false
			}
			p.sayOnce("start %s@%s", p.containerName(spec.ID), a.Node)
		}
		for _, id := range a.Orders.EndedApps {
			p.sayOnce("clean %s@%s", p.appName(id), a.Node)
		}
	}
}

func (p *player) play(verb string, args []string) error {
	name, options := "", map[string][]string{}
	if len(args) > 0 {
		name = args[0]
	}
	for _, arg := range args {
		if key, value, ok := strings.Cut(arg, "="); ok {
			options[key] = append(options[key], value)
		}
	}
	m, n := p.masters[name], p.nodes[wire.NodeID(name)]
	attempt := func() int {
		if given := options["attempt"]; given != nil {
			return number(given[0])
		}
		return m.attempt
	}
	switch verb {
	case "node":
		p.instances++
		pool := wire.Pool{Namespace: strings.Join(options["namespace"], "")}
		p.addNode(wire.NodeInfo{ID: wire.NodeID(name), Rack: strings.Join(options["rack"], ""), Capacity: parseSize(args[1]), Pool: pool,
			Isolation: wire.Isolation{Shared: options["isolation"] == nil}}, strconv.Itoa(p.instances))
	case "stall":
		n.heartbeat.Stalled = map[wire.ContainerID]string{p.containers[args[1]]: strings.Join(args[2:], " ")}
		p.beat(n)
	case "beat":
		p.beat(n)
	case "shutdown":
		n.heartbeat.Stopping = true
		p.beat(n)
	case "freeze", "thaw":
		if m != nil {
			m.frozen = verb == "freeze"
		} else if n.frozen = verb == "freeze"; !n.frozen {
			p.beat(n)
		}
	case "exit":
		p.exit(wire.ContainerExit{ID: p.containers[name], Status: wire.ExitStatus(number(args[1])), Diagnostics: strings.Join(args[2:], " ")})
	case "submit":
		p.submit(name, options)
	case "meter":
		report, err := p.s.App(m.id)
		p.say("%.0f MiB-seconds, %.0f core-seconds", report.Usage.MiBSeconds, report.Usage.CoreSeconds)
		return err
	case "pending":
		report := p.s.Overview()
		p.say("%d pending, %d reserved with %s", report.PendingContainers, report.ReservedContainers, describe(report.Reserved))
	case "kill":
		return p.s.Kill(p.now, m.id)
	case "register":
		reply, err := p.s.RegisterMaster(p.now, m.id, wire.RegisterMaster{Attempt: attempt()})
		if reply.LastAttempt {
			p.say("last attempt")
		}
		return err
	case "allocate":
		_, err := p.allocate(m, attempt(), options)
		return err
	case "run":
		return p.run(m, args[1:])
	case "finish":
		outcome := wire.Outcome{Status: wire.FinalStatus(args[1]), Diagnostics: strings.Join(args[2:], " ")}
		return p.s.UnregisterMaster(p.now, m.id, wire.UnregisterMaster{Attempt: m.attempt, Outcome: outcome})
	case "wait":
		p.wait(name)
	case "pause":
		gap, _ := time.ParseDuration(name)
		p.now = p.now.Add(gap)
		p.s.Resume(p.now)
		p.s.Tick(p.now)
	case "disk":
		p.slowDisk = name == "slow"
	case "queues":
		plan, err := queues.Parse(strings.Join(args, " "))
		if err != nil {
			p.t.Fatal(err)
		}
		p.s.SetQueues(p.now, plan)
	case "usage":
		for _, q := range p.s.Queues().Queues {
			p.say("%s %dx%d", q.Name, q.Used.MemoryMiB, q.Used.Cores)
		}
	case "drain", "undrain":
		req := wire.Drain{Node: wire.NodeID(name), Undo: verb == "undrain"}
		if timeout, err := time.ParseDuration(args[len(args)-1]); err == nil {
			req.TimeoutMillis = new(timeout.Milliseconds())
		}
		_, err := p.s.Drain(p.now, req)
		return err
	case "sick":
		n.heartbeat.Unhealthy = strings.Join(args[1:], " ")
		p.beat(n)
	case "restart":
		p.restart()
	case "why", "state":
		report, err := p.s.App(m.id)
		if err != nil {
			return err
		}
		if verb == "why" {
			p.say("%s", strings.ReplaceAll(report.Diagnostics, "\n", " | "))
		} else {
			p.say("%s %s %dx%d", report.State, report.FinalStatus, report.Used.MemoryMiB, report.Used.Cores)
		}
	case "logs":
		report, err := p.s.App(m.id)
		p.say("%s, pending %t", report.State, report.LogsPending)
		return err
	case "nodes":
		for _, r := range p.s.Nodes() {
			p.say("%s %s %dx%d", r.ID, r.State, r.Used.MemoryMiB, r.Used.Cores)
		}
	default:
		p.t.Fatalf("the script has an unknown event %q", verb)
	}
	return nil
}

func (p *player) submit(name string, options map[string][]string) {
	settings := map[string]string{}
	for key, values := range options {
		switch key {
		case "am":
			settings["wick.driver.memory"] = values[0]
		case "user":
		case "master":
			settings["wick.master"] = values[0]
		case "key", "timeout":
			settings["wick.app."+key] = values[0]
		case "wick.master", "wick.driver.supervise":
			settings[key] = values[0]
		case "executors":
			settings["wick.executor.instances"], settings["wick.executor.memory"], _ = strings.Cut(values[0], "x")
			settings["wick.executor.cores"] = "1"
		default:
			settings["wick.yarn."+key] = values[0]
		}
	}
	if p.masters[name] == nil {
		p.masters[name] = &scriptedMaster{id: p.s.NewAppID()}
	}
	sub := program(settings)
	sub.ID, sub.User = p.masters[name].id, strings.Join(options["user"], "")
	p.s.Submit(p.now, SubmitEvent{Submission: sub})
}

func (p *player) run(m *scriptedMaster, asks []string) error {
	if _, err := p.s.RegisterMaster(p.now, m.id, wire.RegisterMaster{Attempt: m.attempt}); err != nil {
		return err
	}
	reply, err := p.allocate(m, m.attempt, map[string][]string{"ask": asks})
	if err != nil {
		return err
	}
	var granted []string
	for _, g := range reply.Granted {
		granted = append(granted, p.containerName(g.Container))
	}
	_, err = p.allocate(m, m.attempt, map[string][]string{"launch": granted})
	p.settle()
	p.beatAll()
	return err
}

func (p *player) allocate(m *scriptedMaster, attempt int, options map[string][]string) (wire.Allocation, error) {
	req := wire.Allocate{Attempt: attempt, Number: m.calls + 1}
	if given := options["call"]; given != nil {
		req.Number = uint64(number(given[0]))
	}
	if given := options["term"]; given != nil {
		req.Term = number(given[0])
	}
	for _, text := range options["ask"] {
		req.Asks = append(req.Asks, parseAsk(text))
	}
	for _, name := range options["launch"] {
		req.Launch = append(req.Launch, wire.ExecutorLaunch{Container: p.containers[name], Executor: 1})
	}
	for _, name := range options["release"] {
		req.Release = append(req.Release, p.containers[name])
	}
	for _, id := range options["exclude"] {
		req.ExcludedNodes = append(req.ExcludedNodes, wire.NodeID(id))
	}
	reply, err := p.s.Allocate(p.now, m.id, req)
	if err == nil {
		m.calls = req.Number
	}
	for _, g := range reply.Granted {
		p.say("grant %s@%s %dx%d", p.containerName(g.Container), g.Node, g.Resources.MemoryMiB, g.Resources.Cores)
	}
	for _, exit := range reply.Exited {
		p.say("exited %s %d", p.containerName(exit.ID), exit.Status)
	}
	for _, n := range reply.Nodes {
		p.say("node %s %s", n.ID, n.State)
	}
	for _, id := range reply.Preempting {
		p.say("preempting %s", p.containerName(id))
	}
	if reply.Waiting != "" {
		p.say("%s", reply.Waiting)
	}
	return reply, err
}

// wait lets time pass. Masters show that they live by repeating their last call, which brings no news.
func (p *player) wait(duration string) {
	d, err := time.ParseDuration(duration)
	if err != nil {
		p.t.Fatal(err)
	}
	for tick := 1; tick <= int(d/TickInterval); tick++ {
		p.now = p.now.Add(TickInterval)
		p.s.Tick(p.now)
		p.settle()
		if tick%10 != 0 {
			continue
		}
		p.beatAll()
		for _, name := range slices.Sorted(maps.Keys(p.masters)) {
			if m := p.masters[name]; !m.frozen && m.calls > 0 {
				_, _ = p.s.Allocate(p.now, m.id, wire.Allocate{Attempt: m.attempt, Number: m.calls}) // refused once it has ended
			}
		}
	}
}

func parseSize(text string) wire.Resources {
	memory, cores, _ := strings.Cut(text, "x")
	return wire.Resources{MemoryMiB: int64(number(memory)), Cores: number(cores)}
}

func parseAsk(text string) (ask wire.Ask) {
	text, priority, _ := strings.Cut(text, "#")
	text, ask.Strict = strings.CutSuffix(text, "!")
	text, racks, _ := strings.Cut(text, "/")
	text, nodes, _ := strings.Cut(text, "@")
	count, size, _ := strings.Cut(text, "x")
	ask.Priority, ask.Count, ask.Resources = number(priority), number(count), parseSize(size)
	ask.Racks = strings.Fields(strings.ReplaceAll(racks, ",", " "))
	for id := range strings.FieldsSeq(strings.ReplaceAll(nodes, ",", " ")) {
		ask.Nodes = append(ask.Nodes, wire.NodeID(id))
	}
	return ask
}
