package bus

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/wick/wick/internal/await"
)

// Credentials is who a connection is, and whom it trusts. The zero value is nobody, whom only a cluster
// without credentials lets in.
type Credentials struct {
	// JWT says what its holder may do, and Seed proves to NATS that it is the holder. Nodes take an
	// application's JWT as its token for blocks.
	JWT  string `json:"jwt,omitempty"`
	Seed string `json:"seed,omitempty"`
	// Authorities are the certificates, in PEM, that vouch for servers. With any, every link must be TLS.
	Authorities string `json:"authorities,omitempty"`
	// App is the application that they are confined to, if any. Only an application's expire.
	App     AppID     `json:"app,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Format keeps the secrets out of anything that prints c.
func (c Credentials) Format(f fmt.State, _ rune) { fmt.Fprint(f, "(credentials)") }

// LogValue implements [slog.LogValuer], to the same end.
func (c Credentials) LogValue() slog.Value { return slog.StringValue("(credentials)") }

// ForBlocks returns the part that fetching blocks needs, which is no use at NATS.
func (c Credentials) ForBlocks() Credentials {
	c.Seed = ""
	return c
}

// TLS returns how to check a server, or nil if links are not encrypted.
func (c Credentials) TLS() *tls.Config {
	if c.Authorities == "" {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.Authorities)) // if none is sound, no server is trusted
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}

// Rights lists the subjects that a role may use.
type Rights struct{ Publish, NotPublish, Subscribe []string }

// anyInbox is where operators and daemons take replies. The names are random, and hidden from applications.
const anyInbox = "_INBOX."

// Rights returns an application's: its own subjects, and answering who asks on them. It has none of
// JetStream's API, which cannot be confined to a subject, so the ResourceManager reads for it.
func (a AppID) Rights() Rights {
	return Rights{
		Publish:    []string{a.subject(">"), anyInbox + "*.*"},
		NotPublish: []string{string(ReportTopic(a))},
		Subscribe:  []string{a.subject(">")},
	}
}

// NodeRights returns a node's: to take orders, fetch what containers need and store their logs.
func NodeRights() Rights {
	rights := Rights{
		Publish:   []string{string(NodeHeartbeatRoute), AnyApp.LogSubject("*", "*")},
		Subscribe: []string{string(OrdersTopic("*")), anyInbox + ">"},
	}
	for _, stream := range []string{objectStream, stagedStream} {
		for _, call := range []string{"STREAM.INFO.%s", "STREAM.MSG.GET.%s", "DIRECT.GET.%s.>", "CONSUMER.CREATE.%s.>", "CONSUMER.MSG.NEXT.%s.*", "CONSUMER.DELETE.%s.*"} {
			rights.Publish = append(rights.Publish, "$JS.API."+fmt.Sprintf(call, stream))
		}
	}
	return rights
}

// identify returns the options by which a connection shows its latest credentials, each time it connects.
func (c *Conn) identify(creds Credentials) (options []nats.Option) {
	c.credentials.Store(&creds)
	if creds.App != "" {
		options = append(options, nats.CustomInboxPrefix(creds.App.subject("inbox")))
	}
	if config := creds.TLS(); config != nil {
		options = append(options, nats.Secure(config))
	}
	if creds.JWT == "" {
		return options
	}
	var shown Credentials // the client asks for the JWT and then for a signature, which must be of one pair
	return append(options, nats.IgnoreAuthErrorAbort(), nats.UserJWT(
		func() (string, error) {
			shown = c.Credentials()
			return shown.JWT, nil
		},
		func(nonce []byte) ([]byte, error) {
			key, err := nkeys.FromSeed([]byte(shown.Seed))
			if err != nil {
				return nil, err
			}
			return key.Sign(nonce)
		}))
}

// Credentials returns the connection's latest.
func (c *Conn) Credentials() Credentials { return *c.credentials.Load() }

// Renew gives the connection newer credentials, which it shows when NATS ends it for the old ones.
func (c *Conn) Renew(creds Credentials) {
	if now := c.Credentials(); creds.App == now.App && creds.Expires.After(now.Expires) {
		c.credentials.Store(&creds)
	}
}

// Guarded reports whether the server refuses a client without credentials.
func (c *Conn) Guarded() bool { return c.guarded }

// renewalRetry is the longest wait before an unanswered request for credentials is repeated.
const renewalRetry = time.Second

// KeepRenewed asks the ResourceManager for an application's credentials whenever the last are half way to
// their end, until ctx ends. It passes on each, and the connection takes them if it is that application's.
func (c *Conn) KeepRenewed(ctx context.Context, last Credentials, renewed func(Credentials)) {
	for wait := time.Until(last.Expires) / 2; last.App != "" && await.Delay(ctx, max(wait, retryWait)); {
		try, cancel := context.WithTimeout(ctx, renewalRetry)
		next, err := CredentialsRoute(last.App).Call(try, c, Empty{})
		cancel()
		if err == nil && next.App == last.App {
			last, wait = next, time.Until(next.Expires)/2
			c.Renew(next)
			renewed(next)
		} else {
			wait = min(time.Until(last.Expires)/4, renewalRetry)
		}
	}
}

// ErrUnauthorized says that NATS refused a connection for its credentials, or for the lack of them.
var ErrUnauthorized = errors.New("it refused the credentials")

func explainRefusal(creds Credentials, err error) error {
	switch {
	case errors.Is(err, nats.ErrSecureConnWanted):
		return errors.New("it does not offer TLS, and these credentials are for a cluster that does")
	case !errors.Is(err, nats.ErrAuthorization) && !errors.Is(err, nats.ErrAuthExpired):
		return err
	case creds.JWT == "":
		return fmt.Errorf("%w: none were given; set WICK_CREDENTIALS to a .creds file of that cluster", ErrUnauthorized)
	case creds.App != "":
		return fmt.Errorf("%w of %s, which last until %s; check this machine's clock", ErrUnauthorized, creds.App, creds.Expires.Format(time.RFC3339))
	}
	return fmt.Errorf("%w, which are another cluster's; set WICK_CREDENTIALS to a .creds file of that one", ErrUnauthorized)
}
