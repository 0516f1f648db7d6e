package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

// foreignVariables, by prefix, would point a test at the developer's own cluster, collector or AWS account.
var foreignVariables = []string{"WICK_", "OTEL_", "AWS_", "SPARK_", "MASTER=", "DEPLOY_MODE=", "TRACEPARENT="}

// Sandbox is one test's private machine. Tests with a sandbox each may run in parallel.
type Sandbox struct {
	Bin  string // natsctl and the daemons
	Home string // WICK_HOME
	Work string // where commands run
	// Env is the environment of later commands. Append to it; the last entry for a name wins.
	Env []string
	// User, if set, is who later commands run as.
	User *syscall.Credential

	t         testing.TB
	root, tmp string
}

// New returns a sandbox with no cluster. When the test ends it stops any cluster, and then looks for leaks.
func New(t testing.TB) *Sandbox {
	t.Helper()
	root := must(filepath.EvalSymlinks(t.TempDir()))(t)
	s := &Sandbox{t: t, root: root, tmp: filepath.Join(root, "tmp"),
		Bin: filepath.Join(root, "bin"), Home: filepath.Join(root, "home"), Work: filepath.Join(root, "work")}
	for _, dir := range []string{s.tmp, s.Bin, s.Home, s.Work} {
		check(t, os.Mkdir(dir, 0o700))
	}
	// Hard links give each sandbox's processes paths of their own, by which they are recognised.
	for _, command := range commands {
		name := filepath.Base(command)
		check(t, os.Link(filepath.Join(built.dir, "bin", name), filepath.Join(s.Bin, name)))
	}
	s.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(foreignVariables, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	s.Env = append(s.Env, "WICK_HOME="+s.Home, "TMPDIR="+s.tmp, "PWD="+s.Work, "AWS_EC2_METADATA_DISABLED=true")
	// A job that is meant to fail would otherwise back off for twelve seconds.
	check(t, os.WriteFile(filepath.Join(s.Home, "wick-defaults.conf"), []byte("wick.task.retryWait 10ms\n"), 0o600))
	s.Env = append(s.Env, `WICK_SETTINGS={"wick.task.retryWait":"10ms"}`)
	t.Cleanup(s.close)
	return s
}

// In returns the sandbox for a subtest, which shares its cluster and has an Env of its own.
func (s *Sandbox) In(t testing.TB) *Sandbox {
	shared := *s
	shared.t, shared.Env = t, slices.Clone(s.Env)
	return &shared
}

// Program returns a binary of a package, given as an import path or relative to the test's folder.
func (s *Sandbox) Program(pkg string) string {
	s.t.Helper()
	binary := must(buildProgram(pkg))(s.t)
	path := filepath.Join(must(os.MkdirTemp(s.root, "program-"))(s.t), filepath.Base(binary))
	check(s.t, os.Link(binary, path))
	return path
}

// Write creates a file under Work, with its folders, and returns its path.
func (s *Sandbox) Write(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.Work, name)
	check(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Process is a live process of a sandbox.
type Process struct {
	PID, Parent int
	Name        string // its binary's file name
}

// Processes lists those whose binary is in the sandbox, as are natsctl, the daemons, the results of
// [Sandbox.Program] and the programs that a node has fetched.
func (s *Sandbox) Processes() []Process {
	s.t.Helper()
	var ours []Process
	for _, pid := range must(process.Pids())(s.t) {
		p := process.Process{Pid: pid}
		binary, err := p.Exe()
		if err != nil || !strings.HasPrefix(binary, s.root+string(filepath.Separator)) {
			continue
		}
		if parent, err := p.Ppid(); err == nil { // else it has just ended
			ours = append(ours, Process{PID: int(pid), Parent: int(parent), Name: filepath.Base(binary)})
		}
	}
	return ours
}

func (s *Sandbox) close() {
	if down := s.Natsctl("down"); down.Code != 0 {
		s.t.Errorf("the cluster did not stop: %v", down)
	}
	for _, leaked := range s.Processes() {
		s.t.Errorf("a process outlived the test: %+v", leaked)
		_ = syscall.Kill(leaked.PID, syscall.SIGKILL) // it may have ended since
	}
	for _, pattern := range []string{filepath.Join(s.tmp, "*"), filepath.Join(s.Home, "builds", "run-*")} {
		for _, leaked := range must(filepath.Glob(pattern))(s.t) {
			s.t.Errorf("a temporary file outlived the test: %s", leaked)
		}
	}
	if s.t.Failed() {
		for _, log := range must(filepath.Glob(filepath.Join(s.Home, "logs", "*.log")))(s.t) {
			s.t.Logf("%s:\n%s", filepath.Base(log), must(os.ReadFile(log))(s.t))
		}
	}
}
