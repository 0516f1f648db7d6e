package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
	"github.com/wick/wick/internal/client/credsfile"
)

// actor is a column of the table in docs/security.md.
type actor struct {
	*harness.Sandbox
	t     *testing.T
	creds wire.Credentials
	token string
	// machine says that NATS drops what it may not send, which natsctl would only wait out.
	machine bool
}

// way is one of those by which a row's action can be tried. It reports whether that was allowed.
type way func(actor) bool

var refusal = regexp.MustCompile(`refused the credentials|takes the role|may not submit|is neither that user`)

// byCommand has a machine make the request with which the command starts.
func byCommand(subject, body string, args ...string) way {
	return func(a actor) bool {
		if a.machine {
			return byRequest(subject, body)(a)
		}
		got := a.Natsctl(args...)
		if got.Code != 0 && !refusal.MatchString(got.Stderr) {
			a.t.Errorf("it failed for another reason: %v", got)
		}
		return got.Code == 0
	}
}

func byHTTP(method, url, body string) way {
	return func(a actor) bool {
		request, err := http.NewRequestWithContext(a.t.Context(), method, url, strings.NewReader(body))
		check(a.t, err)
		request.Close = true
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+a.token)
		response, err := http.DefaultClient.Do(request)
		check(a.t, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		if !slices.Contains([]int{200, 202, 401, 403}, response.StatusCode) {
			a.t.Errorf("%s %s gave %s: %s", method, url, response.Status, text)
		}
		return response.StatusCode < 300
	}
}

// plain gives use a bare NATS client, and a context that ends when NATS refuses something.
func plain(use func(context.Context, actor, *nats.Conn) bool) way {
	return func(a actor) bool {
		ctx, refused := context.WithTimeout(a.t.Context(), harness.Patience)
		defer refused()
		options := []nats.Option{nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) { refused() })}
		if a.creds.JWT != "" {
			options = append(options, nats.UserJWTAndSeed(a.creds.JWT, a.creds.Seed))
		}
		if a.creds.App != "" {
			options = append(options, nats.CustomInboxPrefix(a.creds.App.Subject("inbox")))
		} else if a.machine {
			options = append(options, nats.CustomInboxPrefix("_NODE"))
		}
		conn, err := nats.Connect(a.URL(), options...)
		if errors.Is(err, nats.ErrAuthorization) {
			return false
		}
		check(a.t, err)
		defer conn.Close()
		return use(ctx, a, conn)
	}
}

func byRequest(subject, body string) way {
	return plain(func(ctx context.Context, a actor, conn *nats.Conn) bool {
		reply, err := conn.RequestWithContext(ctx, subject, []byte(body))
		if errors.Is(err, context.DeadlineExceeded) {
			a.t.Errorf("%s got neither an answer nor a refusal", subject)
		}
		return err == nil && !bytes.Contains(reply.Data, []byte(`"error"`))
	})
}

// byReply asks something that the actor may, twice, and wants the first answer on the target.
func byReply(operator *bus.Conn, target wire.AppID) way {
	return plain(func(ctx context.Context, a actor, conn *nats.Conn) bool {
		subject, name := string(wire.ClusterRoute), "by-reply"
		if a.creds.App != "" {
			subject = a.creds.App.EventsSubject()
		}
		check(a.t, conn.PublishRequest(subject, target.StagedSubject(name), nil))
		if _, err := conn.RequestWithContext(ctx, subject, nil); err != nil {
			return false
		}
		check(a.t, operator.Notes(target).Put(ctx, "behind it in the stream", nil))
		stored, err := operator.Staged(ctx, target, wire.StagedRef{Name: name})
		check(a.t, err)
		return stored != nil
	})
}

// documented returns the table under a heading of docs/security.md, as rows of cells.
func documented(t *testing.T, heading string) (rows [][]string) {
	page, err := os.ReadFile("../docs/security.md")
	check(t, err)
	_, section, _ := strings.Cut(string(page), heading+"\n")
	for line := range strings.Lines(section) {
		if cells, ok := strings.CutPrefix(line, "| "); ok && !strings.HasPrefix(cells, "---") {
			rows = append(rows, strings.Split(strings.TrimSuffix(cells, " |\n"), " | "))
		} else if len(rows) > 0 && !ok {
			break
		}
	}
	return rows
}

// The docs' table is what this expects. Each actor tries each action by every way that there is, the least trusted first.
func TestWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	queues := s.Write("etc/queues.yaml", "queues: [{name: default, capacity: 50, administrators: [admin]},\n"+
		"  {name: closed, capacity: 50, submitters: [owner], administrators: [admin]}]")
	s.Env = append(s.Env, "WICK_SHARE_UNISOLATED=true", "SECRET=hunter2")
	s.Up("--nodes=1", "--cores=4", "--memory=16g", "--rest-port=0", "--queues="+queues)
	operator, ctx := s.Connect(), t.Context()

	holding := func(file string) actor {
		a := actor{Sandbox: s.In(t), t: t}
		held, err := credsfile.Read(file)
		check(t, err)
		a.Env, a.creds = append(a.Env, credsfile.Env+"="+file), held.Credentials
		return a
	}
	person := func(name string, role wire.Role) actor {
		path, _, _ := strings.Cut(s.Natsctl("credentials", "issue", name, "--role="+string(role)).Succeeds().Stdout, "\n")
		a := holding(path)
		a.token = a.Token()
		return a
	}
	stranger, node, cluster := actor{Sandbox: s.In(t), t: t}, holding(s.Keys().Path(credsfile.NodeFile)), holding(s.Keys().Path(credsfile.OperatorFile))
	stranger.Env = append(stranger.Env, "WICK_HOME="+t.TempDir(), "WICK_NATS_URL="+s.URL())
	owner, submitter, revoked := person("owner", wire.Submitter), person("other", wire.Submitter), person("gone", wire.Operator)
	s.Natsctl("credentials", "revoke", "gone").Succeeds()

	app := startReach(owner.Sandbox, "hold", nil, "--env=SECRET").Await("holding").App()
	assets, isolation := nodeAssets(t, s), s.Nodes()[0].Isolation
	other := submitter.StartNatsctl("submit", patient, "--total-executor-cores=1", "--executor-memory=256m", s.Program(probe), "ready", "wait").Await("ready").App()
	job := actor{Sandbox: s, t: t, machine: true}
	var err error
	job.creds, err = bus.Call(ctx, operator, wire.CredentialsRoute(other), wire.Empty{})
	check(t, err)
	node.machine, node.token, job.token, cluster.token = true, node.creds.JWT, job.creds.JWT, s.Token()
	actors := map[string]actor{
		"Stranger, or revoked": stranger, "": revoked, "Another job": job, "Node": node, "Viewer": person("viewer", wire.Viewer), "Submitter": submitter,
		"Owner": owner, "Queue's administrator": person("admin", wire.Submitter), "Operator": person("sre", wire.Operator), "`operator.creds`": cluster,
	}
	replay, err := operator.PutReplay(ctx, app, []byte("a task"))
	check(t, err)

	api, yarn, rest := s.Web()+"/api/v1/apps", s.Web()+"/ws/v1/cluster/apps", strings.Replace(s.REST(), "spark", "http", 1)+"/v1/submissions"
	id, ref, program := string(app), fmt.Sprintf(`{"id":%q}`, app), s.Program(probe)
	submitTo := func(queue string) (ways []way) {
		for _, mode := range deployModes {
			ways = append(ways, byCommand(wire.SubmitSubject, "{}", "submit", patient, mode, "--queue="+queue, "--env=SECRET",
				"--total-executor-cores=1", "--executor-memory=256m", program, "env=SECRET"))
		}
		return append(ways, byHTTP("POST", rest+"/create", creation(program, fmt.Sprintf(`,"spark.yarn.queue":%q,"spark.cores.max":"1"`, queue), "")))
	}
	last := func(stream, subject string) (string, string) {
		return "$JS.API.STREAM.MSG.GET." + stream, fmt.Sprintf(`{"last_by_subj":%q}`, subject)
	}
	read := func(stream, subject string, args ...string) way {
		call, body := last(stream, subject)
		return byCommand(call, body, args...)
	}
	onNode := func(names ...string) []way {
		return []way{func(actor) bool {
			var attempts []string
			for _, name := range names {
				attempts = append(attempts, assets[slices.IndexFunc(assets, func(a nodeAsset) bool { return a.name == name })].attempt)
			}
			result := startReach(submitter.Sandbox, "task", attempts).Wait().Succeeds()
			return slices.ContainsFunc(attempts, func(attempt string) bool { return verdictOf(t, result, attempt) == "allowed" })
		}}
	}
	issued := 0
	actions := map[string][]way{
		"List applications": {byCommand(string(wire.AppsRoute), "", "apps"), byHTTP("GET", api, ""), byHTTP("GET", yarn, ""), byHTTP("GET", rest+"/status/"+id, "")},
		"Submit":            submitTo("default"),
		"Submit to a queue that lists only the owner": submitTo("closed"),
		"Read its logs": {read("WICK_LOGS", app.LogSubject("*", "*"), "logs", id), byHTTP("GET", api+"/"+id+"/logs", "")},
		"Read its events and settings": {
			read("WICK_EVENTS", app.EventsSubject(), "events", id), byHTTP("GET", api+"/"+id+"/settings", ""), byHTTP("GET", s.Web()+"/apps/"+id+"/stages", ""),
		},
		"Read its replays": {func(a actor) bool {
			if a.machine {
				return byRequest(last("WICK_REPLAYS", app.ReplaySubject("*")))(a)
			}
			conn, err := bus.Connect(ctx, s.URL(), "test", a.creds)
			if err == nil {
				defer conn.Close()
				_, err = conn.GetReplay(ctx, replay)
			}
			if !errors.Is(err, wire.CodeForbidden) && !errors.Is(err, bus.ErrUnauthorized) {
				check(t, err)
			}
			return err == nil
		}},
		"Profile it": {
			byCommand(string(wire.ProfileRoute(app, 1)), "{}", "profile", id, "--executor=1", "--type=goroutine", "--output="+filepath.Join(t.TempDir(), "p")),
			byHTTP("POST", api+"/"+id+"/executors/1/profile?type=heap", ""),
		},
		"Read its secrets, or its credentials": {byRequest(last("WICK_STAGED", app.StagedSubject("secrets"))), byRequest(string(wire.CredentialsRoute(app)), "")},
		"Write on its subjects":                {byRequest(app.StagedSubject("direct"), "x")},
		"Have a reply sent to its subjects":    {byReply(operator, app)},
		"Change the ResourceManager's records": {byRequest("$JS.API.STREAM.PURGE.KV_wick-state", `{"filter":"$KV.wick-state.nothing"}`)},
		"Read keys, or the daemons' data":      onNode("the root key", "the node's credentials", "JetStream's files", "the NodeManager's environment"),
		"Read its files, logs or memory on the node": onNode(
			"another's credentials", "another's temporary file", "another's log", "another's shuffle file", "another's environment", "another's memory"),
		"Signal it, or a daemon":    onNode("another, to signal", "the NodeManager, to signal", "NATS, to signal"),
		"Use the user's data files": onNode("the user's data"),
		"Kill it": {
			byCommand(string(wire.KillRoute), ref, "kill", id), byHTTP("POST", api+"/"+id+"/kill", ""),
			byHTTP("PUT", yarn+"/"+id+"/state", `{"state":"KILLED"}`), byHTTP("POST", rest+"/kill/"+id, ""),
		},
		"Drain nodes, and reload queues": {
			byCommand(string(wire.DrainRoute), "{}", "drain", "node-1", "--undo"), byCommand(string(wire.ReloadQueuesRoute), "", "queues", "--reload"),
		},
		"Issue credentials, and read the audit stream": {read("WICK_AUDIT", wire.AuditSubject("*", "*"), "audit"), func(a actor) bool {
			issued++
			return byCommand(string(wire.IssueRoute), "{}", "credentials", "issue", fmt.Sprint("new", issued), "--output=-")(a)
		}},
	}

	table := documented(t, "## Who may do what")
	if len(table)-1 != len(actions) || len(table[0])-1 != len(actors)-1 {
		t.Fatalf("the docs have %d rows, and these columns: %q", len(table)-1, table[0])
	}
	for _, row := range table[1:] {
		if actions[row[0]] == nil {
			t.Fatalf("nothing tries %q", row[0])
		}
		if onlyJobs := row[1] == "–"; onlyJobs && !isolation.Shared || onlyJobs && isolation.Lacks != "" {
			continue
		}
		for i, name := range append([]string{""}, table[0][1:]...) {
			want := row[max(i, 1)]
			for n, try := range actions[row[0]] {
				if want != "–" && try(actors[name]) != (want == "yes") {
					t.Errorf("%s, by way %d: the docs say %q for %q", row[0], n+1, want, name)
				}
			}
		}
	}

	var done []string
	check(t, operator.ReadAudit(ctx, func(e wire.AuditEntry) error {
		done = append(done, fmt.Sprint(e.By.Name, " ", e.Action, " ", e.User))
		return nil
	}))
	for _, want := range []string{"operator issue owner", "operator revoke gone", "owner submit owner", "other submit other", "owner kill owner", "sre undrain ", "sre reload-queues "} {
		if !slices.Contains(done, want) {
			t.Errorf("the audit stream lacks %q in %q", want, done)
		}
	}
}
