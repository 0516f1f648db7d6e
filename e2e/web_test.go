package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

// ask returns a response's body, which is closed when the test ends.
func ask(t *testing.T, method, url string, status int, header ...string) io.Reader {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	check(t, err)
	request.Close = true
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != status {
		body, _ := io.ReadAll(response.Body)
		t.Fatalf("%s %s gave %s, want %d: %s", method, url, response.Status, status, body)
	}
	return response.Body
}

func textOf(t *testing.T, body io.Reader) string {
	t.Helper()
	text, err := io.ReadAll(body)
	check(t, err)
	return string(text)
}

func TestTheWebAPIFollowsProfilesAndKills(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up("--nodes=1")
	job := start(t, s, "chatter")
	app := job.awaitTask()
	api := s.WebWithToken() + "/api/v1/apps/" + string(app)

	check(t, syscall.Kill(s.Daemons("wick-web")[0].PID, syscall.SIGKILL)) // it comes back at the same address
	harness.Eventually(t, "the API shows the running task", func() bool {
		response, err := http.Get(api + "/stages/0")
		if err != nil { // the dying process may have taken the call
			return false
		}
		defer http.DefaultClient.CloseIdleConnections()
		defer response.Body.Close()
		return strings.Contains(textOf(t, response.Body), `"state":"running"`)
	})

	log := bufio.NewReader(ask(t, http.MethodGet, api+"/logs?follow=true&format=text&output=stdout", http.StatusOK))
	job.open("chatter")
	if line, err := log.ReadString('\n'); line != "half a line\n" {
		t.Errorf("the log starts with %q, %v", line, err)
	}
	if dump := textOf(t, ask(t, http.MethodPost, api+"/executors/1/profile?type=goroutine", http.StatusOK)); !strings.Contains(dump, "main.await") {
		t.Errorf("the dump lacks the task: %s", dump)
	}
	ask(t, http.MethodPost, api+"/executors/9/profile?type=heap", http.StatusNotFound)

	ask(t, http.MethodPost, api+"/kill", http.StatusForbidden, "Origin", "https://elsewhere.example")
	if state := s.Status(app).State; state != wire.AppRunning {
		t.Errorf("after a refused kill it is %s", state)
	}
	ask(t, http.MethodPost, api+"/kill", http.StatusOK)
	if rest := textOf(t, log); !strings.HasPrefix(rest, "line 0\n") { // which ends with the application
		t.Errorf("the rest of the log is %q", rest)
	}
	job.Wait()
	var view struct{ Report wire.AppReport }
	if check(t, json.NewDecoder(ask(t, http.MethodGet, api, http.StatusOK)).Decode(&view)); view.Report.FinalStatus != wire.StatusKilled {
		t.Errorf("the report is %+v", view.Report)
	}
}
