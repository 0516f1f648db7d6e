// Package submitcmd is `natsctl submit`: it settles an application's settings, and then runs its driver
// here or hands it to a cluster and relays its output.
package submitcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/secret"
	"github.com/wick/wick/internal/client/home"
	"github.com/wick/wick/internal/client/submit"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/config/sizing"
	"github.com/wick/wick/internal/report/display"
)

// settingVariables are the weakest source of settings. A later one beats an earlier one.
var settingVariables = []struct{ variable, key string }{
	{"MASTER", settings.Master.Name()},
	{submit.MasterEnv, settings.Master.Name()},
	{submit.QuietEnv, settings.Quiet.Name()},
	{"DEPLOY_MODE", settings.DeployMode.Name()},
	{"SPARK_DRIVER_MEMORY", settings.DriverMemory.Name()},
	{"SPARK_EXECUTOR_MEMORY", settings.ExecutorMemory.Name()},
	{"SPARK_EXECUTOR_CORES", settings.ExecutorCores.Name()},
}

// Options is what the command line says about an application.
type Options struct {
	Flags          map[string]string // the dedicated flags that were given, by their setting
	Conf           []string          // key=value, in order
	PropertiesFile string
	LoadDefaults   bool     // the default file is read too, beneath PropertiesFile
	Env            []string // NAME=VALUE, or NAME for its value here
}

// Plan is a checked application, all but its program.
type Plan struct {
	Master   settings.MasterURL
	Mode     wire.DeployMode
	Settings settings.Settings
	Env      map[string]string
	Warnings []string

	home home.Dir
}

// Resolve merges the sources of settings and checks the result. From the strongest, they are: dedicated
// flags, --conf, the properties file, the environment.
func (o Options) Resolve(dir home.Dir) (Plan, error) {
	plan := Plan{home: dir}
	raw, err := o.merge(dir)
	if err != nil {
		return plan, err
	}
	var variables []string
	fromSettings, hidden := settings.TakeVariables(raw)
	for name, value := range fromSettings {
		variables = append(variables, name+"="+value)
	}
	if plan.Settings, plan.Warnings, err = settings.Normalize(raw); err != nil {
		return plan, err
	}
	master := settings.Master.Get(plan.Settings)
	if plan.Master, err = settings.ParseMaster(master); err != nil {
		return plan, err
	}
	if plan.Master.Token != "" { // which is for the REST server alone
		plan.Settings[settings.Master.Name()] = settings.WithoutUser(master)
	}
	if server := plan.Master.APIServer; server != "" {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s is not contacted: the application goes to the configured Wick cluster, "+
			"and runs in %v that is offered to it; write --master k8s://NAMESPACE", server, sizing.ScopeOf(plan.Settings)))
	}
	plan.Mode = wire.DeployMode(settings.DeployMode.Get(plan.Settings))
	switch local := plan.Master.Kind != settings.Cluster; {
	case local && plan.Mode == wire.ClusterMode:
		return plan, fmt.Errorf("cluster deploy mode needs a cluster, and the master is %s; use --deploy-mode client, or --master yarn", master)
	case local && settings.AppKey.Get(plan.Settings) != "":
		return plan, fmt.Errorf("--key needs a cluster that outlives the run, to know what else is running, and the master is %s; use --master yarn", master)
	case local:
		plan.Mode = wire.ClientMode
	case plan.Mode == "":
		plan.Mode = wire.ClusterMode
	}
	plan.Settings[settings.DeployMode.Name()] = string(plan.Mode)
	if plan.Env, err = parseEnv(append(variables, o.Env...)); err != nil {
		return plan, err
	}
	for _, name := range hidden {
		if plan.Env[name] == fromSettings[name] { // and not replaced by --env
			secret.Mark(plan.Env, name)
		}
	}
	return plan, nil
}

func (o Options) merge(dir home.Dir) (map[string]string, error) {
	raw := map[string]string{settings.Master.Name(): "yarn"}
	spelling := map[string]string{} // of each key in raw, which is kept for the warnings
	set := func(written, value string) {
		key, _ := settings.Canonical(written)
		delete(raw, cmp.Or(spelling[key], key))
		raw[written], spelling[key] = value, written
	}
	for _, v := range settingVariables {
		if value := os.Getenv(v.variable); value != "" {
			set(v.key, value)
		}
	}
	for _, path := range o.propertiesFiles(dir) {
		properties, err := settings.ReadProperties(path)
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(properties)) { // so wick.x beats spark.x
			set(key, properties[key])
		}
	}
	for _, assignment := range o.Conf {
		key, value, err := settings.ParseAssignment(assignment)
		if err != nil {
			return nil, fmt.Errorf("--conf: %w", err)
		}
		set(key, value)
	}
	for key, value := range o.Flags {
		set(key, value)
	}
	return raw, nil
}

func parseEnv(entries []string) (map[string]string, error) {
	env := map[string]string{}
	for _, entry := range entries {
		name, value, given := strings.Cut(entry, "=")
		if name == "" {
			return nil, errors.New("--env needs a name: write NAME=VALUE, or NAME to pass on its value here")
		}
		if slices.Contains(roleVariables, name) {
			return nil, fmt.Errorf("--env %s: Wick sets that variable itself", name)
		}
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, fmt.Errorf("--env %s: that variable is not set here; export it, or write %[1]s=VALUE", name)
			}
			if strings.Contains(name, ",") {
				return nil, fmt.Errorf("--env %s: give one name to each --env", name)
			}
			secret.Mark(env, name)
		}
		env[name] = value
	}
	return env, nil
}

// Describe writes the settings and variables, with the values of Wick's own settings alone.
func (p Plan) Describe(w io.Writer) {
	list := func(kind string, values settings.Settings) {
		values = values.Redacted()
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if name != wire.HiddenEnv {
				fmt.Fprintln(w, kind, display.Line(name+"="+values[name]))
			}
		}
	}
	list("setting", p.Settings)
	list("env", p.Env)
}
