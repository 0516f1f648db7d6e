package submit

import (
	"encoding/json"
	"strings"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/secret"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/config/timezone"
)

// TakeSecrets takes every variable and setting that is not Wick's own out of the submit event, and so out of
// the ResourceManager's records. It returns what to stage, if anything. A node puts them back.
func TakeSecrets(event *wire.Submission) (map[string]string, error) {
	public, private := map[string]string{}, map[string]string{}
	for name, value := range event.Env {
		switch {
		case name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00"):
			return nil, wire.Errorf(wire.CodeInvalid, "the variable %.80q needs a name without \"=\", and no NUL character in its name or value", name)
		case name == wire.HiddenEnv || name == timezone.Env:
			public[name] = value
		default:
			private[name] = value
		}
	}
	declared, others := settings.Settings(event.Settings).Split()
	event.Env, event.Settings = public, declared
	if len(private)+len(others) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(others)
	if err != nil {
		return nil, err
	}
	private[secret.SettingsEnv] = string(text)
	secret.Mark(public, secret.SettingsEnv) // which also tells a node that there is something to fetch
	return private, nil
}
