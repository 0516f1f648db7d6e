package httpserver

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyTheFilesTokenIsTheListenersOwn(t *testing.T) {
	const token = "0123456789abcdef"
	for header, want := range map[string]bool{
		"Bearer " + token: true, "bearer " + token: true, "Basic bWU6MDEyMzQ1Njc4OWFiY2RlZg==": true, "": false, "Bearer x": false, "Bearer ": false,
	} {
		given := TokenOf(&http.Request{Header: http.Header{"Authorization": {header}}})
		if (&Listener{token: token}).IsOwnToken(given) != want || (&Listener{}).IsOwnToken(given) {
			t.Errorf("%q: want %v", header, want)
		}
	}
}

func TestASiteWhoseNameLeadsToLoopbackIsNotLocal(t *testing.T) {
	for host, want := range map[string]bool{"LocalHost:8088": true, "[::1]:8088": true, "localhost.example.com:8088": false} {
		r := &http.Request{Host: host}
		if (&Listener{}).IsLocal(r) != want || (&Listener{token: "x"}).IsLocal(r) || (&Listener{guarded: true}).IsLocal(r) {
			t.Errorf("%s: want %v", host, want)
		}
	}
}

// net/http allows 4 KiB over what it is told.
func TestHeadersHaveALimit(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config = NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Start()
	defer server.Close()
	for size, want := range map[int]int{16 << 10: http.StatusOK, 20 << 10: http.StatusRequestHeaderFieldsTooLarge} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Close = true
		request.Header.Set("Cookie", strings.Repeat("x", size))
		response, err := server.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%d bytes gave %s", size, response.Status)
		}
	}
}
