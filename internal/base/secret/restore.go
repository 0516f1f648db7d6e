package secret

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wick/wick/bus/wire"
)

// SettingsEnv names the hidden variable that carries, as a JSON object, the settings that Wick does not know.
// It goes no further than the node.
const SettingsEnv = "WICK_HIDDEN_SETTINGS"

// Restore puts an application's staged secrets back among its variables and settings. It changes neither of the
// maps that the submission had, which an order shares.
func Restore(s *wire.Submission, staged map[string]string) error {
	env, settings := map[string]string{}, map[string]string{}
	maps.Copy(env, s.Env)
	maps.Copy(env, staged)
	maps.Copy(settings, s.Settings)
	s.Env, s.Settings = env, settings
	text, found := env[SettingsEnv]
	if !found {
		return nil
	}
	delete(env, SettingsEnv)
	env[wire.HiddenEnv] = strings.Join(slices.DeleteFunc(Names(env), func(name string) bool { return name == SettingsEnv }), ",")
	if env[wire.HiddenEnv] == "" {
		delete(env, wire.HiddenEnv)
	}
	var others map[string]string
	if json.Unmarshal([]byte(text), &others) != nil {
		return fmt.Errorf("the submission's %s is not a JSON object of strings", SettingsEnv)
	}
	maps.Copy(settings, others)
	return nil
}
