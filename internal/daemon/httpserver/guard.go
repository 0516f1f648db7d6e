package httpserver

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
)

const minTokenBytes = 16

func readToken(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(data))
	if len(token) < minTokenBytes || strings.ContainsAny(token, " \t\r\n") {
		return "", fmt.Errorf("%s must hold one word of %d characters or more; `openssl rand -hex 16` prints one", path, minTokenBytes)
	}
	return token, nil
}

// TokenOf returns a request's bearer token, or any user's password, which is all that `go tool pprof` can send.
func TokenOf(r *http.Request) string {
	if _, password, basic := r.BasicAuth(); basic {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// IsOwnToken reports whether a token is that of the listener's file.
func (l *Listener) IsOwnToken(token string) bool {
	return l.token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(l.token)) == 1
}

// Challenge goes with status 401. Some clients send a password only when asked. A browser is not asked for one, since its
// dialogue would cover the page that says what to do.
func Challenge(w http.ResponseWriter, r *http.Request) {
	scheme := "Basic"
	if strings.HasPrefix(r.UserAgent(), "Mozilla/") {
		scheme = "Bearer"
	}
	w.Header().Set("WWW-Authenticate", scheme+` realm="wick"`)
}

// IsLocal reports whether a request may have what a listener without a token shows to the users of its machine. It
// must name loopback: a site can point its own name at 127.0.0.1, and the browser then lets it read the answer.
func (l *Listener) IsLocal(r *http.Request) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	address, _ := netip.ParseAddr(name)
	return l.token == "" && !l.guarded && (address.IsLoopback() || strings.EqualFold(name, "localhost"))
}
