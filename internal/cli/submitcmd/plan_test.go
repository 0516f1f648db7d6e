package submitcmd

import (
	"os"
	"strings"
	"testing"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/config/settings"
)

func emptyHome(t *testing.T) home.Dir {
	for _, v := range settingVariables {
		t.Setenv(v.variable, "")
	}
	t.Setenv("SPARK_CONF_DIR", "")
	t.Setenv("SPARK_HOME", "")
	return home.Dir(t.TempDir())
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func resolve(t *testing.T, o Options, dir home.Dir) Plan {
	t.Helper()
	plan, err := o.Resolve(dir)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// Each source beats the weaker ones in either spelling, and a named properties file
// replaces the default one.
func TestTheStrongerSourceWins(t *testing.T) {
	dir := emptyHome(t)
	var o Options
	expect := func(source string, want int64) {
		t.Helper()
		if got := settings.ExecutorMemory.Get(resolve(t, o, dir).Settings); got != want {
			t.Errorf("with %s: %d MiB, want %d", source, got, want)
		}
	}
	t.Setenv("SPARK_EXECUTOR_MEMORY", "100m")
	expect("the environment", 100)
	write(t, dir.Path(defaultsFile), "# defaults\nwick.executor.memory 200m\n")
	expect("the default file", 200)
	o.PropertiesFile = write(t, dir.Path("other.conf"), "spark.app.name=other\n")
	expect("a file that lacks the key", 100)
	o.Conf = []string{"wick.executor.memory=not-a-size", "spark.executor.memory=300m"}
	expect("two --conf", 300)
	o.Flags = map[string]string{settings.ExecutorMemory.Name(): "400m"}
	expect("the flag", 400)
}

// The master decides the mode that is not given.
func TestTheMasterDecidesTheDefaultMode(t *testing.T) {
	dir := emptyHome(t)
	for master, want := range map[string]wire.DeployMode{
		"": wire.ClusterMode, "nats://127.0.0.1:1": wire.ClusterMode, "local[*]": wire.ClientMode, "local-cluster[1,1,512]": wire.ClientMode,
	} {
		t.Setenv("MASTER", master)
		if got := resolve(t, Options{}, dir).Mode; got != want {
			t.Errorf("master %q: mode %s, want %s", master, got, want)
		}
	}
}

// Foreign and unknown keys are warned of, and secrets are not printed.
func TestWarningsAndRedaction(t *testing.T) {
	plan := resolve(t, Options{
		Conf: []string{"foreign=1", "wick.db.Password=hunter2", "wick.app.name=a=b"},
		Env:  []string{"API_TOKEN=hunter3", "REGION=north"},
	}, emptyHome(t))
	if len(plan.Warnings) != 1 {
		t.Errorf("warnings = %q, want 1", plan.Warnings)
	}
	var out strings.Builder
	plan.Describe(&out)
	if got := out.String(); strings.Contains(got, "hunter") || strings.Contains(got, "foreign") ||
		!strings.Contains(got, "wick.app.name=a=b") || !strings.Contains(got, "REGION="+settings.Hidden) {
		t.Errorf("described as:\n%s", got)
	}
}
