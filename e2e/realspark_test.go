//go:build interop

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

var recordSpark = flag.Bool("record-spark", false, "rewrite testdata/spark from an exchange with spark-submit")

// withSpark returns a sandbox in which Spark keeps to loopback, and the folder of Spark's commands.
func withSpark(t *testing.T) (s *harness.Sandbox, bin string) {
	homes, _ := filepath.Glob(filepath.Join(os.Getenv("PEER_SPARK"), "lib", "python3.*", "site-packages", "pyspark"))
	if len(homes) == 0 {
		t.Fatal("PEER_SPARK must name a conda environment with pyspark; run make interop-spark")
	}
	s = harness.New(t)
	s.Env = append(s.Env, "SPARK_HOME="+homes[0], "SPARK_CONF_DIR="+t.TempDir(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost",
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir="+t.TempDir())
	return s, filepath.Join(homes[0], "bin")
}

// recorder passes requests to the REST server, and keeps the last exchange.
type recorder struct {
	mu             sync.Mutex
	request, reply string // the last request that had a body, and its reply
	lastReply      string
}

func (r *recorder) serve(t *testing.T, server string) (master string) {
	target, err := url.Parse(server)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, req)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.lastReply = reply.Body.String(); len(body) > 0 {
			r.request, r.reply = string(body), r.lastReply
		}
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}))
	t.Cleanup(front.Close)
	return strings.Replace(front.URL, "http", "spark", 1)
}

func (r *recorder) read(field *string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *field
}

// spark-submit submits a Go binary, polls it and kills it.
func TestRealSparkSubmit(t *testing.T) {
	s, bin := withSpark(t)
	s.Up("--nodes=1", "--rest-port=0")
	server, seen, program := restOf(t, s), &recorder{}, s.Program(probe)
	token := "/" + s.Token()
	recorded := seen.serve(t, strings.Replace(s.REST(), "spark", "http", 1)) + token
	sparkSubmit := func(master string, args ...string) harness.Result {
		t.Helper()
		return s.Start(filepath.Join(bin, "spark-submit"), append([]string{"--master", master, "--deploy-mode", "cluster",
			"--conf", "spark.master.rest.enabled=true", "--conf", "spark.network.timeout=2m"}, args...)...).Wait()
	}

	id := string(sparkSubmit(recorded, "--class", "Any", "--supervise", "--total-executor-cores", "1", program, "wait").Exits(0, "successfully created").App())
	replies := []string{seen.read(&seen.reply)}
	server.await(id, "RUNNING")
	sparkSubmit(recorded, "--status", id).Succeeds().Says(0, "Exception", "ERROR")
	replies = append(replies, seen.read(&seen.lastReply))
	sparkSubmit(recorded, "--kill", id).Exits(0, "killed successfully")
	replies = append(replies, seen.read(&seen.lastReply))
	server.await(id, "KILLED")
	sparkSubmit(recorded, "--status", id).Succeeds().Says(0, "Exception", "ERROR")
	replies = append(replies, seen.read(&seen.lastReply))
	if *recordSpark {
		request := strings.NewReplacer(program, "/PROGRAM", recorded, "spark://127.0.0.1:1").Replace(seen.read(&seen.request))
		check(t, os.WriteFile(goldenRequest, []byte(request+"\n"), 0o600))
		check(t, os.WriteFile(goldenReplies, []byte(withoutIDs(replies)), 0o600))
	}
	wantGoldenReplies(t, replies...)

	s.Write("words.txt", "wick wax wick\n")
	id = string(sparkSubmit(s.REST()+token, "--class", "Any", s.Program(harness.Wordcount), filepath.Join(s.Work, "words.txt")).Succeeds().App())
	server.await(id, "FINISHED")
	s.Natsctl("logs", id).Succeeds().Prints("2 wick")
}

// The History Server lists the logs, and its jobs, stages, tasks and executors are those that ran.
func TestRealSparkHistoryServer(t *testing.T) {
	s, bin := withSpark(t)
	s.Up()
	eventful := runEventfully(t, s)
	killed := start(t, s, "hang").awaitTask()
	s.Natsctl("kill", string(killed)).Succeeds()
	s.Write("history/"+string(killed), s.Natsctl("events", string(killed), "--format=spark").Succeeds().Stdout)
	const story = "application_1700000000000_0001"
	golden, err := os.ReadFile("../internal/spark/sparklog/testdata/" + story)
	check(t, err)
	s.Write("history/"+story, string(golden))

	s.Env = append(s.Env, "SPARK_HISTORY_OPTS=-Dspark.history.ui.port=0 -Dspark.history.fs.logDirectory="+filepath.Join(s.Work, "history"))
	server := s.Start(filepath.Join(bin, "spark-class"), "org.apache.spark.deploy.history.HistoryServer")
	site := "http://127.0.0.1:" + regexp.MustCompile(`started at http://\S+:(\d+)`).FindStringSubmatch(server.Await("started at http://").Stderr)[1]
	get := func(path string) answer {
		t.Helper()
		return exchange(t, "GET", site+"/api/v1/applications"+path, "").has(200, "")
	}
	harness.Eventually(t, "every log is listed", func() bool { return strings.Count(get("").body, `"completed"`) == 4 })

	get("/"+string(eventful)).has(200, `name="jobs" attempts.0.attemptId="2" attempts.0.completed=true attempts.1.attemptId="1" attempts.1.completed=true`)
	events := s.Events(eventful)
	second := ofType(events, wire.ApplicationStart)[1].Seq - 1
	wantAgreement(t, events[second:], func(path string) answer { t.Helper(); return get("/" + string(eventful) + "/2" + path) })

	get("/"+string(killed)).has(200, "attempts.#=1 attempts.0.completed=true")
	get("/"+string(killed)+"/jobs").has(200, `#=1 0.status="FAILED" 0.numActiveTasks=0`)

	get("/"+story+"/jobs").has(200, `0.status="FAILED" 0.numKilledTasks=1 1.status="SUCCEEDED" 1.numSkippedStages=1 1.numCompletedStages=1
		2.status="SUCCEEDED" 2.jobGroup="nightly" 2.description="count" 2.numCompletedTasks=3 2.numKilledTasks=2 2.numFailedTasks=6 2.numFailedStages=1`)
	get("/"+story+"/stages/0/0").has(200, `status="COMPLETE" schedulingPool="etl" rddIds.#=2 executorRunTime=15 resultSize=1 inputBytes=2 inputRecords=3
		outputBytes=4 outputRecords=5 shuffleWriteBytes=6 shuffleWriteRecords=7 shuffleLocalBytesRead=8 shuffleRemoteBytesRead=9 shuffleReadRecords=10
		shuffleFetchWaitTime=11 diskBytesSpilled=12 peakExecutionMemory=13`)
	get("/"+story+"/allexecutors").has(200, "#=2")
	for _, page := range []string{"jobs/", "jobs/job/?id=0", "jobs/job/?id=1", "stages/", "stages/stage/?id=0&attempt=0", "storage/", "environment/", "executors/"} {
		ask(t, "GET", site+"/history/"+story+"/"+page, 200)
		ask(t, "GET", site+"/history/"+string(eventful)+"/2/"+page, 200)
	}
	server.Kill()
	if log := server.Await("").Stderr; strings.Contains(log, "Exception") || strings.Contains(log, "Malformed") {
		t.Errorf("the History Server complained:\n%s", log)
	}
}

// wantAgreement compares what Wick's own events say with what the History Server does.
func wantAgreement(t *testing.T, events []wire.Event, get func(string) answer) {
	for _, e := range ofType(events, wire.JobEnd) {
		get(fmt.Sprint("/jobs/", e.Job.ID)).has(200, fmt.Sprintf("status=%q numActiveTasks=0 numActiveStages=0", e.Job.Status))
	}
	get("/jobs").has(200, fmt.Sprint("#=", len(ofType(events, wire.JobEnd))))

	statusOf := func(task *wire.TaskInfo) string {
		if status, special := map[string]string{"Success": "SUCCESS", "TaskKilled": "KILLED"}[task.Reason]; special {
			return status
		}
		return "FAILED"
	}
	for _, e := range ofType(events, wire.StageCompleted) {
		stage := get(fmt.Sprintf("/stages/%d/%d?details=true", e.Stage.ID, e.Stage.Attempt))
		ended, written := map[string]int{}, int64(0)
		for _, end := range ofType(events, wire.TaskEnd) {
			if task := end.Task; task.Stage == e.Stage.ID && task.StageAttempt == e.Stage.Attempt {
				ended[statusOf(task)]++
				written += task.Metrics.ShuffleWriteBytes
				stage.in(fmt.Sprint("tasks.", task.ID)).has(200, fmt.Sprintf(`status=%q partitionId=%d attempt=%d executorId="%d" host=%q`,
					statusOf(task), task.Partition, task.Attempt, task.Executor, task.Node))
			}
		}
		stage.has(200, fmt.Sprintf("status=%q numTasks=%d numCompleteTasks=%d numFailedTasks=%d numKilledTasks=%d shuffleWriteBytes=%d",
			map[bool]string{true: "COMPLETE", false: "FAILED"}[e.Stage.Error == ""], e.Stage.Tasks, ended["SUCCESS"], ended["FAILED"], ended["KILLED"], written))
	}
	get("/stages?status=complete&status=failed").has(200, fmt.Sprint("#=", len(ofType(events, wire.StageCompleted))))

	executors := get("/allexecutors").has(200, fmt.Sprint("#=", len(ofType(events, wire.ExecutorAdded))))
	for i := range executors.number("#") {
		executor, ended := executors.in(fmt.Sprint(i)), map[string]int{}
		for _, end := range ofType(events, wire.TaskEnd) {
			if fmt.Sprint(end.Task.Executor) == executor.text("id") {
				ended[statusOf(end.Task)]++
			}
		}
		executor.has(200, fmt.Sprintf("totalCores=1 activeTasks=0 completedTasks=%d failedTasks=%d", ended["SUCCESS"], ended["FAILED"]))
	}
}
