package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/e2e/harness"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/daemon/authority"
	"github.com/wick/wick/internal/testutil"
)

func TestReferenceListsEveryCommand(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	var page strings.Builder
	page.WriteString("# Commands\n\nWhat `natsctl` and each daemon that you start print for `--help`. [natsctl](cli.md) explains how the commands behave. Every binary has `--version`.\n\n" +
		"<!-- Written by: go test -p 1 ./services/k8s/cmd/wick-k8s ./e2e -run Reference -update -->\n")
	section := func(title, help string) { fmt.Fprintf(&page, "\n## %s\n\n```text\n%s```\n", title, help) }
	add := func(line ...string) string {
		help := s.Start(filepath.Join(s.Bin, line[0]), append(line[1:], "--help")...).Wait().Succeeds().Stdout
		section(strings.Join(line, " "), help)
		return help
	}
	listed := regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	for _, command := range listed.FindAllStringSubmatch(add("natsctl"), -1) {
		if command[1] != "help" {
			_, inner, _ := strings.Cut(add("natsctl", command[1]), "Available Commands:")
			for _, sub := range listed.FindAllStringSubmatch(inner, -1) {
				if command[1] != "completion" {
					add("natsctl", command[1], sub[1])
				}
			}
		}
	}
	for _, daemon := range []string{"wick-rm", "wick-nm", "wick-web"} {
		add(daemon)
	}
	help, err := os.ReadFile("../services/k8s/cmd/wick-k8s/testdata/help.golden") // which its own test holds to the binary
	check(t, err)
	section("wick-k8s", string(help))
	testutil.CheckGolden(t, "../docs/commands.md", page.String())
}

// load stores messages as a cluster of that version left them, while there is no ResourceManager.
func load(t *testing.T, site *harness.Site, sample string) {
	site.RM.Signal(syscall.SIGTERM)
	site.RM.Wait().Succeeds()
	store(t, site.Sandbox, site.NATS(), sample)
	site.RM = site.StartRM()
}

func store(t *testing.T, s *harness.Sandbox, url, sample string) {
	client, err := nats.Connect(url, nats.UserCredentials(s.Keys().Path(credsfile.OperatorFile)))
	check(t, err)
	defer client.Close()
	for line := range strings.Lines(sample) {
		var stored struct{ Subject, Data string }
		check(t, json.Unmarshal([]byte(line), &stored))
		_, err := client.Request(stored.Subject, []byte(stored.Data), harness.Patience)
		check(t, err)
	}
}

// With the credentials of version 1, everyone was in one account, and nobody kept the key that signs accounts.
func TestUpUpgradesAHomeOfVersion1(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	check(t, os.CopyFS(string(s.Keys()), os.DirFS("../internal/daemon/authority/testdata/v1")))
	operator := s.Credentials(credsfile.OperatorFile)
	old, err := natsserver.Start(natsserver.Options{Dir: filepath.Join(s.Home, "nats"), Accounts: s.Keys().Path(authority.AccountsFile)})
	check(t, err)
	conn, err := bus.Connect(t.Context(), old.URL(), "test", operator)
	check(t, err)
	check(t, conn.Provision(t.Context()))
	sample, err := os.ReadFile("testdata/v1/jetstream.jsonl")
	check(t, err)
	store(t, s, old.URL(), string(sample))
	conn.Close()
	old.Stop()
	check(t, os.RemoveAll(filepath.Join(s.Home, "nats", "accounts"))) // which that release did not have

	s.Up()
	past := s.Apps()
	if len(past) != 2 || s.Credentials(credsfile.OperatorFile) != operator || len(s.Events(past[0].ID)) == 0 {
		t.Fatalf("the operator's credentials have changed, or the history is %+v", past)
	}
	s.Natsctl("logs", string(past[0].ID)).Succeeds().Prints("computing partition 1")
	ana, _ := asPerson(t, s, "ana")
	ana.Natsctl("submit", patient, s.Program(probe), "hello").Succeeds().PrintsOnly("hello\n")
}

// The sample is never rewritten. What is printed of it may only gain fields.
func TestWhatVersion1StoredStillOpens(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("testdata/v1/jetstream.jsonl")
	check(t, err)
	s := harness.New(t)
	s.Env = append(s.Env, "WICK_ISOLATION=none") // which every machine has
	site := s.Site(1)
	load(t, site, string(sample))
	site.RM.Await("leading the cluster")
	harness.Eventually(t, "both nodes are back", func() bool {
		return strings.Contains(site.Natsctl("queues", "--json").Stdout, `"memoryMiB": 4096`)
	})

	var printed strings.Builder
	run := func(args ...string) {
		fmt.Fprintf(&printed, "$ natsctl %s\n%s", strings.Join(args, " "), site.Natsctl(args...).Succeeds().Stdout)
	}
	for _, list := range []string{"nodes", "queues", "apps"} {
		run(list, "--json")
	}
	for _, app := range site.Apps() {
		run("status", string(app.ID), "--json")
		run("logs", string(app.ID))
		if stored, shown := strings.Count(eventsOf(t, string(sample), string(app.ID)), "\n"), site.Events(app.ID); len(shown) != stored || stored == 0 {
			t.Errorf("%s shows %d of its %d events", app.ID, len(shown), stored)
		}
	}
	varying := regexp.MustCompile(`("(?:lastHeartbeat|platform|title|evidence|fix)": )"(?:[^"\\]|\\.)*"`) // or not promised
	testutil.CheckGolden(t, "testdata/v1/printed.golden", varying.ReplaceAllString(printed.String(), `$1"…"`))
}

func eventsOf(t *testing.T, sample, app string) (lines string) {
	for line := range strings.Lines(sample) {
		var stored struct{ Subject, Data string }
		if check(t, json.Unmarshal([]byte(line), &stored)); stored.Subject == "wick.v1.app."+app+".events" {
			lines += stored.Data
		}
	}
	return lines
}

func TestFormatsFromTheFutureAreRefused(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("testdata/v1/jetstream.jsonl")
	check(t, err)
	site := harness.New(t).Site(1)
	load(t, site, strings.ReplaceAll(string(sample), `{\"version\":1,\"seq\"`, `{\"version\":2,\"seq\"`))
	site.RM.Await("leading the cluster")
	if got := site.Natsctl("status", string(site.Apps()[0].ID)); !strings.Contains(got.Stderr, "version 2") {
		t.Errorf("of later events: %v", got)
	}
	load(t, site, strings.ReplaceAll(string(sample), `\"version\":1`, `\"version\":2`))
	site.RM.Wait().Exits(1, "it has version 2", "run the newer wick-rm")
}
