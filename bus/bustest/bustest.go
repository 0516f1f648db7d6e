// Package bustest gives a test a real NATS server of its own.
package bustest

import (
	"testing"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
)

// Start runs a provisioned server on a free loopback port until the test ends.
func Start(t testing.TB) (url string) {
	t.Helper()
	server, err := natsserver.Start(natsserver.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	conn := Connect(t, server.URL())
	defer conn.Close()
	if err := conn.Provision(t.Context()); err != nil {
		t.Fatal(err)
	}
	return server.URL()
}

// Connect returns a connection that is closed when the test ends.
func Connect(t testing.TB, url string) *bus.Conn {
	t.Helper()
	conn, err := bus.Connect(t.Context(), url, t.Name(), wire.Credentials{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Container returns as much of one as its logs need.
func Container(app wire.AppID, id wire.ContainerID) wire.ContainerSpec {
	return wire.ContainerSpec{RunningContainer: wire.RunningContainer{App: app, ID: id}}
}
