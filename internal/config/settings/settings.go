// Package settings declares an application's settings, and reads and checks their values.
//
// Keys are Spark's under the prefix "wick."; the "spark." spelling is accepted too. Each area
// declares its keys in a file of its own, and [All] lists them.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	prefix      = "wick."
	sparkPrefix = "spark."
)

// maxSettings bounds the work of checking them, which a ResourceManager does between heartbeats.
const maxSettings = 2000

// Settings maps canonical keys to their values as they were written.
type Settings map[string]string

// Canonical returns the "wick." spelling of a key, and false for a key outside both prefixes.
// Apply it before merging settings from several sources, so that the stronger source wins.
func Canonical(key string) (string, bool) {
	if rest, ok := strings.CutPrefix(key, sparkPrefix); ok {
		return prefix + cmp.Or(synonyms[rest], rest), true
	}
	return key, strings.HasPrefix(key, prefix)
}

// Normalize gives every key its canonical spelling and checks every value, alone and against the
// others. A key outside the prefixes is dropped. An unknown key inside them is kept, since a newer
// program may know it. Each of either that looks mistyped has its own warning, and the rest share one.
// Of two spellings of one key, "wick." wins.
func Normalize(raw map[string]string) (s Settings, warnings []string, err error) {
	if len(raw) > maxSettings {
		return nil, nil, fmt.Errorf("there are %d settings, and the limit is %d; pass data in a file", len(raw), maxSettings)
	}
	s = make(Settings, len(raw))
	var problems []error
	var meaningless []string
	unknown := func(written string) {
		if meant, found := suggest(written); found {
			warnings = append(warnings, fmt.Sprintf("unknown setting %q has no effect: did you mean %s?", written, meant))
		} else {
			meaningless = append(meaningless, strconv.Quote(written))
		}
	}
	for _, written := range slices.Sorted(maps.Keys(raw)) {
		name, ours := Canonical(written)
		if !ours {
			unknown(written)
			continue
		}
		value := raw[written]
		if winner, both := raw[name]; both && name != written {
			if winner != value {
				warnings = append(warnings, fmt.Sprintf("ignoring %s: %s is set too", written, name))
			}
			continue
		}
		s[name] = value
		key, known := registry[name]
		if !known {
			unknown(written)
		} else if err := key.check(value); err != nil {
			problems = append(problems, fmt.Errorf("setting %s: %w", written, err))
		}
	}
	if len(meaningless) > 0 {
		warnings = append(warnings, "settings that mean nothing in Wick have no effect: "+strings.Join(meaningless, ", "))
	}
	if len(problems) == 0 {
		s.allowSlowHeartbeat()
		problems = []error{s.checkSlots(), s.checkHeartbeat(), s.checkExecutorCount(), s.checkExclusion()}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, warnings, err
	}
	return s, warnings, nil
}

// checkSlots refuses settings under which no task could ever start.
func (s Settings) checkSlots() error {
	cpus := TaskCPUs.Get(s)
	master, err := ParseMaster(Master.Get(s))
	if _, named := Master.Lookup(s); named && err == nil && master.Kind == Local && master.Slots < cpus {
		return fmt.Errorf("%s is %d, but master %s has only %d, so no task could run: lower it, or use local[%d]",
			TaskCPUs.Name(), cpus, Master.Get(s), master.Slots, cpus)
	}
	if cores, named := ExecutorCores.Lookup(s); named && cores < cpus {
		return fmt.Errorf("%s is %d, but %s is %d, so an executor could run no task: lower the first or raise the second",
			TaskCPUs.Name(), cpus, ExecutorCores.Name(), cores)
	}
	if cores := max(cpus, ExecutorCores.Get(s)); s.MostExecutors(cores) == 0 {
		return fmt.Errorf("%s is %d, but one executor needs %d cores: raise it, or lower %s or %s",
			TotalCores.Name(), TotalCores.Get(s), cores, ExecutorCores.Name(), TaskCPUs.Name())
	}
	return nil
}

func (s Settings) checkHeartbeat() error {
	if interval, timeout := HeartbeatInterval.Get(s), NetworkTimeout.Get(s); interval >= timeout {
		return fmt.Errorf("%s (%v) must be below %s (%v), or every executor would be taken for dead",
			HeartbeatInterval.Name(), interval, NetworkTimeout.Name(), timeout)
	}
	return nil
}

// ParseAssignment splits "key=value" at its first "=".
func ParseAssignment(text string) (key, value string, err error) {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return "", "", fmt.Errorf("%q is not a setting: write key=value", text)
	}
	return key, value, nil
}
