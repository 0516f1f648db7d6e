package nm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/services/nm/internal/process"
	"github.com/wick/wick/services/nm/internal/sandbox"
)

func needIsolation(t testing.TB, kind wire.IsolationKind) {
	if err := process.Try(sandbox.Spec{Kind: kind, Rules: sandbox.Resolve(sandbox.Machine(os.Geteuid()))}); err != nil {
		t.Skipf("no %s here: %v", kind, err)
	}
}

func withFile(id wire.ContainerID, path string, steps ...string) wire.ContainerSpec {
	spec := scripted(id, steps...)
	spec.Role, spec.Submission.Program, spec.Submission.Files = wire.RoleExecutor, wire.File{Path: self()}, []wire.File{{Path: path, Alias: "file"}}
	return spec
}

func writeFile(t testing.TB, dir, name string, mode os.FileMode) string {
	must(t, os.WriteFile(filepath.Join(dir, name), []byte("content"), mode))
	return filepath.Join(dir, name)
}

func TestTheNodeFetchesNoFileThatItHides(t *testing.T) {
	needIsolation(t, wire.IsolationNamespaces)
	keys, data := t.TempDir(), t.TempDir()
	r := newRig(t, "WICK_HIDE="+keys)
	key, link := writeFile(t, keys, "key", 0o600), filepath.Join(data, "link")
	must(t, os.Symlink(key, link))
	for id, path := range map[wire.ContainerID]string{
		"key": key, "link": link, "record": filepath.Join(r.dataDir, "live", "node.json"), "environment": "/proc/self/environ",
	} {
		r.start(withFile(id, path))
		wantText(t, r.exit(id, wire.ExitUnknownCause), path+" is hidden from applications")
	}
	r.start(withFile("plain", writeFile(t, data, "plain", 0o600), "describe"))
	if r.exit("plain", 0); r.view("plain").Files["file"] != "content" {
		t.Error("an ordinary file did not arrive")
	}
}

// Whatever isolates it, a container is adopted, measured and killed, and has its program, files and blocks.
func TestEachIsolationKeepsContainersWorking(t *testing.T) {
	for _, kind := range []wire.IsolationKind{wire.IsolationNamespaces, wire.IsolationLandlock, wire.IsolationNone} {
		t.Run(string(kind), func(t *testing.T) {
			needOrphanAdoption(t)
			needIsolation(t, kind)
			env := []string{patient, "WICK_ISOLATION=" + string(kind), "WICK_CGROUPS=false"}
			r := newRig(t, env...)
			r.start(withFile("c1", writeFile(t, t.TempDir(), "plain", 0o600), "describe", "run-program", "write-block", "fail"), scripted("c2", "orphan", "hang"))
			wantText(t, r.exit("c1", 3), "last words")
			wantText(t, r.fetchBlock(r.view("c1").BlockAddress), "block")
			orphan := r.pids("c2", 1)
			r.endNM(syscall.SIGKILL)
			r.startNM(env...)
			must(t, syscall.Kill(orphan[0], gorgeSignal))
			if wantText(t, r.exit("c2", wire.ExitOverMemory), "killed for using"); anyAlive(orphan) {
				t.Error("a process survives")
			}
		})
	}
}

func TestANodeWithoutIsolationIsSharedOnlyIfItsOperatorSaysSo(t *testing.T) {
	for _, shared := range []bool{false, true} {
		got := newRig(t, "WICK_ISOLATION=none", fmt.Sprint("WICK_SHARE_UNISOLATED=", shared)).last().Node.Isolation
		if got.Kind != wire.IsolationNone || got.Shared != shared || !strings.Contains(got.Lacks, "WICK_ISOLATION is none") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestLandlockIsNotChosenWhereItWouldCloseTheUsersHome(t *testing.T) {
	needIsolation(t, wire.IsolationLandlock)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Setenv("HOME", dir)
	iso := isolation{kind: wire.IsolationLandlock, rules: sandbox.Limit(sandbox.Hidden, writeFile(t, dir, "key", 0o600))}
	wantText(t, fmt.Sprint(iso.try(true)), "would keep jobs from making files in "+dir)
	must(t, iso.try(false))
	iso.rules = sandbox.Machine(os.Geteuid())
	must(t, iso.try(true))
}

func TestEachUserRunsAsAUnixUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it needs root")
	}
	needIsolation(t, wire.IsolationNamespaces)
	// The test's own binary is in a folder that only root may enter, so the node runs a copy.
	public := t.TempDir()
	must(t, os.Chmod(filepath.Dir(public), 0o755))
	binary, err := os.ReadFile(self())
	must(t, err)
	must(t, os.WriteFile(filepath.Join(public, "wick-executor"), binary, 0o755))
	r := newRig(t, "WICK_RUN_AS_USERS=true", "WICK_USER_MAP=ann:61001,bob:61002", "PATH="+public)
	if got := r.last().Node.Isolation; got != (wire.Isolation{Kind: wire.IsolationUsers, Shared: true}) {
		t.Errorf("the node reports %+v", got)
	}
	annsOwn := writeFile(t, public, "anns", 0o600)
	must(t, os.Chown(annsOwn, 61001, 61001))
	program, err := r.conn.PutProgram(t.Context(), self())
	must(t, err)
	as := func(user string, id wire.ContainerID, steps ...string) wire.ContainerSpec {
		spec := withFile(id, annsOwn, steps...)
		spec.Submission.User, spec.Submission.Program = user, program
		if user == "bob" {
			spec.App = "application_1_0002"
		}
		return spec
	}
	r.start(as("ann", "who", "whoami"), as("ann", "work", "describe", "run-program", "write-block"), as("bob", "bobs"), as("root", "roots"), as("no one", "nobodys"))
	r.exit("who", 0)
	wantText(t, string(r.log("who", wire.Stdout)), "61001 61001 true")
	r.exit("work", 0)
	wantText(t, r.view("work").Files["file"]+r.fetchBlock(r.view("work").BlockAddress), "contentblock")
	wantText(t, r.exit("bobs", wire.ExitUnknownCause), "permission denied")
	wantText(t, r.exit("roots", wire.ExitUnknownCause), "is the system's")
	wantText(t, r.exit("nobodys", wire.ExitUnknownCause), `has none for "no one"`)
}

func TestBadIsolationSettingsAreRefused(t *testing.T) {
	r := &rig{TB: t, dataDir: t.TempDir()}
	cases := map[string]string{
		"WICK_ISOLATION=chroot":   "give auto, namespaces, landlock or none",
		"WICK_HIDE=/a:keys":       `WICK_HIDE holds "keys"`,
		"WICK_USER_MAP=ann:61001": "set WICK_RUN_AS_USERS=true",
		"WICK_RUN_AS_USERS=true":  "runs as root",
	}
	if os.Geteuid() == 0 {
		delete(cases, "WICK_RUN_AS_USERS=true")
		cases["WICK_RUN_AS_USERS=true WICK_USER_MAP=ann:0"] = "would run ann as root"
		cases["WICK_RUN_AS_USERS=true WICK_USER_MAP=ann:no-such"] = "give a Unix user's name or number"
		cases["WICK_RUN_AS_USERS=true WICK_ISOLATION=none"] = "needs namespaces"
	}
	for variables, want := range cases {
		out, _ := r.command(append(strings.Fields(variables), "WICK_NATS_URL=nats://127.0.0.1:0")...).CombinedOutput()
		wantText(t, string(out), want)
	}
}

func TestWhichFolderOfCredentialsIsHidden(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	for file, want := range map[string]string{
		"": "", "/etc/wick/node.creds": "/etc/wick", "/home/ann/keys/node.creds": "/home/ann/keys",
		"/etc/node.creds": "", "/node.creds": "", "/home/ann/node.creds": "",
	} {
		if got := credentialsFolder(file); got != want {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}

// BenchmarkIsolation runs an empty container under each kind in turn, so that all meet the same load.
func BenchmarkIsolation(b *testing.B) {
	kinds := []wire.IsolationKind{wire.IsolationNone, wire.IsolationNamespaces, wire.IsolationLandlock}
	for _, kind := range kinds {
		needIsolation(b, kind)
	}
	empty, err := exec.LookPath("true")
	must(b, err)
	l, took := &launcher{dir: &dataDir{path: b.TempDir()}}, map[wire.IsolationKind][]time.Duration{}
	rules, err := Config{}.nodeRules(l.dir)
	must(b, err)
	rules = append(rules, sandbox.Limit(sandbox.ReadOnly, filepath.Dir(empty))...) // as the daemons' folder is
	for b.Loop() {
		for _, kind := range kinds {
			dir := l.dir.container("c1")
			work := filepath.Join(dir, "work")
			c := &container{Container: wire.Container{ContainerSpec: scripted("c1"), Program: self(), BlockDir: l.dir.blocks(testApp),
				ScratchDir: filepath.Join(dir, "scratch"), DiagnosticsFile: filepath.Join(dir, "diagnostics")}}
			for _, path := range []string{work, c.ScratchDir, c.BlockDir, l.dir.files(testApp)} {
				must(b, os.MkdirAll(path, 0o700))
			}
			log := writeFile(b, dir, containerFile, 0o600)
			l.isolation = isolation{kind: kind, rules: slices.Concat(rules, sandbox.Machine(os.Geteuid()))}
			began := time.Now()
			confined, err := l.sandboxOf(c, empty, work, nil)
			must(b, err)
			tree, err := process.Start(process.Command{Path: empty, Dir: work, Folder: dir, Stdout: log, Stderr: log, Sandbox: confined, Unattended: time.Minute}, func() {})
			must(b, err)
			if ending, _ := tree.Wait(nil); ending.Status != 0 {
				b.Fatal(ending)
			}
			took[kind] = append(took[kind], time.Since(began))
			removeTree(dir)
		}
	}
	for kind, all := range took {
		slices.Sort(all)
		b.ReportMetric(all[0].Seconds()*1000, string(kind)+"-fastest-ms")
		b.ReportMetric(all[len(all)/2].Seconds()*1000, string(kind)+"-median-ms")
	}
}
