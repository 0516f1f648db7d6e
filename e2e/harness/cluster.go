package harness

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/home"
)

// Up starts the sandbox's cluster on a free port, and returns its address. It has two nodes of one core
// and 2 GiB, unless flags of `natsctl up` say otherwise.
func (s *Sandbox) Up(flags ...string) (url string) {
	s.t.Helper()
	s.Natsctl(append([]string{"up", "--detach", "--port=0", "--nodes=2", "--cores=1", "--memory=2g"}, flags...)...).Succeeds()
	return s.URL()
}

// URL is the running cluster's NATS address.
func (s *Sandbox) URL() string {
	s.t.Helper()
	return must(home.Dir(s.Home).URL())(s.t)
}

// Connect returns a connection to the running cluster, which is closed when the test ends.
func (s *Sandbox) Connect() *bus.Conn {
	s.t.Helper()
	conn := must(bus.Connect(s.t.Context(), s.URL(), s.t.Name()))(s.t)
	s.t.Cleanup(conn.Close)
	return conn
}

// Daemons lists the processes of that name which `natsctl up` runs itself: wick-rm or wick-nm.
func (s *Sandbox) Daemons(name string) []Process {
	s.t.Helper()
	up := must(home.Dir(s.Home).Owner())(s.t)
	return slices.DeleteFunc(s.Processes(), func(p Process) bool { return p.Parent != up || p.Name != name })
}

// Apps returns what `natsctl apps` reports.
func (s *Sandbox) Apps() []bus.AppReport {
	s.t.Helper()
	return report[[]bus.AppReport](s, "apps")
}

// Nodes returns what `natsctl nodes` reports.
func (s *Sandbox) Nodes() []bus.NodeReport {
	s.t.Helper()
	return report[[]bus.NodeReport](s, "nodes")
}

// Status returns what `natsctl status` reports.
func (s *Sandbox) Status(app bus.AppID) bus.AppReport {
	s.t.Helper()
	return report[bus.AppReport](s, "status", string(app))
}

// Events returns what `natsctl events` replays.
func (s *Sandbox) Events(app bus.AppID) []bus.Event {
	s.t.Helper()
	var events []bus.Event
	for line := range strings.Lines(s.Natsctl("events", string(app)).Succeeds().Stdout) {
		var event bus.Event
		check(s.t, json.Unmarshal([]byte(line), &event))
		events = append(events, event)
	}
	return events
}

func report[T any](s *Sandbox, args ...string) (value T) {
	s.t.Helper()
	check(s.t, json.Unmarshal([]byte(s.Natsctl(append(args, "--json")...).Succeeds().Stdout), &value))
	return value
}
