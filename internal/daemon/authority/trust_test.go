package authority_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/node/blocks"
)

const ours, theirs wire.AppID = "application_1_0001", "application_1_0002"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(err error) { must(0, err) }

type cluster struct {
	t    *testing.T
	keys authority.Folder
	url  string
}

func start(t *testing.T, hosts ...string) cluster {
	c := cluster{t: t, keys: authority.Folder(t.TempDir())}
	check(c.keys.Make(hosts))
	options := natsserver.Options{Dir: t.TempDir(), Accounts: c.keys.Path(authority.AccountsFile)}
	if c.keys.HasTLS() {
		options.Certificate, options.Key = c.keys.Path(authority.ServerCertificateFile), c.keys.Path(authority.ServerKeyFile)
	}
	server := must(natsserver.Start(options))
	t.Cleanup(server.Stop)
	c.url = server.URL()
	return c
}

func (c cluster) issuer(lifetime time.Duration) *authority.Issuer {
	manager := c.file(credsfile.ManagerFile)
	issuer := must(authority.NewIssuer(c.t.Context(), c.connect(manager.Credentials), manager, lifetime))
	c.t.Cleanup(issuer.Close)
	return issuer
}

var accounts = map[wire.AppID]int{ours: 1, theirs: 2}

func (c cluster) issue(app wire.AppID, lifetime time.Duration) wire.Credentials {
	issuer, tenancy := c.issuer(lifetime), authority.Tenancy{App: app, Account: accounts[app]}
	check(issuer.Admit(c.t.Context(), tenancy))
	return must(issuer.Issue(tenancy))
}

func (c cluster) file(name string) credsfile.File { return must(credsfile.Read(c.keys.Path(name))) }

func (c cluster) connect(creds wire.Credentials) *bus.Conn {
	conn := must(bus.Connect(c.t.Context(), c.url, "test", creds))
	c.t.Cleanup(conn.Close)
	return conn
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func TestNATSTakesOnlyItsOwnLiveCredentialsAndOnlyOverTLS(t *testing.T) {
	c, other, plain := start(t, "127.0.0.1"), start(t, "127.0.0.1"), start(t)
	operator := c.file(credsfile.OperatorFile).Credentials
	foreign := other.file(credsfile.OperatorFile).Credentials
	expired := c.issue(ours, -time.Minute)
	refused := func(url string, creds wire.Credentials, phrase string) {
		t.Helper()
		_, err := bus.Connect(t.Context(), url, "test", creds)
		wantError(t, err, phrase)
	}
	refused(plain.url, wire.Credentials{}, "none were given; set WICK_CREDENTIALS")
	refused(plain.url, operator, "does not offer TLS")
	refused(c.url, foreign, "unknown authority")
	refused(c.url, wire.Credentials{JWT: operator.JWT, Seed: operator.Seed}, "unknown authority")
	foreign.Authorities = operator.Authorities
	refused(c.url, foreign, "another cluster's")
	refused(c.url, expired, "which last until")
	stolen := c.issue(ours, time.Hour)
	stolen.Seed = foreign.Seed
	refused(c.url, stolen, "refused the credentials")
	if !c.connect(operator).Guarded() {
		t.Error("the server asks for no credentials")
	}
}

// warnings gets what connections log, which is where NATS's refusals show.
type warnings chan string

func (w warnings) Write(line []byte) (int, error) {
	w <- string(line)
	return len(line), nil
}

func listenForWarnings(t *testing.T) warnings {
	w, before := make(warnings, 1000), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(w, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return w
}

// await has the test's own time-out for its limit.
func (w warnings) await(phrase string) {
	for !strings.Contains(strings.ReplaceAll(<-w, `\"`, ""), phrase) {
		continue
	}
}

func TestAnApplicationReachesOnlyItsOwnSubjects(t *testing.T) {
	c, log, ctx := start(t), listenForWarnings(t), t.Context()
	manager, app := c.connect(c.file(credsfile.ManagerFile).Credentials), c.connect(c.issue(ours, time.Hour))
	check(manager.Provision(ctx))

	forbidden := []string{
		string(wire.DriverStateTopic(theirs)), theirs.EventsSubject(), theirs.LogSubject("c", wire.Stdout), theirs.StagedSubject("secrets"),
		string(wire.CredentialsRoute(theirs)), string(wire.StagedRoute(theirs)), string(wire.KillRoute), string(wire.AppsRoute), wire.SubmitSubject,
		string(wire.NodeHeartbeatRoute), string(wire.OrdersTopic("n")), "$KV.wick-state.cluster", "$O.wick-objects.M.x",
		"$JS.API.STREAM.MSG.GET.WICK_LOGS", "$JS.API.DIRECT.GET.OBJ_wick-objects", "$JS.API.CONSUMER.CREATE.WICK_EVENTS.x",
	}
	for _, subject := range append(forbidden, "_INBOX.a.b") {
		check(bus.Publish(ctx, app, wire.Topic[wire.Empty](subject), wire.Empty{}))
		log.await("Permissions Violation for Publish to " + subject)
	}
	for _, subject := range append(forbidden, ">", "_INBOX.>", string(wire.DriverStateTopic(wire.AnyApp))) {
		must(bus.Subscribe(app, wire.Topic[wire.Empty](subject), func(context.Context, wire.Empty) { t.Error("it heard", subject) }))
		log.await("Permissions Violation for Subscription to " + subject)
	}

	// What it may do: ask the ResourceManager, and keep notes of any size.
	must(bus.Serve(manager, wire.StagedRoute(wire.AnyApp), func(ctx context.Context, ref wire.StagedRef) ([]byte, error) {
		return manager.Staged(ctx, bus.AppOf(ctx), ref)
	}))
	note := bytes.Repeat([]byte("0123456"), 200_000)
	check(manager.Notes(theirs).Put(ctx, "other", []byte("theirs")))
	check(app.Notes(ours).Put(ctx, "key", note))
	if got := must(app.Notes(ours).Get(ctx, "key")); !bytes.Equal(got, note) || must(app.Notes(ours).Get(ctx, "other")) != nil {
		t.Errorf("its note came back as %d bytes, or it has another's", len(got))
	}
	_, err := bus.Call(ctx, app, wire.StagedRoute(ours), wire.StagedRef{Name: ">"})
	wantError(t, err, "cannot hold a staged message")
	check(manager.RemoveStaged(ctx, ours))
	if must(app.Notes(ours).Get(ctx, "key")) != nil || must(manager.Notes(theirs).Get(ctx, "other")) == nil {
		t.Error("the wrong application's notes were removed")
	}
}

func TestANodeCannotActAsAnOperator(t *testing.T) {
	c, log := start(t), listenForWarnings(t)
	node := c.connect(c.file(credsfile.NodeFile).Credentials)
	for _, subject := range []string{wire.SubmitSubject, string(wire.KillRoute), "$KV.wick-state.cluster", "$JS.API.STREAM.DELETE.WICK_LOGS",
		"$JS.API.STREAM.MSG.GET.WICK_STAGED", string(wire.StagedRoute(ours))} {
		check(bus.Publish(t.Context(), node, wire.Topic[wire.Empty](subject), wire.Empty{}))
		log.await("Permissions Violation for Publish to " + subject)
	}
	_, err := authority.NewIssuer(t.Context(), node, c.file(credsfile.NodeFile), time.Hour)
	wantError(t, err, "give the ResourceManager rm.creds")
}

func TestBlocksGoOnlyToTheirOwnApplication(t *testing.T) {
	c, other, root := start(t, "127.0.0.1"), start(t, "127.0.0.1"), t.TempDir()
	check(os.Mkdir(filepath.Join(root, string(ours)), 0o700))
	file := must(blocks.Create(filepath.Join(root, string(ours), blocks.FileName(1, 1)), 1))
	check(file.Append(0, []byte("rows")))
	must(file.Commit())
	server := must(blocks.Listen("127.0.0.1:0", root, must(authority.GuardOf(c.file(credsfile.NodeFile)))))
	defer server.Close()

	own := c.issue(ours, time.Hour)
	fetch := func(client *blocks.Client, token string) error {
		defer client.Close()
		response, err := client.Fetch(t.Context(), server.Address(), blocks.Request{App: string(ours), Token: token, Shuffle: 1, Tasks: []int64{1}})
		if err != nil {
			return err
		}
		defer response.Close()
		_, err = response.Next()
		return err
	}
	token := func(creds wire.Credentials) string { return bus.ForBlocks(creds).JWT }
	check(fetch(&blocks.Client{TLS: own.TLS()}, token(own)))
	if bus.ForBlocks(own).Seed != "" {
		t.Error("a worker is given the seed")
	}
	for _, refusal := range []struct{ token, phrase string }{
		{"", "no application's token"},
		{own.JWT, "no application's token"}, // as NATS's monitoring shows it
		{token(wire.Credentials{JWT: own.JWT, Seed: c.issue(theirs, time.Hour).Seed}), "no application's token"},
		{token(other.issue(ours, time.Hour)), "no application's token"},
		{token(c.file(credsfile.NodeFile).Credentials), "no application's token"},
		{token(c.issue(theirs, time.Hour)), string(theirs) + " may not read"},
		{token(c.issue(ours, -time.Minute)), "expired"},
	} {
		wantError(t, fetch(&blocks.Client{TLS: own.TLS()}, refusal.token), refusal.phrase)
	}
	wantError(t, fetch(&blocks.Client{TLS: other.issue(ours, time.Hour).TLS()}, token(own)), "unknown authority")
	if fetch(&blocks.Client{}, token(own)) == nil {
		t.Error("a block was sent in the clear")
	}
	_, err := authority.GuardOf(c.file(credsfile.OperatorFile))
	wantError(t, err, "give a node node.creds")
}

func TestMakingCredentialsAgainKeepsThemValid(t *testing.T) {
	c := start(t)
	before := c.file(credsfile.OperatorFile)
	check(os.Remove(c.keys.Path(credsfile.NodeFile)))
	check(c.keys.Make(nil))
	if c.file(credsfile.OperatorFile).JWT != before.JWT {
		t.Error("a file that was there was replaced")
	}
	c.connect(c.file(credsfile.NodeFile).Credentials)
	wantError(t, c.keys.Make([]string{"nats://host:4222"}), "no scheme or port")
	check(c.keys.Make([]string{"host"}))
	c.connect(before.Credentials)

	if text := fmt.Sprintf("%v %+v %#v %s", before, before, c.file(credsfile.ManagerFile), before.Credentials); len(text) > 60 {
		t.Errorf("credentials print as %s", text)
	}
	if info := must(os.Stat(c.keys.Path(authority.RootFile))); info.Mode().Perm() != 0o600 {
		t.Errorf("the root has the mode %v", info.Mode())
	}
	check(os.WriteFile(c.keys.Path(authority.RootFile), []byte(`{"version":3}`), 0o600))
	wantError(t, c.keys.Make(nil), "has version 3")
	check(os.Remove(c.keys.Path(authority.RootFile)))
	wantError(t, c.keys.Make(nil), "put that back")
	_, err := credsfile.Read(c.keys.Path(authority.AccountsFile))
	wantError(t, err, "holds no credentials")
	if _, err := credsfile.Read(c.keys.Path("missing")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
