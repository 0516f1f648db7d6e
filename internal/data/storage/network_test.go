package storage_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/wick/wick/internal/data/storage"
)

// fence lets through only the requests for a server that a test has started. It answers the rest in memory,
// so that none can reach AWS or a metadata service, and no name is resolved.
type fence struct{ network http.RoundTripper }

var (
	ownServers sync.Map
	world      atomic.Pointer[http.HandlerFunc]
)

func (f fence) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, ok := ownServers.Load(r.URL.Host); ok {
		return f.network.RoundTrip(r)
	}
	answer := world.Load()
	if answer == nil {
		return nil, errors.New("nothing is at " + r.URL.Host)
	}
	w := httptest.NewRecorder()
	(*answer)(w, r)
	return w.Result(), nil
}

func own(t *testing.T, server *httptest.Server) *httptest.Server {
	address := server.Listener.Addr().String()
	ownServers.Store(address, true)
	t.Cleanup(func() { ownServers.Delete(address); server.Close() })
	return server
}

// playTheWorld answers for every host but the tests' own.
func playTheWorld(t *testing.T, answer http.HandlerFunc) {
	world.Store(&answer)
	t.Cleanup(func() { world.Store(nil) })
}

func TestMain(m *testing.M) {
	storage.SetRoute(func(network *http.Transport) http.RoundTripper { return fence{network} })
	minio.DefaultRetryUnit = 0
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	m.Run()
}
