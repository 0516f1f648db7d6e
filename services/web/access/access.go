// Package access finds out who a request is from, and gives it a connection that acts as them. The cluster then
// decides what they may do, so nothing in wick-web does.
package access

import (
	"context"
	"errors"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/daemon/httpserver"
)

// maxChecks bounds the tokens that are being checked at once, since a stranger's costs the ResourceManager a request.
const maxChecks = 32

// ErrNoToken is the [wire.CodeUnauthorized] of a request that has shown none.
var ErrNoToken = wire.Errorf(wire.CodeUnauthorized, "this needs a token, which `natsctl token` prints; give it as a bearer token, or as any user's password")

// Gate admits the requests of one listener.
type Gate struct {
	own      *bus.Conn
	visitors *bus.Visitors
	listener *httpserver.Listener
	checks   *semaphore.Weighted
}

// NewGate takes wick-web's own connection, as which the listener's token acts.
func NewGate(own *bus.Conn, visitors *bus.Visitors, listener *httpserver.Listener) *Gate {
	return &Gate{own, visitors, listener, semaphore.NewWeighted(maxChecks)}
}

// Admit returns the request with the connection of a token's holder, or fails with [wire.CodeUnauthorized].
func (g *Gate) Admit(w http.ResponseWriter, r *http.Request, token string) (*http.Request, error) {
	conn, err := g.connect(r.Context(), token)
	if errors.Is(err, wire.CodeUnauthorized) {
		httpserver.Challenge(w, r)
	}
	if err != nil {
		return r, err
	}
	return r.WithContext(With(r.Context(), conn)), nil
}

func (g *Gate) connect(ctx context.Context, token string) (*bus.Conn, error) {
	switch {
	case token == "":
		return nil, ErrNoToken
	case g.listener.IsOwnToken(token):
		return g.own, nil
	}
	if err := g.checks.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer g.checks.Release(1)
	return g.visitors.For(ctx, token)
}

type connKey struct{}

// With returns a context whose requests to the cluster go through conn.
func With(ctx context.Context, conn *bus.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// Conn returns the connection of the request's visitor, or nil if it has not been admitted.
func Conn(ctx context.Context) *bus.Conn {
	conn, _ := ctx.Value(connKey{}).(*bus.Conn)
	return conn
}
