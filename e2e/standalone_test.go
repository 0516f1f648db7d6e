package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

const byREST = "--conf=spark.master.rest.enabled=true"

// A command line for Spark's standalone master runs by NATS, by REST, and by
// NATS when REST finds no server.
func TestStandaloneMasterRunsSparksCommandLines(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	native := "--master=" + strings.Replace(s.Up("--rest-port=0"), "nats", "spark", 1)
	rest := "--master=" + s.REST()
	s.Write("data/table one.txt", "lookup table\n")
	s.Write("input.txt", "wick\n")
	s.Env = append(s.Env, "PASSED=from the shell")

	for name, path := range map[string][]string{"native": {native}, "REST": {rest, byREST}, "fall-back": {native, byREST}} {
		onShared(t, s, name, func(t *testing.T, s *harness.Sandbox) {
			with := func(args ...string) []string { return append(append([]string{"submit", patient}, path...), args...) }
			got := s.Natsctl(with("--deploy-mode", "cluster", "--class", "org.example.Main", "--jars", "a.jar", "--conf", "spark.serializer=x",
				"--conf", "spark.ui.port=1", "--conf", "spark.executorEnv.REGION=north", "--env", "PASSED",
				"--files", "file://"+s.Work+"/data/table%20one.txt#alias", s.Program(probe), "cat=alias", "env=REGION", "env=PASSED")...).
				Succeeds().Says(1, "ignoring --class, --jars", `"spark.serializer", "spark.ui.port"`, "FINISHED").
				Says(map[string]int{"fall-back": 1}[name], "no REST server answers")
			s.Natsctl("logs", string(got.App())).Succeeds().Prints("lookup table\nREGION=north\nPASSED=from the shell\n")

			app := s.Natsctl(with("--total-executor-cores=1", "local://"+s.Program(harness.Wordcount), "input.txt")...).Succeeds().App()
			if added := ofType(s.Events(app), wire.ExecutorAdded); len(added) != 1 {
				t.Errorf("one core gave %d executors", len(added))
			}
			wantEnd(t, s, start(t, s, "crash-driver", path...).Wait().Exits(1, "FAILED", "the driver fell over").App(), wire.StatusFailed, 1)
			wantEnd(t, s, start(t, s, "crash-driver", append(path, "--supervise")...).Wait().Succeeds().App(), wire.StatusSucceeded, 2)

			app = s.Natsctl(with("--conf=spark.standalone.submit.waitAppCompletion=false", s.Program(probe), "wait")...).Succeeds().App()
			harness.Eventually(t, "it runs", func() bool {
				return strings.Contains(s.Natsctl(with("--status", string(app))...).Succeeds().Stdout, "RUNNING")
			})
			for range 2 {
				s.Natsctl(with("--kill", string(app))...).Succeeds().Prints("KILLED")
			}
			for _, flag := range []string{"--status", "--kill"} {
				s.Natsctl(with(flag, "application_1_0009")...).Exits(1, "application_1_0009")
			}

			running := start(t, s, "hang", path...)
			app = running.awaitTask()
			running.Signal(syscall.SIGTERM)
			running.Wait().Exits(143)
			wantEnd(t, s, app, wire.StatusKilled, 1)
		})
	}
	start(t, s, "flags", native, "--deploy-mode=client").Wait().Succeeds().PrintsOnly("[unset[]]\n")
}

// restServer is the routes of Spark's protocol.
type restServer struct {
	t    *testing.T
	root string
}

func restOf(t *testing.T, s *harness.Sandbox) restServer {
	return restServer{t, strings.Replace(s.REST(), "spark://", "http://test:"+s.Token()+"@", 1)}
}

// call checks what Spark's client needs of every reply: JSON, an action and a version.
func (r restServer) call(method, route, body string, headers ...string) answer {
	r.t.Helper()
	got := exchange(r.t, method, r.root+"/v1/submissions/"+route, body, headers...)
	return got.has(got.status, "action serverSparkVersion success")
}

func (r restServer) create(body string) (id string) {
	r.t.Helper()
	return r.call("POST", "create", body).has(200, `action="CreateSubmissionResponse" success=true submissionId message`).text("submissionId")
}

func (r restServer) await(id, state string) (got answer) {
	r.t.Helper()
	harness.Eventually(r.t, id+" is "+state, func() bool {
		got = r.call("GET", "status/"+id, "").has(200, `action="SubmissionStatusResponse" success=true submissionId="`+id+`"`)
		if now := got.text("driverState"); now != state && strings.Contains("FINISHED FAILED KILLED ERROR", now) {
			r.t.Fatalf("want %s, got %s", state, got.body)
		}
		return got.text("driverState") == state
	})
	return got
}

// creation is a request with some more properties and some more fields, each with a comma first.
func creation(program, properties, fields string) string {
	return fmt.Sprintf(`{"action":"CreateSubmissionRequest","clientSparkVersion":"3.5.1","appResource":%q,`+
		`"sparkProperties":{"spark.app.name":"by hand","spark.network.timeout":"2m"%s}%s}`, program, properties, fields)
}

func TestRESTServer(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up("--nodes=1", "--rest-port=0")
	program := "file:" + s.Program(probe)
	run := func(name string, test func(*testing.T, restServer)) {
		t.Run(name, func(t *testing.T) { test(t, restOf(t, s)) })
	}

	// A bad request gets an error that names its fault, and starts nothing.
	run("bad requests", func(t *testing.T, r restServer) {
		good := creation(program, "", "")
		for body, fault := range map[string]string{
			"": "JSON", "{": "JSON", "[]": "JSON", "null": "action", good + "x": "JSON", strings.Replace(good, "by hand", "\xff", 1): "UTF-8",
			strings.Replace(good, "CreateSubmission", "Kill", 1):                     "action",
			strings.Replace(good, "clientSparkVersion", "v", 1):                      "clientSparkVersion",
			strings.Replace(good, "appResource", "appresource", 1):                   "appResource",
			strings.Replace(good, "spark.app.name", "name", 1):                       "spark.app.name",
			creation("https://example.test/job", "", ""):                             "appResource",
			creation(program, "", `,"appArgs":[1]`):                                  "appArgs",
			creation(program, "", `,"environmentVariables":[]`):                      "environmentVariables",
			creation(program, "", `,"environmentVariables":{"WICK_WORK_DIR":"x"}`):   "absolute",
			creation(program, `,"spark.cores.max":2`, ""):                            "sparkProperties",
			creation(program, `,"spark.files":"/a#../b"`, ""):                        "alias",
			creation(program, "", `,"mainClass":"`+strings.Repeat("x", 256<<10)+`"`): "256 KiB",
		} {
			r.call("POST", "create", body).has(400, `action="ErrorResponse"`).says("message", fault)
		}
		for _, key := range []string{"driver.supervise", "driver.cores", "cores.max", "driver.memory", "executor.memory"} {
			r.call("POST", "create", creation(program, `,"spark.`+key+`":"plenty"`, "")).has(400, "").says("message", "spark."+key)
		}
		for request, status := range map[string]int{
			"GET /": 400, "GET /v1": 400, "GET /v1/submissions": 400, "GET /v1/other/status/a": 400, "GET /v1/submissions/other": 400,
			"GET /v1/submissions/status": 400, "POST /v1/submissions/kill/": 400, "GET /v2/submissions/status/a": 468, "GET /status": 468,
			"GET /v1/submissions/create": 405, "GET /v1/submissions/kill/a": 405, "POST /v1/submissions/status/a": 405,
		} {
			method, path, _ := strings.Cut(request, " ")
			exchange(t, method, r.root+path, "").has(status, `action="ErrorResponse" serverSparkVersion message highestProtocolVersion=`+map[int]string{468: `"v1"`}[status])
		}
	})

	run("no web page can use it", func(t *testing.T, r restServer) {
		good := creation(program, "", "")
		for _, header := range [][]string{{"Origin", "http://elsewhere.test"}, {"Origin", "null"}, {"Origin", r.root}, {"Sec-Fetch-Site", "cross-site"}} {
			r.call("POST", "create", good, header...).has(403, `action="ErrorResponse"`)
			r.call("POST", "kill/a", "", header...).has(403, "")
		}
		for _, kind := range []string{"", "text/plain", "text/plain; application/json", "application/x-www-form-urlencoded"} {
			r.call("POST", "create", good, "Content-Type", kind).has(400, "").says("message", "application/json")
		}
	})
	if apps := s.Apps(); len(apps) > 0 {
		t.Fatalf("a refused request started %+v", apps)
	}

	// Arguments and variables are optional, unknown fields are named, the client's
	// address is not passed on, and success says nothing of how the program did.
	run("submissions", func(t *testing.T, r restServer) {
		r.await(r.create(creation(program, "", "")), "FINISHED").has(200, `workerId="node-1" workerHostPort message=`)

		id := r.call("POST", "create", creation(program, "", `,"mainClass":"Any","colour":1,"appArgs":["env=A","env=SPARK_LOCAL_IP","fail=no good"],`+
			`"environmentVariables":{"A":"b","SPARK_LOCAL_IP":"192.0.2.1"}`)).has(200, `success=true unknownFields=["colour"]`).text("submissionId")
		r.await(id, "FAILED").says("message", "no good")
		s.In(t).Natsctl("logs", id).Succeeds().Prints("A=b\nSPARK_LOCAL_IP=\n")

		r.await(r.create(creation("file://"+s.Work+"/absent", "", "")), "ERROR").says("message", "absent")
		r.await(r.create(creation(program, `,"spark.yarn.queue":"absent"`, "")), "ERROR").says("message", "no queue")
		r.call("GET", "status/driver-20240131120000-0000", "").has(200, `success=false driverState= submissionId="driver-20240131120000-0000"`)
	})

	// A driver that still waits can be killed; one that has ended, or is unknown, cannot.
	run("kills", func(t *testing.T, r restServer) {
		s.In(t).Natsctl("drain", "node-1", "--wait").Succeeds()
		id := r.create(creation(program, "", ""))
		r.await(id, "SUBMITTED").has(200, "workerId= workerHostPort=")
		r.call("POST", "kill/"+id, "").has(200, `action="KillSubmissionResponse" success=true submissionId message`)
		r.await(id, "KILLED")
		r.call("POST", "kill/"+id, "").has(200, "success=false submissionId").says("message", "already ended")
		r.call("POST", "kill/absent", "").has(200, "success=false submissionId message")
		s.In(t).Natsctl("drain", "node-1", "--undo").Succeeds()
	})

	// The request of Spark's own client gets the replies which that client has accepted.
	run("golden", func(t *testing.T, r restServer) {
		request, err := os.ReadFile(goldenRequest)
		check(t, err)
		created := r.call("POST", "create", strings.ReplaceAll(string(request), "/PROGRAM", s.Program(probe)))
		id := created.text("submissionId")
		wantGoldenReplies(t, created.body, r.await(id, "RUNNING").body, r.call("POST", "kill/"+id, "").body, r.await(id, "KILLED").body)
	})
}

const goldenRequest, goldenReplies = "testdata/spark/request.json", "testdata/spark/replies.jsonl"

func withoutIDs(replies []string) string {
	return regexp.MustCompile(`application_\d+_\d+`).ReplaceAllString(strings.Join(replies, ""), "APP")
}

func wantGoldenReplies(t *testing.T, replies ...string) {
	t.Helper()
	if want, err := os.ReadFile(goldenReplies); withoutIDs(replies) != string(want) {
		t.Errorf("the replies differ from %s (%v):\n%s", goldenReplies, err, withoutIDs(replies))
	}
}

func TestRESTIsOffUnlessAskedForAndNeedsAToken(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	url := s.Up("--nodes=1")
	if s.REST() != "" {
		t.Errorf("REST is served at %s", s.REST())
	}
	ask(t, "GET", s.WebWithToken()+"/v1/submissions/status/a", 404)

	web := filepath.Join(s.Bin, "wick-web")
	daemon := s.In(t)
	daemon.Env = append(daemon.Env, "WICK_NATS_URL="+url, "WICK_CREDENTIALS="+s.Keys().Path("operator.creds"),
		"WICK_WEB_ADDRESS=127.0.0.1:0")
	token := "WICK_REST_TOKEN_FILE=" + s.Write("token", "0123456789abcdef\n")
	daemon.Env = append(daemon.Env, "WICK_REST_ADDRESS=127.0.0.1:0", token)
	server := daemon.Start(web)
	address := regexp.MustCompile(`protocol" address=(\S+)`).FindStringSubmatch(server.Await(`protocol" address=`).Stderr)[1]
	line := []string{"submit", patient, byREST, "--master=spark://" + address, s.Program(probe)}
	s.Natsctl(line...).Exits(1, "WICK_REST_TOKEN_FILE").Says(0, "trying NATS")
	s.Natsctl("submit", patient, byREST, "--master=spark://"+address+"/"+s.Token(), s.Program(probe)).Succeeds()
	s.Env = append(s.Env, token)
	app := s.Natsctl(line...).Succeeds().App()

	// While no ResourceManager answers, a driver's state is UNKNOWN.
	manager := s.Daemons("wick-rm")[0].PID
	check(t, syscall.Kill(manager, syscall.SIGSTOP))
	defer func() { check(t, syscall.Kill(manager, syscall.SIGCONT)) }()
	restServer{t, "http://" + address}.call("GET", "status/"+string(app), "", "Authorization", "Bearer 0123456789abcdef").has(200, `driverState="UNKNOWN"`)
	server.Kill()
}
