package submit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
)

// remoteFile, in the home, has the variables of a cluster that runs elsewhere, one NAME=VALUE a line.
const remoteFile = "cluster.env"

// AdoptRemote sets the variables of the home's remote cluster, if it has one and no other is meant: that is,
// with no masterURL, no WICK_NATS_URL and no cluster running in the home. A variable that is set stays.
// They go into the environment so that telemetry and a client-mode driver get them too.
func AdoptRemote(masterURL string) error {
	if masterURL != "" || os.Getenv(URLEnv) != "" {
		return nil
	}
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	if _, err := dir.Owner(); !errors.Is(err, home.ErrNoCluster) {
		return err
	}
	text, err := os.ReadFile(dir.Path(remoteFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\uFEFF"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(line, "=")
		if !found || name != URLEnv && name != credsfile.Env && name != WebURLEnv && !strings.HasPrefix(name, "OTEL_") {
			return fmt.Errorf("%s:%d: write NAME=VALUE, where NAME is %s, %s, %s or starts with OTEL_", dir.Path(remoteFile), i+1, URLEnv, credsfile.Env, WebURLEnv)
		}
		if os.Getenv(name) == "" {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}
