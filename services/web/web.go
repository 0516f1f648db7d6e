// Package web is wick-web: the listeners round the pages and the APIs.
package web

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/internal/base/telemetry"
	"github.com/wick/wick/internal/daemon/httpserver"
	"github.com/wick/wick/internal/daemon/monitoring"
	"github.com/wick/wick/internal/daemon/startup"
	"github.com/wick/wick/services/web/access"
	"github.com/wick/wick/services/web/standalone"
	"github.com/wick/wick/services/web/ui"
	"github.com/wick/wick/services/web/yarn"
)

// Config is read from WICK_* variables.
type Config struct {
	startup.Bus
	WebAddress    string `split_words:"true" default:"127.0.0.1:8088" desc:"host:port to listen on, or fd:N for an inherited socket"`
	WebTokenFile  string `split_words:"true" desc:"file with a token that acts as wick-web itself, besides those of natsctl token"`
	WebTLSFile    string `split_words:"true" desc:"PEM file with a certificate and its key, to serve HTTPS"`
	RESTAddress   string `split_words:"true" desc:"host:port or fd:N for Spark's REST submission protocol (default: off)"`
	RESTTokenFile string `split_words:"true" desc:"file with such a token for that protocol"`
	RESTTLSFile   string `envconfig:"REST_TLS_FILE" desc:"PEM file with a certificate and its key, to serve that protocol over HTTPS"`
	monitoring.Options
}

// Run serves until ctx ends.
func Run(ctx context.Context, cfg Config, _ *telemetry.Provider) error {
	monitor, err := cfg.Start("wick-web")
	if err != nil {
		return err
	}
	defer monitor.Close()
	listener, err := httpserver.Endpoint{Prefix: "WICK_WEB", Address: cfg.WebAddress, TokenFile: cfg.WebTokenFile, TLSFile: cfg.WebTLSFile, Guarded: true}.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	var rest *httpserver.Listener
	if cfg.RESTAddress != "" {
		endpoint := httpserver.Endpoint{Prefix: "WICK_REST", Address: cfg.RESTAddress, TokenFile: cfg.RESTTokenFile, TLSFile: cfg.RESTTLSFile, Guarded: true}
		if rest, err = endpoint.Listen(); err != nil {
			return err
		}
		defer rest.Close()
	}
	conn, _, err := cfg.Connect(ctx, "wick-web")
	if err != nil {
		return err
	}
	defer conn.Close()
	monitor.Watch(conn)
	monitor.ReadyWhen(func() error { return connected(conn) })

	visitors := bus.NewVisitors(conn)
	defer visitors.Close()
	gate := access.NewGate(conn, visitors, listener)
	pages := ui.New(conn, gate)
	defer pages.Close()
	routes := http.NewServeMux()
	routes.Handle("/", pages)
	routes.Handle(yarn.Prefix, yarn.New(gate))
	slog.Info("serving the web pages", "address", listener.Addr())
	servers, ctx := errgroup.WithContext(ctx)
	servers.Go(func() error { return serve(ctx, listener, http.NewCrossOriginProtection().Handler(routes)) })
	if rest != nil {
		slog.Info("serving Spark's REST submission protocol", "address", rest.Addr())
		servers.Go(func() error {
			return serve(ctx, rest, standalone.New(access.NewGate(conn, visitors, rest), rest.Addr()))
		})
	}
	return servers.Wait()
}

func connected(conn *bus.Conn) error {
	if !conn.Connected() {
		return errors.New("it is not connected to NATS")
	}
	return nil
}

func serve(ctx context.Context, listener *httpserver.Listener, routes http.Handler) error {
	server := httpserver.NewServer(routes)
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
