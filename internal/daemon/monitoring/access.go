package monitoring

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/daemon/httpserver"
)

const whichToken = "give the content of WICK_ADMIN_TOKEN_FILE, or what `natsctl token` prints for an operator, as a bearer token or a password"

// identifier says whose a token is.
type identifier func(ctx context.Context, token string) (wire.Person, error)

// forOperators guards what may show a daemon's memory. The listener's own token needs no cluster, so it works when that is in trouble.
func (s *Server) forOperators(listener *httpserver.Listener, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token := httpserver.TokenOf(r)
		if listener.IsOwnToken(token) {
			next.ServeHTTP(w, r)
			return
		}
		switch person, err := s.whose(r.Context(), token); {
		case errors.Is(err, wire.CodeUnauthorized):
			httpserver.Challenge(w, r)
			http.Error(w, whichToken, http.StatusUnauthorized)
		case err != nil:
			http.Error(w, fmt.Sprintf("the ResourceManager must vouch for any token but that of WICK_ADMIN_TOKEN_FILE: %v", err), http.StatusServiceUnavailable)
		case !person.Role.AtLeast(wire.Operator):
			http.Error(w, fmt.Sprintf("%s is a %s; %s", person.Name, person.Role, whichToken), http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

// whose asks about one token at a time, since a stranger's costs the ResourceManager a request.
func (s *Server) whose(ctx context.Context, token string) (none wire.Person, _ error) {
	identify := s.identify.Load()
	switch {
	case token == "":
		return none, wire.CodeUnauthorized
	case identify == nil:
		return none, ErrNoBus
	}
	select {
	case s.asking <- struct{}{}:
		defer func() { <-s.asking }()
		return (*identify)(ctx, token)
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
