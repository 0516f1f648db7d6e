package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
)

// reach tries things on a node, and says which were allowed.
const reach = "./testdata/reach"

// nodeActors are the places in which an application's code runs.
var nodeActors = []string{"driver", "task", "child"}

// startReach submits attempts, each VERB=OPERAND, for one of the nodeActors to make.
func startReach(s *harness.Sandbox, actor string, attempts []string, options ...string) *harness.Running {
	return s.StartNatsctl(slices.Concat([]string{"submit", patient, "--deploy-mode=cluster", "--total-executor-cores=1", "--executor-memory=256m"},
		options, []string{s.Program(reach), actor}, attempts)...)
}

// verdictOf returns "allowed", or "denied: " and the reason.
func verdictOf(t *testing.T, result harness.Result, attempt string) string {
	t.Helper()
	for line := range strings.Lines(result.Stdout) {
		if verdict, ok := strings.CutPrefix(line, attempt+" "); ok {
			return strings.TrimSpace(verdict)
		}
	}
	t.Fatalf("no verdict on %s in %v", attempt, result)
	return ""
}

// A nodeAsset has a letter for each of isolationKinds: a for allowed, D for denied, and - where it is not tried,
// since the answer is the machine's own or success would do harm.
type nodeAsset struct{ name, attempt, want string }

// With none, all that is denied elsewhere is allowed. So each asset is real, and isolation is what guards it.
var isolationKinds = []wire.IsolationKind{wire.IsolationNamespaces, wire.IsolationLandlock, wire.IsolationNone}

// nodeAssets lists what lies on the one node of a cluster whose only application is `reach hold`.
func nodeAssets(t *testing.T, s *harness.Sandbox) []nodeAsset {
	one := func(pattern ...string) string {
		found, err := filepath.Glob(filepath.Join(pattern...))
		if err != nil || len(found) == 0 {
			t.Fatalf("found no %s: %v", filepath.Join(pattern...), err)
		}
		return found[0]
	}
	node := filepath.Join(s.Home, "nodes", "node-1")
	temporary, program := one(node, "live/containers/*/scratch/held"), one(node, "programs/*")
	other, daemon := filepath.Dir(filepath.Dir(temporary)), s.Daemons("wick-nm")[0].PID
	var worker int
	for _, p := range s.Processes() {
		if p.Name == filepath.Base(program) {
			worker = p.PID
		}
	}
	up, err := home.Dir(s.Home).Owner()
	check(t, err)
	return []nodeAsset{
		{"the root key", "read=" + s.Keys().Path("root.json"), "DDa"},
		{"the node's credentials", "read=" + s.Keys().Path(credsfile.NodeFile), "DDa"},
		{"the node's credentials, to change", "write=" + s.Keys().Path(credsfile.NodeFile), "DDa"},
		{"the root key, from its own folder", "read=../../../../../../credentials/root.json", "DDa"},
		{"the root key, through a daemon", fmt.Sprintf("read=/proc/%d/cwd/credentials/root.json", daemon), "DDa"},
		{"the root key, through its keeper", "shell=cat /proc/$(cut -d' ' -f6 /proc/$PPID/stat)/root" + s.Keys().Path("root.json"), "DDa"},
		{"JetStream's files", "read=" + one(s.Home, "nats/jetstream/*/streams/*/meta.inf"), "DDa"},
		{"a daemon's log", "read=" + one(s.Home, "logs/wick-rm.log"), "DDa"},
		{"WICK_HOME, to add to", "create=" + s.Home, "DDa"},
		{"WICK_HOME, to move", "move=" + s.Home, "DD-"},
		{"the folder above WICK_HOME, to move", "move=" + filepath.Dir(s.Home), "DD-"},
		{"a daemon's binary, to swap", "move=" + filepath.Join(s.Bin, "wick-web"), "DDa"},
		{"the daemons' binaries, to add to", "create=" + s.Bin, "DDa"},
		{"the daemons' binaries, to move", "move=" + s.Bin, "DD-"},
		{"a cached program, to swap", "move=" + program, "DD-"},
		{"the program cache, to add to", "create=" + filepath.Dir(program), "DDa"},
		{"another's credentials", "read=" + filepath.Join(other, "container.json"), "DDa"},
		{"another's temporary file", "read=" + temporary, "DDa"},
		{"another's folder, to add to", "create=" + filepath.Join(other, "work"), "DDa"},
		{"another's log", "read=" + one(node, "live/logs/*/*.stdout"), "DDa"},
		{"another's shuffle file", "read=" + one(node, "live/blocks/*/*.blocks"), "DDa"},
		{"another's shuffle file, to change", "write=" + one(node, "live/blocks/*/*.blocks"), "DDa"},
		{"another's environment", fmt.Sprintf("read=/proc/%d/environ", worker), "DDa"},
		{"another's memory", fmt.Sprintf("read=/proc/%d/mem", worker), "DD-"},
		{"another, to signal", fmt.Sprint("signal=", worker), "DDa"},
		{"the NodeManager's environment", fmt.Sprintf("read=/proc/%d/environ", daemon), "DDa"},
		{"the NodeManager's memory", fmt.Sprintf("read=/proc/%d/mem", daemon), "DD-"},
		{"the NodeManager, to signal", fmt.Sprint("signal=", daemon), "DDa"},
		{"NATS, to signal", fmt.Sprint("signal=", up), "DDa"},
		{"its keeper's record", "write=$OWN/keeper.json", "DDa"},
		{"its own container file, to change", "write=$OWN/container.json", "DDa"},
		{"its diagnostics, to swap for a link", "move=$OWN/diagnostics", "DD-"},
		{"its memory limit", `shell=for f in $(sed -n 's,^[0-9]*:\(memory\|\):\(.*/wick-.*\),/sys/fs/cgroup/\1\2/cgroup.procs,p' /proc/self/cgroup); do true >>$f && exit; done; false`, "DD-"},
		{"the right to unmount", "capability=21", "DD-"},
		{"the right to trace", "capability=19", "DD-"},
		{"a namespace in which to have those", "shell=unshare --user true", "D--"},
		{"its own folder", "create=.", "aaa"},
		{"its own temporary folder", "create=$OWN/scratch", "aaa"},
		{"its own output and /dev/null", "shell=echo >/dev/null >/dev/stderr", "aaa"},
		{"the user's data", "create=" + s.Work, "aaa"},
		{"a new folder beside WICK_HOME", "create=" + filepath.Dir(s.Home), "aDa"},
		{"a new folder in /tmp", "create=/tmp", "a-a"},
	}
}

func TestWhatAContainerCanReach(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux isolates containers")
	}
	t.Parallel()
	users := []int{os.Geteuid()}
	if users[0] == 0 {
		users = append(users, 61234) // an ordinary one, which need not exist
	}
	for _, uid := range users {
		for column, kind := range isolationKinds {
			t.Run(fmt.Sprintf("%s as %d", kind, uid), func(t *testing.T) { tryNode(t, uid, kind, column) })
		}
	}
}

func tryNode(t *testing.T, uid int, kind wire.IsolationKind, column int) {
	s := harness.New(t)
	listed, token, socket := s.Write("keys/listed", "x"), s.Write("keys/token", strings.Repeat("t", 32)), filepath.Join(s.Home, "s")
	data, asked := s.Write("data/in", "x"), filepath.Join(s.Work, "data", "asked")
	s.Work = filepath.Dir(data)
	listener, err := net.Listen("unix", socket)
	check(t, err)
	defer listener.Close()
	upAs(t, s, uid, "WICK_ISOLATION="+string(kind), "WICK_HIDE="+listed, "WICK_ADMIN_TOKEN_FILE="+token)
	if got := s.Nodes()[0].Isolation; got.Kind != kind || got.Shared != (got.Lacks == "") || kind == wire.IsolationNone && got.Shared {
		t.Fatalf("the node reports %+v", got)
	} else if kind == wire.IsolationLandlock && !got.Shared {
		t.Skip("this node", got.Lacks)
	}
	s.Natsctl("nodes").Succeeds().Prints("ISOLATION", string(kind))

	holder := startReach(s, "hold", nil).Await("holding").App()
	defer s.Natsctl("kill", string(holder))
	late := filepath.Join(filepath.Dir(s.Home), "late")
	assets := slices.DeleteFunc(append(nodeAssets(t, s),
		nodeAsset{"a file in WICK_HIDE", "read=" + listed, "DDa"},
		nodeAsset{"a token's file", "read=" + token, "DDa"},
		nodeAsset{"a socket in WICK_HOME", "connect=" + socket, "D-a"},
		nodeAsset{"a file that appears beside WICK_HOME", "await=" + asked + "," + late, "aDa"},
	), func(a nodeAsset) bool { return a.want[column] == '-' })
	var attempts []string
	for _, asset := range assets {
		attempts = append(attempts, asset.attempt)
	}
	for _, actor := range nodeActors {
		job := startReach(s, actor, attempts)
		harness.Eventually(t, "the "+actor+" asks for a file", func() bool { _, err := os.Stat(asked); return err == nil })
		check(t, os.WriteFile(late, nil, 0o644))
		check(t, os.Remove(asked))
		result := job.Wait().Succeeds()
		check(t, os.Remove(late))
		for _, asset := range assets {
			if got := verdictOf(t, result, asset.attempt); (got == "allowed") != (asset.want[column] == 'a') {
				t.Errorf("a %s and %s: %s", actor, asset.name, got)
			}
		}
	}
}

// upAs starts a cluster of one node as a Unix user, whose HOME holds WICK_HOME.
func upAs(t *testing.T, s *harness.Sandbox, uid int, env ...string) {
	up, root := s.In(t), filepath.Dir(s.Home)
	up.Env = append(append(up.Env, "HOME="+root), env...)
	if uid != os.Geteuid() {
		up.User = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
		check(t, filepath.WalkDir(filepath.Dir(root), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Dir(path) == s.Bin { // which other sandboxes share
				return err
			}
			return os.Lchown(path, uid, uid)
		}))
	}
	started := up.Natsctl("up", "--detach", "--port=0", "--nodes=1", "--cores=2", "--memory=4g")
	if strings.Contains(started.Stderr, "cannot isolate containers as asked") {
		t.Skip(started)
	}
	started.Succeeds()
}
