package settings

import (
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
)

// For Spark's standalone master, YARN's API and the History Server.
var (
	RESTSubmission = BoolKey("wick.master.rest.enabled", "false",
		"Whether natsctl first tries Spark's REST protocol, with a spark:// master in cluster mode.")
	Supervise = BoolKey("wick.driver.supervise", "false",
		"Whether a cluster-mode driver that crashes gets up to 20 attempts. Without it, one under a spark:// master gets 1.")
	TotalCores = IntKey("wick.cores.max", "", 1, "The most cores that an application's executors have together.")

	Tags = StringKey("wick.yarn.tags", "", "Comma list, of up to 255 bytes, by which YARN's API finds the application.")

	EventLogDir = LocationKey("wick.eventLog.dir",
		"A folder on the driver's machine, in which it writes an event log for Spark's History Server.")
	EventLog = BoolKey("wick.eventLog.enabled", "",
		"False turns that log off. True without a folder puts it in /tmp/spark-events.")
)

// synonyms are Spark's other names for a setting, without the prefix.
var synonyms = map[string]string{
	"standalone.submit.waitAppCompletion":     "yarn.submit.waitAppCompletion",
	"kubernetes.submission.waitAppCompletion": "yarn.submit.waitAppCompletion",
	"yarn.dist.files":                         "files",
	"yarn.dist.archives":                      "archives",
	"yarn.max.executor.failures":              "executor.maxNumFailures",
	"yarn.executor.failuresValidityInterval":  "executor.failuresValidityInterval",
	"blacklist.enabled":                       "excludeOnFailure.enabled",
	"blacklist.timeout":                       "excludeOnFailure.timeout",
}

// allowSlowHeartbeat gives Spark's default time-out to settings that only lengthen the heartbeat, and
// so rely on it.
func (s Settings) allowSlowHeartbeat() {
	if timeout, named := NetworkTimeout.Lookup(s); !named && 2*HeartbeatInterval.Get(s) > timeout {
		s[NetworkTimeout.Name()] = "120s"
	}
}

// MostExecutors returns how many executors of that many cores the application may have.
func (s Settings) MostExecutors(coresEach int) int {
	if total, named := TotalCores.Lookup(s); named {
		return total / max(coresEach, 1)
	}
	return math.MaxInt
}

// ForSpark returns a copy with Spark's spelling of each key.
func (s Settings) ForSpark() map[string]string {
	spelled := make(map[string]string, len(s))
	for key, value := range s {
		spelled[sparkPrefix+strings.TrimPrefix(key, prefix)] = value
	}
	return spelled
}

// plainValue matches a word or a number such as "enabled" or 1000000. Hiding one wherever it appears would garble
// errors that have nothing to do with it, and the rest of the sentence would give it away.
var plainValue = pattern(`^([a-z]{0,12}|[A-Z]{0,12}|\d{0,9})$`)

// TakeVariables removes the settings by which Spark gives variables to a driver or its executors, and
// returns the variables and the names of those whose values no error may show. Wick gives each to both.
func TakeVariables(raw map[string]string) (env map[string]string, hidden []string) {
	env = map[string]string{}
	for _, family := range []string{prefix + "yarn.appMasterEnv.", prefix + "kubernetes.driverEnv.", prefix + "executorEnv."} {
		for written, value := range raw {
			key, _ := Canonical(written)
			if name, ok := strings.CutPrefix(key, family); ok {
				env[name] = value
				delete(raw, written)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !plainValue().MatchString(env[name]) {
			hidden = append(hidden, name)
		}
	}
	return env, hidden
}

// LocalPath returns the path in a file: or local: URL, and any other text as it is.
func LocalPath(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "file" && u.Scheme != "local" || u.Path == "" || u.Host != "" && u.Host != "localhost" {
		return text
	}
	return u.Path
}
