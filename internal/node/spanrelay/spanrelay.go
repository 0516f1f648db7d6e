// Package spanrelay is a container's collector where the real one wants a credential, which a user's code must not
// have. It takes OTLP over HTTP on loopback, as any SDK sends it, and passes it to the ResourceManager on the
// application's own subject. That way is the same on a NodeManager and in a pod, and outlasts a restart of either.
package spanrelay

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/node/containerfile"
)

const (
	endpointEnv, protocolEnv = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_PROTOCOL"

	maxBodyBytes = 8 << 20
	readTimeout  = 10 * time.Second
)

// Start serves until the process ends, if its node has asked for that, and points the OTEL_* variables of the
// process and its children at itself. So call it before telemetry starts. A failure costs spans, and nothing else.
func Start() {
	// A pod's template may name a collector of its own.
	if os.Getenv(telemetry.RelayEnv) == "" || os.Getenv(endpointEnv)+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != "" {
		return
	}
	if err := start(); err != nil {
		slog.Warn("this container's spans will be lost", "error", err)
	}
}

func start() error {
	c, err := containerfile.Load()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	key := rand.Text() // since every user of the machine can reach the port
	routes := http.NewServeMux()
	routes.Handle("POST /"+key+"/v1/traces", &relay{container: c})
	go func() { _ = (&http.Server{Handler: routes, ReadTimeout: readTimeout}).Serve(listener) }()
	os.Setenv(protocolEnv, "http/protobuf")
	return os.Setenv(endpointEnv, fmt.Sprintf("http://%s/%s", listener.Addr(), key))
}

// relay handles one request at a time. It has a connection of its own, since the last spans follow the end of the daemon's.
type relay struct {
	mu        sync.Mutex
	container wire.Container
	conn      *bus.Conn
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var data otlp.TracesData // an export request has the same fields
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxBodyBytes))
	if err != nil || proto.Unmarshal(body, &data) != nil {
		http.Error(w, fmt.Sprintf("send up to %d MiB of OTLP in protobuf, not compressed", maxBodyBytes>>20), http.StatusBadRequest)
		return
	}
	if err := r.send(request.Context(), &data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError) // which, unlike 503, an SDK does not try again
	}
}

func (r *relay) send(ctx context.Context, data *otlp.TracesData) (err error) {
	if c := r.container; r.conn == nil {
		if r.conn, err = bus.Connect(ctx, c.NATSURL, "spans of "+string(c.ID), c.Credentials); err != nil {
			return err
		}
		go r.conn.KeepRenewed(context.Background(), c.Credentials, func(wire.Credentials) {})
	}
	for _, process := range data.GetResourceSpans() {
		for _, scope := range process.GetScopeSpans() {
			one := &otlp.ResourceSpans{Resource: process.GetResource(), SchemaUrl: process.GetSchemaUrl(), ScopeSpans: []*otlp.ScopeSpans{scope}}
			if err := inBatches(one, scope.GetSpans(), func(batch []byte) error {
				_, err := bus.Call(ctx, r.conn, wire.SpansRoute(r.container.App), batch)
				return err
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// inBatches halves spans until each part, as the content of a process's one scope, is small enough. It drops a
// span that is too large by itself.
func inBatches(process *otlp.ResourceSpans, spans []*otlp.Span, send func([]byte) error) error {
	process.ScopeSpans[0].Spans = spans
	batch, err := proto.Marshal(&otlp.TracesData{ResourceSpans: []*otlp.ResourceSpans{process}})
	switch {
	case err != nil:
		return err
	case len(batch) <= telemetry.MaxForwarded:
		return send(batch)
	case len(spans) <= 1:
		return nil
	}
	if err := inBatches(process, spans[:len(spans)/2], send); err != nil {
		return err
	}
	return inBatches(process, spans[len(spans)/2:], send)
}
