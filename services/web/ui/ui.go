// Package ui is the web pages and the JSON API. They are one thing: each view is a value, which
// /api/v1/PATH marshals and /PATH draws with a template.
package ui

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/services/web/access"
)

const (
	apiPrefix = "/api/v1"
	// maxViews bounds the views being worked out at once, and viewPatience how long one may wait and take.
	maxViews     = 16
	viewPatience = 30 * time.Second
	// maxTransfers bounds the logs and profiles that are being sent.
	maxTransfers = 32
)

//go:embed static templates
var files embed.FS

// Site serves the pages and the API.
type Site struct {
	gate             *access.Gate
	histories        *histories
	routes           *http.ServeMux
	views, transfers *semaphore.Weighted
}

// New returns a site that must be closed. own is only for following events, which its visitors share.
func New(own *bus.Conn, gate *access.Gate) *Site {
	s := &Site{
		gate: gate, histories: newHistories(own), routes: http.NewServeMux(),
		views: semaphore.NewWeighted(maxViews), transfers: semaphore.NewWeighted(maxTransfers),
	}
	static, _ := fs.Sub(files, "static")
	s.routes.Handle("GET /static/", http.StripPrefix("/static/", http.FileServerFS(static)))
	s.handleOpenly("POST /sign-in", s.signInByForm)
	s.handleOpenly("POST /sign-out", signOut)

	clusterView(s, "/{$}", "/apps", "apps", s.apps)
	clusterView(s, "/nodes", "/nodes", "nodes", s.nodes)
	clusterView(s, "/queues", "/queues", "queues", s.queues)
	appView(s, "", "overview", overviewOf)
	appView(s, "/jobs/{job}", "job", jobOf)
	appView(s, "/stages", "stages", stagesOf)
	appView(s, "/stages/{stage}", "stage", stageOf)
	appView(s, "/timeline", "timeline", timelineOf)
	appView(s, "/executors", "executors", executorsOf)
	appView(s, "/cache", "cache", cacheOf)
	appView(s, "/settings", "settings", settingsOf)
	appView(s, "/containers", "logs", containersOf)
	for _, prefix := range []string{"", apiPrefix} {
		s.handle("POST "+prefix+"/apps/{app}/kill", s.kill)
		s.handle("POST "+prefix+"/apps/{app}/executors/{executor}/profile", s.transfer(s.profile))
	}
	s.handle("GET "+apiPrefix+"/apps/{app}/logs", s.transfer(s.logs))
	s.handle("GET /", func(http.ResponseWriter, *http.Request) error {
		return wire.Errorf(wire.CodeNotFound, "there is no such page")
	})
	return s
}

// Close stops following applications.
func (s *Site) Close() { s.histories.close() }

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "private, no-cache")
	s.routes.ServeHTTP(w, r)
}

// handler returns an error only if it has written nothing.
type handler func(http.ResponseWriter, *http.Request) error

func (s *Site) handle(pattern string, h handler) { s.handleOpenly(pattern, s.admitted(h)) }

func (s *Site) handleOpenly(pattern string, h handler) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			fail(w, r, err)
		}
	})
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, apiPrefix+"/") }

// page is what a template is given.
type page[T any] struct {
	Name  string // of the template
	URL   *url.URL
	Query url.Values
	App   *application // nil on the cluster's pages
	View  T
	// Visitor has no name until someone has signed in.
	Visitor wire.Person
}

// renderer encodes a view for a request.
type renderer[T any] func(r *http.Request, app *application, view T) ([]byte, error)

// rendererOf parses its template on first use, so that an idle daemon holds none.
func rendererOf[T any](name string) renderer[T] {
	parsed := sync.OnceValue(func() *template.Template {
		return template.Must(template.New("layout.html").Funcs(functions).
			ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/"+name+".html"))
	})
	return func(r *http.Request, app *application, view T) ([]byte, error) {
		if isAPI(r) {
			body, err := json.Marshal(view)
			return append(body, '\n'), err
		}
		var body bytes.Buffer
		p := page[T]{Name: name, URL: r.URL, Query: r.URL.Query(), App: app, View: view}
		if conn := access.Conn(r.Context()); conn != nil {
			p.Visitor = conn.Person()
		}
		err := parsed().Execute(&body, p)
		return body.Bytes(), err
	}
}

// view serves a page and its JSON. The body is made first, so that a slow client holds nothing else.
func (s *Site) view(path, apiPath string, body func(*http.Request) ([]byte, error)) {
	h := func(w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), viewPatience)
		defer cancel()
		if err := s.views.Acquire(ctx, 1); err != nil {
			return errBusy
		}
		data, err := func() ([]byte, error) {
			defer s.views.Release(1)
			return body(r.WithContext(ctx))
		}()
		if err == nil {
			send(w, r, http.StatusOK, data)
		}
		return err
	}
	s.handle("GET "+path, h)
	s.handle("GET "+apiPrefix+apiPath, h)
}

func clusterView[T any](s *Site, path, apiPath, name string, load func(*http.Request) (T, error)) {
	render := rendererOf[T](name)
	s.view(path, apiPath, func(r *http.Request) ([]byte, error) {
		view, err := load(r)
		if err != nil {
			return nil, err
		}
		return render(r, nil, view)
	})
}

func appView[T any](s *Site, path, name string, load func(*http.Request, *application) (T, error)) {
	render := rendererOf[T](name)
	s.view("/apps/{app}"+path, "/apps/{app}"+path, func(r *http.Request) (body []byte, err error) {
		err = s.withApplication(r, func(app *application) error {
			if app.Refusal != nil && path != "" { // the overview still has the report
				return app.Refusal
			}
			view, err := load(r, app)
			if err == nil {
				body, err = render(r, app, view)
			}
			return err
		})
		return body, err
	})
}

func send(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	kind := "text/html; charset=utf-8"
	if isAPI(r) {
		kind = "application/json"
	}
	w.Header().Set("Content-Type", kind)
	w.WriteHeader(status)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(viewPatience))
	_, _ = w.Write(body) // the client has gone
}

var errBusy = errors.New("wick-web is serving as much as it can; try again")

type problem struct {
	Status int    `json:"status"`
	Error  string `json:"error"`

	Next  string `json:"-"` // the page to show after signing in
	Tried bool   `json:"-"` // with a token that was refused
}

var renderProblem = rendererOf[problem]("problem")

func fail(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusServiceUnavailable
	switch {
	case errors.Is(err, wire.CodeInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, wire.CodeUnauthorized):
		status = http.StatusUnauthorized
	case errors.Is(err, wire.CodeForbidden):
		status = http.StatusForbidden
	case errors.Is(err, wire.CodeNotFound):
		status = http.StatusNotFound
	case errors.Is(err, wire.CodeRefused):
		status = http.StatusConflict
	}
	body, _ := renderProblem(r, nil, problem{status, err.Error(), returnTo(r), !errors.Is(err, access.ErrNoToken)})
	send(w, r, status, body)
}
