package storage

import (
	"net/http"
	"testing"
	"time"
)

func swapFor[T any](t *testing.T, variable *T, value T) {
	before := *variable
	*variable = value
	t.Cleanup(func() { *variable = before })
}

func SetPatience(t *testing.T, d time.Duration)   { swapFor(t, &patience, d) }
func SetFetchPause(t *testing.T, d time.Duration) { swapFor(t, &fetchPause, d) }
func SetSilence(t *testing.T, d time.Duration)    { swapFor(t, &silenceTimeout, d) }

// SetRoute puts a function between every request, to a store or for credentials, and the network.
func SetRoute(f func(*http.Transport) http.RoundTripper) { route = f }
