package ui

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/bustest"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/daemon/httpserver"
	"github.com/wick/wick/internal/report/history"
	"github.com/wick/wick/services/web/access"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	markup    = `"'><img src=x onerror=alert(1)>`
	testToken = "a-token-of-the-test"
	testApp   = "application_1_0001"
	appPath   = "/apps/" + testApp
)

// rig is a site on a real NATS server, whose ResourceManager knows only testApp.
type rig struct {
	testing.TB
	*Site
	conn *bus.Conn
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func answer[Req, Reply any](r rig, route wire.Route[Req, Reply], reply func(Req) (Reply, error)) {
	sub, err := bus.Serve(r.conn, route, func(_ context.Context, req Req) (Reply, error) { return reply(req) })
	r.must(err)
	r.Cleanup(sub.Close)
}

func newRig(t testing.TB) rig {
	conn := bustest.Connect(t, bustest.Start(t))
	r := rig{t, New(conn, access.NewGate(conn, bus.NewVisitors(conn), &httpserver.Listener{})), conn}
	answer(r, wire.SignInRoute, func(token wire.Token) (wire.Issued, error) {
		if token.Text != testToken {
			return wire.Issued{}, wire.Errorf(wire.CodeUnauthorized, "unknown")
		}
		return wire.Issued{Person: wire.ClusterOperator, Credentials: wire.Credentials{Expires: time.Now().Add(time.Hour)}}, nil
	})
	t.Cleanup(r.Close)
	report := wire.AppReport{
		ID: testApp, Name: markup, User: markup, Queue: markup, Key: markup, State: wire.AppRunning, Waiting: markup,
		TraceURL: "javascript:alert(1)", Submitted: time.Now(),
	}
	old := wire.AppReport{ID: "application_1_0000", Name: "Nightly", User: "ops", State: wire.AppFinished, FinalStatus: wire.StatusFailed}
	answer(r, wire.AppsRoute, func(wire.Empty) ([]wire.AppReport, error) { return []wire.AppReport{old, report}, nil })
	answer(r, wire.AppRoute, func(ref wire.AppRef) (wire.AppReport, error) {
		if ref.ID != testApp {
			return wire.AppReport{}, wire.Errorf(wire.CodeNotFound, "unknown")
		}
		return report, nil
	})
	answer(r, wire.NodesRoute, func(wire.Empty) ([]wire.NodeReport, error) {
		return []wire.NodeReport{{NodeInfo: wire.NodeInfo{ID: "a", Rack: markup, Isolation: wire.Isolation{Kind: markup, Lacks: markup}}, Diagnostics: markup}}, nil
	})
	answer(r, wire.QueuesRoute, func(wire.Empty) (wire.QueuesReport, error) {
		return wire.QueuesReport{Refusal: markup, Queues: []wire.QueueReport{{Name: markup, Path: markup, Leaf: true}}}, nil
	})
	return r
}

func (r rig) post(app wire.AppID, events func(post func(wire.Event))) {
	last, err := r.conn.LastEvent(r.Context(), app)
	r.must(err)
	log, err := r.conn.OpenEventLog(r.Context(), app, last)
	r.must(err)
	events(log.Post)
	r.must(log.Close(r.Context()))
}

// run stores a job whose second stage has that many tasks. The first of them fails.
func (r rig) run(app wire.AppID, tasks int) {
	operators := []wire.OperatorInfo{{Name: markup, CallSite: markup, Partitions: tasks, Filters: markup, SkippedFolders: 364, Decision: markup + " is held"}}
	stages := []wire.StageInfo{
		{ID: 0, Name: markup + " at " + markup, Tasks: 1, Skipped: true},
		{ID: 1, Name: markup, Tasks: tasks, Parents: []int{0}, Operators: operators},
	}
	r.post(app, func(post func(wire.Event)) {
		now := time.Now().Add(-time.Hour)
		post(wire.Event{Type: wire.ApplicationStart, Time: now, Application: &wire.ApplicationInfo{ID: app, Name: markup, Attempt: 1, Settings: map[string]string{markup: markup}}})
		post(wire.Event{Type: wire.ExecutorAdded, Executor: &wire.ExecutorInfo{ID: 1, Node: markup, Container: markup, Slots: 1}})
		post(wire.Event{Type: wire.JobStart, Job: &wire.JobInfo{Name: markup, CallSite: markup, Description: markup, Stages: stages}})
		post(wire.Event{Type: wire.StageSubmitted, Stage: &stages[1]})
		post(wire.Event{Type: wire.CacheUpdated, Cache: []wire.CacheInfo{{OperatorInfo: operators[0]}}})
		for i := range tasks {
			task := wire.TaskInfo{ID: int64(i), Stage: 1, Partition: i, Executor: wire.ExecutorID(1 + i%4), Node: "node-1", Locality: "ANY"}
			post(wire.Event{Type: wire.TaskStart, Time: now, Task: new(task)})
			took := time.Duration(1+i*7919%1000) * time.Microsecond
			task.Reason, task.Metrics = "Success", &wire.TaskMetrics{RunTime: took, ShuffleReadRecords: int64(i), ShuffleReadLocalBytes: int64(i * 40), SkippedRecords: 617}
			if now = now.Add(took); i == 0 {
				task.Reason, task.Error, task.Stack, task.Node = "ExceptionFailure", markup, markup, markup
			}
			post(wire.Event{Type: wire.TaskEnd, Time: now, Task: &task})
		}
	})
}

func (r rig) get(path string, status int) string {
	r.Helper()
	got := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(r.Context(), http.MethodGet, path, nil)
	request.SetBasicAuth("", testToken)
	r.ServeHTTP(got, request)
	if got.Code != status {
		r.Fatalf("%s gave %d, want %d: %s", path, got.Code, status, got.Body)
	}
	return got.Body.String()
}

func decode[T any](r rig, path string) (view T) {
	r.Helper()
	r.must(json.Unmarshal([]byte(r.get(apiPrefix+path, http.StatusOK)), &view))
	return view
}

func TestUsersTextIsNeverMarkup(t *testing.T) {
	r := newRig(t)
	r.run(testApp, 3)
	r.post(testApp, func(post func(wire.Event)) {
		post(wire.Event{Type: wire.JobEnd, Job: &wire.JobInfo{Error: markup, Skipped: []int{0}, Counters: map[string]int64{markup: 1}}})
	})
	paths := []string{"/?q=%22%27%3E%3Cimg", "/nodes", "/queues"}
	for _, page := range []string{"", "/jobs/0", "/stages", "/stages/0", "/stages/1", "/timeline", "/executors", "/cache", "/settings", "/containers"} {
		paths = append(paths, appPath+page)
		if body := r.get(apiPrefix+appPath+page, http.StatusOK); !json.Valid([]byte(body)) {
			t.Errorf("%s: %s", page, body)
		}
	}
	for _, path := range paths {
		body := r.get(path, http.StatusOK)
		if !strings.Contains(body, "&lt;img src=x") || strings.Contains(body, "<img src=x") || strings.Contains(body, "javascript:") {
			t.Errorf("%s: %s", path, body)
		}
	}
}

func TestTheOverviewGivesWicksOwnCounts(t *testing.T) {
	r := newRig(t)
	r.run(testApp, 3)
	r.post(testApp, func(post func(wire.Event)) {
		for id := range 2 {
			post(wire.Event{Type: wire.JobEnd, Job: &wire.JobInfo{ID: id, Counts: wire.Counts{"rejected rows": 600}}})
		}
	})
	if body := r.get(appPath, http.StatusOK); !strings.Contains(body, "<dt>Rejected rows</dt><dd>1,200</dd>") {
		t.Error(body)
	}
	if got := decode[overview](r, appPath).Counts; got["rejected rows"] != 1200 {
		t.Errorf("counts = %v", got)
	}
}

func TestAStageShowsItsFiltersAndWhatTheySkipped(t *testing.T) {
	r := newRig(t)
	r.run(testApp, 3)
	if body := r.get(appPath+"/stages/1", http.StatusOK); !strings.Contains(body, ">364</td>") ||
		!strings.Contains(body, " is held</td>") || !strings.Contains(body, "<dt>Rows skipped</dt><dd>1,234</dd>") {
		t.Error(body)
	}
	if got := decode[stageView](r, appPath+"/stages/1").Stage; got.Operators[0].Filters != markup || got.Tally.SkippedRecords != 1234 {
		t.Errorf("stage = %+v", got)
	}
}

func TestFiltersAndPages(t *testing.T) {
	r := newRig(t)
	for query, want := range map[string]string{
		"": "10", "q=NIGHT": "0", "q=_0001": "1", "status=failed": "0", "status=running&user=ops": "", "limit=1&offset=1": "0", "offset=9": "",
	} {
		var got []byte
		for _, app := range decode[appsView](r, "/apps?"+query).Items {
			got = append(got, app.ID[len(app.ID)-1])
		}
		if string(got) != want {
			t.Errorf("%q listed %q, want %q", query, got, want)
		}
	}
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	r := newRig(t)
	r.run(testApp, 1)
	for _, c := range []struct {
		path   string
		status int
		phrase string
	}{
		{"/apps?status=done", 400, "one of waiting, running"},
		{"/apps?limit=0", 400, "from 1 to 10000"},
		{"/apps/a.b", 400, "application id"},
		{"/apps/application_1_0009", 404, "knows no application"},
		{appPath + "?attempt=3", 404, "attempt 3"},
		{appPath + "/jobs/-1", 400, "from 0 up"},
		{appPath + "/stages/7", 404, "no stage 7"},
		{appPath + "/stages/1?sort=x", 400, "partition, read"},
		{appPath + "/logs?output=x", 400, "stdout or stderr"},
		{"/apps/application_1_0009/logs", 404, "unknown"},
		{appPath + "/kill", 404, "no such page"},
	} {
		if body := r.get(apiPrefix+c.path, c.status); !strings.Contains(body, c.phrase) {
			t.Errorf("%s gave %s", c.path, body)
		}
	}
}

func TestAViewHasEveryEventStoredBeforeIt(t *testing.T) {
	r := newRig(t)
	if view := decode[overview](r, appPath); view.Jobs.Total != 0 {
		t.Errorf("before any event: %+v", view)
	}
	r.run(testApp, 1)
	for id := 1; id <= 20; id++ {
		r.post(testApp, func(post func(wire.Event)) { post(wire.Event{Type: wire.JobStart, Job: &wire.JobInfo{ID: id}}) })
		if got := decode[overview](r, appPath).Jobs.Items[0].ID; got != id {
			t.Fatalf("the newest job is %d, want %d", got, id)
		}
	}
}

// The ResourceManager has forgotten these applications, too.
func TestOnlyAFewHistoriesAreHeld(t *testing.T) {
	r := newRig(t)
	for round := range 2 {
		for i := range 2 * maxHistories {
			app := wire.AppID(fmt.Sprint("application_2_", i))
			if round == 0 {
				r.run(app, 2+i)
			}
			if view := decode[overview](r, "/apps/"+string(app)); view.Tally.Succeeded != 1+i || view.Jobs.Items[0].Status != history.Killed {
				t.Errorf("%s: %+v", app, view)
			}
		}
	}
	r.histories.mu.Lock()
	defer r.histories.mu.Unlock()
	if held := len(r.histories.held); held != maxHistories {
		t.Errorf("%d are held", held)
	}
}

func TestALargeStageMakesASmallPage(t *testing.T) {
	const tasks = 10_000
	r := newRig(t)
	r.run(testApp, tasks)
	drawn, bars, failed := 0, 0, 0
	for _, e := range decode[timeline](r, appPath+"/timeline").Executors {
		for _, b := range e.Lanes[0] {
			if drawn, bars = drawn+b.Tasks, bars+1; b.State == history.TaskFailed {
				failed++
			}
		}
	}
	if drawn != tasks || bars > 4*(barsAcross+1) || failed != 1 {
		t.Errorf("%d tasks are in %d bars, of which %d show a failure", drawn, bars, failed)
	}
	view := decode[stageView](r, appPath+"/stages/1?sort=records&offset=1&limit=2")
	if got := view.Tasks; got.Total != tasks || len(got.Items) != 2 || got.Items[0].Partition != tasks-2 || view.Spreads.RecordsIn.Median != tasks/2 {
		t.Errorf("got %+v and %+v", got, view.Spreads)
	}
}

// cold reads and folds every event first; warm is each later look.
func BenchmarkOpenAStageOf100000Tasks(b *testing.B) {
	r := newRig(b)
	r.run(testApp, 100_000)
	for _, cold := range []bool{true, false} {
		b.Run(map[bool]string{true: "cold", false: "warm"}[cold], func(b *testing.B) {
			for b.Loop() {
				if cold {
					r.histories.close()
				}
				b.ReportMetric(float64(len(rig{b, r.Site, r.conn}.get(appPath+"/stages/1", http.StatusOK))), "page-bytes")
			}
		})
	}
}

func TestAnEventAfterTheEndCountsOnce(t *testing.T) {
	const forgotten = "application_1_0002"
	r, task := newRig(t), &wire.TaskInfo{Reason: "Success"}
	r.post(forgotten, func(post func(wire.Event)) { post(wire.Event{Type: wire.TaskStart, Task: task}) })
	if got := decode[overview](r, "/apps/"+forgotten).Tally; got != (history.Tally{Killed: 1}) {
		t.Errorf("at first: %+v", got)
	}
	r.post(forgotten, func(post func(wire.Event)) { post(wire.Event{Type: wire.TaskEnd, Task: task}) })
	if got := decode[overview](r, "/apps/"+forgotten).Tally; got != (history.Tally{Succeeded: 1}) {
		t.Errorf("afterwards: %+v", got)
	}
}

func TestTheOverviewDrawsTheJobThatMatters(t *testing.T) {
	r, now := newRig(t), time.Now()
	job := func(id int, took time.Duration, reasons ...string) {
		stage := wire.StageInfo{ID: id, Job: id, Tasks: 1}
		info := &wire.JobInfo{ID: id, Stages: []wire.StageInfo{stage}, Status: wire.StatusSucceeded}
		r.post(testApp, func(post func(wire.Event)) {
			post(wire.Event{Type: wire.JobStart, Time: now, Job: info})
			post(wire.Event{Type: wire.StageSubmitted, Time: now, Stage: &stage})
			for _, reason := range reasons {
				post(wire.Event{Type: wire.TaskEnd, Time: now, Task: &wire.TaskInfo{Stage: id, Reason: reason}})
			}
			if took > 0 {
				post(wire.Event{Type: wire.JobEnd, Time: now.Add(took), Job: info})
			}
		})
	}
	want := func(id int, marked bool) {
		t.Helper()
		page := r.get(appPath, http.StatusOK)
		if !strings.Contains(page, fmt.Sprintf("Stages of job %d:", id)) || strings.Contains(page, "with a finding") != marked {
			t.Errorf("want job %d, marked %t, in %s", id, marked, page)
		}
	}
	job(0, time.Minute)
	job(1, time.Second)
	want(0, false)
	job(2, time.Second, "ExceptionFailure", "Success")
	job(3, time.Second)
	want(2, true)
	job(4, 0)
	want(4, false)
}

func TestPastTheirLimitsLogsAreRefusedAndViewsWait(t *testing.T) {
	r := newRig(t)
	if !r.transfers.TryAcquire(32) || !r.views.TryAcquire(16) {
		t.Fatal("the limits are lower than stated")
	}
	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	for _, path := range []string{apiPrefix + appPath + "/logs", apiPrefix + appPath} {
		got := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(impatient, http.MethodGet, path, nil)
		request.SetBasicAuth("", testToken)
		r.ServeHTTP(got, request)
		if got.Code != http.StatusServiceUnavailable || !strings.Contains(got.Body.String(), "as much as it can") {
			t.Errorf("%s gave %d: %s", path, got.Code, got.Body)
		}
	}
}

func TestASettingThatAnEarlierReleaseStoredInClearIsNotShown(t *testing.T) {
	r := newRig(t)
	r.post(testApp, func(post func(wire.Event)) {
		stored := map[string]string{"wick.stripe.apiKey": "sk_1", "wick.task.cpus": "2"}
		post(wire.Event{Type: wire.ApplicationStart, Application: &wire.ApplicationInfo{ID: testApp, Attempt: 1, Settings: stored}})
	})
	if got := decode[map[string]string](r, appPath+"/settings"); !strings.Contains(got["wick.stripe.apiKey"], "redacted") || got["wick.task.cpus"] != "2" {
		t.Errorf("got %v", got)
	}
}
