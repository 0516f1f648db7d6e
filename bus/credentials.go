package bus

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
)

// The tags of a JWT by which a connection knows what it is. NATS enforces its rights.
const (
	NodeTag       = "node"
	RoleTag       = "role:"
	CredentialTag = "credential:"
)

// identity is what a JWT says of its holder.
type identity struct {
	person wire.Person
	node   bool
	issuer string
}

// identityOf checks nothing, and needs no library that every user's program would then compile.
func identityOf(jwt string) identity {
	var claims struct {
		Name, Iss string
		Nats      struct{ Tags []string }
	}
	if parts := strings.Split(jwt, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &claims) // NATS refuses a damaged one
	}
	id := identity{person: wire.ClusterOperator, node: slices.Contains(claims.Nats.Tags, NodeTag), issuer: claims.Iss}
	for _, tag := range claims.Nats.Tags {
		if role, ok := strings.CutPrefix(tag, RoleTag); ok {
			id.person.Role = wire.Role(role)
		} else if credential, ok := strings.CutPrefix(tag, CredentialTag); ok {
			id.person.Name, id.person.Credential = claims.Name, wire.CredentialID(credential)
		}
	}
	return id
}

// Person returns whom a client's connection acts as.
func (c *Conn) Person() wire.Person { return c.identity.person }

// ConnectAs makes another connection to the same cluster.
func (c *Conn) ConnectAs(ctx context.Context, creds wire.Credentials) (*Conn, error) {
	return Connect(ctx, c.url, c.nats.Opts.Name, creds)
}

// identify returns the options by which a connection shows its latest credentials, each time it connects.
func (c *Conn) identify(creds wire.Credentials) (options []nats.Option) {
	c.credentials.Store(&creds)
	if c.identity = identityOf(creds.JWT); c.identity.node {
		options = append(options, nats.CustomInboxPrefix(nodeInbox))
	} else if creds.App != "" {
		options = append(options, nats.CustomInboxPrefix(creds.App.Subject("inbox")))
	}
	if config := creds.TLS(); config != nil {
		options = append(options, nats.Secure(config))
	}
	if creds.JWT == "" {
		return options
	}
	var shown wire.Credentials // the client asks for the JWT and then for a signature, which must be of one pair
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
func (c *Conn) Credentials() wire.Credentials { return *c.credentials.Load() }

// Renew gives the connection newer credentials, which it shows when NATS ends it for the old ones.
func (c *Conn) Renew(creds wire.Credentials) {
	if now := c.Credentials(); creds.App == now.App && creds.Expires.After(now.Expires) {
		c.credentials.Store(&creds)
	}
}

// ForBlocks returns what fetching blocks needs, which is no use at NATS. The token is the JWT and a signature by its
// holder, since NATS's monitoring shows each client's JWT to whoever asks.
func ForBlocks(creds wire.Credentials) wire.Credentials {
	if key, err := nkeys.FromSeed([]byte(creds.Seed)); err == nil { // else there are no credentials, or nodes refuse them
		signature, _ := key.Sign([]byte(blockPurpose + creds.JWT))
		creds.JWT += " " + base64.RawURLEncoding.EncodeToString(signature)
	}
	creds.Seed = ""
	return creds
}

// blockPurpose keeps that signature from being good for anything else.
const blockPurpose = "wick blocks 1 "

// SplitBlockToken returns the JWT in a token of [ForBlocks], and a check that the user with a public key signed it.
func SplitBlockToken(token string) (jwt string, signedBy func(user string) bool) {
	jwt, encoded, _ := strings.Cut(token, " ")
	return jwt, func(user string) bool {
		signature, _ := base64.RawURLEncoding.DecodeString(encoded) // what is left of it does not verify
		key, err := nkeys.FromPublicKey(user)
		return err == nil && key.Verify([]byte(blockPurpose+jwt), signature) == nil
	}
}

// Guarded reports whether the server refuses a client without credentials.
func (c *Conn) Guarded() bool { return c.guarded }

// renewalRetry is the longest wait before an unanswered request for credentials is repeated.
const renewalRetry = time.Second

// KeepRenewed asks the ResourceManager for an application's credentials whenever the last are half way to
// their end, until ctx ends. It passes on each, and the connection takes them if it is that application's.
func (c *Conn) KeepRenewed(ctx context.Context, last wire.Credentials, renewed func(wire.Credentials)) {
	for wait := time.Until(last.Expires) / 2; last.App != "" && contexts.Delay(ctx, max(wait, retryWait)); {
		try, cancel := context.WithTimeout(ctx, renewalRetry)
		next, err := Call(try, c, wire.CredentialsRoute(last.App), wire.Empty{})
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

func explainRefusal(creds wire.Credentials, err error) error {
	switch who := identityOf(creds.JWT).person; {
	case errors.Is(err, nats.ErrSecureConnWanted):
		return errors.New("it does not offer TLS, and these credentials are for a cluster that does")
	case !isRefusal(err):
		return err
	case creds.JWT == "":
		return fmt.Errorf("%w: none were given; set WICK_CREDENTIALS to a .creds file of that cluster", ErrUnauthorized)
	case creds.App != "":
		return fmt.Errorf("%w of %s, which last until %s; check this machine's clock", ErrUnauthorized, creds.App, creds.Expires.Format(time.RFC3339))
	case who.Credential != "":
		return fmt.Errorf("%w of %s, which were revoked or are another cluster's; an operator issues new ones with `natsctl credentials issue`", ErrUnauthorized, who.Name)
	}
	return fmt.Errorf("%w, which are another cluster's or were replaced by an upgrade; set WICK_CREDENTIALS to a current .creds file of that one", ErrUnauthorized)
}

func isRefusal(err error) bool {
	return errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrAuthExpired) || errors.Is(err, nats.ErrAuthRevoked)
}
