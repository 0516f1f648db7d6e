// Package harness runs Wick's real binaries for end-to-end tests. Each test gets a [Sandbox] with its own
// home, temporary folder and ports, and fails if a process or a temporary file outlives it.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const (
	// Patience bounds every wait. It is long because it catches hangs, on machines that may be very busy.
	Patience     = 3 * time.Minute
	pollInterval = 10 * time.Millisecond

	module = "github.com/wick/wick"
)

// Wordcount is the example program's package.
const Wordcount = module + "/examples/wordcount"

var commands = []string{
	module + "/cmd/natsctl",
	module + "/services/rm/cmd/wick-rm",
	module + "/services/nm/cmd/wick-nm",
	module + "/services/web/cmd/wick-web",
	module + "/services/am/cmd/wick-am",
	module + "/services/executor/cmd/wick-executor",
}

// built holds what is compiled once for all tests.
var built struct {
	dir      string
	mu       sync.Mutex
	programs map[string]func() (string, error)
}

// Main is a test package's TestMain. It builds natsctl and the daemons, runs the tests, and fails if a
// goroutine outlives them.
func Main(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// Under nohup, or in the background, children would inherit these as ignored. One that is caught is not inherited.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	if built.dir, err = os.MkdirTemp("", "wick-e2e-"); err != nil {
		return err
	}
	defer os.RemoveAll(built.dir)
	built.programs = map[string]func() (string, error){}
	if err := goBuild(filepath.Join(built.dir, "bin"), commands...); err != nil {
		return err
	}
	m.Run() // the testing package exits with its result once TestMain returns
	return goleak.Find()
}

// buildProgram compiles a package the first time that any test asks for it.
func buildProgram(pkg string) (path string, err error) {
	built.mu.Lock()
	build, ok := built.programs[pkg]
	if !ok {
		dir := filepath.Join(built.dir, strconv.Itoa(len(built.programs)))
		build = sync.OnceValues(func() (string, error) { return filepath.Join(dir, filepath.Base(pkg)), goBuild(dir, pkg) })
		built.programs[pkg] = build
	}
	built.mu.Unlock()
	return build()
}

// goBuild uses the flags of `make build` and `natsctl submit`, so that all share Go's build cache.
func goBuild(dir string, packages ...string) error {
	cmd := exec.Command("go", append([]string{"build", "-trimpath", "-ldflags=-s -w", "-buildvcs=false", "-o", dir + "/"}, packages...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build %v: %w\n%s", packages, err, output)
	}
	return nil
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
