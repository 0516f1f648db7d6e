package replay

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/config/settings"
)

func commandOf(o Origin, where string) string {
	_, command, _ := strings.Cut(o.Advice(where), "\n\t")
	return command
}

func TestAShellGivesTheProgramItsArgumentsBack(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("there is no bash")
	}
	dir := filepath.Join(t.TempDir(), "it's $here")
	program := filepath.Join(dir, "a=b job")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(program, []byte("printf '%s\\0' \"$WICK_REPLAY\" \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"", "logs/*.gz", "two words", `'"\`, "$(echo no) `echo no` $HOME", "~", "a;b|c&", "#", "{a,b}", "é", "line\nbreak\x1b[2J\xff'",
		"-password", "pw", "--api-key=k3y", "postgres://me:hunter2@db/x", "say opensesame twice",
	}
	command := commandOf(Origin{Program: program, WorkDir: dir, Args: args, Env: map[string]string{"WORD": "opensesame"}}, "/a b.json")
	for _, hidden := range []string{"pw", "k3y", "hunter2", "opensesame", "\x1b", "\n"} {
		if strings.Contains(strings.ReplaceAll(command, filepath.Dir(dir), ""), hidden) {
			t.Errorf("%q shows in %s", hidden, command)
		}
	}
	shell := exec.Command(bash, "-c", command)
	if out, err := shell.CombinedOutput(); err == nil || !strings.Contains(string(out), "SECRET_4") {
		t.Fatalf("with no secrets set: %v, %s", err, out)
	}
	shell = exec.Command(bash, "-c", "WORD=opensesame SECRET_2=pw SECRET_3=k3y SECRET_4=postgres://me:hunter2@db/x; "+command)
	out, err := shell.CombinedOutput()
	if got := strings.Split(string(out), "\x00"); err != nil || !slices.Equal(got, slices.Concat([]string{"/a b.json"}, args, []string{""})) {
		t.Fatalf("%s\ngave %q, %v", command, got, err)
	}
}

func TestSourceIsRunWithGo(t *testing.T) {
	for program, want := range map[string]string{
		"/src/job/":        "cd /src/job && WICK_REPLAY=app.a go run . -n=3",
		"/src/job/main.go": "cd /src/job && WICK_REPLAY=app.a go run ./main.go -n=3",
	} {
		if got := commandOf(Origin{Program: program, WorkDir: "/data", Args: []string{"-n=3"}}, "app.a"); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

const sample = `{"version":1,"workDir":"/data","settings":{"wick.task.cpus":"2"},"resources":{"memoryMiB":512,"cores":2},` +
	`"task":[{"data":"YQ=="},{"variable":"TOKEN","length":7},{"data":"Yg=="}]}`

func TestASavedTaskKeepsItsFormatAndNoSecret(t *testing.T) {
	saved := Saved{
		WorkDir: "/data", Settings: settings.Settings{"wick.task.cpus": "2", "wick.stripe.apiKey": "sk_1"},
		Resources: wire.Resources{Cores: 2, MemoryMiB: 512}, Task: []byte("ahunter2b"),
	}
	data, err := Origin{Env: map[string]string{"TOKEN": "hunter2"}}.Encode(saved)
	if err != nil || string(data) != sample {
		t.Fatalf("got %s, %v", data, err)
	}
	t.Setenv("TOKEN", "")
	if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), "TOKEN") {
		t.Fatalf("without the variable: %v", err)
	}
	t.Setenv("TOKEN", "hunter2")
	if got, err := Decode(data); err != nil || !bytes.Equal(got.Task, saved.Task) {
		t.Fatalf("got %q, %v", got.Task, err)
	}
	for _, bad := range []string{"", "{}", "[1]", sample[:40], strings.Replace(sample, `"version":1`, `"version":2`, 1)} {
		if _, err := Decode([]byte(bad)); err == nil || !strings.Contains(err.Error(), "not a saved task") {
			t.Errorf("%q gave %v", bad, err)
		}
	}
}

func TestAHomeKeepsOnlyTheLastTasks(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(home.Env, dir)
	t.Setenv("TOKEN", "hunter2")
	var last string
	for range keptFiles + 3 {
		var err error
		if last, err = WriteFile([]byte(sample)); err != nil {
			t.Fatal(err)
		}
	}
	kept, _ := os.ReadDir(filepath.Join(dir, folder))
	if saved, err := Load(t.Context(), last); err != nil || saved.WorkDir != "/data" || len(kept) != keptFiles {
		t.Fatalf("%d files are kept, and the last gave %+v, %v", len(kept), saved, err)
	}
}
