package bus

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/wick/wick/bus/wire"
)

const (
	// tokenTrust is how long a token is taken to be good without asking. A revoked person's connection is of
	// no use meanwhile.
	tokenTrust = 10 * time.Second
	// maxTokens bounds those that are remembered. Each person has one connection, however many tokens.
	maxTokens     = 4096
	maxTokenBytes = 256
	// signInPatience covers the restart of a ResourceManager.
	signInPatience = 5 * time.Second
)

var errBadToken = wire.Errorf(wire.CodeUnauthorized, "that is not a token of this cluster; `natsctl token` prints one")

// Identify returns whose a token is, or fails with [wire.CodeUnauthorized]. A node may ask too.
func (c *Conn) Identify(ctx context.Context, token string) (wire.Person, error) {
	return askOfToken(ctx, c, wire.IdentifyRoute, token)
}

func askOfToken[Reply any](ctx context.Context, c *Conn, r wire.Route[wire.Token, Reply], token string) (none Reply, _ error) {
	if token == "" || len(token) > maxTokenBytes {
		return none, errBadToken
	}
	ctx, cancel := context.WithTimeout(ctx, signInPatience)
	defer cancel()
	return insist(ctx, func(try context.Context) (Reply, error) { return Call(try, c, r, wire.Token{Text: token}) })
}

// MayRead fails with [wire.CodeForbidden] unless the connection may read the application's logs, events and replays.
func (c *Conn) MayRead(ctx context.Context, app wire.AppID) error {
	if !c.mediated() {
		return nil
	}
	_, err := callManager(ctx, c, wire.MayReadRoute, wire.AppRef{ID: app})
	return err
}

// Visitors lets a server act as those who show it a token, so that the cluster decides what each may do. It is
// safe for concurrent use.
type Visitors struct {
	own *Conn

	mu     sync.Mutex
	tokens map[[sha256.Size]byte]visit
	conns  map[wire.CredentialID]*Conn
}

type visit struct {
	conn             *Conn
	checked, expires time.Time
}

// NewVisitors takes an operator's connection, which also serves for the tokens of [wire.ClusterOperator].
func NewVisitors(own *Conn) *Visitors {
	return &Visitors{own: own, tokens: map[[sha256.Size]byte]visit{}, conns: map[wire.CredentialID]*Conn{}}
}

// For returns a connection that acts as the token's person, or fails with [wire.CodeUnauthorized]. The caller must not
// close it. While the ResourceManager is away, a token that was good stays so until it expires.
func (v *Visitors) For(ctx context.Context, token string) (*Conn, error) {
	key := sha256.Sum256([]byte(token))
	v.mu.Lock()
	known, ok := v.tokens[key]
	v.mu.Unlock()
	if ok = ok && time.Now().Before(known.expires); ok && time.Since(known.checked) < tokenTrust && !known.conn.refused.Load() {
		return known.conn, nil
	}
	issued, err := askOfToken(ctx, v.own, wire.SignInRoute, token)
	switch {
	case ok && errors.Is(err, ErrNoAnswer):
	case err != nil:
		v.forget(key)
		return nil, err
	default:
		known.expires = issued.Expires
		if known.conn, err = v.connect(ctx, issued); err != nil {
			return nil, err
		}
	}
	known.checked = time.Now()
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.tokens) >= maxTokens {
		clear(v.tokens)
	}
	v.tokens[key] = known
	return known.conn, nil
}

func (v *Visitors) connect(ctx context.Context, issued wire.Issued) (*Conn, error) {
	id := issued.Person.Credential
	if id == "" {
		return v.own, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closeRefused()
	if conn := v.conns[id]; conn != nil {
		conn.Renew(issued.Credentials)
		return conn, nil
	}
	conn, err := v.own.ConnectAs(ctx, issued.Credentials)
	if err == nil {
		v.conns[id] = conn
	}
	return conn, err
}

func (v *Visitors) forget(token [sha256.Size]byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.tokens, token)
	v.closeRefused()
}

// closeRefused gives up the connections whose credentials have expired or were revoked.
func (v *Visitors) closeRefused() {
	for id, conn := range v.conns {
		if conn.refused.Load() {
			conn.Close()
			delete(v.conns, id)
		}
	}
}

// Close ends the visitors' connections, and not the server's own.
func (v *Visitors) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, conn := range v.conns {
		conn.Close()
	}
	clear(v.conns)
	clear(v.tokens)
}
