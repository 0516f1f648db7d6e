package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wick/wick/e2e/harness"
)

func TestTracesTellWhatGoesWrong(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	untraced := s.In(t)
	collector := s.Collect("http/protobuf")
	s.Env = append(s.Env, "WICK_TRACE_URL=http://jaeger.example/trace/{id}?x")
	s.Up()

	for _, mode := range deployModes {
		onShared(t, s, "a lost worker, "+mode, func(t *testing.T, s *harness.Sandbox) {
			result := start(t, s, "crash-once", mode).Wait().Succeeds()
			app := string(result.App())
			lost := collector.Await(t, "task 0", "wick.app.id", app, "error.type", "ExecutorLostFailure", "wick.task.attempt", "0")
			if !lost.Failed || !strings.Contains(lost.Message, "the worker fell over") {
				t.Errorf("the lost task's span is %+v", lost)
			}
			collector.Await(t, "task 0 (retry 1)", "wick.app.id", app, "wick.task.outcome", "Success")
			collector.Await(t, "application jobs", "wick.app.id", app, "wick.app.status", "SUCCEEDED")
			link := "http://jaeger.example/trace/" + lost.Trace + "?x"
			result.Says(1, link)
			s.Natsctl("status", app).Prints(link)
		})
	}
	onShared(t, s, "a job that still runs", func(t *testing.T, s *harness.Sandbox) {
		running := start(t, s, "hang", "--name=nightly")
		app := string(running.awaitTask())
		collector.Await(t, "accept application", "wick.app.name", "nightly", "wick.app.id", app)
		job := collector.Await(t, "job 0", "wick.app.name", "nightly", "wick.app.id", app)
		if stage := collector.Await(t, "stage 0", "wick.app.id", app); stage.Parent != job.ID {
			t.Errorf("the running stage %+v is not under %+v", stage, job)
		}
		s.Natsctl("kill", app).Succeeds()
		running.Wait().Exits(1)
		if whole := collector.Await(t, "application nightly"); !whole.Failed || !strings.Contains(whole.Message, "killed on request") {
			t.Errorf("the killed application's span is %+v", whole)
		}
	})
	onShared(t, untraced, "a client that does not trace", func(t *testing.T, s *harness.Sandbox) {
		app := start(t, s, "span", "--deploy-mode=client").Wait().Succeeds().App()
		if task := collector.Await(t, "task", "wick.app.id", string(app)); task.Trace != s.Status(app).TraceID {
			t.Errorf("%+v is not in its application's trace", task)
		}
	})
}

func TestACollectorThatHangsOrIsGoneFailsNoJob(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has gone
		<-r.Context().Done()
	}))
	defer collector.Close()
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	s.Up()
	start(t, s, "span").Wait().Succeeds()
	collector.Listener.Close()
	collector.CloseClientConnections()
	start(t, s, "span", "--deploy-mode=client").Wait().Succeeds()
}

func TestDaemonsShowTheirHealthMetricsAndLogs(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Collect("http/protobuf")
	s.Env = append(s.Env, "WICK_LOG_FORMAT=json")
	s.Up("--nodes=1", "--cores=2")
	app := start(t, s, "panic").Wait().Exits(1).App()
	awaitIdle(t, s)

	var pages []string
	for name, binary := range map[string]string{"wick-rm": "wick-rm", "node-1": "wick-nm"} {
		var groups []struct{ Targets []string }
		check(t, json.Unmarshal(read(t, s.Home, "targets", name+".json"), &groups))
		address := groups[0].Targets[0]
		asker := s.In(t)
		asker.Env = append(asker.Env, "WICK_ADMIN_ADDRESS="+address)
		asker.Start(filepath.Join(s.Bin, binary), "--check").Wait().Succeeds()
		ask(t, "GET", "http://"+address+"/debug/pprof/heap", 401)
		scrape(t, "me:"+s.Token()+"@"+address+"/debug/pprof/heap")
		pages = append(pages, scrape(t, address+"/metrics"))
		if log, want := string(read(t, s.Home, "logs", name+".log")), `"trace_id":"`+s.Status(app).TraceID; !strings.Contains(log, want) {
			t.Errorf("%s's log lacks %s:\n%s", name, want, log)
		}
		defer func() { asker.Start(filepath.Join(s.Bin, binary), "--check").Wait().Exits(1, "not running") }()
	}
	metrics := strings.Join(pages, "")
	for _, want := range []string{
		`wick_rm_leader 1`, `wick_rm_nodes{state="RUNNING"} 1`, `wick_rm_capacity_cores 2`, `wick_nm_capacity_cores 2`,
		`wick_rm_applications_ended_total{status="FAILED"} 1`, `wick_rm_container_wait_seconds_count{role="am"} 1`,
		`wick_rm_queue_applications{queue="default",state="waiting"} 0`, `wick_jetstream_up 1`,
	} {
		if !strings.Contains(metrics, "\n"+want+"\n") {
			t.Errorf("no daemon reports %s", want)
		}
	}
	for _, name := range regexp.MustCompile(`wick_\w+`).FindAllString(string(read(t, "../deploy/alerts.yaml")), -1) {
		if !strings.Contains(metrics, "# TYPE "+name+" ") {
			t.Errorf("an alert rule uses %s, which no daemon reports", name)
		}
	}
	s.Natsctl("down").Succeeds()
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return data
}

func scrape(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get("http://" + url)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %s (%v)", url, response.Status, body, err)
	}
	return string(body)
}
