package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
	"github.com/wick/wick/internal/client/credsfile"
)

// asPerson returns a sandbox whose commands have a new submitter's credential.
func asPerson(t *testing.T, s *harness.Sandbox, name string) (*harness.Sandbox, wire.Credentials) {
	path, _, _ := strings.Cut(s.Natsctl("credentials", "issue", name).Succeeds().Stdout, "\n")
	file, err := credsfile.Read(path)
	check(t, err)
	person := s.In(t)
	person.Env = append(person.Env, credsfile.Env+"="+path)
	return person, file.Credentials
}

func TestPeopleKeepTheirRightsOverARestartAndLoseThemAlone(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Env = append(s.Env, "WICK_SHARE_UNISOLATED=true")
	s.Up("--nodes=1", "--cores=4", "--memory=8g")
	ana, anaCreds := asPerson(t, s, "ana")
	bo, _ := asPerson(t, s, "bo")
	s.Natsctl("credentials", "issue", "ana").Exits(1, "has a credential already")
	s.Natsctl("credentials", "issue", "cy", "--role=boss").Exits(1, "is not a role")
	s.Natsctl("credentials", "revoke", "cy").Exits(1, "has no credential")
	small := []string{"--total-executor-cores=1", "--executor-memory=256m"}

	s.Write("table.txt", "lookup table\n")
	first := ana.Natsctl("submit", patient, "--files=table.txt", s.Program(probe), "cat=table.txt", "fail=a row of hers").Exits(1, "a row of hers").App()
	if shown := bo.Natsctl("status", string(first)).Succeeds().Says(1, "are left out"); strings.Contains(shown.Stdout+bo.Natsctl("apps", "--json").Stdout, "a row of hers") {
		t.Errorf("another user sees its diagnostics: %v", shown)
	}

	conn, err := bus.Connect(t.Context(), s.URL(), "test", anaCreds)
	check(t, err)
	defer conn.Close()
	program := wire.File{Path: s.Program(probe)}
	claimed, err := bus.Call(t.Context(), conn, wire.SubmitRoute, wire.Submission{
		User: "bo", By: wire.ClusterOperator, Program: program, Args: []string{"env=A"}, Env: map[string]string{"A": "by hand"},
	})
	check(t, err)
	if report := wantEnd(t, s, claimed.ID, wire.StatusSucceeded, 1); report.User != "ana" {
		t.Errorf("it belongs to %s", report.User)
	}
	ana.Natsctl("logs", string(claimed.ID)).Succeeds().Prints("A=by hand")
	for phrase, sub := range map[string]wire.Submission{
		"was not given to ana": {ID: "application_1_0001", Program: program},
		"was not uploaded":     {Program: program, Files: []wire.File{{Object: "staged/application_1_0001/x"}}},
	} {
		if _, err := bus.Call(t.Context(), conn, wire.SubmitRoute, sub); !strings.Contains(fmt.Sprint(err), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	conn.Close()

	s.Natsctl("down").Succeeds()
	check(t, os.RemoveAll(filepath.Join(s.Home, "nats", "accounts"))) // NATS does not sync them
	s.Up("--nodes=1", "--cores=4", "--memory=8g")
	harness.Eventually(t, "her account is back", func() bool { return ana.Natsctl("apps").Code == 0 })
	ana.Natsctl("logs", string(first)).Succeeds().Prints("lookup table")

	hers, his := start(t, ana, "gated", append(small, "--deploy-mode=client")...), start(t, bo, "gated", append(small, "--deploy-mode=client")...)
	hers.awaitTask()
	his.awaitTask()
	s.Natsctl("credentials", "revoke", "ana").Succeeds()
	hers.Wait().Exits(1, "revoked")
	ana.Natsctl("apps").Exits(1, "revoked")
	his.resume()
	his.Wait().Succeeds()
	var listed []wire.CredentialReport
	check(t, json.Unmarshal([]byte(s.Natsctl("credentials", "list", "--json").Succeeds().Stdout), &listed))
	if len(listed) != 2 || listed[0].Revoked.IsZero() || !listed[1].Revoked.IsZero() {
		t.Errorf("the list is %+v", listed)
	}
	again, _ := asPerson(t, s, "ana")
	again.Natsctl("logs", string(first)).Succeeds().Prints("lookup table")
}

func TestPeopleOutlastANATSServerAndALeader(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Env = append(s.Env, "WICK_SHARE_UNISOLATED=true")
	site := s.Site(3)
	bo, _ := asPerson(t, s, "bo")
	small := []string{"--total-executor-cores=1", "--executor-memory=256m"}
	eventually := func(what string, who *harness.Sandbox, args ...string) {
		harness.Eventually(t, what, func() bool { return who.Natsctl(args...).Code == 0 })
	}

	// One server hears of neither a new account nor a revocation.
	late := site.Servers[2]
	late.Kill()
	eventually("the others store again", s, "submit", patient, s.Program(probe))
	ana, anaCreds := asPerson(t, s, "ana")
	s.Natsctl("credentials", "revoke", "bo").Succeeds()
	long := strings.Repeat("a line of a log that takes several pulls\n", 300_000)
	ran := ana.Natsctl("submit", patient, s.Program(probe), "cat="+s.Write("long.txt", long))
	if ran.Code != 0 || ran.Stdout != long {
		t.Fatalf("she got %d of %d bytes, and the status %d: %s", len(ran.Stdout), len(long), ran.Code, ran.Stderr)
	}
	late.Start()
	there := "--master=" + strings.Split(site.NATS(), ",")[2]
	eventually("it knows her", ana, "apps", there)
	harness.Eventually(t, "it refuses him", func() bool { return strings.Contains(bo.Natsctl("apps", there).Stderr, "refused the credentials") })
	if got := ana.Natsctl("logs", there, "--output=stdout", string(ran.App())); !strings.Contains(got.Stdout, long) {
		t.Errorf("through that server she read %d of %d bytes: %s", len(got.Stdout), len(long), got.Stderr)
	}

	// A submission that one leader began is finished under the next, and a driver runs on.
	hers := start(t, ana, "gated", append(small, "--deploy-mode=client")...)
	app := hers.awaitTask()
	following := ana.StartNatsctl("logs", "--follow", string(app))
	following.Await("registered with the driver")
	conn, err := bus.Connect(t.Context(), site.NATS(), "test", anaCreds)
	check(t, err)
	defer conn.Close()
	begun, err := bus.Call(t.Context(), conn, wire.NewAppRoute, wire.Empty{})
	check(t, err)
	site.StartRM().Await("standing by")
	site.RM.Kill()
	check(t, conn.PutSecrets(t.Context(), begun.ID, map[string]string{}))
	check(t, conn.Submit(t.Context(), wire.Submission{ID: begun.ID, Program: wire.File{Path: s.Program(probe)}}))
	wantEnd(t, s, begun.ID, wire.StatusSucceeded, 1)

	// Her driver has its application's credentials, and need not take any notice that hers are revoked.
	all := s.Processes()
	driver := all[slices.IndexFunc(all, func(p harness.Process) bool { return p.Parent == hers.PID() })].PID
	check(t, syscall.Kill(driver, syscall.SIGSTOP))
	s.Natsctl("credentials", "revoke", "ana").Succeeds()
	if report := wantEnd(t, s, app, wire.StatusKilled, 1); !strings.Contains(report.Diagnostics, "revoked") {
		t.Errorf("it ended with %q", report.Diagnostics)
	}
	check(t, syscall.Kill(driver, syscall.SIGCONT))
	hers.Wait().Exits(1)
	following.Wait().Exits(1, "revoked")
}
