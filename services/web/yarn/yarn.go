// Package yarn serves the cluster API of YARN's ResourceManager, for tools that monitor one.
package yarn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/sync/semaphore"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/services/web/access"
)

// Prefix starts the path of every route.
const Prefix = "/ws/"

const (
	root = Prefix + "v1/cluster"
	// hadoopVersion is the release whose API this is.
	hadoopVersion = "3.3.0"
	maxRequests   = 8 // at a time; each may hold every application's report
)

var errMethod = errors.New("not allowed here")

type api struct {
	routes   *http.ServeMux
	requests *semaphore.Weighted
}

// New returns the handler for all paths under [Prefix].
func New(gate *access.Gate) http.Handler {
	routes := newRoutes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r, err := gate.Admit(w, r, gate.TokenOf(r)); err != nil {
			writeError(w, err)
		} else {
			routes.ServeHTTP(w, r)
		}
	})
}

func newRoutes() http.Handler {
	a := &api{http.NewServeMux(), semaphore.NewWeighted(maxRequests)}
	get(a, "", "clusterInfo", a.info)
	get(a, "/info", "clusterInfo", a.info)
	get(a, "/metrics", "clusterMetrics", a.metrics)
	get(a, "/scheduler", "scheduler", a.scheduler)
	get(a, "/apps", "apps", a.apps)
	get(a, "/apps/{app}", "app", a.app)
	get(a, "/apps/{app}/state", "state", a.state)
	get(a, "/apps/{app}/appattempts", "appAttempts", a.attempts)
	get(a, "/nodes", "nodes", a.nodes)
	get(a, "/nodes/{node}", "node", a.node)
	a.handle("PUT "+root+"/apps/{app}/state", a.setState)
	a.handle(Prefix, func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Allow", "GET, HEAD")
		return fmt.Errorf("%.20s is %w; the one write is PUT %s/apps/ID/state", r.Method, errMethod, root)
	})
	a.handle("GET "+Prefix, func(_ http.ResponseWriter, r *http.Request) error {
		return wire.Errorf(wire.CodeNotFound, "there is no route %.200q", r.URL.Path)
	})
	return a.routes
}

// get serves an object with one key, as all of YARN's replies are. Its clients may end a path with a slash.
func get[T any](a *api, path, key string, find func(*http.Request) (T, error)) {
	for _, pattern := range []string{path, path + "/{$}"} {
		a.handle("GET "+root+pattern, func(w http.ResponseWriter, r *http.Request) error {
			value, err := find(r)
			if err == nil {
				write(w, http.StatusOK, key, value)
			}
			return err
		})
	}
}

func (a *api) handle(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
	a.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if a.requests.Acquire(r.Context(), 1) != nil {
			return // the client has gone
		}
		defer a.requests.Release(1)
		if _, err := url.ParseQuery(r.URL.RawQuery); err != nil { // or the filter would be dropped, and everything match
			writeError(w, wire.Errorf(wire.CodeInvalid, "the query is malformed: %v", err))
		} else if err := serve(w, r); err != nil {
			writeError(w, err)
		}
	})
}

func write[T any](w http.ResponseWriter, status int, key string, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]T{key: value}) // the client may have gone
}

func writeError(w http.ResponseWriter, err error) {
	status, name := http.StatusInternalServerError, "WebAppException"
	switch {
	case errors.Is(err, wire.CodeNotFound):
		status, name = http.StatusNotFound, "NotFoundException"
	case errors.Is(err, wire.CodeInvalid):
		status, name = http.StatusBadRequest, "BadRequestException"
	case errors.Is(err, wire.CodeUnauthorized):
		status = http.StatusUnauthorized
	case errors.Is(err, wire.CodeForbidden):
		status, name = http.StatusForbidden, "ForbiddenException"
	case errors.Is(err, errMethod):
		status = http.StatusMethodNotAllowed
	case errors.Is(err, bus.ErrNoAnswer):
		status = http.StatusServiceUnavailable
	}
	write(w, status, "RemoteException", map[string]string{
		"exception": name, "message": err.Error(), "javaClassName": "org.apache.hadoop.yarn.webapp." + name,
	})
}

func ask[Reply any](ctx context.Context, route wire.Route[wire.Empty, Reply]) (Reply, error) {
	return submit.Ask(ctx, access.Conn(ctx), route, wire.Empty{})
}

// site is the address of these pages, as the client has reached them.
func site(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
