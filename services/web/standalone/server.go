// Package standalone serves Spark's REST protocol for submitting to a standalone master.
package standalone

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/daemon/httpserver"
	"github.com/wick/wick/internal/spark/sparklog"
	"github.com/wick/wick/internal/spark/sparkrest"
	"github.com/wick/wick/services/web/access"
)

const (
	// statusUnknownProtocol is Spark's own code, on which its client would try an older protocol.
	statusUnknownProtocol = 468
	// answerTimeout is within the 10 s that Spark's client waits.
	answerTimeout = 9 * time.Second
	maxRequests   = 16 // at a time
	otherWays     = "spark-submit and natsctl take it in the master, as spark://host:port/TOKEN, and natsctl also from " + sparkrest.TokenFileEnv
	routes        = "use POST " + sparkrest.Prefix + "create, GET " + sparkrest.Prefix + "status/ID or POST " + sparkrest.Prefix + "kill/ID"
)

// tokenInPath matches what Spark's client, which can send no header, asks of the master spark://host:port/TOKEN.
var tokenInPath = regexp.MustCompile(`^/(.{16,})(/v\d+/submissions/.*)$`)

type server struct {
	gate     *access.Gate
	address  net.Addr
	requests *semaphore.Weighted
}

// refusal is an error with its HTTP status.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

// New returns the handler for a listener, at that address, that serves nothing else.
func New(gate *access.Gate, address net.Addr) http.Handler {
	return &server{gate, address, semaphore.NewWeighted(maxRequests)}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := s.answer(w, r)
	status := http.StatusOK
	if err != nil {
		reply, status = sparkrest.Reply{Action: sparkrest.ErrorAction, Message: err.Error()}, http.StatusInternalServerError
		switch refused, ours := errors.AsType[*refusal](err); {
		case ours:
			status = refused.status
		case errors.Is(err, wire.CodeInvalid):
			status = http.StatusBadRequest
		case errors.Is(err, wire.CodeUnauthorized):
			status, reply.Message = http.StatusUnauthorized, reply.Message+"; "+otherWays
		case errors.Is(err, wire.CodeForbidden):
			status = http.StatusForbidden
		}
	}
	if status == statusUnknownProtocol {
		reply.HighestProtocol = "v1"
	}
	reply.ServerVersion = sparklog.SparkVersion
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
}

func (s *server) answer(w http.ResponseWriter, r *http.Request) (none sparkrest.Reply, err error) {
	if err := refuseBrowsers(r); err != nil {
		return none, err
	}
	token, path := httpserver.TokenOf(r), r.URL.Path
	if parts := tokenInPath.FindStringSubmatch(path); parts != nil {
		token, path = parts[1], parts[2]
	}
	if r, err = s.gate.Admit(w, r, token); err != nil {
		return none, err
	}
	if version, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); version != "" && version != "v1" {
		return none, &refusal{status: statusUnknownProtocol, message: fmt.Sprintf("%.40q is not a version of the protocol; %s", version, routes)}
	}
	verb, id, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(path, sparkrest.Prefix), "/"), "/")
	method := map[string]string{"create": http.MethodPost, "status": http.MethodGet, "kill": http.MethodPost}[verb]
	switch {
	case method == "" || verb == "create" && id != "":
		return none, invalid("there is no route %.200q; %s", path, routes)
	case r.Method != method:
		w.Header().Set("Allow", method)
		return none, &refusal{status: http.StatusMethodNotAllowed, message: fmt.Sprintf("%s takes %s, not %.20s", verb, method, r.Method)}
	case verb != "create" && id == "":
		return none, invalid("the submission's id is missing; %s", routes)
	}

	ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
	defer cancel()
	if err := s.requests.Acquire(ctx, 1); err != nil {
		return none, errors.New("the server is busy; try again")
	}
	defer s.requests.Release(1)
	switch verb {
	case "create":
		return s.create(ctx, http.MaxBytesReader(w, r.Body, maxBodyBytes))
	case "kill":
		return s.kill(ctx, wire.AppID(id))
	}
	return s.status(ctx, wire.AppID(id))
}

// refuseBrowsers turns away whatever a web page could send, since a request runs code. A browser puts Origin
// on each POST. Should one not, it still cannot send JSON to another site without asking first.
func refuseBrowsers(r *http.Request) error {
	site := r.Header.Get("Sec-Fetch-Site")
	if _, named := r.Header["Origin"]; named || site != "" && site != "none" {
		return &refusal{status: http.StatusForbidden, message: "this server takes no request from a web page"}
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); r.ContentLength != 0 && kind != "application/json" {
		return invalid("a body needs the header Content-Type: application/json")
	}
	return nil
}

func invalid(format string, args ...any) error { return wire.Errorf(wire.CodeInvalid, format, args...) }
