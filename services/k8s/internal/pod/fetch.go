package pod

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/node/containerfile"
	"github.com/wick/wick/internal/node/fetch"
	"github.com/wick/wick/internal/node/host"
)

// Fetch is the step that brings the program, its files and its secrets.
func Fetch(ctx context.Context, order Order, dir folder) (none host.Stop, _ error) {
	c := order.Container
	c.BlockDir, c.ScratchDir, c.DiagnosticsFile = filepath.Join(dir.blocks(), string(c.App)), dir.path("scratch"), dir.path("diagnostics")
	for _, path := range []string{dir.work(), c.ScratchDir, c.BlockDir} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return none, err
		}
	}
	cache, err := fetch.OpenCache(dir.path("files"), math.MaxInt64) // it goes with the pod
	if err != nil {
		return none, err
	}
	creds, err := readSecret[wire.Credentials](NodeFile)
	if err != nil {
		return none, err
	}
	conn, err := connect(ctx, c.NATSURL, "wick-pod fetch "+string(c.ID), creds)
	if err != nil {
		return none, err
	}
	defer conn.Close()
	release, err := host.Provision(ctx, conn, &c, cache, cache, dir.work(), openUnlessSecret)
	defer release()
	if err != nil {
		return none, err
	}
	return none, containerfile.Write(dir.containerFile(), c)
}

// openUnlessSecret keeps a submission from naming the node's credentials as one of its files.
func openUnlessSecret(path string) (*os.File, error) {
	secrets, err := filepath.EvalSymlinks(os.Getenv(SecretsEnv))
	if err != nil {
		return nil, err
	}
	return host.OpenExcept(path, func(found string) bool { return strings.HasPrefix(found, secrets+"/") })
}
