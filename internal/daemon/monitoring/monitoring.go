// Package monitoring is what a long-lived daemon shows its operator: the form of its log, and an HTTP listener
// with health, readiness, Prometheus metrics and pprof. Nothing that runs in a container imports it.
package monitoring

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"os"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/httpserver"
)

const (
	readyPath  = "/readyz"
	maxScrapes = 4 // at a time
)

// Options is the part of a daemon's configuration that this package reads. Embedding it gives the daemon --check.
type Options struct {
	AdminAddress    string              `split_words:"true" desc:"host:port for /healthz, /readyz, /metrics and /debug/pprof/ (default: none)"`
	AdminTokenFile  string              `split_words:"true" desc:"file with a token for /debug/pprof/, and for /metrics, which then asks for one; needed beyond loopback"`
	AdminTLSFile    string              `split_words:"true" desc:"PEM file with a certificate and its key, to serve those routes over HTTPS"`
	AdminTargetFile string              `split_words:"true" desc:"file to write the address to, in the form of Prometheus's file_sd_configs"`
	LogFormat       telemetry.LogFormat `split_words:"true" default:"text" desc:"text or json"`
	LogLevel        slog.Level          `split_words:"true" default:"info" desc:"info, warn or error"`
}

// Server answers an operator. A nil Server is that of a daemon with no address, and does nothing.
type Server struct {
	http       *http.Server
	address    string
	targetFile string
	metrics    *prometheus.Registry
	ready      atomic.Pointer[func() error]
	identify   atomic.Pointer[identifier]
	asking     chan struct{}
}

// Start sets the process's log up, and listens if there is an address. The daemon is not ready until
// [Server.ReadyWhen] says so.
func (o Options) Start(daemon string) (*Server, error) {
	slog.SetDefault(telemetry.NewLogger(os.Stderr, o.LogFormat, o.LogLevel))
	if o.AdminAddress == "" {
		return nil, nil
	}
	listener, err := httpserver.Endpoint{Prefix: "WICK_ADMIN", Address: o.AdminAddress, TokenFile: o.AdminTokenFile, TLSFile: o.AdminTLSFile}.Listen()
	if err != nil {
		return nil, err
	}
	s := &Server{address: listener.Addr().String(), targetFile: o.AdminTargetFile, metrics: prometheus.NewRegistry(), asking: make(chan struct{}, 1)}
	s.Register(collectors.NewGoCollector(), collectors.NewBuildInfoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		Gauge("wick_ready", "1 while /readyz succeeds.", func() float64 { return Flag(s.readiness() == nil) }))
	s.http = httpserver.NewServer(s.routes(listener))
	if err := writeTarget(s.targetFile, s.address, daemon); err != nil {
		listener.Close()
		return nil, fmt.Errorf("WICK_ADMIN_TARGET_FILE: %w", err)
	}
	go func() { _ = s.http.Serve(listener) }() // until Close
	slog.Info("serving health, metrics and profiles", "address", s.address)
	return s, nil
}

func (s *Server) routes(listener *httpserver.Listener) http.Handler {
	metrics := promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes,
		DisableCompression:  true, // a compressor would hold more memory than the page is large
	})
	private := http.NewServeMux()
	private.HandleFunc("/debug/pprof/", pprof.Index)
	private.HandleFunc("/debug/pprof/profile", pprof.Profile)
	private.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	private.HandleFunc("/debug/pprof/trace", pprof.Trace)
	private.HandleFunc("/debug/pprof/cmdline", pprof.Cmdline)

	all := http.NewServeMux()
	all.Handle("/debug/pprof/", http.NewCrossOriginProtection().Handler(s.forOperators(listener, private)))
	all.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if listener.IsLocal(r) { // they hold no secret
			metrics.ServeHTTP(w, r)
		} else {
			s.forOperators(listener, metrics)(w, r)
		}
	})
	all.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	all.HandleFunc("GET "+readyPath, func(w http.ResponseWriter, _ *http.Request) {
		if err := s.readiness(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return all
}

// ReadyWhen gives the function that says why the daemon is not ready, or nil. Anyone may read its answer.
func (s *Server) ReadyWhen(ready func() error) {
	if s != nil {
		s.ready.Store(&ready)
	}
}

func (s *Server) readiness() error {
	if ready := s.ready.Load(); ready != nil {
		return (*ready)()
	}
	return errors.New("it is starting")
}

// Register adds metrics.
func (s *Server) Register(metrics ...prometheus.Collector) {
	if s != nil {
		s.metrics.MustRegister(metrics...)
	}
}

// Close stops listening, and withdraws the target file.
func (s *Server) Close() {
	if s != nil {
		s.http.Close()
		os.Remove(s.targetFile)
	}
}
