// Package httpserver opens a daemon's HTTP listener by the rules that all share: beyond loopback all but
// health needs a token, and no other site can use it through a browser.
package httpserver

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	// InheritedPrefix starts an address such as fd:3: a socket that the parent process has opened.
	InheritedPrefix = "fd:"

	requestTimeout = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 16 << 10
)

// Endpoint holds the variables PREFIX_ADDRESS, PREFIX_TOKEN_FILE and PREFIX_TLS_FILE.
type Endpoint struct {
	Prefix                      string // such as WICK_WEB, for errors
	Address, TokenFile, TLSFile string
	// Guarded says that every route asks for a token of the cluster, so that it needs no file to be safe beyond loopback.
	Guarded bool
}

// Listener is an open [Endpoint].
type Listener struct {
	net.Listener
	token   string
	guarded bool
}

// Listen opens the endpoint.
func (e Endpoint) Listen() (*Listener, error) {
	token, err := readToken(e.TokenFile)
	if err != nil {
		return nil, fmt.Errorf("%s_TOKEN_FILE: %w", e.Prefix, err)
	}
	var secure *tls.Config
	if e.TLSFile != "" {
		pair, err := tls.LoadX509KeyPair(e.TLSFile, e.TLSFile)
		if err != nil {
			return nil, fmt.Errorf("%s_TLS_FILE: %w", e.Prefix, err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	listener, err := open(e.Address, func(address *net.TCPAddr) error {
		if token == "" && !e.Guarded && !address.IP.IsLoopback() {
			return fmt.Errorf("%s is not loopback, so anyone could use it; set %s_TOKEN_FILE too", e.Address, e.Prefix)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s_ADDRESS: %w", e.Prefix, err)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return &Listener{listener, token, e.Guarded}, nil
}

func open(address string, allow func(*net.TCPAddr) error) (net.Listener, error) {
	if number, inherited := strings.CutPrefix(address, InheritedPrefix); inherited {
		return inherit(number, allow)
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; it looks like 127.0.0.1:9410", err)
	}
	if err := allow(resolved); err != nil {
		return nil, err
	}
	return net.ListenTCP("tcp", resolved)
}

func inherit(number string, allow func(*net.TCPAddr) error) (net.Listener, error) {
	fd, err := strconv.ParseUint(number, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not the number of a descriptor", number)
	}
	file := os.NewFile(uintptr(fd), InheritedPrefix+number)
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	address, isTCP := listener.Addr().(*net.TCPAddr)
	if !isTCP {
		address = &net.TCPAddr{}
	}
	if err := allow(address); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// NewServer bounds what a client can hold. It sets no limit on a response, which may be a stream.
func NewServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, ReadTimeout: requestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
}
