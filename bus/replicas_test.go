package bus_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
)

// storeSome puts something in the streams, and returns the check that it is still there.
func storeSome(t *testing.T, conn *bus.Conn) (wantIntact func(*bus.Conn)) {
	ctx := t.Context()
	path, data := writeRandomFile(t, 300_000)
	program, replay := must(conn.PutProgram(ctx, path)), must(conn.PutReplay(ctx, app, []byte("task")))
	check(errors.Join(conn.AppendLog(ctx, bustest.Container(app, "c1"), wire.Stdout, 0, []byte("kept")), conn.Submit(ctx, wire.Submission{Name: "waiting"}),
		conn.Notes(app).Put(ctx, "key", []byte("note")), must(conn.OpenState(ctx)).Put(ctx, "app.1", []byte("record"))))
	return func(conn *bus.Conn) {
		t.Helper()
		for range 2 { // the second is a repeat
			check(conn.AppendLog(ctx, bustest.Container(app, "c1"), wire.Stdout, 4, []byte(", and more")))
		}
		names := make(chan string, 1)
		defer consume(t, conn, func(_ context.Context, e bus.SubmissionEvent) error {
			names <- e.Name
			return nil
		})()
		for want, got := range map[string]string{
			"kept, and more": readLogs(t, conn, bus.LogQuery{App: app}), "task": string(must(conn.GetReplay(ctx, replay))),
			"note": string(must(conn.Notes(app).Get(ctx, "key"))), "record": string(must(must(conn.OpenState(ctx)).All(ctx))["app.1"]),
			"waiting": receive(t, names),
		} {
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if !bytes.Equal(getObject(t, conn, program.Object), data) {
			t.Error("the program changed")
		}
	}
}

// makeUnsynced gives a server the empty streams that a single one used to get for logs and replays.
func makeUnsynced(t *testing.T, js jetstream.JetStream) {
	for _, name := range []string{"WICK_LOGS", "WICK_REPLAYS"} {
		cfg := must(js.Stream(t.Context(), name)).CachedInfo().Config
		cfg.PersistMode, cfg.Replicas, cfg.MaxBytes = jetstream.AsyncPersistMode, 1, 123<<20
		check(js.DeleteStream(t.Context(), name))
		must(js.CreateStream(t.Context(), cfg))
	}
}

// startThree starts a cluster whose first server has the given port and data.
func startThree(t *testing.T, first natsserver.Options) (servers []*natsserver.Server, js jetstream.JetStream) {
	var routes []int
	var held []net.Listener
	for range 3 {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		routes, held = append(routes, listener.Addr().(*net.TCPAddr).Port), append(held, listener)
	}
	for i, options := range []natsserver.Options{first, {Dir: t.TempDir()}, {Dir: t.TempDir()}} {
		options.Routes, options.Member = routes, i
		held[i].Close()
		servers = append(servers, must(natsserver.Start(options)))
		t.Cleanup(servers[i].Stop)
	}
	nc := must(nats.Connect(servers[1].URL()))
	t.Cleanup(nc.Close)
	return servers, must(jetstream.New(nc))
}

// lead does what a ResourceManager does to the streams.
func lead(t *testing.T, conn *bus.Conn) {
	check(conn.Provision(t.Context()))
	defer must(conn.AcquireLease(t.Context(), "test")).Release()
	check(conn.SafeguardStreams(t.Context()))
}

func awaitThreeReplicas(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		var whole []string
		for info := range js.ListStreams(t.Context()).Info() {
			if c := info.Cluster; c != nil && len(c.Replicas) == 2 && c.Replicas[0].Current && c.Replicas[1].Current && c.RaftGroup != "" {
				whole = append(whole, info.Config.Name)
			}
		}
		if len(whole) == 9 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("only %v have three replicas", whole)
		}
	}
}

func TestStreamsOfAServerThatJoinsAClusterOutlastThatServer(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	makeUnsynced(t, c.plainJetStream(t))
	wantIntact := storeSome(t, c.Conn)
	lead(t, c.Conn)

	c.server.Stop()
	c.options.Tags = []string{bus.JoinedTag}
	servers, js := startThree(t, c.options)
	lead(t, c.Conn) // on the connection that was made to the single server
	awaitThreeReplicas(t, js)
	c.Close()
	servers[0].Stop()
	wantIntact(bustest.Connect(t, servers[1].URL()))
}

func TestAJoinedServerThatHasNoTagIsNotWrittenOver(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	storeSome(t, c.Conn)
	c.server.Stop()
	startThree(t, c.options)
	if err := c.Provision(t.Context()); !errors.Is(err, bus.ErrStranded) {
		t.Errorf("got %v", err)
	}
}

// Such are the streams of a single server's backup, once that is restored to a cluster.
func TestStreamsOfOneReplicaOnAClusterGetThree(t *testing.T) {
	t.Parallel()
	servers, js := startThree(t, natsserver.Options{Dir: t.TempDir()})
	conn := bustest.Connect(t, servers[1].URL())
	lead(t, conn)
	for info := range js.ListStreams(t.Context()).Info() {
		info.Config.Replicas = 1
		check(js.DeleteStream(t.Context(), info.Config.Name))
		must(js.CreateStream(t.Context(), info.Config))
	}
	makeUnsynced(t, js)
	wantIntact := storeSome(t, conn)

	lead(t, conn)
	awaitThreeReplicas(t, js)
	wantIntact(conn)
	if limit := must(js.Stream(t.Context(), "WICK_LOGS")).CachedInfo().Config.MaxBytes; limit != 123<<20 {
		t.Errorf("the operator's limit became %d", limit)
	}
}

func TestLogsAreWrittenAndFollowedWhileTheirStreamIsMadeToSync(t *testing.T) {
	t.Parallel()
	c, ctx := startCluster(t), t.Context()
	js := c.plainJetStream(t)
	makeUnsynced(t, js)
	var written, followed []byte
	began, until, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- c.ReadLogs(ctx, bus.LogQuery{App: app}, until, func(chunk bus.LogChunk) error {
			if followed = append(followed, chunk.Data...); len(followed) == 1 {
				close(began)
			}
			return nil
		})
	}()
	write := func() {
		next := byte('a' + len(written)%26)
		check(c.AppendLog(ctx, bustest.Container(app, "c1"), wire.Stdout, int64(len(written)), []byte{next}))
		written = append(written, next)
	}
	write()
	receive(t, began)
	remade := make(chan error, 1)
	go func() { remade <- c.SafeguardStreams(ctx) }()
	for len(remade) == 0 {
		write()
	}
	write()
	close(until)
	check(errors.Join(<-remade, receive(t, ended)))
	if stored := readLogs(t, c.Conn, bus.LogQuery{App: app}); stored != string(written) || !bytes.Equal(followed, written) {
		t.Errorf("of %d bytes, %d are stored and %d were followed", len(written), len(stored), len(followed))
	}
	if must(js.Stream(ctx, "WICK_LOGS")).CachedInfo().Config.PersistMode == jetstream.AsyncPersistMode {
		t.Error("the logs are still acknowledged before they are synced")
	}
}
