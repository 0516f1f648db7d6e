// Package replay keeps what is needed to run one failed task again, and words the command that does so.
//
// A driver saves the task as its workers saw it: the Datasets' arguments, the file splits and the range
// bounds. Started with [Env] set, the same program loads that in place of calling its own function. So
// the task meets the same records whatever the clock or earlier jobs would now say, and none of the
// driver's effects happens twice.
package replay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"github.com/wick/wick/bus/wire"
	hiding "github.com/wick/wick/internal/base/secret"
	"github.com/wick/wick/internal/config/settings"
	"github.com/wick/wick/internal/config/timezone"
)

// Env names the variable that holds a saved task's path, or its id on a cluster.
const Env = "WICK_REPLAY"

const version = 1

// Saved is a failed task and its surroundings.
type Saved struct {
	WorkDir   string            `json:"workDir"`
	Settings  settings.Settings `json:"settings"`
	Resources wire.Resources    `json:"resources"` // of an executor, which decide where operators spill
	// Hidden names the variables whose values no error may show.
	Hidden []string `json:"hidden,omitempty"`
	// Zone is the local time zone.
	Zone timezone.Zone `json:"zone,omitzero"`
	// Task is the driver's own encoding, which only the same program reads.
	Task []byte `json:"-"`
}

// file is a [Saved] as it is stored.
type file struct {
	Version int `json:"version"`
	Saved
	Pieces []piece `json:"task"`
}

// piece is some of the task's bytes, or stands for a secret that was among them.
type piece struct {
	Data     []byte `json:"data,omitempty"`
	Variable string `json:"variable,omitempty"`
	Length   int    `json:"length,omitempty"`
}

// Encode leaves out the secrets, and the settings that Wick does not know.
func (o Origin) Encode(s Saved) ([]byte, error) {
	f := file{Version: version, Saved: s, Pieces: []piece{{Data: s.Task}}}
	f.Settings, _ = s.Settings.Split()
	f.Hidden, f.Zone = hiding.Names(o.Env), o.Zone
	for _, secret := range o.secrets() {
		if len(secret.value) >= hiding.LeastBytes {
			f.Pieces = cutOut(f.Pieces, secret)
		}
	}
	return json.Marshal(f)
}

func cutOut(pieces []piece, s secret) (cut []piece) {
	for _, p := range pieces {
		for {
			before, after, found := bytes.Cut(p.Data, []byte(s.value))
			if !found {
				break
			}
			cut, p.Data = append(cut, piece{Data: before}, piece{Variable: s.variable, Length: len(s.value)}), after
		}
		cut = append(cut, p)
	}
	return cut
}

// Decode takes the secrets from the environment.
func Decode(data []byte) (Saved, error) {
	var f file
	if err := json.Unmarshal(data, &f); err != nil {
		return Saved{}, fmt.Errorf("it is not a saved task: %w", err)
	}
	if f.Version != version || f.Resources.Cores < 1 || f.Resources.MemoryMiB < 1 {
		return Saved{}, fmt.Errorf("it is not a saved task of version %d, which this program reads", version)
	}
	for _, p := range f.Pieces {
		value := os.Getenv(p.Variable)
		if len(value) != p.Length {
			return Saved{}, fmt.Errorf("the task's arguments held the value of %s, which was not saved; set it as it was for the job", p.Variable)
		}
		f.Task = append(append(f.Task, p.Data...), value...)
	}
	return f.Saved, nil
}
