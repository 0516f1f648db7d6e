package access

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/daemon/httpserver"
)

// A browser sends a host's cookies to every port of it. So a cookie's name has the port, which keeps two clusters
// apart, and its token is sealed: another server on the host that is sent it cannot submit with it, or read a
// daemon's memory.

// TokenOf returns the token in a request's header, or else the one in its cookie, or "".
func (g *Gate) TokenOf(r *http.Request) string {
	if token := httpserver.TokenOf(r); token != "" {
		return token
	}
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // what is left of it does not open
		if token, err := g.seal().Open(nil, nil, sealed, nil); err == nil {
			return string(token)
		}
	}
	return ""
}

// SignIn has the browser keep a token, if that is good.
func (g *Gate) SignIn(w http.ResponseWriter, r *http.Request, token string) error {
	_, err := g.connect(r.Context(), token)
	if err == nil {
		setCookie(w, r, base64.RawURLEncoding.EncodeToString(g.seal().Seal(nil, nil, []byte(token), nil)), int(wire.MaxTokenLifetime.Seconds()))
	}
	return err
}

// SignOut has the browser forget its token.
func SignOut(w http.ResponseWriter, r *http.Request) { setCookie(w, r, "", -1) }

func setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // so that a link from elsewhere opens; no GET changes anything
		Secure:   r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func cookieName(r *http.Request) string { return "wick" + (&url.URL{Host: r.Host}).Port() }

// seal takes its key from wick-web's credentials, so that a cookie outlasts a restart and suits every replica.
func (g *Gate) seal() cipher.AEAD {
	key := sha256.Sum256([]byte("wick-web cookie 1\x00" + g.own.Credentials().Seed))
	block, _ := aes.NewCipher(key[:]) // neither fails for a key of that size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
