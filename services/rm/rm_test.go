package rm

import (
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/trace/noop"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
)

// An application goes from its submit event to its end on pushed messages alone. The
// outcome is stored before the master is answered, and shown after it has exited.
func TestApplicationFromSubmitEventToCleanUp(t *testing.T) {
	c := startCluster(t)
	node := c.addNode("a")
	id := call(c, wire.NewAppRoute, wire.Empty{}).ID
	path := filepath.Join(t.TempDir(), "words.txt")
	must(t, os.WriteFile(path, []byte("words"), 0o600))
	staged, err := c.conn.PutFile(t.Context(), id, path)
	must(t, err)
	_, reports := c.submit(t.Context(), wire.Submission{
		ID: id, Files: []wire.File{staged}, Env: map[string]string{"TOKEN": "sesame"}, Settings: map[string]string{"spark.task.maxFailures": "2"},
	})

	reports.until(inState(wire.AppAccepted))
	master := node.startNext()
	if sub := master.Submission; master.Role != wire.RoleMaster || sub.Name != "job" || sub.DeployMode != wire.ClusterMode ||
		sub.Settings["wick.task.maxFailures"] != "2" || sub.Env["TOKEN"] != "" {
		t.Errorf("the node was told to start %+v", master)
	}
	if secrets, err := c.conn.Secrets(t.Context(), id); secrets["TOKEN"] != "sesame" {
		t.Errorf("its variable was not staged before it started: %v", err)
	}
	if record := c.storedRecord(id); !strings.Contains(record, string(master.ID)) {
		t.Errorf("the master started before it was stored: %s", record)
	}
	executor := c.startExecutor(id, node)
	reports.until(inState(wire.AppRunning))

	wakes := listen(c, wire.WakeTopic(id))
	node.exit(wire.ContainerExit{ID: executor.ID, Status: 137})
	wakes.until(func(wire.Empty) bool { return true })
	if news := call(c, wire.AllocateRoute(id), wire.Allocate{Attempt: 1, Number: 3}); len(news.Exited) != 1 || news.Exited[0].Status != 137 {
		t.Errorf("the master was told %+v", news)
	}

	call(c, wire.UnregisterMasterRoute(id), wire.UnregisterMaster{Attempt: 1, Outcome: wire.Outcome{Status: wire.StatusSucceeded}})
	if record := c.storedRecord(id); !strings.Contains(record, "SUCCEEDED") || strings.Contains(record, "sesame") {
		t.Errorf("the record of the ended application is %s", record)
	}
	if r := call(c, wire.AppRoute, wire.AppRef{ID: id}); r.State != wire.AppRunning {
		t.Errorf("it is %s while its master still runs", r.State)
	}
	if orders := node.exit(wire.ContainerExit{ID: master.ID}); !slices.Contains(orders.EndedApps, id) {
		t.Errorf("the node was not told to clean up: %+v", orders)
	}
	if r := reports.until(inState(wire.AppFinished)); r.FinalStatus != wire.StatusSucceeded || r.Containers != 0 {
		t.Errorf("the last report is %+v", r)
	}
	eventually(t, "the staged file to go", func() bool {
		return errors.Is(c.conn.GetObject(t.Context(), staged.Object, io.Discard), wire.CodeNotFound)
	})
}

func TestSpansContinueTheSubmittersTrace(t *testing.T) {
	c := startCluster(t)
	node := c.addNode("a")
	ctx, root := c.tracer.Start(t.Context(), "submit")
	id, reports := c.submit(ctx, wire.Submission{})
	root.End()
	specs := []wire.ContainerSpec{node.startNext(), c.startExecutor(id, node)}
	if got := reports.until(inState(wire.AppRunning)).TraceID; got != root.SpanContext().TraceID().String() {
		t.Errorf("the report names trace %q", got)
	}
	eventually(t, "four spans to end", func() bool { return len(c.spans.Ended()) == 4 })
	names, parents := map[string]string{}, map[string]string{}
	for _, span := range c.spans.Ended() {
		id := span.SpanContext().SpanID().String()
		names[id], parents[id] = span.Name(), span.Parent().SpanID().String()
	}
	for _, spec := range specs {
		var chain []string
		for span := strings.Split(spec.TraceParent, "-")[2]; names[span] != ""; span = parents[span] {
			chain = append(chain, names[span])
		}
		wait := map[wire.ContainerRole]string{wire.RoleMaster: "wait in queue default", wire.RoleExecutor: "wait for executor container"}[spec.Role]
		if want := []string{wait, "accept application", "submit"}; !slices.Equal(chain, want) {
			t.Errorf("the %s container hangs under %q, want %q", spec.Role, chain, want)
		}
	}
}

func TestKillStopsTheMaster(t *testing.T) {
	c := startCluster(t)
	node := c.addNode("a")
	id, reports := c.submit(t.Context(), wire.Submission{})
	node.startNext()
	call(c, wire.KillRoute, wire.AppRef{ID: id})
	node.exit(node.nextStop())
	reports.until(inState(wire.AppKilled))
	if r := call(c, wire.KillRoute, wire.AppRef{ID: id}); r.State != wire.AppKilled || r.FinalStatus != wire.StatusKilled {
		t.Errorf("a second kill gave %+v", r)
	}
	if _, err := try(c, wire.KillRoute, wire.AppRef{ID: "application_1_1"}); !errors.Is(err, wire.CodeNotFound) {
		t.Errorf("killing an unknown application gave %v", err)
	}
}

// A new ResourceManager lists what has ended, adopts what runs, and carries on with it.
func TestNewResourceManagerAdoptsWhatRuns(t *testing.T) {
	c := startCluster(t)
	node := c.addNode("a")
	refused, refusal := c.submit(t.Context(), wire.Submission{Settings: map[string]string{"wick.yarn.queue": "fast"}})
	refusal.until(inState(wire.AppFailed))
	id, reports := c.submit(t.Context(), wire.Submission{})
	master, executor := node.startNext(), c.startExecutor(id, node)
	before := node.beat()

	c.stopRM()
	c.startRM()
	if orders := node.beat(); orders.Afresh || len(orders.Stop)+len(orders.Start) > 0 || orders.Seq <= before.Seq {
		t.Errorf("after orders %d came %+v", before.Seq, orders)
	}
	if _, err := try(c, wire.AllocateRoute(id), wire.Allocate{Attempt: 1, Number: 3}); !errors.Is(err, wire.CodeNotRegistered) {
		t.Errorf("the first allocate call gave %v", err)
	}
	call(c, wire.RegisterMasterRoute(id), wire.RegisterMaster{Attempt: 1})
	call(c, wire.AllocateRoute(id), wire.Allocate{Attempt: 1, Number: 3})
	apps := call(c, wire.AppsRoute, wire.Empty{})
	if len(apps) != 2 || apps[0].ID != refused || !strings.Contains(apps[0].Diagnostics, `no queue "fast"`) ||
		apps[1].State != wire.AppRunning || apps[1].Containers != 2 {
		t.Errorf("the applications are %+v", apps)
	}
	call(c, wire.UnregisterMasterRoute(id), wire.UnregisterMaster{Attempt: 1, Outcome: wire.Outcome{Status: wire.StatusSucceeded}})
	if stop := node.nextStop(); stop.ID != executor.ID || stop.Status != wire.ExitAppEnded {
		t.Errorf("the node was told to stop %+v", stop)
	}
	node.exit(wire.ContainerExit{ID: master.ID})
	reports.until(inState(wire.AppFinished))
}

// After an orderly stop nothing is waited for, though an application was live and its node
// never returns. An event that came while no ResourceManager ran is taken too.
func TestStartAfterAnOrderlyStopWaitsForNothing(t *testing.T) {
	c := startCluster(t)
	old := c.addNode("old")
	id, _ := c.submit(t.Context(), wire.Submission{})
	old.startNext()
	old.heartbeat.Stopping = true
	old.beat()
	c.stopRM()
	_, reports := c.submit(t.Context(), wire.Submission{ID: "application_1_0001"})

	c.startRM()
	reports.until(inState(wire.AppAccepted))
	fresh := c.addNode("new")
	fresh.orders.until(func(o wire.NodeOrders) bool {
		return len(o.Start) == 2 && slices.ContainsFunc(o.Start, func(s wire.ContainerSpec) bool { return s.App == id && s.Attempt == 2 })
	})
}

func TestRecordFromALaterVersionStopsTheStart(t *testing.T) {
	c := startCluster(t)
	c.addNode("a")
	c.stopRM()
	must(t, c.state().Put(t.Context(), "app.application_1_0001", []byte(`{"version":2}`)))
	result, stop := c.launchRM()
	defer stop()
	if err := <-result; err == nil || !strings.Contains(err.Error(), "run the newer wick-rm") {
		t.Errorf("got %v", err)
	}
}

// A leader that loses its lease answers nothing. Once the lease is free it recovers by itself, and its
// orders outrank those of its last term.
func TestLeaderStandsByAfterLosingTheLease(t *testing.T) {
	c := startCluster(t)
	node := c.addNode("a")
	id, _ := c.submit(t.Context(), wire.Submission{})
	node.startNext()
	before := node.beat()
	// Writing to the lease's key is what a ResourceManager that took over would do.
	must(t, bus.Publish(t.Context(), c.conn, wire.Topic[string]("$KV.wick-lease.leader"), "another holder"))
	eventually(t, "the leader to fall silent", func() bool {
		_, err := bus.Call(t.Context(), c.conn, wire.NodesRoute, wire.Empty{})
		return errors.Is(err, bus.ErrNoAnswer)
	})
	if orders := node.beat(); orders.Afresh || len(orders.Stop) > 0 || orders.Seq < before.Seq+1<<40 {
		t.Errorf("after orders %d came %+v", before.Seq, orders)
	}
	call(c, wire.RegisterMasterRoute(id), wire.RegisterMaster{Attempt: 1})
}

// After a restart of NATS the same process leads, keeps its containers and takes submissions.
func TestLeaderOutlastsARestartOfNATS(t *testing.T) {
	opts := natsserver.Options{Dir: t.TempDir()}
	nats, err := natsserver.Start(opts)
	must(t, err)
	t.Cleanup(func() { nats.Stop() })
	c := &cluster{t: t, url: nats.URL(), conn: bustest.Connect(t, nats.URL()), tracer: noop.Tracer{}}
	c.startRM()
	node := c.addNode("a")
	id, _ := c.submit(t.Context(), wire.Submission{})
	node.startNext()
	c.startExecutor(id, node)

	nats.Stop()
	opts.Port = int(netip.MustParseAddrPort(strings.TrimPrefix(c.url, "nats://")).Port())
	nats, err = natsserver.Start(opts)
	must(t, err)
	if orders := node.beat(); orders.Afresh || len(orders.Stop) > 0 {
		t.Errorf("the node was told %+v", orders)
	}
	_, reports := c.submit(t.Context(), wire.Submission{})
	reports.until(inState(wire.AppAccepted))
	if r := call(c, wire.AppRoute, wire.AppRef{ID: id}); r.State != wire.AppRunning || r.Containers != 2 {
		t.Errorf("the application is %+v", r)
	}
}

// A leader that still believes in its lease can store nothing once another has written, on any key.
func TestWriteOfANewLeaderFencesTheOld(t *testing.T) {
	c := startCluster(t)
	c.stopRM()
	old := c.state()
	must(t, old.Put(t.Context(), "first", []byte("old")))
	must(t, c.state().Put(t.Context(), "second", []byte("new")))
	for _, err := range []error{old.Put(t.Context(), "first", nil), old.Put(t.Context(), "third", nil), old.Delete(t.Context(), "second")} {
		if !errors.Is(err, bus.ErrFenced) {
			t.Errorf("a write of the old leader gave %v", err)
		}
	}
	records, err := old.All(t.Context())
	if _, stored := records["third"]; err != nil || stored || string(records["first"]) != "old" || string(records["second"]) != "new" {
		t.Errorf("the records are %q, %v", records, err)
	}
}

// A bad file is refused and the queues stay, even across a restart.
func TestBadQueueFileLeavesTheQueuesInForce(t *testing.T) {
	c := startCluster(t)
	if _, err := try(c, wire.ReloadQueuesRoute, wire.Empty{}); !errors.Is(err, wire.CodeInvalid) {
		t.Errorf("a reload with no file gave %v", err)
	}
	c.stopRM()
	c.queueFile = filepath.Join(t.TempDir(), "queues.yaml")
	write := func(text string) { must(t, os.WriteFile(c.queueFile, []byte(text), 0o600)) }
	write("queues: [{name: first, capacity: 100}]")
	c.startRM()
	call(c, wire.QueuesRoute, wire.Empty{})
	write("queues: [{name: second, capacity: 100}]")
	call(c, wire.ReloadQueuesRoute, wire.Empty{})
	write("queues:\n- {name: third, capacity: 90}")
	if _, err := try(c, wire.ReloadQueuesRoute, wire.Empty{}); err == nil || !strings.Contains(err.Error(), c.queueFile+": line 2: capacity") {
		t.Errorf("the reload gave %v", err)
	}
	c.stopRM()
	c.startRM()
	if r := call(c, wire.QueuesRoute, wire.Empty{}); len(r.Queues) != 1 || r.Queues[0].Name != "second" || !strings.Contains(r.Refusal, "total 90") {
		t.Errorf("the queues are %+v", r)
	}
}

// verbatim is a message whose JSON is given.
type verbatim = json.RawMessage

func TestBadMessagesAreRefusedAndTheDaemonGoesOn(t *testing.T) {
	c := startCluster(t)
	node := c.addNode("a")
	const app wire.AppID = "application_1_0001"
	for _, subject := range []string{
		string(wire.NewAppRoute), string(wire.AppRoute), string(wire.AppsRoute), string(wire.NodesRoute), string(wire.KillRoute),
		string(wire.NodeHeartbeatRoute), string(wire.RegisterMasterRoute(app)), string(wire.AllocateRoute(app)), string(wire.UnregisterMasterRoute(app)),
	} {
		for _, body := range []string{`"text"`, `[1]`} {
			if _, err := try(c, wire.Route[verbatim, verbatim](subject), verbatim(body)); !errors.Is(err, wire.CodeInvalid) {
				t.Errorf("%s on %s gave %v", body, subject, err)
			}
		}
	}
	const size = `"capacity":{"memoryMiB":1,"cores":1}`
	for _, body := range []string{
		`{}`, `{"instance":"i","node":{"id":"a.b",` + size + `}}`, `{"node":{"id":"b",` + size + `}}`,
		`{"instance":"i","node":{"id":"b","capacity":{"memoryMiB":-1,"cores":1}}}`,
		`{"instance":"i","node":{"id":"b",` + size + `},"running":[{"id":"../c"}]}`,
		`{"instance":"i","node":{"id":"b",` + size + `},"apps":["../d"]}`,
	} {
		if _, err := try(c, wire.Route[verbatim, verbatim](wire.NodeHeartbeatRoute), verbatim(body)); !errors.Is(err, wire.CodeInvalid) {
			t.Errorf("the heartbeat %s gave %v", body, err)
		}
	}
	if _, err := try(c, wire.AllocateRoute(app), wire.Allocate{}); !errors.Is(err, wire.CodeNotFound) {
		t.Errorf("allocating for an unknown application gave %v", err)
	}

	// These are plain publishes, as from any NATS client. Only the last is a good submission.
	for _, body := range []string{`"text"`, `{"version":9}`, `{}`, `{"program":{"path":"/opt/job"}}`} {
		must(t, bus.Publish(t.Context(), c.conn, wire.Topic[verbatim](wire.SubmitSubject), verbatim(body)))
	}
	spec := node.startNext()
	apps := call(c, wire.AppsRoute, wire.Empty{})
	if len(apps) != 4 || apps[3].ID != spec.App || len(call(c, wire.NodesRoute, wire.Empty{})) != 1 {
		t.Fatalf("the applications are %+v", apps)
	}
	for i, want := range []string{"not the JSON of a submission", "version 9", "program: give exactly one"} {
		if r := apps[i]; r.State != wire.AppFailed || !strings.Contains(r.Diagnostics, want) {
			t.Errorf("got %s: %s, want a failure that says %q", r.State, r.Diagnostics, want)
		}
	}
}
