package settings

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/wick/wick/internal/config/machine"
)

func mustMention(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("error %v, want one that mentions %q", err, word)
		}
	}
}

// An assignment splits at its first "=", foreign keys are dropped, and mistyped ones are pointed out.
func TestKeysAreMadeCanonical(t *testing.T) {
	if key, value, err := ParseAssignment("wick.app.name=a=b"); key != "wick.app.name" || value != "a=b" || err != nil {
		t.Errorf("got %q, %q, %v", key, value, err)
	}
	_, _, err := ParseAssignment("wick.app.name")
	mustMention(t, err, "key=value")

	s, warnings, err := Normalize(map[string]string{
		"spark.task.maxFailures": "7", "hadoop.home": "x", "wick.task.maxFailure": "1",
		"spark.app.name": "loses", "wick.app.name": "wins",
	})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(Settings{"wick.task.maxFailures": "7", "wick.task.maxFailure": "1", "wick.app.name": "wins"}, s); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{
		`ignoring spark.app.name: wick.app.name is set too`,
		`unknown setting "wick.task.maxFailure" has no effect: did you mean wick.task.maxFailures?`,
		`settings that mean nothing in Wick have no effect: "hadoop.home"`,
	}, warnings); diff != "" {
		t.Error(diff)
	}
}

// A bad count, size, duration or mode is refused, with its key and value.
func TestBadValuesAreRefused(t *testing.T) {
	for key, values := range map[string][]string{
		"spark.executor.memory":     {"1.5g", "-1g", "1 g", "0", "g", "1gib", "", "9999999p", "99999999999999999999"},
		"wick.executor.instances":   {"0", "-1", "two", "3000000000"},
		"wick.executor.cores":       {"0"},
		"wick.driver.cores":         {"0"},
		"wick.locality.wait":        {"1.5s", "-1s", "1w", "999999999d"},
		"wick.network.timeout":      {"0"},
		"wick.driver.maxResultSize": {"lots"},
		"wick.shuffle.compress":     {"maybe"},
		"wick.scheduler.mode":       {"LIFO"},
		"wick.submit.deployMode":    {"server"},
		"wick.master":               {"mesos://a"},
	} {
		for _, value := range values {
			_, _, err := Normalize(map[string]string{key: value})
			mustMention(t, err, key, `"`+value+`"`)
		}
	}
}

// Units are binary and in any case, and a bare number takes its key's unit.
func TestUnitsAreBinaryAndInAnyCase(t *testing.T) {
	for text, want := range map[string]int64{"512": 512, "2G": 2048, "1Gb": 1024, "1t": 1 << 20, "1pb": 1 << 30, "1025k": 2, "1b": 1} {
		if got, err := ParseMemory(text); got != want || err != nil {
			t.Errorf("ParseMemory(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]time.Duration{
		"0": 0, "250": 250 * time.Millisecond, "5us": 5 * time.Microsecond, "2m": 2 * time.Minute, "2MIN": 2 * time.Minute, "1d": 24 * time.Hour,
		"1h30m": 90 * time.Minute,
	} {
		if got, set := LocalityWait.Lookup(Settings{LocalityWait.Name(): text}); got != want || !set {
			t.Errorf("%q = %v, %v; want %v", text, got, set, want)
		}
	}
	s := Settings{NetworkTimeout.Name(): "30", MaxResultSize.Name(): "30", ShuffleMaxInFlight.Name(): "30", SchedulerMode.Name(): " fifo"}
	if NetworkTimeout.Get(s) != 30*time.Second || MaxResultSize.Get(s) != 30 || ShuffleMaxInFlight.Get(s) != 30<<20 || SchedulerMode.Get(s) != "FIFO" {
		t.Errorf("got %v, %d, %d, %q", NetworkTimeout.Get(s), MaxResultSize.Get(s), ShuffleMaxInFlight.Get(s), SchedulerMode.Get(s))
	}
	if got, set := TaskMaxFailures.Lookup(nil); got != 4 || set {
		t.Errorf("unset key = %d, %v; want its default", got, set)
	}
}

// Settings that leave no slot, or under which every heartbeat is late, fail at start-up.
func TestContradictionsAreRefused(t *testing.T) {
	for _, raw := range []map[string]string{
		{"wick.task.cpus": "2", "wick.executor.cores": "1"},
		{"wick.cores.max": "1", "wick.executor.cores": "2"},
		{"wick.task.cpus": "3", "wick.master": "local[2]"},
		{"wick.executor.heartbeatInterval": "5s", "wick.network.timeout": "5s"},
	} {
		_, _, err := Normalize(raw)
		for key := range raw {
			mustMention(t, err, strings.TrimPrefix(key, prefix))
		}
	}
	if _, _, err := Normalize(map[string]string{"wick.task.cpus": "2", "wick.master": "yarn"}); err != nil {
		t.Errorf("executors of no named size can be made to fit, but: %v", err)
	}
}

// Each form of master is understood, and anything else is an error.
func TestMastersAreParsedOrRefused(t *testing.T) {
	for text, want := range map[string]MasterURL{
		"local":                        {Kind: Local, Slots: 1, MaxFailures: 1},
		"local[3]":                     {Kind: Local, Slots: 3, MaxFailures: 1},
		"local[*]":                     {Kind: Local, Slots: machine.Cores(), MaxFailures: 1},
		"local[2, 5]":                  {Kind: Local, Slots: 2, MaxFailures: 5},
		"local-cluster[2,1,1024]":      {Kind: LocalCluster, Nodes: 2, Cores: 1, MemoryMiB: 1024},
		"spark://a:1/0123456789abcdef": {Kind: Cluster, URL: "nats://a:1", Standalone: true, Token: "0123456789abcdef"},
		"spark://a:1,[::1]:2":          {Kind: Cluster, URL: "nats://a:1,nats://[::1]:2", Standalone: true},
		"yarn":                         {Kind: Cluster},
		"nats://a:4222,nats://b:1":     {Kind: Cluster, URL: "nats://a:4222,nats://b:1"},
	} {
		if got, err := ParseMaster(text); got != want || err != nil {
			t.Errorf("%s = %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "local[0]", "local[2,0]", "local[-1]", "local[99999]", "local[]", "local-cluster[0,1,512]", "nats://", "nats://a:b", "spark://a", "Yarn"} {
		_, err := ParseMaster(text)
		mustMention(t, err, `"`+text+`"`)
	}
	for _, text := range []string{"spark://me:hunter2@a:1", "spark://a:1/hunter2", "nats://me:hunter2@a:b", "tls://hunter2@a:1"} {
		if _, err := ParseMaster(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

// Both forms of line and comments are read, however the file was saved; a missing file can be told apart.
func TestPropertiesFileIsReadHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "wick.conf")
	if _, err := ReadProperties(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	text := "\uFEFFwick.a 1g \r\n# comment\r\n\r\nwick.b=${HOME}=é\r\nwick.c   nats://h:1"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := ReadProperties(path)
	if diff := cmp.Diff(map[string]string{"wick.a": "1g", "wick.b": "${HOME}=é", "wick.c": "nats://h:1"}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for text, want := range map[string]string{`a=\u12`: path, strings.Repeat("#\n", maxPropertiesBytes): "larger than 1 MiB"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := ReadProperties(path)
		mustMention(t, err, want)
	}
}

func TestOnlyTheValuesOfDeclaredKeysAreShownOrRecorded(t *testing.T) {
	private := Settings{
		"wick.hadoop.fs.azure.account.key.me": "a", "wick.stripe.apiKey": "b", "wick.db": "bob:PW@tcp(db:3306)/x",
		"wick.checkpoint.dir": "s3://id:se/cret@bucket/x", // as an earlier release may have stored
	}
	public := Settings{"wick.app.name": "count tokens", "wick.app.key": "x://a:b@c", "wick.eventLog.dir": "hdfs://nn:8020/bob@corp"}
	all, shown := Settings{"wick.master": "nats://me:pw@h:1,nats://token@h:2"}, Settings{"wick.master": Hidden}
	maps.Copy(all, private)
	maps.Copy(all, public)
	maps.Copy(shown, public)
	for key := range private {
		shown[key] = Hidden
	}
	public["wick.master"] = "nats://h:1,nats://h:2"
	declared, others := all.Split()
	if diff := cmp.Diff([]Settings{shown, public, private}, []Settings{all.Redacted(), declared, others}); diff != "" || all["wick.db"] == Hidden {
		t.Error(diff, all)
	}
}

func TestALocationRefusesAPasswordWithoutShowingIt(t *testing.T) {
	for _, key := range []string{"checkpoint.dir", "eventLog.dir", "files", "archives", "scheduler.allocation.file"} {
		_, _, err := Normalize(map[string]string{"spark." + key: "s3a://id:12ab/cd@bucket/x"})
		if mustMention(t, err, "holds a password"); strings.Contains(err.Error(), "12ab") {
			t.Error(err)
		}
	}
}

func TestSparksVariablesAreHiddenInErrorsUnlessTheyArePlainWords(t *testing.T) {
	env, hidden := TakeVariables(map[string]string{
		"spark.executorEnv.STRIPE": "sk_live_1", "spark.yarn.appMasterEnv.DSN": "bob:PW@tcp(db)/x",
		"spark.executorEnv.CACHE": "enabled", "spark.executorEnv.LEVEL": "WARNING", "spark.executorEnv.ROWS": "1000000",
	})
	if diff := cmp.Diff([]string{"DSN", "STRIPE"}, hidden); diff != "" || len(env) != 5 {
		t.Error(diff, env)
	}
}

func TestEveryKeyIsDocumentedInOneLine(t *testing.T) {
	for _, d := range All() {
		if !strings.HasSuffix(d.Doc, ".") || strings.Contains(d.Doc, "\n") {
			t.Errorf("%s: %q", d.Name, d.Doc)
		}
	}
}
