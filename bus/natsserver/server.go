// Package natsserver runs a NATS server with JetStream inside this process, on loopback only.
package natsserver

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Options says where a server listens and keeps its data.
type Options struct {
	Port int    // 0 picks a free one
	Dir  string // created if it is missing
	// Accounts is a configuration file that says who may connect. Without one, anyone may.
	Accounts string
	// With a Certificate and its Key, which are PEM files, clients must use TLS.
	Certificate, Key string
	// Routes makes the server one of a cluster. It has the loopback port on which each server, this one
	// included, listens for the others. Member is this server's place in it.
	Routes []int
	Member int
	Tags   []string // by which streams can be placed on it
}

const (
	handshakeSeconds = 10
	// accountSync is how soon a server that was away learns of the accounts made meanwhile.
	accountSync = 5 * time.Second
)

// Server is a running server.
type Server struct {
	nats *server.Server
	url  string
}

// Start returns once the server takes connections. A write is synced before it is acknowledged.
func Start(opts Options) (*Server, error) {
	if opts.Port < 0 || opts.Port > 65535 {
		return nil, fmt.Errorf("start NATS: %d is not a port; use 1 to 65535, or 0 for a free one", opts.Port)
	}
	if opts.Dir == "" {
		return nil, errors.New("start NATS: no folder given for its data")
	}
	port := opts.Port
	if port == 0 {
		port = server.RANDOM_PORT
	}
	config := &server.Options{
		ServerName: "wick",
		Host:       "127.0.0.1",
		Port:       port,
		Tags:       opts.Tags,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   opts.Dir,
		SyncAlways: true,
		// Each stream has its own bound. The default total is a share of the free disk, and would
		// refuse to create streams that could one day outgrow it.
		JetStreamMaxStore:  1 << 40,
		JetStreamMaxMemory: 64 << 20,
		// It would remember 10,000, each with its credentials and subscriptions, for monitoring that is not served.
		MaxClosedClients: 1,
		// A client may have 500 MiB of an upload unacknowledged, and the excess would be refused.
		StreamMaxBufferedSize: 1 << 30,
	}
	if err := secure(config, opts); err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	if len(opts.Routes) > 0 {
		if opts.Member < 0 || opts.Member >= len(opts.Routes) {
			return nil, fmt.Errorf("start NATS: a cluster of %d servers has no member %d", len(opts.Routes), opts.Member)
		}
		config.ServerName = fmt.Sprint("wick-", opts.Member)
		config.Cluster = server.ClusterOpts{Name: "wick", Host: config.Host, Port: opts.Routes[opts.Member]}
		for _, route := range opts.Routes {
			config.Routes = append(config.Routes, &url.URL{Scheme: "nats", Host: fmt.Sprint(config.Host, ":", route)})
		}
	}
	ns, err := server.NewServer(config)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	log := &logger{}
	ns.SetLogger(log, false, false)
	ns.Start() // returns once it listens, or has logged why not
	if failure := log.failure(); failure != "" || ns.Addr() == nil {
		ns.Shutdown()
		return nil, fmt.Errorf("start NATS on 127.0.0.1:%d with its data in %s: %s", opts.Port, opts.Dir, failure)
	}
	return &Server{nats: ns, url: "nats://" + ns.Addr().String()}, nil
}

func secure(config *server.Options, opts Options) (err error) {
	if opts.Accounts != "" {
		if err := config.ProcessConfigFile(opts.Accounts); err != nil {
			return err
		}
	}
	if len(config.TrustedOperators) > 0 { // the ResourceManager then makes accounts
		if config.AccountResolver, err = server.NewDirAccResolver(filepath.Join(opts.Dir, "accounts"), 0, accountSync, server.NoDelete); err != nil {
			return err
		}
	}
	if opts.Certificate != "" {
		config.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: opts.Certificate, KeyFile: opts.Key})
	}
	// A busy machine can keep a client from its handshake for longer than the default 2 s.
	config.AuthTimeout, config.TLSTimeout = handshakeSeconds, handshakeSeconds
	return err
}

// URL is the address that clients connect to.
func (s *Server) URL() string { return s.url }

// Stop writes out every stream, and returns once the server has ended.
func (s *Server) Stop() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// logger passes on the server's problems, and keeps the first fatal one for Start to return.
type logger struct {
	mu    sync.Mutex
	fatal string
}

func (l *logger) failure() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fatal
}

func (l *logger) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fatal == "" {
		l.fatal = fmt.Sprintf(format, args...)
	}
}

func (*logger) Errorf(format string, args ...any) {
	slog.Error("NATS: " + fmt.Sprintf(format, args...))
}
func (*logger) Warnf(format string, args ...any) { slog.Warn("NATS: " + fmt.Sprintf(format, args...)) }
func (*logger) Noticef(string, ...any)           {}
func (*logger) Debugf(string, ...any)            {}
func (*logger) Tracef(string, ...any)            {}
