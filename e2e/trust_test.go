package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/natsserver"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
	"github.com/wick/wick/internal/client/credsfile"
)

// filesWith lists the files under dir that hold text.
func filesWith(dir, text string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // files come and go meanwhile
		if entry != nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// With TLS on every link, jobs outlive the credentials that their containers started with, and then
// store events and fetch blocks from each other's nodes. No task is tried twice.
func TestCredentialsAreRenewedUnderRunningJobs(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"cluster", "client"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			s.Natsctl("credentials", "--tls=127.0.0.1").Succeeds().Prints("operator.creds", "ca.pem")
			s.Env = append(s.Env, "WICK_CREDENTIAL_LIFETIME=12s")
			url := s.Up()
			job := start(t, s, "both gated", "--deploy-mode="+mode)
			app := job.awaitTask()

			containers := filesWith(filepath.Join(s.Home, "nodes"), `"role":"executor"`)
			for _, path := range containers {
				var c wire.Container
				data, _ := os.ReadFile(path)
				if filepath.Ext(path) != ".json" || json.Unmarshal(data, &c) != nil {
					continue
				}
				if c.Credentials.App != app || c.Credentials.Authorities == "" {
					t.Fatalf("%s has the credentials of %q, or no authority", path, c.Credentials.App)
				}
				harness.Eventually(t, "the first credentials have expired", func() bool {
					conn, err := bus.Connect(t.Context(), url, "test", c.Credentials)
					if err == nil {
						conn.Close()
					}
					return errors.Is(err, bus.ErrUnauthorized)
				})
			}
			job.resume()
			job.Wait().Succeeds().Prints("[{tasks 6}]")

			var fetched int64
			for _, e := range s.Events(app) {
				if e.Type == wire.TaskEnd {
					if fetched += e.Task.Metrics.ShuffleReadPeerBytes; e.Task.Reason != "Success" {
						t.Errorf("a task ended with %+v", e.Task)
					}
				}
			}
			if len(containers) < 2 || fetched == 0 {
				t.Errorf("%d executors fetched %d bytes from each other", len(containers), fetched)
			}
			if _, err := bus.Call(t.Context(), s.Connect(), wire.CredentialsRoute(app), wire.Empty{}); !errors.Is(err, wire.CodeRefused) {
				t.Errorf("renewing after the end gave %v", err)
			}
		})
	}
}

// What --env NAME passes, and a setting that Wick does not know, reach driver and workers and show nowhere.
// Containers get no daemon's credentials, not the collector's, and no other application's secrets.
func TestSecretsStaySecret(t *testing.T) {
	t.Parallel()
	const (
		dsn, password          = "postgres://db/orders?pw=correct-horse", "battery-staple"
		setting, exporterToken = "tr0ub4dor", "for-the-collector"
	)
	s := harness.New(t)
	collector := s.Collect("http/protobuf")
	collector.Demand(exporterToken)
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_HEADERS=authorization="+exporterToken)
	url := s.Up("--cores=4")
	s.Env = append(s.Env, "DSN="+dsn)
	const twoSlots, small = "--total-executor-cores=2", "--executor-memory=256m" // so that two applications fit
	showsNone := func(where, text string) {
		t.Helper()
		for _, value := range []string{dsn, password, setting, exporterToken, s.Credentials(credsfile.OperatorFile).Seed} {
			if strings.Contains(text, value) {
				t.Errorf("%s shows %s: %.2000s", where, value, text)
			}
		}
	}

	bystander := start(t, s, "both pause", twoSlots, small)
	other := bystander.Await("paused").App()
	for _, mode := range []string{"cluster", "client"} {
		job := start(t, s, "both pause leak-secret", "--env=DSN", "--verbose", "--deploy-mode="+mode, twoSlots, small,
			"--conf=spark.executorEnv.DB_PASSWORD="+password, "--conf=wick.stripe.apiKey="+setting, "--conf=spark.executorEnv.VERB=cannot")
		app := job.Await("paused").App()
		for _, p := range s.Processes() {
			environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.PID))
			if p.Name != "wick-rm" && p.Name != "wick-nm" && p.Name != "wick-web" && bytes.Contains(environment, []byte(credsfile.Env)) {
				t.Errorf("%s has inherited %s", p.Name, credsfile.Env)
			}
			if bytes.Contains(environment, []byte("/containers/")) && bytes.Contains(environment, []byte(exporterToken)) {
				t.Errorf("%s has the collector's token", p.Name)
			}
			if bytes.Contains(environment, []byte(other)) && bytes.Contains(environment, []byte(dsn)) {
				t.Errorf("%s has another application's secret", p.Name)
			}
		}
		if mode == "cluster" && filesWith(filepath.Join(s.Home, "nodes"), `"wick.stripe.apiKey":"`+setting) == nil {
			t.Error("no container was given the setting")
		}
		job.resume()
		showsNone("submit", job.Wait().Exits(1, fmt.Sprintf("with $DSN, of %d bytes", len(dsn)), `cannot dial "$DSN" as $DB_PASSWORD`).Stderr)
		for _, command := range []string{"events", "logs", "status"} {
			shown := s.Natsctl(command, string(app)).Succeeds()
			showsNone(command, shown.Stdout+shown.Stderr)
		}
		for _, page := range []string{"/apps/%s", "/apps/%s/settings", "/api/v1/apps/%s", "/api/v1/apps/%s/settings"} {
			showsNone(page, textOf(t, ask(t, "GET", s.WebWithToken()+fmt.Sprintf(page, app), 200)))
		}
		collector.Await(t, "task 0", "wick.app.id", string(app))
		for _, value := range []string{dsn, password, setting, exporterToken} {
			harness.Eventually(t, "no file of the cluster holds "+value, func() bool { return filesWith(s.Home, value) == nil })
		}
	}
	bystander.resume()
	bystander.Wait().Succeeds()
	if own := collector.Await(t, "dial $DSN", "url.full", "$DSN"); own.Message != `cannot dial "$DSN" as $DB_PASSWORD` {
		t.Errorf("the program's own span says %q", own.Message)
	}

	s.Env = append(s.Env, "WICK_HOME="+t.TempDir(), "WICK_NATS_URL="+url)
	s.Natsctl("apps").Exits(1, "none were given; set WICK_CREDENTIALS")
	s.Env = append(s.Env, "WICK_HOME="+s.Home)
	s.Natsctl("down").Succeeds() // every span has now been exported
	showsNone("a span", fmt.Sprint(collector.Spans()))
}

// Only the container's log keeps what the runtime printed.
func TestACrashedWorkersLastWordsHideSecrets(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	collector := s.Collect("http/protobuf")
	s.Up("--nodes=1")
	s.Env = append(s.Env, "PEM=BEGIN KEY\nMIIEvQIBADAN\nEND KEY", "DSN=postgres://me:hunter2@db.example.com/orders")
	ended := start(t, s, "crash-secret", "--env=PEM", "--env=DSN", "--conf=wick.task.maxFailures=1").Wait().Exits(1)
	collector.Await(t, "task 0", "error.type", "ExecutorLostFailure")
	for where, text := range map[string]string{
		"submit": ended.Stderr,
		"status": s.Status(ended.App()).Diagnostics,
		"events": s.Natsctl("events", string(ended.App())).Succeeds().Stdout,
		"spans":  fmt.Sprint(collector.Spans()),
	} {
		if !strings.Contains(text, "bad key $PEM") || !strings.Contains(text, "...$DSN") || strings.Contains(text, "MIIEvQ") || strings.Contains(text, "hunter2") {
			t.Errorf("%s: %s", where, text)
		}
	}
}

func TestADaemonRefusesAClusterThatLetsInAnyone(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Natsctl("credentials").Succeeds()
	open, err := natsserver.Start(natsserver.Options{Dir: t.TempDir()})
	check(t, err)
	defer open.Stop()
	s.Env = append(s.Env, "WICK_NATS_URL="+open.URL(), "WICK_DATA_DIR="+t.TempDir(), credsfile.Env+"="+s.Keys().Path(credsfile.NodeFile))
	s.Start(filepath.Join(s.Bin, "wick-nm")).Wait().Exits(1, "NATS lets in anyone")
}
