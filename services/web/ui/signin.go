package ui

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/wick/wick/services/web/access"
)

const (
	tokenField   = "token"
	maxFormBytes = 16 << 10
)

// admitted lets a request through to h once it is known who it is from. A page's URL may have a token, as the
// link of `natsctl web` does.
func (s *Site) admitted(h handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if query := r.URL.Query(); query.Has(tokenField) && r.Method == http.MethodGet && !isAPI(r) {
			return s.signIn(w, r, query.Get(tokenField), r.URL)
		}
		r, err := s.gate.Admit(w, r, s.gate.TokenOf(r))
		if err == nil {
			err = h(w, r)
		}
		if err != nil {
			fail(w, r, err) // with the request that says who has signed in
		}
		return nil
	}
}

// signIn moves the token into a cookie, and the browser on to an address without it.
func (s *Site) signIn(w http.ResponseWriter, r *http.Request, token string, next *url.URL) error {
	w.Header().Set("Referrer-Policy", "strict-origin")
	w.Header().Set("Cache-Control", "no-store")
	if err := s.gate.SignIn(w, r, strings.TrimSpace(token)); err != nil {
		return err
	}
	http.Redirect(w, r, ownPage(next), http.StatusSeeOther)
	return nil
}

func (s *Site) signInByForm(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	next, err := url.Parse(r.PostFormValue("next"))
	if err != nil {
		next = &url.URL{}
	}
	return s.signIn(w, r, r.PostFormValue(tokenField), next)
}

func signOut(w http.ResponseWriter, r *http.Request) error {
	access.SignOut(w, r)
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

// ownPage returns a URL's path and query, which lead to no other site and have no token.
func ownPage(u *url.URL) string {
	query := u.Query()
	query.Del(tokenField)
	return (&url.URL{Path: "/" + strings.TrimLeft(u.Path, "/"), RawQuery: query.Encode()}).String()
}

// returnTo is the page to show once a request's browser has signed in.
func returnTo(r *http.Request) string {
	if r.Method == http.MethodGet {
		return ownPage(r.URL)
	}
	return r.PostForm.Get("next")
}
