package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	queries = 120
	rate    = 80
	// asProgram makes a copy of the test binary the program, so that it can be killed.
	asProgram = "LOOKUP_AS_PROGRAM"
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

// flaky is slow, and fails the first call for every fifth query.
type flaky struct {
	mu       sync.Mutex
	calls    map[string]int
	arrivals []time.Time
	hangFrom int
}

func (f *flaky) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.FormValue("q")
	n, _ := strconv.Atoi(query)
	f.mu.Lock()
	f.calls[query]++
	f.arrivals = append(f.arrivals, time.Now())
	fails, hangs := n%5 == 0 && f.calls[query] == 1, n >= f.hangFrom
	f.mu.Unlock()
	time.Sleep(50 * time.Millisecond)
	switch {
	case hangs:
		<-r.Context().Done()
	case fails && n%2 == 0:
		w.WriteHeader(http.StatusServiceUnavailable)
	case fails:
		w.Header().Set("Content-Length", "9") // and the connection breaks
	default:
		fmt.Fprint(w, "about ", query)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// committed returns the answers in the parts that the manifest lists.
func committed(t *testing.T, dir string) (answers []answer) {
	var manifest struct {
		Committed map[int][]struct{ Name string }
	}
	if text, err := os.ReadFile(dir + "/_MANIFEST.json"); err == nil {
		must(t, json.Unmarshal(text, &manifest))
	}
	for _, parts := range manifest.Committed {
		text, err := os.ReadFile(filepath.Join(dir, parts[0].Name))
		must(t, err)
		for line := range strings.Lines(string(text)) {
			answers = append(answers, answer{})
			must(t, json.Unmarshal([]byte(line), &answers[len(answers)-1]))
		}
	}
	slices.SortFunc(answers, func(a, b answer) int { return strings.Compare(a.Query, b.Query) })
	return answers
}

func TestAKilledRunResumesUnderTheRateLimit(t *testing.T) {
	service := &flaky{calls: map[string]int{}, hangFrom: queries / 2}
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	dir := t.TempDir()
	var lines []byte
	var want []answer
	for i := range queries {
		query := fmt.Sprintf("%03d", i)
		lines, want = fmt.Appendln(lines, query), append(want, answer{query, http.StatusOK, "about " + query})
	}
	must(t, os.WriteFile(dir+"/in", lines, 0o666))
	program := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-rate", fmt.Sprint(rate), "-partitions", "6", server.URL, dir+"/in", dir+"/out")
		cmd.Env = []string{asProgram + "=1", "WICK_MASTER=local[6]", "WICK_HOME=" + dir, "TMPDIR=" + dir}
		return cmd
	}

	first := program()
	first.Stderr = os.Stderr
	must(t, first.Start())
	for deadline := time.Now().Add(time.Minute); len(committed(t, dir+"/out")) < queries/4; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("too few partitions have committed")
		}
	}
	if said, err := program().CombinedOutput(); err == nil || !strings.Contains(string(said), "is being written by") {
		t.Errorf("a second run at the same time gave %v: %s", err, said)
	}
	must(t, first.Process.Kill())
	_ = first.Wait()

	kept := committed(t, dir+"/out")
	service.mu.Lock()
	service.hangFrom, service.calls, service.arrivals = queries, map[string]int{}, nil
	service.mu.Unlock()
	began := time.Now()
	if said, err := program().CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	if got := committed(t, dir+"/out"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	service.mu.Lock()
	defer service.mu.Unlock()
	for _, a := range kept {
		if service.calls[a.Query] > 0 {
			t.Errorf("%s had committed, and was asked for again", a.Query)
		}
	}
	// Counted from the start, since a busy machine can delay calls into a bunch but cannot make one early.
	for i, at := range service.arrivals {
		if allowed := at.Sub(began).Seconds() * rate; float64(i) > allowed {
			t.Fatalf("call %d came when the rate allowed %.0f", i, allowed)
		}
	}
}
