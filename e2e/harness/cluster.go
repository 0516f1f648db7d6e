package harness

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/daemon/authority"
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

// Token returns a new one from `natsctl token`.
func (s *Sandbox) Token() string {
	s.t.Helper()
	return strings.TrimSpace(s.Natsctl("token").Succeeds().Stdout)
}

// WebWithToken is [Sandbox.Web] with a token as the password, which Go's client sends.
func (s *Sandbox) WebWithToken() string {
	s.t.Helper()
	return strings.Replace(s.Web(), "://", "://test:"+s.Token()+"@", 1)
}

// Web is the address of the running cluster's web pages.
func (s *Sandbox) Web() string {
	s.t.Helper()
	return must(home.Dir(s.Home).Addresses())(s.t).Web
}

// REST is the running cluster's spark:// master for Spark's REST protocol, or "" if that is off.
func (s *Sandbox) REST() string {
	s.t.Helper()
	return must(home.Dir(s.Home).Addresses())(s.t).REST
}

// Connect returns a connection to the running cluster, which is closed when the test ends.
func (s *Sandbox) Connect() *bus.Conn {
	s.t.Helper()
	conn := must(bus.Connect(s.t.Context(), s.URL(), s.t.Name(), s.Credentials(credsfile.OperatorFile)))(s.t)
	s.t.Cleanup(conn.Close)
	return conn
}

// Keys is the folder of the cluster's credentials.
func (s *Sandbox) Keys() authority.Folder {
	return authority.Folder(home.Dir(s.Home).Path(credsfile.HomeFolder))
}

// Credentials reads one of its files.
func (s *Sandbox) Credentials(file string) wire.Credentials {
	s.t.Helper()
	return must(credsfile.Read(s.Keys().Path(file)))(s.t).Credentials
}

// Daemons lists the processes of that name which `natsctl up` runs itself: wick-rm, wick-nm or wick-web.
func (s *Sandbox) Daemons(name string) []Process {
	s.t.Helper()
	up := must(home.Dir(s.Home).Owner())(s.t)
	return slices.DeleteFunc(s.Processes(), func(p Process) bool { return p.Parent != up || p.Name != name })
}

// Apps returns what `natsctl apps` reports.
func (s *Sandbox) Apps() []wire.AppReport {
	s.t.Helper()
	return report[[]wire.AppReport](s, "apps")
}

// Nodes returns what `natsctl nodes` reports.
func (s *Sandbox) Nodes() []wire.NodeReport {
	s.t.Helper()
	return report[[]wire.NodeReport](s, "nodes")
}

// Status returns what `natsctl status` reports.
func (s *Sandbox) Status(app wire.AppID) wire.AppReport {
	s.t.Helper()
	return report[wire.AppReport](s, "status", string(app))
}

// Events returns what `natsctl events` replays.
func (s *Sandbox) Events(app wire.AppID) []wire.Event {
	s.t.Helper()
	var events []wire.Event
	for line := range strings.Lines(s.Natsctl("events", string(app)).Succeeds().Stdout) {
		var event wire.Event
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
