package monitoring

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/daemon/authority"
)

const token = "0123456789abcdef"

func start(t *testing.T, o Options) (*Server, Options) {
	t.Helper()
	o.AdminAddress = "127.0.0.1:0"
	s, err := o.Start("wick-test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	o.AdminAddress = s.address
	return s, o
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantAnswer(t *testing.T, url, authorization string, status int, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", authorization)
	if authorization == "" {
		request.Header.Del("Authorization")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("%s gave %d %q, want %d with %q", url, response.StatusCode, body, status, text)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

func TestReadinessShowsInCheckAndMetrics(t *testing.T) {
	s, o := start(t, Options{})
	url := "http://" + s.address
	wantAnswer(t, url+"/healthz", "", 200, "ok")
	wantError(t, o.Check(t.Context()), "not ready: it is starting")
	s.ReadyWhen(func() error { return errors.New("the disk is full") })
	wantError(t, o.Check(t.Context()), "not ready: the disk is full")
	wantAnswer(t, url+"/metrics", "", 200, "\nwick_ready 0\n")
	s.ReadyWhen(func() error { return nil })
	if err := o.Check(t.Context()); err != nil {
		t.Error(err)
	}
	wantAnswer(t, url+"/metrics", "", 200, "\nwick_ready 1\n")
	s.Close()
	wantError(t, o.Check(t.Context()), "not running")
	wantError(t, Options{}.Check(t.Context()), "WICK_ADMIN_ADDRESS")
}

func TestATokenGuardsAllButHealth(t *testing.T) {
	s, _ := start(t, Options{AdminTokenFile: write(t, token+"\n")})
	s.ReadyWhen(func() error { return nil })
	s.identify.Store(new(identifier(byRole)))
	for _, path := range []string{"/healthz", "/readyz"} {
		wantAnswer(t, "http://"+s.address+path, "", 200, "ok")
	}
	for _, path := range []string{"/metrics", "/debug/pprof/", "/debug/pprof/goroutine?debug=1"} {
		wantAnswer(t, "http://"+s.address+path, "", 401, "WICK_ADMIN_TOKEN_FILE")
		wantAnswer(t, "http://"+s.address+path, "Bearer wrong", 401, "WICK_ADMIN_TOKEN_FILE")
		wantAnswer(t, "http://"+s.address+path, "Bearer "+token, 200, "goroutine")
		wantAnswer(t, "http://anyone:"+token+"@"+s.address+path, "", 200, "goroutine")
	}
}

// byRole takes a role's name for a token of that role.
func byRole(_ context.Context, token string) (wire.Person, error) {
	if wire.Role(token).Validate() != nil {
		return wire.Person{}, wire.CodeUnauthorized
	}
	return wire.Person{Name: "ada", Role: wire.Role(token)}, nil
}

func TestProfilesNeedAnOperatorOnLoopbackToo(t *testing.T) {
	s, _ := start(t, Options{})
	url := "http://" + s.address + "/debug/pprof/"
	wantAnswer(t, url, "Bearer operator", 503, "not connected")
	s.identify.Store(new(identifier(byRole)))
	wantAnswer(t, url+"cmdline", "", 401, "natsctl token")
	wantAnswer(t, url, "Bearer wrong", 401, "natsctl token")
	wantAnswer(t, url, "Bearer submitter", 403, "ada is a submitter")
	wantAnswer(t, url, "Bearer operator", 200, "goroutine")
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, o := range map[string]Options{
		"is not loopback":     {AdminAddress: ":0"},
		"it looks like":       {AdminAddress: "9410"},
		"16 characters":       {AdminAddress: "127.0.0.1:0", AdminTokenFile: write(t, "\n")},
		"WICK_ADMIN_TLS_FILE": {AdminAddress: "127.0.0.1:0", AdminTLSFile: write(t, "no certificate")},
	} {
		s, err := o.Start("wick-test")
		s.Close()
		wantError(t, err, want)
	}
}

func TestTLS(t *testing.T) {
	keys := authority.Folder(t.TempDir())
	if err := keys.Make([]string{"127.0.0.1"}); err != nil {
		t.Fatal(err)
	}
	certificate, _ := os.ReadFile(keys.Path(authority.ServerCertificateFile))
	key, _ := os.ReadFile(keys.Path(authority.ServerKeyFile))
	s, o := start(t, Options{AdminTLSFile: write(t, string(certificate)+string(key))})
	wantError(t, o.Check(t.Context()), "not ready: it is starting")
	wantAnswer(t, "http://"+s.address+"/healthz", "", 400, "HTTPS")
}

func TestTheTargetFileLastsAsLongAsTheServer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rm.json")
	s, _ := start(t, Options{AdminTargetFile: path})
	data, _ := os.ReadFile(path)
	var groups []targetGroup
	if err := json.Unmarshal(data, &groups); err != nil || groups[0].Targets[0] != s.address || groups[0].Labels["job"] != "wick-test" {
		t.Errorf("the file holds %s (%v)", data, err)
	}
	s.Close()
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("after Close: %v", err)
	}
}

func TestAFifthScrapeAtOnceIsRefused(t *testing.T) {
	s, o := start(t, Options{})
	url, entered, release := "http://"+o.AdminAddress+"/metrics", make(chan struct{}, maxScrapes), make(chan struct{})
	s.Register(Gauge("wick_held", "Holds each scrape.", func() float64 {
		entered <- struct{}{}
		<-release
		return 1
	}))
	var scrapes sync.WaitGroup
	defer scrapes.Wait()
	defer close(release)
	for range maxScrapes {
		scrapes.Go(func() { wantAnswer(t, url, "", http.StatusOK, "wick_held 1") })
		<-entered
	}
	wantAnswer(t, url, "", http.StatusServiceUnavailable, "(4)")
}
