package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/e2e/harness"
)

const (
	// A bar for the first stage of the gated job, and under it the totals, end the screen.
	bars    = `\n+stage 0 .* \[>+ +\] 0/6 +\d running\nwick: \w+: .*$`
	colours = `\x1b\[[0-9;]+m`
	// report is a script that runs its arguments.
	report = `"$@"; echo "exit $?"`
)

func awaitScreen(term *harness.Terminal, pattern string) string {
	return term.Await(pattern, regexp.MustCompile(pattern).MatchString)
}

// onTerminal gives later commands a folder of gates, and returns the way to open one.
func onTerminal(t *testing.T, s *harness.Sandbox, env ...string) (gates string, open func(gate string)) {
	gates = t.TempDir()
	s.Env = append(append(s.Env, "GATES="+gates, "NO_COLOR="), env...)
	return gates, func(gate string) { check(t, os.WriteFile(filepath.Join(gates, gate), nil, 0o600)) }
}

func TestBarsKeepClearOfTheProgramsOutput(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up()
	submit := []string{filepath.Join(s.Bin, "natsctl"), "submit", patient, "--env=GATES"}
	for name, launcher := range map[string][]string{"direct": nil, "cluster": submit, "client": append(submit[:4:4], deployModes[1])} {
		onShared(t, s, name, func(t *testing.T, s *harness.Sandbox) {
			noColour := map[string]string{"cluster": "1"}[name]
			_, open := onTerminal(t, s, "NO_COLOR="+noColour)
			term := s.StartOnTerminal(100, 15, report, append(launcher, s.Program(jobs), "chatter")...)
			awaitScreen(term, `(^|\n)half`+bars)
			open("chatter")
			var lines strings.Builder
			for i := 22; i < 30; i++ {
				fmt.Fprintf(&lines, `line %d\n`, i)
			}
			awaitScreen(term, lines.String()+"open"+bars)
			open("resume")
			awaitScreen(term, lines.String()+`open\n(application_.* FINISHED .*\n)?wick: succeeded .*: 2 jobs, 2 stages, \d+ tasks.*\n(wick: f.*\n)*exit 0$`)
			if coloured := regexp.MustCompile(colours).MatchString(term.Raw()); coloured != (noColour == "") {
				t.Errorf("with NO_COLOR=%s the terminal got %q", noColour, term.Raw())
			}
		})
	}
}

func TestCtrlC(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up()
	for where, ending := range map[string]string{
		"--master=local": `wick: stopped after .*\n(wick: f.*\n)*Error: .*stopped by a signal \(interrupt\)`,
		deployModes[1]:   `wick: stopped after .*\n(wick: f.*\n)*Error: .*stopped by a signal \(interrupt\)`,
		deployModes[0]:   `Detached; .*\n.*natsctl logs -f .*\n.*natsctl kill .*`,
	} {
		onShared(t, s, where, func(t *testing.T, s *harness.Sandbox) {
			onTerminal(t, s)
			term := s.StartOnTerminal(200, 24, report, filepath.Join(s.Bin, "natsctl"), "submit", patient, where, "--env=GATES", s.Program(jobs), "hang")
			app := wire.AppID(regexp.MustCompile(`application_\w+`).FindString(awaitScreen(term, bars)))
			term.Type("\x03")
			awaitScreen(term, ending+`\nexit 130$`)
			switch where {
			case deployModes[0]:
				s.Natsctl("status", string(app)).Prints("RUNNING")
				s.Natsctl("kill", string(app)).Succeeds()
			case deployModes[1]:
				wantEnd(t, s, app, wire.StatusKilled, 1)
			}
		})
	}
}

func TestAKilledProgramLeavesTheTerminalWhole(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	onTerminal(t, s, "TMPDIR="+t.TempDir()) // which it cannot clean
	term := s.StartOnTerminal(60, 9, `"$@" & read -r line; kill -KILL $!; read -r line; seq 20`, s.Program(jobs), "hang")
	awaitScreen(term, bars)
	term.Type("\n")
	term.Await("no bars", func(screen string) bool { return !strings.Contains(screen, "stage") })
	term.Type("\n")
	awaitScreen(term, `^13\n14\n15\n16\n17\n18\n19\n20$`)
}

func TestWithoutATerminalThereIsASummaryUnlessQuiet(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Up()
	for _, where := range append([]string{"--master=local"}, deployModes...) {
		job := start(t, s, "gated", where)
		job.resume()
		job.Wait().Succeeds().PrintsOnly("[{tasks 6}]\n").Says(1, "wick: succeeded in", "2 jobs, 2 stages").Says(0, "\x1b", "\r")

		job = start(t, s, "gated", where, "--quiet")
		job.resume()
		job.Wait().Succeeds().Says(0, "wick: succeeded", "RUNNING", "FINISHED")
		start(t, s, "panic", where, "-q").Wait().Exits(1, "integer divide by zero").Says(0, "wick: failed")
	}
	got := start(t, s, "panic").Wait().Exits(1, "wick: failed after", "task failures")
	got.Says(1, "natsctl status "+string(got.App()))
}

func TestSlipsGetTheNearestName(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	for line, want := range map[string]string{
		"submit --executor-memroy 1g p":           "did you mean --executor-memory?",
		"submit -master=local p":                  "did you mean --master?",
		"apps --jsno":                             "did you mean --json?",
		"stauts":                                  "Did you mean this?\n\tstatus",
		"submit -c spark.executor.memmory=1g ./p": "did you mean wick.executor.memory?",
		"submit -c task.maxFailures=1 ./p":        "did you mean wick.task.maxFailures?",
		"submit --key= p":                         "the key is empty",
		"submit --key=k --master=local p":         "--key needs a cluster",
		"submit --timeout=soon p":                 "is not a duration",
	} {
		s.Natsctl(strings.Fields(line)...).Says(1, want)
	}
}
