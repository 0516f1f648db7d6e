package authority_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/daemon/authority"
)

func (c cluster) raw(creds wire.Credentials, options ...nats.Option) *nats.Conn {
	conn := must(nats.Connect(c.url, append(options, nats.UserJWTAndSeed(creds.JWT, creds.Seed))...))
	c.t.Cleanup(conn.Close)
	return conn
}

func TestAReplyStaysInItsApplicationsAccount(t *testing.T) {
	c := start(t)
	operator := c.file(credsfile.OperatorFile).Credentials
	check(c.connect(operator).Provision(t.Context()))
	app := c.raw(c.issue(ours, time.Hour), nats.CustomInboxPrefix(ours.Subject("inbox")))
	link, _ := theirs.ExecutorLink(1)
	for _, target := range []string{"$KV.wick-state.cluster", string(wire.KillRoute), theirs.StagedSubject("secrets"), theirs.EventsSubject(), link} {
		var listeners []*nats.Conn
		heard := make(chan *nats.Msg, 8)
		for _, creds := range []wire.Credentials{operator, c.issue(theirs, time.Hour)} {
			listener := c.raw(creds, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
			must(listener.ChanSubscribe(target, heard))
			check(listener.Flush())
			listeners = append(listeners, listener)
		}
		check(app.PublishRequest(ours.EventsSubject(), target, []byte("x")))
		must(app.Request(ours.EventsSubject(), []byte("y"), time.Minute)) // JetStream answers in order
		check(errors.Join(listeners[0].Flush(), listeners[1].Flush()))
		if len(heard) > 0 {
			t.Errorf("%s got %s", target, (<-heard).Data)
		}
	}
}

func TestTheNextTenantOfAnAccountShutsOutTheLast(t *testing.T) {
	c := start(t)
	old, ended := c.issue(ours, time.Hour), make(chan struct{})
	c.raw(old, nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(ended) }), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	issuer, next := c.issuer(time.Hour), authority.Tenancy{App: theirs, Account: accounts[ours]}
	check(issuer.Admit(t.Context(), next))
	<-ended
	if _, err := bus.Connect(t.Context(), c.url, "test", old); !errors.Is(err, bus.ErrUnauthorized) {
		t.Errorf("the last tenant got %v", err)
	}
	manager := c.connect(c.file(credsfile.ManagerFile).Credentials)
	check(manager.Provision(t.Context()))
	check(c.connect(must(issuer.Issue(next))).Notes(theirs).Put(t.Context(), "key", []byte("note")))
	if got := must(manager.Notes(theirs).Get(t.Context(), "key")); string(got) != "note" {
		t.Errorf("the next tenant stored %q", got)
	}
}

// The samples' keys guard nothing.
func TestStoredCredentialsStillOpenTheirCluster(t *testing.T) {
	for _, version := range []string{"v1", "v2"} {
		t.Run(version, func(t *testing.T) {
			c := cluster{t: t, keys: authority.Folder(t.TempDir())}
			check(os.CopyFS(string(c.keys), os.DirFS(filepath.Join("testdata", version))))
			operator, node := c.file(credsfile.OperatorFile), c.file(credsfile.NodeFile)
			check(errors.Join(c.keys.Make(nil), c.keys.Make(nil)))
			server := must(natsserver.Start(natsserver.Options{Dir: t.TempDir(), Accounts: c.keys.Path(authority.AccountsFile)}))
			t.Cleanup(server.Stop)
			c.url = server.URL()
			for _, creds := range []wire.Credentials{operator.Credentials, c.file(credsfile.NodeFile).Credentials, c.issue(ours, time.Hour)} {
				c.connect(creds)
			}
			conn, err := bus.Connect(t.Context(), c.url, "test", node.Credentials)
			if couldReadSecrets := version == "v1"; errors.Is(err, bus.ErrUnauthorized) != couldReadSecrets {
				t.Errorf("the stored node.creds got %v", err)
			}
			if err == nil {
				conn.Close()
			}
		})
	}
}
