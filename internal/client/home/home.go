// Package home is the folder where `natsctl up` keeps a cluster's data and address, and where other
// commands find them.
package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wick/wick/internal/base/safeio"
)

// Env names the variable that overrides the folder.
const Env = "WICK_HOME"

// ErrNoCluster says that no cluster is running in a home.
var ErrNoCluster = errors.New("no cluster is running")

// Dir is the absolute path of a home. It need not exist.
type Dir string

// Locate returns WICK_HOME, or else [Default].
func Locate() (Dir, error) { return locate(os.Getenv(Env)) }

// Default returns wick in the XDG state folder.
func Default() (Dir, error) { return locate("") }

func locate(path string) (Dir, error) {
	if path == "" {
		state := os.Getenv("XDG_STATE_HOME")
		if state == "" {
			user, err := os.UserHomeDir()
			if err != nil {
				return "", fmt.Errorf("%w; set %s", err, Env)
			}
			state = filepath.Join(user, ".local", "state")
		}
		path = filepath.Join(state, "wick")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Path joins names to the folder.
func (d Dir) Path(names ...string) string { return filepath.Join(string(d), filepath.Join(names...)) }

const (
	lockFile       = "lock"
	addressFile    = "cluster.json"
	addressVersion = 1
)

// Addresses is where a cluster is reached.
type Addresses struct {
	URL  string `json:"url"` // of NATS
	Web  string `json:"web,omitempty"`
	REST string `json:"rest,omitempty"` // the master that Spark's clients name
}

type address struct {
	Version int `json:"version"`
	Addresses
}

// Announce records the addresses of the cluster that this process has claimed the home for.
func (d Dir) Announce(addresses Addresses) error {
	data, err := json.Marshal(address{addressVersion, addresses})
	if err != nil {
		return err
	}
	return safeio.ReplaceFile(d.Path(addressFile), append(data, '\n'), 0o600)
}

// Withdraw removes the address, if there is one.
func (d Dir) Withdraw() error {
	if err := os.Remove(d.Path(addressFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Addresses returns the running cluster's, or [ErrNoCluster]. An address left by a cluster
// that was killed is not trusted: the port may be another's by now.
func (d Dir) Addresses() (Addresses, error) {
	if _, err := d.Owner(); err != nil {
		return Addresses{}, err
	}
	data, err := os.ReadFile(d.Path(addressFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Addresses{}, d.noCluster()
	}
	if err != nil {
		return Addresses{}, err
	}
	var a address
	if err := json.Unmarshal(data, &a); err != nil {
		return Addresses{}, fmt.Errorf("%s: %w", d.Path(addressFile), err)
	}
	if a.Version > addressVersion {
		return Addresses{}, fmt.Errorf("%s has version %d, and this Wick reads up to version %d; upgrade it", d.Path(addressFile), a.Version, addressVersion)
	}
	return a.Addresses, nil
}

// URL is the NATS address among [Dir.Addresses].
func (d Dir) URL() (string, error) {
	addresses, err := d.Addresses()
	return addresses.URL, err
}

func (d Dir) noCluster() error { return fmt.Errorf("%w in %s", ErrNoCluster, d) }
